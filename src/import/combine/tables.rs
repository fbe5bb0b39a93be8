//! Merges one source into a profile, table by table.

use std::collections::BTreeSet;
use std::mem::take;

use itertools::Itertools;

use super::work;
use crate::model::{DataKind, Detail, Merge, Meta, Profile, RECORDED_TABLES, RecordedTable, Strings};

/// Two parts of one source as one. They share their counters, and at most one has host calls.
pub fn append(mut all: Profile, mut more: Profile) -> Profile {
    if !all.detail.host_calls.is_empty() {
        more.detail.host_calls = Default::default();
    }
    RECORDED_TABLES.iter().for_each(|table| (table.of)(&mut all).append((table.of)(&mut more)));
    if all.detail.counters.headers.is_empty() {
        all.detail.counters = more.detail.counters;
    }
    all.rank.groups.append(&mut more.rank.groups);
    merge_meta(&mut all.rank.meta, more.rank.meta);
    all
}

/// Takes what is still missing from the source at `path`, and returns the places of the tables that gained. A source
/// that is not the device's own cannot say whose communication it describes.
pub fn merge(into: &mut Profile, mut from: Profile, is_own: bool, path: &str, strings: &Strings) -> Vec<usize> {
    if !into.detail.host_calls.is_empty() {
        from.call_references().for_each(|id| *id = None);
    }
    if is_own {
        into.rank.groups.append(&mut from.rank.groups);
    } else {
        (from.rank.links, from.rank.packets) = Default::default();
    }
    // A second account of the device's work has no collective that the first lacks, but an analysis of them may.
    let is_analysis = from.detail.kernels.is_empty() && from.detail.tasks.is_empty();
    let adds_collectives = is_own && (is_analysis || into.rank.collectives.is_empty());
    if !from.detail.op_cores.is_empty() {
        into.detail.counters = take(&mut from.detail.counters);
    }
    let had_steps = !into.rank.steps.is_empty();
    let gains = |table: &RecordedTable| match table.merge {
        _ if !table.has_rows(&from) => false,
        Merge::First if table.has_rows(into) => false,
        Merge::First | Merge::Append => {
            (table.of)(into).append((table.of)(&mut from));
            true
        }
        Merge::Kernels => work::merge_kernels(&mut into.detail, &mut from.detail, strings),
        Merge::Collectives => work::merge_collectives(&mut into.rank, &from.rank, adds_collectives, strings),
        Merge::ByComponent => merge_memory(&mut into.detail, &from.detail),
    };
    let given: Vec<usize> = RECORDED_TABLES.iter().positions(gains).collect();
    let sources = &mut into.rank.meta.sources;
    // A step table says more than the marks that came before it.
    if !had_steps && !into.rank.steps.is_empty() {
        sources.remove(&DataKind::Steps);
    }
    for kind in given.iter().filter_map(|&table| RECORDED_TABLES[table].kind) {
        sources.entry(kind).or_insert_with(|| path.to_owned());
    }
    merge_meta(&mut into.rank.meta, take(&mut from.rank.meta));
    given
}

fn merge_memory(into: &mut Detail, from: &Detail) -> bool {
    let known: BTreeSet<_> = into.memory.iter().map(|sample| (sample.is_module, sample.component)).dedup().collect();
    let before = into.memory.len();
    let new = from.memory.iter().filter(|sample| !known.contains(&(sample.is_module, sample.component)));
    new.for_each(|sample| into.memory.push(sample));
    into.memory.len() > before
}

fn merge_meta(into: &mut Meta, from: Meta) {
    fn fill<T: Default + PartialEq>(known: &mut T, other: T) {
        if *known == T::default() {
            *known = other;
        }
    }
    // The struct is taken apart, so that a new field cannot be forgotten.
    macro_rules! fill {
        ($($field:ident),+) => {
            let Meta { $($field,)+ chip, environment, folder: _, sources: _ } = from;
            $(fill(&mut into.$field, $field);)+
            let name = into.chip.name.take().or(chip.name.clone());
            fill(&mut into.chip, chip);
            into.chip.name = name;
            into.environment.extend(environment);
        };
    }
    fill!(recorded_rank, device, host, stage, platform, framework, settings, graph_strategy, parallel_sizes);
}
