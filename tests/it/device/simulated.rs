use npulens::simulate::{Fault, Simulation, Spec, Stall};

use super::*;
use crate::support::{assert_close, check, finding};

fn open(spec: Spec) -> (Simulation, Session) {
    let job = Simulation::run(spec).unwrap();
    let session = Session::from_profiles(job.profiles().collect());
    (job, session)
}

#[test]
fn healthy_jobs_get_no_finding() {
    for (seed, (data, tensor, pipeline)) in (1..).zip([(1, 1, 1), (4, 1, 1), (1, 2, 1), (1, 1, 2), (2, 2, 2)]) {
        for (host_calls, overlap) in [(true, true), (false, false)] {
            assert_quiet(&open(Spec { seed, data, tensor, pipeline, host_calls, overlap, ..Spec::default() }).1);
        }
    }
}

#[test]
fn stalls_on_every_rank_are_priced_like_the_planted_fault() {
    for (cause, rule) in [(Stall::DataLoader, "data-loading"), (Stall::GarbageCollection, "garbage-collection")] {
        let faults = (0..4).map(|rank| Fault::HostStalls { rank, share: 0.3, cause }).collect();
        let (job, session) = open(Spec { data: 4, faults, ..Spec::default() });
        let planted_us = job.fault_cost_ns() / 1e3;
        assert_close(only(&session, rule).cost_us.unwrap(), planted_us, 0.15 * planted_us);
    }
}

#[test]
fn what_one_slow_rank_loses_is_left_to_its_finding() {
    let stalls = [Stall::Unexplained, Stall::DataLoader, Stall::GarbageCollection];
    let stalls = stalls.map(|cause| Fault::HostStalls { rank: 2, share: 0.3, cause });
    for fault in stalls.into_iter().chain([Fault::SlowKernels { rank: 2, share: 0.3 }]) {
        let (_, session) = open(Spec { data: 4, faults: vec![fault.clone()], ..Spec::default() });
        assert_eq!(finding(&session, "slow-rank").unwrap().ranks, [2]);
        assert_quiet(&session);
        if matches!(fault, Fault::HostStalls { cause: Stall::DataLoader, .. }) {
            assert_eq!(check(&session, "data-loading").explained_by.as_deref(), Some("slow-rank"));
        }
    }
}

/// A seeded sweep over shifted, stretched and negative times: the causes still add up.
#[test]
fn causes_add_up_whatever_the_host_calls_say() {
    let job = Simulation::run(Spec { data: 1, steps: 2, ..Spec::default() }).unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    let names = ["aclrtSynchronizeStream", "aclrtMalloc", "aclopCompile", "DataLoader"];
    for _ in 0..40 {
        let mut profile = job.profile(0);
        let Profile { rank, detail } = &mut profile;
        let (calls, kernels) = (&mut detail.host_calls, &mut detail.kernels);
        for _ in 0..100 {
            let (call, kernel) = (random.usize(..calls.len()), random.usize(..kernels.len()));
            calls.name[call] = rank.strings.intern(names[random.usize(..names.len())]);
            calls.start_ns[call] += random.i64(-50 * MS..50 * MS);
            calls.dur_ns[call] = random.i64(-MS..20 * MS);
            kernels.dur_ns[kernel] /= random.i64(1..100);
            kernels.launch_id[kernel] = [None, Some(u32::MAX), Some(call as u32)][random.usize(..3)];
        }
        let session = Session::from_profiles(vec![profile]);
        let idle = &digest(&session).idle;
        assert!(idle.idle_ns.iter().all(|&idle_ns| idle_ns > 0));
        assert_eq!(idle.idle_ns.iter().sum::<Ns>(), session.job().ranks[0].steps.free_ns.iter().sum::<Ns>());
    }
}
