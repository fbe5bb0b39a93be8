//! The common parts of the findings about idle time.

use super::focus;
use crate::analysis::{Job, stats};
use crate::model::{Finding, IdleCall, IdleCause, IdleTime, Line, Rank, Text};
use crate::text;

pub fn no_framework_calls() -> Text {
    text!(
        "There are no framework calls to match with the kernels. Add ProfilerActivity.CPU to the activities, and keep \
         trace_view.json or the profiler's database.",
        "没有可与算子对应的框架侧调用。请在 activities 中加入 ProfilerActivity.CPU，并保留 trace_view.json 或 profiler 数据库。"
    )
}

pub fn no_cann_calls() -> Text {
    text!(
        "There are no CANN calls to match with the kernels. Capture with profiler_level Level1, and keep \
         trace_view.json or the profiler's database.",
        "没有可与算子对应的 CANN 接口调用。请以 profiler_level Level1 采集，并保留 trace_view.json 或 profiler 数据库。"
    )
}

pub fn has_kernels(rank: &Rank) -> bool {
    rank.digest.kernel_count > 0
}

/// The sum of one figure over the rows of a cause, within and before the steps.
pub fn sum(rank: &Rank, cause: IdleCause, figure: impl Fn(IdleTime) -> i64) -> f64 {
    rank.digest.device.all_idle().filter(|row| row.cause == cause).map(|row| figure(row) as f64).sum()
}

/// A rank's idle time of one cause, if the calls that show it were `recorded`.
pub fn lost(job: &Job, rank: &Rank, cause: IdleCause, recorded: bool) -> Option<f64> {
    let per_step = job.budget.of_rank(rank.id, &Line::of_idle(cause));
    (recorded && has_kernels(rank)).then_some(per_step * rank.steps.len() as f64)
}

/// The part of that time which `figure` counts, such as that of the long gaps.
pub fn lost_in(job: &Job, rank: &Rank, cause: IdleCause, figure: impl Fn(IdleTime) -> i64) -> f64 {
    let share = stats::ratio(sum(rank, cause, figure), sum(rank, cause, |row| row.idle_ns)).unwrap_or(0.0);
    share * lost(job, rank, cause, true).unwrap_or(0.0)
}

/// The call behind the most idle time of a cause.
pub fn main_call(rank: &Rank, cause: IdleCause) -> Option<IdleCall> {
    rank.digest.device.idle_calls.iter().find(|call| call.cause == cause)
}

/// Where that call comes from, as far as it is known, followed by `advice`.
pub fn after_culprit(rank: &Rank, cause: IdleCause, advice: Text) -> Text {
    let Some(call) = main_call(rank, cause) else { return advice };
    let name = &rank.strings[call.name];
    let op_name = rank.strings.get(call.op_name).filter(|&op_name| op_name != name);
    let within = op_name.map(|op_name| text!(" within {op_name}", "（位于 {op_name} 内）")).unwrap_or_default();
    let from = rank
        .strings
        .get(call.source)
        .map(|line| text!(", called from {line}", "，调用位置 {line}"))
        .unwrap_or_default();
    text!(
        "The largest part is due to {name}{within}{from}.",
        "占比最大的是 {name}{within}{from}。",
        within = within,
        from = from
    )
    .then(advice)
}

/// Says so if most of a cause's idle time is in no step's span, where the vendor's step table does not show it.
pub fn outside_steps(rank: &Rank, cause: IdleCause) -> Text {
    let before = rank.digest.device.idle_before_steps.iter().filter(|row| row.cause == cause);
    let mostly = before.map(|row| row.idle_ns as f64).sum::<f64>() * 2.0 > sum(rank, cause, |row| row.idle_ns);
    let sentence = || text!("Most of this time lies between two steps.", "这些时间大多位于两个 step 之间。");
    mostly.then(sentence).unwrap_or_default()
}

/// A finding whose evidence is the calls of a cause, or its longest gaps where no call is known.
pub fn finding(rank: &Rank, cause: IdleCause) -> Finding {
    let (id, word) = (rank.id, cause.word());
    let evidence = match main_call(rank, cause) {
        Some(_) if cause != IdleCause::Pause => format!(
            "SELECT rank, name, op_name, source, gaps, idle_us\nFROM idle_calls\nWHERE rank = {id} AND cause = '{word}'\n\
             ORDER BY idle_us DESC"
        ),
        _ => format!(
            "SELECT rank, step, start_ns, dur_us, idle_us, next_name\nFROM idle_gaps\nWHERE rank = {id} AND cause = \
             '{word}'\nORDER BY idle_us DESC"
        ),
    };
    let longest = rank.digest.device.idle_gaps.iter().find(|gap| gap.cause == cause);
    Finding {
        lines: Line::of_idle(cause),
        confirmed: cause != IdleCause::Unknown,
        evidence,
        focus: longest.map(|gap| focus(rank, gap.start_ns, gap.dur_ns)),
        ..Finding::default()
    }
}
