//! Seeded jobs of every workload, and the faults that can be planted in them.

use fastrand::Rng;
use itertools::Itertools;
use npulens::simulate::{Fault, Simulation, Spec, Stall, Workload};

use super::small;
use crate::support::{MS, US};

/// A fault counts if it alone costs this share of the step.
const MIN_COST_SHARE: f64 = 0.04;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Megatron,
    Interleaved,
    Fsdp,
    Ring,
    MoeTraining,
    Serving,
    MoeServing,
}

impl Family {
    pub const ALL: [Family; 7] = [
        Family::Megatron,
        Family::Interleaved,
        Family::Fsdp,
        Family::Ring,
        Family::MoeTraining,
        Family::Serving,
        Family::MoeServing,
    ];

    /// Data, tensor and pipeline sizes.
    fn layouts(self) -> &'static [(u32, u32, u32)] {
        match self {
            Family::Megatron => &[
                (2, 1, 1),
                (1, 2, 1),
                (1, 1, 2),
                (3, 1, 1),
                (2, 2, 1),
                (2, 1, 2),
                (1, 1, 4),
                (2, 2, 2),
                (4, 4, 1),
                (32, 1, 1),
            ],
            Family::Interleaved => &[(1, 1, 2), (2, 1, 2), (1, 1, 3), (1, 1, 4), (2, 1, 4), (1, 2, 3)],
            Family::Fsdp => &[(2, 1, 1), (4, 1, 1), (8, 1, 1), (4, 2, 1), (16, 1, 1)],
            Family::Ring => &[(1, 1, 1), (2, 1, 1), (1, 2, 1)],
            Family::MoeTraining => &[(4, 1, 1), (8, 1, 1), (4, 2, 1), (4, 1, 2)],
            Family::Serving => &[(1, 2, 1), (1, 4, 1), (1, 8, 1)],
            Family::MoeServing => &[(4, 1, 1), (8, 1, 1), (4, 2, 1), (16, 1, 1)],
        }
    }

    pub fn healthy(self, seed: u64, random: &mut Rng) -> Spec {
        let &(data, tensor, pipeline) = random.choice(self.layouts()).unwrap();
        let common = Spec {
            seed,
            steps: random.u32(3..=4),
            clock_offset_ns: random.i64(0..180_000 * MS),
            drift_ppm: 20.0,
            end_skew_ns: random.choice([US, US, 60 * US]).unwrap(),
            card_spread: random.choice([0.0, 0.02]).unwrap(),
            tails: random.choice([0.0, 0.0, 0.0, 0.01]).unwrap(),
            ranks_per_host: random.choice([2, 4, 8]).unwrap().max(tensor),
            overlap: random.bool(),
            batched_p2p: random.bool(),
            ..small(data, tensor, pipeline)
        };
        let server = Spec {
            workload: Workload::Serving,
            step_marks: false,
            micro_batches: None,
            kernels_per_step: 66,
            steps: random.u32(6..=9),
            graph: random.bool(),
            pause_ns: random.choice([0, 0, 3_000 * MS]).unwrap(),
            ..common.clone()
        };
        match self {
            Family::Megatron => Spec { metadata: random.u32(0..4) > 0, ..common },
            Family::Interleaved => Spec { virtual_stages: 2, ..common },
            Family::Fsdp => Spec { sharded: true, overlap: true, micro_batches: Some(1), ..common },
            Family::Ring => Spec { context: random.u32(2..=4), ..common },
            Family::MoeTraining => Spec { expert: 4, ..common },
            Family::Serving => server,
            Family::MoeServing => Spec { expert: data * tensor, ..server },
        }
    }
}

/// A planted fault, as a report should name it.
#[derive(Debug)]
pub struct Planted {
    faults: Vec<Fault>,
    pub rule: &'static str,
    pub variant: Option<&'static str>,
    pub ranks: Vec<u32>,
    /// What it costs alone, and what taking it out of the job saves. With one fault they are the same.
    pub costs_ns: [f64; 2],
}

/// `None` if the job cannot have the fault that was drawn.
fn draw(spec: &Spec, random: &mut Rng) -> Option<Planted> {
    let (rank, share) = (random.u32(0..spec.ranks()), 0.05 + 0.7 * random.f64().powi(2));
    let one = |fault, rule, variant, ranks| Planted { faults: vec![fault], rule, variant, ranks, costs_ns: [0.0; 2] };
    let slow = |fault, variant| one(fault, "slow-rank", Some(variant), vec![rank]);
    let ranks_where = |test: &dyn Fn(u32) -> bool| (0..spec.ranks()).filter(|&rank| test(rank)).collect_vec();
    let has_peers = spec.ranks_per_stage() > 1;
    Some(match random.u32(0..15) {
        0 => slow(Fault::HostStalls { rank, share, cause: Stall::Unexplained }, "host"),
        1 => slow(Fault::SlowLaunches { rank, factor: 1.0 + share }, "host"),
        2 => slow(Fault::SlowKernels { rank, share }, "kernels"),
        3 => slow(Fault::SlowSteps { rank, period: 3, share: 3.0 * share }, "kernels"),
        4 if spec.ranks() >= 4 => {
            let ranks = ranks_where(&|other| other % 4 != rank % 4);
            let faults = ranks.iter().map(|&rank| Fault::SlowKernels { rank, share }).collect();
            Planted { faults, ranks, ..slow(Fault::SlowKernels { rank, share }, "kernels") }
        }
        // A rank that is alone in its stage and has more work is a heavy stage.
        5 if has_peers => slow(Fault::MoreWork { rank, share }, "kernels"),
        6 => {
            let stage = spec.stage_of(rank);
            one(
                Fault::HeavyStage { stage, share },
                "stage-imbalance",
                None,
                ranks_where(&|rank| spec.stage_of(rank) == stage),
            )
        }
        // Kernels that communicate record no links.
        7 if !spec.serves() => {
            one(Fault::SlowLink { rank, peer: None, factor: 1.0 + 10.0 * share }, "slow-link", None, vec![rank])
        }
        8 => one(Fault::MovingLoad { share }, "load-imbalance", None, vec![]),
        9 => one(Fault::PackedSequences { factor: 1.0 + 6.0 * share }, "load-imbalance", None, vec![]),
        10 => {
            let fault = Fault::GiantStall { rank, step: random.u32(2..=spec.steps), share: 4.0 * share };
            one(fault, "rare-stall", Some("host"), vec![rank])
        }
        11 if has_peers => one(Fault::HostJitter { share }, "host-jitter", None, vec![]),
        12 => one(
            Fault::HotExperts { rank: Some(rank), factor: 1.0 + 3.0 * share },
            "expert-imbalance",
            Some("rank"),
            vec![rank],
        ),
        13 => {
            one(Fault::HotExperts { rank: None, factor: 1.0 + 3.0 * share }, "expert-imbalance", Some("moving"), vec![])
        }
        14 if spec.data > 1 => {
            let replicas = random.u32(1..spec.data);
            one(
                Fault::DummyBatches { replicas },
                "slow-rank",
                Some("kernels"),
                ranks_where(&|rank| spec.replica_of(rank) >= replicas),
            )
        }
        _ => return None,
    })
}

/// A job with one fault, or for every third seed with two of different kinds.
pub fn faulty(family: Family, seed: u64) -> (Simulation, Vec<Planted>) {
    let mut random = Rng::with_seed(seed * Family::ALL.len() as u64 + family as u64);
    let spec = family.healthy(seed, &mut random);
    let run = |all: &[&Planted]| {
        Simulation::run(Spec { faults: all.iter().flat_map(|one| one.faults.clone()).collect(), ..spec.clone() })
    };
    let mut all: Vec<Planted> = Vec::new();
    while all.len() < if seed.is_multiple_of(3) { 2 } else { 1 } {
        let Some(planted) = draw(&spec, &mut random) else { continue };
        // Two faults that one finding would name together, or that lie on one rank, have no costs of their own.
        let is_like = |other: &Planted| {
            (other.rule == planted.rule && (other.variant == planted.variant || other.rule != "slow-rank"))
                || other.ranks.iter().any(|rank| planted.ranks.contains(rank))
        };
        let Some(alone) = run(&[&planted]).ok().filter(|_| !all.iter().any(is_like)) else { continue };
        let cost_ns = alone.fault_cost_ns();
        if cost_ns >= MIN_COST_SHARE * alone.step_ns() {
            all.push(Planted { costs_ns: [cost_ns; 2], ..planted });
        }
    }
    let job = run(&all.iter().collect_vec()).unwrap();
    if let [first, second] = &mut all[..] {
        let both_ns = job.fault_cost_ns();
        (first.costs_ns[1], second.costs_ns[1]) = (both_ns - second.costs_ns[0], both_ns - first.costs_ns[0]);
    }
    (job, all)
}
