use super::shared::kernels::{self, Subject};
use super::shared::price::{Loss, judge};
use crate::analysis::Job;
use crate::analysis::device::kernels::PARTIAL_SAVING;
use crate::model::{Finding, Waste, format_percent};
use crate::rules::{Nature, Outcome, Rule};
use crate::text;

pub const RULE: Rule = Rule {
    id: "format-conversion",
    name: || text!("Format conversions", "格式转换"),
    test: || {
        format!(
            "`TransData` and `Transpose` kernels outside unfused sequences. The saving is {} of their time.",
            format_percent(PARTIAL_SAVING)
        )
    },
    why: "A conversion moves a whole tensor and computes nothing.",
    example: "A `TransData` before and after each convolution.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    judge(kernels::loss(job, Waste::Format, |_| true), kernels::no_kernels, describe)
}

fn describe(loss: &Loss) -> Finding {
    let Subject { example, time, finding, .. } = Subject::of_kind(loss.worst, Waste::Format);
    Finding {
        title: text!("Converting tensor layouts takes {time} a step", "张量格式转换每个 step 耗时 {time}"),
        advice: text!(
            "The costliest is {example}. For TransData, keep tensors in one format with \
             torch_npu.npu.config.allow_internal_format = False, or convert weights once with npu_format_cast. For \
             Transpose, produce the tensor in the layout that its consumer takes.",
            "耗时最多的是 {example}。对 TransData，可设置 torch_npu.npu.config.allow_internal_format = False 统一格式，或用 \
             npu_format_cast 一次性转换权重；对 Transpose，请直接按下游算子所需的排布生成张量。"
        ),
        ..finding
    }
}
