//! The part of a digest that explains one device.

use serde::{Deserialize, Serialize};

use super::shared::*;
use super::{Bound, Category, Layer, MemorySamples, Ns, Statistics, StepKind, Sym, Text, table, words};
use crate::text;

/// What explains one device: idle time, kernels and memory.
#[macro_rules_derive(shareable)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceDigest {
    pub seen: Seen,
    pub switches: Switches,
    pub idle: IdleTimes,
    /// The idle time that leads up to each step but is outside every step's span.
    pub idle_before_steps: IdleTimes,
    pub idle_gaps: IdleGaps,
    pub idle_calls: IdleCalls,
    pub host_totals: HostTotals,
    /// By falling total time.
    pub kernel_groups: KernelGroups,
    pub savings: KernelSavings,
    /// The profiler's own totals by kernel type, by falling time; kept only where there are no kernels.
    pub totals: Statistics,
    pub memory: MemoryDigest,
}

impl DeviceDigest {
    /// Without the kernels outside the steps, such as the end of the step before the capture.
    pub fn groups_in_steps(&self) -> impl Iterator<Item = KernelGroup> + Clone + '_ {
        let has_kinds = self.kernel_groups.step_kind.iter().any(Option::is_some);
        self.kernel_groups.iter().filter(move |group| group.step_kind.is_some() || !has_kinds)
    }

    /// The idle time within the steps and before them.
    pub fn all_idle(&self) -> impl Iterator<Item = IdleTime> + '_ {
        self.idle.iter().chain(self.idle_before_steps.iter())
    }
}

/// What the detail held, so that a rule can tell "nothing wrong" from "not recorded".
#[macro_rules_derive(shareable)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seen {
    /// Calls of the framework or of Python.
    pub framework_calls: bool,
    /// Calls of CANN's own layers.
    pub cann_calls: bool,
    /// The profiler's totals of CANN's calls, without the calls themselves.
    pub cann_totals: bool,
    pub python_calls: bool,
    pub gc_pauses: bool,
    /// Kernels named after the scopes of a MindSpore graph.
    pub graph_scopes: bool,
    /// Device work that names the host call which launched it.
    pub launches: bool,
    pub core_types: bool,
    pub shapes: bool,
    pub pipe_ratios: bool,
    pub blocks: bool,
    pub clock: bool,
}

/// Environment settings that can explain a measured cost. Their values stay out of what is shared.
#[macro_rules_derive(shareable)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Switches {
    /// `ASCEND_LAUNCH_BLOCKING=1`.
    pub launch_blocking: bool,
    /// `ASCEND_GLOBAL_LOG_LEVEL` is 0 (debug) or 1 (info).
    pub verbose_log: bool,
    /// `ACLNN_CACHE_LIMIT` is set below its default.
    pub small_operator_cache: bool,
    /// The allocator's variable has `expandable_segments:True`.
    pub expandable_segments: bool,
}

words! {
    /// Why a device ran neither a kernel nor a collective.
    IdleCause {
        Unknown = "unknown",
        Launch = "launch",
        Sync = "sync",
        Compile = "compile",
        Gc = "gc",
        Data = "data",
        Allocate = "allocate",
        Pause = "pause",
        Profiler = "profiler",
        Copy = "copy",
        Queued = "queued",
        Setup = "setup",
        HostCommunication = "host-communication",
    }
}

impl IdleCause {
    pub fn label(self) -> Text {
        match self {
            IdleCause::Unknown => text!("Unknown", "原因未知"),
            IdleCause::Launch => text!("Slow launching", "下发慢"),
            IdleCause::Sync => text!("Synchronising", "同步"),
            IdleCause::Compile => text!("Compiling", "算子编译"),
            IdleCause::Gc => text!("Garbage collection", "垃圾回收"),
            IdleCause::Data => text!("Loading data", "数据加载"),
            IdleCause::Allocate => text!("Allocating memory", "内存申请与释放"),
            IdleCause::Pause => text!("Other host work", "其他 Host 处理"),
            IdleCause::Profiler => text!("The profiler", "Profiler 自身"),
            IdleCause::Copy => text!("Memory copies", "内存拷贝"),
            IdleCause::Queued => text!("Launched, not yet started", "已下发未执行"),
            IdleCause::HostCommunication => text!("Communication on the host", "Host 侧通信"),
            IdleCause::Setup => text!("Set-up and tear-down", "初始化与收尾"),
        }
    }
}

table! {
    /// The idle time that has one cause. In `idle_time` a step's rows add up to its `free_us`, less a pause;
    /// `idle_before_steps` has what leads up to the step and is in no step's span.
    IdleTime in IdleTimes {
        /// The step.
        step: Option<i32>,
        /// `launch`, `sync`, `compile`, `gc`, `data`, `allocate`, `pause`, `profiler`, `copy`, `queued`, `setup`,
        /// `host-communication` or `unknown`.
        cause: IdleCause,
        /// The idle time.
        idle_ns: Ns => idle_us / 1e3,
        /// The number of gaps that it has a part in.
        gaps: u32,
        /// The number of those parts that last from 10 µs to 10 ms.
        short_gaps: u32,
        /// Their time.
        short_ns: Ns => short_us / 1e3,
        /// The time of the parts that last longer.
        long_ns: Ns => long_us / 1e3,
    }
}

table! {
    /// One of the longest gaps of each cause.
    IdleGap in IdleGaps {
        /// The step.
        step: Option<i32>,
        /// As in `idle_time`.
        cause: IdleCause,
        /// When the device fell idle.
        start_ns: Ns,
        /// The whole gap.
        dur_ns: Ns => dur_us / 1e3,
        /// The part of it that has this cause.
        idle_ns: Ns => idle_us / 1e3,
        /// The kernel or collective that ended it.
        next_name: Sym as Name,
    }
}

table! {
    /// One of the host calls behind the most idle time of each cause, over all steps.
    IdleCall in IdleCalls {
        /// As in `idle_time`.
        cause: IdleCause,
        /// The call that held the host up; for `launch` and `pause`, the one that came late.
        name: Sym as Name,
        /// The framework operator around it.
        op_name: Sym as Name,
        /// The innermost line of the user's Python code around it.
        source: Sym as Frames,
        /// The number of gaps.
        gaps: u32,
        /// Their idle time.
        idle_ns: Ns => idle_us / 1e3,
    }
}

table! {
    /// One of the host calls that take the most time, over the whole capture. Python frames are left out.
    HostTotal in HostTotals {
        /// As in `host_calls`. Layers nest, so do not sum across them.
        layer: Layer,
        /// The call's name.
        name: Sym as Name,
        /// How often it was made.
        calls: u32,
        /// Its time, nested calls included.
        total_ns: Ns => total_us / 1e3,
    }
}

words! {
    /// A unit of an AI Core that works alongside the others.
    Pipe {
        Cube = "cube",
        Vector = "vector",
        Scalar = "scalar",
        /// From the L1 buffer to the cube unit.
        Mte1 = "mte1",
        /// Reads from device memory.
        Mte2 = "mte2",
        /// Writes to device memory.
        Mte3 = "mte3",
        /// Writes the cube unit's results.
        Fixpipe = "fixpipe",
    }
}

table! {
    /// The kernels of one type, shape, data type and category, over all steps of one kind.
    KernelGroup in KernelGroups {
        /// The operator's type, taken from its name where none is recorded.
        op_type: Sym as Name,
        /// What ran it.
        core: Sym as Term,
        /// Tensors split by `;`, dimensions by `,`.
        input_shapes: Sym as Term,
        /// One per input.
        input_dtypes: Sym as Term,
        /// Tensors split by `;`, dimensions by `,`.
        output_shapes: Sym as Term,
        /// Whether this row stands for all of the type's shapes that are not among the 400 costliest groups.
        other_shapes: bool,
        /// The number of kernels.
        runs: u32,
        /// Their time.
        total_ns: Ns => total_us / 1e3,
        /// The median duration.
        p50_ns: Ns => p50_us / 1e3,
        /// The duration that 99% of them stay within.
        p99_ns: Ns => p99_us / 1e3,
        /// The busiest pipe: `cube`, `vector`, `scalar`, `mte1`, `mte2` (reads), `mte3` or `fixpipe` (writes).
        pipe: Option<Pipe>,
        /// The share of the time in which it was busy; from 0.8 it bounds the kernel.
        pipe_ratio: Option<f64>,
        /// For matrix multiplication, convolution and attention, 10^12 operations a second, from the shapes.
        tflops: Option<f64>,
        /// `tflops` as a share of the cube units' peak for the data type.
        peak_ratio: Option<f64>,
        /// As in `kernels`.
        category: Option<Category>,
        /// The kind of step, as this rank alone shows it; NULL outside the steps.
        step_kind: Option<StepKind>,
        /// The module in which the most of their time lies.
        module: Sym as Name,
        /// The line of the model's code there.
        source: Sym as Frames,
        /// The operations of one run; NULL where the shapes do not tell them, as for a padded buffer.
        flops: Option<f64>,
        /// The least that one run reads and writes; NULL likewise.
        bytes: Option<i64>,
        /// `bytes` over the mean duration, in GB/s.
        gbps: Option<f64>,
        /// What sets the least time: `compute`, `memory`, or `latency` for a kernel with too little to do.
        bound: Option<Bound>,
        /// The least time for all its runs, at the peak and the assumed memory bandwidth.
        floor_ns: Option<Ns> => floor_us / 1e3,
    }
    internal {
        /// Whether it multiplies by a layer's weights, which cannot have stayed in the cache.
        reads_weights: Option<bool>,
    }
}

words! {
    /// A way in which kernels take longer than they need to.
    Waste {
        AiCpu = "ai_cpu",
        /// An operator that waits for the input pipeline.
        DataWait = "data_wait",
        Unfused = "unfused",
        Format = "format",
        Cast = "cast",
        Unaligned = "unaligned",
        Blocks = "blocks",
        Underused = "underused",
        Clock = "clock",
        SyncBatchNorm = "sync_batch_norm",
        Scalar = "scalar",
        /// Calls that take many times as long as others with the same shapes.
        Erratic = "erratic",
    }
}

table! {
    /// Device time that one change could save, over all steps of one kind. No time is in two rows' `saving_us`.
    KernelSaving in KernelSavings {
        /// `ai_cpu`, `data_wait`, `unfused`, `format`, `cast`, `unaligned`, `blocks`, `underused`, `scalar`,
        /// `erratic`, `clock` or `sync_batch_norm`.
        kind: Waste,
        /// The operator's type, or the name of an unfused sequence.
        op_type: Sym as Name,
        /// The input shapes; of a sequence, those of its longest kernel. NULL for the sum of a type's smaller rows.
        input_shapes: Sym as Term,
        /// One per input.
        input_dtypes: Sym as Term,
        /// The number of kernels or sequences.
        runs: u32,
        /// Their time.
        total_ns: Ns => total_us / 1e3,
        /// The estimated saving.
        saving_ns: Ns => saving_us / 1e3,
        /// What was found: TFLOPS for `unaligned`, the block count for `blocks`, the busiest pipe's ratio for
        /// `underused` and `scalar`, µs for `erratic`, MHz for `clock`, the number of kernels for `unfused`.
        measured: Option<f64>,
        /// What it is held against: aligned shapes' TFLOPS, the core count, a bound pipe's ratio, the next pipe's,
        /// a quick call's µs, the rated MHz.
        expected: Option<f64>,
        /// When the run with the largest saving started.
        start_ns: Ns,
        /// How long that run took.
        dur_ns: Ns => dur_us / 1e3,
        /// The category of that run.
        category: Option<Category>,
        /// Its module.
        module: Sym as Name,
        /// Its line of the model's code.
        source: Sym as Frames,
        /// As in `kernel_groups`.
        step_kind: Option<StepKind>,
    }
}

/// A device's memory over the capture.
#[macro_rules_derive(shareable)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MemoryDigest {
    /// The framework's pool, where it was recorded.
    pub pool: Option<Pool>,
    /// The most that the whole process held.
    pub process_bytes: Option<i64>,
    /// The pools' and the process's samples, thinned so that peaks and troughs survive; by component, then time.
    pub curves: MemorySamples,
    pub steps: MemorySteps,
    /// By falling size.
    pub owners: MemoryOwners,
    /// By falling size.
    pub components: MemoryComponents,
}

/// The caching allocator from which tensors come.
#[macro_rules_derive(shareable)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pool {
    #[custom(Term)]
    pub component: Sym,
    pub peak_allocated_bytes: i64,
    pub peak_ns: Ns,
    pub peak_reserved_bytes: Option<i64>,
    /// What tensors stay within for nine tenths of the time and of the samples.
    pub usual_allocated_bytes: i64,
    /// How much the reserved total rose during the capture.
    pub reserved_growth_bytes: i64,
    /// The most that the process held beyond all of its pools.
    pub outside_bytes: Option<i64>,
}

table! {
    /// The memory that tensors held during one step.
    MemoryStep in MemorySteps {
        /// The step.
        step: Option<i32>,
        /// The least.
        floor_bytes: i64 => floor_mb / 1e6,
        /// The most.
        peak_bytes: i64 => peak_mb / 1e6,
        /// The most that the pool had taken from the device.
        reserved_bytes: Option<i64> => reserved_mb / 1e6,
    }
}

table! {
    /// One operator's allocations that were alive at the pool's peak.
    MemoryOwner in MemoryOwners {
        /// The operator; NULL for the rest, mostly what was allocated before the capture, such as weights.
        name: Sym as Name,
        /// The number of allocations.
        allocations: Option<u32>,
        /// Their size.
        bytes: i64 => size_mb / 1e6,
    }
}

table! {
    /// The most device memory that one component held.
    MemoryComponent in MemoryComponents {
        /// As in `memory`.
        component: Sym as Term,
        /// Whether the component is a CANN module's share of the process.
        is_module: bool,
        /// The most that its tensors held.
        allocated_bytes: Option<i64> => allocated_mb / 1e6,
        /// The most that it had taken from the device.
        reserved_bytes: Option<i64> => reserved_mb / 1e6,
    }
}
