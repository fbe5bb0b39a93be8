//! Waiting in kernels that communicate, and the experts' load between them.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::MatchedJob;
use super::digest::is_all_to_all;
use super::matching::MatchedCollective;
use super::ops::{CommForm, CommOp, CommOps};
use crate::model::{ExpertLoad, ExpertLoads, FusedKernel, FusedRole, FusedWait, Ns, Rank, fused_role};

/// Where members are absent, the shortest run of a type and shapes is taken to have waited for nobody.
pub(super) fn estimate_waits(ranks: &[Rank], matches: &[MatchedCollective], ops: &mut CommOps) {
    fn key(rank: &Rank, kernel: FusedKernel) -> [&str; 2] {
        [kernel.op_type, kernel.input_shapes].map(|sym| &rank.strings[sym])
    }
    let mut shortest: FxHashMap<[&str; 2], Ns> = FxHashMap::default();
    for rank in ranks {
        for kernel in rank.digest.work.fused.iter() {
            let least = shortest.entry(key(rank, kernel)).or_insert(Ns::MAX);
            *least = kernel.dur_ns.max(0).min(*least);
        }
    }
    for (rank, own) in ranks.iter().zip(&mut ops.by_rank) {
        for (op, kernel) in own.iter_mut().filter(|op| op.form == CommForm::Fused).zip(rank.digest.work.fused.iter()) {
            let is_matched = op.matched.is_some_and(|matched| matches[matched].whole);
            op.estimated_wait = (!is_matched).then(|| (op.duration() - shortest[&key(rank, kernel)]).max(op.wait));
        }
    }
}

/// By row of the rank's fused kernels.
pub(super) fn waits(ops: &[CommOp]) -> Vec<FusedWait> {
    let fused = ops.iter().filter(|op| op.form == CommForm::Fused);
    let waits = fused
        .map(|op| FusedWait { wait_ns: op.estimated_wait.unwrap_or(op.wait), matched: op.estimated_wait.is_none() });
    waits.collect()
}

/// One rank's rows of the `expert_load` table.
pub(super) fn expert_load(job: &MatchedJob, rank: usize) -> ExpertLoads {
    let runs = &job.ranks[rank].digest.work.experts;
    if runs.is_empty() {
        return ExpertLoads::default();
    }
    let of_role = |role: FusedRole| {
        let has_role = |kind: &String| fused_role(kind) == Some(role) || is_all_to_all(kind);
        let wanted = job.ops.kinds.iter().map(has_role).collect_vec();
        job.ops.by_rank[rank].iter().filter(|op| wanted[op.kind]).collect_vec()
    };
    let (dispatches, combines) = (of_role(FusedRole::Dispatch), of_role(FusedRole::Combine));
    let wait = |op: &CommOp| job.whole_match(op).map(|_| op.wait).or(op.estimated_wait);
    let first_from = |ops: &[&CommOp], time: Ns| ops.partition_point(|op| op.start < time);
    let mut rows: BTreeMap<_, ExpertLoad> = BTreeMap::new();
    let mut previous_combine = Ns::MIN;
    for (index, run) in runs.iter().enumerate() {
        // Counts are exchanged before tokens, and it is the first exchange that takes the wait.
        let since = first_from(&dispatches, previous_combine.saturating_add(1));
        let before = dispatches.get(since..first_from(&dispatches, run.start_ns)).unwrap_or_default();
        let dispatch_wait_ns = before.iter().map(|op| wait(op)).sum::<Option<Ns>>().filter(|_| !before.is_empty());
        let next_run = runs.start_ns.get(index + 1).copied().unwrap_or(Ns::MAX);
        let combine = combines.get(first_from(&combines, run.start_ns)).filter(|op| op.start < next_run);
        previous_combine = combine.map_or(run.end_ns, |op| op.start);
        let combine_wait_ns = combine.and_then(|op| wait(op));
        let add = |sum: Option<Ns>, more: Option<Ns>| Some(sum?.saturating_add(more?));
        let merge = |row: &mut ExpertLoad| {
            row.experts_ns = row.experts_ns.saturating_add(run.time_ns);
            row.dispatch_wait_ns = add(row.dispatch_wait_ns, dispatch_wait_ns);
            row.combine_wait_ns = add(row.combine_wait_ns, combine_wait_ns);
        };
        let row =
            ExpertLoad { step: run.step, layer: run.layer, experts_ns: run.time_ns, dispatch_wait_ns, combine_wait_ns };
        rows.entry((run.step, run.layer)).and_modify(merge).or_insert(row);
    }
    rows.into_values().collect()
}
