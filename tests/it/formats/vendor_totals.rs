//! Compute and communication as we work them out from kernels and collectives, against the profiler's own totals.

use std::collections::BTreeMap;

use itertools::Itertools;
use npulens::analysis::intervals::Union;
use npulens::files::File;
use npulens::model::Ns;

use super::samples::*;
use crate::support::*;

/// The profiler adds times that it has rounded, or taken through floats.
#[track_caller]
fn assert_agrees(ours: Ns, theirs_us: f64, what: &str) {
    let ours_us = ours as f64 / 1e3;
    assert!((ours_us - theirs_us).abs() <= 1.0 + theirs_us * 1e-3, "{what}: {ours_us} is not {theirs_us}");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn derived_steps_agree_with_the_profilers_step_tables() {
    let is_table = |name: &str| name == "step_trace_time.csv" || name == "analysis.db";
    let mut compared = 0;
    for folder in [
        "torch-pp2dp2",
        "torch-dp-text-level0",
        "torch-dp-text-level1",
        "torch-dp-db-level0",
        "torch-dp-db-level1",
        "torch-single-2026",
        "../samples/torch-qwen-a3",
        "trimmed-static-mem",
    ] {
        let input = corpus(folder).join("input");
        let recorded = open_files(files_of(&input, |name| is_table(name) || name.starts_with("profiler_info")));
        let derived = open_files(files_of(&input, |name| !is_table(name)));
        for rank in derived.job().ranks.iter().filter(|rank| rank.digest.kernel_count > 0) {
            let (ours, theirs) = (&rank.steps, &recorded.job().rank(rank.id).unwrap().steps);
            let sums = |ours: &[Ns], theirs: &[Ns]| (ours.iter().sum::<Ns>(), theirs.iter().sum::<Ns>() as f64 / 1e3);
            let compute = sums(&ours.compute_ns, &theirs.compute_ns);
            compared += 1;
            // Its kernel tables were cut down by hand, and its step tables were not.
            if folder == "trimmed-static-mem" {
                assert!(compute.0 as f64 / 1e3 < compute.1, "{compute:?}");
                continue;
            }
            let exposed = sums(&ours.exposed_comm_ns, &theirs.exposed_comm_ns);
            for (ours, theirs) in [compute, sums(&ours.comm_ns, &theirs.comm_ns), exposed] {
                assert_agrees(ours, theirs, &format!("{folder} rank {}", rank.id));
            }
        }
    }
    assert_eq!(compared, 14);
}

/// The microseconds of the lanes `Computing` and `Communication`.
fn overlap_lanes(traces: &[&File]) -> [f64; 2] {
    let events =
        traces.iter().flat_map(|file| serde_json::from_slice::<Vec<serde_json::Value>>(&bytes_of(file)).unwrap());
    let spans = events.filter(|event| event["ph"] == "X").collect_vec();
    ["Computing", "Communication"]
        .map(|lane| spans.iter().filter(|span| span["name"] == lane).filter_map(|span| span["dur"].as_f64()).sum())
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn kernels_and_collectives_cover_the_profilers_overlap_lanes() {
    for (folder, trace_name) in [
        ("raw-310b-addcmul-2024", "msprof_"),
        ("raw-910b-eye-2025", "msprof_"),
        ("raw-910b-matmul-2026", "msprof_"),
        ("raw-910b-mul-mix-2026", "msprof_"),
        ("msprof-output-2026", "msprof_"),
        ("mindspore-2023", "msprof_"),
        ("made-hccl-4rank", "timeline_ops_and_overlap"),
        ("torch-single-2026", "trace_view"),
        ("../samples/trace-2024", "trace_view"),
    ] {
        let files = files_of(&corpus(folder), |name| name.starts_with(trace_name) && name.ends_with(".json"));
        let mut by_folder: BTreeMap<&str, Vec<&File>> = BTreeMap::new();
        files.iter().for_each(|file| by_folder.entry(file.folder()).or_default().push(file));
        let session = open_corpus(folder);
        for (rank, traces) in session.job().ranks.iter().zip_eq(by_folder.values()) {
            let (kernels, collectives) = (&session.detail(rank.id).unwrap().kernels, &rank.collectives);
            let spans = [(&kernels.start_ns, &kernels.dur_ns), (&collectives.start_ns, &collectives.dur_ns)];
            for ((starts, durations), theirs) in spans.into_iter().zip(overlap_lanes(traces)) {
                let ours = Union::of_columns(starts, durations).within(0, Ns::MAX);
                assert_agrees(ours, theirs, &format!("{folder} rank {}", rank.id));
            }
        }
    }
}
