//! Joins two sources' accounts of the same kernels and collectives, so that each is one row.

use std::mem::take;

use crate::model::{Collective, Detail, Kernel, Kernels, Ns, Profile, Rank, Sym};

/// How far two sources' times for one piece of work may be apart. Some round theirs, and the profiler's exports
/// convert clocks in different ways: 22 µs have been seen.
const TOLERANCE_NS: u64 = 100_000;
/// The same where both sources have a name equally often, so that order settles which is which.
const LOOSE_TOLERANCE_NS: u64 = 1_000_000_000;

/// For each row of `theirs`, the row of `ours` with the same name and start.
fn pair(ours: (&[Sym], &[Ns]), theirs: (&[Sym], &[Ns])) -> Vec<Option<usize>> {
    let sorted = |(names, starts): (&[Sym], &[Ns])| {
        let mut rows: Vec<(Sym, Ns, usize)> = (0..names.len()).map(|row| (names[row], starts[row], row)).collect();
        rows.sort_unstable();
        rows
    };
    let mut pairs = vec![None; theirs.0.len()];
    if pairs.is_empty() {
        return pairs;
    }
    let all_ours = sorted(ours);
    for mut theirs in sorted(theirs).chunk_by(|left, right| left.0 == right.0) {
        let name = theirs[0].0;
        let mut ours =
            &all_ours[all_ours.partition_point(|row| row.0 < name)..all_ours.partition_point(|row| row.0 <= name)];
        let tolerance = if ours.len() == theirs.len() { LOOSE_TOLERANCE_NS } else { TOLERANCE_NS };
        while let ([our, our_rest @ ..], [their, their_rest @ ..]) = (ours, theirs) {
            let distance = our.1.abs_diff(their.1);
            // The side with rows to spare gives one up if its next fits better.
            let has_better = |rest: &[(Sym, Ns, usize)], other_rows: usize, start: Ns| {
                rest.len() >= other_rows && rest[0].1.abs_diff(start) < distance
            };
            if has_better(our_rest, theirs.len(), their.1) || distance > tolerance && our.1 < their.1 {
                ours = our_rest;
            } else if has_better(their_rest, ours.len(), our.1) || distance > tolerance {
                theirs = their_rest;
            } else {
                pairs[their.2] = Some(our.2);
                (ours, theirs) = (our_rest, their_rest);
            }
        }
    }
    pairs
}

/// A value that may be unknown.
trait Known: Copy + Default + PartialEq {
    /// Takes `other` if this is unknown, and says whether that changed it.
    fn learn(&mut self, other: Self) -> bool {
        let learns = *self == Self::default() && other != Self::default();
        if learns {
            *self = other;
        }
        learns
    }
}

impl<T: Copy + Default + PartialEq> Known for T {}

macro_rules! learn {
    ($table:expr, $row:expr, $from:expr; $($field:ident),+) => {
        $($table.$field[$row].learn($from.$field))|+
    };
}

/// Links to host calls are void without the calls.
pub fn forget_launches(profile: &mut Profile) {
    profile.call_references().for_each(|id| *id = None);
}

/// Takes the kernels if there are none yet; else fills in what ours lack. Says whether anything was taken.
pub fn merge_kernels(into: &mut Profile, from: &mut Detail) -> bool {
    let ours = &mut into.detail;
    if from.kernels.is_empty() {
        return false;
    }
    if ours.counters.headers.is_empty() {
        ours.counters = take(&mut from.counters);
    } else {
        from.kernels.counter_row.fill(None);
    }
    if ours.kernels.is_empty() {
        ours.kernels = take(&mut from.kernels);
        return true;
    }
    let kernels = &mut ours.kernels;
    let pairs = pair((&kernels.name, &kernels.start_ns), (&from.kernels.name, &from.kernels.start_ns));
    let mut changed = false;
    for (theirs, row) in from.kernels.iter().zip(&pairs).filter_map(|(theirs, row)| Some((theirs, (*row)?))) {
        // A task's type alone can name the wrong core, so the core comes with the operator's type.
        if kernels.op_type[row].learn(theirs.op_type) {
            kernels.core[row] = theirs.core;
        }
        changed |= learn!(kernels, row, theirs; step, stream, task, blocks, mix_blocks, state, hf32, model_id, context);
        changed |= learn!(kernels, row, theirs; input_shapes, input_dtypes, input_formats, counter_row);
        changed |= learn!(kernels, row, theirs; output_shapes, output_dtypes, output_formats, launch_id, operator_id);
    }
    // Kernel tables leave out the unnamed kernels of a replayed graph.
    let unpaired = from.kernels.iter().zip(&pairs).filter(|(_, row)| row.is_none()).map(|(kernel, _)| kernel);
    add_unnamed(kernels, unpaired.filter(|kernel| kernel.name.is_none()).collect()) || changed
}

/// Adds those of `unnamed` that `kernels` do not have under a name. Says whether there were any.
fn add_unnamed(kernels: &mut Kernels, unnamed: Vec<Kernel>) -> bool {
    /// How far two sources' starts, and their durations, are apart for one kernel.
    const START_NS: Ns = 10_000;
    const DURATION_NS: u64 = 20;
    const MOST_CANDIDATES: usize = 64;
    if unnamed.is_empty() {
        return false;
    }
    let mut known: Vec<_> = kernels.iter().map(|kernel| (kernel.start_ns, kernel.dur_ns, kernel.step)).collect();
    known.sort_unstable();
    for kernel in unnamed {
        let earlier = known.partition_point(|row| row.0 < kernel.start_ns - START_NS);
        let near = known[earlier..].iter().take_while(|row| row.0 <= kernel.start_ns + START_NS);
        if !near.take(MOST_CANDIDATES).any(|row| row.1.abs_diff(kernel.dur_ns) <= DURATION_NS) {
            let step = kernel.step.or_else(|| known[earlier.saturating_sub(1)].2);
            kernels.push(Kernel { step, ..kernel });
        }
    }
    kernels.len() > known.len()
}

/// Fills in what our collectives lack; their times stay, as the more exact. With `adds`, new ones are added too.
pub fn merge_collectives(into: &mut Rank, from: &Rank, adds: bool) -> bool {
    let (ours, theirs) = (&mut into.collectives, &from.collectives);
    let pairs = pair((&ours.name, &ours.start_ns), (&theirs.name, &theirs.start_ns));
    let mut changed = false;
    let mut new: Vec<Collective> = Vec::new();
    for (theirs, row) in theirs.iter().zip(pairs) {
        let Some(row) = row else {
            new.extend(adds.then_some(theirs));
            continue;
        };
        changed |= learn!(ours, row, theirs; step, group_id, model_id, peer, peer_position, launch_id, operator_id);
        changed |= learn!(ours, row, theirs; data_type, algorithm, elements, relay, retry);
        changed |= learn!(ours, row, theirs; sdma_bytes, sdma_ns, rdma_bytes, rdma_ns);
        changed |= learn!(ours, row, theirs; plane_transit_ns, plane_wait_ns, plane_sync_ns);
    }
    changed |= !new.is_empty();
    new.into_iter().for_each(|collective| ours.push(collective));
    changed
}
