use itertools::Itertools;

use super::wording::{balance_advice, blame_evidence, host_advice, host_cause, kernel_clause, kernel_evidence};
use super::{replayed, without_peers};
use crate::analysis::Job;
use crate::analysis::cluster::diagnosis::{
    Cause, MIN_BLAMED_SHARE, MIN_CARD_RATIO, MIN_SLOW_STEP_RATIO, MIN_STANDARD_ERRORS, SlowRanks, SlowReason,
};
use crate::analysis::device::main_idle_cause;
use crate::model::{
    Figures, Finding, Line, Status, Text, WaitCause, figures, format_duration, format_percent, ranks_text,
};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

const STEP_TIMES: &str =
    "SELECT rank, step, compute_us, exposed_comm_us, free_us\nFROM steps\nORDER BY exposed_comm_us LIMIT 100";

pub const RULE: Rule = Rule {
    id: "slow-rank",
    name: || text!("Slow rank", "慢卡"),
    test: || {
        format!(
            "A rank's kernels of equal shapes take {MIN_CARD_RATIO} times as long as on the fastest ranks, or \
             {MIN_SLOW_STEP_RATIO} times in some steps. Or in most steps its compute or its host gaps exceed the median of \
             its stage by {MIN_STANDARD_ERRORS} standard errors. A replay without that saves {least} of the step. `host` or \
             `kernels` says where the excess is; `unknown` if the rank has neither kernels nor a step table. Without a \
             complete group there is no cost, and a rank that only step tables point to is not confirmed.",
            least = format_percent(MIN_BLAMED_SHARE)
        )
    },
    why: "Ranks meet in collectives, so the whole job runs at the pace of its slowest one.",
    example: "One card of eight is throttled and computes for 120 ms a step instead of 100. The other seven wait 20 ms \
          in each step.",
    nature: Nature::Fault,
    run,
};

fn run(job: &Job) -> Outcome {
    let diagnosis = &job.cluster.diagnosis;
    let outcomes = diagnosis.slow_ranks.iter().filter_map(|slow| match slow.is_priced {
        true => Some(replayed(job, slow.cost_ns, MIN_BLAMED_SHARE, describe(job, slow))),
        false => {
            job.cluster.is_worth_blame(slow.cost_ns).then(|| Outcome::unpriced(job, slow.cost_ns, describe(job, slow)))
        }
    });
    let fired_first = outcomes.sorted_by_key(|outcome| outcome.check.status != Status::Fired);
    let found = fired_first.reduce(|first, next| first.and(next.findings));
    found.or_else(|| without_peers(job)).unwrap_or_else(|| {
        let count = diagnosis.comparable_ranks;
        let reason =
            text!("None of {count} ranks is slower than its peers.", "{count} 个 Rank 中没有慢于其他 Rank 的慢卡。");
        Outcome::passed(reason, Figures::new())
    })
}

fn describe(job: &Job, slow: &SlowRanks) -> Finding {
    let cause = slow.reason.cause();
    let (reason, advice) = match cause {
        Cause::Host => host(job, slow),
        Cause::Kernels => (kernel_reason(slow), kernel_advice(job, slow)),
        Cause::Unknown => unknown(slow),
    };
    let caused = job.cluster.ranks.iter().filter(|total| slow.ranks.binary_search(&total.rank).is_ok());
    let caused = caused.filter_map(|total| total.caused_wait_us).reduce(|sum, more| sum + more);
    let mut figures = figures([("excess_us", (slow.compute_ns + slow.gap_ns) / 1e3)]);
    figures.extend(caused.map(|us| ("caused_wait_us".into(), us)));
    figures.extend(slow.slow_steps.map(|steps| ("slow_steps".into(), steps as f64)));
    let mut add = |name: &str, ns: f64| figures.insert(name.into(), ns / 1e3);
    if cause != Cause::Unknown {
        add("host_gap_us", slow.gap_ns);
        add("compute_us", slow.compute_ns);
    }
    let kernels = slow.kernels.as_ref().filter(|_| cause == Cause::Kernels);
    if let Some(kernels) = kernels {
        add("slower_kernels_us", kernels.slower_ns);
        add("more_work_us", kernels.more_ns);
    }
    let evidence = match kernels {
        Some(kernels) if slow.slow_steps.is_none() => kernel_evidence(kernels, &[slow.worst], &slow.peers),
        _ if slow.by_step_tables => STEP_TIMES.into(),
        _ => blame_evidence(),
    };
    let mut lines = job.lines_of_late_ranks(WaitCause::SlowRank, &slow.ranks);
    if !slow.is_priced {
        lines.extend([Line::Communication, Line::Waiting(WaitCause::AbsentRanks)]);
    }
    Finding {
        variant: Some(cause.word().into()),
        lines,
        ranks: slow.ranks.clone(),
        confirmed: !slow.by_step_tables,
        figures,
        title: title(job, slow, reason),
        advice,
        evidence,
        focus: slow.focus.clone(),
        ..Finding::default()
    }
}

fn title(job: &Job, slow: &SlowRanks, reason: Text) -> Text {
    let (who, worst, steps) = (ranks_text(&slow.ranks), slow.worst, job.cluster.diagnosis.steps);
    let opening = match slow.slow_steps {
        _ if !slow.is_priced => text!("The job probably waits for {who}", "{who} 很可能是慢卡", who = who),
        Some(slow_steps) => text!(
            "The job waits for {who} in {slow_steps} of {steps} steps",
            "{who} 在 {steps} 个 step 中的 {slow_steps} 个里是慢卡",
            who = who
        ),
        None if slow.reason == SlowReason::LargerInputs => {
            text!("The job waits for {who}", "其他 Rank 在等待负载较重的 {who}", who = who)
        }
        None => text!("The job waits for {who}", "{who} 是慢卡", who = who),
    };
    match slow.ranks.len() {
        1 => text!("{opening}: {reason}", "{opening}：{reason}", opening = opening, reason = reason),
        _ => text!(
            "{opening}; on rank {worst}, the slowest, {reason}",
            "{opening}；其中最慢的 Rank {worst} {reason}",
            opening = opening,
            reason = reason
        ),
    }
}

fn peers(slow: &SlowRanks) -> Text {
    match slow.across_stages {
        true => text!("the other stages", "其他 stage"),
        false => ranks_text(&slow.peers),
    }
}

fn host(job: &Job, slow: &SlowRanks) -> (Text, Text) {
    let others = slow.peers.iter().filter_map(|&peer| job.rank(peer)).collect_vec();
    let cause = job.rank(slow.worst).and_then(|rank| main_idle_cause(rank, others.iter().copied()));
    let time = format_duration(slow.gap_ns);
    let reason = text!(
        "its host leaves the device idle for {time} a step longer than on {peers}{cause}",
        "Host 侧造成的 Device 空闲每个 step 比 {peers} 多 {time}{cause}",
        peers = peers(slow),
        cause = host_cause(cause)
    );
    (reason, host_advice(job, cause))
}

fn kernel_reason(slow: &SlowRanks) -> Text {
    let time = format_duration(slow.compute_ns);
    let longer = text!(
        "it computes for {time} a step longer than {peers}",
        "每个 step 的计算比 {peers} 多 {time}",
        peers = peers(slow)
    );
    match &slow.kernels {
        Some(kernels) => text!("{longer}, as {why}", "{longer}，{why}", longer = longer, why = kernel_clause(kernels)),
        None => longer,
    }
}

/// Only kernels that are slower in general, on equal shapes, speak for taking a card out.
fn kernel_advice(job: &Job, slow: &SlowRanks) -> Text {
    use advice::{CHECK_CARD, CHECK_CARD_SHARING, REPLACE_CARD, actions};
    match slow.reason {
        SlowReason::Card => actions(job, &[CHECK_CARD, CHECK_CARD_SHARING, REPLACE_CARD]),
        SlowReason::SomeKernels => text!(
            "Its other kernels are as fast as elsewhere, which speaks against the card. Compare these kernels' data \
             types, formats and inputs with a peer's, and the CANN version of the two hosts.",
            "其余算子的速度与其他 Rank 相同，因此问题不太可能在卡上。请对比这些算子在两个 Rank 上的数据类型、格式和输入，\
             以及两个节点的 CANN 版本。"
        ),
        SlowReason::LargerInputs => text!(
            "The card is not at fault: it has more tokens or longer sequences than its peers. The saving is for an even \
             spread.",
            "问题不在硬件：它的 token 更多或序列更长。收益按负载均摊估算。"
        )
        .then(balance_advice(job)),
        SlowReason::ExtraKernels => text!(
            "The card is not at fault: it runs kernels that its peers do not. Share that work out, or take it out of \
             the step.",
            "问题不在硬件：它执行了其他 Rank 没有的算子。请分摊这部分计算，或将其移出 step。"
        ),
        _ if slow.kernels.is_none() => text!(
            "Add kernel_details.csv of this rank and a peer, to tell a slow card from more work.",
            "请补充该 Rank 和一个同 stage Rank 的 kernel_details.csv，以区分卡慢和负载重。"
        )
        .then(actions(job, &[CHECK_CARD, CHECK_CARD_SHARING])),
        _ => text!(
            "Without the kernels' shapes, a slow card and larger inputs look the same. A capture at Level1 has them.",
            "缺少算子 shape 时，卡慢和输入更大的现象相同。Level1 采集会记录 shape。"
        )
        .then(actions(job, &[CHECK_CARD, CHECK_CARD_SHARING])),
    }
}

fn unknown(slow: &SlowRanks) -> (Text, Text) {
    let time = format_duration(slow.compute_ns + slow.gap_ns);
    let reason = text!(
        "it takes {time} a step longer than {peers} to reach its collectives",
        "每个 step 到达通信算子的时间比 {peers} 晚 {time}",
        peers = peers(slow)
    );
    let advice = text!(
        "Add kernel_details.csv and step_trace_time.csv of this rank and a peer, to tell a slow host from slow kernels.",
        "请补充该 Rank 和一个同 stage Rank 的 kernel_details.csv 与 step_trace_time.csv，以区分下发慢和算子慢。"
    );
    (reason, advice)
}
