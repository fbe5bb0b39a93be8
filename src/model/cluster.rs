//! What cross-rank analysis takes from each rank and from the user, and the tables that it gives back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::shared::*;
use super::{GroupId, Ns, ParallelSizes, Rank, RankBudgetLine, Sym, table, words};

/// A rank's work between its collectives, and its kernel totals.
#[macro_rules_derive(shareable)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkDigest {
    /// The pipeline stage as imported, before `meta.stage` is derived.
    pub recorded_stage: Option<u32>,
    /// Empty without a kernel table.
    pub windows: WorkWindows,
    /// Empty without a kernel table.
    pub busy: BusySamples,
    pub fused: FusedKernels,
    /// Fused kernels are left out.
    pub kernels: KernelTotals,
    /// The number of steps that `kernels` covers; `windows` may since have been narrowed to fewer.
    pub totalled_steps: Option<u32>,
    /// Only in summary bundles of the first release, whose `windows` have no hashes of shapes: the time of kernels
    /// whose type and shapes do not occur in every step.
    pub varying_ns: Ns,
    pub experts: ExpertRuns,
    pub copies: CopyTotals,
}

table! {
    /// The device work of one step.
    WorkWindow in WorkWindows {
        /// The step's number.
        step: Option<i32>,
        /// When its first work began.
        start_ns: Ns,
        /// When its last work ended.
        end_ns: Ns,
        /// How long its dense kernels took, over what the same shapes typically take on this rank.
        pace: Option<f64>,
        /// The median of that over the types of kernel, so that no one type decides it.
        general_pace: Option<f64>,
        /// Equal on ranks whose matrix multiplications and attention had equal shapes; NULL without shapes.
        shapes_hash: Option<u32>,
        /// The same for the experts' kernels.
        expert_shapes_hash: Option<u32>,
    }
}

words! {
    /// What a kernel's time depends on.
    KernelClass {
        /// Its shapes.
        Dense = "dense",
        /// The lengths of the sequences, which a cache or packing hides from its shapes.
        Attention = "attention",
        /// The tokens routed to this rank, which padding hides from its shapes.
        Experts = "experts",
    }
}

table! {
    /// One pass through the experts that a rank holds of one layer.
    ExpertRun in ExpertRuns {
        /// The step's number.
        step: Option<i32>,
        /// The layer, from 0.
        layer: u32,
        /// When its first kernel started.
        start_ns: Ns,
        /// When its last kernel ended.
        end_ns: Ns,
        /// The time of its kernels.
        time_ns: Ns,
    }
}

table! {
    /// One point of the curve of compute time so far. It is exact around collectives, steps and long gaps.
    BusySample in BusySamples {
        /// The moment.
        at_ns: Ns,
        /// How long kernels had run by then.
        busy_ns: Ns,
        /// The part of that in attention; NULL where there is none.
        attention_ns: Option<Ns>,
        /// The part in the experts' kernels; NULL where there are none.
        experts_ns: Option<Ns>,
    }
}

table! {
    /// One run of a kernel that communicates, and so waits for other ranks.
    FusedKernel in FusedKernels {
        /// The operator's type.
        op_type: Sym as Name,
        /// NULL where shapes are not recorded.
        input_shapes: Sym as Term,
        /// When it started.
        start_ns: Ns,
        /// How long it ran.
        dur_ns: Ns,
    }
}

table! {
    /// All runs of one kind of kernel.
    KernelTotal in KernelTotals {
        /// The operator's type, or its name where no type is recorded.
        kind: Sym as Name,
        /// NULL where shapes are not recorded, and for the rest of a type with many shapes.
        input_shapes: Sym as Term,
        /// NULL likewise.
        output_shapes: Sym as Term,
        /// The number of runs.
        runs: u32,
        /// Their total time.
        total_ns: Ns,
        /// What their time depends on.
        class: Option<KernelClass>,
        /// The time of one run without outliers, at a `pace` of 1.
        typical_ns: Option<Ns>,
        /// Time beyond that which a neighbouring run of the class shares, as more data causes and noise does not.
        sustained_ns: Option<Ns>,
    }
}

table! {
    /// All copies between the cards of a host whose sizes lie within one power of two.
    CopyTotal in CopyTotals {
        /// The binary logarithm of their size.
        size_class: u32,
        /// Whether their sizes are multiples of 512 bytes.
        aligned: bool,
        /// The number of copies.
        copies: i64,
        /// Their total size.
        bytes: i64,
        /// Their total time.
        time_ns: Ns,
    }
}

/// What the user states about the job where the capture does not say, or says wrongly.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(default)]
pub struct Hints {
    /// How many ranks the job has.
    pub world_size: Option<u32>,
    /// How many members a group has, by its id in decimal.
    pub group_sizes: BTreeMap<String, u32>,
    /// The parallel sizes, with ranks in Megatron's order: tensor, context, data, pipeline.
    pub layout: Option<ParallelSizes>,
    /// The bandwidth of a device's memory, for the roofline.
    pub memory_gbps: Option<f64>,
}

/// What the join of all ranks found out about one of them. It is derived again whenever a job is opened.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Joined {
    pub budget: Vec<RankBudgetLine>,
    pub memberships: Vec<Membership>,
    pub blame: BlameSteps,
    pub clock: Clocks,
    /// By row of the digest's `fused`.
    pub fused: Vec<FusedWait>,
    pub expert_load: ExpertLoads,
}

impl Rank {
    /// Takes out what a join found, here and in the columns that SQL shows beside recorded ones. It depends on which
    /// other ranks are open and on what the user stated, so it is never stored.
    pub fn forget_join(&mut self) {
        let (collectives, steps) = (&mut self.collectives, &mut self.steps);
        let splits =
            [&mut collectives.wait_ns, &mut collectives.transfer_ns, &mut steps.wait_ns, &mut steps.transfer_ns];
        splits.into_iter().for_each(|column| column.fill(None));
        collectives.last_rank.fill(None);
        self.meta.stage = self.digest.work.recorded_stage;
        self.joined = Joined::default();
    }
}

/// How long one run of a kernel that communicates waited for other ranks. The rest of it is transfer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FusedWait {
    pub wait_ns: Ns,
    /// Whether all members were captured. Otherwise the wait is what the run took beyond the shortest like it.
    pub matched: bool,
}

table! {
    /// The experts that one rank holds of one layer, in one step.
    ExpertLoad in ExpertLoads {
        /// The step's number.
        step: Option<i32>,
        /// The layer, from 0.
        layer: u32,
        /// Time in the grouped matrix multiplications and the kernels between them, over all passes.
        experts_ns: Ns => experts_us / 1e3,
        /// Waiting in the dispatch or all-to-all before them; with ranks absent, a dispatch's time beyond the shortest.
        dispatch_wait_ns: Option<Ns> => dispatch_wait_us / 1e3,
        /// Waiting in the combine or all-to-all after them, likewise.
        combine_wait_ns: Option<Ns> => combine_wait_us / 1e3,
    }
}

/// A group that a rank is in, with what all ranks' files say about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Membership {
    pub id: GroupId,
    pub name: Option<String>,
    pub role: Option<String>,
    pub role_inferred: bool,
    pub position: Option<u32>,
    pub size: Option<u32>,
    /// Whether all members were captured.
    pub complete: bool,
}

table! {
    /// One step of one rank, beside its peers: the other ranks of its pipeline stage.
    BlameStep in BlameSteps {
        /// The step's number.
        step: Option<i32>,
        /// The part of its `exposed_comm_us` spent waiting for other ranks; NULL where the step has no `wait_us`.
        exposed_wait_ns: Option<Ns> => exposed_wait_us / 1e3,
        /// Exposed waiting of other ranks, summed, that leads back to this one; NULL unless one of its groups is complete.
        caused_wait_ns: Option<Ns> => caused_wait_us / 1e3,
        /// Time in kernels, without those that communicate.
        compute_ns: Ns => compute_us / 1e3,
        /// The mean of that over its peers.
        peer_compute_ns: Option<Ns> => peer_compute_us / 1e3,
        /// Time in which the device neither computed nor waited for a collective.
        host_gap_ns: Ns => host_gap_us / 1e3,
        /// The mean of that over its peers.
        peer_host_gap_ns: Option<Ns> => peer_host_gap_us / 1e3,
    }
}

table! {
    /// The clock of one rank, estimated from the ends of collectives.
    Clock in Clocks {
        /// The rank whose clock it is compared with.
        reference_rank: u32,
        /// How far it is ahead of that one: subtract this from `start_ns` to compare ranks.
        offset_ns: Ns,
        /// How far the end of a collective then typically lies from that on the other ranks.
        residual_ns: Ns => residual_us / 1e3,
    }
}
