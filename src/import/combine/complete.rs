//! What follows from a capture's sources together.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::import::comm::names_group;
use crate::model::{DataKind, Group, GroupId, Profile, Rank, derive_traffic};

pub fn complete(profile: &mut Profile) {
    join_groups(&mut profile.rank);
    find_groups_by_name(profile);
    add_traffic(profile);
    distrust_idle_time(profile);
}

/// One entry per group, with all that any source knows of it.
fn join_groups(rank: &mut Rank) {
    let mut groups: BTreeMap<GroupId, Group> = BTreeMap::new();
    for group in rank.groups.drain(..) {
        let known = groups.entry(group.id).or_insert_with(|| Group { id: group.id, ..Group::default() });
        known.name = known.name.take().or(group.name);
        known.role = known.role.take().or(group.role);
        known.position = known.position.or(group.position);
        known.size = known.size.or(group.size);
        if known.members.is_empty() {
            known.members = group.members;
        }
    }
    rank.groups = groups.into_values().collect();
}

/// A kernel table gives only the last three digits of a group's hash, which is enough if one known group has them.
fn find_groups_by_name(Profile { rank, detail }: &mut Profile) {
    let group_of = |name| {
        let groups = rank.groups.iter().map(|group| group.id);
        groups.filter(|&id| names_group(&rank.strings[name], id)).exactly_one().ok()
    };
    let mut known = BTreeMap::new();
    for (group, &name) in rank.collectives.group_id.iter_mut().zip(&rank.collectives.name) {
        *group = group.or_else(|| group_of(name));
        known.insert(name, *group);
    }
    for (group, name) in detail.comm_tasks.group_id.iter_mut().zip(&detail.comm_tasks.collective) {
        *group = group.or_else(|| *known.get(name)?);
    }
}

/// Without the profiler's analysis of communication, traffic follows from the collectives' tasks.
fn add_traffic(Profile { rank, detail }: &mut Profile) {
    let Some(source) = rank.meta.sources.get(&DataKind::CommTasks).cloned() else { return };
    let recorded_links = std::mem::take(&mut rank.links);
    let (recorded_collectives, recorded_packets) = (rank.collectives.clone(), rank.packets.clone());
    if recorded_links.is_empty() || recorded_packets.is_empty() {
        derive_traffic(rank, &detail.comm_tasks);
    }
    if !recorded_packets.is_empty() {
        (rank.collectives, rank.packets) = (recorded_collectives, recorded_packets);
    }
    if !recorded_links.is_empty() {
        rank.links = recorded_links;
    } else if !rank.links.is_empty() {
        rank.meta.sources.insert(DataKind::Links, source);
    }
}

/// The profiler's step table books the unnamed kernels of a replayed graph as idle time, so steps are derived anew.
fn distrust_idle_time(Profile { rank, detail }: &mut Profile) {
    let time = |unnamed: bool| -> f64 {
        detail.kernels.iter().filter(|kernel| kernel.name.is_none() == unnamed).map(|kernel| kernel.dur_ns as f64).sum()
    };
    let (unnamed_ns, booked_ns) = (time(true), rank.steps.compute_ns.iter().map(|&ns| ns as f64).sum::<f64>());
    if unnamed_ns > 0.0 && !rank.steps.is_empty() && booked_ns < time(false) + unnamed_ns / 2.0 {
        rank.steps = Default::default();
        let source = rank.meta.sources.get(&DataKind::Tasks).or(rank.meta.sources.get(&DataKind::Kernels)).cloned();
        rank.meta.sources.extend(source.map(|source| (DataKind::Steps, source)));
    }
}
