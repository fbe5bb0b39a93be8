//! Where collectives cannot be matched, the step tables still show who waits least.

use itertools::Itertools;

use super::lower_median;
use super::slow_ranks::{SlowRanks, SlowReason};
use crate::analysis::cluster::MatchedJob;
use crate::analysis::stats::mean;
use crate::model::{Lack, Ns, Rank, Step};

/// A rank stands out if it spends this share of the step more by itself than the median rank.
const MIN_EXCESS_SHARE: f64 = 0.1;
/// The job waits for the last rank, so others are named only if they have this share of its excess.
const NEARLY: f64 = 0.8;
/// At most one rank in this many is named. More of them are rather a pipeline stage.
const RANKS_PER_NAMED: usize = 4;

/// `None` unless all ranks of the job seem to be here, and some lack their collectives.
pub(super) fn late_ranks(job: &MatchedJob) -> Option<SlowRanks> {
    let ranks = job.ranks;
    let recorded = ranks.iter().filter_map(|rank| rank.meta.parallel_sizes?.world);
    let largest = recorded.chain(job.groups.iter().filter_map(|group| group.size)).max().unwrap_or(0);
    let seems_whole = ranks.last()?.id as usize + 1 == ranks.len() && largest as usize <= ranks.len();
    let lacks_collectives = ranks.iter().any(|rank| rank.collectives.is_empty());
    let communicates = |rank: &Rank| {
        let is_whole =
            rank.digest.incomplete.lacks.iter().all(|&lack| lack == Lack::Collectives || !lack.spoils_comparison());
        is_whole && rank.steps.iter().any(|step| step.comm_ns > 0)
    };
    if !seems_whole || !lacks_collectives || !ranks.iter().all(communicates) {
        return None;
    }
    let per_step =
        |rank: &Rank, part: fn(Step) -> Ns| mean(rank.steps.iter().map(|step| part(step) as f64)).unwrap_or(0.0);
    let excess = |part: fn(Step) -> Ns| {
        let by_stage = ranks.iter().map(|rank| (rank.meta.stage, per_step(rank, part))).into_group_map();
        let usual = by_stage.into_iter().map(|(stage, all)| (stage, lower_median(all.into_iter()))).collect_vec();
        let usual =
            |rank: &Rank| usual.iter().find(|(stage, _)| *stage == rank.meta.stage).map_or(0.0, |usual| usual.1);
        ranks.iter().map(|rank| per_step(rank, part) - usual(rank)).collect_vec()
    };
    let (compute, gap) = (excess(|step| step.compute_ns), excess(|step| step.free_ns));
    // What it spends by itself must be what the others spend in collectives, or its capture is merely longer.
    let less_exposed = excess(|step| -step.exposed_comm_ns);
    let own = (0..ranks.len()).map(|rank| (compute[rank] + gap[rank]).min(less_exposed[rank])).collect_vec();
    let worst = own.iter().position_max_by(|left, right| left.total_cmp(right))?;
    let late = (0..ranks.len()).filter(|&rank| own[rank] >= NEARLY * own[worst]).collect_vec();
    let stands_out = own[worst] >= MIN_EXCESS_SHARE * per_step(&ranks[worst], |step| step.span_ns);
    let is_peer = |&rank: &usize| !late.contains(&rank) && ranks[rank].meta.stage == ranks[worst].meta.stage;
    (stands_out && RANKS_PER_NAMED * late.len() <= ranks.len()).then(|| SlowRanks {
        ranks: job.ids(&late),
        reason: if gap[worst] > compute[worst] { SlowReason::Host } else { SlowReason::Compute },
        worst: ranks[worst].id,
        peers: job.ids(&(0..ranks.len()).filter(is_peer).collect_vec()),
        across_stages: false,
        compute_ns: compute[worst],
        gap_ns: gap[worst],
        slow_steps: None,
        kernels: None,
        is_priced: false,
        cost_ns: own[worst],
        by_step_tables: true,
        focus: None,
    })
}
