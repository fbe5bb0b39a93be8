use itertools::Itertools;

use super::wording::{blame_evidence, host_advice, host_cause, is_more_work, kernel_clause, kernel_evidence};
use super::{replayed, without_peers};
use crate::analysis::Job;
use crate::analysis::cluster::diagnosis::{Cause, MIN_BLAMED_SHARE, MIN_STANDARD_ERRORS, SlowRanks};
use crate::analysis::device::main_idle_cause;
use crate::model::{Figures, Finding, Text, WaitCause, figures, format_duration, format_percent, ranks_text};
use crate::rules::{Nature, Outcome, Rule};
use crate::text;

pub const RULE: Rule = Rule {
    id: "slow-rank",
    name: || text!("Slow rank", "慢卡"),
    test: || {
        format!(
            "In most steps a rank's own time (compute and host gaps, without waiting) exceeds the median of its stage, on \
             average by {least} of the step and {MIN_STANDARD_ERRORS} standard errors, and a replay with its peers' \
             durations saves {least} of the step. `host` or `kernels` says where most of the excess is; `unknown` if the rank \
             has neither kernels nor a step table.",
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
    if let Some(skipped) = without_peers(job) {
        return skipped;
    }
    let diagnosis = &job.cluster.diagnosis;
    let outcomes =
        diagnosis.slow_ranks.iter().map(|slow| replayed(job, slow.cost_ns, MIN_BLAMED_SHARE, describe(job, slow)));
    outcomes.reduce(|first, next| first.and(next.findings)).unwrap_or_else(|| {
        let count = diagnosis.comparable_ranks;
        let reason = text!(
            "None of {count} ranks is steadily slower than its peers.",
            "{count} 个 Rank 中没有持续慢于同 stage 其他 Rank 的慢卡。"
        );
        Outcome::passed(reason, Figures::new())
    })
}

fn describe(job: &Job, slow: &SlowRanks) -> Finding {
    let (reason, advice) = match slow.cause {
        Cause::Host => host(job, slow),
        Cause::Kernels => kernels(slow),
        Cause::Unknown => unknown(slow),
    };
    let caused = job.cluster.ranks.iter().filter(|total| slow.ranks.binary_search(&total.rank).is_ok());
    let mut figures = figures([("caused_wait_us", caused.filter_map(|total| total.caused_wait_us).sum())]);
    let mut add = |name: &str, ns: f64| figures.insert(name.into(), ns / 1e3);
    add("excess_us", slow.compute_ns + slow.gap_ns);
    if slow.cause != Cause::Unknown {
        add("host_gap_us", slow.gap_ns);
        add("compute_us", slow.compute_ns);
    }
    let kernels = slow.kernels.as_ref().filter(|_| slow.cause == Cause::Kernels);
    if let Some(kernels) = kernels {
        add("slower_kernels_us", kernels.slower_ns);
        add("more_work_us", kernels.more_ns);
    }
    let who = ranks_text(&slow.ranks);
    let title = match slow.ranks.len() {
        1 => text!("The job waits for {who}: {reason}", "{who} 是慢卡：{reason}", who = who, reason = reason),
        _ => {
            let worst = slow.worst;
            text!(
                "The job waits for {who}; on rank {worst}, the slowest, {reason}",
                "{who} 是慢卡；其中最慢的 Rank {worst} {reason}",
                who = who,
                reason = reason
            )
        }
    };
    Finding {
        variant: Some(slow.cause.word().into()),
        ranks: slow.ranks.clone(),
        figures,
        title,
        advice,
        evidence: kernels.map_or_else(blame_evidence, |kernels| kernel_evidence(kernels, &[slow.worst], &slow.peers)),
        focus: slow.focus.clone(),
        lines: job.lines_of_late_ranks(WaitCause::SlowRank, &slow.ranks),
        ..Finding::default()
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
    (reason, host_advice(cause))
}

fn kernels(slow: &SlowRanks) -> (Text, Text) {
    let time = format_duration(slow.compute_ns);
    let longer = text!(
        "it computes for {time} a step longer than {peers}",
        "每个 step 的计算比 {peers} 多 {time}",
        peers = peers(slow)
    );
    let card = text!(
        "Check the card's clock, temperature, power cap and memory errors (npu-smi info), and whether another process \
         uses it. If it stays slow with the ranks swapped, take it out of the job.",
        "请检查该卡的频率、温度、功耗限制和显存错误（npu-smi info），以及是否有其他进程占用。若调换 Rank 后该卡仍然慢，\
         请将其移出任务。"
    );
    let Some(kernels) = &slow.kernels else {
        let more = text!(
            "With kernel_details.csv of this rank and a peer, the kernels are named.",
            "提供该 Rank 和一个同 stage Rank 的 kernel_details.csv 即可定位到算子。"
        );
        return (longer, card.then(more));
    };
    let advice = if is_more_work(kernels) {
        text!(
            "The card is not at fault. Even out what the ranks are given: balance tokens per rank in the sampler, spread \
             busy experts over ranks (--moe-aux-loss-coeff), and share out work that only this rank does.",
            "问题不在硬件。请均衡各 Rank 的负载：在采样器中均衡各 Rank 的 token 数，把热点专家分散到不同 Rank\
             （--moe-aux-loss-coeff），并分摊只在该 Rank 上执行的计算。"
        )
    } else if kernels.knows_shapes {
        card
    } else {
        card.then(text!(
            "Larger inputs would look the same; record_shapes=True tells them apart.",
            "输入更大时现象相同，用 record_shapes=True 采集即可区分。"
        ))
    };
    (text!("{longer}, as {why}", "{longer}，{why}", longer = longer, why = kernel_clause(kernels)), advice)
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
