//! What is kept of one rank's kernels and transfers.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::super::intervals::Union;
use super::kernel_totals::{self, Computing};
use crate::model::*;

/// HCCL copies fastest at multiples of this many bytes.
pub const COPY_ALIGNMENT: i64 = 512;
/// At most this many other kernels lie between two grouped multiplications of one pass through the experts.
const MAX_BETWEEN_EXPERT_KERNELS: usize = 3;

pub(in crate::analysis) fn digest(rank: &Rank, detail: &Detail) -> WorkDigest {
    let (mut computing, fused) = divide(rank, &detail.kernels);
    let experts = expert_runs(rank, &detail.kernels, &mut computing, &fused);
    let union = |wanted: Option<KernelClass>| {
        let of_class = computing.iter().filter(|run| wanted.is_none_or(|class| run.class == class));
        let kernels = of_class.map(|run| detail.kernels.get(run.row));
        kernels.map(|kernel| (kernel.start_ns, kernel.start_ns + kernel.dur_ns)).collect::<Union>()
    };
    let unions = [None, Some(KernelClass::Attention), Some(KernelClass::Experts)].map(union);
    let exchanges = (rank.collectives.iter().map(|op| (op.start_ns, op.dur_ns)))
        .chain(fused.iter().map(|kernel| (kernel.start_ns, kernel.dur_ns)))
        .map(|(start, duration)| (start, start + duration))
        .collect_vec();
    let mut windows = windows(rank, detail, &unions[0].with(&exchanges.iter().copied().collect()));
    WorkDigest {
        recorded_stage: rank.meta.stage,
        busy: busy_curve(&unions, &exchanges, &windows),
        kernels: kernel_totals::total(&rank.strings, &detail.kernels, &computing, &mut windows),
        totalled_steps: Some(windows.len() as u32),
        windows,
        fused,
        varying_ns: 0,
        experts,
        copies: copy_totals(rank, detail),
    }
}

pub(super) fn kind_of(kernel: Kernel) -> Sym {
    if kernel.op_type.is_none() { kernel.name } else { kernel.op_type }
}

/// Whether a fused kernel runs over the expert-parallel group rather than the tensor-parallel one.
pub(super) fn is_expert_fusion(kind: &str) -> bool {
    fused_role(kind).is_some_and(FusedRole::is_expert_parallel)
}

pub(super) fn is_all_to_all(op_type: &str) -> bool {
    op_type.get(.."alltoall".len()).is_some_and(|start| start.eq_ignore_ascii_case("alltoall"))
}

/// The kernels that compute, and those that communicate.
fn divide(rank: &Rank, kernels: &Kernels) -> (Vec<Computing>, FusedKernels) {
    let mut known: FxHashMap<Sym, (Option<FusedRole>, KernelClass)> = FxHashMap::default();
    let (mut computing, mut fused) = (Vec::with_capacity(kernels.len()), FusedKernels::default());
    for (row, kernel) in kernels.iter().enumerate() {
        let (op_type, Kernel { input_shapes, start_ns, dur_ns, .. }) = (kind_of(kernel), kernel);
        let describe = || (fused_role(&rank.strings[op_type]), kernel_totals::class_of(&rank.strings[op_type]));
        match *known.entry(op_type).or_insert_with(describe) {
            (None, class) => computing.push(Computing { row, class }),
            (Some(FusedRole::Helper), _) => {}
            (Some(_), _) => fused.push(FusedKernel { op_type, input_shapes, start_ns, dur_ns }),
        }
    }
    (computing, fused)
}

/// Finds each pass through the experts. The activation between its multiplications is as padded as they are, so it
/// joins their class.
fn expert_runs(rank: &Rank, kernels: &Kernels, computing: &mut [Computing], fused: &FusedKernels) -> ExpertRuns {
    let all_to_alls = rank.collectives.iter().filter(|op| is_all_to_all(&rank.strings[op.op_type]));
    let exchanges = all_to_alls.map(|op| op.start_ns).merge(fused.start_ns.iter().copied()).collect_vec();
    let exchanges_before = |run: Computing| exchanges.partition_point(|&start| start <= kernels.start_ns[run.row]);
    let grouped = computing.iter().positions(|run| run.class == KernelClass::Experts).collect_vec();
    let passes = grouped.chunk_by(|&before, &after| {
        after - before <= MAX_BETWEEN_EXPERT_KERNELS + 1
            && exchanges_before(computing[before]) == exchanges_before(computing[after])
    });
    let passes = passes.map(|pass| pass[0]..=pass[pass.len() - 1]).collect_vec();
    let mut in_step: FxHashMap<Option<i32>, u32> = FxHashMap::default();
    let runs = passes.into_iter().map(|pass| {
        let pass = &mut computing[pass];
        pass.iter_mut().for_each(|run| run.class = KernelClass::Experts);
        let (first, last) = (kernels.get(pass[0].row), kernels.get(pass[pass.len() - 1].row));
        let count = in_step.entry(first.step).or_default();
        let ordinal = std::mem::replace(count, *count + 1);
        ExpertRun {
            step: first.step,
            layer: first.layer.map_or(ordinal, u32::from),
            start_ns: first.start_ns,
            end_ns: last.start_ns + last.dur_ns,
            time_ns: pass.iter().map(|run| kernels.dur_ns[run.row]).fold(0, Ns::saturating_add),
        }
    });
    runs.collect()
}

fn windows(rank: &Rank, detail: &Detail, work: &Union) -> WorkWindows {
    if detail.kernels.is_empty() {
        return WorkWindows::default();
    }
    let timed: Option<Vec<_>> =
        rank.steps.iter().map(|step| step.start_ns.map(|start| (start, step.step, start + step.span_ns))).collect();
    let mut bounds = timed.filter(|bounds| !bounds.is_empty()).unwrap_or_else(|| {
        let firsts = detail.kernels.iter().unique_by(|kernel| kernel.step);
        firsts.map(|kernel| (kernel.start_ns, kernel.step, Ns::MAX)).collect()
    });
    bounds.sort();
    let next_starts = bounds.iter().skip(1).map(|&(start, ..)| start).chain([Ns::MAX]);
    let windows = bounds.iter().zip(next_starts).filter_map(|(&(start, step, end), next_start)| {
        let spans = work.spans();
        let first = spans.partition_point(|span| span.1 <= start);
        let inside = spans.get(first..spans.partition_point(|span| span.0 < end.min(next_start)))?;
        let (start_ns, end_ns) = (inside.first()?.0.max(start), inside.last()?.1.min(next_start));
        Some(WorkWindow { step, start_ns, end_ns, ..WorkWindow::default() })
    });
    windows.collect()
}

/// Samples the compute time at each end of an exchange or a step, and around the last and longest gap before each.
fn busy_curve(unions: &[Union; 3], exchanges: &[(Ns, Ns)], windows: &WorkWindows) -> BusySamples {
    let [compute, attention, experts] = unions;
    let Some((origin, _)) = compute.extent() else { return BusySamples::default() };
    let ends = exchanges.iter().copied().chain(windows.iter().map(|window| (window.start_ns, window.end_ns)));
    let mut moments = ends.flat_map(<[Ns; 2]>::from).sorted_unstable().dedup().collect_vec();
    let mut gap_ends = Vec::new();
    for (&from, &to) in moments.iter().tuple_windows() {
        let gaps = compute.gaps(from, to).map(|gap| (gap, gap));
        let length = |(start, end): (Ns, Ns)| end - start;
        let picked = gaps.reduce(|(longest, _), (gap, _)| (std::cmp::max_by_key(longest, gap, |&g| length(g)), gap));
        if let Some((longest, last)) = picked {
            gap_ends.extend([longest.0, longest.1]);
            gap_ends.extend((last.1 == to).then_some(last.0));
        }
    }
    moments.extend(gap_ends);
    let moments = moments.into_iter().sorted_unstable().dedup();
    let part = |class: &Union, at_ns| class.extent().map(|_| class.within(origin, at_ns));
    let samples = moments.map(|at_ns| BusySample {
        at_ns,
        busy_ns: compute.within(origin, at_ns),
        attention_ns: part(attention, at_ns),
        experts_ns: part(experts, at_ns),
    });
    samples.collect()
}

fn copy_totals(rank: &Rank, detail: &Detail) -> CopyTotals {
    let text = |sym| &rank.strings[sym];
    let mut totals: BTreeMap<(u32, bool), CopyTotal> = BTreeMap::new();
    let mut add = |bytes: i64, copies: i64, time_ns: Ns| {
        if bytes > COPY_ALIGNMENT {
            let (size_class, aligned) = (bytes.ilog2(), bytes % COPY_ALIGNMENT == 0);
            let empty = CopyTotal { size_class, aligned, ..CopyTotal::default() };
            let total = totals.entry((size_class, aligned)).or_insert(empty);
            total.copies = total.copies.saturating_add(copies);
            total.bytes = total.bytes.saturating_add(bytes.saturating_mul(copies));
            total.time_ns = total.time_ns.saturating_add(time_ns);
        }
    };
    if rank.packets.is_empty() {
        let copies = detail.comm_tasks.iter().filter(|task| text(task.transport) == "SDMA");
        let off_chip = copies.filter(|task| text(task.link) != "ON_CHIP");
        off_chip.for_each(|task| add(task.bytes.unwrap_or(0), 1, task.dur_ns));
    } else {
        let within_host = rank.packets.iter().filter(|packet| text(packet.transport) != "RDMA");
        within_host.for_each(|packet| add(packet.bytes, packet.transfers.into(), packet.time_ns));
    }
    totals.into_values().collect()
}
