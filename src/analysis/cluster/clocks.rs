//! Clock offsets between ranks. Any two ranks that meet give an estimate; the most certain ones join all clocks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::components::Components;
use super::groups::JobGroup;
use super::ops::{CommForm, CommOpRef, CommOps, CommSeries};
use super::pairing::partners;
use super::shift::{self, End};
use crate::analysis::stats::quantile;
use crate::model::{Ns, Rank};

/// Members leave a long transfer further apart than a short one: by about this share of it.
const END_SPREAD_SHARE: f64 = 0.02;
/// Added to the uncertainty where partners are only presumed, and where members need not end together.
const PRESUMED_NS: Ns = 50_000;
const ROOTED_NS: Ns = 1_000_000;

pub(super) struct Alignment {
    /// By rank: how far its clock is ahead of that of the lowest rank in its component.
    pub offsets: Vec<Ns>,
    /// The ranks whose clocks can be compared.
    pub components: Components,
}

impl Alignment {
    /// An exchange's start and end on the common clock.
    pub fn span(&self, ops: &CommOps, at: CommOpRef) -> (Ns, Ns) {
        (ops[at].start - self.offsets[at.rank], ops[at].end - self.offsets[at.rank])
    }

    fn link(&mut self, left: usize, right: usize, right_ahead: Ns) {
        let shift = self.offsets[left] + right_ahead - self.offsets[right];
        let keeps_left = self.components.of(left) < self.components.of(right);
        let (moved, shift) = if keeps_left { (right, shift) } else { (left, -shift) };
        self.components.members(moved).iter().for_each(|&rank| self.offsets[rank] += shift);
        self.components.join(left, right);
    }
}

/// Two ranks' exchanges with each other.
struct Edge<'a> {
    left: &'a CommSeries,
    right: &'a CommSeries,
    /// How uncertain an offset from them is at least.
    uncertainty: Ns,
}

pub(super) fn align(ranks: &[Rank], groups: &[JobGroup], ops: &CommOps) -> Alignment {
    let collectives = ops.series(|_, op| (!op.form.is_point_to_point()).then_some((op.form, op.group)));
    let sends = ops.series(|_, op| op.group.filter(|_| op.form.is_point_to_point()));
    let mut edges = Vec::new();
    for (&(form, _), members) in &collectives {
        // A late member may also leave late, so the others are compared with one that waited.
        let time = |series: &CommSeries| series.refs().map(|at| ops[at].duration()).fold(0, Ns::saturating_add);
        let fullest = members.iter().position_max_by_key(|series| (series.ops.len(), time(series))).unwrap_or(0);
        let doubt = match form {
            CommForm::Symmetric => 0,
            CommForm::Rooted => ROOTED_NS,
            _ => PRESUMED_NS,
        };
        edges.extend(edges_of(ops, members, (0..members.len()).map(|member| (fullest, member)), doubt));
    }
    for (&group, members) in &sends {
        edges.extend(edges_of(ops, members, partners(ranks, ops, &groups[group], members), PRESUMED_NS));
    }

    // Kruskal's spanning tree. An offset is estimated only when its edge comes up, and the edge then queues again.
    let mut alignment = Alignment { offsets: vec![0; ranks.len()], components: Components::new(ranks.len()) };
    let mut queue: BinaryHeap<_> =
        edges.iter().enumerate().map(|(index, edge)| Reverse((edge.uncertainty, index, None))).collect();
    while let Some(Reverse((uncertainty, index, ahead))) = queue.pop() {
        let Edge { left, right, .. } = edges[index];
        if alignment.components.of(left.rank) == alignment.components.of(right.rank) {
            continue;
        }
        if let Some(ahead) = ahead {
            alignment.link(left.rank, right.rank, ahead);
        } else if let Some(found) = shift::estimate(&ends(ranks, ops, left), &ends(ranks, ops, right)) {
            queue.push(Reverse((uncertainty + found.uncertainty, index, Some(found.right_ahead))));
        }
    }
    alignment
}

fn edges_of<'a>(
    ops: &CommOps,
    members: &'a [CommSeries],
    pairs: impl IntoIterator<Item = (usize, usize)>,
    doubt: Ns,
) -> Vec<Edge<'a>> {
    let short = |series: &CommSeries| quantile(series.refs().map(|at| ops[at].duration() as f64), 0.25).unwrap_or(0.0);
    // Durations include waiting, so the shortest of any member come closest to the transfer.
    let transfer = members.iter().map(short).fold(f64::INFINITY, f64::min);
    let uncertainty = doubt + (END_SPREAD_SHARE * transfer) as Ns;
    pairs.into_iter().map(|(left, right)| Edge { left: &members[left], right: &members[right], uncertainty }).collect()
}

fn ends<'a>(ranks: &'a [Rank], ops: &CommOps, series: &CommSeries) -> Vec<End<'a>> {
    let rank = &ranks[series.rank];
    let ends = series.refs().map(|at| ops[at]).map(|op| End {
        at: op.end,
        kind: (!op.form.is_point_to_point()).then_some(op.kind),
        name: op.row.map_or("", |row| &rank.strings[rank.collectives.name[row]]),
    });
    ends.sorted_by_key(|end| end.at).collect()
}
