//! The parallel layout: each rank's pipeline stage and each group's role.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;

use super::components::Components;
use super::groups::JobGroup;
use super::matching::MatchedCollective;
use super::ops::CommOps;
use crate::analysis::stats::ratio;
use crate::model::{Hints, Ns, ParallelSizes, Rank, words};

/// A lone group within a stage is tensor-parallel if it runs this many collectives a step, and they block compute.
const MIN_TENSOR_COLLECTIVES: usize = 16;
const MIN_BLOCKING_SHARE: f64 = 0.5;
/// Fewer are enough if they begin within this share of the step's compute, before there are any gradients.
const MIN_EARLY_COLLECTIVES: usize = 8;
const MAX_EARLY_SHARE: f64 = 0.25;

words! {
    /// Where a layout comes from.
    LayoutSource { Inferred = "inferred", Recorded = "recorded", Stated = "stated", }
}

/// How the job is divided among its ranks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ts_rs::TS)]
pub struct Layout {
    pub source: LayoutSource,
    pub sizes: ParallelSizes,
}

/// Sets `meta.stage` and the roles that are not recorded. There is no layout to infer unless all groups are complete.
pub(super) fn resolve(
    ranks: &mut [Rank],
    groups: &mut [JobGroup],
    ops: &CommOps,
    matches: &[MatchedCollective],
    hints: &Hints,
) -> Option<Layout> {
    let recorded = ranks.iter().find_map(|rank| rank.meta.parallel_sizes);
    let given = (hints.layout.map(|sizes| Layout { source: LayoutSource::Stated, sizes }))
        .or(recorded.map(|sizes| Layout { source: LayoutSource::Recorded, sizes }));
    let stages = stages(ranks, groups, ops, matches, given);
    ranks.iter_mut().zip(stages).for_each(|(rank, stage)| rank.meta.stage = stage);
    infer_roles(ranks, groups, ops, given);
    given.or_else(|| from_groups(ranks, groups))
}

fn stages(
    ranks: &[Rank],
    groups: &[JobGroup],
    ops: &CommOps,
    met: &[MatchedCollective],
    given: Option<Layout>,
) -> Vec<Option<u32>> {
    let by_order = |rank: &Rank| {
        let ParallelSizes { tensor, context, data, pipeline, .. } = given?.sizes;
        let per_stage = tensor.checked_mul(context)?.checked_mul(data)?;
        if pipeline <= 1 { Some(0) } else { rank.id.checked_div(per_stage).filter(|&stage| stage < pipeline) }
    };
    if given.is_some_and(|layout| layout.source == LayoutSource::Stated) {
        return ranks.iter().map(by_order).collect();
    }
    let mut stages = ranks.iter().map(|rank| rank.digest.work.recorded_stage).collect_vec();
    // Helper groups such as `pp_new_stream` hold the same ranks; the largest is the whole pipeline.
    for group in groups.iter().filter(|group| group.has_role("pp")).sorted_by_key(|group| group.size).rev() {
        for (&position, id) in &group.positions {
            if let Ok(index) = ranks.binary_search_by_key(id, |rank| rank.id) {
                stages[index].get_or_insert(position);
            }
        }
    }
    stages.iter_mut().zip(ranks).for_each(|(stage, rank)| *stage = stage.or_else(|| by_order(rank)));
    if stages.iter().all(Option::is_none) { stages_from_sends(groups, ops, met) } else { stages }
}

/// Ranks that send to each other form a pipeline, in rank order, provided that all pipelines are of one length.
fn stages_from_sends(groups: &[JobGroup], ops: &CommOps, matches: &[MatchedCollective]) -> Vec<Option<u32>> {
    let count = ops.by_rank.len();
    let mut pipelines = Components::new(count);
    for matched in matches.iter().filter(|matched| ops[matched.last].form.is_point_to_point()) {
        // Ring attention sends too, but in a group that is recorded as something else.
        let group = ops[matched.last].group.map(|group| &groups[group]);
        if group.is_some_and(|group| group.role.is_none() || group.has_role("default")) {
            matched.arrivals().for_each(|at| pipelines.join(at.rank, matched.last.rank));
        }
    }
    let length = (0..count).map(|rank| pipelines.members(rank).len()).all_equal_value().unwrap_or(1);
    let stage = |rank: usize| pipelines.members(rank).iter().filter(|&&other| other < rank).count() as u32;
    (0..count).map(|rank| (length > 1).then(|| stage(rank))).collect()
}

/// What a group's first member does in it.
#[derive(Clone, Copy, Default)]
struct GroupUsage {
    collectives: usize,
    sends: usize,
    all_to_alls: usize,
    blocking: usize,
    /// Whether its first collective is an all-reduce early in the forward pass.
    begins_early: bool,
}

fn usage(ranks: &[Rank], groups: &[JobGroup], ops: &CommOps) -> Vec<GroupUsage> {
    let is_all_to_all = ops.kinds.iter().map(|kind| super::digest::is_all_to_all(kind)).collect_vec();
    let mut all = vec![GroupUsage::default(); groups.len()];
    for (rank, own) in ops.by_rank.iter().enumerate() {
        for (op, group, row) in own.iter().filter_map(|op| Some((op, op.group?, op.row?))) {
            if groups[group].members.first() == Some(&rank) {
                let exposed = ranks[rank].digest.overlaps.get(row).map(|overlap| overlap.exposed_ns);
                if all[group].collectives == 0 {
                    all[group].begins_early = ops.kinds[op.kind] == "allReduce" && is_early(&ranks[rank], op.start);
                }
                all[group].collectives += 1;
                all[group].sends += usize::from(op.form.is_point_to_point());
                all[group].all_to_alls += usize::from(is_all_to_all[op.kind]);
                all[group].blocking += usize::from(exposed.is_none_or(|exposed| exposed == op.duration()));
            }
        }
    }
    all
}

fn is_early(rank: &Rank, time: Ns) -> bool {
    let work = &rank.digest.work;
    let busy_at =
        |time: Ns| work.busy.busy_ns.get(work.busy.at_ns.partition_point(|&at| at < time)).map(|&ns| ns as f64);
    let share = || {
        let step = work.windows.iter().next()?;
        let before = busy_at(step.start_ns)?;
        ratio(busy_at(time)? - before, busy_at(step.end_ns)? - before)
    };
    share().is_some_and(|share| share <= MAX_EARLY_SHARE)
}

fn infer_roles(ranks: &[Rank], groups: &mut [JobGroup], ops: &CommOps, given: Option<Layout>) {
    let usage = usage(ranks, groups, ops);
    // The strides of the groups that divide the job without crossing stages.
    let strides: BTreeSet<u32> = (groups.iter().filter(|group| group.used && group.members.len() < ranks.len()))
        .filter(|group| !crosses_stages(ranks, group))
        .filter_map(|group| stride(ranks, group))
        .collect();
    let has_subgroups = groups.iter().any(|group| group.used && (2..ranks.len()).contains(&group.members.len()));
    for (group, usage) in groups.iter_mut().zip(usage) {
        if group.role.is_some() || !group.complete || usage.collectives == 0 {
            continue;
        }
        let Some(stride) = stride(ranks, group) else { continue };
        let size = group.members.len();
        let steps = ranks[group.members[0]].steps.len().max(1);
        let min_collectives = if usage.begins_early { MIN_EARLY_COLLECTIVES } else { MIN_TENSOR_COLLECTIVES };
        let acts_like_tensor = usage.collectives >= min_collectives * steps
            && usage.blocking as f64 >= MIN_BLOCKING_SHARE * usage.collectives as f64;
        let is_tensor = match given {
            Some(layout) => layout.sizes.tensor as usize == size,
            None => strides.contains(&(size as u32)) || acts_like_tensor,
        };
        let role = match () {
            _ if usage.sends == usage.collectives => "pp",
            _ if size == ranks.len() && (has_subgroups || crosses_stages(ranks, group)) => "default_group",
            _ if crosses_stages(ranks, group) => "mp",
            _ if 2 * usage.all_to_alls > usage.collectives => "ep",
            _ if stride == 1 && is_tensor => "tp",
            _ => "dp",
        };
        group.role = Some(role.to_owned());
        group.role_inferred = true;
    }
}

fn crosses_stages(ranks: &[Rank], group: &JobGroup) -> bool {
    !group.members.iter().map(|&member| ranks[member].meta.stage).all_equal()
}

/// The distance between its first two members.
fn stride(ranks: &[Rank], group: &JobGroup) -> Option<u32> {
    Some(ranks[*group.members.get(1)?].id - ranks[group.members[0]].id)
}

fn from_groups(ranks: &[Rank], groups: &[JobGroup]) -> Option<Layout> {
    let used = groups.iter().filter(|group| group.used).collect_vec();
    if used.is_empty() || used.iter().any(|group| !group.complete) {
        return None;
    }
    let size_of = |role: &str| {
        let sizes = groups.iter().filter(|group| group.role.as_deref() == Some(role)).filter_map(|group| group.size);
        sizes.max().unwrap_or(1).max(1)
    };
    let pipeline = ranks.iter().map(|rank| rank.meta.stage).unique().count() as u32;
    let (tensor, context, world) = (size_of("tp"), size_of("cp"), ranks.len() as u32);
    let data = (world / pipeline / tensor / context).max(1);
    let expert = size_of("ep").max(size_of("exp"));
    let all_recorded = used.iter().all(|group| group.role.is_some() && !group.role_inferred);
    Some(Layout {
        source: if all_recorded { LayoutSource::Recorded } else { LayoutSource::Inferred },
        sizes: ParallelSizes { tensor, pipeline, data, context, expert, world: Some(world) },
    })
}
