//! Ranks that are slower than their peers step after step.

use itertools::Itertools;

use super::kernels::{self, KernelDifference};
use super::{Cause, MIN_BLAMED_SHARE, lower_median};
use crate::analysis::cluster::blame::worst_wait;
use crate::analysis::cluster::chains::OwnTime;
use crate::analysis::cluster::peers::{OwnTimes, PeerGroup};
use crate::analysis::cluster::replay::ReplayModel;
use crate::analysis::stats::{mean, ratio};
use crate::model::Focus;

/// A rank is looked at if its own time exceeds its peers' median by enough to be blamed, and by this many standard errors.
pub const MIN_STANDARD_ERRORS: f64 = 4.0;
/// A step shows the excess if it has this share of the mean one; a suspect needs as much of the worst one's.
const NOTABLE_SHARE: f64 = 1.0 / 3.0;
/// With one step, the noise is the spread between peers, which takes this many.
const MIN_PEERS_FOR_SPREAD: usize = 5;
/// One step cannot show how much host gaps vary, so they are taken to vary by this share of their length.
const HOST_JITTER: f64 = 0.05;
const DEVIATIONS_PER_MEDIAN_DEVIATION: f64 = 1.4826;
/// Stages differ in their host work anyway, so across stages gaps must be this many times as long.
const CROSS_STAGE_GAP_FACTOR: f64 = 2.0;

/// Ranks that are slow for the same reason.
#[derive(Clone, Debug)]
pub struct SlowRanks {
    pub ranks: Vec<u32>,
    pub cause: Cause,
    /// The slowest of them.
    pub worst: u32,
    /// What that one is compared with: its stage, or the other stages if it has that to itself.
    pub peers: Vec<u32>,
    pub across_stages: bool,
    /// The slowest one's excess per step.
    pub compute_ns: f64,
    pub gap_ns: f64,
    pub kernels: Option<KernelDifference>,
    pub cost_ns: f64,
    pub focus: Option<Focus>,
}

struct SlowCandidate {
    rank: usize,
    peers: Vec<usize>,
    across_stages: bool,
    excess: OwnTime,
    /// Its work if it were like its peers.
    repaired: Vec<OwnTime>,
}

/// Finds the slow ranks, costliest first, and gives them their peers' durations in `works`.
pub(super) fn repair(model: &ReplayModel, works: &mut OwnTimes, may_blame: &[bool]) -> Vec<SlowRanks> {
    let suspects = model.classes.iter().flat_map(|class| match class.ranks[..] {
        [rank] => across_stages(model, works, rank).into_iter().collect(),
        _ => within_stage(model, works, class),
    });
    let mut suspects = suspects.filter(|suspect| may_blame[suspect.rank]).collect_vec();
    suspects.sort_by(|left, right| right.excess.total().total_cmp(&left.excess.total()));
    let cause = |suspect: &SlowCandidate| Cause::of(suspect.excess, model.job.activities[suspect.rank].knows_compute);
    let mut by_cause =
        suspects.into_iter().into_group_map_by(cause).into_iter().sorted_by_key(|group| group.0).collect_vec();
    for (_, alike) in &mut by_cause {
        let worst = alike[0].excess.total();
        alike.retain(|suspect| suspect.excess.total() >= NOTABLE_SHARE * worst);
        alike.iter_mut().for_each(|suspect| std::mem::swap(&mut works[suspect.rank], &mut suspect.repaired));
    }
    // One slow rank hides another, so each cause is priced with the others repaired.
    let findings = by_cause.into_iter().map(|(cause, alike)| {
        let mut faulty = works.clone();
        alike.iter().for_each(|suspect| faulty[suspect.rank].clone_from(&suspect.repaired));
        describe(model, cause, &alike, model.saving(&faulty, works))
    });
    findings.sorted_by(|left, right| right.cost_ns.total_cmp(&left.cost_ns)).collect()
}

fn describe(model: &ReplayModel, cause: Cause, alike: &[SlowCandidate], cost_ns: f64) -> SlowRanks {
    let (ranks, worst) = (model.job.ranks, &alike[0]);
    let culprits = alike.iter().map(|suspect| suspect.rank).sorted().collect_vec();
    SlowRanks {
        ranks: model.job.ids(&culprits),
        cause,
        worst: ranks[worst.rank].id,
        peers: model.job.ids(&worst.peers),
        across_stages: worst.across_stages,
        compute_ns: worst.excess.compute,
        gap_ns: worst.excess.gap,
        kernels: kernels::compare(ranks, &[worst.rank], &worst.peers),
        cost_ns,
        focus: worst_wait(model.job, &culprits),
    }
}

fn within_stage(model: &ReplayModel, works: &OwnTimes, class: &PeerGroup) -> Vec<SlowCandidate> {
    let by_step =
        |&rank: &usize| class.by_step(&works[rank], model.steps).into_iter().map(OwnTime::total).collect_vec();
    let times = class.ranks.iter().map(by_step).collect_vec();
    let means = times.iter().map(|own| mean(own.iter().copied()).unwrap_or(0.0)).collect_vec();
    let usual = lower_median(means.iter().copied());
    let usual_by_step = (0..model.steps).map(|step| lower_median(times.iter().map(|own| own[step]))).collect_vec();
    let usual_gap = lower_median(class.ranks.iter().map(|&rank| model.per_step(works, rank).gap));
    let noise = standard_error(&times, &means).max(if model.steps == 1 { HOST_JITTER * usual_gap } else { 0.0 });
    let least = (MIN_BLAMED_SHARE * model.step_ns).max(MIN_STANDARD_ERRORS * noise);
    let is_slow = |place: usize| {
        let excess = means[place] - usual;
        let shown =
            times[place].iter().zip(&usual_by_step).filter(|(own, usual)| *own - *usual >= NOTABLE_SHARE * excess);
        excess >= least && 2 * shown.count() > model.steps
    };
    let (slow, peers): (Vec<_>, Vec<_>) = (0..class.ranks.len()).partition(|&place| is_slow(place));
    if slow.is_empty() {
        return Vec::new();
    }
    let peers = peers.into_iter().map(|place| class.ranks[place]).collect_vec();
    let target = class.mean_of(&peers, works);
    let target_per_step = OwnTime::sum(target.iter().copied()).times(1.0 / model.steps as f64);
    let suspects = slow.into_iter().map(|place| class.ranks[place]).map(|rank| SlowCandidate {
        rank,
        peers: peers.clone(),
        across_stages: false,
        excess: model.per_step(works, rank) - target_per_step,
        repaired: like_peers(class, &works[rank], &target, model.steps),
    });
    suspects.collect()
}

/// The peers' mean at each place and in each step, with the rank's own jitter left in: a healthy rank has that too.
fn like_peers(class: &PeerGroup, own: &[OwnTime], target: &[OwnTime], steps: usize) -> Vec<OwnTime> {
    let mut repaired = target.to_vec();
    for slots in class.by_place().into_values() {
        let sum = |works: &[OwnTime]| slots.iter().map(|&slot| works[slot].compute).sum();
        if let Some(factor) = ratio(sum(target), sum(own)) {
            slots.iter().for_each(|&slot| repaired[slot].compute = own[slot].compute * factor);
        }
    }
    let (wanted, reached) = (class.by_step(target, steps), class.by_step(&repaired, steps));
    for (work, slot) in repaired.iter_mut().zip(&class.slots) {
        work.compute *= ratio(wanted[slot.step].compute, reached[slot.step].compute).unwrap_or(1.0);
    }
    repaired
}

/// The noise in a rank's mean time. `times` is by rank and step.
fn standard_error(times: &[Vec<f64>], means: &[f64]) -> f64 {
    let steps = times[0].len();
    if steps == 1 {
        let middle = lower_median(means.iter().copied());
        let spread = DEVIATIONS_PER_MEDIAN_DEVIATION * lower_median(means.iter().map(|own| (own - middle).abs()));
        return if means.len() >= MIN_PEERS_FOR_SPREAD { spread } else { 0.0 };
    }
    let deviation = |values: Vec<f64>| {
        let centre = mean(values.iter().copied()).unwrap_or(0.0);
        (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (steps - 1) as f64).sqrt()
    };
    // Steps of different length move all ranks alike, which is no noise between them.
    let shared = (0..steps).map(|step| mean(times.iter().map(|own| own[step])).unwrap_or(0.0)).collect_vec();
    let apart = |own: &Vec<f64>| own.iter().zip(&shared).map(|(own, shared)| own - shared).collect();
    lower_median(times.iter().map(|own| deviation(own.clone()).min(deviation(apart(own))))) / (steps as f64).sqrt()
}

/// A rank alone in its stage has no peer, but kernels of the same shapes should take as long on the other stages.
fn across_stages(model: &ReplayModel, works: &OwnTimes, rank: usize) -> Option<SlowCandidate> {
    let job = model.job;
    let is_peer = |other: &usize| *other != rank && !works[*other].is_empty() && job.activities[*other].knows_compute;
    let peers = job.clocks.components.members(rank).iter().copied().filter(is_peer).sorted().collect_vec();
    if peers.is_empty() || !job.activities[rank].knows_compute || job.ranks[rank].meta.stage.is_none() {
        return None;
    }
    let own = model.per_step(works, rank);
    let usual_gap = lower_median(peers.iter().map(|&peer| model.per_step(works, peer).gap));
    let kernels = kernels::compare(job.ranks, &[rank], &peers).filter(|kernels| kernels.knows_shapes);
    let excess = OwnTime {
        compute: kernels.map_or(0.0, |kernels| kernels.slower_ns).clamp(0.0, own.compute),
        gap: if own.gap >= CROSS_STAGE_GAP_FACTOR * usual_gap { own.gap - usual_gap } else { 0.0 },
    };
    let left = |own: f64, excess: f64| 1.0 - ratio(excess, own).unwrap_or(0.0);
    let (compute, gap) = (left(own.compute, excess.compute), left(own.gap, excess.gap));
    let repaired = works[rank].iter().map(|work| OwnTime { compute: work.compute * compute, gap: work.gap * gap });
    (excess.total() >= MIN_BLAMED_SHARE * model.step_ns).then(|| SlowCandidate {
        rank,
        peers,
        across_stages: true,
        excess,
        repaired: repaired.collect(),
    })
}
