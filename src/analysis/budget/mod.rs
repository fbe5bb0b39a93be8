//! The step budget: where each microsecond of a step goes. `docs/budget.md` describes it.

mod length;
mod questions;
mod waiting;

use std::collections::BTreeMap;

use itertools::Itertools;

pub use length::step_lengths;

use super::Job;
use super::cluster::{Cluster, Exposure};
use super::stats::{mean, ratio};
use crate::model::{Category, Line, Rank, RankBudgetLine, Step, StepCategory, StepPart, WaitCause};
use length::WholeStep;

/// A line of this share of the step has a finding, unless it is compute or unrecorded.
pub const MIN_LARGE_SHARE: f64 = 0.1;

/// Kernels that fall short of their step's compute by more than this factor leave the rest without a category.
const MAX_COMPUTE_FACTOR: f64 = 1.02;
/// Holds all waiting for captured ranks until its causes are known.
const UNDIVIDED: Line = Line::Waiting(WaitCause::Other);

/// Nanoseconds per step, by line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Times(BTreeMap<Line, f64>);

impl Times {
    fn add(&mut self, line: Line, ns: f64) {
        // Less is an error of rounding.
        if ns > 1e-3 {
            *self.0.entry(line).or_default() += ns;
        }
    }

    fn divide_waiting(&mut self, shares: &[(WaitCause, f64)]) {
        let ns = self.0.remove(&UNDIVIDED).unwrap_or(0.0);
        shares.iter().for_each(|&(cause, share)| self.add(Line::Waiting(cause), ns * share));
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

    // `sum` gives -0 for no lines.
    pub fn of_lines(&self, lines: &[Line]) -> f64 {
        self.iter().filter(|(line, _)| lines.contains(line)).fold(0.0, |sum, (_, ns)| sum + ns)
    }

    pub fn of_part(&self, part: StepPart) -> f64 {
        self.iter().filter(|(line, _)| line.part() == part).fold(0.0, |sum, (_, ns)| sum + ns)
    }
}

/// The mean step of each rank and of the job, divided into lines that add up to it.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    /// The mean over the ranks that have steps.
    pub job: Times,
    /// By id; only ranks that have steps.
    pub ranks: BTreeMap<u32, Times>,
    /// By number; the mean over the ranks that have the step.
    pub steps: BTreeMap<Option<i32>, Times>,
    /// How all waiting for captured ranks divides.
    waiting_shares: Vec<(WaitCause, f64)>,
}

impl Budget {
    /// Also fills each rank's rows of the `budget` table.
    pub(super) fn of(ranks: &mut [Rank], cluster: &Cluster) -> Budget {
        let mut all =
            ranks.iter().zip(&cluster.exposures).map(|(rank, exposures)| of_steps(rank, exposures)).collect_vec();
        let counts = counted_steps(ranks);
        all.iter_mut().for_each(|steps| steps.retain(|(step, _)| counts(step)));
        let waiting = |steps: &Vec<(Step, Times)>| mean(steps.iter().map(|(_, times)| times.of(UNDIVIDED)));
        let waiting_shares = waiting::shares(cluster, mean(all.iter().filter_map(waiting)).unwrap_or(0.0));
        all.iter_mut().flatten().for_each(|(_, times)| times.divide_waiting(&waiting_shares));

        let mut by_rank = BTreeMap::new();
        for (rank, steps) in ranks.iter_mut().zip(&all).filter(|(_, steps)| !steps.is_empty()) {
            by_rank.insert(rank.id, Times::mean(steps.iter().map(|(_, times)| times)));
            let by_kind = mean_by(steps.iter(), |step| step.kind);
            let rows = by_kind.iter().flat_map(|(&kind, times)| {
                times.iter().map(move |(line, time_ns)| RankBudgetLine { kind, line, time_ns })
            });
            rank.joined.budget = rows.collect();
        }
        let steps = mean_by(all.iter().flatten(), |step| step.step);
        Budget { job: Times::mean(by_rank.values()), ranks: by_rank, steps, waiting_shares }
    }

    /// One rank's time in some lines; 0 for a rank without steps.
    pub fn of_rank(&self, rank: u32, lines: &[Line]) -> f64 {
        self.ranks.get(&rank).map_or(0.0, |times| times.of_lines(lines))
    }
}

impl Job {
    /// The mean of some steps of the rank at `index`; `None` if it has none of them.
    pub fn budget_of_steps(&self, index: usize, is_wanted: impl Fn(&Step) -> bool) -> Option<Times> {
        let mut steps = of_steps(&self.ranks[index], &self.cluster.exposures[index]);
        steps.retain(|(step, _)| is_wanted(step));
        let mut times = Times::mean(steps.iter().map(|(_, times)| times));
        times.divide_waiting(&self.budget.waiting_shares);
        (!steps.is_empty()).then_some(times)
    }
}

fn mean_by<'a, K: Ord>(steps: impl Iterator<Item = &'a (Step, Times)>, key: fn(&Step) -> K) -> BTreeMap<K, Times> {
    let mut groups: BTreeMap<K, Vec<&Times>> = BTreeMap::new();
    steps.for_each(|(step, times)| groups.entry(key(step)).or_default().push(times));
    groups.into_iter().map(|(key, all)| (key, Times::mean(all.into_iter()))).collect()
}

/// The job's mean step from start to start, in nanoseconds.
pub(super) fn step_ns(ranks: &[Rank]) -> Option<f64> {
    let counts = counted_steps(ranks);
    let of_rank = |rank: &Rank| {
        mean(rank.steps.iter().zip(step_lengths(rank)).filter(|(step, _)| counts(step)).map(|(_, ns)| ns))
    };
    mean(ranks.iter().filter_map(of_rank)).filter(|&ns| ns > 0.0)
}

/// Steps that the files cover only in part count only if the job has no others.
fn counted_steps(ranks: &[Rank]) -> impl Fn(&Step) -> bool + use<> {
    let has_whole = ranks.iter().any(|rank| rank.steps.unrecorded_ns.contains(&None));
    move |step| !has_whole || step.unrecorded_ns.is_none()
}

/// The lines of each of the rank's steps, with all waiting for captured ranks still in one.
fn of_steps(rank: &Rank, exposures: &[Exposure]) -> Vec<(Step, Times)> {
    let exposures = exposures.iter().into_group_map_by(|exposure| (exposure.step, exposure.in_kernels));
    let categories = rank.digest.structure.step_categories.iter().into_group_map_by(|row| row.step);
    let divide = |WholeStep { step, idle }| {
        let mut times = Times::default();
        let own = |in_kernels| exposures.get(&(step.step, in_kernels)).map_or(&[][..], Vec::as_slice);
        let in_kernels = own(true).iter().map(|it| it.total_ns()).sum::<f64>().min(step.compute_ns as f64);
        add_compute(
            &mut times,
            step.compute_ns as f64 - in_kernels,
            in_kernels,
            categories.get(&step.step).map_or(&[], Vec::as_slice),
        );
        add_communication(&mut times, in_kernels, own(true));
        add_communication(&mut times, step.exposed_comm_ns as f64, own(false));
        idle.into_iter().for_each(|(line, ns)| times.add(line, ns));
        (step, times)
    };
    length::whole_steps(rank).into_iter().map(divide).collect()
}

/// Divides `ns` among the categories of a step's kernels, less the time that they spent `communicating`.
fn add_compute(times: &mut Times, ns: f64, communicating: f64, categories: &[StepCategory]) {
    let own = |row: &StepCategory| match row.category {
        Category::Communication => (row.time_ns as f64 - communicating).max(0.0),
        _ => row.time_ns as f64,
    };
    let listed: f64 = categories.iter().map(own).sum();
    // A recorded step table is rounded, and counts a little that the kernel table does not list.
    let factor = ratio(ns, listed).map_or(0.0, |factor| if factor <= MAX_COMPUTE_FACTOR { factor } else { 1.0 });
    categories.iter().for_each(|row| times.add(Line::Compute(Some(row.category)), own(row) * factor));
    if listed * MAX_COMPUTE_FACTOR < ns {
        times.add(Line::Compute(None), ns - listed);
    }
}

/// Divides `ns` in the proportions of `exposures`, whose sum is larger where exchanges ran at once.
fn add_communication(times: &mut Times, ns: f64, exposures: &[&Exposure]) {
    let Some(factor) = ratio(ns, exposures.iter().map(|exposure| exposure.total_ns()).sum()) else {
        return times.add(Line::Communication, ns);
    };
    for exposure in exposures {
        times.add(Line::Transfer(exposure.dimension), exposure.transfer_ns * factor);
        times.add(UNDIVIDED, exposure.wait_ns * factor);
        times.add(Line::Waiting(WaitCause::AbsentRanks), exposure.absent_wait_ns * factor);
        times.add(Line::Communication, exposure.unsplit_ns * factor);
    }
}
