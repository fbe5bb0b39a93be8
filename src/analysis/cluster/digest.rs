//! What is kept of one rank's kernels and transfers.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::super::intervals::Union;
use crate::model::*;

/// Kernels of rarer shapes are added up by type.
const MOST_SHAPED_TOTALS: usize = 512;
/// HCCL copies fastest at multiples of this many bytes.
pub const COPY_ALIGNMENT: i64 = 512;
/// Parts of the types of kernels that exchange tokens between experts, in lower case.
const EXPERT_FUSIONS: [&str; 3] = ["moedistribute", "dispatchffncombine", "dispatchgmmcombine"];
/// Parts of the types of kernels that join a collective to a multiplication.
const OTHER_FUSIONS: [&str; 5] = ["allreduce", "allgather", "reducescatter", "alltoall", "distributebarrier"];

pub(in crate::analysis) fn digest(rank: &Rank, detail: &Detail) -> WorkDigest {
    let fused_kinds: FxHashSet<Sym> =
        detail.kernels.iter().map(kind_of).unique().filter(|&kind| is_fused(&rank.strings[kind])).collect();
    let communicates = |kernel: &Kernel| fused_kinds.contains(&kind_of(*kernel));
    let computing = detail.kernels.iter().filter(|kernel| !communicates(kernel));
    let fused: FusedKernels = (detail.kernels.iter().filter(communicates))
        .map(|kernel| FusedKernel { op_type: kind_of(kernel), start_ns: kernel.start_ns, dur_ns: kernel.dur_ns })
        .collect();
    let compute: Union = computing.clone().map(|kernel| (kernel.start_ns, kernel.start_ns + kernel.dur_ns)).collect();
    let exchanges = (rank.collectives.iter().map(|op| (op.start_ns, op.dur_ns)))
        .chain(fused.iter().map(|kernel| (kernel.start_ns, kernel.dur_ns)))
        .map(|(start, duration)| (start, start + duration))
        .collect_vec();
    let windows = windows(rank, detail, &compute.with(&exchanges.iter().copied().collect()));
    let (kernels, varying_ns) = kernel_totals(computing);
    WorkDigest {
        recorded_stage: rank.meta.stage,
        busy: busy_curve(&compute, &exchanges, &windows),
        windows,
        fused,
        kernels,
        varying_ns,
        copies: copy_totals(rank, detail),
    }
}

fn kind_of(kernel: Kernel) -> Sym {
    if kernel.op_type.is_none() { kernel.name } else { kernel.op_type }
}

fn is_fused(kind: &str) -> bool {
    let lower = kind.to_ascii_lowercase();
    EXPERT_FUSIONS.iter().chain(&OTHER_FUSIONS).any(|part| lower.contains(part))
}

/// Whether a fused kernel runs over the expert-parallel group rather than the tensor-parallel one.
pub(super) fn is_expert_fusion(kind: &str) -> bool {
    let lower = kind.to_ascii_lowercase();
    EXPERT_FUSIONS.iter().any(|part| lower.contains(part)) || lower.contains("alltoall")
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
        Some(WorkWindow { step, start_ns: inside.first()?.0.max(start), end_ns: inside.last()?.1.min(next_start) })
    });
    windows.collect()
}

/// Samples the compute time at each end of an exchange or a step, and around the last and longest gap before each.
fn busy_curve(compute: &Union, exchanges: &[(Ns, Ns)], windows: &WorkWindows) -> BusySamples {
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
    moments.map(|at_ns| BusySample { at_ns, busy_ns: compute.within(origin, at_ns) }).collect()
}

#[derive(Default)]
struct Tally {
    runs: u32,
    total_ns: Ns,
    steps: usize,
    last_step: Option<i32>,
}

fn kernel_totals(kernels: impl Iterator<Item = Kernel>) -> (KernelTotals, Ns) {
    let mut tallies: FxHashMap<(Sym, Sym, Sym), Tally> = FxHashMap::default();
    let mut last_step = None;
    let mut steps = 0;
    for kernel in kernels {
        let tally = tallies.entry((kind_of(kernel), kernel.input_shapes, kernel.output_shapes)).or_default();
        tally.runs += 1;
        tally.total_ns = tally.total_ns.saturating_add(kernel.dur_ns);
        tally.steps += usize::from(kernel.step > tally.last_step);
        tally.last_step = tally.last_step.max(kernel.step);
        steps += usize::from(kernel.step > last_step);
        last_step = last_step.max(kernel.step);
    }
    let varying = tallies.values().filter(|tally| tally.steps < steps);
    let varying_ns = varying.map(|tally| tally.total_ns).fold(0, Ns::saturating_add);

    let mut kept: BTreeMap<(Sym, Sym, Sym), KernelTotal> = BTreeMap::new();
    let by_time = tallies.into_iter().sorted_by_key(|(key, tally)| (Reverse(tally.total_ns), *key));
    for (place, (key, tally)) in by_time.enumerate() {
        let key = if place < MOST_SHAPED_TOTALS { key } else { (key.0, Sym::NONE, Sym::NONE) };
        let (kind, input_shapes, output_shapes) = key;
        let total = kept.entry(key).or_insert(KernelTotal { kind, input_shapes, output_shapes, runs: 0, total_ns: 0 });
        total.runs += tally.runs;
        total.total_ns = total.total_ns.saturating_add(tally.total_ns);
    }
    (kept.into_values().collect(), varying_ns)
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
