//! The job's kind of parallelism, and each step's time split as the parallel-strategy checks need it.

use itertools::Itertools;
use serde::Serialize;

use super::intervals::Union;
use super::stats::{mean, ratio};
use crate::model::{Ns, ParallelSizes, ParallelStep, ParallelSteps, Rank, Step, is_point_to_point};

/// The outermost way in which the job is split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Single,
    Data,
    Model,
    Pipeline,
}

/// The parallel strategy that the capture records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Strategy {
    pub mode: Mode,
    /// Whether single operators are split over ranks.
    pub sharded: bool,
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
                automatic: graph.parallel_type == "auto_parallel",
                graph_mode: true,
            });
        }
        let sizes = ranks.iter().find_map(|rank| rank.meta.parallel_sizes);
        sizes.or_else(|| ranks.iter().find_map(sizes_from_roles)).map(Strategy::of_sizes)
    }

    pub fn of_sizes(sizes: ParallelSizes) -> Strategy {
        let sharded = sizes.tensor > 1 || sizes.expert > 1;
        let mode = match sizes {
            ParallelSizes { pipeline: 2.., .. } => Mode::Pipeline,
            _ if sharded => Mode::Model,
            ParallelSizes { data: 2.., .. } | ParallelSizes { context: 2.., .. } => Mode::Data,
            _ => Mode::Single,
        };
        Strategy { mode, sharded, automatic: false, graph_mode: false }
    }
}

/// Some frameworks record their groups' roles and members but no sizes.
fn sizes_from_roles(rank: &Rank) -> Option<ParallelSizes> {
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

/// The mean exposed time per step that only waited for another rank, as far as that is known, outside `receive_ns`.
pub fn mean_collective_wait(ranks: &[Rank]) -> f64 {
    let of_rank = |rank: &Rank| {
        let waits = rank.collectives.iter().enumerate().filter_map(|(row, op)| {
            let wait_ns = match &rank.strings[op.op_type] {
                // Graph mode follows the vendor, which counts a send as communication within the stage.
                "send" if !rank.graph_comms.is_empty() => op.dur_ns,
                op_type if is_point_to_point(op_type) => return None,
                _ => op.wait_ns?,
            };
            let hidden_ns = rank.digest.overlaps.get(row).map_or(0, |overlap| op.dur_ns - overlap.exposed_ns);
            Some((wait_ns - hidden_ns).max(0) as f64)
        });
        waits.sum::<f64>() / rank.steps.len().max(1) as f64
    };
    mean(ranks.iter().filter(|rank| !rank.parallel_steps.is_empty()).map(of_rank)).unwrap_or(0.0)
}
