use std::collections::BTreeSet;

use npulens::files::Tree;

use super::*;
use crate::support::{assert_close, corpus, csv_rows, open_corpus};

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn causes_add_up_costs_fit_the_step_and_evidence_has_rows() {
    let mut with_causes = 0;
    for folder in std::fs::read_dir(corpus("")).unwrap().map(|entry| entry.unwrap().path().join("input")) {
        let Some(session) = Tree::from_disk(&[&folder]).ok().and_then(|tree| Session::open(&tree).ok()) else {
            continue;
        };
        for rank in &session.job().ranks {
            let idle = &rank.digest.device.idle;
            for step in rank.steps.iter() {
                let explained: Ns = idle.iter().filter(|row| row.step == step.step).map(|row| row.idle_ns).sum();
                assert_eq!(explained, step.free_ns, "{folder:?}");
            }
            with_causes += usize::from(idle.cause.contains(&IdleCause::Launch));
        }
        let findings = device_findings(&session);
        let billed: f64 = findings.iter().filter_map(|finding| finding.cost_us).sum();
        assert!(billed <= session.report().step_us.unwrap_or(0.0), "{folder:?}");
        findings.iter().for_each(|finding| assert_has_evidence(&session, finding));
    }
    assert!(with_causes >= 9, "only {with_causes} ranks had their launches read");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn full_captures_leave_no_idle_time_unknown() {
    for folder in ["dp-text-level0", "dp-text-level1", "dp-db-level0", "dp-db-level1", "single-2026"] {
        let session = open_corpus(&format!("torch-{folder}"));
        // Copies run before the first kernel, but the recorded span does not include them.
        let first_kernel = session.detail(0).unwrap().kernels.start_ns[0];
        assert_eq!(session.job().ranks[0].steps.start_ns[0], Some(first_kernel), "{folder}");
        let split = session.idle_split(None);
        let unknown = split.iter().find(|part| part.cause == IdleCause::Unknown).map_or(0.0, |part| part.idle_us);
        assert!(unknown <= 0.001 * split.iter().map(|part| part.idle_us).sum::<f64>(), "{folder}: {split:?}");
    }
}

fn rules_of(folder: &str) -> BTreeSet<String> {
    device_findings(&open_corpus(folder)).iter().map(|finding| finding.rule.clone()).collect()
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn text_and_database_runs_agree() {
    let expected = rules_of("torch-dp-text-level1");
    assert!(expected.contains("launch-bound"));
    assert_eq!(rules_of("torch-dp-db-level1"), expected);
    assert_eq!(rules_of("torch-dp-db-level0"), expected);
    // A Level0 trace has no CANN calls, so compiling cannot be told from other launching.
    let without_compilation = expected.into_iter().filter(|rule| rule != "compilation").collect();
    assert_eq!(rules_of("torch-dp-text-level0"), without_compilation);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn kernel_groups_match_the_vendors_statistics() {
    let session = open_corpus("torch-pp2dp2");
    let groups = session.kernel_groups(2);
    for row in csv_rows(&corpus("torch-pp2dp2/input/rank_2_ascend_pt/ASCEND_PROFILER_OUTPUT/op_statistic.csv")) {
        let same = groups
            .iter()
            .filter(|it| it.op_type.as_ref() == Some(&row["OP Type"]) && it.core.as_ref() == Some(&row["Core Type"]));
        assert_eq!(same.clone().map(|group| group.runs).sum::<u32>().to_string(), row["Count"]);
        assert_close(same.map(|group| group.total_us).sum(), row["Total Time(us)"].parse().unwrap(), 0.5);
    }
}

/// The counters measure how long the cube unit worked, which the shapes and the peak must predict.
#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn the_share_of_the_peak_matches_the_cube_counter() {
    let groups = open_corpus("torch-pp2dp2").kernel_groups(0);
    let cube_bound: Vec<_> = groups.iter().filter(|group| group.pipe == Some(Pipe::Cube)).collect();
    assert!(cube_bound.len() >= 3);
    for group in cube_bound {
        assert_close(group.peak_ratio.unwrap(), group.pipe_ratio.unwrap(), 0.1);
    }
}
