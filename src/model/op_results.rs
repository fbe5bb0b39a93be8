//! The results of `msprof op`, which measures single kernels core by core. They have no start times.

use super::{Ns, Sym, table, words};

table! {
    /// One kernel as `msprof op` measured it once.
    OpRun in OpRuns {
        /// Its number within the rank, from 0.
        run: u32,
        /// Which result folder it is of, from 1 for the oldest.
        round: u32,
        /// The folder of its tables.
        folder: Sym as Folder,
        /// The kernel's name; NULL if the run failed.
        name: Sym as Name,
        /// `vector`, `cube`, `mix` or `AiCore`.
        kind: Sym as Term,
        /// The device.
        device: Option<u32>,
        /// How long it took, its dispatch included.
        dur_ns: Option<Ns> => dur_us / 1e3,
        /// The number of blocks that the work was cut into.
        blocks: Option<u32>,
        /// Blocks on the vector cores, for a mix kernel.
        mix_blocks: Option<u32>,
        /// The clock during the run, in MHz.
        mhz: Option<u32>,
        /// The rated clock, in MHz.
        rated_mhz: Option<u32>,
        /// Whether the tool recorded nothing, as when the kernel or its program fails.
        failed: bool,
    }
}

table! {
    /// One core's part in a run of `op_runs`. The counters follow under the vendor's names; KB and GB are powers of two.
    OpCore in OpCores {
        /// The kernel's name.
        name: Sym as Name,
        /// The `run` in `op_runs`.
        run: u32,
        /// The block.
        block: u32,
        /// The core within the block: `cube0`, `vector0` or `vector1`.
        core: Sym as Term,
    }
    internal {
        /// Its row in the rank's counters.
        counter_row: Option<u32>,
    }
}

words! {
    /// What sets the pace of a kernel that was measured core by core.
    OpLimit { Latency = "latency", Compute = "compute", Memory = "memory", Scalar = "scalar", }
}

table! {
    /// What bounds one run of `op_runs`.
    OpBound in OpBounds {
        /// The `run` in `op_runs`.
        run: u32,
        /// The kernel's name.
        name: Sym as Name,
        /// The number of cores that it ran on.
        cores: u32,
        /// `compute`, `memory`, `scalar` or `latency`.
        bound: OpLimit,
        /// The busiest pipe, such as `aiv_mte2`.
        pipe: Sym as Term,
        /// The share of the time in which it is busy; the mean over the cores.
        pipe_ratio: f64,
        /// For a pipe to or from device memory, its bandwidth over one core's limit.
        bandwidth_ratio: Option<f64>,
        /// The slowest core's time over the mean of the cores of its kind.
        imbalance_ratio: Option<f64>,
        /// The share of the L2 cache's accesses that hit.
        l2_hit_ratio: Option<f64>,
        /// The share of the time in which vector instructions wait for a bank or another resource.
        conflict_ratio: Option<f64>,
    }
}
