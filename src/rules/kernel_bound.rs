use std::cmp::Reverse;

use itertools::Itertools;

use crate::analysis::Job;
use crate::analysis::op_bounds::{self, MIN_BUSY_BANDWIDTH_RATIO, SATURATED_RATIO, SCALAR_RATIO};
use crate::model::{Finding, OpBound, OpLimit, OpRun, Rank, Severity, Text, figures, format_duration, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

/// The smallest chip with these counters has 8 cores.
const MAX_FEW_CORES: u32 = 4;
/// The slowest core over the mean, and the share of the time lost to conflicts, from which the advice names them.
const MIN_IMBALANCE_RATIO: f64 = 1.2;
const MIN_CONFLICT_RATIO: f64 = 0.1;
const MAX_FINDINGS: usize = 3;

pub const RULE: Rule = Rule {
    id: "kernel-bound",
    name: || text!("What bounds a single kernel", "单算子的性能瓶颈"),
    test: || {
        format!(
            "In the latest `msprof op` round of a kernel: `scalar` if the scalar unit is the busiest pipe, for {} of the time; \
             `latency` if no pipe is busy for {}, or the busiest moves under {} of its limit while busy; `cores` if it is \
             otherwise bound on at most {MAX_FEW_CORES} cores. Medium, for the {MAX_FINDINGS} longest kernels.",
            format_percent(SCALAR_RATIO),
            format_percent(SATURATED_RATIO),
            format_percent(MIN_BUSY_BANDWIDTH_RATIO)
        )
    },
    why: "A kernel that saturates neither its compute unit nor its path to memory can be made faster as it is.",
    example: "A kernel on one core loads for 55% of its time, at 1.5% of the path's bandwidth.",
    nature: Nature::Cause,
    run,
};

/// The latest run of each kernel that has counters, the longest first.
fn latest(job: &Job) -> Vec<(&Rank, OpRun, OpBound)> {
    let runs = job.ranks.iter().flat_map(|rank| {
        let bounds = rank.digest.op_bounds.iter().rev().unique_by(|bound| bound.name);
        bounds.filter_map(move |bound| {
            Some((rank, rank.op_runs.get(rank.op_runs.run.binary_search(&bound.run).ok()?), bound))
        })
    });
    runs.sorted_by_key(|(_, run, _)| Reverse(run.dur_ns)).collect()
}

fn title(rank: &Rank, run: OpRun, bound: OpBound) -> Text {
    let name =
        rank.strings.get(run.name).map_or_else(|| text!("The kernel", "该算子"), |name| text!("{name}", "{name}"));
    let time = run.dur_ns.map(|ns| format_duration(ns as f64)).map(|time| text!(" ({time})", "（{time}）"));
    let what = op_bounds::describe(&bound, &rank.strings);
    text!("{name}{time} {what}", "{name}{time}{what}", name = name, time = time.unwrap_or_default(), what = what)
}

fn run(job: &Job) -> Outcome {
    let latest = latest(job);
    let Some(&(rank, run, bound)) = latest.first() else {
        return Outcome::skipped(text!(
            "There is no PipeUtilization table of msprof op, which measures one kernel core by core.",
            "没有 msprof op 的 PipeUtilization 表（该工具逐核测量单个算子）。"
        ));
    };
    let mut findings =
        latest.iter().filter_map(|&(rank, run, bound)| finding(job, rank, run, bound)).take(MAX_FINDINGS);
    match findings.next() {
        Some(first) => Outcome::fired(first).and(findings),
        None => Outcome::passed(full_stop(title(rank, run, bound)), figures([("pipe_ratio", bound.pipe_ratio)])),
    }
}

fn finding(job: &Job, rank: &Rank, run: OpRun, bound: OpBound) -> Option<Finding> {
    let has_few_cores = bound.cores <= MAX_FEW_CORES;
    let (variant, remedy) = match bound.bound {
        OpLimit::Latency => ("latency", Some(advice::DOUBLE_BUFFER)),
        OpLimit::Scalar => ("scalar", Some(advice::VECTORISE_SCALAR_WORK)),
        OpLimit::Compute | OpLimit::Memory => has_few_cores.then_some(("cores", None))?,
    };
    let actions = has_few_cores.then_some(advice::ONE_BLOCK_PER_CORE).into_iter().chain(remedy).collect_vec();
    let uneven = bound.imbalance_ratio.filter(|&ratio| ratio >= MIN_IMBALANCE_RATIO).map(|ratio| {
        text!(
            "The slowest core takes {ratio:.1} times the mean: divide the work evenly.",
            "最慢的核耗时为均值的 {ratio:.1} 倍，请均匀切分。"
        )
    });
    let conflicts =
        bound.conflict_ratio.filter(|&ratio| ratio >= MIN_CONFLICT_RATIO).map(format_percent).map(|share| {
            text!(
                "Conflicts stall the vector unit for {share} of the time: move its operands apart.",
                "冲突使 Vector 单元有 {share} 的时间停顿，请错开操作数的地址。"
            )
        });
    Some(Finding {
        variant: Some(variant.into()),
        severity: Severity::Medium,
        ranks: vec![rank.id],
        figures: figures([
            ("cores", bound.cores.into()),
            ("pipe_ratio", bound.pipe_ratio),
            ("bandwidth_ratio", bound.bandwidth_ratio.unwrap_or(f64::NAN)),
        ]),
        title: title(rank, run, bound),
        advice: uneven.into_iter().chain(conflicts).fold(advice::actions(job, &actions), Text::then),
        evidence: format!("SELECT *\nFROM op_bounds\nWHERE rank = {} AND run = {}", rank.id, run.run),
        ..Finding::default()
    })
}

fn full_stop(clause: Text) -> Text {
    text!("{clause}.", "{clause}。", clause = clause)
}

/// What bounds the longest kernel, and which runs failed. None for a job without results of `msprof op`.
pub(super) fn verdict(job: &Job) -> Option<Text> {
    let runs = job.ranks.iter().flat_map(|rank| rank.op_runs.iter().map(move |run| (rank, run)));
    let (count, failed) = (runs.clone().count(), runs.clone().filter(|(_, run)| run.failed).count());
    let bound = latest(job).first().map(|&(rank, run, bound)| full_stop(title(rank, run, bound))).or_else(|| {
        let (rank, run) = runs.max_by_key(|(_, run)| run.dur_ns).filter(|(_, run)| !run.failed)?;
        let (name, time) = (&rank.strings[run.name], format_duration(run.dur_ns? as f64));
        Some(text!(
            "{name} takes {time}; without its PipeUtilization table, what bounds it is unknown.",
            "{name} 耗时 {time}；缺少 PipeUtilization 表，无法判断其瓶颈。"
        ))
    });
    let failures = (failed > 0).then(|| match count {
        1 => text!(
            "The run of msprof op failed: it recorded no kernel.",
            "这次 msprof op 运行失败，没有记录到任何算子。"
        ),
        _ => text!(
            "{failed} of the {count} runs of msprof op failed.",
            "{count} 次 msprof op 运行中有 {failed} 次失败。"
        ),
    });
    bound.into_iter().chain(failures).reduce(Text::then)
}
