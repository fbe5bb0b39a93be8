//! Finds the steps of a capture that marks none, such as one of a serving process, from its repeating kernels.
//!
//! Layers repeat within a step, so the step is the longest period: that of the rarest kernels which recur evenly.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::analysis::device::kernels::is_single_layer;
use crate::analysis::stats::median;
use crate::model::{Detail, Kernels, Ns, Rank, StepMark, Strings, Sym};

const MIN_STEPS: usize = 3;
/// A loop with fewer kernels, or fewer kinds of them, is a benchmark rather than a model.
const MIN_KERNELS_PER_STEP: f64 = 12.0;
const MIN_KINDS: usize = 5;
/// This share of the periods must have the median number of kernels, within that tolerance. Prefill steps may differ.
const MIN_REGULAR_SHARE: f64 = 0.7;
const LENGTH_TOLERANCE: f64 = 0.1;
/// The periods must span this share of the kernels.
const MIN_COVERAGE: f64 = 0.6;
/// The pause before a step is this many times that before a layer, or that between any two launches.
const STEP_PAUSE_FACTOR: Ns = 5;
const LAUNCH_NS: Ns = 10_000;
/// How many kernels are tried as the first of a step.
const MAX_MARKERS: usize = 64;

/// Adds inferred step marks to a rank that has no steps of its own. Kernels are sorted by start.
pub(in crate::analysis) fn infer_steps(rank: &mut Rank, detail: &Detail) {
    let numbered = [&rank.steps.step, &detail.kernels.step, &rank.collectives.step];
    if !rank.step_marks.is_empty() || numbered.into_iter().flatten().any(Option::is_some) {
        return;
    }
    let kernels = &detail.kernels;
    let Some(firsts) = first_kernels(kernels, &rank.strings) else { return };
    let type_of = |row: usize| rank.strings.get(kernels.op_type[row]).unwrap_or(&rank.strings[kernels.name[row]]);
    // With fewer than three steps, the longest period that recurs is the layer.
    if is_single_layer((firsts[0]..firsts[1]).map(type_of)) {
        return;
    }
    let ends = |rows: std::ops::Range<usize>| rows.map(|row| kernels.start_ns[row] + kernels.dur_ns[row]).max();
    let exchanges_end = rank.collectives.iter().map(|op| op.start_ns + op.dur_ns).max();
    let starts = firsts.iter().map(|&row| (row < kernels.len()).then(|| step_start(rank, kernels, row))).collect_vec();
    for (step, ((&first, start), (&next, next_start))) in (1..).zip(firsts.iter().zip(starts).tuple_windows()) {
        let start_ns = start.unwrap_or(kernels.start_ns[first]);
        let end_ns = next_start.or(ends(first..next).max(exchanges_end)).unwrap_or(start_ns);
        rank.step_marks.push(StepMark { step, start_ns, end_ns, inferred: true, ..StepMark::default() });
    }
    // A step table without numbers is one row for the whole capture.
    rank.steps = Default::default();
}

/// Data-parallel replicas agree on a step in a collective before its first kernel. Such a step begins there: after
/// the longest pause since the kernel before.
fn step_start(rank: &Rank, kernels: &Kernels, first: usize) -> Ns {
    let (ops, start) = (&rank.collectives, kernels.start_ns[first]);
    let previous_end = first.checked_sub(1).map(|row| kernels.start_ns[row] + kernels.dur_ns[row]);
    let from = previous_end.map_or(0, |end| ops.start_ns.partition_point(|&other| other < end));
    let between = (from..ops.start_ns.partition_point(|&other| other < start)).map(|row| ops.get(row));
    let spans = between.map(|op| (op.start_ns, op.start_ns + op.dur_ns)).chain([(start, start)]);
    let before = (Ns::MIN, previous_end.unwrap_or(Ns::MIN));
    let pauses = [before].into_iter().chain(spans).tuple_windows();
    pauses.max_by_key(|((_, end), (next, _))| next.saturating_sub(*end)).map_or(start, |(_, (next, _))| next)
}

/// The row at which each whole step begins, and one more for where the last ends.
fn first_kernels(kernels: &Kernels, strings: &Strings) -> Option<Vec<usize>> {
    let mut rows_by_name: FxHashMap<(Sym, Sym), Vec<usize>> = FxHashMap::default();
    for (row, kernel) in kernels.iter().enumerate() {
        rows_by_name.entry((kernel.name, kernel.op_type)).or_default().push(row);
    }
    let mut by_count: BTreeMap<usize, Vec<Vec<usize>>> = BTreeMap::new();
    for rows in rows_by_name.into_values().filter(|rows| period(rows, kernels).is_some()).sorted() {
        by_count.entry(rows.len()).or_default().push(rows);
    }
    // One kernel alone may be logging, every tenth step, unless it is the embedding or follows the host's pause.
    // A capture that is cut mid-step has one more run of some.
    let near = |count: usize| by_count.range(count..=count + 1).flat_map(|(_, markers)| markers);
    let longest_pause = |count: usize| near(count).take(MAX_MARKERS).map(|rows| pause_before(rows, kernels)).max();
    let opens_steps = |count: usize| {
        let name = strings[kernels.name[by_count[&count][0][0]]].to_ascii_lowercase();
        let finer = by_count.keys().find(|&&finer| finer > count + 1).and_then(|&finer| longest_pause(finer));
        ["embedding", "gather"].iter().any(|part| name.contains(part))
            || longest_pause(count)
                .zip(finer)
                .is_some_and(|(own, finer)| own > STEP_PAUSE_FACTOR * finer.max(LAUNCH_NS))
    };
    let is_step = |&count: &usize| near(count).count() > 1 || opens_steps(count);
    let count = by_count.keys().copied().find(is_step).or(by_count.keys().copied().next())?;
    let markers = near(count).take(MAX_MARKERS).collect_vec();
    let marker = markers.iter().min_by_key(|rows| rows[0])?;
    let length = period(marker, kernels)?;

    let is_whole = |kernel_count: usize| (kernel_count as f64 - length).abs() <= LENGTH_TOLERANCE * length;
    let (before, after) = (marker[0], kernels.len() - marker[marker.len() - 1]);
    let mut firsts = match before + after == length as usize {
        // The capture holds whole steps, so it begins with one.
        true => marker.iter().map(|row| row - before).collect_vec(),
        false => markers.into_iter().max_by_key(|rows| pause_before(rows, kernels))?.clone(),
    };
    if is_whole(kernels.len() - firsts[firsts.len() - 1]) {
        firsts.push(kernels.len());
    }
    Some(firsts)
}

/// The usual number of kernels between those at `rows`, if they cut the capture into steps of a model.
fn period(rows: &[usize], kernels: &Kernels) -> Option<f64> {
    let lengths = || rows.iter().tuple_windows().map(|(first, next)| (next - first) as f64);
    let usual = median(lengths()).filter(|&usual| rows.len() >= MIN_STEPS && usual >= MIN_KERNELS_PER_STEP)?;
    let is_regular = |length: &f64| (length - usual).abs() <= LENGTH_TOLERANCE * usual;
    let regular = lengths().filter(is_regular).count() as f64 >= MIN_REGULAR_SHARE * (rows.len() - 1) as f64;
    let covers = lengths().sum::<f64>() + usual >= MIN_COVERAGE * kernels.len() as f64;
    let kinds = || kernels.name[rows[0]..rows[1]].iter().unique().take(MIN_KINDS).count();
    (regular && covers && kinds() == MIN_KINDS).then_some(usual)
}

/// The host prepares each step while the device idles, so the longest pause is before its first kernel.
fn pause_before(rows: &[usize], kernels: &Kernels) -> Ns {
    let pauses = rows.iter().filter_map(|&row| {
        let previous = row.checked_sub(1)?;
        Some((kernels.start_ns[row] - kernels.start_ns[previous] - kernels.dur_ns[previous]) as f64)
    });
    median(pauses).unwrap_or(0.0) as Ns
}
