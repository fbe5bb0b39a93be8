//! Checks the ranks' steps against each other.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{StepNumbers, forget_idle_causes, steps_lacking};
use crate::analysis::stats::median;
use crate::model::{GroupId, IncompleteStep, Lack, Rank, is_point_to_point};

/// Ranks that meet in collectives take equally long, so a step below this share of the others' has lost its end.
const MIN_SPAN_SHARE: f64 = 0.9;

/// The number of collectives that all members of a group run alike, by step and group. Sends are left out.
type CallCounts = FxHashMap<(Option<i32>, GroupId), usize>;

/// Marks what only a rank's peers show to be missing.
pub(in crate::analysis) fn against_peers(ranks: &mut [Rank]) {
    let calls = ranks.iter().map(call_counts).collect_vec();
    let mut most_calls = CallCounts::default();
    for (&key, &count) in calls.iter().flatten() {
        let most = most_calls.entry(key).or_default();
        *most = count.max(*most);
    }
    let used: BTreeSet<GroupId> =
        ranks.iter().flat_map(|rank| rank.collectives.group_id.iter().flatten().copied().dedup()).collect();
    let groups = ranks.iter().flat_map(|rank| &rank.groups).filter(|group| used.contains(&group.id));
    let members: BTreeSet<u32> = groups.unique_by(|group| group.id).flat_map(|group| &group.members).copied().collect();
    let steps = ranks.iter().flat_map(|rank| rank.steps.iter());
    let spans = steps.map(|step| (step.step, step.span_ns as f64)).into_group_map();
    let usual_spans: BTreeMap<_, _> = spans.into_iter().map(|(step, spans)| (step, median_of_longer(spans))).collect();

    for (rank, calls) in ranks.iter_mut().zip(&calls) {
        let Some(last) = rank.steps.iter().max_by_key(|step| step.step) else { continue };
        if rank.digest.kernel_count == 0 || rank.digest.incomplete.step.contains(&last.step) {
            continue;
        }
        let is_member = members.contains(&rank.id) || rank.groups.iter().any(|group| used.contains(&group.id));
        if is_member && rank.collectives.is_empty() && rank.steps.comm_ns.iter().all(|&ns| ns == 0) {
            mark(rank, rank.steps.step.clone(), Lack::Collectives);
        } else if !last.inferred && last.step.is_some() {
            let groups = calls.keys().map(|&(_, group)| group).unique().collect_vec();
            let count = |counts: &CallCounts, step| {
                groups.iter().filter_map(|&group| counts.get(&(step, group))).sum::<usize>()
            };
            let misses_calls = |step| count(calls, step) < count(&most_calls, step);
            let has_later = usual_spans.keys().next_back() > Some(&last.step);
            if (last.span_ns as f64) < MIN_SPAN_SHARE * usual_spans[&last.step]
                && (has_later || misses_calls(last.step))
            {
                mark(rank, vec![last.step], Lack::End);
            } else if 2 * count(calls, last.step) < count(&most_calls, last.step) {
                let short = rank.steps.step.iter().copied().sorted().rev().take_while(|&step| misses_calls(step));
                mark(rank, short.sorted().collect(), Lack::Collectives);
            }
        }
    }
}

fn call_counts(rank: &Rank) -> CallCounts {
    let types = rank.collectives.op_type.iter().copied().unique();
    let sends = types.filter(|&op_type| is_point_to_point(&rank.strings[op_type])).collect_vec();
    let mut counts = CallCounts::default();
    for op in rank.collectives.iter().filter(|op| !sends.contains(&op.op_type)) {
        op.group_id.into_iter().for_each(|group| *counts.entry((op.step, group)).or_default() += 1);
    }
    counts
}

/// What looked idle in these steps is unknown.
fn mark(rank: &mut Rank, steps: Vec<Option<i32>>, lacks: Lack) {
    for row in rank.steps.step.iter().positions(|step| steps.contains(step)) {
        rank.steps.unrecorded_ns[row] = Some(std::mem::take(&mut rank.steps.free_ns[row]));
    }
    steps.into_iter().for_each(|step| rank.digest.incomplete.push(IncompleteStep { step, lacks }));
    forget_idle_causes(rank);
}

/// Most ranks may be cut short, so the usual span is that of the longer half.
fn median_of_longer(spans: Vec<f64>) -> f64 {
    let middle = median(spans.iter().copied()).unwrap_or(0.0);
    median(spans.into_iter().filter(|&span| span >= middle)).unwrap_or(0.0)
}

/// The steps that some rank has only in part, if the report can do without them. Otherwise none, and each such rank
/// counts as one that was not captured.
pub(in crate::analysis) fn steps_to_leave_out(ranks: &[Rank]) -> StepNumbers {
    let damaged = ranks.iter().filter(|rank| !rank.is_comparable()).collect_vec();
    if damaged.is_empty() {
        return StepNumbers::new();
    }
    let all: StepNumbers = ranks.iter().flat_map(|rank| &rank.steps.step).copied().collect();
    let mut spoilt = StepNumbers::new();
    for rank in &damaged {
        spoilt.extend(steps_lacking(rank, Lack::spoils_comparison));
        spoilt.extend(all.difference(&rank.steps.step.iter().copied().collect()));
    }
    let kept = all.difference(&spoilt).count();
    let is_enough = 2 * kept > all.len() || kept > 0 && damaged.len() == ranks.len();
    if is_enough { spoilt } else { StepNumbers::new() }
}
