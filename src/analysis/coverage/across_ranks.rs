//! Checks the ranks' steps against each other.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{StepNumbers, forget_conclusions, steps_lacking};
use crate::analysis::stats::median;
use crate::model::{IncompleteStep, Lack, Rank, is_point_to_point};

/// Ranks that meet in collectives take equally long, so a step below this share of the others' has lost its end.
const MIN_SPAN_SHARE: f64 = 0.9;

/// Marks what only a rank's peers show to be missing.
pub(in crate::analysis) fn against_peers(ranks: &mut [Rank]) {
    find_lost_collectives(ranks);
    find_early_ends(ranks);
}

/// A rank with kernels and no collectives looks idle while the other members of its groups communicate.
fn find_lost_collectives(ranks: &mut [Rank]) {
    let (mut used, mut members) = (BTreeSet::new(), BTreeSet::new());
    for rank in ranks.iter() {
        let own: BTreeSet<_> = rank.collectives.group_id.iter().flatten().copied().collect();
        members
            .extend(rank.groups.iter().filter(|group| own.contains(&group.id)).flat_map(|group| group.members.clone()));
        used.extend(own);
    }
    let seems_alone = |rank: &Rank| {
        let is_member = members.contains(&rank.id) || rank.groups.iter().any(|group| used.contains(&group.id));
        let has_none = rank.collectives.is_empty() && rank.steps.comm_ns.iter().all(|&ns| ns == 0);
        is_member && has_none && rank.digest.kernel_count > 0 && rank.digest.incomplete.is_empty()
    };
    for rank in ranks.iter_mut().filter(|rank| seems_alone(rank)) {
        let steps = &mut rank.steps;
        steps.unrecorded_ns = steps.free_ns.iter_mut().map(|ns| Some(std::mem::take(ns))).collect();
        rank.digest.incomplete =
            steps.step.iter().map(|&step| IncompleteStep { step, lacks: Lack::Collectives }).collect();
        forget_conclusions(rank);
    }
}

/// Marks the last step of a rank whose work all ends in the middle of it.
fn find_early_ends(ranks: &mut [Rank]) {
    let steps = ranks.iter().flat_map(|rank| rank.steps.iter());
    let spans = steps.map(|step| (step.step, step.span_ns as f64)).into_group_map();
    let usual_spans: FxHashMap<_, _> = spans.into_iter().map(|(step, spans)| (step, median_of_longer(spans))).collect();
    let calls_of = |rank: &Rank| rank.collectives.iter().map(|op| (op.step, op.group_id)).counts();
    let calls = ranks.iter().map(calls_of).collect_vec();
    let most_calls = calls
        .iter()
        .flatten()
        .filter(|((_, group), _)| group.is_some())
        .map(|(&key, &count)| (key, count))
        .into_grouping_map()
        .max();
    let last_of_job = usual_spans.keys().copied().max().flatten();
    for (rank, calls) in ranks.iter_mut().zip(&calls) {
        let Some(row) = rank.steps.step.iter().position_max() else { continue };
        let last = rank.steps.get(row);
        let is_short = (last.span_ns as f64) < MIN_SPAN_SHARE * usual_spans[&last.step];
        // The stages of a pipeline send unequally often, so only what a group's members all do is counted.
        let is_pipeline = |group| {
            rank.collectives.iter().any(|op| op.group_id == group && is_point_to_point(&rank.strings[op.op_type]))
        };
        let misses_calls = || {
            calls
                .iter()
                .any(|(key, count)| key.0 == last.step && most_calls.get(key) > Some(count) && !is_pipeline(key.1))
        };
        let is_checked = last.inferred || last.step.is_none() || rank.digest.incomplete.step.contains(&last.step);
        if !is_checked && rank.digest.kernel_count > 0 && is_short && (last.step < last_of_job || misses_calls()) {
            rank.steps.unrecorded_ns[row] = Some(0);
            rank.digest.incomplete.push(IncompleteStep { step: last.step, lacks: Lack::End });
        }
    }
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
