//! Finds each collective on all of its members, by type and by time on the common clock.

use std::cmp::Reverse;

use super::clocks::Alignment;
use super::digest::is_expert_fusion;
use super::groups::{JobGroup, world_size};
use super::ops::{CommForm, CommOpRef, CommOps, CommSeries};
use crate::model::{Hints, Ns, Rank};

/// How far apart two ranks' records of one exchange may lie, after their clocks are aligned.
pub(super) const CLOCK_TOLERANCE_NS: Ns = 200_000;
/// How much of a drifting clock is followed from one collective to the next.
const DRIFT_STEP_NS: Ns = 10_000;

/// One exchange across the ranks that took part in it.
#[derive(Clone, Debug)]
pub(super) struct MatchedCollective {
    pub members: Vec<CommOpRef>,
    /// Batches of other ranks that it waits for, and that end at their own times.
    pub awaits: Vec<CommOpRef>,
    /// Whether everyone who took part is here.
    pub whole: bool,
    /// Who arrived last.
    pub last: CommOpRef,
    /// From then to the end, as the median over the members.
    pub transfer: f64,
}

impl MatchedCollective {
    /// `members` is not empty.
    pub fn new(members: Vec<CommOpRef>, whole: bool) -> MatchedCollective {
        MatchedCollective { last: members[0], members, awaits: Vec::new(), whole, transfer: 0.0 }
    }

    /// Everyone whose arrival it needs.
    pub fn arrivals(&self) -> impl Iterator<Item = CommOpRef> + Clone + '_ {
        self.members.iter().chain(&self.awaits).copied()
    }
}

pub(super) fn overlap(left: (Ns, Ns), right: (Ns, Ns)) -> bool {
    left.0.max(right.0) <= left.1.min(right.1) + CLOCK_TOLERANCE_NS
}

pub(super) fn collectives(groups: &[JobGroup], ops: &CommOps, alignment: &Alignment) -> Vec<MatchedCollective> {
    let channels = ops.series(|_, op| op.group.filter(|_| !op.form.is_point_to_point()));
    let matches = channels.into_iter().flat_map(|(group, members)| {
        let group = &groups[group];
        match_members(ops, alignment, &members, group.complete.then_some(group.members.len()))
    });
    matches.collect()
}

/// Fused kernels name no group. They run over the expert or tensor group where one is known, else over the stage.
pub(super) fn fused_kernels(
    ranks: &[Rank],
    groups: &[JobGroup],
    ops: &CommOps,
    alignment: &Alignment,
    hints: &Hints,
) -> Vec<MatchedCollective> {
    let all_complete = match world_size(ranks, hints) {
        Some(size) => ranks.len() >= size as usize,
        None => groups.iter().any(|group| group.used) && groups.iter().all(|group| group.complete || !group.used),
    };
    let group_by_rank = |wanted: fn(&JobGroup) -> bool| {
        let mut by_rank = vec![None; ranks.len()];
        for (index, group) in groups
            .iter()
            .enumerate()
            .filter(|(_, group)| group.members.len().max(group.size.unwrap_or(0) as usize) > 1 && wanted(group))
        {
            group.members.iter().for_each(|&member| by_rank[member] = Some(index));
        }
        by_rank
    };
    let expert_groups = group_by_rank(|group| ["ep", "exp", "mc2"].iter().any(|role| group.has_role(role)));
    let tensor_groups = group_by_rank(JobGroup::is_tensor_parallel);
    let is_expert: Vec<bool> = ops.kinds.iter().map(|kind| is_expert_fusion(kind)).collect();
    let channels = ops.series(|rank, op| {
        let group = if is_expert[op.kind] { expert_groups[rank] } else { tensor_groups[rank] };
        (op.form == CommForm::Fused && ranks[rank].is_comparable()).then_some((
            group,
            ranks[rank].meta.stage,
            is_expert[op.kind],
        ))
    });
    let matches = channels.into_iter().flat_map(|((group, stage, _), members)| {
        let in_stage = ranks.iter().filter(|rank| rank.meta.stage == stage).count();
        let size = match group.map(|group| &groups[group]) {
            Some(JobGroup { size: Some(size), .. }) => Some(*size as usize),
            _ => Some(members.len()).filter(|&count| all_complete && count > 1 && count == in_stage),
        };
        match_members(ops, alignment, &members, size)
    });
    matches.collect()
}

/// Matches every member against the one with the most exchanges. A match is whole if it has `size` members.
fn match_members(
    ops: &CommOps,
    alignment: &Alignment,
    members: &[CommSeries],
    size: Option<usize>,
) -> Vec<MatchedCollective> {
    let Some(fullest) = members.iter().min_by_key(|series| Reverse(series.ops.len())) else { return Vec::new() };
    let mut found: Vec<Vec<CommOpRef>> = vec![Vec::new(); fullest.ops.len()];
    for member in members {
        if member.rank == fullest.rank {
            found.iter_mut().zip(member.refs()).for_each(|(matched, at)| matched.push(at));
        } else if alignment.components.of(member.rank) == alignment.components.of(fullest.rank) {
            walk(ops, alignment, fullest, member, |place, at| found[place].push(at));
        }
    }
    let matches = found.into_iter().map(|members| {
        let whole = Some(members.len()) == size;
        MatchedCollective::new(members, whole)
    });
    matches.filter(|matched| matched.whole || matched.members.len() > 1).collect()
}

/// Goes through both series in step, and passes over an exchange that only one of them has.
fn walk(
    ops: &CommOps,
    alignment: &Alignment,
    left: &CommSeries,
    right: &CommSeries,
    mut found: impl FnMut(usize, CommOpRef),
) {
    let look = |series: &CommSeries, place: usize, drift: Ns| {
        let at = CommOpRef { rank: series.rank, op: *series.ops.get(place)? };
        let (start, end) = alignment.span(ops, at);
        Some((at, (start - drift, end - drift)))
    };
    let (mut left_place, mut right_place, mut drift) = (0, 0, 0);
    while let (Some((ours, our_span)), Some((theirs, their_span))) =
        (look(left, left_place, 0), look(right, right_place, drift))
    {
        let apart = their_span.1 - our_span.1;
        let [our_next, their_next] =
            [look(left, left_place + 1, 0), look(right, right_place + 1, drift)].map(|next| Some(next?.1.1));
        let distance = |one: Option<Ns>, other: Option<Ns>| Some((one? - other?).abs());
        let if_skipped =
            if apart > 0 { distance(our_next, Some(their_span.1)) } else { distance(their_next, Some(our_span.1)) };
        let if_kept = distance(our_next, their_next).unwrap_or(Ns::MAX);
        let following_fits = apart.abs() > CLOCK_TOLERANCE_NS / 2
            && if_skipped.is_some_and(|distance| distance < if_kept.min(apart.abs() / 4));
        if ops[ours].kind == ops[theirs].kind && overlap(our_span, their_span) && !following_fits {
            found(left_place, theirs);
            drift += (apart / 4).clamp(-DRIFT_STEP_NS, DRIFT_STEP_NS);
            left_place += 1;
            right_place += 1;
        } else if apart > 0 {
            left_place += 1;
        } else {
            right_place += 1;
        }
    }
}
