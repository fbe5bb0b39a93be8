use super::wording::blame_evidence;
use super::{replayed, without_peers};
use crate::analysis::Job;
use crate::analysis::cluster::diagnosis::{JITTER, MIN_BLAMED_SHARE};
use crate::model::{Finding, Line, WaitCause, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule};
use crate::text;

pub const RULE: Rule = Rule {
    id: "load-imbalance",
    name: || text!("Moving load", "负载不均"),
    test: || {
        format!(
            "With slow ranks put right, the busiest rank of a stage between two collectives exceeds the mean by more than \
             a jitter of {jitter} explains (by {jitter}, if shapes change from step to step), and a replay with equal \
             compute saves {} of the step. It names no rank.",
            format_percent(MIN_BLAMED_SHARE),
            jitter = format_percent(JITTER)
        )
    },
    why: "Each step lasts as long as its busiest rank, even if that is another rank every time.",
    example: "Batches hold equal numbers of sequences but not of tokens. The rank that drew the longest ones computes \
          for 30% longer than the mean.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let Some(load) = &job.cluster.diagnosis.moving_load else {
        return without_peers(job).unwrap_or_else(|| {
            Outcome::skipped(text!(
                "No stage has two ranks whose compute times are known. Keep step_trace_time.csv of every rank.",
                "没有任何 stage 含两个已知计算耗时的 Rank。请保留每个 Rank 的 step_trace_time.csv。"
            ))
        });
    };
    let (figures, excess) = (figures([("excess_ratio", load.excess_ratio)]), format_percent(load.excess_ratio));
    if !load.beyond_jitter {
        let reason = text!(
            "The busiest rank computes for {excess} longer than the mean, as equal work does.",
            "最忙的 Rank 比均值多计算 {excess}，属于正常抖动。"
        );
        return Outcome::passed(reason, figures);
    }
    let hint = match load.shapes_vary {
        true => text!("tensor shapes change from step to step", "各 step 的张量 shape 不同"),
        false => text!("as with uneven sequence lengths or experts", "常见于序列长度或专家负载不均"),
    };
    let finding = Finding {
        figures,
        title: text!(
            "Load moves between ranks ({hint}): all wait for the busiest, which computes for {excess} longer than the \
             mean, and no one rank is at fault",
            "负载在各 Rank 间漂移（{hint}）：所有 Rank 都在等最忙的那个，它比均值多计算 {excess}，但没有固定的慢卡",
            hint = hint
        ),
        advice: text!(
            "Give each rank and micro-batch the same cost: pack sequences by the sum of their squared lengths, or sort \
             them into buckets by length. For a mixture of experts, balance the routing (--moe-aux-loss-coeff, \
             --moe-expert-capacity-factor) or replicate busy experts.",
            "请让每个 Rank、每个 micro-batch 的计算量一致：按长度平方和打包序列，或按长度分桶。MoE 模型请均衡路由\
             （--moe-aux-loss-coeff、--moe-expert-capacity-factor）或为热点专家增加副本。"
        ),
        evidence: blame_evidence(),
        focus: load.focus.clone(),
        lines: vec![Line::Waiting(WaitCause::UnevenLoad)],
        ..Finding::default()
    };
    replayed(job, load.cost_ns, MIN_BLAMED_SHARE, finding)
}
