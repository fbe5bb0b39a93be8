use super::shared::idle;
use super::shared::price::{Loss, judge, weigh};
use crate::analysis::Job;
use crate::model::{Finding, IdleCause, Rank, figures, format_duration};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

/// Exchanging a few values between hosts takes less than this.
const MAX_TRANSFER_NS: f64 = 1e6;

pub const RULE: Rule = Rule {
    id: "host-communication",
    name: || text!("Communication on the host", "Host 侧通信"),
    test: || "The device is idle while the host is in a collective of gloo, MPI or UCC.".into(),
    why: "These collectives run on the CPU, so no table of the device's communication shows them.",
    example: "Before each decode step, data-parallel replicas agree on their batch sizes with `gloo:all_reduce`.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let measure =
        |rank: &Rank| idle::lost(job, rank, IdleCause::HostCommunication, rank.digest.device.seen.framework_calls);
    judge(weigh(job, measure), idle::no_framework_calls, describe)
}

fn describe(loss: &Loss) -> Finding {
    let (rank, time) = (loss.worst, loss.time());
    let call = idle::main_call(rank, IdleCause::HostCommunication).unwrap_or_default();
    let (name, call_ns) = (&rank.strings[call.name], call.idle_ns as f64 / f64::from(call.gaps.max(1)));
    let each = format_duration(call_ns);
    let actions = [advice::FEWER_HOST_COLLECTIVES, advice::FIND_LATE_PEER];
    let actions = &actions[..if call_ns > MAX_TRANSFER_NS { 2 } else { 1 }];
    let remedy = text!("Each costs {each} on average.", "平均每次 {each}。").then(loss.advise(actions));
    Finding {
        figures: figures([("mean_gap_us", call_ns / 1e3)]),
        title: text!(
            "The device waits {time} a step while the host communicates in {name}",
            "Host 在 {name} 中通信，Device 每个 step 因此等待 {time}"
        ),
        advice: idle::after_culprit(rank, IdleCause::HostCommunication, remedy),
        ..idle::finding(rank, IdleCause::HostCommunication)
    }
}
