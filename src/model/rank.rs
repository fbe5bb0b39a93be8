//! One device of one process, and where and how it was captured.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::*;

/// All that is known about one rank: the small part that always stays in memory, and the detail that may be read again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub rank: Rank,
    pub detail: Detail,
}

impl Profile {
    /// Whether anything computed or communicated.
    pub fn has_device_work(&self) -> bool {
        !(self.detail.kernels.is_empty() && self.rank.collectives.is_empty() && self.rank.steps.is_empty())
    }

    /// After host calls were left out: other tables name them by their rows.
    pub fn renumber_host_calls(&mut self) {
        let calls = &mut self.detail.host_calls;
        let old_ids = std::mem::replace(&mut calls.id, (0..).take(calls.start_ns.len()).collect());
        self.call_references().for_each(|id| *id = id.and_then(|id| Some(old_ids.binary_search(&id).ok()? as u32)));
    }

    /// Every cell that can name a host call.
    pub fn call_references(&mut self) -> impl Iterator<Item = &mut Option<u32>> {
        let (kernels, collectives) = (&mut self.detail.kernels, &mut self.rank.collectives);
        let columns = [
            &mut kernels.launch_id,
            &mut kernels.operator_id,
            &mut collectives.launch_id,
            &mut collectives.operator_id,
            &mut self.detail.tasks.launch_id,
            &mut self.detail.tasks.operator_id,
        ];
        columns.into_iter().flatten()
    }
}

/// An environment variable that marks a capture as simulated.
pub const SIMULATED_VARIABLE: &str = "NPULENS_SIMULATED";

/// Where and how a rank was captured.
#[macro_rules_derive(shareable)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Meta {
    /// The rank as the capture records it.
    pub recorded_rank: Option<u32>,
    pub device: Option<u32>,
    /// The host's name, or its id where only that is recorded.
    #[custom(Host)]
    pub host: Option<String>,
    /// The capture's folder within what was dropped.
    #[custom(Folder)]
    pub folder: String,
    /// The pipeline stage, recorded or derived.
    pub stage: Option<u32>,
    pub platform: Platform,
    pub chip: Chip,
    pub framework: Option<Framework>,
    pub settings: CaptureSettings,
    pub graph_strategy: Option<GraphStrategy>,
    pub parallel_sizes: Option<ParallelSizes>,
    /// Recorded environment variables; the empty text means unset.
    #[custom(Environment)]
    pub environment: BTreeMap<String, String>,
    /// For each kind of data that the rank has, the file or folder that it came from.
    #[custom(Path)]
    pub sources: BTreeMap<DataKind, String>,
}

impl Meta {
    /// A GPU has none of Ascend's counters and settings.
    pub fn is_gpu(&self) -> bool {
        self.platform != Platform::Ascend
    }
}

words! {
    /// What kind of thing was opened, which decides how missing data could be had.
    InputKind { Profile = "profile", GpuTrace = "gpu-trace", Snapshot = "snapshot", OpResults = "op-results", }
}

impl InputKind {
    pub fn of(ranks: &[Rank]) -> InputKind {
        match ranks.first() {
            Some(rank) if !rank.op_runs.is_empty() => InputKind::OpResults,
            _ if ranks.iter().all(|rank| !rank.snapshots.is_empty() && rank.meta.sources.is_empty()) => {
                InputKind::Snapshot
            }
            Some(rank) if rank.meta.is_gpu() => InputKind::GpuTrace,
            _ => InputKind::Profile,
        }
    }
}

words! {
    /// The software stack that drove the device.
    Platform { Ascend = "ascend", Cuda = "cuda", Rocm = "rocm", }
}

words! {
    /// A kind of data that a capture may or may not hold.
    DataKind {
        Steps = "steps",
        Kernels = "kernels",
        Tasks = "tasks",
        HostCalls = "host_calls",
        Collectives = "collectives",
        CommTasks = "comm_tasks",
        Links = "links",
        Memory = "memory",
        Allocations = "allocations",
        StaticMemory = "static_memory",
    }
}

words! {
    /// The framework whose profiler made the capture.
    Framework { PyTorch = "pytorch", MindSpore = "mindspore", }
}

/// The device's hardware, as far as it is recorded.
#[macro_rules_derive(shareable)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Chip {
    /// Such as `Ascend910B`.
    #[custom(Term)]
    pub name: Option<String>,
    pub cube_cores: Option<u32>,
    pub vector_cores: Option<u32>,
    /// The rated AI Core clock.
    pub mhz: Option<u32>,
}

/// The profiler's options, as far as they are recorded.
#[macro_rules_derive(shareable)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CaptureSettings {
    /// 0, 1 or 2.
    pub level: Option<u8>,
    pub record_shapes: Option<bool>,
    pub profile_memory: Option<bool>,
    pub with_stack: Option<bool>,
    pub with_modules: Option<bool>,
    /// Whether L2 cache counters were read for each kernel.
    pub l2_cache: Option<bool>,
    #[custom(Term)]
    pub cann_version: Option<String>,
}

/// The parallel strategy that a graph-mode job recorded.
#[macro_rules_derive(shareable)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GraphStrategy {
    /// `stand_alone`, `data_parallel`, `auto_parallel`, `semi_auto_parallel`…; may be empty.
    #[custom(Term)]
    pub parallel_type: String,
    /// 0 where it is missing.
    pub stages: u32,
}

/// The parallel sizes that a training framework recorded; a size that it leaves out is 1.
#[macro_rules_derive(shareable)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
pub struct ParallelSizes {
    pub tensor: u32,
    pub pipeline: u32,
    pub data: u32,
    pub context: u32,
    pub expert: u32,
    pub world: Option<u32>,
}
