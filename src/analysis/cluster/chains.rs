//! Each rank's steps as one chain: segments of its own work, between the points where it meets other ranks.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::{Add, Sub};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::MatchedJob;
use super::activity::Activity;
use super::ops::{CommOp, CommOpRef};
use crate::analysis::stats::median;
use crate::model::{Ns, WorkWindow};

/// The pause between two tasks that follow each other at once is shorter than this.
const HANDOVER_NS: Ns = 5_000;
/// An exchange that starts this soon after the one before it on its stream was queued behind it.
const QUEUED_NS: Ns = 50_000;

/// Records of tasks that follow each other may overlap by this much, and by a quarter of the earlier one at most.
const OVERRUN_NS: Ns = 300_000;

/// Time that a rank spends by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct OwnTime {
    pub compute: f64,
    /// The device had nothing to run and was not waiting for a collective.
    pub gap: f64,
}

impl OwnTime {
    pub fn total(self) -> f64 {
        self.compute + self.gap
    }

    pub fn times(self, factor: f64) -> OwnTime {
        OwnTime { compute: self.compute * factor, gap: self.gap * factor }
    }

    pub fn sum(all: impl IntoIterator<Item = OwnTime>) -> OwnTime {
        all.into_iter().fold(OwnTime::default(), Add::add)
    }

    pub fn mean(all: impl ExactSizeIterator<Item = OwnTime>) -> OwnTime {
        let count = all.len().max(1);
        OwnTime::sum(all).times(1.0 / count as f64)
    }
}

impl Add for OwnTime {
    type Output = OwnTime;

    fn add(self, other: OwnTime) -> OwnTime {
        OwnTime { compute: self.compute + other.compute, gap: self.gap + other.gap }
    }
}

impl Sub for OwnTime {
    type Output = OwnTime;

    fn sub(self, other: OwnTime) -> OwnTime {
        self + other.times(-1.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Arrival {
    pub op: usize,
    /// The exchange before it on its group's stream.
    pub after: Option<usize>,
    /// Whether it started as soon as that one ended.
    pub back_to_back: bool,
    /// Whether only that one held it back, rather than the rank's own work.
    pub queued: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ChainPoint {
    Arrive(Arrival),
    /// The rank cannot go on until this exchange has ended.
    Join(usize),
    EndStep,
}

/// The work that leads up to a point.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub work: OwnTime,
    /// Time between steps that were not captured; no fix changes it.
    pub fixed: f64,
    pub point: ChainPoint,
    /// When the work began and ended, on the rank's clock.
    pub span: (Ns, Ns),
    /// Its index among the [`slots`](super::peers) of the rank's class.
    pub slot: usize,
}

#[derive(Debug, Default)]
pub(super) struct RankChain {
    /// On the common clock, from near the start of the capture.
    pub start: f64,
    pub segments: Vec<Segment>,
    /// For each step that all ranks captured, its index among this rank's windows and its recorded length.
    pub steps: Vec<(usize, f64)>,
    /// Idle time that was taken out of its gaps as waiting for other ranks.
    pub untraced: f64,
}

/// By rank; empty for a rank with no timed work. All other chains hold the same steps.
pub(super) fn build(job: &MatchedJob) -> Vec<RankChain> {
    let common = common_steps(job);
    let beside_compute = job
        .matches
        .iter()
        .map(|matched| matched.members.iter().any(|&at| computes_under(&job.activities[at.rank], &job.ops[at])));
    let beside_compute = beside_compute.collect_vec();
    let chains = common.into_iter().enumerate().map(|(rank, windows)| match windows.is_empty() {
        true => RankChain::default(),
        false => ChainBuilder::new(job, rank, &beside_compute).chain(&windows),
    });
    chains.collect()
}

fn overrun(length: Ns) -> Ns {
    OVERRUN_NS.min(length / 4)
}

fn computes_under(activity: &Activity, op: &CommOp) -> bool {
    activity.compute(op.start, op.end) > HANDOVER_NS.max(overrun(op.duration()))
}

/// For each rank, its windows of the steps that every rank has. Time decides, as step numbers may disagree.
fn common_steps(job: &MatchedJob) -> Vec<Vec<usize>> {
    let count = job.activities.len();
    let windows = |rank: usize| &job.activities[rank].windows;
    let fullest = |ranks: &[usize]| ranks.iter().copied().min_by_key(|&rank| (Reverse(windows(rank).len()), rank));
    let components = &job.clocks.components;
    let references = (0..count).map(|rank| (components.of(rank) == rank).then(|| fullest(components.members(rank)))?);
    let references = references.collect_vec();
    let own_by_step = (0..count).map(|rank| {
        let reference = references[components.of(rank)].unwrap_or(rank);
        let shift = job.clocks.offsets[reference] - job.clocks.offsets[rank];
        let mut own = vec![None; windows(reference).len()];
        for (index, window) in windows(rank).iter().enumerate() {
            let (start, end) = (window.start_ns + shift, window.end_ns + shift);
            let step = job.activities[reference].window_at(start.midpoint(end));
            if windows(reference).get(step).is_some_and(|other| other.start_ns <= end && start <= other.end_ns) {
                own[step] = Some(index);
            }
        }
        own
    });
    let own_by_step = own_by_step.collect_vec();
    let timed = (0..count).filter(|&rank| !windows(rank).is_empty()).collect_vec();
    let steps = timed.iter().map(|&rank| own_by_step[rank].len()).min().unwrap_or(0);
    let common = (0..steps).filter(|&step| timed.iter().all(|&rank| own_by_step[rank][step].is_some())).collect_vec();
    own_by_step.iter().map(|own| common.iter().filter_map(|&step| *own.get(step)?).collect()).collect()
}

/// What happens on a rank; at equal times, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    End(usize),
    EndStep,
    Resume,
    Start(usize),
    /// The end of an exchange of no duration.
    EndAtOnce(usize),
}

struct ChainBuilder<'a> {
    job: &'a MatchedJob<'a>,
    rank: usize,
    /// By match: whether any member computed meanwhile.
    beside_compute: &'a [bool],
    segments: Vec<Segment>,
    /// The time up to which the chain is accounted for.
    cursor: Ns,
    fixed: f64,
    running: BTreeSet<usize>,
    /// By group: the exchange that ended last, and whether the rank waited for it.
    last_ended: FxHashMap<Option<usize>, (usize, bool)>,
}

impl<'a> ChainBuilder<'a> {
    fn new(job: &'a MatchedJob<'a>, rank: usize, beside_compute: &'a [bool]) -> Self {
        let (segments, running, last_ended) = Default::default();
        ChainBuilder { job, rank, beside_compute, segments, cursor: 0, fixed: 0.0, running, last_ended }
    }

    fn activity(&self) -> &'a Activity<'a> {
        &self.job.activities[self.rank]
    }

    fn op(&self, op: usize) -> &'a CommOp {
        &self.job.ops[CommOpRef { rank: self.rank, op }]
    }

    fn chain(mut self, indices: &[usize]) -> RankChain {
        let windows = indices.iter().map(|&index| self.activity().windows[index]).collect_vec();
        let start = windows[0].start_ns - self.lead_in(&windows);
        self.cursor = start;
        for (time, event) in self.events(&windows) {
            match event {
                Event::Start(op) => self.start(op),
                Event::End(op) | Event::EndAtOnce(op) => self.end(op),
                Event::EndStep => self.reach(time, ChainPoint::EndStep),
                Event::Resume => {
                    self.fixed += (time - self.cursor).max(0) as f64;
                    self.cursor = self.cursor.max(time);
                }
            }
        }
        let ends = [start].into_iter().chain(windows.iter().map(|window| window.end_ns));
        let lengths = ends.tuple_windows().map(|(from, to)| (to - from) as f64);
        let clocks = &self.job.clocks;
        let origin = self.job.activities[clocks.components.of(self.rank)].windows.first();
        RankChain {
            start: (start - clocks.offsets[self.rank] - origin.map_or(0, |window| window.start_ns)) as f64,
            segments: self.segments,
            steps: indices.iter().copied().zip(lengths).collect(),
            untraced: 0.0,
        }
    }

    /// The host's time before the first step's device work. Ranks start their profilers at different moments, so
    /// arriving late in the first step counts only as far as the rank's own records bear it out.
    fn lead_in(&self, windows: &[WorkWindow]) -> Ns {
        let steps = &self.job.ranks[self.rank].steps;
        let preparing = steps.iter().find(|step| step.step == windows[0].step).and_then(|step| step.preparing_ns);
        let pauses = windows.iter().tuple_windows().filter(|(before, after)| follows(before, after));
        let usual = median(pauses.map(|(before, after)| (after.start_ns - before.end_ns) as f64));
        preparing.into_iter().chain(usual.map(|pause| pause as Ns)).min().unwrap_or(0).max(0)
    }

    fn events(&self, windows: &[WorkWindow]) -> Vec<(Ns, Event)> {
        let (first, last) = (windows[0].start_ns, windows[windows.len() - 1].end_ns);
        let all = &self.job.ops.by_rank[self.rank];
        let ops =
            all.iter().enumerate().filter(|(_, op)| first <= op.start && op.start < last).flat_map(|(index, op)| {
                let end = if op.duration() == 0 { Event::EndAtOnce(index) } else { Event::End(index) };
                let next_start = all.get(index + 1).map(|next| next.start);
                let overrun_by_next =
                    next_start.filter(|&next| (0..=overrun(op.duration())).contains(&(op.end - next)));
                [(op.start, Event::Start(index)), (overrun_by_next.unwrap_or(op.end).min(last), end)]
            });
        let step_ends = windows.iter().map(|window| (window.end_ns.min(last), Event::EndStep));
        let breaks = windows.iter().tuple_windows().filter(|(before, after)| !follows(before, after));
        let resumes = breaks.map(|(_, after)| (after.start_ns, Event::Resume));
        ops.chain(step_ends).chain(resumes).sorted_unstable().collect()
    }

    fn reach(&mut self, time: Ns, point: ChainPoint) {
        let span = (self.cursor, time.max(self.cursor));
        let compute = self.activity().compute(span.0, span.1);
        let work = OwnTime { compute: compute as f64, gap: (span.1 - span.0 - compute) as f64 };
        self.segments.push(Segment { work, fixed: std::mem::take(&mut self.fixed), point, span, slot: 0 });
        self.cursor = span.1;
    }

    fn start(&mut self, index: usize) {
        let op = self.op(index);
        let before = self.last_ended.get(&op.group).copied();
        let back_to_back = before.is_some_and(|(before, _)| op.start - self.op(before).end <= QUEUED_NS);
        // A rank that was held up has finished the work that it would otherwise do beside this exchange.
        let is_async = op.matched.is_some_and(|matched| self.beside_compute[matched]);
        let queued = back_to_back
            && before.is_some_and(|(before, joined)| {
                !joined || (is_async && self.op(before).matched.is_some_and(|matched| self.beside_compute[matched]))
            });
        let after = before.map(|(before, _)| before);
        self.reach(op.start, ChainPoint::Arrive(Arrival { op: index, after, back_to_back, queued }));
        self.running.insert(index);
    }

    fn end(&mut self, index: usize) {
        let op = self.op(index);
        self.running.remove(&index);
        let idle_since = self.idle_until_end(op);
        let blocked_by_later = self.running.last().is_some_and(|&later| later > index);
        let joined = !computes_under(self.activity(), op) || (idle_since.is_some() && !blocked_by_later);
        if joined {
            self.reach(idle_since.unwrap_or(op.start), ChainPoint::Join(index));
            self.cursor = self.cursor.max(op.end);
        }
        self.last_ended.insert(op.group, (index, joined));
    }

    /// When the device fell idle, if it then stayed so until the end of this exchange.
    fn idle_until_end(&self, op: &CommOp) -> Option<Ns> {
        let since = Some(self.activity().idle_since(op.end)).filter(|since| op.end - since > HANDOVER_NS);
        since.or_else(|| {
            let (from, to) = self.activity().longest_gap(op.start, op.end)?;
            (to - from > HANDOVER_NS && op.end - to <= overrun(to - from)).then_some(from)
        })
    }
}

fn follows(before: &WorkWindow, after: &WorkWindow) -> bool {
    before.step.and_then(|step| step.checked_add(1)) == after.step
}
