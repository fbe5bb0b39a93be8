use itertools::Itertools;

use super::shared::price::{Loss, weigh};
use super::shared::{kernels, totals};
use crate::analysis::Job;
use crate::analysis::budget::MIN_LARGE_SHARE;
use crate::analysis::device::kernels::{category_of, falls_back, is_model_work};
use crate::model::{Category, Finding, KernelGroup, Rank, Statistic, Text, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice, sql_literal};
use crate::text;

const MIN_KERNEL_SHARE: f64 = 0.25;

pub const RULE: Rule = Rule {
    id: "dominant-kernel",
    name: || text!("A dominant kernel", "耗时占比过高的算子"),
    test: || {
        format!(
            "One type of kernel, other than matrix multiplication, attention, convolution and those that communicate, takes \
             at least {} of the kernel time and {} of the step. It has no price. With only the profiler's totals, the share \
             of the kernel time alone decides.",
            format_percent(MIN_KERNEL_SHARE),
            format_percent(MIN_LARGE_SHARE)
        )
    },
    why: "A model's time belongs in its matrix work. Any other kernel that takes as much is the first place to look.",
    example: "Top-k sampling over 151,936 logits takes 9 ms of a 12 ms decode step.",
    nature: Nature::Threshold,
    run,
};

fn run(job: &Job) -> Outcome {
    if let Some(rank) = totals::without_kernels(job) {
        return by_totals(job, rank);
    }
    let candidates = job.ranks.iter().filter_map(largest_type);
    let Some((op_type, share)) = candidates.max_by(|left, right| left.1.total_cmp(&right.1)) else {
        return match job.ranks.iter().any(|rank| rank.digest.kernel_count > 0) {
            true => Outcome::passed(
                text!("The kernels are matrix work, or all of one type.", "所有算子都是矩阵类计算，或只有一种算子。"),
                figures([]),
            ),
            false => Outcome::skipped(kernels::no_kernels()),
        };
    };
    let measure = |rank: &Rank| time_of(groups_of(rank, op_type)).min(kernels::compute_ns(rank));
    let loss = weigh(job, |rank| (rank.digest.kernel_count > 0).then(|| measure(rank)));
    match loss.filter(|loss| share >= MIN_KERNEL_SHARE && Some(loss.ns / MIN_LARGE_SHARE) >= job.step_ns) {
        Some(loss) => loss.unpriced().conclude(|loss| describe(loss, op_type)),
        None => {
            let percent = format_percent(share);
            let reason = text!(
                "Besides matrix work, {op_type} takes the most: {percent} of the kernel time.",
                "除矩阵类计算外，{op_type} 耗时最多，占算子总耗时的 {percent}。"
            );
            Outcome::passed(reason, figures([("kernel_time_ratio", share)]))
        }
    }
}

fn may_dominate(op_type: &str, category: Category) -> bool {
    !category.multiplies_matrices() && is_model_work(op_type)
}

fn time_of(groups: impl Iterator<Item = KernelGroup>) -> f64 {
    groups.map(|group| group.total_ns as f64).sum()
}

fn groups_of<'a>(rank: &'a Rank, op_type: &'a str) -> impl Iterator<Item = KernelGroup> + 'a {
    rank.digest.device.groups_in_steps().filter(move |group| &rank.strings[group.op_type] == op_type)
}

/// The time of all kernels that do not wait for other ranks.
fn kernel_time(rank: &Rank) -> f64 {
    time_of(rank.digest.device.groups_in_steps().filter(|group| group.category != Some(Category::Communication)))
}

/// With its share of the kernel time.
fn largest_type(rank: &Rank) -> Option<(&str, f64)> {
    let groups = rank.digest.device.groups_in_steps();
    let groups = groups.filter(|group| may_dominate(&rank.strings[group.op_type], group.category.unwrap_or_default()));
    let by_type = groups.map(|group| (group.op_type, group.total_ns)).into_grouping_map().sum();
    let (op_type, ns) = by_type.into_iter().max_by_key(|&(op_type, ns)| (ns, &rank.strings[op_type]))?;
    // In a benchmark of one kernel, its share says nothing.
    let has_others = rank.digest.device.kernel_groups.op_type.iter().any(|&other| other != op_type);
    (ns > 0 && has_others).then(|| (&rank.strings[op_type], ns as f64 / kernel_time(rank)))
}

fn actions(job: &Job, category: Category) -> Text {
    let particular = (category == Category::Sampling).then_some(advice::SAMPLE_FEWER_LOGITS);
    let general = [advice::QUESTION_THE_WORK, advice::TRY_OTHER_KERNEL, advice::PROFILE_ONE_KERNEL];
    advice::actions(job, &particular.into_iter().chain(general).collect_vec())
}

fn describe(loss: &Loss, op_type: &str) -> Finding {
    let (rank, time) = (loss.worst, loss.time());
    let top = groups_of(rank, op_type).next().unwrap_or_default();
    let share = time_of(groups_of(rank, op_type)) / kernel_time(rank);
    let runs = groups_of(rank, op_type).map(|group| f64::from(group.runs)).sum::<f64>() / rank.steps.len() as f64;
    let percent = format_percent(share);
    let pipe = top.pipe.zip(top.pipe_ratio).map(|(pipe, ratio)| {
        let (pipe, busy) = (pipe.word(), format_percent(ratio));
        text!("Its busiest pipe is {pipe}, at {busy}.", "其最忙的流水是 {pipe}，占比 {busy}。")
    });
    Finding {
        lines: kernels::lines_of(groups_of(rank, op_type).map(|group| group.category)),
        figures: figures([("kernel_time_ratio", share), ("runs_per_step", runs)]),
        title: text!(
            "{op_type} takes {time} a step, {percent} of the kernel time",
            "{op_type} 每个 step 耗时 {time}，占算子总耗时的 {percent}"
        ),
        advice: (pipe.unwrap_or_default().then(kernels::place(rank, top.module, top.source)))
            .then(actions(loss.job, top.category.unwrap_or_default())),
        evidence: format!(
            "SELECT rank, op_type, input_shapes, input_dtypes, runs, total_us, p50_us, p99_us, pipe, pipe_ratio\n\
             FROM kernel_groups\nWHERE rank = {} AND op_type = {}\nORDER BY total_us DESC",
            rank.id,
            sql_literal(op_type)
        ),
        ..Finding::default()
    }
}

fn by_totals(job: &Job, rank: &Rank) -> Outcome {
    let counts = |row: &Statistic| {
        let op_type = &rank.strings[row.name];
        may_dominate(op_type, category_of(op_type)) && !falls_back(&rank.strings[row.category], op_type)
    };
    let rows = rank.digest.device.totals.iter().filter(counts).take(1).collect_vec();
    totals::conclude(job, rank, &rows, MIN_KERNEL_SHARE, |share| {
        let op_type = &rank.strings[rows[0].name];
        Finding {
            title: text!("{op_type} takes {share} of the kernel time", "{op_type} 占算子总耗时的 {share}"),
            advice: actions(job, category_of(op_type)),
            ..Finding::default()
        }
    })
}
