//! Ranks that should do the same work, and that work cut into slots by which they can be compared.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Scene;
use super::lanes::{Lane, Point, Work};

/// The work between two collectives that all ranks of a class reach at the same place in their program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    /// Counts the steps that all ranks captured.
    pub step: usize,
    /// The same in every step.
    pub place: usize,
}

/// The ranks of one pipeline stage.
pub(super) struct Class {
    pub stage: Option<u32>,
    pub ranks: Vec<usize>,
    pub slots: Vec<Slot>,
}

/// Work by rank and slot. A what-if is an edited copy.
pub(super) type Works = Vec<Vec<Work>>;

impl Class {
    /// Whether compute and gaps are told apart in each slot, rather than estimated from the step's totals.
    pub fn has_kernels(&self, scene: &Scene) -> bool {
        self.ranks.iter().all(|&rank| scene.activities[rank].has_kernels)
    }

    /// One rank's work in each of `steps` steps.
    pub fn by_step(&self, own: &[Work], steps: usize) -> Vec<Work> {
        let mut totals = vec![Work::default(); steps];
        self.slots.iter().zip(own).for_each(|(slot, &work)| totals[slot.step] = totals[slot.step] + work);
        totals
    }

    /// The indices of the slots at each place.
    pub fn by_place(&self) -> FxHashMap<usize, Vec<usize>> {
        let mut places: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        self.slots.iter().enumerate().for_each(|(index, slot)| places.entry(slot.place).or_default().push(index));
        places
    }

    /// The mean work of `ranks` in each slot.
    pub fn mean_of(&self, ranks: &[usize], works: &Works) -> Vec<Work> {
        (0..self.slots.len()).map(|slot| Work::mean(ranks.iter().map(|&rank| works[rank][slot]))).collect()
    }
}

/// Sorts the ranks into classes and gives each stretch its slot.
pub(super) fn classify(scene: &Scene, lanes: &mut [Lane]) -> (Vec<Class>, Works) {
    let mut by_key: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for rank in (0..lanes.len()).filter(|&rank| !lanes[rank].steps.is_empty()) {
        let (stage, ops) = (scene.ranks[rank].meta.stage, &scene.ops.by_rank[rank]);
        // In a pipeline whose stages are unknown, only ranks with as many exchanges can be of one stage.
        let program = (stage.is_none() && ops.iter().any(|op| op.form.is_point_to_point())).then_some(ops.len());
        by_key.entry((stage, scene.clocks.components.of(rank), program)).or_default().push(rank);
    }
    let mut works = vec![Vec::new(); lanes.len()];
    let classes = by_key.into_iter().map(|((stage, ..), ranks)| {
        let slots = assign_slots(scene, &ranks, lanes);
        for &rank in &ranks {
            let mut own = vec![Work::default(); slots.len()];
            lanes[rank].stretches.iter().for_each(|stretch| own[stretch.slot] = own[stretch.slot] + stretch.work);
            works[rank] = own;
        }
        Class { stage, ranks, slots }
    });
    (classes.collect(), works)
}

/// The place that closes a step.
const STEP_END: usize = usize::MAX;

fn assign_slots(scene: &Scene, ranks: &[usize], lanes: &mut [Lane]) -> Vec<Slot> {
    let mut places: IndexSet<_, FxBuildHasher> = IndexSet::default();
    let mut reached_by: FxHashMap<Slot, usize> = FxHashMap::default();
    // An exchange that queued behind another started later than its place in the program.
    let mut unsteady: FxHashSet<usize> = FxHashSet::default();
    let candidates = ranks.iter().map(|&rank| {
        let last_step = lanes[rank].steps.len() - 1;
        let (mut step, mut counts) = (0, FxHashMap::<_, u32>::default());
        let slots = lanes[rank].stretches.iter().map(|stretch| {
            let place = match stretch.point {
                Point::Join(_) => return None,
                Point::EndStep => STEP_END,
                Point::Arrive(arrival) => {
                    let op = &scene.ops.by_rank[rank][arrival.op];
                    let kind = (op.group.map(|group| scene.groups[group].role.as_deref()), op.kind);
                    let count = counts.entry(kind).or_default();
                    *count += 1;
                    let place = places.insert_full((kind, *count)).0;
                    unsteady.extend(arrival.back_to_back.then_some(place));
                    place
                }
            };
            let slot = Slot { step, place };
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
    let closes =
        |slot: &Slot| slot.place == STEP_END || (reached_by[slot] == ranks.len() && !unsteady.contains(&slot.place));
    let mut slots: IndexSet<Slot, FxBuildHasher> = IndexSet::default();
    for (&rank, candidates) in ranks.iter().zip(candidates) {
        let mut current = slots.insert_full(Slot { step: lanes[rank].steps.len() - 1, place: STEP_END }).0;
        for (stretch, candidate) in lanes[rank].stretches.iter_mut().zip(candidates).rev() {
            if let Some(slot) = candidate.filter(closes) {
                current = slots.insert_full(slot).0;
            }
            stretch.slot = current;
        }
    }
    slots.into_iter().collect()
}
