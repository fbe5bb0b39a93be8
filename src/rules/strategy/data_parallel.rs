use super::{BY_ROLE, about_transfers, evidence, if_applies};
use crate::analysis::Job;
use crate::analysis::parallel::{Buckets, Mode, buckets};
use crate::model::{Dimension, Finding, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

/// The share of communication that may stay exposed.
const MAX_EXPOSED_SHARE: f64 = 0.4;
/// The share of the time from the first to the last bucket that may be gaps.
const MAX_INTERVAL_SHARE: f64 = 0.3;

pub const RULE: Rule = Rule {
    id: "data-parallel",
    name: || text!("Gradient buckets", "梯度分桶"),
    test: || {
        format!(
            "In the data-parallel groups of any layout, the median step has one collective (`single-bucket`); or, as \
             means over ranks, over {} of their time is exposed or over {} of the time from the first to the last is gaps \
             (`buckets`). The saving is their exposed transfer, and at most the compute that could hide it.",
            format_percent(MAX_EXPOSED_SHARE),
            format_percent(MAX_INTERVAL_SHARE)
        )
    },
    why: "Gradients can travel while the backward pass still runs. Those sent after it add their whole time to the \
          step.",
    example: "All gradients go out in one all-reduce of 80 ms after the backward pass.",
    nature: Nature::Threshold,
    run,
};

fn run(job: &Job) -> Outcome {
    if_applies(
        job,
        |strategy| strategy.replicated,
        |strategy| {
            let Buckets { exposed_share: exposed, interval_share: interval, median_count } = buckets(job, strategy)?;
            let figures = figures([("pure_comm_ratio", exposed), ("interval_ratio", interval.unwrap_or(f64::NAN))]);
            let share = format_percent(exposed);

            let (variant, title) = if median_count == Some(1.0) {
                let title = text!(
                    "All gradients go out in one piece, so {share} of their transfer is exposed",
                    "所有梯度一次性通信，其中 {share} 未被计算掩盖"
                );
                ("single-bucket", title)
            } else if exposed > MAX_EXPOSED_SHARE {
                let title = text!(
                    "The gradient buckets leave {share} of their communication exposed",
                    "当前的梯度分桶使 {share} 的通信未被计算掩盖"
                );
                ("buckets", title)
            } else if let Some(gaps) = interval.filter(|&gaps| gaps > MAX_INTERVAL_SHARE).map(format_percent) {
                let title = text!(
                    "The links stand still for {gaps} of the time between the first gradient bucket and the last",
                    "首尾两个梯度桶之间，链路有 {gaps} 的时间处于空闲"
                );
                ("buckets", title)
            } else {
                let reason = text!(
                    "The buckets are good: {share} of communication is exposed.",
                    "梯度分桶合理：未掩盖通信占通信时间的 {share}。"
                );
                return Some(Outcome::passed(reason, figures));
            };
            let finding = Finding {
                variant: Some(variant.into()),
                ranks: job.rank_ids(),
                figures,
                title,
                advice: advice::actions(
                    job,
                    &[
                        advice::OVERLAP_GRADIENTS,
                        advice::OVERLAP_PARAMETERS,
                        advice::ACCUMULATE_GRADIENTS,
                        advice::SEND_LESS,
                    ],
                ),
                evidence: match strategy.mode {
                    Mode::Data => evidence(
                        &["comm_ops", "comm_us", "pure_comm_us", "interval_us"],
                        "ROUND(SUM(pure_comm_us) / SUM(comm_us), 3) AS pure_comm_ratio",
                    ),
                    _ => BY_ROLE.into(),
                },
                ..Finding::default()
            };
            Some(about_transfers(job, &[Dimension::Data], |_| true, finding))
        },
    )
}
