use super::replayed;
use crate::analysis::Job;
use crate::analysis::cluster::diagnosis::MIN_BLAMED_SHARE;
use crate::model::{Dimension, Finding, Line, Severity, WaitCause, figures, format_percent, ranks_text};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

pub const RULE: Rule = Rule {
    id: "tensor-across-hosts",
    name: || text!("Tensor parallelism across hosts", "张量并行跨节点"),
    test: || {
        format!(
            "A tensor-parallel group sends over RDMA (without links: has members on several hosts), and a replay at the \
             bandwidth within a host saves {} of the step. Without sizes or with members absent it is medium, with no cost.",
            format_percent(MIN_BLAMED_SHARE)
        )
    },
    why: "Every layer waits for tensor-parallel traffic, and the network is several times slower than the links \
          within a host.",
    example: "A tensor size of 16 on hosts with 8 cards.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let routes = &job.cluster.diagnosis.tensor_routes;
    let (located, crossing) = (routes.located, routes.crossing);
    if located == 0 {
        return Outcome::skipped(text!(
            "No tensor-parallel group with known links or hosts was found. If the job has one, capture with \
             profiler_level=Level1 and keep profiler_metadata.json.",
            "没有找到链路或节点已知的张量并行通信域。若任务使用了张量并行，请用 profiler_level=Level1 采集，\
             并保留 profiler_metadata.json。"
        ));
    }
    let figures = figures([("groups", crossing as f64)]);
    if crossing == 0 {
        let reason = text!("Tensor-parallel traffic stays within its hosts.", "张量并行通信均未跨节点。");
        return Outcome::passed(reason, figures);
    }
    let finding = Finding {
        ranks: routes.ranks.clone(),
        figures,
        title: text!(
            "Tensor-parallel traffic crosses hosts in {crossing} of {located} groups ({who})",
            "{located} 个张量并行通信域中有 {crossing} 个跨节点（{who}）",
            who = ranks_text(&routes.ranks)
        ),
        advice: text!(
            "Every layer waits for this traffic, and the network is several times slower than the links within a host.",
            "每一层都要等待这些通信，而节点间网络比节点内链路慢数倍。"
        )
        .then(advice::actions(job, &[advice::KEEP_GROUPS_IN_HOST, advice::SMALLER_TENSOR_GROUPS])),
        evidence: "SELECT g.group_id, g.rank, r.host, l.peer, l.transport, l.size_mb, l.gbps\nFROM comm_groups g\n\
                   JOIN ranks r ON r.rank = g.rank\nLEFT JOIN links l ON l.rank = g.rank AND l.group_id = g.group_id\n\
                   WHERE g.role = 'tp'\nORDER BY l.transport DESC, g.rank LIMIT 200"
            .into(),
        lines: vec![Line::Transfer(Dimension::Tensor), Line::Communication, Line::Waiting(WaitCause::Other)],
        ..Finding::default()
    };
    match routes.cost_ns {
        Some(cost_ns) => replayed(job, cost_ns, MIN_BLAMED_SHARE, finding),
        None => Outcome::fired(Finding { severity: Severity::Medium, ..finding }),
    }
}
