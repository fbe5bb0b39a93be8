//! Generated captures that are shaped like those of public bug reports.

use super::*;
use crate::support::{assert_close, check, corpus, finding, open_corpus, open_path};

fn open_case(name: &str) -> Session {
    open_path(&corpus("../cases/findings").join(name))
}

#[track_caller]
fn first<'a>(session: &'a Session, rule: &str) -> &'a Finding {
    let finding = &session.report().findings[0];
    assert_eq!(finding.rule, rule);
    assert_has_evidence(session, finding);
    finding
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_sampling_kernel_that_takes_most_of_the_step_comes_first() {
    let session = open_case("dominant-kernel");
    let finding = first(&session, "dominant-kernel");
    assert!(finding.title.en.contains("ApplyTopKTopPCustom"), "{}", finding.title);
    assert_close(finding.time_us.unwrap() / session.report().step_us.unwrap(), 0.74, 0.02);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn totals_alone_give_shares() {
    let session = open_case("statistic-only");
    for (rule, name, share) in
        [("dominant-kernel", "_topk_topp_kernel", "60.0%"), ("ai-cpu", "ScatterElements", "25.0%")]
    {
        let finding = finding(&session, rule).unwrap();
        assert!(finding.title.en.contains(name) && finding.title.en.contains(share), "{}", finding.title);
        assert_eq!(finding.cost_us, None);
        assert_has_evidence(&session, finding);
    }
    assert_eq!(session.report().findings.len(), 2);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn slices_on_one_block_are_named_without_a_core_count() {
    let session = open_case("single-block-slices");
    let finding = first(&session, "block-count");
    assert!(finding.title.en.contains("StridedSliceD"), "{}", finding.title);
    assert_close(finding.time_us.unwrap(), 14.0 * 24.5, 1.0);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn gloo_between_steps_is_host_communication() {
    let session = open_case("gloo-on-host");
    assert_close(first(&session, "host-communication").cost_us.unwrap(), 2500.0, 100.0);
    assert_close(session.report().step_us.unwrap(), 5700.0, 100.0);
    assert_eq!(finding(&session, "host-sync"), None);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn compiling_shows_in_the_totals_of_calls() {
    let session = open_case("compile-in-api-statistic");
    assert!(!first(&session, "compilation").confirmed);
    assert_eq!(check(&session, "host-pause").status, Status::Passed);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_replayed_graph_is_not_told_to_use_one() {
    let session = open_case("already-graph-mode");
    let finding = first(&session, "launch-bound");
    assert_eq!(finding.variant.as_deref(), Some("between-replays"));
    assert!(!finding.advice.en.contains("as a graph"), "{}", finding.advice);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn real_jobs_get_advice_for_their_own_framework() {
    let foreign = [("mindspore-2023", "torch"), ("raw-910b-matmul-2026", "vLLM"), ("torch-dp-text-level1", "Megatron")];
    for (folder, word) in foreign {
        let session = open_corpus(folder);
        assert!(!session.report().findings.is_empty());
        for finding in &session.report().findings {
            assert!(!finding.advice.en.contains(word), "{folder}: {}", finding.advice);
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn the_division_kernel_is_scalar_bound() {
    let session = open_corpus("raw-910b-div-2026");
    assert_eq!(finding(&session, "underused-cores").unwrap().variant.as_deref(), Some("scalar"));
}

/// The forward multiplication with the same vocabulary of 151,936 reaches 172 TFLOPS.
#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_dimension_that_runs_well_elsewhere_is_not_called_unaligned() {
    assert_eq!(finding(&open_corpus("torch-pp2dp2"), "unaligned-shapes"), None);
}
