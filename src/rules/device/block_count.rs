use super::shared::kernels::{self, Subject};
use super::shared::on_ascend;
use super::shared::price::{Loss, judge};
use crate::analysis::Job;
use crate::analysis::device::kernels::{BOUND_RATIO, PARTIAL_SAVING, TUNABLE_NS};
use crate::model::{Finding, Text, Waste, format_duration, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

pub const RULE: Rule = Rule {
    id: "block-count",
    name: || text!("Uneven block counts", "Block 数与核数不匹配"),
    test: || {
        format!(
            "Kernels of {} or more whose blocks keep less than {} of the cores busy over their waves, unless memory bounds them \
             with half of the cores in use. The saving is {} of the waiting cores' share.",
            format_duration(TUNABLE_NS as f64),
            format_percent(BOUND_RATIO),
            format_percent(PARTIAL_SAVING)
        )
    },
    why: "A kernel ends when its last block does, and cores without a block wait.",
    example: "A slice of a large tensor runs as one block on a chip with 48 vector cores.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    on_ascend(job, || judge(kernels::loss(job, Waste::Blocks, |seen| seen.blocks), missing, describe))
}

fn missing() -> Text {
    text!(
        "Block or core counts were not recorded. Capture with profiler_level Level1, and keep the PROF_* folder.",
        "没有记录 Block 数或核数。请以 profiler_level Level1 采集，并保留 PROF_* 目录。"
    )
}

fn describe(loss: &Loss) -> Finding {
    let Subject { top, example, time, finding } = Subject::of_kind(loss.worst, Waste::Blocks);
    let (blocks, cores) = (top.measured.unwrap_or_default(), top.expected.unwrap_or_default());
    let name = &loss.worst.strings[top.op_type];
    Finding {
        title: text!(
            "{name} and other kernels that leave cores without a block take {time} a step",
            "{name} 等未能用满所有核的算子每个 step 耗时 {time}"
        ),
        advice: text!(
            "The costliest is {example}, with a block count of {blocks} on {cores} cores.",
            "耗时最多的是 {example}，Block 数为 {blocks}，核数为 {cores}。"
        )
        .then(loss.advise(&[advice::SPREAD_OVER_CORES, advice::ONE_BLOCK_PER_CORE])),
        ..finding
    }
}
