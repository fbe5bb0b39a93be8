//! The budgets of real captures and of the cases. Expected figures are the vendor's, or those of the corpus's notes.

use npulens::Session;
use npulens::files::Tree;
use npulens::model::*;
use rayon::prelude::*;

use super::{assert_sound, assert_within, line_us, part_us, rules};
use crate::support::*;

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn every_capture_with_device_times_has_a_sound_budget() {
    let folders = ["", "../samples", "../cases/blame", "../cases/findings"].map(corpus);
    let folders = folders.iter().flat_map(|folder| names_in(folder).into_iter().map(move |name| folder.join(name)));
    let folders: Vec<_> = folders.filter(|path| path.is_dir()).collect();
    let with_steps = folders.par_iter().filter(|folder| {
        let input = Some(folder.join("input")).filter(|input| input.exists()).unwrap_or(folder.to_path_buf());
        let session = Session::open(&Tree::from_disk(&[input]).unwrap()).ok();
        let session = session.filter(|session| session.job().ranks.iter().any(|rank| !rank.steps.is_empty()));
        let Some(session) = session else { return false };
        assert_sound(&session, &folder.to_string_lossy());
        let is_trimmed =
            ["trimmed-static-mem", "cluster-output", "steps-8-ranks"].iter().any(|name| folder.ends_with(name));
        assert_eq!(notice(&session, "incomplete-table").is_some(), is_trimmed, "{folder:?}");
        true
    });
    assert!(with_steps.count() >= 55);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_real_pipeline_leads_with_its_bubble_and_says_its_transfers() {
    let session = open_corpus("torch-pp2dp2");
    assert_within(session.report().step_us.unwrap(), 810_000.0, 0.005);
    assert_within(line_us(&session, Line::Waiting(WaitCause::PipelineBubble)), 222_000.0, 0.02);
    assert_within(part_us(&session, StepPart::Waiting), 248_500.0, 0.01);
    assert_within(part_us(&session, StepPart::Transfer), 102_000.0, 0.01);
    assert_eq!(rules(&session)[0], "pipeline-bubble");
    for rule in ["stage-imbalance", "data-parallel", "exposed-communication"] {
        assert!(finding(&session, rule).is_some(), "{rule}");
    }
    let verdict = &session.report().verdict.en;
    assert!(verdict.starts_with("Of the 810 ms step, 248 ms is stages waiting for each other"), "{verdict}");
    assert!(verdict.ends_with("stage 1 is heavier. No card or link is slow."), "{verdict}");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn that_pipeline_without_a_rank_prices_no_waiting() {
    let ranks = [0, 1, 2].map(|rank| corpus(&format!("torch-pp2dp2/input/rank_{rank}_ascend_pt")));
    let session = Session::open(&Tree::from_disk(&ranks).unwrap()).unwrap();
    assert_sound(&session, "without rank 3");
    for found in session.report().findings.iter().filter(|found| found.cost_us.is_some()) {
        assert!(found.lines.iter().all(|line| matches!(line.part(), StepPart::Compute | StepPart::Idle)), "{found:?}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn two_ranks_of_eight_lead_with_waiting_that_has_no_price() {
    for folder in ["torch-dp-text-level0", "torch-dp-db-level1"] {
        let mut session = open_corpus(folder);
        for is_stated in [false, true] {
            let sizes = ParallelSizes { tensor: 1, pipeline: 1, data: 8, context: 1, expert: 1, world: None };
            session.set_hints(Hints { layout: is_stated.then_some(sizes), ..Hints::default() });
            let first = &session.report().findings[0];
            assert_eq!((first.variant.as_deref(), first.cost_us), (Some("absent-ranks"), None), "{folder}");
            assert_within(first.figures["moving_us"], 4_000.0, 0.2);
            assert!(finding(&session, "data-parallel").is_none() && notice(&session, "layout-conflict").is_none());
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn one_long_call_leads_the_report() {
    let broadcast = open_corpus("../samples/kernels-2023-broadcast");
    assert_eq!(rules(&broadcast)[0], "exposed-communication");
    assert_within(broadcast.report().findings[0].figures["longest_call_us"], 309_000.0, 0.01);
    for folder in ["../samples/vllm-moe-excerpt/input", "../cases/findings/exposed-collective"] {
        assert_eq!(rules(&open_path(&corpus(folder)))[0], "exposed-communication", "{folder}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn set_up_is_no_part_of_a_capture_without_steps() {
    assert!(open_corpus("raw-910b-mul-mix-2026").report().step_us.unwrap() < 20_000.0);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_cluster_result_alone_has_one_count_of_ranks_and_no_saving_above_its_idle_time() {
    let session = open_corpus("cluster-output");
    let overview = session.overview(None);
    assert!(notice(&session, "missing-ranks").unwrap().message.en.contains("of at least 16 ranks"));
    let savings = overview.what_ifs.iter().flat_map(|all| &all.savings).map(|saving| saving.saving_us);
    let costs = session.report().findings.iter().filter_map(|found| found.cost_us);
    assert!(savings.chain(costs).all(|us| us <= part_us(&session, StepPart::Idle)));
}
