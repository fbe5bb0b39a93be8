use super::shared::idle;
use super::shared::price::{Loss, judge, weigh};
use crate::analysis::Job;
use crate::model::{Finding, IdleCause, Rank, figures};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

pub const RULE: Rule = Rule {
    id: "host-sync",
    name: || text!("Synchronisation", "同步等待"),
    test: || {
        "The device is idle while the host is in a synchronising call, or in the gap that follows one. That gap counts up \
         to the time for which the host had been blocked. Variants: `calls`; `launch-blocking` (`ASCEND_LAUNCH_BLOCKING=1`, \
         or such a gap after at least every second kernel).".into()
    },
    why: "A host that waits for the device cannot launch ahead, so the device's queue runs empty.",
    example: "`loss.item()` after each micro-batch.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let measure = |rank: &Rank| {
        let seen = rank.digest.device.seen;
        idle::lost(job, rank, IdleCause::Sync, seen.cann_calls || seen.framework_calls)
    };
    judge(weigh(job, measure), idle::no_cann_calls, describe)
}

fn describe(loss: &Loss) -> Finding {
    let (rank, time) = (loss.worst, loss.time());
    let gaps = idle::sum(rank, IdleCause::Sync, |row| row.gaps.into());
    let after_most_kernels = gaps * 2.0 >= rank.digest.kernel_count as f64;
    let (variant, seen, actions) = if rank.digest.device.switches.launch_blocking {
        let seen = text!(
            "ASCEND_LAUNCH_BLOCKING=1, which is meant for debugging, makes the host wait for every kernel.",
            "ASCEND_LAUNCH_BLOCKING=1 仅用于调试，它使 Host 等待每个算子执行完成。"
        );
        ("launch-blocking", seen, &[advice::UNSET_LAUNCH_BLOCKING][..])
    } else if after_most_kernels {
        let seen = text!("The host waits after most kernels.", "Host 在大多数算子之后都会等待。");
        ("launch-blocking", seen, &[advice::DROP_SYNCHRONISE_CALLS, advice::TIME_KERNELS_ALONE][..])
    } else {
        let seen = text!("Each wait empties the device's queue.", "每次同步都会排空 Device 的任务队列。");
        let actions = &[
            advice::OVERLAP_SCHEDULING,
            advice::KEEP_VALUES_ON_DEVICE,
            advice::COPY_ASYNCHRONOUSLY,
            advice::TIME_KERNELS_ALONE,
        ];
        ("calls", seen, &actions[..])
    };
    let remedy = seen.then(loss.advise(actions));
    Finding {
        variant: Some(variant.into()),
        figures: figures([("gaps_per_step", gaps / rank.steps.len() as f64)]),
        title: text!("Synchronising leaves the device idle for {time} a step", "同步导致 Device 每个 step 空闲 {time}"),
        advice: idle::after_culprit(rank, IdleCause::Sync, remedy),
        ..idle::finding(rank, IdleCause::Sync)
    }
}
