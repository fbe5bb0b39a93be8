//! The step budget, the findings that belong to its lines, and the verdict.

mod absent_ranks;
mod corpus;
mod cut_files;
mod lines;
mod properties;
mod snapshots;

use npulens::Session;
use npulens::model::*;
use npulens::simulate::Spec;

use crate::support::assert_close;

/// A small job with only the tables that the budget reads.
fn small(data: u32, tensor: u32, pipeline: u32) -> Spec {
    Spec {
        data,
        tensor,
        pipeline,
        micro_batches: Some(2),
        kernels_per_step: 100,
        host_calls: false,
        counters: false,
        memory: false,
        ..Spec::default()
    }
}

fn line_us(session: &Session, line: Line) -> f64 {
    session.report().budget.iter().filter(|row| row.line == line).map(|row| row.time_us).sum()
}

fn part_us(session: &Session, part: StepPart) -> f64 {
    session.report().budget.iter().filter(|row| row.line.part() == part).map(|row| row.time_us).sum()
}

fn rules(session: &Session) -> Vec<&str> {
    session.report().findings.iter().map(|finding| finding.rule.as_str()).collect()
}

/// What holds of every report that has a step.
#[track_caller]
fn assert_sound(session: &Session, name: &str) {
    let report = session.report();
    let step_us = report.step_us.unwrap_or_else(|| panic!("{name} has no step"));
    let total_us: f64 = report.budget.iter().map(|row| row.time_us).sum();
    assert!((total_us / step_us - 1.0).abs() <= 0.001, "{name}: the lines add up to {total_us} of {step_us}");
    for row in &report.budget {
        assert!(row.time_us >= 0.0, "{name}: {row:?}");
        let is_loss = !matches!(row.line.part(), StepPart::Compute | StepPart::Unrecorded);
        assert!(row.finding.is_some() || !is_loss || row.time_us < 0.1 * step_us, "{name}: nothing about {row:?}");
    }
    for finding in &report.findings {
        assert!(finding.cost_us <= finding.time_us, "{name}: {} saves more than is at stake", finding.rule);
        assert!(finding.time_us <= Some(step_us * 1.001), "{name}: {} is longer than the step", finding.rule);
        assert!(finding.confirmed || finding.severity < Severity::High, "{name}: {}", finding.rule);
    }
    assert!(report.findings.iter().rev().map(Finding::weight_us).is_sorted(), "{name}");
    assert!(report.verdict.en.ends_with('.') && report.verdict.zh.ends_with('。'), "{name}: {:?}", report.verdict);

    let by_rank = session.query("SELECT MIN(time_us) FROM budget").unwrap();
    assert!(matches!(by_rank.rows[0][0], Cell::Float(0.0..)), "{name}: {:?}", by_rank.rows);
    for time in session.overview(None).times.iter().filter(|time| time.step_us.is_some()) {
        assert!(time.exposed_wait_us.is_none_or(|wait| wait <= time.exposed_comm_us * 1.001), "{name}: {time:?}");
    }
}

#[track_caller]
fn assert_within(actual: f64, expected: f64, share: f64) {
    assert_close(actual, expected, expected * share);
}
