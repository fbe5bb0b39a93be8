//! What is kept of a rank's detail, so that the analyses never need the detail itself.

use serde::{Deserialize, Serialize};

use super::shared::*;
use super::{DeviceDigest, IncompleteSteps, Ns, OpBounds, StructureDigest, WorkDigest};

/// Derived from a rank's detail when it is imported.
#[macro_rules_derive(shareable)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Digest {
    #[custom(Number)]
    pub kernel_count: u64,
    #[custom(Number)]
    pub task_count: u64,
    #[custom(Number)]
    pub host_call_count: u64,
    /// The SQL names of the kernels' counters.
    #[custom(Term)]
    pub counter_columns: Vec<String>,
    /// The earliest start and latest end of anything recorded.
    pub extent: Option<(Ns, Ns)>,
    /// For each collective, by row, how it lies against the kernels; empty without a kernel table.
    pub overlaps: Vec<CollectiveOverlap>,
    /// By step.
    pub incomplete: IncompleteSteps,
    pub work: WorkDigest,
    pub device: DeviceDigest,
    pub structure: StructureDigest,
    pub op_bounds: OpBounds,
}

/// How one collective lies against the rank's kernels.
#[macro_rules_derive(shareable)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CollectiveOverlap {
    /// Its time with no kernel running.
    pub exposed_ns: Ns,
    /// The time in which its SDMA copies ran under matrix multiplications, which compete with it for memory bandwidth.
    pub under_matmul_ns: Ns,
}
