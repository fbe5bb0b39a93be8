//! Hosts that are late now and then. In a job that meets often, some host is late nearly every time.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::lower_median;
use super::slow_ranks::{self, SlowCandidate, SlowRanks, SlowReason};
use super::sound_job::{RemovedTime, SoundJob};
use crate::analysis::cluster::blame::longest_wait;
use crate::analysis::cluster::chains::{ChainPoint, RankChain};
use crate::analysis::cluster::own_time::OwnTime;
use crate::analysis::cluster::peers::{OwnTimes, PeerGroup};
use crate::analysis::cluster::replay::ReplayModel;
use crate::analysis::stats::{quantile, ratio};
use crate::model::Focus;

/// A host is late if its gaps between two collectives are this many times the usual ones, and longer by that much.
pub const LATE_FACTOR: f64 = 1.5;
const MIN_LATE_NS: f64 = 20_000.0;
/// A rank with this share of all lateness is at fault itself.
const MIN_ONE_RANK_SHARE: f64 = 0.85;

/// Lateness that moves among hosts.
#[derive(Clone, Debug, Default)]
pub struct HostJitter {
    /// How often in a step some host is late, and by how much on average.
    pub late_per_step: f64,
    pub mean_late_ns: f64,
    /// How many ranks were late at some time.
    pub late_ranks: usize,
    pub cost_ns: f64,
    pub focus: Option<Focus>,
}

/// The jitter, or else the one rank whose host is late in some steps. `None` if no ranks can be compared.
pub(super) fn find(
    sound: &SoundJob,
    comparable: &[bool],
    may_blame: &[bool],
) -> Option<(HostJitter, Option<SlowRanks>)> {
    let model = sound.model;
    let is_known =
        |class: &&PeerGroup| class.has_kernels(model.job) && class.ranks.iter().all(|&rank| comparable[rank]);
    let classes = model.classes.iter().filter(is_known).collect_vec();
    classes.first()?;
    let (punctual, late) = without_lateness(&classes, &sound.works);
    let by_rank = late.iter().map(|one| (one.rank, one.ns)).into_grouping_map().sum().into_iter();
    let by_rank = by_rank.sorted_by(|left, right| right.1.total_cmp(&left.1).then(left.0.cmp(&right.0))).collect_vec();
    let Some(&(rank, own_ns)) = by_rank.first() else { return Some((HostJitter::default(), None)) };
    let (all_ns, cost_ns) = (by_rank.iter().map(|(_, ns)| ns).sum::<f64>(), sound.saving(&punctual));
    // One long stall among the jitter does not make its rank a slow one.
    let longest_ns = late.iter().map(|one| one.ns).fold(0.0, f64::max);
    if by_rank.len() > 1 && own_ns - longest_ns < MIN_ONE_RANK_SHARE * (all_ns - longest_ns) {
        let jitter = HostJitter {
            late_per_step: late.len() as f64 / model.steps as f64,
            mean_late_ns: ratio(all_ns, late.len() as f64).unwrap_or(0.0),
            late_ranks: by_rank.len(),
            cost_ns: cost_ns * with_unseen_starts(model, &late),
            focus: longest_wait(model.job, |_, _| true),
        };
        return Some((jitter, None));
    }
    let slow_steps = late.iter().filter(|one| one.rank == rank).map(|one| one.step).unique().count();
    let class = classes.iter().find(|class| class.ranks.contains(&rank))?;
    let slow = SlowCandidate {
        rank,
        reason: SlowReason::Host,
        peers: class.ranks.iter().copied().filter(|&peer| peer != rank).collect(),
        excess: OwnTime { gap: own_ns / model.steps as f64, ..OwnTime::default() },
        slow_steps: (slow_steps < model.steps).then_some(slow_steps),
        is_priced: true,
        removed: RemovedTime::default(),
    };
    let is_named = may_blame[rank] && !slow.peers.is_empty();
    Some((HostJitter::default(), is_named.then(|| slow_ranks::of_alike(sound, &[slow], cost_ns))))
}

/// One late host.
pub(super) struct Lateness {
    rank: usize,
    slot: usize,
    step: usize,
    ns: f64,
}

/// Also lists what it takes out.
pub(super) fn without_lateness(classes: &[&PeerGroup], works: &OwnTimes) -> (OwnTimes, Vec<Lateness>) {
    let (mut punctual, mut late) = (works.clone(), Vec::new());
    let is_late = |gap: f64, usual: f64| gap >= (LATE_FACTOR * usual).max(usual + MIN_LATE_NS);
    for class in classes {
        let usual = usual_gaps(class, works);
        for slots in class.by_place().into_values().sorted() {
            let habit = quantile(slots.iter().map(|&slot| usual[slot]), 0.25).unwrap_or(0.0);
            // Where one host is late, the others may be so too; where all are equally late, the job paused.
            for slot in slots
                .into_iter()
                .filter(|&slot| class.ranks.iter().any(|&rank| is_late(works[rank][slot].gap, usual[slot])))
            {
                let usual = if is_late(usual[slot], habit) { habit } else { usual[slot] };
                for &rank in class.ranks.iter().filter(|&&rank| is_late(works[rank][slot].gap, usual)) {
                    let ns = std::mem::replace(&mut punctual[rank][slot].gap, usual) - usual;
                    late.push(Lateness { rank, slot, step: class.slots[slot].step, ns });
                }
            }
        }
    }
    (punctual, late)
}

/// The time before the first step, or before one after a pause, is not recorded. Hosts that are late at the start of
/// the other steps were so there too, which raises the cost by this factor.
fn with_unseen_starts(model: &ReplayModel, late: &[Lateness]) -> f64 {
    let Some(chain) = late.first().map(|one| &model.chains[one.rank]) else { return 1.0 };
    let seen = model.steps.saturating_sub(1 + chain.segments.iter().filter(|segment| segment.skipped > 0.0).count());
    let opens_step = |chain: &RankChain| {
        let pairs = chain.segments.iter().tuple_windows();
        let opening = pairs.filter(|(before, next)| matches!(before.point, ChainPoint::EndStep) && next.skipped == 0.0);
        opening.map(|(_, next)| next.slot).collect::<FxHashSet<_>>()
    };
    let openings = model.chains.iter().map(opens_step).collect_vec();
    let at_start: f64 = late.iter().filter(|one| openings[one.rank].contains(&one.slot)).map(|one| one.ns).sum();
    let share = ratio(at_start, late.iter().map(|one| one.ns).sum()).unwrap_or(0.0);
    let is_inferred = model.job.ranks.iter().any(|rank| rank.steps.inferred.contains(&true));
    if is_inferred && seen > 0 { 1.0 + share * (model.steps as f64 / seen as f64 - 1.0) } else { 1.0 }
}

/// By slot: that of the peers, or for a rank alone in its stage that of its other steps.
fn usual_gaps(class: &PeerGroup, works: &OwnTimes) -> Vec<f64> {
    let mut usual = class.usual_gaps(&class.ranks, works);
    if class.ranks.len() == 1 {
        for slots in class.by_place().into_values() {
            let habit = lower_median(slots.iter().map(|&slot| usual[slot]));
            slots.into_iter().for_each(|slot| usual[slot] = habit);
        }
    }
    usual
}
