//! What to simulate.

use super::Fault;
use crate::model::Ns;

const MAX_RANKS: u64 = 16_384;
const MAX_RANKS_PER_HOST: u32 = 16;
const MAX_MICRO_BATCHES: u32 = 4_096;
const MAX_KERNELS_PER_RANK: u64 = 20_000_000;
const MAX_STACK_DEPTH: u32 = 64;
const MAX_VIRTUAL_STAGES: u32 = 16;
const MAX_CONTEXT: u32 = 64;
const MAX_END_SKEW_NS: Ns = 10_000_000;
const MAX_DRIFT_PPM: f64 = 1_000.0;
const MAX_NOISE: f64 = 0.25;
const MAX_CLOCK_OFFSET_NS: Ns = 24 * 3_600 * 1_000_000_000;
/// Keeps the pipeline's bubble at 6% of the step.
const MICRO_BATCHES_PER_BOUNDARY: u32 = 16;

/// What a job does with its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    Training,
    /// Each step decodes one token for every request.
    Serving,
}

/// A transformer job. Ranks are in Megatron order: tensor first, then context, data and pipeline.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub seed: u64,
    pub workload: Workload,
    pub data: u32,
    pub tensor: u32,
    pub pipeline: u32,
    /// Ranks that pass keys and values round a ring.
    pub context: u32,
    /// Above 1, every layer has experts, spread over this many neighbouring ranks.
    pub expert: u32,
    /// Above 1, each rank holds this many chunks of layers and the pipeline is interleaved.
    pub virtual_stages: u32,
    /// FSDP: gather each layer's weights ahead of it, and scatter its gradients.
    pub sharded: bool,
    /// A server replays each step as one graph.
    pub graph: bool,
    /// A server prefills in one step of this many.
    pub prefill_every: Option<u32>,
    /// A server has no request for this long, halfway through.
    pub pause_ns: Ns,
    /// `None` takes enough to keep the pipeline's bubble small.
    pub micro_batches: Option<u32>,
    pub steps: u32,
    /// Per rank. It sets the number of layers, so it is met to within one layer of every micro-batch.
    pub kernels_per_step: u32,
    pub ranks_per_host: u32,
    /// The standard deviation of each kernel's and host call's time, as a share of it.
    pub noise: f64,
    /// The share of kernel runs that take two to six times as long.
    pub tails: f64,
    /// Each card is steadily slower by up to this share.
    pub card_spread: f64,
    /// Members leave a collective up to this far apart.
    pub end_skew_ns: Ns,
    /// Each host's clock gains up to this many microseconds a second.
    pub drift_ppm: f64,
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
            workload: Workload::Training,
            data: 2,
            tensor: 1,
            pipeline: 1,
            context: 1,
            expert: 1,
            virtual_stages: 1,
            sharded: false,
            graph: false,
            prefill_every: None,
            pause_ns: 0,
            micro_batches: None,
            steps: 3,
            kernels_per_step: 200,
            ranks_per_host: 8,
            noise: 0.03,
            tails: 0.0,
            card_spread: 0.0,
            end_skew_ns: 1_000,
            drift_ppm: 0.0,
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
        self.ranks_per_stage() * self.pipeline
    }

    pub fn ranks_per_stage(&self) -> u32 {
        self.tensor * self.context * self.data
    }

    pub fn serves(&self) -> bool {
        self.workload == Workload::Serving
    }

    pub fn stage_of(&self, rank: u32) -> u32 {
        rank / self.ranks_per_stage()
    }

    /// The rank's position among the data-parallel replicas.
    pub fn replica_of(&self, rank: u32) -> u32 {
        rank / (self.tensor * self.context) % self.data
    }

    pub fn host_of(&self, rank: u32) -> u32 {
        rank / self.ranks_per_host
    }

    pub fn micro_batch_count(&self) -> u32 {
        let enough = (MICRO_BATCHES_PER_BOUNDARY * (self.pipeline - 1)).max(2);
        self.micro_batches.unwrap_or(match self.virtual_stages {
            _ if self.serves() => 1,
            1 => enough,
            chunks => enough.div_ceil(chunks).next_multiple_of(self.pipeline),
        })
    }

    pub(super) fn validate(&self) -> Result<(), SpecError> {
        let ranks = [self.data, self.tensor, self.context, self.pipeline]
            .into_iter()
            .map(u64::from)
            .fold(1, u64::saturating_mul);
        require(
            (1..=MAX_RANKS).contains(&ranks),
            format!("the data, tensor, context and pipeline sizes must multiply to between 1 and {MAX_RANKS} ranks"),
        )?;
        require(
            (1..=MAX_RANKS_PER_HOST).contains(&self.ranks_per_host),
            format!("a host holds 1 to {MAX_RANKS_PER_HOST} ranks"),
        )?;
        require(
            (1..=MAX_VIRTUAL_STAGES).contains(&self.virtual_stages),
            format!("a rank holds 1 to {MAX_VIRTUAL_STAGES} chunks"),
        )?;
        require(
            (1..=MAX_MICRO_BATCHES).contains(&self.micro_batch_count()),
            format!("a step has 1 to {MAX_MICRO_BATCHES} micro-batches"),
        )?;
        require(self.steps > 0, "a job needs at least one step")?;
        self.validate_workload()?;
        let per_step = self
            .kernels_per_step
            .max(self.micro_batch_count() * self.virtual_stages * super::script::KERNELS_PER_LAYER);
        require(
            u64::from(self.steps) * u64::from(per_step) <= MAX_KERNELS_PER_RANK,
            format!("a rank can run at most {MAX_KERNELS_PER_RANK} kernels"),
        )?;
        require((0.0..=MAX_NOISE).contains(&self.noise), format!("the noise must be between 0 and {MAX_NOISE}"))?;
        require((0..=MAX_CLOCK_OFFSET_NS).contains(&self.clock_offset_ns), "the clock offset is at most a day")?;
        require(self.stack_depth <= MAX_STACK_DEPTH, format!("the stack depth is at most {MAX_STACK_DEPTH}"))?;
        let shares = [self.tails, self.card_spread];
        require(
            shares.iter().all(|share| (0.0..=MAX_NOISE).contains(share)),
            format!("tails and the cards' spread are between 0 and {MAX_NOISE}"),
        )?;
        require((0..=MAX_END_SKEW_NS).contains(&self.end_skew_ns), "members leave a collective at most 10 ms apart")?;
        require(
            (0.0..=MAX_DRIFT_PPM).contains(&self.drift_ppm),
            format!("the drift is between 0 and {MAX_DRIFT_PPM} ppm"),
        )?;
        require((0..=MAX_CLOCK_OFFSET_NS).contains(&self.pause_ns), "a pause lasts at most a day")?;
        self.faults.iter().try_for_each(|fault| fault.validate(self))
    }

    fn validate_workload(&self) -> Result<(), SpecError> {
        require(self.context <= MAX_CONTEXT, format!("the context size is at most {MAX_CONTEXT}"))?;
        require(
            self.expert > 0 && self.ranks_per_stage().is_multiple_of(self.expert),
            "the expert size must divide the ranks of a stage",
        )?;
        require(
            self.virtual_stages == 1 || (self.pipeline > 1 && self.micro_batch_count().is_multiple_of(self.pipeline)),
            "interleaving needs a pipeline, and micro-batches in a multiple of its stages",
        )?;
        require(self.prefill_every != Some(0), "a prefill comes every 1 or more steps")?;
        match self.workload {
            Workload::Training => require(
                !self.graph && self.prefill_every.is_none() && self.pause_ns == 0,
                "only a server has graphs, prefills and pauses",
            ),
            Workload::Serving => require(
                [self.pipeline, self.context, self.micro_batch_count()] == [1; 3] && !self.sharded,
                "a server has no pipeline, context parallelism, micro-batches or sharding",
            ),
        }
    }
}
