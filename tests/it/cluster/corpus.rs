//! Real and generated captures, against what their descriptions say.

use npulens::analysis::cluster::LayoutSource;
use npulens::model::*;

use super::{assert_has_evidence, assert_no_blame, assert_within, first};
use crate::support::{MS, assert_close, check, finding, notice, open_corpus};

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_real_pipeline_waits_for_its_vocabulary_sized_kernels() {
    let session = open_corpus("torch-pp2dp2");
    for (rank, wait_ms) in session.job().ranks.iter().zip([318, 340, 176, 160]) {
        let step = rank.steps.get(0);
        assert_close(step.wait_ns.unwrap() as f64, (wait_ms * MS) as f64, 2e6);
        assert_close(step.transfer_ns.unwrap() as f64, 102e6, 2e6);
        assert_eq!(rank.meta.stage, Some(rank.id / 2));
    }
    let found = finding(&session, "stage-imbalance").unwrap();
    assert_eq!((&found.ranks[..], found.figures["stage"]), (&[2, 3][..], 1.0));
    assert_within(found.figures["compute_ratio"], 401.0 / 231.0, 0.01);
    assert_within(found.figures["dimension_us"], 160e3, 0.05);
    assert!(found.title.en.contains("151936") && found.title.zh.contains("151936"));
    assert_has_evidence(&session, found);
    assert_eq!(super::blame(&session).len(), 1);
    assert_eq!(check(&session, "pipeline-stages").explained_by.as_deref(), Some("pipeline-bubble"));

    let view = session.cluster();
    assert_eq!(view.layout.unwrap().source, LayoutSource::Recorded);
    assert!(view.forecast.unwrap().error_ratio < 0.01);
    let gradients = view.groups.iter().filter(|group| group.role.as_deref() == Some("dp_cp"));
    assert_eq!(gradients.map(|group| &group.ranks[..]).collect::<Vec<_>>(), [[0, 1], [2, 3]]);
    assert!(notice(&session, "missing-ranks").is_none());
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn the_planted_host_stall_is_found_in_raw_records() {
    let session = open_corpus("made-hccl-4rank");
    let found = first(&session, "slow-rank");
    assert_eq!((found.variant.as_deref(), &found.ranks[..]), (Some("host"), &[2][..]));
    assert_within(found.cost_us.unwrap(), 4000.0, 0.2);
    assert_eq!(found.focus.as_ref().unwrap().ranks[0], 2);
    assert_eq!(super::blame(&session).len(), 1);
    // Its misaligned transfers run as fast as the others.
    assert_eq!(check(&session, "byte-alignment").status, Status::Passed);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn two_ranks_of_eight_are_neither_split_nor_blamed() {
    for folder in ["torch-dp-text-level0", "torch-dp-text-level1", "torch-dp-db-level0", "torch-dp-db-level1"] {
        let session = open_corpus(folder);
        assert_no_blame(&session);
        assert_eq!(check(&session, "slow-rank").status, Status::Skipped);
        assert!(finding(&session, "byte-alignment").is_none());
        for rank in &session.job().ranks {
            assert!(rank.collectives.wait_ns.iter().chain(&rank.steps.transfer_ns).all(Option::is_none), "{folder}");
        }
        let missing = notice(&session, "missing-ranks").unwrap();
        assert!(folder.ends_with("level0") || missing.count == 6, "{folder}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn the_planted_slow_dpu_peer_is_found() {
    let session = open_corpus("made-dpu");
    let found = finding(&session, "slow-link").unwrap();
    assert_eq!(found.ranks, [1]);
    assert_within(found.figures["bandwidth_ratio"], 1.0 / 6.0, 0.05);
    assert_has_evidence(&session, found);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn benchmarks_of_one_operator_get_no_steps() {
    for folder in ["raw-910b-matmul-2026", "raw-910b-mul-mix-2026", "raw-910b-div-2026", "raw-910b-eye-2025"] {
        assert_eq!(open_corpus(folder).job().ranks[0].steps.inferred, [false], "{folder}");
    }
}
