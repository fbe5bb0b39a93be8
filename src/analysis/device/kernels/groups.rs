//! Kernels by type, shape and data type.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::flops::{self, Arithmetic};
use super::role::{Role, type_in_name};
use crate::analysis::stats;
use crate::model::{Detail, KernelGroup, KernelGroups, Ns, Pipe, Strings, Sym};

const MOST_GROUPS: usize = 400;
/// A ratio above this comes from a corrupt counter.
const HIGHEST_RATIO: f64 = 1.1;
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
pub(super) struct Group {
    pub summary: KernelGroup,
    pub role: Role,
    pub arithmetic: Option<Arithmetic>,
    /// The size of the largest input, for operators that pass over it once; else 0.
    pub elements: f64,
    /// Positions in the kernel table.
    pub rows: Vec<u32>,
}

/// All kernels of a rank, grouped.
pub(super) struct Grouped<'a> {
    pub detail: &'a Detail,
    pub groups: Vec<Group>,
    /// In operations per nanosecond, for 16-bit values.
    pub peak_rate: Option<f64>,
    group_of_row: Vec<u32>,
    /// The positions of the pipes' ratios among the counters.
    pipes: Vec<(usize, Pipe)>,
}

impl<'a> Grouped<'a> {
    pub fn new(detail: &'a Detail, strings: &mut Strings, peak_rate: Option<f64>) -> Self {
        let columns = ["aic_", "aiv_", ""].into_iter().cartesian_product(PIPE_COUNTERS);
        let position = |(core, (name, pipe))| Some((detail.counters.position(&format!("{core}{name}_ratio"))?, pipe));
        let pipes = columns.filter_map(position).collect();
        let mut grouped = Grouped { detail, groups: Vec::new(), peak_rate, group_of_row: Vec::new(), pipes };
        for (op_type, rows) in grouped.assign(strings) {
            let group = grouped.describe(op_type, rows, strings);
            grouped.groups.push(group);
        }
        grouped
    }

    pub fn of_row(&self, row: usize) -> &Group {
        &self.groups[self.group_of_row[row] as usize]
    }

    /// Each group's type and rows, in order of first appearance.
    fn assign(&mut self, strings: &mut Strings) -> Vec<(Sym, Vec<u32>)> {
        let (mut types, mut places) = (FxHashMap::default(), FxHashMap::default());
        let mut groups: Vec<(Sym, Vec<u32>)> = Vec::new();
        for (kernel, row) in self.detail.kernels.iter().zip(0..) {
            let from_name = || {
                let op_type = type_in_name(&strings[kernel.name]).to_owned();
                strings.intern(&op_type)
            };
            let op_type = match kernel.op_type {
                Sym::NONE => *types.entry(kernel.name).or_insert_with(from_name),
                recorded => recorded,
            };
            let key = (op_type, kernel.core, kernel.input_shapes, kernel.input_dtypes, kernel.output_shapes);
            let place = *places.entry(key).or_insert_with(|| {
                groups.push((op_type, Vec::new()));
                groups.len() - 1
            });
            groups[place].1.push(row);
            self.group_of_row.push(place as u32);
        }
        groups
    }

    fn describe(&self, op_type: Sym, rows: Vec<u32>, strings: &Strings) -> Group {
        let first = self.detail.kernels.get(rows[0] as usize);
        let role = Role::of(&strings[op_type]);
        let arithmetic = flops::arithmetic(role, &first, strings);
        let timed = self.timed(&rows);
        let rate = arithmetic.and_then(|it| stats::ratio(it.operations * rows.len() as f64, timed.total_ns as f64));
        let peak = self.peak_rate.zip(arithmetic.and_then(|it| it.speed)).map(|(peak, speed)| peak * speed);
        let summary = KernelGroup {
            op_type,
            core: first.core,
            input_shapes: first.input_shapes,
            input_dtypes: first.input_dtypes,
            output_shapes: first.output_shapes,
            tflops: rate.map(|rate| rate / 1e3),
            peak_ratio: rate.zip(peak).map(|(rate, peak)| rate / peak),
            ..timed
        };
        let inputs = if role.is_single_pass() { flops::shapes(&strings[first.input_shapes]) } else { Vec::new() };
        let elements = inputs.iter().map(|shape| flops::elements(shape)).fold(0.0, f64::max);
        Group { summary, role, arithmetic, elements, rows }
    }

    /// The durations and the busiest pipe of at least one kernel.
    fn timed(&self, rows: &[u32]) -> KernelGroup {
        let durations = rows.iter().map(|&row| self.detail.kernels.dur_ns[row as usize]);
        let quantile =
            |share| stats::quantile(durations.clone().map(|ns| ns as f64), share).unwrap_or(0.0).round() as Ns;
        let ratios = self.pipes.iter().filter_map(|&(counter, pipe)| Some((pipe, self.mean_ratio(rows, counter)?)));
        let busiest = ratios.filter(|&(_, ratio)| ratio > 0.0).max_by(|left, right| left.1.total_cmp(&right.1));
        KernelGroup {
            runs: rows.len() as u32,
            total_ns: durations.clone().fold(0, Ns::saturating_add),
            p50_ns: quantile(0.5),
            p99_ns: quantile(0.99),
            pipe: busiest.map(|(pipe, _)| pipe),
            pipe_ratio: busiest.map(|(_, ratio)| ratio),
            ..KernelGroup::default()
        }
    }

    /// Weighted by duration.
    fn mean_ratio(&self, rows: &[u32], counter: usize) -> Option<f64> {
        let Detail { kernels, counters, .. } = self.detail;
        let (mut busy, mut whole) = (0.0, 0.0);
        for row in rows.iter().map(|&row| row as usize) {
            if let Some(ratio) = counters.get(counter, kernels.counter_row[row]).filter(|&it| it <= HIGHEST_RATIO) {
                busy += ratio * kernels.dur_ns[row] as f64;
                whole += kernels.dur_ns[row] as f64;
            }
        }
        stats::ratio(busy, whole)
    }

    /// The costliest groups, and the rest of each type as one row, by falling total time.
    pub fn table(&self) -> KernelGroups {
        let by_time = self.groups.iter().sorted_by_key(|group| Reverse(group.summary.total_ns));
        let mut rows = Vec::new();
        let mut others: FxHashMap<(Sym, Sym), Vec<u32>> = FxHashMap::default();
        for group in by_time {
            if rows.len() < MOST_GROUPS {
                rows.push(group.summary);
            } else {
                others.entry((group.summary.op_type, group.summary.core)).or_default().extend(&group.rows);
            }
        }
        for ((op_type, core), kernels) in others {
            rows.push(KernelGroup { op_type, core, other_shapes: true, ..self.timed(&kernels) });
        }
        rows.into_iter().sorted_by_key(|row| (Reverse(row.total_ns), row.op_type, row.core)).collect()
    }
}
