//! What a collective sends over which link, and how long that takes.

use super::layout::{Dimension, Team};
use super::noise::{Purpose, Site, ticks};
use super::program::Plan;
use super::{Fault, Spec};
use crate::model::Ns;

const HCCS_BYTES_PER_NS: f64 = 24.0;
const RDMA_BYTES_PER_NS: f64 = 22.5;
const HCCS_LATENCY_NS: f64 = 2_000.0;
const RDMA_LATENCY_NS: f64 = 8_000.0;
/// Links are steadier than kernels: they get this part of the job's noise.
const LINK_NOISE_PART: f64 = 0.3;
/// HCCL cuts a tensor at multiples of this.
const CHUNK_ALIGNMENT: u64 = 512;
/// From the last arrival to the first transfer.
pub const HANDSHAKE_NS: Ns = 6_000;
/// From the last transfer to the earliest end.
pub const CLOSING_NS: Ns = 2_000;

pub const RING_RECEIVE_STREAM: usize = Dimension::ALL.len();

/// A neighbouring pipeline stage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Previous,
    Next,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    /// An all-to-all within the kernel at this position in [`Plan::works`].
    Fused {
        work: usize,
    },
    Pass {
        side: Side,
        sends: bool,
        batched: bool,
    },
    /// Sends to the next member of a ring, or receives from the previous one.
    Ring {
        sends: bool,
    },
    /// Passes activations on and gradients back, with both neighbours at once.
    Batch {
        forwards: Halves,
        backwards: Halves,
    },
}

/// What a batch does in one direction.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Halves {
    pub sends: bool,
    pub receives: bool,
}

/// Where ranks wait for each other.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rendezvous {
    Among(Team),
    Between { dimension: Dimension, from: u32, to: u32, forwards: bool },
}

impl Rendezvous {
    pub fn size(self) -> usize {
        match self {
            Rendezvous::Among(team) => team.size as usize,
            Rendezvous::Between { .. } => 2,
        }
    }
}

/// One communication operator of a program.
#[derive(Clone, Copy)]
pub struct Exchange {
    pub dimension: Dimension,
    pub pattern: Pattern,
    pub bytes: u64,
    /// Whether compute goes on meanwhile.
    pub beside: bool,
}

/// What one rank sends to one other: the same transfer in each phase.
#[derive(Clone, Copy)]
pub struct Flow {
    pub to: u32,
    pub rdma: bool,
    pub bytes: u64,
    pub ns: Ns,
}

impl Exchange {
    /// The ranks that meet.
    pub fn party(self, spec: &Spec, rank: u32) -> Team {
        let group = Team::of(spec, self.dimension, rank);
        match self.pattern {
            Pattern::Pass { side: Side::Next, .. } => Team { first: rank, size: 2, ..group },
            Pattern::Pass { side: Side::Previous, .. } => Team { first: rank - group.stride, size: 2, ..group },
            _ => group,
        }
    }

    /// It ends when all of these have.
    pub fn rendezvous(self, spec: &Spec, rank: u32) -> Vec<Rendezvous> {
        let (party, dimension) = (self.party(spec, rank), self.dimension);
        let directions = match self.pattern {
            Pattern::Ring { sends } => [(true, Halves { sends, receives: !sends }), (false, Halves::default())],
            Pattern::Batch { forwards, backwards } => [(true, forwards), (false, backwards)],
            _ => return vec![Rendezvous::Among(party)],
        };
        let ends = directions.into_iter().flat_map(|(forwards, Halves { sends, receives })| {
            let out = sends.then(|| (rank, party.neighbour(rank, forwards)));
            let into = receives.then(|| (party.neighbour(rank, !forwards), rank));
            out.into_iter().chain(into).map(move |(from, to)| Rendezvous::Between { dimension, from, to, forwards })
        });
        ends.collect()
    }

    /// A ring receives on a stream of its own.
    pub fn stream(self) -> usize {
        if self.pattern == (Pattern::Ring { sends: false }) { RING_RECEIVE_STREAM } else { self.dimension as usize }
    }

    /// An all-reduce is a reduce-scatter and then an all-gather.
    pub fn phases(self) -> u32 {
        if self.pattern == Pattern::AllReduce { 2 } else { 1 }
    }

    /// Within a host each member sends to all others at once; across hosts they form a ring.
    pub fn flows(self, plan: &Plan, site: Site) -> impl Iterator<Item = Flow> {
        let party = self.party(&plan.spec, site.rank);
        let chunk = self.bytes.div_ceil(party.size.into()).next_multiple_of(CHUNK_ALIGNMENT);
        let (receivers, bytes) = match self.pattern {
            Pattern::Pass { sends, .. } | Pattern::Ring { sends } => (sends.into(), self.bytes),
            Pattern::Batch { forwards, .. } => (forwards.sends.into(), self.bytes),
            _ if party.within_one_host(&plan.spec) => (party.size - 1, chunk.min(self.bytes)),
            _ => (1, (chunk * u64::from(party.size - 1)).min(self.bytes)),
        };
        let sends_back = matches!(self.pattern, Pattern::Batch { backwards: Halves { sends: true, .. }, .. });
        let noise = 1.0 + LINK_NOISE_PART * (plan.noise.factor(Purpose::Link, site) - 1.0);
        (1..=receivers).chain(sends_back.then_some(party.size - 1)).map(move |ahead| {
            let to = party.member((party.position(site.rank) + ahead) % party.size);
            let rdma = plan.spec.host_of(to) != plan.spec.host_of(site.rank);
            let (latency, speed) =
                if rdma { (RDMA_LATENCY_NS, RDMA_BYTES_PER_NS) } else { (HCCS_LATENCY_NS, HCCS_BYTES_PER_NS) };
            let ns = latency + bytes as f64 / speed * noise * slowdown(&plan.spec, site.rank, to);
            Flow { to, rdma, bytes, ns: ticks(ns) }
        })
    }

    /// The time from the first transfer to the last that this rank makes.
    pub fn sending_ns(self, plan: &Plan, site: Site) -> Ns {
        self.flows(plan, site).map(|flow| flow.ns).max().unwrap_or(0) * Ns::from(self.phases())
    }
}

fn slowdown(spec: &Spec, from: u32, to: u32) -> f64 {
    let factors = spec.faults.iter().filter_map(|fault| match *fault {
        Fault::SlowLink { rank, peer, factor } if rank == from && peer.is_none_or(|peer| peer == to) => Some(factor),
        _ => None,
    });
    factors.product()
}
