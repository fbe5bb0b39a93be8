use super::shared::idle;
use super::shared::price::{Loss, MIN_COMMON_SHARE, judge, weigh};
use crate::analysis::Job;
use crate::analysis::device::idle::SHORT_GAP_NS;
use crate::model::{Finding, IdleCause, Rank, format_duration, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

pub const RULE: Rule = Rule {
    id: "queued-gaps",
    name: || text!("Gaps before launched kernels", "已下发算子间的空隙"),
    test: || {
        format!(
            "Work that was already launched starts {} or more after the device fell idle, for at least {} of the step. \
         Variants: `l2-counters` (the capture read L2 cache counters); `dependencies`.",
            format_duration(SHORT_GAP_NS as f64),
            format_percent(MIN_COMMON_SHARE)
        )
    },
    why: "The host has done its part, so faster launching would not help.",
    example: "A kernel waits for an event of another stream that it does not depend on.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let measure = |rank: &Rank| {
        let recorded = rank.digest.device.seen.launches && idle::has_kernels(rank);
        recorded.then(|| idle::lost_in(job, rank, IdleCause::Queued, |row| row.short_ns.saturating_add(row.long_ns)))
    };
    judge(weigh(job, measure).map(Loss::common), idle::no_cann_calls, describe)
}

fn describe(loss: &Loss) -> Finding {
    let time = loss.time();
    let (variant, title, advice) = if loss.worst.meta.settings.l2_cache == Some(true) {
        let title = text!(
            "Launched kernels start late by {time} a step, most likely because of the profiler's L2 cache counters",
            "已下发的算子每个 step 延迟启动 {time}，很可能由 L2 Cache 采集引起"
        );
        let advice = text!(
            "The host is not the cause. This capture collected L2 cache counters for each kernel, which a normal run does \
             not. Capture again with l2_cache=False before you trust its step time.",
            "原因不在 Host。本次采集对每个算子都读取了 L2 Cache 计数，正常运行时没有这项开销。请设置 l2_cache=False 重新采集后再评估 step 耗时。"
        );
        ("l2-counters", title, advice)
    } else {
        let title = text!("Launched kernels start late by {time} a step", "已下发的算子每个 step 延迟启动 {time}");
        let advice = text!("The host is not the cause.", "原因不在 Host。")
            .then(loss.advise(&[advice::DROP_STREAM_WAITS, advice::CHECK_CARD_SHARING]));
        ("dependencies", title, advice)
    };
    Finding { variant: Some(variant.into()), title, advice, ..idle::finding(loss.worst, IdleCause::Queued) }
}
