//! The step budget: where each microsecond of a step goes. `docs/budget.md` describes it.

mod length;
mod waiting;

use std::collections::BTreeMap;

use itertools::Itertools;

pub use length::step_lengths;

use super::cluster::{Cluster, Exposure};
use super::stats::{mean, ratio};
use crate::model::{Line, Rank, StepPart, WaitCause};
use length::WholeStep;

/// A line of this share of the step has a finding, unless it is compute or unrecorded.
pub const MIN_LARGE_SHARE: f64 = 0.1;

/// Nanoseconds per step, by line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Times(BTreeMap<Line, f64>);

impl Times {
    fn add(&mut self, line: Line, ns: f64) {
        if ns > 0.0 {
            *self.0.entry(line).or_default() += ns;
        }
    }

    fn mean<'a>(all: impl ExactSizeIterator<Item = &'a Times>) -> Times {
        let (mut mean, count) = (Times::default(), all.len() as f64);
        all.flat_map(Times::iter).for_each(|(line, ns)| mean.add(line, ns / count));
        mean
    }

    /// The lines that have any time, by part.
    pub fn iter(&self) -> impl Iterator<Item = (Line, f64)> + '_ {
        self.0.iter().map(|(&line, &ns)| (line, ns))
    }

    pub fn of(&self, line: Line) -> f64 {
        self.0.get(&line).copied().unwrap_or(0.0)
    }

    pub fn of_lines(&self, lines: &[Line]) -> f64 {
        self.iter().filter(|(line, _)| lines.contains(line)).map(|(_, ns)| ns).sum()
    }

    pub fn of_part(&self, part: StepPart) -> f64 {
        self.iter().filter(|(line, _)| line.part() == part).map(|(_, ns)| ns).sum()
    }
}

/// The mean step of each rank and of the job, divided into lines that add up to it.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    /// The mean over the ranks that have steps.
    pub job: Times,
    /// By id; only ranks that have steps.
    pub ranks: BTreeMap<u32, Times>,
}

impl Budget {
    pub(super) fn of(ranks: &[Rank], cluster: &Cluster) -> Budget {
        let measured = ranks.iter().zip(&cluster.exposures).filter(|(rank, _)| !rank.steps.is_empty());
        let mut ranks: BTreeMap<u32, Times> =
            measured.map(|(rank, exposures)| (rank.id, Times::mean(of_steps(rank, exposures).iter()))).collect();
        let undivided = Line::Waiting(WaitCause::Other);
        let shares = waiting::shares(cluster, mean(ranks.values().map(|times| times.of(undivided))).unwrap_or(0.0));
        for times in ranks.values_mut() {
            let ns = times.0.remove(&undivided).unwrap_or(0.0);
            shares.iter().for_each(|&(cause, share)| times.add(Line::Waiting(cause), ns * share));
        }
        Budget { job: Times::mean(ranks.values()), ranks }
    }

    /// One rank's time in some lines; 0 for a rank without steps.
    pub fn of_rank(&self, rank: u32, lines: &[Line]) -> f64 {
        self.ranks.get(&rank).map_or(0.0, |times| times.of_lines(lines))
    }
}

/// The job's mean step from start to start, in nanoseconds.
pub(super) fn step_ns(ranks: &[Rank]) -> Option<f64> {
    mean(ranks.iter().filter_map(|rank| mean(step_lengths(rank)))).filter(|&ns| ns > 0.0)
}

/// The lines of each of the rank's steps, with all waiting for captured ranks still in one.
fn of_steps(rank: &Rank, exposures: &[Exposure]) -> Vec<Times> {
    let exposures = exposures.iter().into_group_map_by(|exposure| (exposure.step, exposure.in_kernels));
    let divide = |WholeStep { step, idle }| {
        let mut times = Times::default();
        let own = |in_kernels| exposures.get(&(step.step, in_kernels)).map_or(&[][..], Vec::as_slice);
        let in_kernels = own(true).iter().map(|it| it.total_ns()).sum::<f64>().min(step.compute_ns as f64);
        times.add(Line::Compute, step.compute_ns as f64 - in_kernels);
        add_communication(&mut times, in_kernels, own(true));
        add_communication(&mut times, step.exposed_comm_ns as f64, own(false));
        idle.into_iter().for_each(|(line, ns)| times.add(line, ns));
        times
    };
    length::whole_steps(rank).into_iter().map(divide).collect()
}

/// Divides `ns` in the proportions of `exposures`, whose sum is larger where exchanges ran at once.
fn add_communication(times: &mut Times, ns: f64, exposures: &[&Exposure]) {
    let Some(factor) = ratio(ns, exposures.iter().map(|exposure| exposure.total_ns()).sum()) else {
        return times.add(Line::Communication, ns);
    };
    for exposure in exposures {
        times.add(Line::Transfer(exposure.dimension), exposure.transfer_ns * factor);
        times.add(Line::Waiting(WaitCause::Other), exposure.wait_ns * factor);
        times.add(Line::Waiting(WaitCause::AbsentRanks), exposure.absent_wait_ns * factor);
        times.add(Line::Communication, exposure.unsplit_ns * factor);
    }
}
