//! The layers of each kind of step: which are alike, and the kernels that they consist of.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::analysis::device::kernels::Grouped;
use crate::analysis::stats;
use crate::model::*;

/// Rarer variants keep their rows in `layers`, but their kernels are not listed.
const MAX_LISTED_VARIANTS: u32 = 4;
const MAX_KERNELS_PER_LAYER: usize = 1_000;

/// One pass through one layer.
#[derive(Default)]
struct LayerRun {
    rows: Vec<usize>,
    /// Equal for equal types of kernel, in whatever order streams interleave them.
    composition: u64,
    time_ns: Ns,
}

pub(super) fn of(
    steps: &[(Option<i32>, Vec<usize>)],
    kernels: &Kernels,
    grouped: &Grouped,
    kinds: &[Option<StepKind>],
) -> (ModelLayers, LayerKernels) {
    let mut runs: BTreeMap<_, BTreeMap<u16, Vec<LayerRun>>> = BTreeMap::new();
    for (_, rows) in steps {
        let key = |row: usize| (kernels.phase[row], kernels.micro_batch[row], kernels.layer[row]);
        let mut own: BTreeMap<_, LayerRun> = BTreeMap::new();
        for together in rows.chunk_by(|&one, &next| key(one) == key(next)) {
            let (phase, pass, Some(layer)) = key(together[0]) else { continue };
            let run = own.entry((phase, pass, layer)).or_default();
            run.rows.extend(together);
            for &row in together {
                let hash = FxBuildHasher.hash_one(grouped.of_row(row).summary.op_type);
                run.composition = run.composition.wrapping_add(hash.wrapping_mul(hash >> 17 | 1));
                run.time_ns += kernels.dur_ns[row];
            }
        }
        for ((phase, _, layer), run) in own {
            runs.entry((kinds[rows[0]], phase)).or_default().entry(layer).or_default().push(run);
        }
    }
    let mut tables = (ModelLayers::default(), LayerKernels::default());
    for ((step_kind, phase), layers) in runs {
        let usual = |runs: &Vec<LayerRun>| by_frequency(runs.iter().map(|run| run.composition))[0];
        let compositions = layers.values().map(usual).collect_vec();
        let variants = by_frequency(compositions.iter().copied());
        let mut of_variant: Vec<Vec<&LayerRun>> = vec![Vec::new(); variants.len()];
        for ((&layer, runs), composition) in layers.iter().zip(compositions) {
            let variant = variants.iter().position(|&other| other == composition).unwrap_or(0);
            of_variant[variant].extend(runs);
            let times = || runs.iter().map(|run| run.time_ns);
            tables.0.push(ModelLayer {
                step_kind,
                phase,
                layer: layer.into(),
                variant: variant as u32,
                runs: runs.len() as u32,
                kernels: runs.iter().find(|run| run.composition == composition).map_or(0, |run| run.rows.len() as u32),
                total_ns: times().sum(),
                p50_ns: quantile(times(), 0.5),
                p99_ns: quantile(times(), 0.99),
            });
        }
        for (runs, variant) in of_variant.iter().zip(0..MAX_LISTED_VARIANTS) {
            let rows = layer_kernels(runs, kernels, grouped);
            rows.for_each(|row| tables.1.push(LayerKernel { step_kind, phase, variant, ..row }));
        }
    }
    tables
}

/// The distinct values, the most frequent first; of equally frequent ones, the one that came last.
fn by_frequency(values: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut counts: FxHashMap<u64, (usize, usize)> = FxHashMap::default();
    for (place, value) in values.enumerate() {
        let (count, last) = counts.entry(value).or_default();
        (*count, *last) = (*count + 1, place);
    }
    counts.into_iter().sorted_by_key(|&(_, order)| Reverse(order)).map(|(value, _)| value).collect()
}

fn quantile(times: impl Iterator<Item = Ns>, share: f64) -> Ns {
    stats::quantile(times.map(|ns| ns as f64), share).unwrap_or(0.0).round() as Ns
}

/// A kernel is known by its type and by how many of that type came before it in the layer, which tells the
/// projections apart even without shapes.
fn layer_kernels(runs: &[&LayerRun], kernels: &Kernels, grouped: &Grouped) -> impl Iterator<Item = LayerKernel> {
    let mut found: Vec<(LayerKernel, Vec<Ns>)> = Vec::new();
    // For each type, its kernels' positions, the last run that had one, and how many that run had.
    let mut types: FxHashMap<Sym, (Vec<usize>, usize, usize)> = FxHashMap::default();
    for (index, run) in runs.iter().enumerate() {
        for &row in &run.rows {
            let group = &grouped.of_row(row).summary;
            let (positions, last_run, seen) = types.entry(group.op_type).or_default();
            let nth = if *last_run == index { *seen } else { 0 };
            (*last_run, *seen) = (index, nth + 1);
            if nth == positions.len() && found.len() < MAX_KERNELS_PER_LAYER {
                positions.push(found.len());
                let kernel = LayerKernel {
                    position: found.len() as u32,
                    op_type: group.op_type,
                    category: kernels.category[row].unwrap_or_default(),
                    input_shapes: group.input_shapes,
                    ..LayerKernel::default()
                };
                found.push((kernel, Vec::new()));
            }
            if let Some(&position) = positions.get(nth) {
                found[position].1.push(kernels.dur_ns[row]);
            }
        }
    }
    found.into_iter().map(|(kernel, times)| LayerKernel {
        runs: times.len() as u32,
        total_ns: times.iter().sum(),
        p99_ns: quantile(times.iter().copied(), 0.99),
        ..kernel
    })
}
