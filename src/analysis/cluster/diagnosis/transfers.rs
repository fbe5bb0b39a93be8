//! Transfers against others like them: the same kind of group, type, size and route.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::analysis::cluster::MatchedJob;
use crate::analysis::cluster::matching::MatchedCollective;
use crate::analysis::cluster::replay::ReplayModel;
use crate::analysis::stats::median;
use crate::model::Ns;

/// A transfer has stalled if it takes this many times the median of its like, of which there must be that many.
pub const TRANSFER_STALL_FACTOR: f64 = 5.0;
pub const MIN_ALIKE: usize = 3;
/// And the excess is at least this share of a step.
const MIN_STALL_SHARE: f64 = 0.01;

/// One collective that took far longer than its like after everyone had arrived.
#[derive(Clone, Debug)]
pub struct TransferStall {
    pub name: String,
    pub step: Option<i32>,
    /// The last to arrive comes first.
    pub ranks: Vec<u32>,
    pub transfer_ns: f64,
    pub usual_ns: f64,
    /// On the first rank's clock.
    pub span: (Ns, Ns),
}

/// The indices of matches that should take equally long. Kernels that communicate also compute, and are left out.
pub(super) fn alike(job: &MatchedJob) -> Vec<Vec<usize>> {
    let mut classes: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (index, matched) in job.matches.iter().enumerate().filter(|(_, matched)| matched.whole) {
        let first = matched.members[0];
        let op = &job.ops[first];
        let Some(group) = op.group else { continue };
        let rows = || job.collectives(matched);
        let size = job.bytes(matched).or_else(|| rows().filter_map(|row| row.elements).max());
        // Without sizes, only the same place in the step has the same one.
        let place = size.ok_or((job.ranks[first.rank].meta.stage, op.ordinal));
        let kind = (!op.form.is_point_to_point() || size.is_none()).then_some(op.kind);
        let over_rdma = rows().any(|row| row.rdma_bytes > Some(0));
        let both_ways = op.form.is_point_to_point() && rows().all(|row| row.sdma_bytes.max(row.rdma_bytes) > Some(0));
        let role = job.groups[group].role.as_deref().ok_or(group);
        classes.entry((role, matched.members.len(), kind, place, over_rdma, both_ways)).or_default().push(index);
    }
    classes.into_values().sorted().collect()
}

/// Every transfer at the median of its like.
pub(super) fn at_median(model: &ReplayModel, alike: &[Vec<usize>]) -> Vec<f64> {
    let mut transfers = model.transfers.clone();
    for class in alike {
        let usual = median(class.iter().map(|&matched| model.transfers[matched])).unwrap_or(0.0);
        class.iter().for_each(|&matched| transfers[matched] = usual);
    }
    transfers
}

/// Finds the stalls, longest first, and takes them out of `transfers`; `None` if no transfer has enough like it.
pub(super) fn repair_stalls(
    model: &ReplayModel,
    alike: &[Vec<usize>],
    transfers: &mut [f64],
) -> Option<Vec<TransferStall>> {
    let comparable = alike.iter().filter(|class| class.len() >= MIN_ALIKE).collect_vec();
    comparable.first()?;
    let mut stalls = Vec::new();
    for class in comparable {
        let usual = median(class.iter().map(|&matched| transfers[matched]))?;
        for &matched in class {
            let transfer = &mut transfers[matched];
            if *transfer >= TRANSFER_STALL_FACTOR * usual && *transfer - usual >= MIN_STALL_SHARE * model.step_ns {
                *transfer = usual;
                stalls.push(describe(model.job, &model.job.matches[matched], usual));
            }
        }
    }
    stalls.sort_by(|left, right| right.transfer_ns.total_cmp(&left.transfer_ns));
    Some(stalls)
}

fn describe(job: &MatchedJob, matched: &MatchedCollective, usual_ns: f64) -> TransferStall {
    let (rank, op) = (&job.ranks[matched.last.rank], &job.ops[matched.last]);
    let others = matched.members.iter().map(|at| job.ranks[at.rank].id).filter(|&id| id != rank.id);
    TransferStall {
        name: op.row.map_or("", |row| &rank.strings[rank.collectives.name[row]]).to_owned(),
        step: op.row.and_then(|row| rank.collectives.step[row]),
        ranks: [rank.id].into_iter().chain(others).collect(),
        transfer_ns: matched.transfer,
        usual_ns,
        span: (op.start, op.end),
    }
}
