//! Pure functions over the model: first each rank alone, then the summaries together.

pub mod budget;
pub mod cluster;
pub mod compare;
mod coverage;
pub mod device;
pub mod intervals;
pub mod mfu;
pub mod op_bounds;
pub mod parallel;
mod scope;
pub mod static_memory;
pub mod stats;
mod step_kinds;
mod steps;
mod structure;
mod summary;
pub mod transit;

pub use summary::summarise;

use crate::model::{Hints, KindTotal, Rank, Roofs, StepKind, StepScope};

/// The summaries of all ranks, joined.
pub struct Job {
    /// By id.
    pub ranks: Vec<Rank>,
    pub cluster: cluster::Cluster,
    /// The parallel strategy that the capture records.
    pub strategy: Option<parallel::Strategy>,
    /// The mean step, from start to start.
    pub step_ns: Option<f64>,
    pub budget: budget::Budget,
    /// The kind of all its steps, if they have one.
    pub kind: Option<StepKind>,
    /// The most frequent first. A narrowed job has those of the job that it was taken from.
    pub step_kinds: Vec<KindTotal>,
}

impl Job {
    pub fn join(mut ranks: Vec<Rank>, hints: &Hints) -> Job {
        ranks.sort_by_key(|rank| rank.id);
        coverage::against_peers(&mut ranks);
        step_kinds::agree(&mut ranks);
        for Rank { digest, .. } in &mut ranks {
            let assumed = digest.structure.roofs;
            let roofs = Roofs { memory_gbps: hints.memory_gbps.or(assumed.memory_gbps), ..assumed };
            device::kernels::roofline::apply(&mut digest.device.kernel_groups, roofs);
        }
        ranks.iter_mut().for_each(mfu::fill_in);
        let step_kinds = step_kinds::totals(&ranks, &StepScope::default());
        let kind = step_kinds.first().filter(|_| step_kinds.len() == 1).map(|total| total.kind);
        let strategy = hints.layout.map(parallel::Strategy::of_sizes).or_else(|| parallel::Strategy::of(&ranks));
        let step_ns = budget::step_ns(&ranks);
        let mut cluster = cluster::join(&mut ranks, hints, step_ns);
        if let Some(strategy) = strategy {
            let of_exposures = cluster.exposures.iter_mut().flatten().map(|exposure| &mut exposure.dimension);
            let dimensions = of_exposures.chain(cluster.collective_dimensions.iter_mut().flatten());
            dimensions.for_each(|dimension| *dimension = strategy.dimension(*dimension));
        }
        Job { budget: budget::Budget::of(&mut ranks, &cluster), step_ns, ranks, cluster, strategy, kind, step_kinds }
    }

    pub fn rank_ids(&self) -> Vec<u32> {
        self.ranks.iter().map(|rank| rank.id).collect()
    }

    pub fn rank(&self, id: u32) -> Option<&Rank> {
        self.ranks.binary_search_by_key(&id, |rank| rank.id).ok().map(|index| &self.ranks[index])
    }
}
