//! The results of `msprof op`.

use npulens::model::Status;

use super::*;
use crate::damage::made::{op_job, op_tables};

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_real_kernel_equals_its_facts_and_is_latency_bound() {
    let (session, expected) = (open_sample("op-hamming"), &facts("op-hamming")["kernels"][0]);
    assert_eq!(
        table(&session, "SELECT name, dur_us, blocks, mix_blocks FROM kernels"),
        "hamming_dist_top_k_custom_0 152.3 1 NULL"
    );
    assert_eq!(table(&session, "SELECT round, kind, failed FROM op_runs"), "1 vector false; 2 vector true");
    assert_eq!(table(&session, "SELECT cores, pipe, pipe_ratio FROM op_bounds"), "1 aiv_mte2 0.549007");
    for (pipe, ratio) in expected["pipes"].as_object().unwrap() {
        assert_eq!(Some(number(&session, &format!("SELECT AVG({pipe}_ratio) FROM op_cores"))), ratio.as_f64());
    }
    let verdict = "hamming_dist_top_k_custom_0 (152 µs) runs on 1 core; loading is busy 55% of the time at 1.5% of its bandwidth, so it is \
                   latency-bound. 1 of the 2 runs of msprof op failed.";
    assert_eq!(session.report().verdict.en, verdict);
    assert_eq!((session.report().step_us, session.report().findings.len()), (None, 1));
    // The vendor's own rate of hits, and its 513 KB in 149.146 µs.
    let cores = session.op_results_view(None, None).unwrap().cores.unwrap();
    assert_close(cores.cache[0].1, 0.96750648, 1e-6);
    assert_eq!(cores.paths[0].bytes, Some(513.0 * 1024.0));
    assert_close(cores.paths[0].gbps.unwrap(), 513.0 * 1024.0 / 149_146.0, 1e-4);
}

#[test]
fn the_busiest_pipe_and_its_bandwidth_decide_the_bound() {
    let cases = [
        (40, [0.9, 0.2, 0.5, 30.0], "compute", None),
        (40, [0.3, 0.2, 0.9, 70.0], "memory", None),
        (40, [0.3, 0.2, 0.9, 5.0], "latency", Some("latency")),
        (40, [0.4, 0.3, 0.2, 10.0], "latency", Some("latency")),
        (40, [0.1, 0.7, 0.2, 10.0], "scalar", Some("scalar")),
        (1, [0.9, 0.2, 0.5, 30.0], "compute", Some("cores")),
    ];
    for (cores, shares, bound, variant) in cases {
        let session = open(op_tables("renamed", "", 50.0, cores, shares));
        assert_eq!(table(&session, "SELECT cores, bound FROM op_bounds"), format!("{cores} {bound}"));
        let variants: Vec<_> = session.report().findings.iter().map(|finding| finding.variant.as_deref()).collect();
        assert_eq!(variants, Vec::from_iter(variant.map(Some)));
        assert!(session.report().verdict.en.ends_with(&format!("{bound}-bound.")));
    }
}

#[test]
fn rounds_compare_and_the_latest_is_judged() {
    let session = open(op_job());
    let view = session.op_results_view(None, None).unwrap();
    assert_eq!(
        view.runs.iter().map(|run| (run.round, run.change_ratio)).collect::<Vec<_>>(),
        [(1, None), (2, Some(-0.75))]
    );
    assert_eq!((view.run, check(&session, "kernel-bound").status), (1, Status::Passed));
    let cores = view.cores.unwrap();
    assert_eq!((cores.rows.len(), cores.paths[0].bytes, cores.cache[0].1), (8, Some(8_192_000.0), 0.75));
    assert_eq!(session.op_results_view(None, Some(0)).unwrap().cores.unwrap().rows.len(), 1);
}

#[test]
fn several_kernels_and_devices_are_one_round() {
    let folders = ["device0/add/0", "device0/add/1", "device1/add/0"];
    let tables = folders
        .map(|folder| op_tables(&format!("OPPROF_1_A/{folder}"), "_20260101000000123", 50.0, 2, [0.9, 0.1, 0.1, 1.0]));
    let session = open(tables.concat());
    assert_eq!(table(&session, "SELECT round, COUNT(*) FROM op_runs GROUP BY round"), "1 3");
    assert_eq!(table(&session, "SELECT COUNT(*), MIN(aiv_vec_ratio), MIN(aic_cube_ratio) FROM op_cores"), "6 0.9 NULL");
    assert_eq!(number(&session, "SELECT SUM(dur_us) FROM kernels"), 150.0);
}

#[test]
fn a_failed_run_and_a_missing_table_say_so() {
    let failed = open_files([file("OpBasicInfo.csv", "Op Name,Op Type,Task Duration(us),\nNA,vector,NA,\n")]);
    assert!(failed.report().verdict.en.contains("failed") && notice(&failed, "failed-run").is_some());
    let partial = open(op_job().into_iter().filter(|(path, _)| !path.contains("PipeUtilization")).collect());
    assert_eq!(check(&partial, "kernel-bound").status, Status::Skipped);
    assert!(partial.report().verdict.en.contains("without its PipeUtilization table"));
}

#[test]
fn two_result_folders_compare() {
    let round = |name: &str| open(op_job().into_iter().filter(|(path, _)| path.contains(name)).collect());
    let comparison = round("_A/").compared_with(&round("_B/").totals());
    assert_eq!(comparison.op_kernels.iter().map(|kernel| kernel.ratio).collect::<Vec<_>>(), [Some(0.25)]);
    assert!(comparison.headline.en.starts_with("add_custom takes 100 µs → 25.0 µs. Now it runs on 8 cores"));
}
