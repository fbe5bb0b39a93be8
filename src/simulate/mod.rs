//! Jobs with known faults, written in the real formats, for tests, benchmarks and the example.
//!
//! ```
//! use npulens::Session;
//! use npulens::simulate::{Fault, Simulation, Spec, Stall};
//!
//! let fault = Fault::HostStalls { rank: 2, share: 0.2, cause: Stall::Unexplained };
//! let job = Simulation::run(Spec { data: 4, faults: vec![fault], ..Spec::default() })?;
//! assert!(job.fault_cost_ns() > 0.1 * job.step_ns());
//! let session = Session::from_profiles(job.profiles().collect());
//! assert_eq!(session.job().ranks.len(), 4);
//! # Ok::<(), npulens::simulate::SpecError>(())
//! ```
//!
//! A job is run twice. The first pass moves all ranks together and keeps only when each collective met. The second
//! replays one rank against those times and records it, so a job of any size needs the memory of one rank.

mod fault;
mod kernels;
mod layout;
mod network;
mod noise;
mod program;
mod record;
mod runner;
mod schedule;
mod script;
pub mod snapshot;
mod spec;
mod write;

pub use fault::{Fault, Stall};
pub use spec::{Spec, SpecError, Workload};
pub use write::Format;

use crate::model::{Ns, Profile};
use program::Plan;
use schedule::Schedule;

/// A job that has been run; its ranks are recorded on demand.
pub struct Simulation {
    plan: Plan,
    schedule: Schedule,
}

impl Simulation {
    pub fn run(spec: Spec) -> Result<Simulation, SpecError> {
        spec.validate()?;
        Ok(Simulation::of_valid(spec))
    }

    fn of_valid(spec: Spec) -> Simulation {
        let plan = Plan::new(spec);
        Simulation { schedule: Schedule::solve(&plan), plan }
    }

    pub fn spec(&self) -> &Spec {
        &self.plan.spec
    }

    /// The true mean step time, prefills included and pauses left out.
    pub fn step_ns(&self) -> f64 {
        (self.schedule.end_ns - self.plan.pause_ns()) as f64 / f64::from(self.spec().steps)
    }

    /// The same job, with the same noise, without its faults. A heavy stage's work has to be done by someone, so it
    /// is spread over all stages.
    pub fn healthy(&self) -> Simulation {
        let stages = self.spec().pipeline;
        let surplus = self.spec().faults.iter().filter_map(|fault| match *fault {
            Fault::HeavyStage { share, .. } => Some(share / f64::from(stages)),
            _ => None,
        });
        let faults = surplus.flat_map(|share| (0..stages).map(move |stage| Fault::HeavyStage { stage, share }));
        Simulation::of_valid(Spec { faults: faults.collect(), ..self.spec().clone() })
    }

    /// What the faults truly cost per step.
    pub fn fault_cost_ns(&self) -> f64 {
        self.step_ns() - self.healthy().step_ns()
    }

    /// How far the clock of this rank's host is ahead of true time.
    pub fn clock_offset_ns(&self, rank: u32) -> Ns {
        self.plan.noise.clock_offset(self.spec().host_of(rank), self.spec().clock_offset_ns)
    }

    /// What a profiler would have recorded on one rank, as an importer returns it.
    ///
    /// # Panics
    /// If the job has no such rank.
    pub fn profile(&self, rank: u32) -> Profile {
        record::record(&self.plan, &self.schedule.completions[rank as usize], rank, self.clock_offset_ns(rank))
    }

    pub fn profiles(&self) -> impl Iterator<Item = Profile> + '_ {
        (0..self.spec().ranks()).map(|rank| self.profile(rank))
    }
}
