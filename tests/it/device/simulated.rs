use npulens::simulate::{Fault, Simulation, Spec, Stall};

use super::*;
use crate::support::assert_close;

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
