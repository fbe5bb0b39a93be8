//! With ranks missing, waiting is no saving; and what is stated about them may be wrong.

use npulens::Session;
use npulens::model::*;
use npulens::simulate::{Fault, Simulation, Spec, Stall};

use super::{assert_within, small};
use crate::rules::{Sketch, open};
use crate::support::*;

fn layout(tensor: u32, pipeline: u32, data: u32) -> Hints {
    Hints {
        layout: Some(ParallelSizes { tensor, pipeline, data, context: 1, expert: 1, world: None }),
        ..Hints::default()
    }
}

#[test]
fn waiting_for_a_host_that_was_not_captured_is_no_reason_for_a_smaller_tensor_size() {
    let healthy = Spec { kernels_per_step: 200, ..small(4, 4, 1) };
    let faults = vec![Fault::HostStalls { rank: 13, share: 0.4, cause: Stall::Unexplained }];
    let job = Simulation::run(Spec { faults, ..healthy.clone() }).unwrap();
    let session = Session::from_profiles(job.profiles().take(8).collect());
    let first = &session.report().findings[0];
    assert_eq!((first.rule.as_str(), first.variant.as_deref()), ("exposed-communication", Some("absent-ranks")));
    assert_eq!((first.cost_us, first.confirmed, first.ranks.len()), (None, false, 0));
    assert!(first.title.en.contains("probably waiting for a rank that was not captured"), "{}", first.title);
    let saving = |session: &Session| finding(session, "model-parallel").and_then(|found| found.cost_us).unwrap_or(0.0);
    assert!(saving(&session) <= 1.1 * saving(&simulated(healthy)));
    assert_eq!(finding(&session, "data-parallel").and_then(|found| found.cost_us), None);
}

fn one_rank(calls: &[(Ns, Collective)]) -> Session {
    let mut start = 10 * MS;
    open([calls.iter().fold(Sketch::rank(0).kernel("MatMul", 0, 10 * MS), |sketch, &(dur_ns, rest)| {
        start += dur_ns;
        sketch.collective_with("allReduce", start - dur_ns, dur_ns, rest)
    })])
}

#[test]
fn one_rank_s_transit_times_bound_the_transfer() {
    let moving = |ns| Collective {
        sdma_bytes: Some(ns * 20),
        sdma_ns: Some(7 * ns),
        plane_transit_ns: Some(ns),
        ..Collective::default()
    };
    let late = one_rank(&[(80 * MS, moving(MS)), (3 * MS, moving(3 * MS))]);
    let found = finding(&late, "exposed-communication").unwrap();
    assert_within(found.figures["moving_us"], 4_000.0, 0.02);
    assert!(found.title.en.contains("probably waiting for a rank that was not captured"), "{}", found.title);

    let busy = one_rank(&[(40 * MS, moving(39 * MS))]);
    assert!(finding(&busy, "exposed-communication").unwrap().advice.en.contains("most of it is transfer"));
}

#[test]
fn without_transit_times_sizes_bound_it_and_without_sizes_nothing_is_claimed() {
    let of = |elements| Collective { elements: Some(elements), ..Collective::default() };
    let sized = one_rank(&[(80 * MS, of(1_000_000)), (2 * MS, of(2_000_000))]);
    assert_within(finding(&sized, "exposed-communication").unwrap().figures["moving_us"], 3_000.0, 0.02);

    let bare = one_rank(&[(80 * MS, Collective::default())]);
    let found = finding(&bare, "exposed-communication").unwrap();
    assert!(!found.figures.contains_key("moving_us") && found.advice.en.contains("may be transfer"), "{found:?}");
}

#[test]
fn a_stated_layout_that_contradicts_the_capture_gets_a_notice() {
    for metadata in [true, false] {
        let mut session = simulated(Spec { metadata, ..small(2, 1, 2) });
        for (hints, conflicts) in [(layout(1, 2, 2), false), (layout(1, 1, 4), true), (layout(1, 2, 1), true)] {
            session.set_hints(hints.clone());
            assert_eq!(notice(&session, "layout-conflict").is_some(), conflicts, "{hints:?}, metadata {metadata}");
            assert!(session.overview(None).layout.unwrap().is_stated);
        }
    }
}
