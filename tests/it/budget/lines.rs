//! Findings and the lines that they belong to.

use npulens::model::*;
use npulens::simulate::{Fault, Spec, Stall};

use super::{assert_within, line_us, part_us, rules, small};
use crate::rules::{Sketch, open};
use crate::support::*;

/// Three steps of 6 ms of compute, which the step table gives without the 4 ms between them.
fn steps_apart() -> Sketch {
    let sketch = (0..3).fold(Sketch::rank(0), |sketch, step| sketch.kernel("MatMul", step * 10 * MS, 6 * MS));
    let mut sketch = sketch.with(|rank| {
        let row = |step| Step { step: Some(step), span_ns: 6 * MS, compute_ns: 6 * MS, ..Step::default() };
        rank.steps = (0..3).map(row).collect();
    });
    sketch.0.detail.kernels.step = vec![Some(0), Some(1), Some(2)];
    sketch
}

#[test]
fn the_time_between_steps_is_part_of_the_step_and_has_a_finding() {
    let session = open([steps_apart()]);
    assert_eq!(session.report().step_us, Some(10_000.0));
    assert_within(line_us(&session, Line::BetweenSteps), 4_000.0, 1e-9);
    let row = session.report().budget.iter().find(|row| row.line == Line::BetweenSteps).unwrap();
    let found = &session.report().findings[row.finding.unwrap()];
    assert_eq!((found.confirmed, found.severity), (false, Severity::Medium));
}

#[test]
fn a_rank_s_lines_are_in_sql() {
    let rows = open([steps_apart()]).query("SELECT part, line, ROUND(time_us) FROM budget ORDER BY part").unwrap().rows;
    let row = |part: &'static str, line: &'static str, us| {
        vec![Cell::Text(part.into()), Cell::Text(line.into()), Cell::Float(us)]
    };
    assert_eq!(rows, [row("compute", "matmul", 6_000.0), row("idle", "between-steps", 4_000.0)]);
}

#[test]
fn a_slow_card_is_said_beside_a_larger_bubble() {
    let session = simulated(Spec { faults: vec![Fault::SlowKernels { rank: 5, share: 0.2 }], ..small(2, 1, 4) });
    assert_eq!(rules(&session)[0], "pipeline-bubble");
    assert_eq!(finding(&session, "slow-rank").unwrap().ranks, [5]);
    let verdict = &session.report().verdict.en;
    assert!(
        verdict.contains("stages waiting for each other") && verdict.contains("kernels run slower on rank 5"),
        "{verdict}"
    );
}

#[test]
fn a_healthy_job_is_told_that_nothing_is_slow() {
    let session = simulated(small(4, 1, 1));
    assert!(session.report().verdict.en.ends_with("No card or link is slow."), "{}", session.report().verdict);
}

#[test]
fn a_slow_link_on_one_host_hides_no_fault_on_another() {
    let faults = vec![
        Fault::SlowLink { rank: 1, peer: None, factor: 8.0 },
        Fault::HostStalls { rank: 6, share: 0.8, cause: Stall::Unexplained },
    ];
    let session = simulated(Spec { ranks_per_host: 4, faults, ..small(2, 4, 1) });
    assert!(finding(&session, "slow-link").unwrap().ranks.contains(&1));
    assert_eq!(finding(&session, "slow-rank").unwrap().ranks, [6]);
}

#[test]
fn each_dimension_of_a_mixed_layout_is_judged() {
    let session = simulated(Spec { overlap: false, ranks_per_host: 2, ..small(2, 2, 2) });
    for rule in ["data-parallel", "pipeline-sharding", "pipeline-stages"] {
        assert_ne!(check(&session, rule).status, Status::Skipped, "{rule}");
    }
    let buckets = finding(&session, "data-parallel").unwrap();
    assert_within(buckets.time_us.unwrap(), line_us(&session, Line::Transfer(Dimension::Data)), 1e-6);
}

#[test]
fn overlap_saves_no_more_than_the_compute_that_could_hide_it() {
    let rank = |id: u32| {
        let group = Group { id: 7, role: Some("dp".into()), size: Some(2), members: vec![0, 1], ..Group::default() };
        Sketch::rank(id)
            .kernel("MatMul", 0, 5 * MS)
            .collective("allReduce", 5 * MS, 95 * MS)
            .with(|rank| rank.groups.push(group))
    };
    let session = open([rank(0), rank(1)]);
    assert_within(part_us(&session, StepPart::Transfer), 95_000.0, 1e-6);
    let buckets = finding(&session, "data-parallel").unwrap();
    assert_within(buckets.time_us.unwrap(), 95_000.0, 1e-6);
    assert_within(buckets.cost_us.unwrap(), 5_000.0, 1e-6);
    assert_eq!(check(&session, "exposed-communication").explained_by.as_deref(), Some("data-parallel"));
}
