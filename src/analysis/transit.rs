//! How long data moves in collectives whose members are not all captured, from one rank's own record.
//!
//! Such a collective cannot be split into waiting and transfer. Its transit time or its size still bounds the
//! transfer, and so does the shortest call like it.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Job;
use super::stats::ratio;
use crate::model::{Collective, Dimension, Rank};

/// What a collective may spend on starting and on signalling its end, beyond the time in which data moves.
const MAX_LATENCY_NS: f64 = 50_000.0;
/// The rated bandwidth between hosts of the slowest chip generation.
pub const MIN_RDMA_GBPS: f64 = 12.5;
/// Sizes or transit times must be known for this share of the time.
const MIN_MEASURED_SHARE: f64 = 0.9;

/// Collectives that could not be split, per step and as the mean over the ranks that have any.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transit {
    /// Their whole time, hidden or not.
    pub total_ns: f64,
    /// The most of it in which data can have moved.
    pub moving_ns: f64,
    /// The part of `total_ns` in calls whose size or transit time is recorded.
    measured_ns: f64,
}

impl Transit {
    /// Whether `moving_ns` is an estimate, and not merely an upper limit.
    pub fn is_measured(&self) -> bool {
        self.measured_ns >= MIN_MEASURED_SHARE * self.total_ns
    }

    /// The least of it that is waiting.
    pub fn waiting_ns(&self) -> f64 {
        (self.total_ns - self.moving_ns).max(0.0)
    }

    /// Whether too little is waiting to explain `exposed_ns`. Waiting under a kernel still delays the transfers after it.
    pub fn is_mostly_transfer(&self, exposed_ns: f64) -> bool {
        self.waiting_ns() < exposed_ns / 2.0
    }
}

/// The unsplit collectives of some dimensions; `None` if there are none.
pub fn transit(job: &Job, dimensions: &[Dimension]) -> Option<Transit> {
    let ranks = job.ranks.iter().zip(&job.cluster.collective_dimensions);
    let own = ranks.map(|(rank, of_rows)| of_rank(rank, |row| dimensions.contains(&of_rows[row])));
    let own = own.filter(|transit| transit.total_ns > 0.0).collect_vec();
    let mean = |part: fn(&Transit) -> f64| ratio(own.iter().map(part).sum(), own.len() as f64);
    // A collective is as slow as its slowest leg, which only some members record.
    let moving_share = own.iter().map(|it| it.moving_ns / it.total_ns).fold(0.0, f64::max);
    let total_ns = mean(|it| it.total_ns)?;
    Some(Transit { total_ns, moving_ns: total_ns * moving_share, measured_ns: mean(|it| it.measured_ns)? })
}

fn of_rank(rank: &Rank, is_wanted: impl Fn(usize) -> bool) -> Transit {
    let wanted = rank.collectives.iter().enumerate().filter(|(row, op)| op.wait_ns.is_none() && is_wanted(*row));
    let mut places: FxHashMap<_, u32> = FxHashMap::default();
    let calls = wanted.map(|(_, op)| {
        let place = places.entry((op.step, op.group_id, op.op_type)).or_default();
        *place += 1;
        // Without sizes, only the same place in another step has the same one.
        (op, (op.group_id, op.op_type, op.data_type, size(&op).ok_or(*place)))
    });
    let calls = calls.collect_vec();
    let shortest = calls.iter().map(|(op, like)| (*like, op.dur_ns)).into_grouping_map().min();
    let mut best_rates: FxHashMap<_, f64> = FxHashMap::default();
    for (op, _) in &calls {
        let rate = size(op).and_then(|size| ratio(size as f64, op.dur_ns as f64)).unwrap_or(0.0);
        let best = best_rates.entry((op.group_id, op.op_type, op.data_type)).or_default();
        *best = best.max(rate);
    }
    let mut sum = Transit::default();
    let per_step = 1.0 / rank.steps.len().max(1) as f64;
    for (op, like) in &calls {
        let at_best_rate = size(op).and_then(|size| ratio(size as f64, best_rates[&(like.0, like.1, like.2)]));
        let recorded = recorded_transit(op);
        let bound = recorded.or(at_best_rate).map_or(f64::MAX, |ns| ns + MAX_LATENCY_NS);
        sum.total_ns += op.dur_ns as f64 * per_step;
        sum.moving_ns += bound.min(shortest[like] as f64) * per_step;
        // The call with the best rate is its own yardstick, which shows nothing.
        let has_yardstick = at_best_rate.is_some_and(|ns| ns + MAX_LATENCY_NS < op.dur_ns as f64);
        sum.measured_ns += if recorded.is_some() || has_yardstick { op.dur_ns as f64 * per_step } else { 0.0 };
    }
    sum
}

/// In elements, or without those in bytes.
fn size(op: &Collective) -> Option<i64> {
    let bytes = op.sdma_bytes.unwrap_or(0).saturating_add(op.rdma_bytes.unwrap_or(0));
    op.elements.or(Some(bytes)).filter(|&size| size > 0)
}

/// Planes run side by side, so one plane's time is nearer to the clock's than their sum. An RDMA transfer ends only
/// when its peer has answered, so its time can include waiting, and its size bounds it too.
fn recorded_transit(op: &Collective) -> Option<f64> {
    let summed = op.sdma_ns.unwrap_or(0).saturating_add(op.rdma_ns.unwrap_or(0));
    let timed = [op.plane_transit_ns, Some(summed)].into_iter().flatten().find(|&ns| ns > 0)? as f64;
    let by_size = op.rdma_bytes.filter(|&bytes| bytes > 0).map(|bytes| bytes as f64 / MIN_RDMA_GBPS);
    Some(by_size.map_or(timed, |ns| timed.min(ns + op.sdma_ns.unwrap_or(0) as f64)))
}
