//! The kinds of step of a whole job, and how much of the peak its steps use.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::budget::step_lengths;
use super::stats;
use crate::model::{KindTotal, Rank, StepKind, StepScope};

/// Makes ranks that wait for each other agree on each step's kind, and on the pauses between steps.
pub(super) fn agree(ranks: &mut [Rank]) {
    let exchanges = |rank: &Rank| !rank.collectives.is_empty() || !rank.digest.work.fused.is_empty();
    let inferred = ranks.iter().filter(|rank| rank.steps.inferred.contains(&true));
    if !ranks.iter().any(exchanges) || !inferred.map(|rank| &rank.steps.step).all_equal() {
        return;
    }
    let mut agreed: BTreeMap<Option<i32>, (StepKind, bool)> = BTreeMap::new();
    for step in ranks.iter().flat_map(|rank| rank.steps.iter()) {
        let Some(own) = step.own_kind else { continue };
        let (kind, all_pause) = agreed.entry(step.step).or_insert((own, true));
        *kind = together(*kind, own);
        *all_pause &= step.pause_ns.is_some();
    }
    for steps in ranks.iter_mut().map(|rank| &mut rank.steps) {
        for row in 0..steps.len() {
            let Some(&(kind, all_pause)) = agreed.get(&steps.step[row]) else { continue };
            steps.kind[row] = Some(kind);
            // While one rank works or waits there are requests, and a rank that rests holds it up.
            steps.pause_ns[row] = steps.pause_ns[row].filter(|_| all_pause);
        }
    }
}

fn together(one: StepKind, other: StepKind) -> StepKind {
    match (one, other) {
        _ if one == other => one,
        (StepKind::WarmUp, _) | (_, StepKind::WarmUp) => StepKind::WarmUp,
        (StepKind::Train, _) | (_, StepKind::Train) => StepKind::Train,
        (StepKind::Other, known) | (known, StepKind::Other) => known,
        _ => StepKind::Mixed,
    }
}

/// The kinds among the steps that `scope` numbers, the most frequent first.
pub(super) fn totals(ranks: &[Rank], scope: &StepScope) -> Vec<KindTotal> {
    let mut lengths: BTreeMap<StepKind, BTreeMap<Option<i32>, Vec<f64>>> = BTreeMap::new();
    for rank in ranks {
        for (step, length_ns) in rank.steps.iter().zip(step_lengths(rank)).filter(|(step, _)| scope.has_step(step.step))
        {
            if let (Some(kind), None) = (step.kind, step.unrecorded_ns) {
                lengths.entry(kind).or_default().entry(step.step).or_default().push(length_ns / 1e3);
            }
        }
    }
    let total = |(kind, steps): (StepKind, BTreeMap<_, Vec<f64>>)| {
        let times = steps.into_values().filter_map(stats::mean).collect_vec();
        let quantile = |share| stats::quantile(times.iter().copied(), share).unwrap_or(0.0);
        KindTotal {
            kind,
            steps: times.len() as u32,
            median_us: quantile(0.5),
            p99_us: quantile(0.99),
            total_us: times.iter().sum(),
        }
    };
    let order = |total: &KindTotal| (total.kind == StepKind::WarmUp, Reverse((total.steps, total.total_us as i64)));
    lengths.into_iter().map(total).sorted_by_key(order).collect()
}
