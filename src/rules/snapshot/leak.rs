use std::cmp::Reverse;

use itertools::Itertools;

use super::{lines_query, outcome, place};
use crate::analysis::Job;
use crate::model::{Finding, Rank, Severity, SnapshotLine, figures, format_bytes, format_percent};
use crate::rules::{Nature, Rule, advice};
use crate::text;

const MIN_BYTES: i64 = 1_000_000;
/// Shares of the peak.
const MIN_SHARE: f64 = 0.01;
const URGENT_SHARE: f64 = 0.1;

pub const RULE: Rule = Rule {
    id: "snapshot-leak",
    name: || text!("Leaks by source line", "按代码行定位的内存泄漏"),
    test: || {
        format!(
            "In a memory snapshot, a source line keeps blocks from at least 3 passes of the program, up to the last ones: \
             together {} and {} of the peak. Building a model, loading weights and the layers of one forward pass do not \
             count. Medium; high from {} of the peak.",
            format_bytes(MIN_BYTES as f64),
            format_percent(MIN_SHARE),
            format_percent(URGENT_SHARE)
        )
    },
    why: "Memory that grows with each pass ends the job, and the snapshot names the line that allocates it.",
    example: "Line 12 allocates 42 MB in each of three steps, and a list keeps all three.",
    nature: Nature::Cause,
    run: |job| outcome(job, judge, text!("No line keeps memory pass after pass.", "没有逐轮持续占用内存的代码行。")),
};

fn share(rank: &Rank, bytes: i64) -> f64 {
    bytes as f64 / rank.snapshots.peak_allocated_bytes.first().copied().flatten().unwrap_or(0).max(bytes) as f64
}

/// The lines whose leak matters, the largest first.
pub(super) fn leaking_lines(rank: &Rank) -> Vec<SnapshotLine> {
    let matters = |bytes: i64| bytes >= MIN_BYTES && share(rank, bytes) >= MIN_SHARE;
    let leaking = rank.snapshot_lines.iter().filter(|line| line.leak_bytes.is_some_and(matters));
    leaking.sorted_by_key(|line| Reverse(line.leak_bytes)).collect()
}

pub(super) fn judge(job: &Job, rank: &Rank) -> Option<Finding> {
    let lines = leaking_lines(rank);
    let line = lines.first()?;
    let (bytes, passes, others) = (line.leak_bytes?, line.leak_passes?.max(1), lines.len() - 1);
    let (place, kept, each) =
        (place(rank, line.source), format_bytes(bytes as f64), format_bytes(bytes as f64 / f64::from(passes)));
    let seen = match others {
        0 => text!("It holds {kept} by now.", "目前已累计 {kept}。"),
        _ => text!(
            "It holds {kept} by now. Other lines that grow alike: {others}.",
            "目前已累计 {kept}。另有 {others} 行同样在增长。"
        ),
    };
    let cache =
        text!("Unless it fills a cache, the job will run out of memory.", "若不是缓存的正常增长，任务最终会 OOM。");
    Some(Finding {
        severity: if share(rank, bytes) >= URGENT_SHARE { Severity::High } else { Severity::Medium },
        title: text!(
            "Memory leaks at {place}: it allocates {each} in each of {passes} passes and never frees it",
            "{place} 处内存泄漏：{passes} 轮中每轮申请 {each} 且从未释放"
        ),
        advice: seen.then(cache).then(advice::actions(job, &[advice::RELEASE_KEPT_TENSORS])),
        figures: figures([("leak_bytes", bytes as f64), ("passes", passes.into()), ("leak_ratio", share(rank, bytes))]),
        evidence: lines_query(rank, "leak_bytes, leak_passes, start_bytes, end_bytes", "leak_bytes"),
        ..Finding::default()
    })
}
