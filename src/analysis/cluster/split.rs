//! Splits each collective into waiting for the last arrival and transfer.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::clocks::Alignment;
use super::matching::MatchedCollective;
use super::ops::{CommOpRef, CommOps};
use crate::analysis::stats::{mean, median, ratio};
use crate::model::{Clock, Ns, Rank};

/// Ends that differ by up to this many residuals differ because of the clocks, not the collective.
const CLOCK_ERROR_RESIDUALS: Ns = 4;
/// A clock's drift is the mean over at least this many ends.
const MIN_ENDS_PER_DRIFT: usize = 64;
/// A step has no sums if more than this share of its collectives' time could not be split.
const MAX_UNSPLIT_SHARE: f64 = 0.01;

/// How far each member's end lies from the middle of all of them.
fn end_errors<'a>(
    matched: &'a MatchedCollective,
    ops: &'a CommOps,
    clocks: &'a Alignment,
) -> impl Iterator<Item = (CommOpRef, Ns)> + 'a {
    let first_end = clocks.span(ops, matched.members[0]).1;
    let errors = matched.members.iter().map(move |&at| (at, clocks.span(ops, at).1 - first_end));
    let middle = median(errors.clone().map(|(_, error)| error as f64)).unwrap_or(0.0) as Ns;
    errors.map(move |(at, error)| (at, error - middle))
}

/// By rank; `None` for one that met no other.
pub(super) fn residuals(matches: &[MatchedCollective], ops: &CommOps, clocks: &Alignment) -> Vec<Option<Ns>> {
    let mut errors = vec![Vec::new(); ops.by_rank.len()];
    for matched in matches.iter().filter(|matched| matched.members.len() > 1) {
        end_errors(matched, ops, clocks).for_each(|(at, error)| errors[at.rank].push(error.abs() as f64));
    }
    errors.into_iter().map(|own| median(own).map(|residual| residual as Ns)).collect()
}

/// By rank: how far its clock is off its offset at some moments. One end says little, since members also leave apart.
fn drifts(
    matches: &[MatchedCollective],
    ops: &CommOps,
    clocks: &Alignment,
    residuals: &[Option<Ns>],
) -> Vec<Vec<(Ns, f64)>> {
    let mut errors = vec![Vec::new(); ops.by_rank.len()];
    for matched in matches.iter().filter(|matched| matched.members.len() > 1) {
        for (at, error) in end_errors(matched, ops, clocks) {
            let limit = residuals[at.rank].unwrap_or(0).saturating_mul(CLOCK_ERROR_RESIDUALS);
            errors[at.rank].push((ops[at].end, error.clamp(-limit, limit) as f64));
        }
    }
    let of_rank = |mut own: Vec<(Ns, f64)>| {
        own.sort_unstable_by_key(|&(end, _)| end);
        let length = own.len().div_ceil((own.len() / MIN_ENDS_PER_DRIFT).max(1)).max(1);
        let point = |ends: &[(Ns, f64)]| Some((ends[ends.len() / 2].0, mean(ends.iter().map(|end| end.1))?));
        own.chunks(length).filter_map(point).collect()
    };
    errors.into_iter().map(of_rank).collect()
}

/// On the line through the two nearest points.
fn drift_at(points: &[(Ns, f64)], time: Ns) -> Ns {
    let first = points.partition_point(|&(at, _)| at <= time).saturating_sub(1).min(points.len().saturating_sub(2));
    match points[first..] {
        [] => 0,
        [(_, only)] => only as Ns,
        [(from, before), (to, after), ..] => {
            let part = ratio((time - from) as f64, (to - from) as f64).unwrap_or(0.0);
            (before + (after - before) * part.clamp(-1.0, 2.0)) as Ns
        }
    }
}

/// Sets each match's last arrival and transfer, and each exchange's wait.
pub(super) fn split(
    matches: &mut [MatchedCollective],
    ops: &mut CommOps,
    clocks: &Alignment,
    residuals: &[Option<Ns>],
) {
    let drifts = drifts(matches, ops, clocks, residuals);
    for (index, matched) in matches.iter_mut().enumerate() {
        let arrival = |&at: &CommOpRef| (clocks.span(ops, at).0 - drift_at(&drifts[at.rank], ops[at].end), at);
        let arrivals = matched.members.iter().map(arrival).collect_vec();
        let awaited = matched.awaits.iter().map(arrival);
        let Some((last_arrival, last)) = arrivals.iter().copied().chain(awaited).max() else { continue };
        for (arrival, at) in arrivals {
            ops[at].wait = (last_arrival - arrival).min(ops[at].duration());
            ops[at].matched = Some(index);
        }
        matched.last = last;
        matched.transfer =
            median(matched.members.iter().map(|&at| (ops[at].duration() - ops[at].wait) as f64)).unwrap_or(0.0);
    }
}

/// Writes the split into the ranks' `collectives` and `steps`.
pub(super) fn record(ranks: &mut [Rank], matches: &[MatchedCollective], ops: &CommOps) {
    let ids = ranks.iter().map(|rank| rank.id).collect_vec();
    for (index, (rank, own)) in ranks.iter_mut().zip(&ops.by_rank).enumerate() {
        let collectives = &mut rank.collectives;
        for (op, row) in own.iter().filter_map(|op| Some((op, op.row?))) {
            let matched = op.matched.map(|matched| &matches[matched]).filter(|matched| matched.whole);
            collectives.wait_ns[row] = matched.map(|_| op.wait);
            collectives.transfer_ns[row] = matched.map(|_| op.duration() - op.wait);
            collectives.last_rank[row] = matched.map(|matched| ids[matched.last.rank]);
            if op.form.is_point_to_point() && collectives.peer_position[row].is_none() {
                let others = matched.into_iter().flat_map(MatchedCollective::arrivals).filter(|at| at.rank != index);
                collectives.peer[row] = others.exactly_one().ok().map(|at| ids[at.rank]);
            }
        }
        sum_steps(rank);
    }
}

#[derive(Clone, Copy, Default)]
struct Sums {
    wait: Ns,
    transfer: Ns,
    unsplit: Ns,
}

fn sum_steps(rank: &mut Rank) {
    let mut by_step: FxHashMap<Option<i32>, Sums> = FxHashMap::default();
    for op in rank.collectives.iter() {
        let sums = by_step.entry(op.step).or_default();
        sums.wait = sums.wait.saturating_add(op.wait_ns.unwrap_or(0));
        sums.transfer = sums.transfer.saturating_add(op.transfer_ns.unwrap_or(0));
        sums.unsplit = sums.unsplit.saturating_add(if op.wait_ns.is_none() { op.dur_ns.max(1) } else { 0 });
    }
    for (row, number) in collective_steps(rank).into_iter().enumerate() {
        let sums = by_step
            .get(&number)
            .filter(|sums| sums.unsplit as f64 <= MAX_UNSPLIT_SHARE * (sums.wait as f64 + sums.transfer as f64));
        rank.steps.wait_ns[row] = sums.map(|sums| sums.wait);
        rank.steps.transfer_ns[row] = sums.map(|sums| sums.transfer);
    }
}

/// For each row of the step table, the number that its collectives carry. Two files may count the same steps differently.
pub(super) fn collective_steps(rank: &Rank) -> Vec<Option<i32>> {
    let carried = rank.collectives.step.iter().copied().unique().collect_vec();
    let numbered = carried.iter().copied().filter(Option::is_some).collect_vec();
    let in_order = [numbered, carried].into_iter().find(|numbers| numbers.len() == rank.steps.len());
    in_order.filter(|_| rank.steps.step.is_sorted()).unwrap_or_else(|| rank.steps.step.clone())
}

/// Fills each rank's row of the `clocks` table.
pub(super) fn record_clocks(ranks: &mut [Rank], clocks: &Alignment, residuals: &[Option<Ns>]) {
    for (index, residual) in residuals.iter().enumerate() {
        let reference_rank = ranks[clocks.components.of(index)].id;
        let clock = residual.map(|residual_ns| Clock { reference_rank, offset_ns: clocks.offsets[index], residual_ns });
        ranks[index].joined.clock = clock.into_iter().collect();
    }
}
