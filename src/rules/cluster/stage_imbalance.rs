use super::wording::{kernel_clause, kernel_evidence};
use super::{replayed_if_whole, without_peers, without_pipeline};
use crate::analysis::Job;
use crate::analysis::cluster::diagnosis::{MIN_BLAMED_SHARE, Stages};
use crate::analysis::stats::ratio;
use crate::model::{Finding, Line, Text, WaitCause, figures, format_duration, format_percent, ranks_text};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

/// Stages closer than this are as even as whole layers allow.
const MIN_RATIO: f64 = 1.05;

const STAGE_TIMES: &str = "SELECT r.stage, s.rank, ROUND(AVG(s.compute_us)) AS compute_us, ROUND(AVG(s.wait_us)) AS wait_us\n\
    FROM steps s JOIN ranks r ON r.rank = s.rank\nGROUP BY r.stage, s.rank\nORDER BY compute_us DESC";

pub const RULE: Rule = Rule {
    id: "stage-imbalance",
    name: || text!("Heavy pipeline stage", "流水线 stage 不均衡"),
    test: || {
        format!(
            "With slow ranks put right, the heaviest pipeline stage computes for {MIN_RATIO} times as long as the \
             lightest, and a replay with every stage at the mean of all saves {} of the step.",
            format_percent(MIN_BLAMED_SHARE)
        )
    },
    why: "Every micro-batch passes through every stage, so the heaviest one sets the pace and the others wait.",
    example: "Two stages have 14 layers each, and the second also has the output layer and the loss. It computes for \
          400 ms a step, and the first for 230.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let stages = job.cluster.diagnosis.stages.as_ref();
    let Some((stages, times)) = stages.and_then(|stages| Some((stages, ratio(stages.heavy_ns, stages.light_ns)?)))
    else {
        return without_peers(job).unwrap_or_else(without_pipeline);
    };
    let Stages { heavy, light, .. } = *stages;
    let mut figures = figures([("stage", f64::from(heavy)), ("compute_ratio", times)]);
    if times < MIN_RATIO {
        let apart = format_percent(times - 1.0);
        let reason = text!("The stages' compute times lie within {apart}.", "各 stage 的计算耗时相差不超过 {apart}。");
        return Outcome::passed(reason, figures);
    }
    if let Some((dimension, ns)) = stages.kernels.as_ref().and_then(|kernels| kernels.dimension) {
        figures.extend([("dimension".into(), dimension as f64), ("dimension_us".into(), ns / 1e3)]);
    }
    let (heavy_time, light_time) = (format_duration(stages.heavy_ns), format_duration(stages.light_ns));
    let why = (stages.kernels.as_ref())
        .map_or_else(Text::default, |kernels| text!(": {why}", "：{why}", why = kernel_clause(kernels)));
    let finding = Finding {
        ranks: stages.heavy_ranks.clone(),
        figures,
        title: text!(
            "Stage {heavy} ({who}) holds the pipeline up, computing for {heavy_time} a step against {light_time} in \
             stage {light}{why}",
            "Stage {heavy}（{who}）拖慢了流水线，每个 step 计算 {heavy_time}，而 stage {light} 为 {light_time}{why}",
            who = ranks_text(&stages.heavy_ranks),
            why = why
        ),
        advice: remedy(light).then(advice::actions(job, &[advice::MOVE_LAYERS])),
        evidence: (stages.kernels.as_ref())
            .map_or(STAGE_TIMES.into(), |kernels| kernel_evidence(kernels, &stages.heavy_ranks, &stages.light_ranks)),
        focus: stages.focus.clone(),
        lines: vec![Line::Waiting(WaitCause::HeavyStage)],
        ..Finding::default()
    };
    replayed_if_whole(job, stages.cost_ns, MIN_BLAMED_SHARE, finding)
}

fn remedy(light: u32) -> Text {
    text!(
        "Stage {light} has room. The output layer and the loss grow with the vocabulary, and often weigh as much as \
         several layers. The saving is for stages made equal.",
        "Stage {light} 仍有余量。输出层和 loss 随词表增大，常相当于好几层。收益按各 stage 完全均衡估算。"
    )
}
