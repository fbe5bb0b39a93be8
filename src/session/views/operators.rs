//! The Operators view: one rank's kernels by type and shape, and its idle time.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::Session;
use crate::model::Pipe;
use crate::session::device::{IdleShare, KernelGroupView};

#[derive(Debug, Serialize)]
pub struct OperatorsView {
    pub rank: u32,
    /// The time of all its kernels.
    pub total_us: f64,
    /// By falling time.
    pub types: Vec<TypeTime>,
    pub groups: Vec<KernelGroupView>,
    pub idle: Vec<IdleShare>,
}

/// The time of one operator type, by the pipe that was busiest in it.
#[derive(Debug, Serialize)]
pub struct TypeTime {
    pub op_type: Option<String>,
    pub total_us: f64,
    pub by_pipe: Vec<(Option<Pipe>, f64)>,
}

impl Session {
    /// For `rank`, or else the first that has kernels.
    pub fn operators_view(&self, rank: Option<u32>) -> Option<OperatorsView> {
        let rank = self.shown_rank(rank, |rank| rank.digest.kernel_count > 0)?.id;
        let groups = self.kernel_groups(rank);
        let total_us = groups.iter().map(|group| group.total_us).sum();
        Some(OperatorsView { rank, total_us, types: by_type(&groups), groups, idle: self.idle_split(Some(rank)) })
    }
}

fn by_type(groups: &[KernelGroupView]) -> Vec<TypeTime> {
    let mut types: IndexMap<&Option<String>, IndexMap<Option<Pipe>, f64>> = IndexMap::new();
    for group in groups {
        *types.entry(&group.op_type).or_default().entry(group.pipe).or_default() += group.total_us;
    }
    let times = types.into_iter().map(|(op_type, pipes)| TypeTime {
        op_type: op_type.clone(),
        total_us: pipes.values().sum(),
        by_pipe: pipes.into_iter().collect(),
    });
    times.sorted_by(|left, right| right.total_us.total_cmp(&left.total_us)).collect()
}
