//! Hosts that are late now and then. In a job that meets often, some host is late nearly every time.

use itertools::Itertools;

use super::lower_median;
use super::slow_ranks::{self, SlowCandidate, SlowRanks, SlowReason};
use super::sound_job::{RemovedTime, SoundJob};
use crate::analysis::cluster::blame::longest_wait;
use crate::analysis::cluster::own_time::OwnTime;
use crate::analysis::cluster::peers::{OwnTimes, PeerGroup};
use crate::analysis::stats::ratio;
use crate::model::Focus;

/// A host is late if its gaps between two collectives are this many times the usual ones, and longer by that much.
const LATE_FACTOR: f64 = 2.0;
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
    let mut punctual = sound.works.clone();
    let mut late = Vec::new();
    for class in &classes {
        let usual = usual_gaps(class, &sound.works);
        for (&rank, (slot, &usual)) in class.ranks.iter().cartesian_product(usual.iter().enumerate()) {
            let gap = &mut punctual[rank][slot].gap;
            if *gap >= (LATE_FACTOR * usual).max(usual + MIN_LATE_NS) {
                late.push((rank, class.slots[slot].step, std::mem::replace(gap, usual) - usual));
            }
        }
    }
    let by_rank = late.iter().map(|&(rank, _, ns)| (rank, ns)).into_grouping_map().sum().into_iter();
    let by_rank = by_rank.sorted_by(|left, right| right.1.total_cmp(&left.1).then(left.0.cmp(&right.0))).collect_vec();
    let Some(&(rank, own_ns)) = by_rank.first() else { return Some((HostJitter::default(), None)) };
    let (all_ns, cost_ns) = (by_rank.iter().map(|(_, ns)| ns).sum::<f64>(), sound.saving(&punctual));
    // One long stall among the jitter does not make its rank a slow one.
    let longest_ns = late.iter().map(|&(.., ns)| ns).fold(0.0, f64::max);
    if by_rank.len() > 1 && own_ns - longest_ns < MIN_ONE_RANK_SHARE * (all_ns - longest_ns) {
        let jitter = HostJitter {
            late_per_step: late.len() as f64 / model.steps as f64,
            mean_late_ns: ratio(all_ns, late.len() as f64).unwrap_or(0.0),
            late_ranks: by_rank.len(),
            cost_ns,
            focus: longest_wait(model.job, |_, _| true),
        };
        return Some((jitter, None));
    }
    let slow_steps = late.iter().filter(|one| one.0 == rank).map(|one| one.1).unique().count();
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
