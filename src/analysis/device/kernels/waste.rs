//! What is wrong with one kernel, and the share of its time that a fix would save.

use super::groups::{Group, Grouped};
use super::role::Role;
use crate::analysis::stats;
use crate::model::{Chip, Kernel, Ns, Pipe, Strings, Waste};

/// An AI Core kernel for the same work is taken to need a fifth of the AI CPU's time.
pub const AI_CPU_SAVING: f64 = 0.8;
/// Fetching a batch that is ready takes no longer than this; the rest is waiting for it.
pub const FETCH_NS: Ns = 1_000_000;
/// Where a fix removes only some of the work, it is taken to save this share of it.
pub const PARTIAL_SAVING: f64 = 0.5;
/// A pipe that is busy for this share of a kernel's time bounds it.
pub const BOUND_RATIO: f64 = 0.8;
/// A kernel whose busiest pipe stays below this leaves the core waiting.
pub const UNDERUSED_RATIO: f64 = 0.4;
/// A shorter kernel's time goes into starting and ending, whatever its tiling.
pub const TUNABLE_NS: Ns = 50_000;
/// From this many operations per element moved, the cube unit and not memory sets a multiplication's pace.
pub const COMPUTE_BOUND_INTENSITY: f64 = 400.0;
/// The share of the peak that aligned multiplications are taken to reach where the rank has none to show it.
pub const ALIGNED_PEAK_RATIO: f64 = 0.7;
/// An unaligned multiplication that reaches this share of the aligned rate is not held back by its shape.
pub const FAST_ENOUGH_RATIO: f64 = 0.8;

pub(super) struct Diagnosis {
    pub kind: Waste,
    pub share: f64,
    /// What was found, and what it is held against.
    pub measured: Option<(f64, f64)>,
}

pub(super) struct Examiner<'a> {
    pub chip: &'a Chip,
    /// The rate of aligned multiplications in TFLOPS, for 16-bit values.
    pub aligned_tflops: Option<f64>,
}

impl Examiner<'_> {
    /// The first fault that applies.
    pub fn diagnose(&self, kernel: &Kernel, group: &Group, strings: &Strings) -> Option<Diagnosis> {
        let plain = |kind, share| Some(Diagnosis { kind, share, measured: None });
        let core = &strings[kernel.core];
        match group.role {
            Role::Communication => None,
            Role::NextBatch => plain(Waste::DataWait, 1.0 - FETCH_NS as f64 / kernel.dur_ns.max(FETCH_NS) as f64),
            _ if is_ai_cpu(core) => plain(Waste::AiCpu, AI_CPU_SAVING),
            Role::Format => plain(Waste::Format, PARTIAL_SAVING),
            Role::Cast => plain(Waste::Cast, PARTIAL_SAVING),
            _ if group.summary.p50_ns < TUNABLE_NS => None,
            _ => self.unaligned(group).or_else(|| self.uneven(kernel, core, group)).or_else(|| underused(group)),
        }
    }

    fn unaligned(&self, group: &Group) -> Option<Diagnosis> {
        let (tflops, speed) = compute_bound_matmul(group, false)?;
        let expected = self.aligned_tflops? * speed;
        let diagnosis =
            Diagnosis { kind: Waste::Unaligned, share: 1.0 - tflops / expected, measured: Some((tflops, expected)) };
        (tflops < FAST_ENOUGH_RATIO * expected).then_some(diagnosis)
    }

    /// Blocks run in waves, one on each core; the cores without a block in the last wave wait.
    fn uneven(&self, kernel: &Kernel, core: &str, group: &Group) -> Option<Diagnosis> {
        let cores = match core {
            "AI_CORE" | "MIX_AIC" => self.chip.cube_cores?,
            "AI_VECTOR_CORE" | "MIX_AIV" => self.chip.vector_cores?,
            _ => return None,
        };
        let (blocks, cores) = (f64::from(kernel.blocks.filter(|&it| it > 0)?), f64::from(cores.max(1)));
        let waiting = 1.0 - blocks / ((blocks / cores).ceil() * cores);
        // More cores do not widen the path to memory, once half of them are pulling.
        let on_memory = matches!(group.summary.pipe, Some(Pipe::Mte2 | Pipe::Mte3 | Pipe::Fixpipe));
        let memory_bound = on_memory && group.summary.pipe_ratio >= Some(BOUND_RATIO) && blocks >= cores / 2.0;
        let diagnosis =
            Diagnosis { kind: Waste::Blocks, share: waiting * PARTIAL_SAVING, measured: Some((blocks, cores)) };
        (waiting > 1.0 - BOUND_RATIO && !memory_bound).then_some(diagnosis)
    }
}

/// Whether a type runs on the AI CPU for want of an AI Core kernel.
pub fn falls_back(core: &str, op_type: &str) -> bool {
    is_ai_cpu(core) && !matches!(Role::of(op_type), Role::Communication | Role::NextBatch)
}

pub(super) fn is_ai_cpu(core: &str) -> bool {
    matches!(core, "AI_CPU" | "AICPU")
}

fn underused(group: &Group) -> Option<Diagnosis> {
    let ratio = group.summary.pipe_ratio.filter(|&ratio| ratio < UNDERUSED_RATIO)?;
    let share = (1.0 - ratio / BOUND_RATIO) * PARTIAL_SAVING;
    Some(Diagnosis { kind: Waste::Underused, share, measured: Some((ratio, BOUND_RATIO)) })
}

/// The group's TFLOPS and its data type's relative speed.
fn compute_bound_matmul(group: &Group, aligned: bool) -> Option<(f64, f64)> {
    let fits = |it: &super::flops::Arithmetic| it.aligned == aligned && it.intensity >= COMPUTE_BOUND_INTENSITY;
    let arithmetic = group.arithmetic.filter(|it| group.role == Role::MatMul && fits(it))?;
    group.summary.tflops.zip(arithmetic.speed)
}

/// What aligned shapes reach on this very device, or else a share of its peak.
pub(super) fn aligned_tflops(kernels: &Grouped) -> Option<f64> {
    let (mut work, mut time) = (0.0, 0.0);
    for group in &kernels.groups {
        if let Some((tflops, speed)) = compute_bound_matmul(group, true) {
            work += tflops / speed * group.summary.total_ns as f64;
            time += group.summary.total_ns as f64;
        }
    }
    stats::ratio(work, time).or(kernels.peak_rate.map(|peak| peak / 1e3 * ALIGNED_PEAK_RATIO))
}
