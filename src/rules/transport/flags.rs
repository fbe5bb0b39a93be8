//! The two flags with which HCCL itself reports a failing link.

use super::focus_on;
use crate::analysis::Job;
use crate::model::{Finding, Rank, Severity, Text, figures, ranks_text};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

pub const RETRY: Rule = Rule {
    id: "collective-retry",
    name: || text!("Retried collectives", "通信算子重执行"),
    test: || "Any collective has HCCL's retry flag. Always medium: the next failure may end the job.".into(),
    why: "HCCL repeats an operator only after a link failed. The next failure may end the job.",
    example: "A port goes down for a second, and one all-reduce runs twice.",
    nature: Nature::Fault,
    run: |job| {
        let title = |count, who| {
            let plural = if count == 1 { "" } else { "s" };
            text!(
                "HCCL had to repeat {count} collective{plural} on {who}",
                "{who} 有 {count} 个通信算子发生了重执行",
                who = who
            )
        };
        let advice = text!(
            "A link failed for a moment, and HCCL ran the operator again. The next failure may end the run.",
            "链路曾短暂故障，HCCL 重新执行了该算子。再次故障可能导致任务中断。"
        )
        .then(advice::actions(job, &[advice::CHECK_LINK_FLAPS, advice::CHECK_PORTS]));
        flagged(job, "retry", |rank| (&rank.collectives.retry, &rank.hccl_op_info.retry), title, advice)
    },
};

pub const RELAY: Rule = Rule {
    id: "collective-relay",
    name: || text!("Link failover", "借轨通信"),
    test: || "Any collective has HCCL's relay flag. Always medium: the card has no spare link left.".into(),
    why: "A card whose own port is down shares its neighbour's, which halves the bandwidth of both.",
    example: "The port of device 3 is down, and its traffic goes through device 2.",
    nature: Nature::Fault,
    run: |job| {
        let title = |count, who| {
            let plural = if count == 1 { "" } else { "s" };
            text!(
                "{count} collective{plural} on {who} failed over to a neighbouring card's port",
                "{who} 有 {count} 个通信算子发生了借轨",
                who = who
            )
        };
        let advice = text!(
            "The card's own network port was down. Until it is repaired, two cards share one link's bandwidth.",
            "该卡自身的网口不可用，修复之前两张卡共用一条链路的带宽。"
        )
        .then(advice::actions(job, &[advice::CHECK_LINK_FLAPS, advice::CHECK_PORTS]));
        flagged(job, "relay", |rank| (&rank.collectives.relay, &rank.hccl_op_info.relay), title, advice)
    },
};

/// A flag's column in `collectives` and in `hccl_op_info`. A call whose tasks were lost is only in the second.
type Flags = fn(&Rank) -> (&[Option<bool>], &[bool]);

fn flagged(job: &Job, column: &str, flags: Flags, title: fn(usize, Text) -> Text, advice: Text) -> Outcome {
    let (mut known, mut in_collectives, mut count, mut ranks, mut focus) = (0, 0, 0, Vec::new(), None);
    for rank in &job.ranks {
        let (of_collectives, of_records) = flags(rank);
        known += of_collectives.iter().flatten().count().max(of_records.len());
        let set = of_collectives.iter().flatten().filter(|&&flag| flag).count();
        let own = set.max(of_records.iter().filter(|&&flag| flag).count());
        in_collectives += set;
        count += own;
        ranks.extend((own > 0).then_some(rank.id));
        let first = of_collectives.iter().position(|&flag| flag == Some(true));
        focus = focus.or_else(|| focus_on(rank, &rank.collectives.get(first?)));
    }
    let figures = figures([("collectives", count as f64)]);
    if known == 0 {
        return Outcome::skipped(text!(
            "No collective carries this flag. It is in a distributed job's raw PROF_* folder and in export_type=Db.",
            "通信算子不带该标志。分布式任务的 PROF_* 原始数据或 export_type=Db 导出的数据库中才有。"
        ));
    }
    if count == 0 {
        return Outcome::passed(
            text!("None of {known} collectives has the flag.", "{known} 个通信算子均无该标志。"),
            figures,
        );
    }
    let evidence = if in_collectives == count {
        format!("SELECT rank, step, name, start_ns, dur_us, rdma_mb, rdma_ms FROM collectives WHERE {column}")
    } else {
        format!("SELECT rank, start_ns, group_name, algorithm, data_type, elements FROM hccl_op_info WHERE {column}")
    };
    let title = title(count, ranks_text(&ranks));
    Outcome::fired(Finding {
        severity: Severity::Medium,
        ranks,
        figures,
        title,
        advice,
        evidence,
        focus,
        ..Finding::default()
    })
}
