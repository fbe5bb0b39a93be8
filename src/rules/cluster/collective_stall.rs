use itertools::Itertools;

use super::{replayed, without_peers};
use crate::analysis::Job;
use crate::analysis::cluster::diagnosis::{MIN_ALIKE, MIN_BLAMED_SHARE, TRANSFER_STALL_FACTOR};
use crate::model::{Figures, Finding, Focus, Line, figures, format_duration, format_percent, ranks_text};
use crate::rules::{Nature, Outcome, Rule, advice, sql_literal};
use crate::text;

const MAX_RANKS_IN_FOCUS: usize = 4;

pub const RULE: Rule = Rule {
    id: "collective-stall",
    name: || text!("Stalled collective", "通信算子卡顿"),
    test: || {
        format!(
            "After its last member arrived, a collective takes {TRANSFER_STALL_FACTOR} times the median of at least \
             {MIN_ALIKE} with the same type, size, role and route, and a replay at that median saves {} of the step.",
            format_percent(MIN_BLAMED_SHARE)
        )
    },
    why: "When all members have arrived and the transfer still takes long, the network is at fault and not a rank.",
    example: "An all-reduce that takes 4 ms in every other step takes 90 ms once, while a link goes down and up.",
    nature: Nature::Fault,
    run,
};

fn run(job: &Job) -> Outcome {
    let Some((stalls, cost_ns)) = &job.cluster.diagnosis.transfer_stalls else {
        return without_peers(job).unwrap_or_else(|| {
            Outcome::skipped(text!(
                "No collective ran often enough to show its usual time. Capture more steps (the schedule's active).",
                "没有任何通信算子的执行次数足以得出正常耗时。请采集更多 step（schedule 的 active 参数）。"
            ))
        });
    };
    let Some(worst) = stalls.first() else {
        let reason = text!("No transfer took far longer than its like.", "没有传输耗时远超同类的通信算子。");
        return Outcome::passed(reason, Figures::new());
    };
    let (name, count) = (&worst.name, stalls.len());
    let (time, usual) = (format_duration(worst.transfer_ns), format_duration(worst.usual_ns));
    let members = worst.ranks.iter().copied().sorted().collect_vec();
    let finding = Finding {
        figures: figures([("stalls", count as f64), ("longest_stall_us", (worst.transfer_ns - worst.usual_ns) / 1e3)]),
        title: text!(
            "{name} took {time} on {who} after all had arrived, where its like take {usual}",
            "{name} 在 {who} 全部到达后仍耗时 {time}，同类算子只需 {usual}",
            who = ranks_text(&members)
        ),
        advice: text!(
            "No rank was late, so look at the network. A group's first collective also sets up its links.",
            "没有 Rank 迟到，请排查网络。通信域的第一个通信算子还包含建链。"
        )
        .then(advice::actions(job, &[advice::CHECK_LINK_FLAPS, advice::CHECK_DROP_COUNTERS, advice::SKIP_WARM_UP])),
        evidence: format!(
            "SELECT rank, step, name, dur_us, wait_us, transfer_us, sdma_mb, rdma_mb\nFROM collectives\n\
             WHERE group_id IN (SELECT group_id FROM collectives WHERE name = {name}) OR name = {name}\n\
             ORDER BY transfer_us DESC LIMIT 100",
            name = sql_literal(name)
        ),
        focus: Some(Focus {
            ranks: worst.ranks.iter().copied().take(MAX_RANKS_IN_FOCUS).collect(),
            start_ns: worst.span.0,
            end_ns: worst.span.1,
        }),
        ranks: stalls.iter().flat_map(|stall| &stall.ranks).copied().sorted().dedup().collect(),
        lines: Line::of_slow_transfers(),
        ..Finding::default()
    };
    replayed(job, *cost_ns, MIN_BLAMED_SHARE, finding)
}
