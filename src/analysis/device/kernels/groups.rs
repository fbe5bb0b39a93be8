//! Kernels by type, shape and data type.

use std::cmp::Reverse;
use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::flops::{self, Arithmetic};
use super::fusion::{self, Sequence};
use super::operator::{Operator, is_named_gradient};
use super::role::Role;
use super::{roofline, tensors, waste};
use crate::analysis::stats;
use crate::model::{
    Category, Detail, FusedRole, Kernel, KernelGroup, KernelGroups, Ns, Pipe, Rank, StepKind, Strings, Sym,
    type_in_name,
};

const MAX_GROUPS: usize = 400;
/// A ratio above this comes from a corrupt counter.
const MAX_PIPE_RATIO: f64 = 1.1;
const PIPE_COUNTERS: [(&str, Pipe); 7] = [
    ("mac", Pipe::Cube),
    ("vec", Pipe::Vector),
    ("scalar", Pipe::Scalar),
    ("mte1", Pipe::Mte1),
    ("mte2", Pipe::Mte2),
    ("mte3", Pipe::Mte3),
    ("fixpipe", Pipe::Fixpipe),
];

/// Kernels that do the same work.
pub(in crate::analysis) struct Group {
    /// Over the whole capture, and without its 99th percentile.
    pub summary: KernelGroup,
    pub operator: Operator,
    pub role: Role,
    pub arithmetic: Option<Arithmetic>,
    /// The size of the largest input, for operators that pass over it once; else 0.
    pub elements: f64,
    /// The duration that the quickest quarter of them stay within.
    pub lower_quartile_ns: Ns,
    /// The ratio of the second busiest pipe.
    pub second_pipe_ratio: Option<f64>,
    /// Whether it fills a tensor that may be a single number.
    pub may_seed_gradient: bool,
    pub is_batched_matmul: bool,
    /// Positions in the kernel table.
    pub rows: Vec<u32>,
}

impl Group {
    /// Whether it multiplies matrices of which the shapes do not tell how much was work.
    pub fn hides_work(&self) -> bool {
        let multiplies =
            matches!(self.role, Role::MatMul | Role::Convolution) || self.operator.category == Category::Experts;
        multiplies && self.arithmetic.is_none() && !self.summary.input_shapes.is_none()
    }
}

/// All kernels of a rank, grouped, and their unfused sequences.
pub(in crate::analysis) struct Grouped {
    pub groups: Vec<Group>,
    /// In operations per nanosecond, for 16-bit values.
    pub peak_rate: Option<f64>,
    group_of_row: Vec<u32>,
    /// The positions of the pipes' ratios among the counters.
    pipes: Vec<(usize, Pipe)>,
    /// Each with its part of `sequence_rows`.
    sequences: Vec<(Sequence, Range<usize>)>,
    sequence_rows: Vec<usize>,
}

/// What the kernels of a group share, besides their shapes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Identity {
    op_type: Sym,
    operator: Operator,
    /// Between a dispatch and its combine, tensors have room for the most tokens that could come.
    is_padded: bool,
}

impl Grouped {
    pub fn new(rank: &mut Rank, detail: &Detail) -> Grouped {
        let columns = ["aic_", "aiv_", ""].into_iter().cartesian_product(PIPE_COUNTERS);
        let position = |(core, (name, pipe))| {
            let named = |suffix| detail.counters.position(&format!("{core}{name}{suffix}"));
            Some((named("_ratio").or_else(|| named("_exe_ratio"))?, pipe))
        };
        let mut grouped = Grouped {
            groups: Vec::new(),
            peak_rate: roofline::peak_rate(&rank.meta, detail),
            group_of_row: Vec::with_capacity(detail.kernels.len()),
            pipes: columns.filter_map(position).collect(),
            sequences: Vec::new(),
            sequence_rows: Vec::new(),
        };
        let is_gpu = rank.meta.is_gpu();
        for (identity, rows) in grouped.assign(detail, &mut rank.strings, is_gpu) {
            let group = grouped.describe(identity, rows, detail, &rank.strings, is_gpu);
            grouped.groups.push(group);
        }
        grouped.find_sequences(detail, &rank.strings);
        grouped
    }

    pub fn group_index(&self, row: usize) -> u32 {
        self.group_of_row[row]
    }

    pub fn of_row(&self, row: usize) -> &Group {
        &self.groups[self.group_of_row[row] as usize]
    }

    /// Each unfused sequence with its rows, of which there is at least one.
    pub fn sequences(&self) -> impl Iterator<Item = (Sequence, &[usize])> {
        self.sequences.iter().map(|(sequence, rows)| (*sequence, &self.sequence_rows[rows.clone()]))
    }

    /// Each group's rows, in order of first appearance.
    fn assign(&mut self, detail: &Detail, strings: &mut Strings, is_gpu: bool) -> Vec<(Identity, Vec<u32>)> {
        let (mut operators, mut by_name, mut places) =
            (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
        let mut groups: Vec<(Identity, Vec<u32>)> = Vec::new();
        let mut is_dispatched = false;
        for (kernel, row) in detail.kernels.iter().zip(0..) {
            let tensors = (kernel.core, kernel.input_shapes, kernel.input_dtypes, kernel.output_shapes);
            let place = *by_name.entry((kernel.name, kernel.op_type, tensors, is_dispatched)).or_insert_with(|| {
                let op_type = match kernel.op_type {
                    Sym::NONE => {
                        let named = type_in_name(&strings[kernel.name]).to_owned();
                        strings.intern(&named)
                    }
                    recorded => recorded,
                };
                let gpu_name = is_gpu.then_some(kernel.name);
                let identify = || Operator::of(&strings[op_type], gpu_name.map(|name| &strings[name]));
                let mut operator = *operators.entry((op_type, gpu_name)).or_insert_with(identify);
                operator.is_gradient |= is_named_gradient(&strings[kernel.name]);
                let is_of_experts =
                    matches!(operator.category, Category::Experts | Category::Activation | Category::Quantisation);
                let identity = Identity { op_type, operator, is_padded: is_dispatched && is_of_experts };
                *places.entry((identity, tensors)).or_insert_with(|| {
                    groups.push((identity, Vec::new()));
                    groups.len() - 1
                })
            });
            let (identity, rows) = &mut groups[place];
            is_dispatched = identity.operator.fused.map_or(is_dispatched, |role| role == FusedRole::Dispatch);
            rows.push(row);
            self.group_of_row.push(place as u32);
        }
        groups
    }

    fn describe(&self, identity: Identity, rows: Vec<u32>, detail: &Detail, strings: &Strings, is_gpu: bool) -> Group {
        let Identity { op_type, operator, is_padded } = identity;
        let (first, role) = (Kernel { op_type, ..detail.kernels.get(rows[0] as usize) }, operator.role);
        let durations = rows.iter().map(|&row| detail.kernels.dur_ns[row as usize]);
        let total_ns = durations.clone().fold(0, Ns::saturating_add);
        let values = first.operator_id.and_then(|id| detail.host_calls.input_values.get(id as usize));
        let arithmetic = match is_gpu {
            true => flops::on_gpu(role, &first, values.map_or("", |&values| &strings[values]), strings),
            false => flops::on_npu(role, &first, strings),
        };
        // Experts that would beat the peak had a padded buffer, whatever filled it.
        let beats_peak = arithmetic.and_then(|it| self.peak_ratio(it, rows.len(), total_ns)) > Some(1.0);
        let is_work = !(is_padded || operator.category == Category::Experts && beats_peak);
        let arithmetic = arithmetic.filter(|_| is_work);
        let pipes = self.pipes_by_ratio(&rows, detail);
        let busiest = pipes.first().copied();
        let summary = KernelGroup {
            op_type,
            core: first.core,
            input_shapes: first.input_shapes,
            input_dtypes: first.input_dtypes,
            output_shapes: first.output_shapes,
            runs: rows.len() as u32,
            total_ns,
            p50_ns: stats::median(durations.clone().map(|ns| ns as f64)).unwrap_or(0.0).round() as Ns,
            pipe: busiest.map(|(pipe, _)| pipe),
            pipe_ratio: busiest.map(|(_, ratio)| ratio),
            bytes: tensors::moved_bytes(operator, &first, strings).filter(|_| is_work).map(|bytes| bytes as i64),
            ..KernelGroup::default()
        };
        let inputs = tensors::shapes(&strings[first.input_shapes]);
        let largest = inputs.iter().map(|shape| tensors::elements(shape)).fold(0.0, f64::max);
        let filled = tensors::shapes(&strings[first.output_shapes]).swap_remove(0);
        let lower = strings[op_type].to_ascii_lowercase();
        let fills_with_ones = role == Role::Fill && (lower.contains("fill") || lower.contains("ones"));
        Group {
            summary: self.with_rates(summary, arithmetic),
            operator,
            role,
            arithmetic,
            elements: if role.is_single_pass() { largest } else { 0.0 },
            lower_quartile_ns: stats::quantile(durations.map(|ns| ns as f64), 0.25).unwrap_or(0.0).round() as Ns,
            second_pipe_ratio: pipes.get(1).map(|&(_, ratio)| ratio),
            may_seed_gradient: fills_with_ones && largest.max(tensors::elements(&filled)) <= 1.0,
            is_batched_matmul: role == Role::MatMul && (lower.starts_with("batch") || lower.ends_with("bmm")),
            rows,
        }
    }

    fn peak_ratio(&self, arithmetic: Arithmetic, runs: usize, total_ns: Ns) -> Option<f64> {
        stats::ratio(arithmetic.operations * runs as f64, total_ns as f64 * self.peak_rate? * arithmetic.speed?)
    }

    fn with_rates(&self, group: KernelGroup, arithmetic: Option<Arithmetic>) -> KernelGroup {
        let per_ns = |amount: f64| stats::ratio(amount * f64::from(group.runs), group.total_ns as f64);
        KernelGroup {
            flops: arithmetic.map(|it| it.operations),
            tflops: arithmetic.and_then(|it| per_ns(it.operations)).map(|rate| rate / 1e3),
            peak_ratio: arithmetic.and_then(|it| self.peak_ratio(it, group.runs as usize, group.total_ns)),
            gbps: group.bytes.and_then(|bytes| per_ns(bytes as f64)),
            ..group
        }
    }

    fn find_sequences(&mut self, detail: &Detail, strings: &Strings) {
        let on_ai_cpu = self.groups.iter().map(|group| waste::is_ai_cpu(&strings[group.summary.core])).collect_vec();
        let mut streams: IndexMap<Option<u32>, Vec<usize>, FxBuildHasher> = IndexMap::default();
        for (row, &stream) in detail.kernels.stream.iter().enumerate() {
            if !on_ai_cpu[self.group_of_row[row] as usize] {
                streams.entry(stream).or_default().push(row);
            }
        }
        let (mut sequences, mut all_rows) = (Vec::new(), Vec::new());
        for stream in streams.values() {
            fusion::find(self, stream, |sequence, rows| {
                sequences.push((sequence, all_rows.len()..all_rows.len() + rows.len()));
                all_rows.extend(rows);
            });
        }
        (self.sequences, self.sequence_rows) = (sequences, all_rows);
    }

    /// The busiest first.
    fn pipes_by_ratio(&self, rows: &[u32], detail: &Detail) -> Vec<(Pipe, f64)> {
        let ratios = self.pipes.iter().filter_map(|&(counter, pipe)| Some((pipe, mean_ratio(rows, counter, detail)?)));
        ratios.filter(|&(_, ratio)| ratio > 0.0).sorted_by(|left, right| left.1.total_cmp(&right.1)).rev().collect()
    }

    /// `row` with the times, the busiest pipe and the place in the user's code of these kernels.
    fn measured(&self, row: KernelGroup, rows: &[u32], detail: &Detail) -> KernelGroup {
        let kernels = &detail.kernels;
        let durations = rows.iter().map(|&row| kernels.dur_ns[row as usize]);
        let quantile =
            |share| stats::quantile(durations.clone().map(|ns| ns as f64), share).unwrap_or(0.0).round() as Ns;
        let is_whole = !row.other_shapes && rows.len() == row.runs as usize;
        let busiest =
            if is_whole { row.pipe.zip(row.pipe_ratio) } else { self.pipes_by_ratio(rows, detail).first().copied() };
        let placed = rows
            .iter()
            .map(|&row| row as usize)
            .map(|row| ((kernels.module[row], kernels.source[row]), kernels.dur_ns[row]));
        let placed = placed.filter(|(place, _)| *place != (Sym::NONE, Sym::NONE)).into_grouping_map().sum();
        let (module, source) = placed.into_iter().max_by_key(|&(place, ns)| (ns, Reverse(place))).unwrap_or_default().0;
        KernelGroup {
            runs: rows.len() as u32,
            total_ns: durations.clone().fold(0, Ns::saturating_add),
            p50_ns: if is_whole { row.p50_ns } else { quantile(0.5) },
            p99_ns: quantile(0.99),
            pipe: busiest.map(|(pipe, _)| pipe),
            pipe_ratio: busiest.map(|(_, ratio)| ratio),
            module,
            source,
            ..row
        }
    }

    /// The costliest groups, and the rest of each type as one row, by falling total time. A group has a row for
    /// each category and kind of step of its kernels; `kinds` has the latter by row.
    pub fn table(&self, detail: &Detail, kinds: &[Option<StepKind>]) -> KernelGroups {
        let kernels = &detail.kernels;
        let mut parts: Vec<(&Group, KernelGroup, Vec<u32>)> = Vec::new();
        for group in &self.groups {
            let first = parts.len();
            for &row in &group.rows {
                let (step_kind, category) = (kinds[row as usize], kernels.category[row as usize]);
                let own =
                    parts[first..].iter().position(|(_, it, _)| (it.step_kind, it.category) == (step_kind, category));
                let place = own.map_or(parts.len(), |own| first + own);
                if own.is_none() {
                    parts.push((group, KernelGroup { step_kind, category, total_ns: 0, ..group.summary }, Vec::new()));
                }
                parts[place].1.total_ns = parts[place].1.total_ns.saturating_add(kernels.dur_ns[row as usize]);
                parts[place].2.push(row);
            }
        }
        parts.sort_by_key(|(_, row, _)| Reverse(row.total_ns));
        let mut table = Vec::new();
        let mut others: IndexMap<_, Vec<u32>, FxBuildHasher> = IndexMap::default();
        for (group, row, rows) in parts {
            if table.len() < MAX_GROUPS {
                let reads_weights =
                    group.role == Role::MatMul && !group.is_batched_matmul && kernels.layer[rows[0] as usize].is_some();
                let row = KernelGroup { reads_weights: Some(reads_weights), ..row };
                table.push(self.with_rates(self.measured(row, &rows, detail), group.arithmetic));
            } else {
                others.entry((row.op_type, row.core, row.step_kind, row.category)).or_default().extend(rows);
            }
        }
        for ((op_type, core, step_kind, category), rows) in others {
            let row = KernelGroup { op_type, core, step_kind, category, other_shapes: true, ..KernelGroup::default() };
            table.push(self.measured(row, &rows, detail));
        }
        table.into_iter().sorted_by_key(|row| (Reverse(row.total_ns), row.op_type, row.core)).collect()
    }
}

/// Weighted by duration.
fn mean_ratio(rows: &[u32], counter: usize, Detail { kernels, counters, .. }: &Detail) -> Option<f64> {
    let (mut busy, mut whole) = (0.0, 0.0);
    for row in rows.iter().map(|&row| row as usize) {
        if let Some(ratio) = counters.get(counter, kernels.counter_row[row]).filter(|&it| it <= MAX_PIPE_RATIO) {
            busy += ratio * kernels.dur_ns[row] as f64;
            whole += kernels.dur_ns[row] as f64;
        }
    }
    stats::ratio(busy, whole)
}
