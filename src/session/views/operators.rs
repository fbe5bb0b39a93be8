//! The Operators view: one rank's kernels by type and shape, and its idle time.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::{IdleShare, micros};
use crate::Session;
use crate::model::{Pipe, Sym};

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

/// A row of `kernel_groups`.
#[derive(Clone, Debug, Serialize)]
pub struct KernelGroupView {
    pub op_type: Option<String>,
    pub core: Option<String>,
    pub input_shapes: Option<String>,
    pub input_dtypes: Option<String>,
    pub other_shapes: bool,
    pub runs: u32,
    pub total_us: f64,
    pub p50_us: f64,
    pub p99_us: f64,
    pub pipe: Option<Pipe>,
    pub pipe_ratio: Option<f64>,
    pub tflops: Option<f64>,
    pub peak_ratio: Option<f64>,
}

/// The time of one operator type, by the pipe that was busiest in it.
#[derive(Debug, Serialize)]
pub struct TypeTime {
    pub op_type: Option<String>,
    pub total_us: f64,
    pub by_pipe: Vec<(Option<Pipe>, f64)>,
}

impl Session {
    /// A rank's kernels by type, shape and data type, by falling total time.
    pub fn kernel_groups(&self, rank: u32) -> Vec<KernelGroupView> {
        let Some(rank) = self.job().rank(rank) else { return Vec::new() };
        let text = |sym: Sym| rank.strings.get(sym).map(str::to_owned);
        let groups = rank.digest.device.kernel_groups.iter().map(|group| KernelGroupView {
            op_type: text(group.op_type),
            core: text(group.core),
            input_shapes: text(group.input_shapes),
            input_dtypes: text(group.input_dtypes),
            other_shapes: group.other_shapes,
            runs: group.runs,
            total_us: micros(group.total_ns),
            p50_us: micros(group.p50_ns),
            p99_us: micros(group.p99_ns),
            pipe: group.pipe,
            pipe_ratio: group.pipe_ratio,
            tflops: group.tflops,
            peak_ratio: group.peak_ratio,
        });
        groups.collect()
    }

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
