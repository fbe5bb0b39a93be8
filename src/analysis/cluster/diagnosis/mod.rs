//! Tells the causes of waiting apart, and prices each by replaying the job without it.
//!
//! Causes are taken out one after another, from the most particular to the most general, so that none is counted twice.
//! First come the faults: slow links, slow cards, rare stalls and other slow ranks. What is left is the sound job, in
//! which host jitter, busy experts, uneven load, heavy stages and the bubble are looked for.

mod balance;
mod cards;
mod experts;
mod jitter;
mod kernels;
mod links;
mod slow_ranks;
mod sound_job;
mod stalls;
mod step_tables;
mod stragglers;
mod transfers;
mod uneven_load;
mod what_if;

use std::cell::LazyCell;

use itertools::Itertools;

pub use balance::Stages;
pub use cards::{MIN_CARD_RATIO, MIN_SLOW_STEP_RATIO};
pub use experts::ExpertImbalance;
pub use jitter::{HostJitter, LATE_FACTOR};
pub use kernels::KernelDifference;
pub use links::{Links, MIN_MESSAGE_BYTES, SLOW_SHARE, SLOW_SHARE_ACROSS_ROLES, SlowLink, TensorRoutes};
pub use slow_ranks::{SlowRanks, SlowReason};
pub use stalls::{GAP_STALL_FACTOR, MIN_STALL_SHARE, STALL_FACTOR, Stall};
pub use stragglers::MIN_STANDARD_ERRORS;
pub use transfers::{MIN_ALIKE, TRANSFER_STALL_FACTOR, TransferStall};
pub use uneven_load::{JITTER, LoadEvidence, MovingLoad};
pub use what_if::{Forecast, JobChange, MAX_MODEL_ERROR, WhatIf};

use super::MatchedJob;
use super::own_time::{KernelSet, OwnTime};
use super::replay::ReplayModel;
use crate::analysis::stats;
use crate::model::words;
use sound_job::{RemovedTime, SoundJob};

/// Naming a rank, a stage or a link takes a cost of this share of the step.
pub const MIN_BLAMED_SHARE: f64 = 0.03;
/// A rank is looked at if it loses this share of a step. The replay then says what that costs.
const MIN_SUSPECT_SHARE: f64 = 0.02;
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
    /// Whether every group that communicates has all its members here.
    pub all_complete: bool,
    pub steps: usize,
    pub stalls: Vec<Stall>,
    pub stalls_cost_ns: f64,
    pub slow_ranks: Vec<SlowRanks>,
    pub stages: Option<Stages>,
    pub moving_load: Option<MovingLoad>,
    /// `None` unless peers' experts can be compared.
    pub experts: Option<ExpertImbalance>,
    /// `None` unless ranks that meet have kernel tables.
    pub host_jitter: Option<HostJitter>,
    /// The share of the step that all slow ranks, stalls and slow links cost together.
    pub faults_ratio: f64,
    pub bubble_ns: Option<f64>,
    /// With their cost.
    pub transfer_stalls: Option<(Vec<TransferStall>, f64)>,
    pub links: Links,
    pub tensor_routes: TensorRoutes,
}

pub(super) fn diagnose(job: &MatchedJob, model: Option<&ReplayModel>, caused: &[Option<Vec<f64>>]) -> Diagnosis {
    let alike = transfers::alike(job);
    let (mut links, without_slow_links) = links::compare(job, model, &alike);
    let tensor_routes = links::tensor_routes(job, model);
    let comparable = caused.iter().map(Option::is_some).collect_vec();
    let by_step_tables = step_tables::late_ranks(job).filter(|_| !comparable.contains(&true));
    let Some(model) = model else {
        return Diagnosis { links, tensor_routes, slow_ranks: Vec::from_iter(by_step_tables), ..Diagnosis::default() };
    };
    let all_complete = job.groups.iter().all(|group| group.complete || !group.used);
    let min_caused = if all_complete { 0.0 } else { MIN_CAUSED_SHARE * model.step_ns * model.steps as f64 };
    let may_blame = caused.iter().map(|own| own.as_ref().is_some_and(|own| own.iter().sum::<f64>() >= min_caused));
    let may_blame = may_blame.collect_vec();

    let mut transfers = without_slow_links.clone();
    let transfer_stalls = transfers::repair_stalls(model, &alike, &mut transfers);
    let recorded_ns = model.step_time(&model.works, &model.transfers);
    let step_ns = if transfers == model.transfers { recorded_ns } else { model.step_time(&model.works, &transfers) };
    let min_excess = MIN_SUSPECT_SHARE * step_ns;

    let mut works = model.works.clone();
    let mut slow = cards::repair(model, &mut works, &may_blame, min_excess);
    let (stalls, stalled) = RemovedTime::by(&mut works, |works| stalls::repair(model, works, &may_blame));
    slow.extend(stragglers::repair(model, &mut works, &may_blame, min_excess));
    let sound = SoundJob::new(model, works, transfers);

    links.cost_ns = links.cost_ns.max(sound.cost_of_transfers(&model.transfers, &without_slow_links));
    let has_more_work =
        slow.iter().any(|slow| matches!(slow.reason, SlowReason::ExtraKernels | SlowReason::LargerInputs));
    let (host_jitter, late_host) = jitter::find(&sound, &comparable, &may_blame).unzip();
    let (moving_load, experts) =
        (uneven_load::find(&sound, &comparable, has_more_work), experts::find(&sound, &comparable));
    // A fault can hide behind jitter or uneven work. It is then priced as if those were put right.
    let min_cost = MIN_BLAMED_SHARE * sound.step_ns;
    let evened = LazyCell::new(|| {
        let mut works = sound.works.clone();
        if host_jitter.as_ref().is_some_and(|jitter| jitter.cost_ns >= min_cost) {
            works = jitter::without_lateness(&model.classes.iter().collect_vec(), &works).0;
        }
        let loads = [
            (KernelSet::Experts, experts.as_ref().map(|experts| experts.cost_ns)),
            (KernelSet::Unrouted, moving_load.as_ref().map(|load| load.cost_ns)),
        ];
        for (set, _) in loads.into_iter().filter(|&(_, cost_ns)| cost_ns >= Some(min_cost)) {
            works = uneven_load::even_load(model, &works, set);
        }
        (works != sound.works).then(|| SoundJob::new(model, works, sound.transfers.clone()))
    });
    let price = |removed: &RemovedTime| match sound.cost_of(removed) {
        cost_ns if cost_ns >= min_cost || removed.0.is_empty() => cost_ns,
        cost_ns => evened.as_ref().map_or(cost_ns, |evened| evened.cost_of(removed)),
    };
    let (mut slow_ranks, stalls_cost_ns) = (slow_ranks::describe(&sound, slow, price), price(&stalled));
    slow_ranks.extend(late_host.flatten());
    slow_ranks.extend(by_step_tables.filter(|_| slow_ranks.is_empty()));
    slow_ranks.sort_by(|left, right| right.cost_ns.total_cmp(&left.cost_ns));
    let bubble_ns = balance::bubble(&sound);
    Diagnosis {
        forecast: Some(what_if::forecast(model, &alike, bubble_ns)),
        comparable_ranks: caused.iter().flatten().count(),
        all_complete,
        steps: model.steps,
        stalls,
        stalls_cost_ns,
        slow_ranks,
        stages: balance::stages(&sound),
        moving_load,
        experts,
        host_jitter,
        faults_ratio: stats::ratio(recorded_ns - sound.step_ns, recorded_ns).unwrap_or(0.0).clamp(0.0, 1.0),
        bubble_ns,
        transfer_stalls: transfer_stalls
            .map(|stalls| (stalls, sound.cost_of_transfers(&without_slow_links, &sound.transfers))),
        links,
        tensor_routes,
    }
}

/// Of two peers, the faster is the usual one; 0 for no values.
fn lower_median(values: impl Iterator<Item = f64>) -> f64 {
    stats::lower_median(values).unwrap_or(0.0)
}
