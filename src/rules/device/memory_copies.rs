use super::shared::idle;
use super::shared::price::{Loss, judge, weigh};
use crate::analysis::Job;
use crate::model::{Finding, IdleCause, Rank, Text};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

pub const RULE: Rule = Rule {
    id: "memory-copies",
    name: || text!("Memory copies", "内存拷贝"),
    test: || "The device runs a copy task and neither a kernel nor a collective.".into(),
    why: "A copy with no kernel beside it adds its whole time to the step.",
    example: "Each step begins by copying a 600 MB batch from pageable host memory.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    judge(
        weigh(job, |rank: &Rank| idle::lost(job, rank, IdleCause::Copy, rank.digest.task_count > 0)),
        missing,
        describe,
    )
}

fn missing() -> Text {
    text!(
        "There are no device tasks. Keep trace_view.json or the profiler's database.",
        "没有 Device 侧任务数据。请保留 trace_view.json 或 profiler 数据库。"
    )
}

fn describe(loss: &Loss) -> Finding {
    let time = loss.time();
    Finding {
        title: text!("Kernels wait {time} a step for memory copies", "算子每个 step 等待内存拷贝 {time}"),
        advice: loss.advise(&[advice::COPY_ASYNCHRONOUSLY, advice::KEEP_TENSORS_RESIDENT, advice::TIME_KERNELS_ALONE]),
        ..idle::finding(loss.worst, IdleCause::Copy)
    }
}
