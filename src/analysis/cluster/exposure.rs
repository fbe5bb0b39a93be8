//! Each rank's exposed communication by step and parallel dimension, as the step budget needs it.

use std::collections::BTreeMap;

use super::MatchedJob;
use super::ops::CommOp;
use crate::model::Dimension;

/// The time in which one rank's exchanges of one dimension ran with no kernel beside them, in one step. Exchanges
/// that run at once each count in full.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Exposure {
    pub step: Option<i32>,
    pub dimension: Dimension,
    /// Whether the exchanges are kernels that communicate, which the step table counts as compute.
    pub in_kernels: bool,
    pub transfer_ns: f64,
    /// For captured ranks.
    pub wait_ns: f64,
    /// For ranks that were not captured, where that can be estimated.
    pub absent_wait_ns: f64,
    /// Where transfer cannot be told from waiting.
    pub unsplit_ns: f64,
}

impl Exposure {
    pub fn total_ns(&self) -> f64 {
        self.transfer_ns + self.wait_ns + self.absent_wait_ns + self.unsplit_ns
    }
}

fn dimension(job: &MatchedJob, op: &CommOp) -> Dimension {
    let Some(group) = op.group else {
        let is_expert = super::digest::is_expert_fusion(&job.ops.kinds[op.kind]);
        return if is_expert { Dimension::Expert } else { Dimension::Tensor };
    };
    match job.groups[group].role.as_deref().map_or(Dimension::Other, Dimension::of_role) {
        Dimension::Other if op.form.is_point_to_point() => Dimension::Pipeline,
        dimension => dimension,
    }
}

/// By rank and row of `collectives`.
pub(super) fn dimensions(job: &MatchedJob) -> Vec<Vec<Dimension>> {
    let of_rank = |(rank, ops): (&crate::model::Rank, &Vec<CommOp>)| {
        let mut dimensions = vec![Dimension::Other; rank.collectives.len()];
        for (op, row) in ops.iter().filter_map(|op| Some((op, op.row?))) {
            dimensions[row] = dimension(job, op);
        }
        dimensions
    };
    job.ranks.iter().zip(&job.ops.by_rank).map(of_rank).collect()
}

/// By rank, then by step.
pub(super) fn by_rank(job: &MatchedJob) -> Vec<Vec<Exposure>> {
    let of_rank = |(ops, activity): (&Vec<CommOp>, &super::Activity)| {
        let mut all = BTreeMap::new();
        for op in ops {
            let window = activity.windows.get(activity.window_at(op.start));
            let Some(window) = window.filter(|window| op.end > window.start_ns && op.start <= window.end_ns) else {
                continue;
            };
            let (step, dimension, in_kernels) = (window.step, dimension(job, op), op.row.is_none());
            let empty = Exposure { step, dimension, in_kernels, ..Exposure::default() };
            let exposure = all.entry((step, dimension, in_kernels)).or_insert(empty);
            let (wait, transfer) = activity.exposed(op);
            if job.whole_match(op).is_some() {
                exposure.wait_ns += wait as f64;
                exposure.transfer_ns += transfer as f64;
            } else if let Some(estimate) = op.estimated_wait {
                let (wait, transfer) = activity.exposed(&CommOp { wait: estimate, ..*op });
                exposure.absent_wait_ns += wait as f64;
                exposure.transfer_ns += transfer as f64;
            } else {
                exposure.unsplit_ns += (wait + transfer) as f64;
            }
        }
        all.into_values().collect()
    };
    job.ops.by_rank.iter().zip(job.activities).map(of_rank).collect()
}
