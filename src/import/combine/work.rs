//! Joins two sources' accounts of the same kernels and collectives, so that each is one row.

use std::mem::take;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Collective, Collectives, Detail, Kernel, Kernels, Ns, Rank, Strings, Sym};

/// How far two sources' times for one piece of work may be apart. Some round theirs, and the profiler's exports
/// convert clocks in different ways: 22 µs have been seen.
const TOLERANCE_NS: u64 = 100_000;
/// The same where both sources have a name equally often, so that order settles which is which.
const LOOSE_TOLERANCE_NS: u64 = 1_000_000_000;

/// The rows of a table of work.
#[derive(Clone, Copy)]
pub struct Timed<'a> {
    names: &'a [Sym],
    pub starts: &'a [Ns],
}

/// A name, a start and a row.
type Keyed = (Sym, Ns, usize);

impl<'a> Timed<'a> {
    pub fn kernels(table: &'a Kernels) -> Self {
        Timed { names: &table.name, starts: &table.start_ns }
    }

    pub fn collectives(table: &'a Collectives) -> Self {
        Timed { names: &table.name, starts: &table.start_ns }
    }

    /// Sorted, and under the names that `other` has for them. MindSpore's kernel table puts the launch and a `/` before
    /// the name that its trace has.
    fn keyed(self, other: Timed, strings: &Strings) -> Vec<Keyed> {
        let known: FxHashSet<Sym> = other.names.iter().copied().collect();
        let as_known = |name: Sym| {
            let text = &strings[name];
            let endings = text.match_indices('/').filter_map(|(slash, _)| strings.find(&text[slash + 1..]));
            [name].into_iter().chain(endings).find(|name| known.contains(name)).unwrap_or(name)
        };
        let mut keys = FxHashMap::default();
        let key =
            |(row, &name): (usize, &Sym)| (*keys.entry(name).or_insert_with(|| as_known(name)), self.starts[row], row);
        self.names.iter().enumerate().map(key).sorted_unstable().collect()
    }
}

fn called(rows: &[Keyed], name: Sym) -> &[Keyed] {
    &rows[rows.partition_point(|row| row.0 < name)..rows.partition_point(|row| row.0 <= name)]
}

/// Our rows with theirs, whatever their times, for the names that both have equally often.
pub fn pair_in_order(ours: Timed, theirs: Timed, strings: &Strings) -> Vec<(usize, usize)> {
    let (all_ours, all_theirs) = (ours.keyed(theirs, strings), theirs.keyed(ours, strings));
    let names = all_theirs.chunk_by(|left, right| left.0 == right.0).map(|rows| (called(&all_ours, rows[0].0), rows));
    let pairs = names.filter(|(ours, theirs)| ours.len() == theirs.len()).flat_map(|(ours, it)| ours.iter().zip(it));
    pairs.map(|(our, their)| (our.2, their.2)).collect()
}

/// For each row of `theirs`, the row of `ours` with the same name and start.
fn pair(ours: Timed, theirs: Timed, strings: &Strings) -> Vec<Option<usize>> {
    let mut pairs = vec![None; theirs.names.len()];
    let all_ours = ours.keyed(theirs, strings);
    for mut theirs in theirs.keyed(ours, strings).chunk_by(|left, right| left.0 == right.0) {
        let mut ours = called(&all_ours, theirs[0].0);
        let tolerance = if ours.len() == theirs.len() { LOOSE_TOLERANCE_NS } else { TOLERANCE_NS };
        while let ([our, our_rest @ ..], [their, their_rest @ ..]) = (ours, theirs) {
            let distance = our.1.abs_diff(their.1);
            // The side with rows to spare gives one up if its next fits better.
            let has_better = |rest: &[Keyed], other_rows: usize, start: Ns| {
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

/// Takes the kernels if there are none yet; else fills in what ours lack. Says whether anything was taken.
pub fn merge_kernels(ours: &mut Detail, from: &mut Detail, strings: &Strings) -> bool {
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
    let pairs = pair(Timed::kernels(kernels), Timed::kernels(&from.kernels), strings);
    let mut changed = false;
    for (theirs, row) in from.kernels.iter().zip(&pairs).filter_map(|(theirs, row)| Some((theirs, (*row)?))) {
        // A task's type alone can name the wrong core, so a source that knows the operator's type corrects it.
        if kernels.op_type[row].learn(theirs.op_type) && !theirs.core.is_none() {
            kernels.core[row] = theirs.core;
        }
        changed |=
            learn!(kernels, row, theirs; core, step, stream, task, blocks, mix_blocks, state, hf32, model_id, context);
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
    const MAX_CANDIDATES: usize = 64;
    if unnamed.is_empty() {
        return false;
    }
    let mut known: Vec<_> = kernels.iter().map(|kernel| (kernel.start_ns, kernel.dur_ns, kernel.step)).collect();
    known.sort_unstable();
    for kernel in unnamed {
        let earlier = known.partition_point(|row| row.0 < kernel.start_ns - START_NS);
        let near = known[earlier..].iter().take_while(|row| row.0 <= kernel.start_ns + START_NS);
        if !near.take(MAX_CANDIDATES).any(|row| row.1.abs_diff(kernel.dur_ns) <= DURATION_NS) {
            let step = kernel.step.or_else(|| known[earlier.saturating_sub(1)].2);
            kernels.push(Kernel { step, ..kernel });
        }
    }
    kernels.len() > known.len()
}

/// Fills in what our collectives lack; their times stay, as the more exact. With `adds`, new ones are added too.
pub fn merge_collectives(into: &mut Rank, from: &Rank, adds: bool, strings: &Strings) -> bool {
    let (ours, theirs) = (&mut into.collectives, &from.collectives);
    let pairs = pair(Timed::collectives(ours), Timed::collectives(theirs), strings);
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
