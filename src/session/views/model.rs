//! The Model view: one rank's steps by kind, its layers, phases and modules, and its use of the peak.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::micros;
use crate::Session;
use crate::analysis::budget::step_lengths;
use crate::analysis::mfu::Utilisation;
use crate::analysis::stats::{mean, median, ratio};
use crate::model::*;
use crate::text;

/// A layer of the typical kernels differs if its median time is this far from that of the others.
const MIN_LAYER_DEVIATION: f64 = 0.1;

/// Times are per step, over the steps within the scope.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct ModelView {
    pub rank: u32,
    /// All of the rank's steps.
    pub steps: Vec<StepBar>,
    pub step_us: Option<f64>,
    pub kernel_us: f64,
    /// The median.
    pub tokens: Option<f64>,
    pub graph_ratio: Option<f64>,
    pub layer_stack: Option<LayerStack>,
    /// By falling time.
    pub categories: Vec<CategoryTime>,
    pub passes: Vec<PassLayers>,
    /// Each phase, followed by its modules, each after its parent.
    pub tree: Vec<TreeRow>,
    pub utilisation: Option<Utilisation>,
    pub has_shapes: bool,
    pub has_peak: bool,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct StepBar {
    pub step: Option<i32>,
    pub kind: Option<StepKind>,
    pub time_us: f64,
    pub tokens: Option<u32>,
    pub graph_ratio: Option<f64>,
    pub pause_us: Option<f64>,
    pub is_in_scope: bool,
}

/// How a step's kernels divide into the layers and what lies before and after them.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct LayerStack {
    pub layers: u32,
    pub micro_batches: u32,
    pub head_us: f64,
    pub layers_us: f64,
    pub tail_us: f64,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct CategoryTime {
    pub category: Category,
    pub label: Text,
    pub calls: f64,
    pub time_us: f64,
}

/// The layers in one phase.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct PassLayers {
    pub phase: Phase,
    pub label: Text,
    pub layers: Vec<LayerTime>,
    /// The typical layer first.
    pub variants: Vec<LayerVariant>,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct LayerTime {
    pub layer: u32,
    pub variant: u32,
    pub kernels: u32,
    pub p50_us: f64,
    pub p99_us: f64,
    /// Its median over that of the typical layer.
    pub typical_ratio: Option<f64>,
    /// In its kernels, or in its time.
    pub differs: bool,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct LayerVariant {
    pub variant: u32,
    pub layers: Vec<u32>,
    pub kernels: Vec<LayerKernelTime>,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct LayerKernelTime {
    pub position: u32,
    pub op_type: Option<String>,
    pub category: Category,
    pub input_shapes: Option<String>,
    pub calls: f64,
    pub call_us: f64,
    pub step_us: f64,
    pub p99_us: f64,
    pub bound: Option<Bound>,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct TreeRow {
    /// 0 for a phase.
    pub depth: usize,
    pub name: Text,
    pub phase: Option<Phase>,
    pub self_us: f64,
    pub total_us: f64,
}

impl Session {
    /// For `rank`, or else the first that has kernels. `None` if it has none, or a bundle lacks their structure.
    pub fn model_view(&self, rank: Option<u32>) -> Option<ModelView> {
        let whole = self.shown_rank(rank, |rank| !rank.digest.structure.model_steps.is_empty())?;
        let job = self.scoped_job();
        let rank = job.rank(whole.id).filter(|_| !whole.digest.structure.model_steps.is_empty())?;
        let (structure, steps) = (&rank.digest.structure, &rank.steps);
        Some(ModelView {
            rank: rank.id,
            steps: step_bars(whole, rank),
            step_us: mean(step_lengths(rank)).map(|ns| ns / 1e3),
            kernel_us: per_step_us(rank, structure.model_steps.kernel_ns.iter().copied()),
            tokens: median(steps.tokens.iter().flatten().map(|&tokens| tokens.into())),
            graph_ratio: mean(steps.graph_ratio.iter().flatten().copied()),
            layer_stack: layer_stack(rank),
            categories: categories(rank),
            passes: Phase::ALL.iter().filter_map(|&phase| pass_layers(rank, phase)).collect(),
            tree: tree(rank),
            utilisation: job.utilisation(rank),
            has_shapes: rank.digest.device.seen.shapes,
            has_peak: structure.roofs.peak_tflops.is_some(),
        })
    }
}

fn per_step(rank: &Rank, total: f64) -> f64 {
    total / rank.digest.structure.model_steps.len().max(1) as f64
}

fn per_step_us(rank: &Rank, times: impl IntoIterator<Item = Ns>) -> f64 {
    per_step(rank, times.into_iter().map(micros).sum())
}

fn step_bars(whole: &Rank, scoped: &Rank) -> Vec<StepBar> {
    let in_scope = scoped.steps.step.iter().copied().sorted().collect_vec();
    let bar = |(step, length_ns): (Step, f64)| StepBar {
        step: step.step,
        kind: step.kind,
        time_us: length_ns / 1e3,
        tokens: step.tokens,
        graph_ratio: step.graph_ratio,
        pause_us: step.pause_ns.map(micros),
        is_in_scope: in_scope.binary_search(&step.step).is_ok(),
    };
    whole.steps.iter().zip(step_lengths(whole)).map(bar).collect()
}

fn layer_stack(rank: &Rank) -> Option<LayerStack> {
    let steps = &rank.digest.structure.model_steps;
    let usual =
        |counts: &[Option<u32>]| median(counts.iter().flatten().map(|&count| count.into())).map(|it| it.ceil() as u32);
    let [head_us, layers_us, tail_us] = [&steps.head_ns, &steps.layers_ns, &steps.tail_ns]
        .map(|times| per_step_us(rank, times.iter().flatten().copied()));
    Some(LayerStack {
        layers: usual(&steps.layers)?,
        micro_batches: usual(&steps.micro_batches)?,
        head_us,
        layers_us,
        tail_us,
    })
}

fn categories(rank: &Rank) -> Vec<CategoryTime> {
    let rows = rank.digest.structure.step_categories.iter().into_group_map_by(|row| row.category);
    let times = rows.into_iter().map(|(category, rows)| CategoryTime {
        category,
        label: category.label(),
        calls: per_step(rank, rows.iter().map(|row| f64::from(row.runs)).sum()),
        time_us: per_step_us(rank, rows.iter().map(|row| row.time_ns)),
    });
    times
        .sorted_by(|left, right| right.time_us.total_cmp(&left.time_us).then(left.category.cmp(&right.category)))
        .collect()
}

/// Steps that are mixed for the job may be of several kinds on this rank; the layers are those of its longest.
fn main_kind(rank: &Rank) -> Option<StepKind> {
    let times = rank.steps.iter().map(|step| (step.own_kind, step.compute_ns)).into_grouping_map().sum();
    times.into_iter().max_by_key(|&(kind, ns)| (ns, kind))?.0
}

fn pass_layers(rank: &Rank, phase: Phase) -> Option<PassLayers> {
    let (structure, kind) = (&rank.digest.structure, main_kind(rank));
    let rows = structure.layers.iter().filter(|row| (row.step_kind, row.phase) == (kind, Some(phase))).collect_vec();
    let typical_ns = median(rows.iter().filter(|row| row.variant == 0).map(|row| row.p50_ns as f64))?;
    let layer = |row: &ModelLayer| {
        let typical_ratio = ratio(row.p50_ns as f64, typical_ns);
        LayerTime {
            layer: row.layer,
            variant: row.variant,
            kernels: row.kernels,
            p50_us: micros(row.p50_ns),
            p99_us: micros(row.p99_ns),
            typical_ratio,
            differs: row.variant > 0 || typical_ratio.is_some_and(|ratio| (ratio - 1.0).abs() >= MIN_LAYER_DEVIATION),
        }
    };
    let groups = rank.digest.device.kernel_groups.iter().rev();
    let bounds: IndexMap<_, _> = groups.map(|group| ((group.op_type, group.input_shapes), group.bound)).collect();
    let text = |sym| rank.strings.get(sym).map(str::to_owned);
    let kernel = |row: LayerKernel| LayerKernelTime {
        position: row.position,
        op_type: text(row.op_type),
        category: row.category,
        input_shapes: text(row.input_shapes),
        calls: per_step(rank, row.runs.into()),
        call_us: micros(row.total_ns) / f64::from(row.runs.max(1)),
        step_us: per_step_us(rank, [row.total_ns]),
        p99_us: micros(row.p99_ns),
        bound: bounds.get(&(row.op_type, row.input_shapes)).copied().flatten(),
    };
    let kernels = structure.layer_kernels.iter().filter(|row| (row.step_kind, row.phase) == (kind, Some(phase)));
    let by_variant = kernels.chunk_by(|row| row.variant);
    let variants = by_variant.into_iter().map(|(variant, own)| LayerVariant {
        variant,
        layers: rows.iter().filter(|row| row.variant == variant).map(|row| row.layer).collect(),
        kernels: own.map(kernel).collect(),
    });
    let variants = variants.collect();
    Some(PassLayers { phase, label: phase.label(), layers: rows.iter().map(layer).collect(), variants })
}

fn tree(rank: &Rank) -> Vec<TreeRow> {
    let steps = &rank.digest.structure.model_steps;
    let total = |times: &[Option<Ns>]| per_step_us(rank, times.iter().flatten().copied());
    let phases = [
        (Phase::Forward, &steps.forward_ns),
        (Phase::Recompute, &steps.recompute_ns),
        (Phase::Backward, &steps.backward_ns),
        (Phase::Optimizer, &steps.optimizer_ns),
    ];
    let phases = phases.map(|(phase, times)| (Some(phase), phase.label(), total(times)));
    let known_us: f64 = phases.iter().map(|(.., us)| us).sum();
    if known_us == 0.0 {
        return Vec::new();
    }
    let rest_us = per_step_us(
        rank,
        steps.iter().map(|step| {
            let known = [step.forward_ns, step.recompute_ns, step.backward_ns, step.optimizer_ns];
            step.kernel_ns - known.into_iter().flatten().sum::<Ns>()
        }),
    );
    let all = phases.into_iter().chain([(None, text!("In no phase", "不属于任何阶段"), rest_us)]);
    let mut rows = Vec::new();
    for (phase, name, total_us) in all.filter(|(.., us)| *us > 0.0) {
        let modules = modules(rank, phase);
        let in_modules_us: f64 = modules.iter().filter(|row| row.depth == 1).map(|row| row.total_us).sum();
        rows.push(TreeRow { depth: 0, name, phase, self_us: (total_us - in_modules_us).max(0.0), total_us });
        rows.extend(modules);
    }
    rows
}

/// Depth first, with siblings in the order in which they were first called.
fn modules(rank: &Rank, phase: Option<Phase>) -> Vec<TreeRow> {
    let mut children: IndexMap<Sym, IndexMap<Sym, (Ns, Ns)>> = IndexMap::new();
    for row in rank.digest.structure.modules.iter().filter(|row| row.phase == phase && row.step_kind.is_some()) {
        let times = children.entry(row.parent).or_default().entry(row.module).or_default();
        *times = (times.0 + row.self_ns, times.1 + row.total_ns);
    }
    let (mut rows, mut pending) = (Vec::new(), vec![(0, Sym::NONE, (0, 0))]);
    while let Some((depth, module, (self_ns, total_ns))) = pending.pop() {
        let own = children.swap_remove(&module).unwrap_or_default();
        pending.extend(own.into_iter().rev().map(|(child, times)| (depth + 1, child, times)));
        if let Some(name) = rank.strings.get(module) {
            let [self_us, total_us] = [self_ns, total_ns].map(|ns| per_step_us(rank, [ns]));
            rows.push(TreeRow { depth, name: text!("{name}", "{name}"), phase, self_us, total_us });
        }
    }
    rows
}
