//! When one rank computed: measured from its kernels, or else spread from the totals of its steps.

use std::borrow::Cow;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::ops::Op;
use super::split::collective_steps;
use crate::analysis::intervals::Union;
use crate::analysis::stats::ratio;
use crate::model::{BusySample, BusySamples, Ns, Rank, Step, WorkWindow};

pub(super) struct Activity<'a> {
    /// In time order.
    pub windows: Vec<WorkWindow>,
    /// Whether compute can be told from idle time.
    pub knows_compute: bool,
    busy: Cow<'a, BusySamples>,
}

/// The activity of every rank. Stages must be known.
pub(super) fn of_ranks<'a>(ranks: &'a [Rank], ops: &[Vec<Op>]) -> Vec<Activity<'a>> {
    let tails = ranks.iter().zip(ops).filter_map(|(rank, ops)| {
        let last_work = *rank.digest.work.windows.end_ns.last()?;
        let last_exchange = ops.iter().map(|op| op.end).filter(|&end| end <= last_work).max()?;
        Some((rank.meta.stage, last_work - last_exchange))
    });
    let tails: FxHashMap<Option<u32>, Ns> = tails.collect();
    let activity = |(rank, ops): (&'a Rank, &Vec<Op>)| match rank.digest.work.windows.is_empty() {
        false => Activity {
            windows: rank.digest.work.windows.iter().sorted_by_key(|window| window.start_ns).collect(),
            knows_compute: true,
            busy: Cow::Borrowed(&rank.digest.work.busy),
        },
        true => from_totals(rank, ops, tails.get(&rank.meta.stage).copied().unwrap_or(0)),
    };
    ranks.iter().zip(ops).map(activity).collect()
}

/// `tail` is how long a peer with a kernel table works after its last collective.
fn from_totals<'a>(rank: &Rank, ops: &[Op], tail: Ns) -> Activity<'a> {
    let totals: FxHashMap<Option<i32>, Step> = collective_steps(rank).into_iter().zip(rank.steps.iter()).collect();
    let exchanges: Union = ops.iter().map(|op| (op.start, op.end)).collect();
    let extents = rank.collectives.iter().map(|op| (op.step, (op.start_ns, op.start_ns + op.dur_ns)));
    let mut extents = extents.into_grouping_map().reduce(|all, _, one| (all.0.min(one.0), all.1.max(one.1)));
    if extents.len() > 1 {
        extents.remove(&None);
    }
    let extents = extents.into_iter().sorted_by_key(|&(step, extent)| (extent, step)).collect_vec();
    let next_firsts = extents.iter().skip(1).map(|(_, extent)| extent.0).chain([Ns::MAX]);
    let (mut windows, mut busy) = (Vec::<WorkWindow>::new(), BusySamples::default());
    for (&(number, (first, last)), next_first) in extents.iter().zip(next_firsts) {
        let step = totals.get(&number);
        let spare = step.map_or(0, |step| (step.span_ns - (last - first)).max(0));
        let after = tail.clamp(0, spare);
        let start_ns = (first - (spare - after)).max(windows.last().map_or(Ns::MIN, |previous| previous.end_ns));
        let end_ns = (last + after).min(next_first).max(start_ns);
        let window = WorkWindow { step: step.map_or(number, |step| step.step), start_ns, end_ns };
        spread(&mut busy, window, &exchanges, step);
        windows.push(window);
    }
    Activity { windows, knows_compute: !totals.is_empty(), busy: Cow::Owned(busy) }
}

/// Spreads a step's overlapped compute over the beginnings of its collectives, and the rest evenly between them.
fn spread(busy: &mut BusySamples, window: WorkWindow, exchanges: &Union, step: Option<&Step>) {
    let inside = exchanges.within(window.start_ns, window.end_ns);
    let share = |part: Option<Ns>, whole: Ns| Some(ratio(part? as f64, whole as f64)?.clamp(0.0, 1.0));
    let apart = step.map(|step| step.compute_ns - step.overlapped_ns);
    let between = share(apart, window.end_ns - window.start_ns - inside).unwrap_or(1.0);
    let under = share(step.map(|step| step.overlapped_ns), inside).unwrap_or(0.0);
    let mut add = |at_ns: Ns, more: Ns| {
        let busy_ns = busy.busy_ns.last().unwrap_or(&0) + more;
        busy.push(BusySample { at_ns, busy_ns });
    };
    let mut cursor = window.start_ns;
    add(cursor, 0);
    for (from, to) in exchanges.gaps(window.start_ns, window.end_ns).chain([(window.end_ns, window.end_ns)]) {
        let hidden = ((from - cursor) as f64 * under) as Ns;
        add(cursor + hidden, hidden);
        add(from, 0);
        add(to, ((to - from) as f64 * between) as Ns);
        cursor = to;
    }
}

impl Activity<'_> {
    fn busy_at(&self, time: Ns) -> Ns {
        let next = self.busy.at_ns.partition_point(|&at| at <= time);
        let Some(before) = next.checked_sub(1).map(|row| self.busy.get(row)) else { return 0 };
        if next == self.busy.len() {
            return before.busy_ns;
        }
        let after = self.busy.get(next);
        let part = ratio((time - before.at_ns) as f64, (after.at_ns - before.at_ns) as f64).unwrap_or(0.0);
        before.busy_ns + ((after.busy_ns - before.busy_ns) as f64 * part.clamp(0.0, 1.0)) as Ns
    }

    /// The compute time within `from..to`.
    pub fn compute(&self, from: Ns, to: Ns) -> Ns {
        (self.busy_at(to) - self.busy_at(from)).clamp(0, (to - from).max(0))
    }

    /// When the last kernel before `time` ended; `time` itself if one is running.
    pub fn idle_since(&self, time: Ns) -> Ns {
        let busy = self.busy_at(time);
        let reached = self.busy.busy_ns.partition_point(|&sample| sample < busy);
        self.busy.at_ns.get(reached).map_or(time, |&at| at.min(time))
    }

    /// The start and end of the longest gap within `from..to`.
    pub fn longest_gap(&self, from: Ns, to: Ns) -> Option<(Ns, Ns)> {
        let first = self.busy.at_ns.partition_point(|&at| at < from);
        let samples = (first..self.busy.len()).map(|row| self.busy.get(row)).take_while(|sample| sample.at_ns <= to);
        let flat = samples.tuple_windows().filter(|(before, after)| before.busy_ns == after.busy_ns);
        flat.map(|(before, after)| (before.at_ns, after.at_ns)).max_by_key(|(start, end)| end - start)
    }

    /// The parts of an exchange's waiting and transfer in which no kernel ran.
    pub fn exposed(&self, op: &Op) -> (Ns, Ns) {
        let idle = |from: Ns, to: Ns| to - from - self.compute(from, to);
        (idle(op.start, op.start + op.wait), idle(op.start + op.wait, op.end))
    }

    /// The index of the window in which `time` lies, or before which it lies.
    pub fn window_at(&self, time: Ns) -> usize {
        self.windows.partition_point(|window| window.end_ns < time).min(self.windows.len().saturating_sub(1))
    }
}
