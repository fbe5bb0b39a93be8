//! Which steps each source covers. Time that the files do not cover is unknown, not idle.

mod across_ranks;
mod within_rank;

use std::borrow::Cow;
use std::collections::BTreeSet;

use itertools::Itertools;

pub(super) use across_ranks::{against_peers, steps_to_leave_out};
pub(super) use within_rank::{against_each_other, against_step_table};

use crate::model::{Detail, Digest, IdleTime, Lack, Rank, Waste};

type StepNumbers = BTreeSet<Option<i32>>;

fn steps_lacking(rank: &Rank, is_wanted: impl Fn(Lack) -> bool) -> StepNumbers {
    rank.digest.incomplete.iter().filter(|row| is_wanted(row.lacks)).map(|row| row.step).collect()
}

fn lacks_kernels(lack: Lack) -> bool {
    matches!(lack, Lack::Kernels | Lack::KernelRows | Lack::End)
}

/// A part of a step does not show its kind.
pub(super) fn forget_kinds(rank: &mut Rank) {
    let partial = steps_lacking(rank, lacks_kernels);
    let steps = &mut rank.steps;
    for row in steps.step.iter().positions(|step| partial.contains(step)) {
        (steps.kind[row], steps.own_kind[row], steps.tokens[row]) = (None, None, None);
    }
}

/// The detail with only those kernels by which ranks may be compared. Where the step table has the time of the
/// missing ones, the comparison goes by that table throughout.
pub(super) fn comparable_detail<'a>(rank: &Rank, detail: &'a Detail) -> Cow<'a, Detail> {
    let partial = steps_lacking(rank, lacks_kernels);
    if partial.is_empty() {
        return Cow::Borrowed(detail);
    }
    let by_table = rank.digest.incomplete.lacks.contains(&Lack::KernelRows);
    let mut kernels = detail.kernels.clone();
    kernels.select(&kernels.step.iter().positions(|step| !by_table && !partial.contains(step)).collect_vec());
    Cow::Owned(Detail { kernels, comm_tasks: detail.comm_tasks.clone(), ..Detail::default() })
}

/// Takes out of the digest what was concluded from the gaps that missing rows leave.
pub(super) fn forget_conclusions(rank: &mut Rank) {
    forget_idle_causes(rank);
    let partial = steps_lacking(rank, lacks_kernels);
    if partial.is_empty() {
        return;
    }
    let Digest { device, structure, work, .. } = &mut rank.digest;
    // Kernels that follow each other in a filtered table need not have done so on the device.
    if rank.steps.step.iter().all(|step| partial.contains(step)) {
        device.savings = device.savings.iter().filter(|row| row.kind != Waste::Unfused).collect();
    }
    structure.model_steps = structure.model_steps.iter().filter(|row| !partial.contains(&row.step)).collect();
    work.windows = work.windows.iter().filter(|window| !partial.contains(&window.step)).collect();
    work.totalled_steps = Some(work.windows.len() as u32);
}

fn forget_idle_causes(rank: &mut Rank) {
    let has_gaps = steps_lacking(rank, |lack| lacks_kernels(lack) || lack == Lack::Collectives);
    if has_gaps.is_empty() {
        return;
    }
    let device = &mut rank.digest.device;
    let unknown = rank.steps.iter().filter(|step| has_gaps.contains(&step.step) && step.free_ns > 0);
    let unknown = unknown.map(|step| IdleTime { step: step.step, idle_ns: step.free_ns, ..IdleTime::default() });
    device.idle = device.idle.iter().filter(|row| !has_gaps.contains(&row.step)).chain(unknown).collect();
    let borders_gap =
        |step: Option<i32>| has_gaps.contains(&step) || has_gaps.contains(&step.map(|it| it.saturating_sub(1)));
    device.idle_before_steps = device.idle_before_steps.iter().filter(|row| !borders_gap(row.step)).collect();
    device.idle_gaps = device.idle_gaps.iter().filter(|gap| !has_gaps.contains(&gap.step)).collect();
    // These are totals over all steps, in which the false gaps would outweigh the true ones.
    device.idle_calls = Default::default();
}
