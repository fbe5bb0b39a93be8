use super::wording::{balance_advice, blame_evidence};
use super::{replayed, without_peers};
use crate::analysis::Job;
use crate::analysis::cluster::diagnosis::{JITTER, LoadEvidence, MIN_BLAMED_SHARE};
use crate::model::{Finding, Line, WaitCause, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule};
use crate::text;

pub const RULE: Rule = Rule {
    id: "load-imbalance",
    name: || text!("Load imbalance", "负载不均"),
    test: || {
        format!(
            "With slow ranks put right, the work of a stage's ranks is uneven, and a replay with equal compute saves {} of \
             the step. Uneven work is other shapes in the same step, or attention that takes longer layer after layer. \
             Without shapes it is compute beyond a jitter of {jitter}, and the finding is not confirmed. It names no rank.",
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
    let hint = match load.evidence {
        Some(LoadEvidence::Shapes) => text!("their tensor shapes differ", "各 Rank 的张量 shape 不同"),
        Some(LoadEvidence::Attention) => text!("their sequences differ in length", "各 Rank 的序列长度不同"),
        Some(LoadEvidence::TimesOnly) => text!("as with uneven sequence lengths", "常见于序列长度不均"),
        None => {
            let reason = text!(
                "The busiest rank computes for {excess} longer than the mean, and nothing shows that it has more work.",
                "最忙的 Rank 比均值多计算 {excess}，但没有迹象表明其负载更重。"
            );
            return Outcome::passed(reason, figures);
        }
    };
    let finding = Finding {
        figures,
        title: text!(
            "Load moves between ranks ({hint}): all wait for the busiest, which computes for {excess} longer than the \
             mean, and no one rank is at fault",
            "负载在各 Rank 间漂移（{hint}）：所有 Rank 都在等最忙的那个，它比均值多计算 {excess}，但没有固定的慢卡",
            hint = hint
        ),
        advice: balance_advice(job),
        confirmed: load.evidence != Some(LoadEvidence::TimesOnly),
        evidence: blame_evidence(),
        focus: load.focus.clone(),
        lines: vec![Line::Waiting(WaitCause::UnevenLoad)],
        ..Finding::default()
    };
    replayed(job, load.cost_ns, MIN_BLAMED_SHARE, finding)
}
