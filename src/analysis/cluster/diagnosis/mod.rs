//! Tells the causes of waiting apart, and prices each by replaying the job without it.
//!
//! Causes are taken out one after another, from the most particular to the most general, so that none is counted twice:
//! rare stalls, then slow ranks, then heavy stages and moving load, and last the bubble of a balanced pipeline.

mod balance;
mod kernels;
mod links;
mod stalls;
mod stragglers;
mod transfers;
mod what_if;

use itertools::Itertools;

pub use balance::{JITTER, MovingLoad, Stages};
pub use kernels::KernelDifference;
pub use links::{Links, MIN_MESSAGE_BYTES, SLOW_SHARE, SLOW_SHARE_ACROSS_ROLES, SlowLink, TensorRoutes};
pub use stalls::{MIN_STALL_SHARE, STALL_FACTOR, Stall};
pub use stragglers::{MIN_STANDARD_ERRORS, SlowRanks};
pub use transfers::{MIN_ALIKE, TRANSFER_STALL_FACTOR, TransferStall};
pub use what_if::{Change, Forecast, MAX_MODEL_ERROR, WhatIf};

use super::MatchedJob;
use super::chains::OwnTime;
use super::replay::ReplayModel;
use crate::analysis::stats;
use crate::model::words;

/// Naming a rank, a stage or a link takes a cost of this share of the step.
pub const MIN_BLAMED_SHARE: f64 = 0.03;
/// Where some groups are incomplete, a rank must have caused this share of a step in waiting within the complete ones.
const MIN_CAUSED_SHARE: f64 = 0.01;

words! {
    /// Where a rank loses time.
    Cause { Unknown = "unknown", Host = "host", Kernels = "kernels", }
}

impl Cause {
    fn of(excess: OwnTime, knows_compute: bool) -> Cause {
        match (knows_compute, excess.gap > excess.compute) {
            (false, _) => Cause::Unknown,
            (true, true) => Cause::Host,
            (true, false) => Cause::Kernels,
        }
    }
}

/// What the replay found. Costs are nanoseconds per step; whether one is worth a finding is for the rules to say.
#[derive(Clone, Debug, Default)]
pub struct Diagnosis {
    /// `None` if no step has timed work on all ranks.
    pub forecast: Option<Forecast>,
    /// How many ranks met others in complete groups, and so could be blamed.
    pub comparable_ranks: usize,
    pub steps: usize,
    pub stalls: Vec<Stall>,
    pub stalls_cost_ns: f64,
    pub slow_ranks: Vec<SlowRanks>,
    pub stages: Option<Stages>,
    pub moving_load: Option<MovingLoad>,
    pub bubble_ns: Option<f64>,
    /// With their cost.
    pub transfer_stalls: Option<(Vec<TransferStall>, f64)>,
    pub links: Links,
    pub tensor_routes: TensorRoutes,
}

pub(super) fn diagnose(job: &MatchedJob, model: Option<&ReplayModel>, caused: &[Option<Vec<f64>>]) -> Diagnosis {
    let alike = transfers::alike(job);
    let of_links = Diagnosis {
        links: links::compare(job, model, &alike),
        tensor_routes: links::tensor_routes(job, model),
        ..Diagnosis::default()
    };
    let Some(model) = model else { return of_links };
    let all_complete = job.groups.iter().all(|group| group.complete || !group.used);
    let least_caused = if all_complete { 0.0 } else { MIN_CAUSED_SHARE * model.step_ns * model.steps as f64 };
    let may_blame = caused.iter().map(|own| own.as_ref().is_some_and(|own| own.iter().sum::<f64>() >= least_caused));
    let may_blame = may_blame.collect_vec();

    let mut works = model.works.clone();
    let stalls = stalls::repair(model, &mut works, &may_blame);
    let stalls_cost_ns = if stalls.is_empty() { 0.0 } else { model.saving(&model.works, &works) };
    let slow_ranks = stragglers::repair(model, &mut works, &may_blame);
    let bubble_ns = balance::bubble(model, &works);
    let comparable = caused.iter().map(Option::is_some).collect_vec();
    Diagnosis {
        forecast: Some(what_if::forecast(model, &alike, bubble_ns)),
        comparable_ranks: caused.iter().flatten().count(),
        steps: model.steps,
        stalls,
        stalls_cost_ns,
        slow_ranks,
        stages: balance::stages(model, &works),
        moving_load: balance::moving_load(model, &works, &comparable),
        bubble_ns,
        transfer_stalls: transfers::stalls(model, &alike),
        ..of_links
    }
}

/// Of two peers, the faster is the usual one; 0 for no values.
fn lower_median(values: impl Iterator<Item = f64>) -> f64 {
    stats::lower_median(values).unwrap_or(0.0)
}
