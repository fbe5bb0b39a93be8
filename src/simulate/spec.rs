//! What to simulate.

use super::Fault;
use crate::model::Ns;

const MAX_RANKS: u64 = 16_384;
const MAX_RANKS_PER_HOST: u32 = 16;
const MAX_MICRO_BATCHES: u32 = 4_096;
const MAX_KERNELS_PER_RANK: u64 = 20_000_000;
const MAX_STACK_DEPTH: u32 = 64;
const MAX_NOISE: f64 = 0.25;
const MAX_CLOCK_OFFSET_NS: Ns = 24 * 3_600 * 1_000_000_000;
/// Keeps the pipeline's bubble at 6% of the step.
const MICRO_BATCHES_PER_BOUNDARY: u32 = 16;

/// A transformer training job. Ranks are in Megatron order: tensor first, then data, then pipeline.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub seed: u64,
    pub data: u32,
    pub tensor: u32,
    pub pipeline: u32,
    /// `None` takes enough to keep the pipeline's bubble small.
    pub micro_batches: Option<u32>,
    pub steps: u32,
    /// Per rank. It sets the number of layers, so it is met to within one layer of every micro-batch.
    pub kernels_per_step: u32,
    pub ranks_per_host: u32,
    /// The standard deviation of each kernel's and host call's time, as a share of it.
    pub noise: f64,
    /// Each host's clock is off by up to this much, either way.
    pub clock_offset_ns: Ns,
    /// Run gradient communication beside the backward pass.
    pub overlap: bool,
    /// Pipeline traffic as `batchSendRecv` rather than `send` and `receive`.
    pub batched_p2p: bool,
    /// Record the parallel sizes, and each group's role and members.
    pub metadata: bool,
    pub step_marks: bool,
    pub host_calls: bool,
    /// Python frames recorded around each operator; they make most of a real trace's size.
    pub stack_depth: u32,
    pub counters: bool,
    pub comm_tasks: bool,
    pub memory: bool,
    pub faults: Vec<Fault>,
}

impl Default for Spec {
    fn default() -> Self {
        Spec {
            seed: 1,
            data: 2,
            tensor: 1,
            pipeline: 1,
            micro_batches: None,
            steps: 3,
            kernels_per_step: 200,
            ranks_per_host: 8,
            noise: 0.03,
            clock_offset_ns: 0,
            overlap: true,
            batched_p2p: false,
            metadata: true,
            step_marks: true,
            host_calls: true,
            stack_depth: 0,
            counters: true,
            comm_tasks: true,
            memory: true,
            faults: Vec::new(),
        }
    }
}

/// A job that cannot be simulated.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct SpecError(pub(super) String);

pub(super) fn require(holds: bool, complaint: impl Into<String>) -> Result<(), SpecError> {
    if holds { Ok(()) } else { Err(SpecError(complaint.into())) }
}

impl Spec {
    pub fn ranks(&self) -> u32 {
        self.data * self.tensor * self.pipeline
    }

    pub fn stage_of(&self, rank: u32) -> u32 {
        rank / (self.tensor * self.data)
    }

    /// The rank's position among the data-parallel replicas.
    pub fn replica_of(&self, rank: u32) -> u32 {
        rank / self.tensor % self.data
    }

    pub fn host_of(&self, rank: u32) -> u32 {
        rank / self.ranks_per_host
    }

    pub fn micro_batch_count(&self) -> u32 {
        self.micro_batches.unwrap_or((MICRO_BATCHES_PER_BOUNDARY * (self.pipeline - 1)).max(2))
    }

    pub(super) fn validate(&self) -> Result<(), SpecError> {
        let ranks = [self.data, self.tensor, self.pipeline].into_iter().map(u64::from).fold(1, u64::saturating_mul);
        require(
            (1..=MAX_RANKS).contains(&ranks),
            format!("the data, tensor and pipeline sizes must multiply to between 1 and {MAX_RANKS} ranks"),
        )?;
        require(
            (1..=MAX_RANKS_PER_HOST).contains(&self.ranks_per_host),
            format!("a host holds 1 to {MAX_RANKS_PER_HOST} ranks"),
        )?;
        require(
            (1..=MAX_MICRO_BATCHES).contains(&self.micro_batch_count()),
            format!("a step has 1 to {MAX_MICRO_BATCHES} micro-batches"),
        )?;
        require(self.steps > 0, "a job needs at least one step")?;
        let per_step = self.kernels_per_step.max(self.micro_batch_count() * super::program::KERNELS_PER_LAYER);
        require(
            u64::from(self.steps) * u64::from(per_step) <= MAX_KERNELS_PER_RANK,
            format!("a rank can run at most {MAX_KERNELS_PER_RANK} kernels"),
        )?;
        require((0.0..=MAX_NOISE).contains(&self.noise), format!("the noise must be between 0 and {MAX_NOISE}"))?;
        require((0..=MAX_CLOCK_OFFSET_NS).contains(&self.clock_offset_ns), "the clock offset is at most a day")?;
        require(self.stack_depth <= MAX_STACK_DEPTH, format!("the stack depth is at most {MAX_STACK_DEPTH}"))?;
        self.faults.iter().try_for_each(|fault| fault.validate(self))
    }
}
