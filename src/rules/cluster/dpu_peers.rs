//! The part of `slow-link` that reads a DPU's transfers.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::analysis::Job;
use crate::analysis::cluster::diagnosis::{MIN_BLAMED_SHARE, MIN_MESSAGE_BYTES, SLOW_SHARE, SLOW_SHARE_ACROSS_ROLES};
use crate::analysis::stats::upper_median;
use crate::model::{DpuHcclTask, Finding, Focus, Rank, Severity, figures, format_percent};
use crate::rules::Outcome;
use crate::text;

/// All large transfers of one rank to one member of a group.
struct Route<'a> {
    rank: &'a Rank,
    /// The longest of them.
    task: DpuHcclTask,
    bytes: f64,
    ns: f64,
}

impl Route<'_> {
    fn gbps(&self) -> f64 {
        self.bytes / self.ns
    }

    fn link(&self) -> &str {
        &self.rank.strings[self.task.link]
    }

    /// The receiver's global rank. A group with no list of members is taken to be the whole job.
    fn receiver(&self) -> u32 {
        let group = self.rank.groups.iter().find(|group| group.id == self.task.group_id);
        let member = group.and_then(|group| group.members.get(self.task.remote_rank as usize));
        member.copied().unwrap_or(self.task.remote_rank)
    }
}

fn routes(rank: &Rank) -> impl Iterator<Item = Route<'_>> {
    let mut routes: BTreeMap<_, Route> = BTreeMap::new();
    let large = rank.dpu_hccl_tasks.iter().filter(|task| task.bytes as f64 >= MIN_MESSAGE_BYTES && task.dur_ns > 0);
    for task in large.filter(|task| task.remote_rank != task.local_rank) {
        let key = (task.group_id, task.remote_rank, task.link);
        let route = routes.entry(key).or_insert(Route { rank, task, bytes: 0.0, ns: 0.0 });
        route.bytes += task.bytes as f64;
        route.ns += task.dur_ns as f64;
        route.task = std::cmp::max_by_key(route.task, task, |task| task.dur_ns);
    }
    routes.into_values()
}

/// The upper median, if there are two or more.
fn usual(gbps: impl ExactSizeIterator<Item = f64>) -> Option<f64> {
    if gbps.len() > 1 { upper_median(gbps) } else { None }
}

/// `None` without two routes to compare.
pub(super) fn run(job: &Job) -> Option<Outcome> {
    let routes = job.ranks.iter().flat_map(routes).collect_vec();
    let overall = usual(routes.iter().map(Route::gbps))?;
    let by_link = routes.iter().map(|route| (route.link(), route.gbps())).into_group_map();
    let by_link: BTreeMap<_, _> = by_link.into_iter().map(|(link, gbps)| (link, usual(gbps.into_iter()))).collect();
    let compared = routes.iter().map(|route| match by_link[route.link()] {
        Some(usual) => (route, usual, SLOW_SHARE),
        None => (route, overall, SLOW_SHARE_ACROSS_ROLES),
    });
    let compared = compared.sorted_by(|left, right| (left.0.gbps() / left.1).total_cmp(&(right.0.gbps() / right.1)));
    let lowest = compared.as_slice().first().map(|(route, usual, _)| route.gbps() / usual)?;
    let slow = compared.filter(|(route, usual, limit)| route.gbps() < limit * usual).collect_vec();
    let lost = |&(route, usual, _): &(&Route, f64, f64)| {
        (route.ns - route.bytes / usual) / route.rank.steps.len().max(1) as f64
    };
    let cost_ns = slow.iter().map(lost).fold(0.0, f64::max);
    let share = job.step_ns.map(|step_ns| (cost_ns / step_ns).min(1.0));
    let Some(&(worst, usual, _)) = slow.first().filter(|_| share.is_none_or(|share| share >= MIN_BLAMED_SHARE)) else {
        let percent = format_percent(lowest);
        let reason = text!(
            "No DPU peer holds the step up; the slowest has {percent} of the others' bandwidth.",
            "没有 DPU 对端拖慢 step；最慢的对端达到其他对端带宽的 {percent}。"
        );
        return Some(Outcome::passed(reason, figures([("bandwidth_ratio", lowest)])));
    };
    let (peer, link, gbps) = (worst.receiver(), worst.link(), worst.gbps());
    Some(Outcome::fired(Finding {
        variant: Some("dpu".into()),
        severity: share.and_then(Severity::of_share).unwrap_or(Severity::Medium),
        cost_us: share.zip(job.step_ns).map(|(share, step_ns)| share * step_ns / 1e3),
        ranks: slow.iter().map(|(route, ..)| route.receiver()).sorted().dedup().collect(),
        figures: figures([("gbps", gbps), ("peer_gbps", usual), ("bandwidth_ratio", gbps / usual)]),
        title: text!(
            "DPU transfers to rank {peer} over {link} run at {gbps:.1} GB/s where those to other peers run at {usual:.1}",
            "DPU 经 {link} 发往 Rank {peer} 的带宽为 {gbps:.1} GB/s，发往其他对端的为 {usual:.1} GB/s"
        ),
        advice: text!(
            "Check that peer's port and the path to it: negotiated speed, error and drop counters, and flow control on \
             the switch. The saving holds if the step waits for these transfers.",
            "请检查该对端的端口及沿途链路：协商速率、错包与丢包计数，以及交换机的流控配置。收益以 step 需要等待这些传输为前提。"
        ),
        evidence: format!(
            "SELECT rank, remote_rank, link, COUNT(*) AS transfers, ROUND(SUM(bytes) / SUM(dur_us) / 1000, 1) AS gbps\n\
             FROM dpu_hccl_tasks\nWHERE bytes >= {MIN_MESSAGE_BYTES} AND dur_us > 0\n\
             GROUP BY rank, remote_rank, link\nORDER BY 5"
        ),
        focus: Some(Focus {
            ranks: vec![worst.rank.id],
            start_ns: worst.task.start_ns,
            end_ns: worst.task.start_ns + worst.task.dur_ns,
        }),
        ..Finding::default()
    }))
}
