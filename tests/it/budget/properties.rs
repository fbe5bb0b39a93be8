//! Seeded jobs with several faults at once.

use fastrand::Rng;
use npulens::Session;
use npulens::simulate::{Fault, Simulation, Spec, Stall};
use rayon::prelude::*;

use super::{assert_sound, assert_within, small};

const LAYOUTS: [(u32, u32, u32); 8] =
    [(1, 1, 1), (4, 1, 1), (1, 4, 1), (1, 1, 3), (2, 2, 1), (2, 1, 2), (1, 2, 2), (2, 2, 2)];

pub(super) fn random_fault(spec: &Spec, random: &mut Rng) -> Fault {
    let (rank, share) = (random.u32(0..spec.ranks()), 0.1 + 0.6 * random.f64());
    match random.u32(0..7) {
        0 => Fault::SlowKernels { rank, share },
        1 => Fault::MoreWork { rank, share },
        2 if spec.pipeline > 1 => Fault::HeavyStage { stage: spec.stage_of(rank), share },
        3 if spec.ranks() > 1 => Fault::SlowLink { rank, peer: None, factor: 2.0 + 8.0 * share },
        4 if spec.data > 1 => Fault::MovingLoad { share },
        5 => Fault::GiantStall { rank, step: random.u32(1..=spec.steps), share: 4.0 * share },
        _ => {
            let cause = random.choice([Stall::Unexplained, Stall::DataLoader, Stall::GarbageCollection]).unwrap();
            Fault::HostStalls { rank, share, cause }
        }
    }
}

#[test]
fn the_budget_adds_up_and_each_large_line_has_its_finding() {
    (0..64).into_par_iter().for_each(|seed| {
        let mut random = Rng::with_seed(seed);
        let (data, tensor, pipeline) = random.choice(LAYOUTS).unwrap();
        let spec = Spec {
            seed,
            steps: random.u32(1..=4),
            ranks_per_host: random.choice([2, 8]).unwrap(),
            overlap: random.bool(),
            metadata: random.bool(),
            host_calls: random.bool(),
            ..small(data, tensor, pipeline)
        };
        let faults = (0..random.u32(0..=3)).map(|_| random_fault(&spec, &mut random)).collect();
        let job = Simulation::run(Spec { faults, ..spec }).unwrap();
        let captured = if random.u32(0..4) == 0 { random.usize(1..=job.spec().ranks() as usize) } else { usize::MAX };
        assert_sound(&Session::from_profiles(job.profiles().take(captured).collect()), &format!("{:?}", job.spec()));
    });
}

#[test]
fn the_step_is_the_simulated_one_from_start_to_start() {
    for (data, tensor, pipeline) in LAYOUTS {
        let faults = vec![Fault::HostStalls { rank: 0, share: 0.3, cause: Stall::DataLoader }];
        let job = Simulation::run(Spec { steps: 4, faults, ..small(data, tensor, pipeline) }).unwrap();
        let session = Session::from_profiles(job.profiles().collect());
        assert_within(session.report().step_us.unwrap(), job.step_ns() / 1e3, 0.02);
    }
}
