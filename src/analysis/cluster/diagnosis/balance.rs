//! Work that is unevenly divided between pipeline stages, and the waiting that even a balanced pipeline has.

use itertools::Itertools;

use super::kernels::{self, KernelDifference};
use super::sound_job::SoundJob;
use super::uneven_load::even_load;
use crate::analysis::cluster::blame::worst_wait;
use crate::analysis::cluster::chains::ChainPoint;
use crate::analysis::cluster::own_time::KernelSet;
use crate::analysis::cluster::peers::{OwnTimes, PeerGroup};
use crate::analysis::cluster::replay::ReplayModel;
use crate::analysis::stats::{mean, ratio};
use crate::model::Focus;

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
        class
            .ranks
            .iter()
            .for_each(|&rank| even[rank].iter_mut().for_each(|work| *work = work.scaled(KernelSet::All, factor)));
    }
    even
}

pub(super) fn stages(sound: &SoundJob) -> Option<Stages> {
    let (model, works) = (sound.model, &sound.works);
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
        cost_ns: sound.saving(&even_stages(model, works)),
        focus: worst_wait(model.job, &heavy_ranks),
    })
}

/// The time per step that even the busiest rank of a balanced pipeline spends waiting for it to fill and drain.
pub(super) fn bubble(sound: &SoundJob) -> Option<f64> {
    let model = sound.model;
    pipeline(model)?;
    let balanced = even_stages(model, &even_load(model, &sound.works, KernelSet::All));
    let busy = model.chains.iter().enumerate().map(|(rank, chain)| {
        let joined = chain.segments.iter().filter_map(|segment| match segment.point {
            ChainPoint::Join(op) => Some(&model.job.ops.by_rank[rank][op]),
            _ => None,
        });
        let in_exchanges = joined.map(|op| {
            let repaired = op.matched.map_or(0.0, |matched| model.transfers[matched] - sound.transfers[matched]);
            (model.job.activities[rank].exposed(op).1 as f64 - repaired).max(0.0)
        });
        model.per_step(&balanced, rank).total() + in_exchanges.sum::<f64>() / model.steps as f64
    });
    Some((model.step_time(&balanced, &sound.transfers) - busy.fold(0.0, f64::max)).max(0.0))
}
