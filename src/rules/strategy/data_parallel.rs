use super::{evidence, in_mode, is_mindspore, priced_without_waiting};
use crate::analysis::Job;
use crate::analysis::parallel::{Measure, Mode, mean_ratio};
use crate::analysis::stats::median;
use crate::model::{Finding, Text, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule};
use crate::text;

/// The share of communication that may stay exposed.
const EXPOSED_LIMIT: f64 = 0.4;
/// The share of the time from the first to the last bucket that may be gaps.
const INTERVAL_LIMIT: f64 = 0.3;

pub const RULE: Rule = Rule {
    id: "data-parallel",
    name: || text!("Gradient buckets", "梯度分桶"),
    test: || {
        format!(
            "In a data-parallel job, the median step has one communication operator (`single-bucket`); or, as means over \
             ranks, over {} of communication is exposed or over {} of the time from the first operator to the last is \
             gaps (`buckets`). The cost is the exposed communication without the waiting in it.",
            format_percent(EXPOSED_LIMIT),
            format_percent(INTERVAL_LIMIT)
        )
    },
    why: "Gradients can travel while the backward pass still runs. Those sent after it add their whole time to the \
          step.",
    example: "All gradients go out in one all-reduce of 80 ms after the backward pass.",
    nature: Nature::Threshold,
    run,
};

const EXPOSED: Measure = |row| Some(row.pure_comm_ns);

fn run(job: &Job) -> Outcome {
    in_mode(job, Mode::Data, |strategy| {
        let exposed = mean_ratio(&job.ranks, EXPOSED, |row| Some(row.comm_ns))?;
        let interval = mean_ratio(&job.ranks, |row| row.interval_ns, |row| Some(row.interval_ns? + row.comm_ns));
        let operators = job.ranks.iter().flat_map(|rank| rank.parallel_steps.comm_ops.iter().flatten());
        let figures = figures([("pure_comm_ratio", exposed), ("interval_ratio", interval.unwrap_or(f64::NAN))]);
        let share = format_percent(exposed);

        let (variant, title) = if median(operators.map(|&count| count.into())) == Some(1.0) {
            let title = text!(
                "All gradients go out in one piece, so {share} of their transfer is exposed",
                "所有梯度一次性通信，其中 {share} 未被计算掩盖"
            );
            ("single-bucket", title)
        } else if exposed > EXPOSED_LIMIT {
            let title = text!(
                "The gradient buckets leave {share} of communication exposed",
                "当前的梯度分桶使 {share} 的通信未被计算掩盖"
            );
            ("buckets", title)
        } else if let Some(gaps) = interval.filter(|&gaps| gaps > INTERVAL_LIMIT).map(format_percent) {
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
            advice: advice(is_mindspore(job, strategy)),
            evidence: evidence(
                &["comm_ops", "comm_us", "pure_comm_us", "interval_us"],
                "ROUND(SUM(pure_comm_us) / SUM(comm_us), 3) AS pure_comm_ratio",
            ),
            ..Finding::default()
        };
        Some(priced_without_waiting(job, EXPOSED, finding))
    })
}

fn advice(mindspore: bool) -> Text {
    let setting = if mindspore {
        text!(
            "Set the boundaries with all_reduce_fusion_config in set_auto_parallel_context.",
            "分桶边界由 set_auto_parallel_context 的 all_reduce_fusion_config 指定。"
        )
    } else {
        text!(
            "In Megatron, turn on --overlap-grad-reduce and set --ddp-bucket-size; with DistributedDataParallel, set \
             bucket_cap_mb.",
            "Megatron 请开启 --overlap-grad-reduce 并设置 --ddp-bucket-size；DistributedDataParallel 请设置 bucket_cap_mb。"
        )
    };
    text!(
        "Send gradients in several buckets while the backward pass still runs, and keep the last one small, because \
         nothing can hide it.",
        "在反向计算进行的同时分多个桶发送梯度，并让最后一个桶尽量小，因为它无法被掩盖。"
    )
    .then(setting)
}
