//! The faults that can be planted.

use std::str::FromStr;

use super::kernels::ModelKernel;
use super::spec::{Spec, SpecError, require};

const MAX_SHARE: f64 = 100.0;

/// Something wrong with a job. A `share` is the time added, as a share of one rank's healthy compute time per step.
/// What it costs the job is [`Simulation::fault_cost_ns`](super::Simulation::fault_cost_ns). Steps count from 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// The rank's host leaves the device idle before each micro-batch.
    HostStalls { rank: u32, share: f64, cause: Stall },
    /// All of the rank's kernels run slower.
    SlowKernels { rank: u32, share: f64 },
    /// The same in every step whose number is a multiple of `period`.
    SlowSteps { rank: u32, period: u32, share: f64 },
    /// The rank's host takes `factor` times a kernel's mean time to launch each one.
    SlowLaunches { rank: u32, factor: f64 },
    /// Before each layer, or each replay of a graph, one host of every stage is late, and it is another each time.
    HostJitter { share: f64 },
    /// The rank's experts get `factor` times the tokens of the others'. Without a rank, it changes with every layer.
    HotExperts { rank: Option<u32>, factor: f64 },
    /// This many of a server's replicas run dummy batches, and the last ones have their requests.
    DummyBatches { replicas: u32 },
    /// In each step another replica's packed sequences take `factor` times the others' attention, on equal shapes.
    PackedSequences { factor: f64 },
    /// The rank runs matrix multiplications that its peers do not.
    MoreWork { rank: u32, share: f64 },
    /// The stage also runs vocabulary-sized kernels.
    HeavyStage { stage: u32, share: f64 },
    /// What the rank sends to `peer`, or to anyone, takes `factor` times as long.
    SlowLink { rank: u32, peer: Option<u32>, factor: f64 },
    /// In each step another data-parallel replica gets longer sequences, and the others shorter ones.
    MovingLoad { share: f64 },
    /// The rank's host stalls once.
    GiantStall { rank: u32, step: u32, share: f64 },
    /// Kernels of this type take `factor` times as long on all ranks.
    SlowKernelType { op_type: String, factor: f64 },
    /// The rank's first collective of that step has to be run again.
    Retry { rank: u32, step: u32, share: f64 },
}

/// What the host is seen doing while it stalls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    Unexplained,
    DataLoader,
    GarbageCollection,
}

impl Fault {
    /// The spellings that [`Fault::from_str`] accepts.
    pub const SYNTAX: &str = "host:RANK:SHARE, loader:RANK:SHARE, gc:RANK:SHARE, kernels:RANK:SHARE, work:RANK:SHARE, \
        stage:STAGE:SHARE, link:RANK[:PEER]:FACTOR, moving:SHARE, stall:RANK:STEP:SHARE, type:OP_TYPE:FACTOR, \
        retry:RANK:STEP:SHARE, flaky:RANK:PERIOD:SHARE, launch:RANK:FACTOR, jitter:SHARE, experts[:RANK]:FACTOR, \
        dummy:REPLICAS, packed:FACTOR";

    pub(super) fn validate(&self, spec: &Spec) -> Result<(), SpecError> {
        let has_rank = |rank: u32| require(rank < spec.ranks(), format!("the job has no rank {rank}"));
        let has_step = |step: u32| require((1..=spec.steps).contains(&step), format!("the job has no step {step}"));
        let communicates = || require(spec.ranks() > 1, "a job of one rank does not communicate");
        let sized = |size: f64| {
            require(size > 0.0 && size <= MAX_SHARE, format!("a fault's size is above 0 and at most {MAX_SHARE}"))
        };
        match *self {
            Fault::HostStalls { rank, share, .. } | Fault::SlowKernels { rank, share } => {
                has_rank(rank).and(sized(share))
            }
            Fault::MoreWork { rank, share } => {
                has_rank(rank).and(sized(share)).and(require(!spec.serves(), "only a training job can have more work"))
            }
            Fault::SlowSteps { rank, period, share } => has_rank(rank).and(has_step(period)).and(sized(share)),
            Fault::SlowLaunches { rank, factor } => {
                has_rank(rank).and(sized(factor)).and(require(!spec.graph, "a graph is launched as a whole"))
            }
            Fault::HostJitter { share } => sized(share),
            Fault::HotExperts { rank, factor } => require(spec.expert > 1, "hot experts need an expert size above 1")
                .and(has_rank(rank.unwrap_or(0)))
                .and(sized(factor)),
            Fault::DummyBatches { replicas } => require(
                spec.serves() && (1..spec.data).contains(&replicas),
                "dummy batches are run by some of a server's replicas, but not by all",
            ),
            Fault::PackedSequences { factor } => {
                require(spec.data > 1, "sequences are uneven between data-parallel replicas").and(sized(factor))
            }
            Fault::HeavyStage { stage, share } => require(spec.pipeline > 1, "a heavy stage needs a pipeline")
                .and(require(stage < spec.pipeline, format!("the job has no stage {stage}")))
                .and(sized(share)),
            Fault::SlowLink { rank, peer, factor } => {
                communicates().and(has_rank(rank)).and(has_rank(peer.unwrap_or(rank))).and(sized(factor))
            }
            Fault::MovingLoad { share } => {
                sized(share).and(require(!spec.serves(), "load moves only in a training job")).and(require(
                    share < f64::from(spec.data - 1),
                    "load moves between data-parallel replicas, so its share must be below the data size less one",
                ))
            }
            Fault::GiantStall { rank, step, share } => has_rank(rank).and(has_step(step)).and(sized(share)),
            Fault::SlowKernelType { ref op_type, factor } => sized(factor).and(require(
                ModelKernel::ALL.iter().any(|work| work.operator().op_type == op_type),
                format!("the job has no kernel of type {op_type}"),
            )),
            Fault::Retry { rank, step, share } => {
                communicates().and(has_rank(rank)).and(has_step(step)).and(sized(share))
            }
        }
    }
}

impl FromStr for Fault {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Fault, SpecError> {
        parse(text).ok_or_else(|| SpecError(format!("a fault is one of {}", Fault::SYNTAX)))
    }
}

fn parse(text: &str) -> Option<Fault> {
    let (subject, size) = text.rsplit_once(':')?;
    if subject == "dummy" {
        return Some(Fault::DummyBatches { replicas: size.parse().ok()? });
    }
    let size: f64 = size.parse().ok()?;
    let number = |text: &str| text.parse::<u32>().ok();
    let stalls = |rank, cause| Some(Fault::HostStalls { rank: number(rank)?, share: size, cause });
    Some(match subject.split(':').collect::<Vec<_>>()[..] {
        ["host", rank] => stalls(rank, Stall::Unexplained)?,
        ["loader", rank] => stalls(rank, Stall::DataLoader)?,
        ["gc", rank] => stalls(rank, Stall::GarbageCollection)?,
        ["kernels", rank] => Fault::SlowKernels { rank: number(rank)?, share: size },
        ["flaky", rank, period] => Fault::SlowSteps { rank: number(rank)?, period: number(period)?, share: size },
        ["launch", rank] => Fault::SlowLaunches { rank: number(rank)?, factor: size },
        ["jitter"] => Fault::HostJitter { share: size },
        ["experts"] => Fault::HotExperts { rank: None, factor: size },
        ["experts", rank] => Fault::HotExperts { rank: Some(number(rank)?), factor: size },
        ["packed"] => Fault::PackedSequences { factor: size },
        ["work", rank] => Fault::MoreWork { rank: number(rank)?, share: size },
        ["stage", stage] => Fault::HeavyStage { stage: number(stage)?, share: size },
        ["link", rank] => Fault::SlowLink { rank: number(rank)?, peer: None, factor: size },
        ["link", rank, peer] => Fault::SlowLink { rank: number(rank)?, peer: Some(number(peer)?), factor: size },
        ["moving"] => Fault::MovingLoad { share: size },
        ["stall", rank, step] => Fault::GiantStall { rank: number(rank)?, step: number(step)?, share: size },
        ["type", op_type] => Fault::SlowKernelType { op_type: op_type.to_owned(), factor: size },
        ["retry", rank, step] => Fault::Retry { rank: number(rank)?, step: number(step)?, share: size },
        _ => return None,
    })
}
