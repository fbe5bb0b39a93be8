//! Adds the annotated kernels up by step, layer and module.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{ModuleParents, layer_tables, rows_by_step};
use crate::analysis::device::kernels::Grouped;
use crate::model::*;

/// `kinds` has each kernel's kind of step.
pub(in crate::analysis) fn digest(
    kernels: &Kernels,
    grouped: &Grouped,
    kinds: &[Option<StepKind>],
    parents: &ModuleParents,
) -> StructureDigest {
    let mut digest = StructureDigest { modules: modules(kernels, kinds, parents), ..StructureDigest::default() };
    let mut steps = rows_by_step(kernels);
    // Work outside the steps is in no step's figures.
    if steps.len() > 1 {
        steps.retain(|(step, _)| step.is_some());
    }
    let alone_ns = time_alone(kernels);
    for (step, rows) in &steps {
        let mut totals = Category::ALL
            .iter()
            .map(|&category| StepCategory { step: *step, category, runs: 0, time_ns: 0 })
            .collect_vec();
        for &row in rows {
            let total = &mut totals[kernels.category[row].unwrap_or_default() as usize];
            (total.runs, total.time_ns) = (total.runs + 1, total.time_ns + alone_ns[row]);
        }
        totals.into_iter().filter(|total| total.runs > 0).for_each(|total| digest.step_categories.push(total));
        digest.model_steps.push(model_step(*step, rows, kernels, grouped));
    }
    (digest.layers, digest.layer_kernels) = layer_tables::of(&steps, kernels, grouped, kinds);
    digest
}

/// Each kernel's time after the end of all that started before it. One that communicates yields to those that compute.
fn time_alone(kernels: &Kernels) -> Vec<Ns> {
    let mut ends = [Ns::MIN; 2];
    let alone = |row: usize| {
        let (start, end) = (kernels.start_ns[row], kernels.start_ns[row] + kernels.dur_ns[row]);
        let communicates = kernels.category[row] == Some(Category::Communication);
        let covered = if communicates { ends[0].max(ends[1]) } else { ends[0] };
        let own_end = &mut ends[usize::from(communicates)];
        *own_end = end.max(*own_end);
        (end - start.max(covered)).max(0)
    };
    (0..kernels.len()).map(alone).collect()
}

fn model_step(step: Option<i32>, rows: &[usize], kernels: &Kernels, grouped: &Grouped) -> ModelStep {
    let (mut kernel_ns, mut head_ns, mut layers_ns, mut matrix_ns, mut uncounted_ns) = (0, 0, 0, 0, 0);
    let (mut phase_ns, mut has_phases, mut flops) = ([0; Phase::ALL.len()], false, None);
    // The number of layers of each forward pass.
    let mut passes: Vec<u32> = Vec::new();
    for &row in rows {
        let (dur_ns, phase, group) = (kernels.dur_ns[row], kernels.phase[row], grouped.of_row(row));
        kernel_ns += dur_ns;
        if let Some(phase) = phase {
            phase_ns[phase as usize] += dur_ns;
            has_phases = true;
        }
        match kernels.layer[row].zip(kernels.micro_batch[row]) {
            Some((layer, pass)) => {
                layers_ns += dur_ns;
                passes.resize(passes.len().max(usize::from(pass) + 1), 0);
                passes[usize::from(pass)] = passes[usize::from(pass)].max(u32::from(layer) + 1);
            }
            None if passes.is_empty() => head_ns += dur_ns,
            None => {}
        }
        match group.arithmetic.filter(|_| phase != Some(Phase::Recompute)) {
            Some(arithmetic) => {
                *flops.get_or_insert(0.0) += arithmetic.operations;
                matrix_ns += if group.operator.category == Category::Communication { 0 } else { dur_ns };
            }
            None if group.hides_work() => uncounted_ns += dur_ns,
            None => {}
        }
    }
    // The passes of a draft model or an encoder are shorter, and no micro-batches.
    let layers = passes.iter().copied().max();
    let of_phase = |phase: Phase| has_phases.then_some(phase_ns[phase as usize]);
    ModelStep {
        step,
        kernels: rows.len() as u32,
        kernel_ns,
        micro_batches: layers.map(|most| passes.iter().filter(|&&own| 2 * own > most).count() as u32),
        layers,
        head_ns: layers.and(Some(head_ns)),
        layers_ns: layers.and(Some(layers_ns)),
        tail_ns: layers.and(Some(kernel_ns - head_ns - layers_ns)),
        forward_ns: of_phase(Phase::Forward),
        backward_ns: of_phase(Phase::Backward),
        recompute_ns: of_phase(Phase::Recompute),
        optimizer_ns: of_phase(Phase::Optimizer),
        flops,
        matrix_ns: flops.and(Some(matrix_ns)),
        uncounted_ns: flops.and(Some(uncounted_ns)),
        mfu_ratio: None,
    }
}

fn modules(kernels: &Kernels, kinds: &[Option<StepKind>], parents: &ModuleParents) -> ModuleTimes {
    let mut own: FxHashMap<_, (u32, Ns)> = FxHashMap::default();
    for row in (0..kernels.len()).filter(|&row| !kernels.module[row].is_none()) {
        let (runs, time_ns) = own.entry((kinds[row], kernels.phase[row], kernels.module[row])).or_default();
        (*runs, *time_ns) = (*runs + 1, *time_ns + kernels.dur_ns[row]);
    }
    let parent_of = |module: &Sym| parents.get(module).copied().filter(|parent| !parent.is_none());
    let mut rows: IndexMap<(Option<StepKind>, Option<Phase>, Sym), ModuleTime> = IndexMap::new();
    for ((step_kind, phase, innermost), (runs, time_ns)) in own {
        for module in std::iter::successors(Some(innermost), parent_of).take(parents.len().max(1)) {
            let parent = parent_of(&module).unwrap_or_default();
            let empty = ModuleTime { step_kind, phase, module, parent, ..ModuleTime::default() };
            let row = rows.entry((step_kind, phase, module)).or_insert(empty);
            (row.runs, row.total_ns) = (row.runs + runs, row.total_ns.saturating_add(time_ns));
            row.self_ns += if module == innermost { time_ns } else { 0 };
        }
    }
    rows.into_values().sorted_by_key(|row| (row.step_kind, row.phase, parents.get_index_of(&row.module))).collect()
}
