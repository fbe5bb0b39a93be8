//! Pairs each send with its receive. Most captures do not name the other end, so ends that coincide decide.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::batches;
use super::clocks::Alignment;
use super::groups::JobGroup;
use super::matching::{CLOCK_TOLERANCE_NS, MatchedCollective, overlap};
use super::ops::{CommForm, CommOpRef, CommOps, CommSeries};
use crate::model::{Ns, Rank};

/// A rank with links to more members than this uses them for collectives, so they do not show its partners.
const MAX_LINKED_PARTNERS: usize = 8;
/// How many of the partner's exchanges on either side of an end are considered.
const NEIGHBOURS: usize = 3;

/// The pairs of `members` that may send to each other, as ascending indices into it.
pub(super) fn partners(
    ranks: &[Rank],
    ops: &CommOps,
    group: &JobGroup,
    members: &[CommSeries],
) -> BTreeSet<(usize, usize)> {
    let place_of: BTreeMap<u32, usize> = members.iter().map(|series| ranks[series.rank].id).zip(0..).collect();
    let mut pairs = BTreeSet::new();
    for (place, series) in members.iter().enumerate() {
        let rank = &ranks[series.rank];
        let named: Option<BTreeSet<u32>> = series.refs().map(|at| named_peer(ranks, ops, at)).collect();
        let links = rank.links.iter().filter(|link| link.group_id == Some(group.id));
        let linked: BTreeSet<u32> = links.filter_map(|link| link.peer).filter(|&peer| peer != rank.id).collect();
        let others = match named.or(Some(linked).filter(|peers| (1..=MAX_LINKED_PARTNERS).contains(&peers.len()))) {
            Some(peers) => peers.iter().filter_map(|peer| place_of.get(peer).copied()).collect(),
            None => vec![(place + 1) % members.len(), (place + members.len() - 1) % members.len()],
        };
        pairs.extend(
            others.into_iter().filter(|&other| other != place).map(|other| (place.min(other), place.max(other))),
        );
    }
    pairs
}

/// Only a peer that was recorded counts; `collectives.peer` also holds those of an earlier join.
fn named_peer(ranks: &[Rank], ops: &CommOps, at: CommOpRef) -> Option<u32> {
    let (collectives, row) = (&ranks[at.rank].collectives, ops[at].row?);
    collectives.peer_position[row].and(collectives.peer[row])
}

pub(super) fn sends_and_receives(
    ranks: &[Rank],
    groups: &[JobGroup],
    ops: &CommOps,
    clocks: &Alignment,
) -> Vec<MatchedCollective> {
    let channels = ops.series(|_, op| op.group.filter(|_| op.form.is_point_to_point()));
    let matches = channels.into_iter().flat_map(|(group, members)| {
        let pairs = partners(ranks, ops, &groups[group], &members).into_iter();
        if batches::serve_both_neighbours(ops, &members) {
            return batches::link(ops, clocks, &members, pairs, groups[group].complete);
        }
        let candidates =
            pairs.flat_map(|(left, right)| candidates(ranks, ops, clocks, &members[left], &members[right]));
        let mut candidates = candidates.sorted().collect_vec();
        if groups[group].has_role("cp") && members.len() > 2 {
            keep_one_way_round(ops, &members, &mut candidates);
        }
        choose(ops, candidates, groups[group].complete)
    });
    matches.collect()
}

/// Two exchanges that could be one, after the distance between their ends.
type Candidate = (Ns, CommOpRef, CommOpRef);

fn candidates(
    ranks: &[Rank],
    ops: &CommOps,
    clocks: &Alignment,
    left: &CommSeries,
    right: &CommSeries,
) -> Vec<Candidate> {
    let by_end = right.refs().map(|at| (clocks.span(ops, at), at)).sorted_by_key(|(span, _)| span.1).collect_vec();
    let accepts = |at: CommOpRef, other: CommOpRef| {
        ops[at].form == CommForm::Batch || named_peer(ranks, ops, at).is_none_or(|peer| peer == ranks[other.rank].id)
    };
    let mut found = Vec::new();
    for ours in left.refs() {
        let our_span = clocks.span(ops, ours);
        let next = by_end.partition_point(|(span, _)| span.1 < our_span.1);
        for &(span, theirs) in by_end[next.saturating_sub(NEIGHBOURS)..].iter().take(2 * NEIGHBOURS) {
            let opposite = ops[ours].form != ops[theirs].form || ops[ours].form == CommForm::Batch;
            if opposite && accepts(ours, theirs) && accepts(theirs, ours) && overlap(our_span, span) {
                found.push(((span.1 - our_span.1).abs(), ours, theirs));
            }
        }
    }
    found
}

/// In a ring all transfers end at about the same time, but all go the same way round: that of most closest pairs.
fn keep_one_way_round(ops: &CommOps, members: &[CommSeries], candidates: &mut Vec<Candidate>) {
    let place = |at: CommOpRef| members.partition_point(|series| series.rank < at.rank);
    let goes_up = |left: CommOpRef, right: CommOpRef| {
        let (from, to) = match (ops[left].form, ops[right].form) {
            (CommForm::Send, CommForm::Receive) => (left, right),
            (CommForm::Receive, CommForm::Send) => (right, left),
            _ => return None,
        };
        Some((place(from) + 1) % members.len() == place(to))
    };
    let closest = choose(ops, candidates.clone(), false);
    let ways = closest.iter().filter_map(|matched| goes_up(matched.members[0], *matched.members.get(1)?)).collect_vec();
    let up = 2 * ways.iter().filter(|&&up| up).count() >= ways.len();
    candidates.retain(|&(_, left, right)| goes_up(left, right).is_none_or(|way| way == up));
}

/// Takes the closest pairs first. What is left may have met a batch that also served another rank.
fn choose(ops: &CommOps, candidates: Vec<Candidate>, whole: bool) -> Vec<MatchedCollective> {
    let mut matches: Vec<MatchedCollective> = Vec::new();
    let mut match_of: BTreeMap<CommOpRef, usize> = BTreeMap::new();
    for &(_, left, right) in &candidates {
        if !match_of.contains_key(&left) && !match_of.contains_key(&right) {
            match_of.extend([(left, matches.len()), (right, matches.len())]);
            matches.push(MatchedCollective::new(vec![left, right], whole));
        }
    }
    for (apart, left, right) in candidates {
        let (single, batch, index) = match (match_of.get(&left), match_of.get(&right)) {
            (None, Some(&index)) => (left, right, index),
            (Some(&index), None) => (right, left, index),
            _ => continue,
        };
        if ops[batch].form != CommForm::Batch || matches[index].members.iter().any(|at| at.rank == single.rank) {
            continue;
        }
        if apart <= CLOCK_TOLERANCE_NS {
            match_of.insert(single, index);
            matches[index].members.push(single);
        } else {
            match_of.insert(single, matches.len());
            matches.push(MatchedCollective { awaits: vec![batch], ..MatchedCollective::new(vec![single], whole) });
        }
    }
    matches
}
