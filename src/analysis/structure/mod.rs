//! The model behind one rank's kernels. `docs/model.md` describes the methods.

mod categories;
mod digest;
mod host_context;
mod kinds;
mod layer_tables;
mod layers;
mod pauses;
mod phases;

pub(super) use digest::digest;
pub(super) use host_context::ModuleParents;

use itertools::Itertools;

use super::device::kernels::{Grouped, Operator};
use crate::model::{Category, Detail, Kernels, Ns, Phase, Rank};

/// The kernels of one step, in time order.
struct StepKernels<'a> {
    step: Option<i32>,
    rows: Vec<usize>,
    grouped: &'a Grouped,
    /// By row of the whole table.
    categories: &'a [Category],
    /// By row: whether a send or a receive began since the kernel before, as between the passes of a pipeline.
    follows_transfer: &'a [bool],
}

impl StepKernels<'_> {
    fn operator(&self, row: usize) -> Operator {
        self.grouped.of_row(row).operator
    }
}

/// Fills in what each kernel and each step is to the model. Kernels are sorted and have their steps.
pub(super) fn annotate(rank: &mut Rank, detail: &mut Detail, grouped: &Grouped) -> ModuleParents {
    let categories = categories::with_sequences(grouped, detail.kernels.len());
    let follows_transfer = follows_transfer(rank, &detail.kernels);
    let context = host_context::HostContext::of(detail, &mut rank.strings);
    let steps = rows_by_step(&detail.kernels).into_iter().map(|(step, rows)| StepKernels {
        step,
        rows,
        grouped,
        categories: &categories,
        follows_transfer: &follows_transfer,
    });

    let kernels = &mut detail.kernels;
    let mut traits = Vec::new();
    for step in steps {
        let from_table = phases::from_kernel_order(&step);
        for (&row, &phase) in step.rows.iter().zip(&from_table) {
            kernels.phase[row] = phase;
        }
        context.annotate(&step.rows, kernels, &detail.host_calls);
        layers::annotate(&step, kernels);
        forget_lone_forward(&step, kernels);
        traits.push(kinds::StepTraits::of(&step, kernels, &rank.strings));
    }
    categories::annotate(categories, grouped, kernels);
    kernels.gap_ns = gaps(rank, kernels);
    kinds::annotate(rank, detail, &traits);
    if kinds::is_server(rank, &traits) {
        pauses::remove(rank, detail);
    }
    context.parents
}

/// In order of their first kernels.
fn rows_by_step(kernels: &Kernels) -> Vec<(Option<i32>, Vec<usize>)> {
    let mut steps: indexmap::IndexMap<Option<i32>, Vec<usize>> = indexmap::IndexMap::new();
    let mut first = 0;
    for run in kernels.step.chunk_by(|left, right| left == right) {
        steps.entry(run[0]).or_default().extend(first..first + run.len());
        first += run.len();
    }
    steps.into_iter().collect()
}

fn follows_transfer(rank: &Rank, kernels: &Kernels) -> Vec<bool> {
    let types = rank.collectives.op_type.iter().copied().unique();
    let types = types.filter(|&op_type| crate::model::is_point_to_point(&rank.strings[op_type])).collect_vec();
    let mut follows = vec![false; kernels.len()];
    for transfer in rank.collectives.iter().filter(|collective| types.contains(&collective.op_type)) {
        if let Some(flag) = follows.get_mut(kernels.start_ns.partition_point(|&start| start < transfer.start_ns)) {
            *flag = true;
        }
    }
    follows
}

/// A benchmark of a norm or an activation is no forward pass of a model.
fn forget_lone_forward(step: &StepKernels, kernels: &mut Kernels) {
    let is_of_model = |&row: &usize| {
        kernels.layer[row].is_some()
            || !kernels.module[row].is_none()
            || kernels.phase[row].is_some_and(|phase| phase != Phase::Forward)
    };
    let has = |category| step.rows.iter().any(|&row| step.categories[row] == category);
    let is_a_net = || has(Category::Activation) && (has(Category::Convolution) || has(Category::Matmul));
    if !step.rows.iter().any(is_of_model) && !is_a_net() {
        step.rows.iter().for_each(|&row| kernels.phase[row] = None);
    }
}

/// For each kernel, how long neither a kernel nor a collective had run when it started.
fn gaps(rank: &Rank, kernels: &Kernels) -> Vec<Option<Ns>> {
    let mut collectives = rank.collectives.start_ns.iter().zip(&rank.collectives.dur_ns).peekable();
    let mut busy_until = None;
    let gap = |(&start, &duration): (&Ns, &Ns)| {
        while let Some((began, lasted)) = collectives.next_if(|&(&began, _)| began <= start) {
            busy_until = busy_until.max(Some(began + lasted));
        }
        let gap = busy_until.map(|end| (start - end).max(0));
        busy_until = busy_until.max(Some(start + duration));
        gap
    };
    kernels.start_ns.iter().zip(&kernels.dur_ns).map(gap).collect()
}
