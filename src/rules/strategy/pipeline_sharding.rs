use super::{EXPOSED_LIMIT, evidence, in_mode, priced_without_waiting, sharding_advice};
use crate::analysis::Job;
use crate::analysis::parallel::{BUSY, Measure, Mode, mean_ratio};
use crate::model::{Finding, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule};
use crate::text;

pub const RULE: Rule = Rule {
    id: "pipeline-sharding",
    name: || text!("Sharding within pipeline stages", "流水线 stage 内的算子切分"),
    test: || {
        format!(
            "In a pipeline job whose operators are sharded, exposed communication other than waiting for another stage \
             is over {} of computation plus exposed communication, as a mean over ranks. The cost is that communication without the waiting in it.",
            format_percent(EXPOSED_LIMIT)
        )
    },
    why: "Traffic within a stage lengthens every micro-batch, and so the bubble too.",
    example: "Each of 4 stages is sharded over 8 cards, whose all-reduces take a fifth of the stage's time.",
    nature: Nature::Threshold,
    run,
};

const WITHIN_STAGE: Measure = |row| row.other_comm_ns;

fn run(job: &Job) -> Outcome {
    in_mode(job, Mode::Pipeline, |strategy| {
        if !strategy.sharded {
            return Some(Outcome::skipped(text!(
                "Does not apply: the tensor and expert sizes are 1, so no operator is sharded.",
                "不适用：张量并行度和专家并行度均为 1，没有算子切分。"
            )));
        }
        let ratio = mean_ratio(&job.ranks, WITHIN_STAGE, BUSY)?;
        let (share, figures) = (format_percent(ratio), figures([("pure_comm_ratio", ratio)]));
        if ratio <= EXPOSED_LIMIT {
            let reason = text!(
                "The sharding is good: exposed communication within stages is {share} of busy time.",
                "算子切分合理：stage 内的未掩盖通信占设备忙碌时间的 {share}。"
            );
            return Some(Outcome::passed(reason, figures));
        }
        let finding = Finding {
            variant: (!strategy.graph_mode).then(|| "manual".into()),
            ranks: job.rank_ids(),
            figures,
            title: text!(
                "Within the pipeline stages, {share} of busy time is communication that nothing hides",
                "流水线各 stage 内部的未掩盖通信占设备忙碌时间的 {share}"
            ),
            advice: sharding_advice(job, strategy),
            evidence: evidence(
                &["computation_us", "receive_us", "other_comm_us"],
                "ROUND(SUM(other_comm_us) / SUM(pure_comm_us + computation_us), 3) AS pure_comm_ratio",
            ),
            ..Finding::default()
        };
        Some(priced_without_waiting(job, WITHIN_STAGE, finding))
    })
}
