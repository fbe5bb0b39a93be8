//! What is settled about device work only once all of a capture's sources are merged.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{TaskPurpose, carriers, kernel_of};
use crate::import::{Log, damage};
use crate::model::{Detail, Kernel, Notice, Ns, Profile, Strings, Sym, names_ai_cpu, type_in_name};
use crate::text;

pub fn complete(profile: &mut Profile, log: &mut Log) {
    if profile.rank.meta.is_gpu() {
        return;
    }
    carriers::separate(profile);
    count_unknown_tasks(profile, log);
    fill_from_names(&mut profile.detail, &mut profile.rank.strings);
    forget_impossible_counters(&mut profile.detail, log);
}

/// Level 0 records no types, and a kernel that was launched directly has its name for one.
fn fill_from_names(Detail { kernels, .. }: &mut Detail, strings: &mut Strings) {
    // Old versions write 0 for a type that they do not know.
    let zero = strings.find("0");
    let mut by_name: FxHashMap<Sym, (Sym, Sym, bool)> = FxHashMap::default();
    for (&name, op_type, core) in itertools::izip!(&kernels.name, &mut kernels.op_type, &mut kernels.core) {
        let &mut (named_type, named_core, is_compound) = by_name.entry(name).or_insert_with(|| {
            let name = strings[name].to_owned();
            let core = if names_ai_cpu(&name) { "AI_CPU" } else { "" };
            (strings.intern(type_in_name(&name)), strings.intern(core), name.contains('_'))
        });
        if op_type.is_none() || Some(*op_type) == zero || *op_type == name && is_compound {
            *op_type = named_type;
        }
        if core.is_none() {
            *core = named_core;
        }
    }
}

/// Every task of an unknown type is a kernel, also where the kernels are from a table that leaves it out.
fn count_unknown_tasks(Profile { rank, detail }: &mut Profile, log: &mut Log) {
    /// How far two sources' starts, and their durations, are apart for one task.
    const START_NS: Ns = 100_000;
    const DURATION_NS: Ns = 20;
    let types: FxHashSet<Sym> = detail.tasks.task_type.iter().chain(&detail.kernels.core).copied().dedup().collect();
    let is_unknown = |&sym: &Sym| TaskPurpose::of(&rank.strings[sym]) == TaskPurpose::Unknown;
    let unknown: FxHashSet<Sym> = types.into_iter().filter(is_unknown).collect();
    if unknown.is_empty() {
        return;
    }
    let of_collectives: FxHashSet<(Ns, Ns)> = detail.comm_tasks.iter().map(|row| (row.start_ns, row.dur_ns)).collect();
    let listed = detail.kernels.iter().map(|row| (row.dur_ns, row.start_ns)).sorted_unstable().collect_vec();
    let steps = detail.kernels.iter().map(|row| (row.start_ns, row.step)).sorted_unstable().collect_vec();
    let is_listed = |dur_ns: Ns, start_ns: Ns| {
        let next = listed.get(listed.partition_point(|&row| row < (dur_ns, start_ns - START_NS)));
        next.is_some_and(|&row| row <= (dur_ns, start_ns + START_NS))
    };
    let mut counts = detail.kernels.core.iter().copied().filter(|core| unknown.contains(core)).counts();
    let mut of_tasks: FxHashMap<Sym, usize> = FxHashMap::default();
    for task in detail.tasks.iter().filter(|task| unknown.contains(&task.task_type)) {
        if of_collectives.contains(&(task.start_ns, task.dur_ns)) {
            continue;
        }
        *of_tasks.entry(task.task_type).or_default() += 1;
        if !(-DURATION_NS..=DURATION_NS).any(|off| is_listed(task.dur_ns + off, task.start_ns)) {
            let before = steps.partition_point(|&(start_ns, _)| start_ns <= task.start_ns).saturating_sub(1);
            let step = steps.get(before).and_then(|&(_, step)| step);
            let kernel = kernel_of(task, None, &mut rank.strings);
            kernel.into_iter().for_each(|kernel| detail.kernels.push(Kernel { step, ..kernel }));
        }
    }
    counts.extend(of_tasks);
    // The profiler's step table has booked as idle what its kernel table lacks.
    if detail.kernels.len() > listed.len() {
        rank.steps = Default::default();
    }
    let counts: BTreeMap<&str, usize> = counts.into_iter().map(|(sym, count)| (&rank.strings[sym], count)).collect();
    let (count, types) = (counts.values().sum::<usize>(), damage::some_of(counts.keys()));
    let message = text!(
        "Device tasks counted as kernels because npulens does not know their type ({count}): {types}.",
        "{count} 个 Device 任务的类型无法识别，已按计算算子计入：{types}。"
    );
    log.notices.extend((count > 0).then(|| Notice::new("unknown-task", message).counted(count as u64)));
}

/// A core cannot run for longer than its kernel. The profiler's estimate of that time can be twice too high.
fn forget_impossible_counters(Detail { kernels, counters, .. }: &mut Detail, log: &mut Log) {
    const MAX_RATIO: f64 = 4.0;
    const MARGIN_US: f64 = 10.0;
    let times = ["aicore_time_us", "aiv_time_us"].iter().filter_map(|name| counters.position(name)).collect_vec();
    let mut count = 0;
    for (row, &dur_ns) in kernels.counter_row.iter_mut().zip(&kernels.dur_ns) {
        let longest_us = dur_ns as f64 / 1e3 * MAX_RATIO + MARGIN_US;
        if times.iter().any(|&time| counters.get(time, *row).is_some_and(|us| us > longest_us)) {
            (*row, count) = (None, count + 1);
        }
    }
    log.notices.extend((count > 0).then(|| damage::impossible_counters(count)));
}
