//! Ranks that should do the same work, and that work cut into slots by which they can be compared.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::MatchedJob;
use super::chains::{ChainPoint, RankChain};
use super::own_time::OwnTime;
use crate::analysis::stats::lower_median;

/// The work between two collectives that all ranks of a class reach at the same place in their program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ProgramSlot {
    /// Counts the steps that all ranks captured.
    pub step: usize,
    /// The same in every step.
    pub place: usize,
}

/// The ranks of one pipeline stage.
pub(super) struct PeerGroup {
    pub stage: Option<u32>,
    pub ranks: Vec<usize>,
    pub slots: Vec<ProgramSlot>,
}

/// Work by rank and slot. A what-if is an edited copy.
pub(super) type OwnTimes = Vec<Vec<OwnTime>>;

impl PeerGroup {
    /// Whether compute and gaps are told apart in each slot, rather than estimated from the step's totals.
    pub fn has_kernels(&self, job: &MatchedJob) -> bool {
        self.ranks.iter().all(|&rank| job.activities[rank].has_kernels)
    }

    /// One rank's work in each of `steps` steps.
    pub fn by_step(&self, own: &[OwnTime], steps: usize) -> Vec<OwnTime> {
        let mut totals = vec![OwnTime::default(); steps];
        self.slots.iter().zip(own).for_each(|(slot, &work)| totals[slot.step] = totals[slot.step] + work);
        totals
    }

    /// The indices of the slots at each place.
    pub fn by_place(&self) -> FxHashMap<usize, Vec<usize>> {
        let mut places: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        self.slots.iter().enumerate().for_each(|(index, slot)| places.entry(slot.place).or_default().push(index));
        places
    }

    /// The gap that `ranks` usually have in each slot.
    pub fn usual_gaps(&self, ranks: &[usize], works: &OwnTimes) -> Vec<f64> {
        let usual = |slot: usize| lower_median(ranks.iter().map(|&rank| works[rank][slot].gap)).unwrap_or(0.0);
        (0..self.slots.len()).map(usual).collect()
    }

    /// The mean work of `ranks` in each slot.
    pub fn mean_of(&self, ranks: &[usize], works: &OwnTimes) -> Vec<OwnTime> {
        (0..self.slots.len()).map(|slot| OwnTime::mean(ranks.iter().map(|&rank| works[rank][slot]))).collect()
    }
}

/// Sorts the ranks into classes and gives each segment its slot.
pub(super) fn classify(job: &MatchedJob, chains: &mut [RankChain]) -> (Vec<PeerGroup>, OwnTimes) {
    let mut by_key: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for rank in (0..chains.len()).filter(|&rank| !chains[rank].steps.is_empty()) {
        let (stage, ops) = (job.ranks[rank].meta.stage, &job.ops.by_rank[rank]);
        // In a pipeline whose stages are unknown, only ranks with as many exchanges can be of one stage.
        let program = (stage.is_none() && ops.iter().any(|op| op.form.is_point_to_point())).then_some(ops.len());
        by_key.entry((stage, job.clocks.components.of(rank), program)).or_default().push(rank);
    }
    let mut works = vec![Vec::new(); chains.len()];
    let classes = by_key.into_iter().map(|((stage, ..), ranks)| {
        let slots = assign_slots(job, &ranks, chains);
        for &rank in &ranks {
            let mut own = vec![OwnTime::default(); slots.len()];
            chains[rank].segments.iter().for_each(|segment| own[segment.slot] = own[segment.slot] + segment.work);
            works[rank] = own;
        }
        PeerGroup { stage, ranks, slots }
    });
    (classes.collect(), works)
}

/// The place that closes a step.
const STEP_END: usize = usize::MAX;

fn assign_slots(job: &MatchedJob, ranks: &[usize], chains: &mut [RankChain]) -> Vec<ProgramSlot> {
    let mut places: IndexSet<_, FxBuildHasher> = IndexSet::default();
    let mut reached_by: FxHashMap<ProgramSlot, usize> = FxHashMap::default();
    // An exchange that queued behind another started later than its place in the program.
    let mut unsteady: FxHashSet<usize> = FxHashSet::default();
    let candidates = ranks.iter().map(|&rank| {
        let last_step = chains[rank].steps.len() - 1;
        let (mut step, mut counts) = (0, FxHashMap::<_, u32>::default());
        let slots = chains[rank].segments.iter().map(|segment| {
            let place = match segment.point {
                ChainPoint::Join(_) => return None,
                ChainPoint::EndStep => STEP_END,
                ChainPoint::Arrive(arrival) => {
                    let op = &job.ops.by_rank[rank][arrival.op];
                    let kind = (op.group.map(|group| job.groups[group].role.as_deref()), op.kind);
                    let count = counts.entry(kind).or_default();
                    *count += 1;
                    let place = places.insert_full((kind, *count)).0;
                    unsteady.extend(arrival.back_to_back.then_some(place));
                    place
                }
            };
            let slot = ProgramSlot { step, place };
            *reached_by.entry(slot).or_default() += 1;
            if place == STEP_END {
                step = last_step.min(step + 1);
                counts.clear();
            }
            Some(slot)
        });
        slots.collect_vec()
    });
    let candidates = candidates.collect_vec();
    let closes = |slot: &ProgramSlot| {
        slot.place == STEP_END || (reached_by[slot] == ranks.len() && !unsteady.contains(&slot.place))
    };
    let mut slots: IndexSet<ProgramSlot, FxBuildHasher> = IndexSet::default();
    for (&rank, candidates) in ranks.iter().zip(candidates) {
        let mut current = slots.insert_full(ProgramSlot { step: chains[rank].steps.len() - 1, place: STEP_END }).0;
        for (segment, candidate) in chains[rank].segments.iter_mut().zip(candidates).rev() {
            if let Some(slot) = candidate.filter(closes) {
                current = slots.insert_full(slot).0;
            }
            segment.slot = current;
        }
    }
    slots.into_iter().collect()
}
