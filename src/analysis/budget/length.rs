//! How long each step takes from its start to the start of the next, and its idle time by cause.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::analysis::stats::{mean, ratio};
use crate::model::{IdleCause, IdleTimes, Line, Ns, Rank, Step};

/// One step of one rank, with the time that separates it from the next.
pub(super) struct WholeStep {
    pub step: Step,
    /// Idle and unrecorded time within its span and after it, in nanoseconds.
    pub idle: Vec<(Line, f64)>,
}

impl WholeStep {
    pub fn length_ns(&self) -> f64 {
        (self.step.compute_ns + self.step.exposed_comm_ns) as f64 + self.idle.iter().map(|(_, ns)| ns).sum::<f64>()
    }
}

/// For each row of the rank's step table, the nanoseconds from its start to that of the next step. A step that has no
/// next takes the time before it instead, where that is known. Setting up and tearing down are part of no step.
pub fn step_lengths(rank: &Rank) -> Vec<f64> {
    whole_steps(rank).iter().map(WholeStep::length_ns).collect()
}

type Causes = Vec<(IdleCause, f64)>;

fn by_step(idle: &IdleTimes) -> BTreeMap<Option<i32>, Causes> {
    idle.iter().map(|row| (row.step, (row.cause, row.idle_ns as f64))).into_group_map().into_iter().collect()
}

fn total(causes: &[(IdleCause, f64)]) -> f64 {
    causes.iter().map(|(_, ns)| ns).sum()
}

/// `ns` divided in the proportions of `causes`. Time of no known cause goes to `unknown`.
fn divide(ns: f64, causes: &[(IdleCause, f64)], unknown: Line) -> Vec<(Line, f64)> {
    let Some(factor) = ratio(ns, total(causes)) else { return vec![(unknown, ns)] };
    let line = |cause| if cause == IdleCause::Unknown { unknown } else { Line::Idle(cause) };
    let own = causes.iter().filter(|(cause, _)| *cause != IdleCause::Setup);
    own.map(|&(cause, part)| (line(cause), part * factor)).collect()
}

pub(super) fn whole_steps(rank: &Rank) -> Vec<WholeStep> {
    let device = &rank.digest.device;
    let (within, before) = (by_step(&device.idle), by_step(&device.idle_before_steps));
    let causes = |table: &BTreeMap<_, Causes>, step: &Step| table.get(&step.step).cloned().unwrap_or_default();
    let numbered: BTreeMap<i32, Step> = rank
        .steps
        .iter()
        .filter(|step| step.unrecorded_ns.is_none())
        .filter_map(|step| Some((step.step?, step)))
        .collect();
    let neighbour = |step: &Step, offset| numbered.get(&step.step?.checked_add(offset)?);
    let work_ends: BTreeMap<_, Ns> = rank.digest.work.windows.iter().map(|it| (it.step, it.end_ns)).collect();
    let untimed_gap = gap_from_collectives(rank, &numbered);

    let between = |earlier: &Step, later: &Step| {
        let timed = earlier
            .start_ns
            .zip(later.start_ns)
            .map(|(from, to)| (to - from - earlier.span_ns - earlier.pause_ns.unwrap_or(0)) as f64);
        divide(timed.unwrap_or(untimed_gap).max(0.0), &causes(&before, later), Line::BetweenSteps)
    };
    // Where the span of the step before runs up to this one, the time between the two is idle time of that span.
    let at_end_of = |earlier: &Step| {
        let span_end = earlier.start_ns.map(|start| start + earlier.span_ns);
        let ns = span_end.zip(work_ends.get(&earlier.step)).map_or(0, |(span_end, work_end)| span_end - work_end);
        divide(ns.max(0) as f64, &causes(&within, earlier), Line::Idle(IdleCause::Unknown))
    };
    let whole = rank.steps.iter().map(|step| {
        let mut idle = divide(step.free_ns.max(0) as f64, &causes(&within, &step), Line::Idle(IdleCause::Unknown));
        match (neighbour(&step, -1), neighbour(&step, 1)) {
            _ if step.unrecorded_ns.is_some() => {}
            (_, Some(next)) => idle.extend(between(&step, next)),
            (Some(previous), None) => {
                idle.extend(between(previous, &step));
                let own: f64 = at_end_of(&step).iter().map(|(_, ns)| ns).sum();
                let earlier = at_end_of(previous);
                let missing =
                    ratio(own, earlier.iter().map(|(_, ns)| ns).sum()).map_or(0.0, |has| (1.0 - has).max(0.0));
                idle.extend(earlier.into_iter().map(|(line, ns)| (line, ns * missing)));
            }
            (None, None) => {
                let known = causes(&before, &step);
                idle.extend(divide(total(&known), &known, Line::BetweenSteps));
            }
        }
        idle.extend(step.unrecorded_ns.map(|ns| (Line::Unrecorded, ns as f64)));
        WholeStep { step, idle }
    });
    whole.collect()
}

/// The mean time between two steps of a rank whose steps have no start: its collectives still show their period.
fn gap_from_collectives(rank: &Rank, numbered: &BTreeMap<i32, Step>) -> f64 {
    if rank.steps.start_ns.iter().all(Option::is_some) {
        return 0.0;
    }
    let ends = rank.collectives.iter().filter_map(|op| Some((op.step?, op.start_ns + op.dur_ns)));
    let ends = ends.into_grouping_map().max();
    let gaps = numbered.iter().filter_map(|(number, step)| {
        Some((ends.get(number)? - ends.get(&number.checked_sub(1)?)? - step.span_ns) as f64)
    });
    mean(gaps).unwrap_or(0.0)
}
