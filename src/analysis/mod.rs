//! Pure functions over the model: first each rank alone, then the summaries together.

pub mod cluster;
pub mod compare;
pub mod device;
pub mod intervals;
pub mod parallel;
pub mod static_memory;
pub mod stats;
mod steps;
mod summary;

pub use summary::summarise;

use crate::model::{Hints, Rank};

/// The summaries of all ranks, joined.
pub struct Job {
    /// By id.
    pub ranks: Vec<Rank>,
    pub cluster: cluster::Cluster,
    /// The parallel strategy that the capture records.
    pub strategy: Option<parallel::Strategy>,
    /// The mean step time over all ranks and steps.
    pub step_ns: Option<f64>,
}

impl Job {
    pub fn join(mut ranks: Vec<Rank>, hints: &Hints) -> Job {
        ranks.sort_by_key(|rank| rank.id);
        let strategy = hints.layout.map(parallel::Strategy::of_sizes).or_else(|| parallel::Strategy::of(&ranks));
        let spans = ranks.iter().flat_map(|rank| &rank.steps.span_ns).map(|&span| span as f64);
        let step_ns = stats::mean(spans).filter(|&step| step > 0.0);
        let cluster = cluster::join(&mut ranks, hints, step_ns);
        Job { step_ns, ranks, cluster, strategy }
    }

    pub fn rank_ids(&self) -> Vec<u32> {
        self.ranks.iter().map(|rank| rank.id).collect()
    }

    pub fn rank(&self, id: u32) -> Option<&Rank> {
        self.ranks.binary_search_by_key(&id, |rank| rank.id).ok().map(|index| &self.ranks[index])
    }
}
