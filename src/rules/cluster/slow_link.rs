use itertools::Itertools;

use super::{dpu_peers, replayed};
use crate::analysis::Job;
use crate::analysis::cluster::diagnosis::{
    Links, MIN_BLAMED_SHARE, MIN_MESSAGE_BYTES, SLOW_SHARE, SLOW_SHARE_ACROSS_ROLES, SlowLink,
};
use crate::model::{Finding, Line, Status, Text, figures, format_bytes, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice, sql_literal};
use crate::text;

pub const RULE: Rule = Rule {
    id: "slow-link",
    name: || text!("Slow link", "慢链路"),
    test: || {
        format!(
            "A link with messages of {} or more has under {} of the median bandwidth of links with the same transport, \
             group role and about the same message size ({} against other roles), and costs {} of the step in a replay. \
             Variant `dpu`: the same for a DPU's transfers to one peer; the cost is their extra time.",
            format_bytes(MIN_MESSAGE_BYTES),
            format_percent(SLOW_SHARE),
            format_percent(SLOW_SHARE_ACROSS_ROLES),
            format_percent(MIN_BLAMED_SHARE)
        )
    },
    why: "A collective is as slow as its slowest link, and every member waits for it.",
    example: "A damaged cable holds one port to 6 GB/s where the others carry 24.",
    nature: Nature::Fault,
    run,
};

fn run(job: &Job) -> Outcome {
    let outcomes = [between_cards(job, &job.cluster.diagnosis.links), dpu_peers::run(job)].into_iter().flatten();
    let fired_first = outcomes.sorted_by_key(|outcome| outcome.check.status != Status::Fired);
    fired_first.reduce(|first, next| first.and(next.findings)).unwrap_or_else(|| {
        Outcome::skipped(text!(
            "No two links carried large messages of a like size. Capture with profiler_level=Level1, and keep \
             communication_matrix.json.",
            "没有两条链路传输过大小相近的大包。请用 profiler_level=Level1 采集，并保留 communication_matrix.json。"
        ))
    })
}

fn between_cards(job: &Job, links: &Links) -> Option<Outcome> {
    let (lowest, count) = (links.lowest_share?, links.compared);
    let Some(worst) = links.slow.first() else {
        let share = format_percent(lowest);
        let reason = text!(
            "The slowest of {count} links has {share} of its peers' bandwidth.",
            "{count} 条链路中最慢的一条达到同类链路带宽的 {share}。"
        );
        return Some(Outcome::passed(reason, figures([("bandwidth_ratio", lowest)])));
    };
    let SlowLink { rank, transport, gbps, usual_gbps, .. } = worst;
    let receiver = match worst.peer {
        Some(peer) => text!("rank {peer}", "Rank {peer}"),
        None => text!("a rank that was not captured", "某个未采集的 Rank"),
    };
    let more = match links.slow.len() {
        1 => Text::default(),
        slow => text!(", the slowest of {slow} slow links", "，是 {slow} 条慢链路中最慢的一条"),
    };
    let finding = Finding {
        ranks: ranks_to_check(&links.slow),
        figures: figures([("gbps", *gbps), ("peer_gbps", *usual_gbps), ("bandwidth_ratio", gbps / usual_gbps)]),
        title: text!(
            "The {transport} link from rank {rank} to {receiver} carries {gbps:.1} GB/s where its peers carry \
             {usual_gbps:.1}{more}",
            "Rank {rank} 到 {receiver} 的 {transport} 链路带宽为 {gbps:.1} GB/s，同类链路为 {usual_gbps:.1} GB/s{more}",
            receiver = receiver,
            more = more
        ),
        advice: remedy(job, transport),
        evidence: format!(
            "SELECT rank, peer, group_id, transport, size_mb, time_ms, gbps\nFROM links\n\
             WHERE transport = {} AND size_mb >= {}\nORDER BY gbps LIMIT 100",
            sql_literal(transport),
            MIN_MESSAGE_BYTES / 1e6
        ),
        focus: links.focus.clone(),
        lines: Line::of_slow_transfers(),
        ..Finding::default()
    };
    Some(replayed(job, links.cost_ns, MIN_BLAMED_SHARE, finding))
}

/// The one rank that all slow links have in common, or else all their ends.
fn ranks_to_check(slow: &[SlowLink]) -> Vec<u32> {
    let ends = slow.iter().flat_map(|link| [Some(link.rank), link.peer]).flatten().sorted().dedup().collect_vec();
    let in_all = |&rank: &u32| slow.iter().all(|link| link.rank == rank || link.peer == Some(rank));
    ends.iter().copied().filter(in_all).exactly_one().map_or_else(|_| ends.clone(), |common| vec![common])
}

fn remedy(job: &Job, transport: &str) -> Text {
    use advice::*;
    match transport {
        "RDMA" => actions(job, &[CHECK_PORTS, CHECK_DROP_COUNTERS, CONFIRM_WITH_LINK_TEST]),
        "HCCS" => actions(job, &[CHECK_HCCS_LANES, CHECK_LINK_SHARING, CONFIRM_WITH_LINK_TEST]),
        _ => actions(job, &[CHECK_LINK_SHARING, CONFIRM_WITH_LINK_TEST]),
    }
}
