use super::shared::idle;
use super::shared::on_ascend;
use super::shared::price::{Loss, judge, weigh};
use crate::analysis::Job;
use crate::model::{Finding, IdleCause, Rank, Text};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

pub const RULE: Rule = Rule {
    id: "garbage-collection",
    name: || text!("Garbage collection", "垃圾回收"),
    test: || {
        "The device is idle during a pause of Python's collector. Each step is charged the longest such time of any rank.".into()
    },
    why: "Python's collector stops every thread. Ranks collect in different steps, and each time all wait.",
    example: "A full collection takes 200 ms, and in most steps one of 64 ranks makes one.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    // One rank's pauses show that they were recorded; the others simply had none.
    let recorded = job.ranks.iter().any(|rank| rank.digest.device.seen.gc_pauses);
    let measure = |rank: &Rank| idle::lost(job, rank, IdleCause::Gc, recorded && rank.digest.host_call_count > 0);
    on_ascend(job, || judge(weigh(job, measure).map(|loss| loss.in_turns(IdleCause::Gc)), missing, describe))
}

fn missing() -> Text {
    text!(
        "No collector pauses were recorded. Set gc_detect_threshold in the profiler's experimental config.",
        "没有垃圾回收记录。请在 profiler 的 experimental_config 中设置 gc_detect_threshold。"
    )
}

fn describe(loss: &Loss) -> Finding {
    let time = loss.time();
    Finding {
        title: text!(
            "Python's garbage collector stalls the device for {time} a step",
            "Python 垃圾回收使 Device 每个 step 停顿 {time}"
        ),
        advice: loss.advise(&[advice::FREEZE_GARBAGE, advice::COLLECT_IN_STEP]),
        ..idle::finding(loss.worst, IdleCause::Gc)
    }
}
