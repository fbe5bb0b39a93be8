//! Jobs from another simulator than ours, against its `truth.json`, and real captures of one or two ranks.

use npulens::Session;
use npulens::model::*;

use super::{assert_has_evidence, assert_within, causes, first};
use crate::support::{corpus, finding, open_corpus, open_path};

fn case(name: &str) -> Session {
    open_path(&corpus(&format!("../cases/blame/{name}")))
}

fn true_cost_us(name: &str) -> f64 {
    let text = std::fs::read(corpus(&format!("../cases/blame/{name}/truth.json"))).unwrap();
    serde_json::from_slice::<serde_json::Value>(&text).unwrap()["cost_us"].as_f64().unwrap()
}

fn waiting_us(session: &Session) -> f64 {
    session.report().budget.iter().filter(|line| line.line.part() == StepPart::Waiting).map(|line| line.time_us).sum()
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn each_fault_is_the_only_cause_named_and_has_its_cost() {
    let expected: [(&str, &str, &str, &[u32]); 9] = [
        ("moe-decode-slow-card", "slow-rank", "kernels", &[2]),
        ("moe-decode-hot-experts", "expert-imbalance", "rank", &[3]),
        ("moe-decode-dummy-batches", "slow-rank", "kernels", &[2, 3]),
        ("decode-with-pauses", "slow-rank", "kernels", &[2]),
        ("decode-end-skew", "slow-rank", "kernels", &[2]),
        ("interleaved-slow-card", "slow-rank", "kernels", &[4]),
        ("ring-slow-host", "slow-rank", "host", &[0]),
        ("fsdp-intermittent", "slow-rank", "kernels", &[1]),
        ("fsdp-most-slow", "slow-rank", "kernels", &[1, 2, 3]),
    ];
    for (name, rule, variant, ranks) in expected {
        println!("{name}");
        let session = case(name);
        let found = first(&session, rule);
        assert_eq!((found.variant.as_deref(), &found.ranks[..], causes(&session).len()), (Some(variant), ranks, 1));
        assert_within(found.cost_us.unwrap(), true_cost_us(name), 0.2);
        let is_card = variant == "kernels" && !name.contains("dummy");
        assert_eq!(found.advice.en.contains("take it out of the job"), is_card);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn healthy_jobs_have_at_most_a_stall() {
    for name in ["decode-and-prefill", "interleaved-healthy", "fsdp-heavy-tails"] {
        let session = case(name);
        assert!(causes(&session).iter().all(|found| found.rule == "rare-stall" && name.contains("tails")), "{name}");
    }
    assert!(finding(&case("interleaved-healthy"), "pipeline-bubble").unwrap().ranks.is_empty());
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_slow_card_is_named_without_a_complete_group() {
    let session = case("fsdp-every-8th-rank");
    let found = first(&session, "slow-rank");
    assert_eq!((&found.ranks[..], found.cost_us), (&[8][..], None));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_late_host_that_moves_is_no_rank_s_fault() {
    let session = case("moving-host-jitter");
    let found = first(&session, "host-jitter");
    assert_eq!((found.ranks.len(), causes(&session).len()), (0, 1));
    assert_within(found.cost_us.unwrap(), 2_400.0, 0.2);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn ranks_agree_on_steps_with_and_without_sampling() {
    let session = case("moe-decode-dummy-batches");
    assert!(session.job().ranks.iter().all(|rank| rank.steps.inferred == [true; 6]));
    assert_within(session.report().step_us.unwrap(), 4_400.0, 0.03);
    assert_within(case("decode-with-pauses").report().step_us.unwrap(), 3_600.0, 0.05);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn one_rank_s_dispatch_is_mostly_waiting() {
    // The durations of the three dispatches and combines, less the shortest of each.
    assert_within(waiting_us(&open_corpus("../samples/vllm-moe-excerpt")), 77_652.66 + 18.64, 0.001);
    let session = case("moe-one-rank-of-four");
    assert_eq!(finding(&session, "exposed-communication").unwrap().variant.as_deref(), Some("absent-ranks"));
    assert_within(waiting_us(&session) / session.report().step_us.unwrap(), 0.42, 0.1);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn step_tables_alone_point_to_the_rank_that_waits_least() {
    let session = open_corpus("../samples/steps-8-ranks");
    let found = first(&session, "slow-rank");
    assert_eq!((found.variant.as_deref(), &found.ranks[..]), (Some("host"), &[1][..]));
    assert_eq!((found.confirmed, found.cost_us), (false, None));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn one_gpu_waits_for_the_other() {
    let session = open_corpus("../samples/gpu-megatron-tp2");
    assert_within(session.job().ranks[1].steps.wait_ns[0].unwrap() as f64, 48.2e6, 0.01);
    let found = finding(&session, "slow-rank").unwrap();
    assert_eq!(found.ranks, [0]);
    assert_has_evidence(&session, found);
}
