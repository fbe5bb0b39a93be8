//! Gaps that end when another rank arrives. They are waiting that the profiler did not record (a barrier on the host),
//! so they are neither the host's fault nor part of the replay.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::MatchedJob;
use super::chains::{ChainPoint, RankChain};
use crate::model::Ns;

/// Shorter gaps, as a share of the step, end together by chance.
const MIN_GAP_SHARE: f64 = 0.01;
/// Two moments coincide if they lie within this share of the gap's length.
const COINCIDENCE: f64 = 0.02;

struct Gap {
    rank: usize,
    segment: usize,
    /// On the common clock.
    end: Ns,
    length: f64,
    /// How much of it is the rank's own.
    kept: f64,
}

pub(super) fn drop_waits(job: &MatchedJob, chains: &mut [RankChain], step_ns: f64) {
    let mut gaps = long_gaps(job, chains, MIN_GAP_SHARE * step_ns);
    if gaps.is_empty() {
        return;
    }
    trim_waiting_for_the_last(job, chains, &mut gaps);
    trim_released_together(job, &mut gaps);
    for gap in gaps {
        let (chain, waited) = (&mut chains[gap.rank], gap.length - gap.kept);
        chain.untraced += waited;
        let work = &mut chain.segments[gap.segment].work;
        work.gap = (work.gap - waited).max(0.0);
    }
}

fn long_gaps(job: &MatchedJob, chains: &[RankChain], least: f64) -> Vec<Gap> {
    let gaps = chains.iter().enumerate().flat_map(|(rank, chain)| {
        let idle = chain.segments.iter().enumerate().filter(move |(_, segment)| segment.work.gap >= least);
        idle.filter_map(move |(index, segment)| {
            let (start, end) = job.activities[rank].longest_gap(segment.span.0, segment.span.1)?;
            let length = (end - start) as f64;
            Some(Gap { rank, segment: index, end: end - job.clocks.offsets[rank], length, kept: length })
        })
    });
    let component = |gap: &Gap| job.clocks.components.of(gap.rank);
    gaps.filter(|gap| gap.length >= least).sorted_by_key(|gap| (component(gap), gap.end)).collect()
}

/// Gaps that began apart and end together were all waiting for whoever came last.
fn trim_released_together(job: &MatchedJob, mut gaps: &mut [Gap]) {
    while let Some(first) = gaps.first() {
        let coincides = |gap: &&Gap| {
            job.clocks.components.of(gap.rank) == job.clocks.components.of(first.rank)
                && (gap.end - first.end) as f64 <= COINCIDENCE * gap.length.min(first.length)
        };
        let count = gaps.iter().take_while(coincides).count().max(1);
        let (together, rest) = gaps.split_at_mut(count);
        let shortest = together.iter().map(|gap| gap.kept).fold(f64::INFINITY, f64::min);
        together.iter_mut().for_each(|gap| gap.kept = shortest);
        gaps = rest;
    }
}

/// Where ranks may wait for each other unrecorded: just before one match, or at one place in a stage's program.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum SyncPoint<'a> {
    MatchedCollective(usize),
    Place { stage: Option<u32>, component: usize, step: usize, role: Option<&'a str>, kind: usize, ordinal: u32 },
}

/// The segments that lead to an exchange, each with its gates.
fn gates<'a>(
    job: &'a MatchedJob,
    chains: &'a [RankChain],
) -> impl Iterator<Item = ((usize, usize), SyncPoint<'a>)> + 'a {
    chains.iter().enumerate().flat_map(move |(rank, chain)| {
        let (stage, component) = (job.ranks[rank].meta.stage, job.clocks.components.of(rank));
        let mut step = 0;
        let arrivals = chain.segments.iter().enumerate().filter_map(move |(index, segment)| {
            step += usize::from(matches!(segment.point, ChainPoint::EndStep));
            let ChainPoint::Arrive(arrival) = segment.point else { return None };
            let op = &job.ops.by_rank[rank][arrival.op];
            let role = op.group.and_then(|group| job.groups[group].role.as_deref());
            let place = SyncPoint::Place { stage, component, step, role, kind: op.kind, ordinal: op.ordinal };
            Some(
                op.matched
                    .map(SyncPoint::MatchedCollective)
                    .into_iter()
                    .chain([place])
                    .map(move |gate| ((rank, index), gate)),
            )
        });
        arrivals.flatten()
    })
}

/// A gap that ends at a gate just as the last rank gets there was waiting for that rank.
fn trim_waiting_for_the_last(job: &MatchedJob, chains: &[RankChain], gaps: &mut [Gap]) {
    let gap_at: FxHashMap<_, usize> = gaps.iter().map(|gap| (gap.rank, gap.segment)).zip(0..).collect();
    let arrival = |(rank, segment): (usize, usize)| chains[rank].segments[segment].span.1 - job.clocks.offsets[rank];
    let idle = gates(job, chains).filter_map(|(at, gate)| Some((*gap_at.get(&at)?, at, gate))).collect_vec();
    let mut last_ready: FxHashMap<SyncPoint, Ns> = idle.iter().map(|&(.., gate)| (gate, Ns::MIN)).collect();
    for (at, gate) in gates(job, chains) {
        if let Some(last) = last_ready.get_mut(&gate) {
            *last = (*last).max(arrival(at) - gap_at.get(&at).map_or(0, |&gap| gaps[gap].length as Ns));
        }
    }
    for (gap, at, gate) in idle {
        let (gap, after_the_last) = (&mut gaps[gap], arrival(at) - last_ready[&gate]);
        if after_the_last.abs().max(arrival(at) - gap.end) as f64 <= COINCIDENCE * gap.length {
            gap.kept = gap.kept.min(after_the_last.max(0) as f64);
        }
    }
}
