//! The kinds of kernel and of collective that take the most time.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::analysis::Job;
use crate::model::{Dimension, Ns, Rank};

/// All calls of one type, per step and as the mean over the ranks that list such calls at all.
#[derive(Clone, Debug, PartialEq)]
pub struct TypeCost<'a> {
    pub op_type: &'a str,
    /// Of a collective.
    pub dimension: Option<Dimension>,
    pub calls: f64,
    pub time_ns: f64,
}

/// By falling time.
pub fn costliest_kernels(job: &Job) -> Vec<TypeCost<'_>> {
    by_type(job.ranks.iter().map(|rank| {
        let groups = rank.digest.device.groups_in_steps();
        (rank, groups.map(|group| ((&rank.strings[group.op_type], None), group.runs, group.total_ns)).collect())
    }))
}

/// By falling time, waiting included.
pub fn costliest_collectives(job: &Job) -> Vec<TypeCost<'_>> {
    by_type(job.ranks.iter().zip(&job.cluster.collective_dimensions).map(|(rank, dimensions)| {
        // A capture may begin with the end of a step that it does not hold.
        let has_steps = rank.collectives.step.iter().any(Option::is_some);
        let calls = rank.collectives.iter().zip(dimensions).filter(|(op, _)| op.step.is_some() || !has_steps);
        (rank, calls.map(|(op, &dimension)| ((&rank.strings[op.op_type], Some(dimension)), 1, op.dur_ns)).collect())
    }))
}

/// A type and dimension, a number of calls, and their time.
type Calls<'a> = ((&'a str, Option<Dimension>), u32, Ns);

fn by_type<'a>(ranks: impl Iterator<Item = (&'a Rank, Vec<Calls<'a>>)>) -> Vec<TypeCost<'a>> {
    let (mut sums, mut count) = (BTreeMap::<_, (f64, f64)>::new(), 0.0);
    for (rank, rows) in ranks.filter(|(_, rows)| !rows.is_empty()) {
        let steps = rank.steps.len().max(1) as f64;
        count += 1.0;
        for (key, calls, ns) in rows {
            let sum = sums.entry(key).or_default();
            *sum = (sum.0 + f64::from(calls) / steps, sum.1 + ns as f64 / steps);
        }
    }
    let costs = sums.into_iter().map(|((op_type, dimension), (calls, ns))| TypeCost {
        op_type,
        dimension,
        calls: calls / count,
        time_ns: ns / count,
    });
    costs.sorted_by(|left, right| right.time_ns.total_cmp(&left.time_ns)).collect()
}
