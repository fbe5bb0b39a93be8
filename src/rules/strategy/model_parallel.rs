use super::{EXPOSED_LIMIT, evidence, in_mode, priced_without_waiting, sharding_advice};
use crate::analysis::Job;
use crate::analysis::parallel::{BUSY, Measure, Mode, mean_ratio};
use crate::model::{Finding, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule};
use crate::text;

pub const RULE: Rule = Rule {
    id: "model-parallel",
    name: || text!("Operator sharding", "算子切分"),
    test: || {
        format!(
            "In a model-parallel job, exposed communication is over {} of computation plus exposed communication, as a \
             mean over ranks. The variant is `auto` if the framework searched for the sharding, else `manual`. The cost \
             is the exposed communication without the waiting in it.",
            format_percent(EXPOSED_LIMIT)
        )
    },
    why: "Sharded operators exchange their results in every layer, and the next kernel waits for them.",
    example: "With a tensor size of 8, a small model computes for 60 ms a step and waits 25 ms for all-reduces.",
    nature: Nature::Threshold,
    run,
};

const EXPOSED: Measure = |row| Some(row.pure_comm_ns);

fn run(job: &Job) -> Outcome {
    in_mode(job, Mode::Model, |strategy| {
        let ratio = mean_ratio(&job.ranks, EXPOSED, BUSY)?;
        let (share, figures) = (format_percent(ratio), figures([("pure_comm_ratio", ratio)]));
        if ratio <= EXPOSED_LIMIT {
            let reason = text!(
                "The sharding is good: exposed communication is {share} of busy time.",
                "算子切分合理：未掩盖通信占设备忙碌时间的 {share}。"
            );
            return Some(Outcome::passed(reason, figures));
        }
        let finding = Finding {
            variant: Some(if strategy.automatic { "auto" } else { "manual" }.into()),
            ranks: job.rank_ids(),
            figures,
            title: text!(
                "Sharded operators spend {share} of busy time on communication that nothing hides",
                "算子切分带来的未掩盖通信占设备忙碌时间的 {share}"
            ),
            advice: sharding_advice(job, strategy),
            evidence: evidence(
                &["computation_us", "pure_comm_us"],
                "ROUND(SUM(pure_comm_us) / SUM(pure_comm_us + computation_us), 3) AS pure_comm_ratio",
            ),
            ..Finding::default()
        };
        Some(priced_without_waiting(job, EXPOSED, finding))
    })
}
