use super::shared::price::{Loss, MIN_COMMON_SHARE, judge, weigh};
use crate::analysis::{Job, stats};
use crate::model::{Finding, Line, Ns, Phase, Rank, StepPart, Text, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

pub const RULE: Rule = Rule {
    id: "recomputation",
    name: || text!("Recomputation", "重计算"),
    test: || {
        format!(
            "Kernels of the `recompute` phase take at least {} of the step. The saving is their time, and needs the \
             memory to keep the activations.",
            format_percent(MIN_COMMON_SHARE)
        )
    },
    why: "Activation checkpointing trades time for memory, and is often left on for more layers than the memory needs.",
    example: "All 32 layers are recomputed, which takes a quarter of the step, while 20 GB of the device stay unused.",
    nature: Nature::Cause,
    run,
};

/// Over all the rank's steps; `None` where its kernels have no phases.
fn total_ns(column: &[Option<Ns>]) -> Option<f64> {
    column.iter().flatten().map(|&ns| ns as f64).reduce(|sum, ns| sum + ns)
}

fn run(job: &Job) -> Outcome {
    let recomputed = |rank: &Rank| total_ns(&rank.digest.structure.model_steps.recompute_ns);
    judge(weigh(job, recomputed).map(Loss::common), missing, describe)
}

fn missing() -> Text {
    text!(
        "No forward or backward pass was recognised. Capture whole steps with ProfilerActivity.CPU and NPU.",
        "未能识别前向与反向阶段。请同时开启 ProfilerActivity.CPU 和 NPU，采集完整的 step。"
    )
}

fn describe(loss: &Loss) -> Finding {
    let (rank, time) = (loss.worst, loss.time());
    let structure = &rank.digest.structure;
    let [forward_ns, recomputed_ns] =
        [&structure.model_steps.forward_ns, &structure.model_steps.recompute_ns].map(|ns| total_ns(ns).unwrap_or(0.0));
    let forward_ratio = stats::ratio(recomputed_ns, forward_ns).unwrap_or(f64::NAN);
    let share = forward_ratio
        .is_finite()
        .then(|| format_percent(forward_ratio))
        .map(|share| text!("That is {share} of the time of the forward pass.", "相当于前向耗时的 {share}。"));
    let layers = structure.layers.phase.iter().filter(|&&phase| phase == Some(Phase::Recompute)).count();
    let layers = (layers > 0).then(|| text!("It covers {layers} layers.", "涉及 {layers} 层。"));
    let advice = share.into_iter().chain(layers).chain([loss.advise(&[advice::RECOMPUTE_LESS])]);
    Finding {
        lines: Line::of_parts(&[StepPart::Compute]),
        figures: figures([("forward_ratio", forward_ratio)]),
        title: text!(
            "Computing activations again for the backward pass takes {time} a step",
            "反向阶段重计算激活值，每个 step 耗时 {time}"
        ),
        advice: advice.reduce(Text::then).unwrap_or_default(),
        evidence: format!(
            "SELECT rank, step, forward_us, recompute_us, backward_us, optimizer_us\nFROM model_steps\nWHERE rank = {}\n\
             ORDER BY step",
            rank.id
        ),
        ..Finding::default()
    }
}
