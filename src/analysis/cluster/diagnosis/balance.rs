//! Work that is unevenly divided: between pipeline stages, or between peers in a way that changes from step to step.

use std::borrow::Cow;

use itertools::Itertools;

use super::kernels::{self, KernelDifference};
use crate::analysis::cluster::blame::{longest_wait, worst_wait};
use crate::analysis::cluster::chains::ChainPoint;
use crate::analysis::cluster::peers::{OwnTimes, PeerGroup};
use crate::analysis::cluster::replay::ReplayModel;
use crate::analysis::stats::{mean, ratio};
use crate::model::Focus;

/// Equal work takes this much more or less time, as a standard deviation, at most.
pub const JITTER: f64 = 0.04;

/// The heaviest pipeline stage against the lightest.
#[derive(Clone, Debug)]
pub struct Stages {
    pub heavy: u32,
    pub light: u32,
    pub heavy_ranks: Vec<u32>,
    pub light_ranks: Vec<u32>,
    /// Compute time per step.
    pub heavy_ns: f64,
    pub light_ns: f64,
    pub kernels: Option<KernelDifference>,
    /// The saving if every stage computed for the mean of all.
    pub cost_ns: f64,
    pub focus: Option<Focus>,
}

/// Load that moves between peers.
#[derive(Clone, Debug)]
pub struct MovingLoad {
    /// By how much the busiest peer between two collectives exceeds the mean.
    pub excess_ratio: f64,
    /// Whether that is more than equal work would show.
    pub beyond_jitter: bool,
    pub shapes_vary: bool,
    pub cost_ns: f64,
    pub focus: Option<Focus>,
}

fn compute_per_step(model: &ReplayModel, works: &OwnTimes, class: &PeerGroup) -> f64 {
    mean(class.ranks.iter().map(|&rank| model.per_step(works, rank).compute)).unwrap_or(0.0)
}

/// The classes, if they are pipeline stages whose traffic with each other was matched.
fn pipeline<'a>(model: &'a ReplayModel) -> Option<&'a [PeerGroup]> {
    let job = model.job;
    let stage_of = |rank: usize| job.ranks[rank].meta.stage;
    let connected =
        (job.matches.iter().filter(|matched| matched.whole && job.ops[matched.last].form.is_point_to_point()))
            .any(|matched| !matched.arrivals().map(|at| stage_of(at.rank)).all_equal());
    let known =
        |class: &PeerGroup| class.stage.is_some() && class.ranks.iter().all(|&rank| job.activities[rank].knows_compute);
    (connected && model.classes.iter().all(known)).then_some(&model.classes)
}

/// Scales every stage's compute to the mean of all stages.
pub(super) fn even_stages(model: &ReplayModel, works: &OwnTimes) -> OwnTimes {
    let mut even = works.clone();
    let classes = pipeline(model).unwrap_or_default();
    let target = mean(classes.iter().map(|class| compute_per_step(model, works, class))).unwrap_or(0.0);
    for class in classes {
        let factor = ratio(target, compute_per_step(model, works, class)).unwrap_or(1.0);
        class.ranks.iter().for_each(|&rank| even[rank].iter_mut().for_each(|work| work.compute *= factor));
    }
    even
}

pub(super) fn stages(model: &ReplayModel, works: &OwnTimes) -> Option<Stages> {
    let loads = pipeline(model)?.iter().map(|class| (class, compute_per_step(model, works, class)));
    let ((light, light_ns), (heavy, heavy_ns)) =
        loads.minmax_by(|left, right| left.1.total_cmp(&right.1)).into_option()?;
    let in_stage = |stage| (0..works.len()).filter(|&rank| model.job.ranks[rank].meta.stage == stage).collect_vec();
    let (heavy_ranks, light_ranks) = (in_stage(heavy.stage), in_stage(light.stage));
    Some(Stages {
        heavy: heavy.stage?,
        light: light.stage?,
        heavy_ranks: model.job.ids(&heavy_ranks),
        light_ranks: model.job.ids(&light_ranks),
        heavy_ns,
        light_ns,
        kernels: kernels::compare(model.job.ranks, &heavy_ranks, &light_ranks),
        cost_ns: model.saving(works, &even_stages(model, works)),
        focus: worst_wait(model.job, &heavy_ranks),
    })
}

/// Gives all peers the same compute in each step, and in each slot but for the jitter that equal work has too.
pub(super) fn even_load(model: &ReplayModel, works: &OwnTimes) -> OwnTimes {
    let mut even = works.clone();
    for class in &model.classes {
        let target = class.mean_of(&class.ranks, works);
        let wanted = class.by_step(&target, model.steps);
        for &rank in &class.ranks {
            let own = class.by_step(&works[rank], model.steps);
            for ((work, slot), target) in even[rank].iter_mut().zip(&class.slots).zip(&target) {
                let scaled = work.compute * ratio(wanted[slot.step].compute, own[slot.step].compute).unwrap_or(1.0);
                work.compute = scaled.min(target.compute * (1.0 + JITTER)).max(target.compute * (1.0 - JITTER));
            }
        }
    }
    even
}

pub(super) fn moving_load(model: &ReplayModel, works: &OwnTimes, may_blame: &[bool]) -> Option<MovingLoad> {
    let job = model.job;
    let comparable = |rank: &usize| may_blame[*rank] && job.activities[*rank].knows_compute;
    let classes = model.classes.iter().filter(|class| class.ranks.len() > 1 && class.ranks.iter().all(comparable));
    let (mut busiest, mut usual, mut by_chance) = (0.0, 0.0, 0.0);
    for class in classes {
        // The largest of n normal values lies at most this many deviations above their mean, on average.
        let reach = (2.0 * (class.ranks.len() as f64).ln()).sqrt();
        let has_kernels = class.has_kernels(job);
        let by_rank = class.ranks.iter().map(|&rank| match has_kernels {
            true => Cow::Borrowed(&works[rank]),
            false => Cow::Owned(class.by_step(&works[rank], model.steps)),
        });
        let by_rank = by_rank.collect_vec();
        for part in 0..by_rank[0].len() {
            let computed = by_rank.iter().map(|own| own[part].compute);
            let mean = mean(computed.clone()).unwrap_or(0.0);
            busiest += computed.fold(0.0, f64::max);
            usual += mean;
            by_chance += mean * JITTER * reach;
        }
    }
    let excess_ratio = ratio(busiest - usual, usual)?;
    let shapes_vary = job.ranks.iter().any(|rank| !rank.digest.work.windows.shapes_hash.iter().all_equal());
    Some(MovingLoad {
        excess_ratio,
        beyond_jitter: busiest - usual > by_chance || (shapes_vary && excess_ratio > JITTER),
        shapes_vary,
        cost_ns: model.saving(works, &even_load(model, works)),
        focus: longest_wait(job, |_, _| true),
    })
}

/// The time per step that even the busiest rank of a balanced pipeline spends waiting for it to fill and drain.
pub(super) fn bubble(model: &ReplayModel, works: &OwnTimes) -> Option<f64> {
    pipeline(model)?;
    let balanced = even_stages(model, &even_load(model, works));
    let busy = model.chains.iter().enumerate().map(|(rank, chain)| {
        let joined = chain.segments.iter().filter_map(|segment| match segment.point {
            ChainPoint::Join(op) => Some(&model.job.ops.by_rank[rank][op]),
            _ => None,
        });
        let in_exchanges: f64 = joined.map(|op| model.job.activities[rank].exposed(op).1 as f64).sum();
        let uncaptured: f64 = chain.segments.iter().map(|segment| segment.fixed).sum();
        model.per_step(&balanced, rank).total() + (in_exchanges + uncaptured) / model.steps as f64
    });
    Some((model.step_time(&balanced, &model.transfers) - busy.fold(0.0, f64::max)).max(0.0))
}
