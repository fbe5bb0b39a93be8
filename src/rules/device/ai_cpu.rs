use super::shared::kernels::{self, Subject};
use super::shared::price::{Loss, judge};
use crate::analysis::Job;
use crate::analysis::device::kernels::AI_CPU_SAVING;
use crate::model::{Finding, Text, Waste, format_percent};
use crate::rules::{Nature, Outcome, Rule};
use crate::text;

pub const RULE: Rule = Rule {
    id: "ai-cpu",
    name: || text!("AI CPU fallbacks", "AI CPU 算子"),
    test: || {
        format!(
            "Kernels that run on the AI CPU, other than `GetNext` and those that drive collectives. The saving is {} of the \
             time in which no other kernel runs beside them.",
            format_percent(AI_CPU_SAVING)
        )
    },
    why: "The AI CPU is many times slower than the AI Cores.",
    example: "An `IndexPut` on int64 takes 4 ms of a 10 ms step.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    judge(kernels::loss(job, Waste::AiCpu, |seen| seen.core_types), missing, describe)
}

fn missing() -> Text {
    text!(
        "Core types were not recorded. Capture with profiler_level Level1.",
        "没有记录算子的核类型。请以 profiler_level Level1 采集。"
    )
}

fn describe(loss: &Loss) -> Finding {
    let Subject { top, example, time, finding } = Subject::of_kind(loss.worst, Waste::AiCpu);
    let types = loss.worst.strings[top.input_dtypes].split(';').next().filter(|it| !it.is_empty());
    let types = types.map(|first| format!(" ({first})")).unwrap_or_default();
    Finding {
        title: text!(
            "Operators that fall back to the AI CPU take {time} a step",
            "回退到 AI CPU 的算子每个 step 耗时 {time}"
        ),
        advice: text!(
            "The costliest is {example}{types}. An operator falls back when the AI Core has no kernel for its data \
             type, typically float64 or int64: cast to float32 or int32 first. Replace indexing by a mask with \
             torch.where or masked_fill.",
            "耗时最多的是 {example}{types}。AI Core 不支持某数据类型（常见为 float64、int64）时算子会回退：请先转换为 float32 或 int32；\
             掩码索引可改用 torch.where 或 masked_fill。"
        ),
        ..finding
    }
}
