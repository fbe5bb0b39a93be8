//! Batches of sends and receives that serve both neighbours at once, as in an interleaved pipeline or a ring.
//!
//! Such a batch ends one transfer after the last of its partners arrives, and each partner ends at its own time. So
//! every batch is a match of its own, which awaits the others.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::clocks::Alignment;
use super::matching::MatchedCollective;
use super::ops::{CommForm, CommOpRef, CommOps, CommSeries};
use crate::analysis::stats::quantile;

/// Where a batch serves one neighbour, inner stages run twice as many as the outer ones; otherwise about as many.
const MAX_INNER_FACTOR: f64 = 1.5;
/// The transfer time is this quantile of the durations, and partners are under way together for that share of it.
const TRANSFER_QUANTILE: f64 = 0.05;
const MIN_SHARED_TRANSFER: f64 = 0.75;

pub(super) fn serve_both_neighbours(ops: &CommOps, members: &[CommSeries]) -> bool {
    let counts = members.iter().map(|series| series.ops.len() as f64).collect_vec();
    let all_batches = members.iter().flat_map(CommSeries::refs).all(|at| ops[at].form == CommForm::Batch);
    match counts[..] {
        // The two stages of a plain pipeline meet in every batch.
        [first, last] => all_batches && first != last,
        [first, ref inner @ .., last] => {
            all_batches && inner.iter().all(|&count| count < MAX_INNER_FACTOR * first.midpoint(last))
        }
        _ => false,
    }
}

/// `pairs` are the neighbours, as indices into `members`. A batch with no partner gets no match.
pub(super) fn link(
    ops: &CommOps,
    clocks: &Alignment,
    members: &[CommSeries],
    pairs: impl Iterator<Item = (usize, usize)>,
    whole: bool,
) -> Vec<MatchedCollective> {
    let durations = members.iter().flat_map(CommSeries::refs).map(|at| ops[at].duration() as f64);
    let min_shared = MIN_SHARED_TRANSFER * quantile(durations, TRANSFER_QUANTILE).unwrap_or(0.0);
    let candidates =
        pairs.flat_map(|(left, right)| concurrent(ops, clocks, &members[left], &members[right], min_shared));
    let candidates = candidates.collect_vec();

    // Whoever arrived last at a batch that was waiting released it, and so is a partner for certain.
    let start = |at: CommOpRef| clocks.span(ops, at).0;
    let mut releasers: BTreeMap<CommOpRef, CommOpRef> = BTreeMap::new();
    for &(left, right) in &candidates {
        let (early, late) = if start(left) < start(right) { (left, right) } else { (right, left) };
        let releaser = releasers.entry(early).or_insert(late);
        *releaser = std::cmp::max_by_key(*releaser, late, |&at| start(at));
    }
    let mut partners: BTreeMap<CommOpRef, BTreeSet<CommOpRef>> = BTreeMap::new();
    let join = |partners: &mut BTreeMap<_, BTreeSet<_>>, left: CommOpRef, right: CommOpRef| {
        partners.entry(left).or_default().insert(right);
        partners.entry(right).or_default().insert(left);
    };
    releasers.into_iter().for_each(|(early, late)| join(&mut partners, early, late));

    // Between two ranks, data arrives in the order in which it was sent. So the rest pair off first come, first served.
    for &(left, right) in &candidates {
        let serves =
            |at: CommOpRef, rank: usize| partners.get(&at).into_iter().flatten().any(|other| other.rank == rank);
        if !serves(left, right.rank) && !serves(right, left.rank) {
            join(&mut partners, left, right);
        }
    }
    for (left, right) in candidates {
        if !partners.contains_key(&left) || !partners.contains_key(&right) {
            join(&mut partners, left, right);
        }
    }
    let matched = |(at, awaits): (_, BTreeSet<_>)| MatchedCollective {
        awaits: awaits.into_iter().collect(),
        ..MatchedCollective::new(vec![at], whole)
    };
    partners.into_iter().map(matched).collect()
}

/// The batches of two ranks that were under way together for `min_shared` nanoseconds, in time order.
fn concurrent(
    ops: &CommOps,
    clocks: &Alignment,
    left: &CommSeries,
    right: &CommSeries,
    min_shared: f64,
) -> Vec<(CommOpRef, CommOpRef)> {
    let (mut ours, mut theirs) = (left.refs().peekable(), right.refs().peekable());
    let mut found = Vec::new();
    while let (Some(&our), Some(&their)) = (ours.peek(), theirs.peek()) {
        let (our_span, their_span) = (clocks.span(ops, our), clocks.span(ops, their));
        if (our_span.1.min(their_span.1) - our_span.0.max(their_span.0)) as f64 >= min_shared {
            found.push((our, their));
        }
        if our_span.1 < their_span.1 {
            ours.next();
        } else {
            theirs.next();
        }
    }
    found
}
