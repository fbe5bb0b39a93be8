//! The Operators view: one rank's kernels by type and shape against the roofline, and each type on every rank.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::{IdleShare, micros};
use crate::Session;
use crate::analysis::Job;
use crate::model::{Bound, Category, Pipe, Rank, Roofs, StepKind, Sym, Text, format_percent};
use crate::rules::advice;
use crate::text;

const MAX_TYPES_BY_RANK: usize = 16;
/// Memory-bound multiplications are worth a remark from this share of the kernel time.
const MIN_MEMORY_BOUND_SHARE: f64 = 0.1;

/// Of the steps within the scope.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct OperatorsView {
    pub rank: u32,
    /// The number of steps that the totals cover.
    pub steps: usize,
    /// The time of all its kernels.
    pub total_us: f64,
    /// By falling time.
    pub types: Vec<TypeTime>,
    pub groups: Vec<KernelGroupView>,
    pub idle: Vec<IdleShare>,
    /// As assumed for its chip.
    pub roofs: Roofs,
    pub stated_memory_gbps: Option<f64>,
    /// What would help multiplications that only stream their weights.
    pub memory_bound_remark: Option<Text>,
    pub by_rank: TypesByRank,
}

/// A row of `kernel_groups`.
#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct KernelGroupView {
    pub op_type: Option<String>,
    pub category: Option<Category>,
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
    pub flops: Option<f64>,
    pub bytes: Option<i64>,
    pub gbps: Option<f64>,
    pub bound: Option<Bound>,
    pub floor_us: Option<f64>,
    pub module: Option<String>,
    pub source: Option<String>,
}

/// The time of one operator type, by the pipe that was busiest in it.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct TypeTime {
    pub op_type: Option<String>,
    pub total_us: f64,
    pub by_pipe: Vec<(Option<Pipe>, f64)>,
}

/// The costliest types on each rank that has kernels.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct TypesByRank {
    pub ranks: Vec<u32>,
    /// Each type with its time per step on each of `ranks`.
    pub types: Vec<(String, Vec<f64>)>,
}

impl Session {
    /// A rank's kernels by type, shape and data type, by falling total time; of the steps within the scope.
    pub fn kernel_groups(&self, rank: u32) -> Vec<KernelGroupView> {
        let Some(rank) = self.scoped_job().rank(rank) else { return Vec::new() };
        let text = |sym: Sym| rank.strings.get(sym).map(str::to_owned);
        let groups = rank.digest.device.groups_in_steps().map(|group| KernelGroupView {
            op_type: text(group.op_type),
            category: group.category,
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
            flops: group.flops,
            bytes: group.bytes,
            gbps: group.gbps,
            bound: group.bound,
            floor_us: group.floor_ns.map(micros),
            module: text(group.module),
            source: text(group.source),
        });
        groups.collect()
    }

    /// For `rank`, or else the first that has kernels.
    pub fn operators_view(&self, rank: Option<u32>) -> Option<OperatorsView> {
        let job = self.scoped_job();
        let rank = job.rank(self.shown_rank(rank, |rank| rank.digest.kernel_count > 0)?.id)?;
        let groups = self.kernel_groups(rank.id);
        let total_us = groups.iter().map(|group| group.total_us).sum();
        Some(OperatorsView {
            rank: rank.id,
            steps: rank.steps.len().max(1),
            total_us,
            types: by_type(&groups),
            memory_bound_remark: memory_bound_remark(job, &groups, total_us),
            groups,
            idle: self.idle_split(Some(rank.id)),
            roofs: rank.digest.structure.roofs,
            stated_memory_gbps: self.hints().memory_gbps,
            by_rank: types_by_rank(job),
        })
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

fn memory_bound_remark(job: &Job, groups: &[KernelGroupView], total_us: f64) -> Option<Text> {
    let is_bound =
        |group: &&KernelGroupView| (group.category, group.bound) == (Some(Category::Matmul), Some(Bound::Memory));
    let bound = groups.iter().filter(is_bound);
    let time_us: f64 = bound.clone().map(|group| group.total_us).sum();
    if job.kind != Some(StepKind::Decode) || time_us < MIN_MEMORY_BOUND_SHARE * total_us || time_us == 0.0 {
        return None;
    }
    let gbps = bound.filter_map(|group| Some(group.gbps? * group.total_us)).sum::<f64>() / time_us;
    let share = format_percent(time_us / total_us);
    let seen = text!(
        "Multiplications that take {share} of the kernel time are bound by memory: they read their weights at {gbps:.0} GB/s \
         for only a few tokens, so their share of the peak says nothing about the kernel.",
        "占算子耗时 {share} 的矩阵乘受限于访存：它们以 {gbps:.0} GB/s 读取权重，却只处理少量 token，因此算力利用率低并不说明算子本身慢。"
    );
    Some(seen.then(advice::actions(job, &[advice::LARGER_BATCH, advice::QUANTISE_WEIGHTS])))
}

fn types_by_rank(job: &Job) -> TypesByRank {
    let ranks: Vec<&Rank> = job.ranks.iter().filter(|rank| !rank.digest.device.kernel_groups.is_empty()).collect();
    let mut types: IndexMap<&str, Vec<f64>> = IndexMap::new();
    for (column, rank) in ranks.iter().enumerate() {
        for group in rank.digest.device.groups_in_steps() {
            let times = types.entry(&rank.strings[group.op_type]).or_insert_with(|| vec![0.0; ranks.len()]);
            times[column] += micros(group.total_ns) / rank.steps.len().max(1) as f64;
        }
    }
    let highest = |times: &[f64]| times.iter().copied().fold(0.0, f64::max);
    let types = types.into_iter().sorted_by(|left, right| highest(&right.1).total_cmp(&highest(&left.1)));
    TypesByRank {
        ranks: ranks.iter().map(|rank| rank.id).collect(),
        types: types.take(MAX_TYPES_BY_RANK).map(|(op_type, times)| (op_type.to_owned(), times)).collect(),
    }
}
