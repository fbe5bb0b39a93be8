//! Adds up savings so that no time is billed twice.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::analysis::intervals::Union;
use crate::model::{KernelSaving, KernelSavings, Kernels, Ns, StepKind, Sym, Waste};

/// Beyond this many rows of a kind, the shapes of a type are one row.
const SHAPES_PER_KIND: usize = 10;

/// The kind of waste, the type, the input shapes and data types, and the kind of step.
type SavingKey = (Waste, Sym, Sym, Sym, Option<StepKind>);

pub(super) struct Ledger {
    /// For each kernel, the time that a faster version could still take off the step.
    unbilled: Vec<Ns>,
    claimed: Vec<bool>,
    /// Each row with the saving of its costliest run.
    rows: FxHashMap<SavingKey, (KernelSaving, Ns)>,
}

impl Ledger {
    /// Time outside the steps, or beside another kernel, is never billed: saving it would not shorten a step.
    pub fn new(kernels: &Kernels) -> Ledger {
        let intervals = kernels.iter().map(|kernel| (kernel.start_ns, kernel.start_ns.saturating_add(kernel.dur_ns)));
        let overlaps = intervals.clone().sorted().scan(Ns::MIN, |latest_end, (start, end)| {
            let overlap = (start, end.min(*latest_end));
            *latest_end = end.max(*latest_end);
            Some(overlap)
        });
        let shared: Union = overlaps.collect();
        let has_steps = kernels.step.iter().any(Option::is_some);
        let alone = intervals.map(|(start, end)| (end - start - shared.within(start, end)).max(0));
        let unbilled =
            alone.zip(&kernels.step).map(|(alone, step)| if has_steps && step.is_none() { 0 } else { alone });
        Ledger { unbilled: unbilled.collect(), claimed: vec![false; kernels.len()], rows: FxHashMap::default() }
    }

    pub fn is_claimed(&self, row: usize) -> bool {
        self.claimed[row]
    }

    /// Takes a share of a kernel's unbilled time.
    pub fn claim(&mut self, row: usize, share: f64) -> Ns {
        let saving = ((self.unbilled[row] as f64 * share) as Ns).clamp(0, self.unbilled[row]);
        self.unbilled[row] -= saving;
        self.claimed[row] = true;
        saving
    }

    pub fn add(&mut self, run: KernelSaving) {
        self.add_with_worst(run, run.saving_ns);
    }

    fn add_with_worst(&mut self, more: KernelSaving, worst_ns: Ns) {
        if more.saving_ns <= 0 {
            return;
        }
        let (row, row_worst_ns) = self
            .rows
            .entry((more.kind, more.op_type, more.input_shapes, more.input_dtypes, more.step_kind))
            .or_default();
        *row = KernelSaving {
            runs: row.runs + more.runs,
            total_ns: row.total_ns.saturating_add(more.total_ns),
            saving_ns: row.saving_ns.saturating_add(more.saving_ns),
            ..if worst_ns > *row_worst_ns { more } else { *row }
        };
        *row_worst_ns = worst_ns.max(*row_worst_ns);
    }

    /// By falling saving.
    pub fn finish(mut self) -> KernelSavings {
        let mut kept: FxHashMap<(Waste, Option<StepKind>), usize> = FxHashMap::default();
        for (row, worst_ns) in self.take_rows() {
            let place = kept.entry((row.kind, row.step_kind)).or_default();
            *place += 1;
            let shapeless = KernelSaving { input_shapes: Sym::NONE, input_dtypes: Sym::NONE, ..row };
            self.add_with_worst(if *place <= SHAPES_PER_KIND { row } else { shapeless }, worst_ns);
        }
        self.take_rows().map(|(row, _)| row).collect()
    }

    fn take_rows(&mut self) -> impl Iterator<Item = (KernelSaving, Ns)> + use<> {
        let rows = std::mem::take(&mut self.rows).into_iter();
        rows.sorted_by_key(|(key, (row, _))| (Reverse(row.saving_ns), *key)).map(|(_, row)| row)
    }
}
