//! The traffic of sharded operators, in a job without pipeline stages and in one with them.

use super::{BY_ROLE, MAX_EXPOSED_SHARE, about_transfers, evidence, if_applies};
use crate::analysis::Job;
use crate::analysis::parallel::{BUSY, Mode, Strategy, exposed_share, mean_per_step};
use crate::model::{Dimension, Finding, Line, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

const SHARDED: [Dimension; 3] = [Dimension::Tensor, Dimension::Expert, Dimension::Context];

pub const MODEL_PARALLEL: Rule = Rule {
    id: "model-parallel",
    name: || text!("Operator sharding", "算子切分"),
    test: || {
        format!(
            "In a job without pipeline stages, the exposed communication of the tensor, expert and context groups is \
             over {} of computation plus exposed communication, as a mean over ranks. The variant is `auto` if the \
             framework searched for the sharding, else `manual`. The saving is their transfer, without the waiting.",
            format_percent(MAX_EXPOSED_SHARE)
        )
    },
    why: "Sharded operators exchange their results in every layer, and the next kernel waits for them.",
    example: "With a tensor size of 8, a small model computes for 60 ms a step and waits 25 ms for all-reduces.",
    nature: Nature::Threshold,
    run: |job| if_applies(job, |strategy| strategy.mode == Mode::Model, |strategy| judge(job, strategy)),
};

pub const PIPELINE_SHARDING: Rule = Rule {
    id: "pipeline-sharding",
    name: || text!("Sharding within pipeline stages", "流水线 stage 内的算子切分"),
    test: || "The test of `model-parallel`, in a pipeline job whose operators are sharded.".into(),
    why: "Traffic within a stage lengthens every micro-batch, and so the bubble too.",
    example: "Each of 4 stages is sharded over 8 cards, whose all-reduces take a fifth of the stage's time.",
    nature: Nature::Threshold,
    run: |job| {
        if_applies(job, |strategy| strategy.mode == Mode::Pipeline && strategy.sharded, |strategy| judge(job, strategy))
    },
};

fn judge(job: &Job, strategy: Strategy) -> Option<Outcome> {
    let in_stages = strategy.mode == Mode::Pipeline;
    let ratio = exposed_share(job, strategy, &SHARDED)?;
    let (share, figures) = (format_percent(ratio), figures([("pure_comm_ratio", ratio)]));
    if ratio <= MAX_EXPOSED_SHARE {
        let reason = text!(
            "The sharding is good: its exposed communication is {share} of busy time.",
            "算子切分合理：其未掩盖通信占设备忙碌时间的 {share}。"
        );
        return Some(Outcome::passed(reason, figures));
    }
    let variant = match () {
        _ if in_stages && strategy.graph_mode => None,
        _ if strategy.automatic => Some("auto".into()),
        _ => Some("manual".into()),
    };
    let finding = Finding {
        variant,
        ranks: job.rank_ids(),
        figures,
        title: text!(
            "Sharded operators spend {share} of busy time on communication that nothing hides",
            "算子切分带来的未掩盖通信占设备忙碌时间的 {share}"
        ),
        advice: advice::actions(job, actions(job, strategy)),
        evidence: match (strategy.replicated, in_stages) {
            (true, _) => BY_ROLE.into(),
            (false, true) => evidence(
                &["computation_us", "receive_us", "other_comm_us"],
                "ROUND(SUM(other_comm_us) / SUM(pure_comm_us + computation_us), 3) AS pure_comm_ratio",
            ),
            (false, false) => evidence(
                &["computation_us", "pure_comm_us"],
                "ROUND(SUM(pure_comm_us) / SUM(pure_comm_us + computation_us), 3) AS pure_comm_ratio",
            ),
        },
        ..Finding::default()
    };
    let max_ns = MAX_EXPOSED_SHARE * mean_per_step(&job.ranks, BUSY);
    Some(about_transfers(job, &SHARDED, |transfer_ns| transfer_ns > max_ns, finding))
}

/// For the dimension that transfers the most.
fn actions(job: &Job, strategy: Strategy) -> &'static [advice::Action] {
    use advice::*;
    let weight = |dimension: &Dimension| job.exposed_ns(&[*dimension]) + job.budget.job.of(Line::Transfer(*dimension));
    match SHARDED.into_iter().rev().max_by(|left, right| weight(left).total_cmp(&weight(right))) {
        _ if strategy.automatic => &[TRY_OTHER_SHARDING_SEARCH, MATCH_SHARDINGS],
        _ if strategy.graph_mode => &[MATCH_SHARDINGS, SMALLER_TENSOR_GROUPS],
        Some(Dimension::Expert) => &[OVERLAP_EXPERT_EXCHANGE, SMALLER_EXPERT_GROUPS, SEND_LESS],
        Some(Dimension::Context) => &[START_COLLECTIVES_EARLY, KEEP_GROUPS_IN_HOST],
        _ => &[SMALLER_TENSOR_GROUPS, FUSE_TENSOR_COLLECTIVES, MATCH_SHARDINGS],
    }
}
