//! The most that a device can compute and move, and from that the least time of each group of kernels.

use crate::analysis::stats;
use crate::model::{Bound, Detail, Kernel, KernelGroup, KernelGroups, Meta, Ns, Roofs};

/// A cube unit multiplies and adds a 16 × 16 × 16 block of 16-bit values in each cycle.
const OPERATIONS_PER_CYCLE: f64 = 2.0 * 4096.0;
/// How many kernels are asked for the device's cores and clock.
const CLOCK_WITNESSES: usize = 64;
/// Starting and ending a kernel takes about this long, however little it does.
pub const MIN_KERNEL_NS: f64 = 2_000.0;
/// The L2 cache is at most this many times as fast as the memory.
pub const L2_SPEEDUP: f64 = 5.0;
/// Operations a byte from which arithmetic takes longer than memory, on a chip whose peak is not known.
const USUAL_RIDGE: f64 = 200.0;

/// The peak in TFLOPS below which a chip is taken to be of this class, its memory's GB/s and its L2 cache in MB.
const ASCEND_CLASSES: [(f64, f64, f64); 5] = [
    (15.0, 51.0, 4.0),               // 310B
    (100.0, 200.0, 17.0),            // 310P
    (280.0, 800.0, 101.0),           // 910B4
    (370.0, 1_750.0, 201.0),         // 910B1 to B3, A3
    (f64::INFINITY, 1_600.0, 134.0), // 950
];
const USUAL_CLASS: usize = 3;

/// Part of a GPU's name, and from its data sheet the dense 16-bit TFLOPS, the memory's GB/s and the last cache in MB.
const GPUS: [(&str, f64, f64, f64); 9] = [
    ("H100 PCIe", 756.0, 2_000.0, 52.0),
    ("H100 80GB", 989.0, 3_350.0, 52.0),
    ("H200", 989.0, 4_800.0, 52.0),
    ("A100-SXM4-80GB", 312.0, 2_039.0, 42.0),
    ("A100 80GB", 312.0, 1_935.0, 42.0),
    ("A100", 312.0, 1_555.0, 42.0),
    ("V100-PCIE", 112.0, 900.0, 6.0),
    ("V100", 125.0, 900.0, 6.0),
    ("MI300X", 1_307.0, 5_300.0, 268.0),
];

/// The peak for 16-bit values, in operations per nanosecond.
pub(super) fn peak_rate(meta: &Meta, detail: &Detail) -> Option<f64> {
    if meta.is_gpu() {
        return gpu(meta).map(|(_, tflops, ..)| tflops * 1e3);
    }
    let recorded = meta.chip.cube_cores.zip(meta.chip.mhz).map(|(cores, mhz)| f64::from(cores) * f64::from(mhz) / 1e3);
    let cycles_per_ns = recorded.or_else(|| cycles_from_counters(detail))?;
    (cycles_per_ns > 0.0).then_some(cycles_per_ns * OPERATIONS_PER_CYCLE)
}

fn gpu(meta: &Meta) -> Option<(&str, f64, f64, f64)> {
    let name = meta.chip.name.as_deref()?;
    GPUS.into_iter().find(|(part, ..)| name.contains(part))
}

/// Cube utilisation is 100 · cycles / (cores · clock · duration), so it records cores · clock too.
fn cycles_from_counters(detail: &Detail) -> Option<f64> {
    let counters = &detail.counters;
    let (cycles, percent) = (counters.position("aic_total_cycles")?, counters.position("cube_utilization")?);
    let witness = |kernel: Kernel| {
        let percent = counters.get(percent, kernel.counter_row).filter(|percent| (10.0..=100.0).contains(percent))?;
        stats::ratio(100.0 * counters.get(cycles, kernel.counter_row)?, percent * kernel.dur_ns as f64)
    };
    stats::median(detail.kernels.iter().filter_map(witness).take(CLOCK_WITNESSES))
}

/// Chips of one peak come with different memory, so a class is ruled out where large tensors move faster than it can.
pub(in crate::analysis) fn assumed_roofs(meta: &Meta, peak_rate: Option<f64>, groups: &KernelGroups) -> Roofs {
    let peak_tflops = peak_rate.map(|rate| rate / 1e3);
    if meta.is_gpu() {
        let (memory_gbps, l2_mb) = gpu(meta).map(|(_, _, gbps, l2_mb)| (gbps, l2_mb)).unzip();
        return Roofs { peak_tflops, memory_gbps, l2_mb };
    }
    let usual = ASCEND_CLASSES[USUAL_CLASS];
    let class = peak_tflops.and_then(|peak| ASCEND_CLASSES.into_iter().find(|class| peak < class.0)).unwrap_or(usual);
    let large = groups.iter().filter(|group| group.bytes.is_some_and(|bytes| bytes as f64 > 2e6 * usual.2));
    let is_faster = class.1 < usual.1 && stats::median(large.filter_map(|group| group.gbps)) > Some(class.1);
    let (_, gbps, l2_mb) = if is_faster { usual } else { class };
    Roofs { peak_tflops, memory_gbps: Some(gbps), l2_mb: Some(l2_mb) }
}

/// Sets each group's bound and floor.
pub(in crate::analysis) fn apply(groups: &mut KernelGroups, roofs: Roofs) {
    for row in 0..groups.len() {
        let (bound, floor_ns) = limit(&groups.get(row), roofs).unzip();
        (groups.bound[row], groups.floor_ns[row]) = (bound, floor_ns.flatten());
    }
}

fn limit(group: &KernelGroup, roofs: Roofs) -> Option<(Bound, Option<Ns>)> {
    let (bytes, runs) = (group.bytes? as f64, f64::from(group.runs));
    let run_ns = stats::ratio(group.total_ns as f64, runs)?;
    let memory_ns = stats::ratio(bytes, roofs.memory_gbps?)?;
    let compute_ns = match (group.peak_ratio, group.flops) {
        (Some(ratio), _) => ratio * run_ns,
        (None, Some(flops)) if flops / bytes >= USUAL_RIDGE => return Some((Bound::Compute, None)),
        _ => 0.0,
    };
    let bound = match compute_ns.max(memory_ns) {
        ..MIN_KERNEL_NS => Bound::Latency,
        _ if compute_ns >= memory_ns => Bound::Compute,
        _ => Bound::Memory,
    };
    // What fits in the cache may still lie there, but not a layer's weights: all other layers have run since.
    let may_be_cached = bytes <= roofs.l2_mb? * 1e6 && (group.reads_weights != Some(true) || run_ns < memory_ns);
    let moving_ns = if may_be_cached { memory_ns / L2_SPEEDUP } else { memory_ns };
    let floor_ns = compute_ns.max(moving_ns).max(MIN_KERNEL_NS).min(run_ns);
    Some((bound, Some((floor_ns * runs) as Ns)))
}
