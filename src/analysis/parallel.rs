//! The job's kind of parallelism, and each step's time split as the parallel-strategy checks need it.

use itertools::Itertools;
use serde::Serialize;

use super::Job;
use super::intervals::Union;
use super::stats::{mean, median, ratio};
use crate::model::{Dimension, Ns, ParallelSizes, ParallelStep, ParallelSteps, Rank, Step, is_point_to_point};

/// The outermost way in which the job is split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ts_rs::TS)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Single,
    Data,
    Model,
    Pipeline,
}

/// The parallel strategy that the capture records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ts_rs::TS)]
pub struct Strategy {
    pub mode: Mode,
    /// Whether single operators are split over ranks.
    pub sharded: bool,
    /// Whether several replicas exchange gradients.
    pub replicated: bool,
    /// Whether the framework searched for the sharding itself.
    pub automatic: bool,
    /// Whether it comes from a static graph rather than from a training framework's metadata.
    pub graph_mode: bool,
}

impl Strategy {
    /// The first rank that records a strategy decides for the job.
    pub fn of(ranks: &[Rank]) -> Option<Strategy> {
        if let Some(graph) = ranks.iter().find_map(|rank| rank.meta.graph_strategy.as_ref()) {
            let mode = match graph.parallel_type.as_str() {
                "stand_alone" => Mode::Single,
                _ if graph.stages > 1 => Mode::Pipeline,
                "" | "data_parallel" => Mode::Data,
                _ => Mode::Model,
            };
            let sharded = matches!(mode, Mode::Model | Mode::Pipeline);
            return Some(Strategy {
                mode,
                sharded,
                replicated: mode == Mode::Data,
                automatic: graph.parallel_type == "auto_parallel",
                graph_mode: true,
            });
        }
        let sizes = ranks.iter().find_map(|rank| rank.meta.parallel_sizes);
        sizes.or_else(|| ranks.iter().find_map(sizes_from_roles)).map(Strategy::of_sizes)
    }

    pub fn of_sizes(sizes: ParallelSizes) -> Strategy {
        let sharded = sizes.tensor > 1 || sizes.expert > 1 || sizes.context > 1;
        // The members of a context group hold the same weights too.
        let replicated = sizes.data > 1 || sizes.context > 1;
        let mode = match sizes {
            ParallelSizes { pipeline: 2.., .. } => Mode::Pipeline,
            _ if sharded => Mode::Model,
            _ if replicated => Mode::Data,
            _ => Mode::Single,
        };
        Strategy { mode, sharded, replicated, automatic: false, graph_mode: false }
    }

    /// The dimension of a collective whose group's role gives `by_role`. A graph's groups have no recorded roles, and
    /// where the stages are split in one way only, all their collectives serve that.
    pub(super) fn dimension(self, by_role: Dimension) -> Dimension {
        match (by_role, self.sharded, self.replicated) {
            (Dimension::Pipeline, ..) if self.mode == Mode::Pipeline => Dimension::Pipeline,
            (_, true, _) if self.graph_mode => Dimension::Tensor,
            (_, false, true) if self.mode == Mode::Data => Dimension::Data,
            (Dimension::Other, true, false) if self.mode == Mode::Model => Dimension::Tensor,
            _ => by_role,
        }
    }
}

/// Some frameworks record their groups' roles and members but no sizes.
pub fn sizes_from_roles(rank: &Rank) -> Option<ParallelSizes> {
    let size = |roles: &[&str]| {
        let groups = rank.groups.iter().filter(|group| group.role.as_deref().is_some_and(|role| roles.contains(&role)));
        groups.map(|group| group.members.len() as u32).filter(|&members| members > 0).max()
    };
    let found = [size(&["tp"]), size(&["pp"]), size(&["dp"]), size(&["cp"]), size(&["ep", "exp"])];
    let [tensor, pipeline, data, context, expert] = found.map(|size| size.unwrap_or(1));
    found.iter().any(Option::is_some).then_some(ParallelSizes { tensor, pipeline, data, context, expert, world: None })
}

/// A communication operator: its interval, and whether it waits for another stage.
type Operator = ((Ns, Ns), bool);

/// One row per model and step. Times are unions, so operators that run side by side count once.
pub(super) fn split_steps(rank: &Rank, compute: &Union) -> ParallelSteps {
    if rank.graph_comms.is_empty() { split_framework_steps(rank, compute) } else { split_graph_steps(rank, compute) }
}

fn split_graph_steps(rank: &Rank, compute: &Union) -> ParallelSteps {
    let operators = rank.graph_comms.iter().map(|op| {
        (
            (Some(op.model_id), op.step),
            ((op.start_ns, op.end_ns), rank.strings[op.op_type].eq_ignore_ascii_case("receive")),
        )
    });
    let operators = operators.into_group_map();
    let rows = rank.step_marks.iter().filter(|_| compute.total() > 0).filter_map(|mark| {
        let row = split_operators(operators.get(&(mark.model_id, mark.step))?, compute);
        let step_ns = mark.end_ns - mark.start_ns;
        Some(ParallelStep {
            model_id: mark.model_id,
            step: Some(mark.step),
            step_ns,
            computation_ns: compute.within(mark.start_ns, mark.end_ns),
            stage_ns: step_ns - row.pure_comm_ns,
            ..row
        })
    });
    rows.collect()
}

/// A framework's send blocks until its receiver is ready, so all traffic between stages counts as waiting for one.
fn split_framework_steps(rank: &Rank, compute: &Union) -> ParallelSteps {
    let is_whole_capture = rank.steps.step == [None];
    let operators = rank.collectives.iter().map(|op| {
        let operator = ((op.start_ns, op.start_ns + op.dur_ns), is_point_to_point(&rank.strings[op.op_type]));
        (op.step.filter(|_| !is_whole_capture), operator)
    });
    let operators = operators.into_group_map();
    let rows = rank.steps.iter().filter(|step| step.comm_ns > 0).map(|step| {
        let split = operators.get(&step.step).map(|operators| split_operators(operators, compute));
        let receive_ns = split.and_then(|split| exposed_receive(&step, &split, compute));
        ParallelStep {
            step: step.step,
            step_ns: step.span_ns,
            computation_ns: step.compute_ns,
            pure_comm_ns: step.exposed_comm_ns,
            comm_ns: step.comm_ns,
            receive_ns,
            other_comm_ns: receive_ns.map(|receive| step.exposed_comm_ns - receive),
            stage_ns: step.span_ns - step.exposed_comm_ns,
            ..split.unwrap_or_default()
        }
    });
    rows.collect()
}

/// Without kernels only the step table knows the overlap, so receives take an even share of it.
fn exposed_receive(step: &Step, split: &ParallelStep, compute: &Union) -> Option<Ns> {
    let exposed_share =
        if compute.total() > 0 { 1.0 } else { ratio(step.exposed_comm_ns as f64, step.comm_ns as f64)? };
    Some(((split.receive_ns? as f64 * exposed_share).round() as Ns).min(step.exposed_comm_ns))
}

fn split_operators(operators: &[Operator], compute: &Union) -> ParallelStep {
    let all: Union = operators.iter().map(|&(span, _)| span).collect();
    let receives: Union = operators.iter().filter(|&&(_, waits)| waits).map(|&(span, _)| span).collect();
    let pure_comm_ns = all.total() - all.overlap(compute);
    let receive_ns = receives.total() - receives.overlap(compute);
    ParallelStep {
        pure_comm_ns,
        comm_ns: all.total(),
        interval_ns: all.extent().map(|(start, end)| end - start - all.total()),
        receive_ns: Some(receive_ns),
        other_comm_ns: Some(pure_comm_ns - receive_ns),
        comm_ops: Some(operators.len() as u32),
        ..ParallelStep::default()
    }
}

/// A value of a row, if the row has it.
pub type Measure = fn(&ParallelStep) -> Option<Ns>;

/// Computation and exposed communication: the time in which the device had work.
pub const BUSY: Measure = |row| Some(row.pure_comm_ns + row.computation_ns);

/// The sum over a rank's rows; undefined if it has none or any lacks the value.
pub fn total(rank: &Rank, measure: Measure) -> Option<f64> {
    let sum: Option<f64> = rank.parallel_steps.iter().map(|row| measure(&row).map(|ns| ns as f64)).sum();
    sum.filter(|_| !rank.parallel_steps.is_empty())
}

/// The unweighted mean over ranks of `Σ part / Σ whole`.
pub fn mean_ratio(ranks: &[Rank], part: Measure, whole: Measure) -> Option<f64> {
    mean(ranks.iter().filter_map(|rank| ratio(total(rank, part)?, total(rank, whole)?)))
}

/// A rank's total per step.
pub fn per_step(rank: &Rank, measure: Measure) -> Option<f64> {
    Some(total(rank, measure)? / rank.steps.len().max(1) as f64)
}

/// The mean of [`per_step`] over ranks.
pub fn mean_per_step(ranks: &[Rank], measure: Measure) -> f64 {
    mean(ranks.iter().filter_map(|rank| per_step(rank, measure))).unwrap_or(0.0)
}

/// The exposed communication of the sharded `dimensions` as a share of busy time; the mean over ranks.
pub fn exposed_share(job: &Job, strategy: Strategy, dimensions: &[Dimension]) -> Option<f64> {
    if strategy.graph_mode && strategy.mode == Mode::Pipeline {
        return mean_ratio(&job.ranks, |row| row.other_comm_ns, BUSY);
    }
    let is_only_kind = strategy.mode == Mode::Model && !strategy.replicated;
    let of_rank = |(index, rank): (usize, &Rank)| {
        let part = if is_only_kind { 1.0 } else { part_of_exposed(job, index, dimensions)? };
        ratio(part * total(rank, |row| Some(row.pure_comm_ns))?, total(rank, BUSY)?)
    };
    mean(job.ranks.iter().enumerate().filter_map(of_rank))
}

/// The part that some dimensions have in the exposed time of a rank's collectives, if any collective is theirs.
fn part_of_exposed(job: &Job, rank_index: usize, dimensions: &[Dimension]) -> Option<f64> {
    let all = job.cluster.exposures[rank_index].iter().filter(|exposure| !exposure.in_kernels);
    let own = all.clone().filter(|exposure| dimensions.contains(&exposure.dimension));
    let own_ns = own.map(|exposure| exposure.total_ns()).reduce(|sum, ns| sum + ns)?;
    Some(ratio(own_ns, all.map(|exposure| exposure.total_ns()).sum()).unwrap_or(0.0))
}

/// How the collectives of the data-parallel groups lie in the step; means over ranks.
pub struct Buckets {
    /// The share of their time with no kernel running.
    pub exposed_share: f64,
    /// The share of gaps in the time from the first to the last.
    pub interval_share: Option<f64>,
    pub median_count: Option<f64>,
}

pub fn buckets(job: &Job, strategy: Strategy) -> Option<Buckets> {
    let of_rank = |(index, rank): (usize, &Rank)| match strategy.mode {
        Mode::Data => Some(rank.parallel_steps.iter().collect_vec()),
        _ => data_parallel_steps(job, index),
    };
    let ranks = job.ranks.iter().enumerate().filter_map(of_rank).collect_vec();
    let mean_share = |part: Measure, whole: Measure| {
        let sum = |rows: &[ParallelStep], measure: Measure| {
            rows.iter().map(|row| Some(measure(row)? as f64)).sum::<Option<f64>>()
        };
        mean(ranks.iter().filter_map(|rows| ratio(sum(rows, part)?, sum(rows, whole)?)))
    };
    Some(Buckets {
        exposed_share: mean_share(|row| Some(row.pure_comm_ns), |row| Some(row.comm_ns))?.min(1.0),
        interval_share: mean_share(|row| row.interval_ns, |row| Some(row.interval_ns? + row.comm_ns)),
        median_count: median(ranks.iter().flatten().filter_map(|row| row.comm_ops).map(f64::from)),
    })
}

/// The steps of one rank of a mixed layout, as if it had no collectives but those of its data-parallel groups.
fn data_parallel_steps(job: &Job, rank_index: usize) -> Option<Vec<ParallelStep>> {
    let rank = &job.ranks[rank_index];
    let calls = rank.collectives.iter().zip(&job.cluster.collective_dimensions[rank_index]);
    let own = calls.filter(|(_, dimension)| **dimension == Dimension::Data);
    let by_step = own.map(|(op, _)| (op.step, ((op.start_ns, op.start_ns + op.dur_ns), false))).into_group_map();
    let exposed_ns = part_of_exposed(job, rank_index, &[Dimension::Data])? * total(rank, |row| Some(row.pure_comm_ns))?;
    let pure_comm_ns = (exposed_ns / by_step.len() as f64) as Ns;
    let steps = by_step.into_iter().sorted_by_key(|&(step, _)| step);
    Some(steps.map(|(_, own)| ParallelStep { pure_comm_ns, ..split_operators(&own, &Union::default()) }).collect())
}
