//! Pure functions over the model: first each rank alone, then the summaries together.

pub mod budget;
pub mod cluster;
pub mod compare;
pub mod device;
pub mod intervals;
pub mod mfu;
pub mod parallel;
mod scope;
pub mod static_memory;
pub mod stats;
mod step_kinds;
mod steps;
mod structure;
mod summary;

pub use summary::summarise;

use crate::model::{Hints, KindTotal, Line, Rank, Roofs, StepKind, StepPart, StepScope, WaitCause};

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
        step_kinds::agree(&mut ranks);
        for Rank { digest, .. } in &mut ranks {
            let assumed = digest.structure.roofs;
            let roofs = Roofs { memory_gbps: hints.memory_gbps.or(assumed.memory_gbps), ..assumed };
            device::kernels::roofline::apply(&mut digest.device.kernel_groups, roofs);
        }
        let step_kinds = step_kinds::totals(&ranks, &StepScope::default());
        let kind = step_kinds.first().filter(|_| step_kinds.len() == 1).map(|total| total.kind);
        let strategy = hints.layout.map(parallel::Strategy::of_sizes).or_else(|| parallel::Strategy::of(&ranks));
        let step_ns = budget::step_ns(&ranks);
        let cluster = cluster::join(&mut ranks, hints, step_ns);
        Job { budget: budget::Budget::of(&ranks, &cluster), step_ns, ranks, cluster, strategy, kind, step_kinds }
    }

    /// The lines that late ranks lengthen: the waiting of the others, and those idle lines that are mostly their own.
    pub fn lines_of_late_ranks(&self, cause: WaitCause, late: &[u32]) -> Vec<Line> {
        let is_theirs = |&(line, mean_ns): &(Line, f64)| {
            let theirs: f64 = late.iter().map(|&rank| self.budget.of_rank(rank, &[line])).sum();
            let others = self.budget.ranks.len().saturating_sub(late.len()) as f64;
            let usual = stats::ratio(mean_ns * self.budget.ranks.len() as f64 - theirs, others).unwrap_or(mean_ns);
            line.part() == StepPart::Idle && usual < mean_ns / 2.0
        };
        let idle = self.budget.job.iter().filter(is_theirs).map(|(line, _)| line);
        std::iter::once(Line::Waiting(cause)).chain(idle).collect()
    }

    pub fn rank_ids(&self) -> Vec<u32> {
        self.ranks.iter().map(|rank| rank.id).collect()
    }

    pub fn rank(&self, id: u32) -> Option<&Rank> {
        self.ranks.binary_search_by_key(&id, |rank| rank.id).ok().map(|index| &self.ranks[index])
    }
}
