use super::outcome;
use crate::analysis::Job;
use crate::model::{Finding, Rank, Severity, figures, format_bytes, format_percent};
use crate::rules::{Nature, Rule, advice};
use crate::text;

const MIN_BYTES: f64 = 1e9;
const MIN_SHARE: f64 = 0.25;

pub const RULE: Rule = Rule {
    id: "snapshot-fragmentation",
    name: || text!("Fragmentation in a snapshot", "内存快照中的碎片"),
    test: || {
        format!(
            "In a memory snapshot without a failed request, the reserved peak exceeds the allocated peak by at least {} and {} \
             of the reserved peak. Medium if the pool grew by that much during the trace; else low.",
            format_bytes(MIN_BYTES),
            format_percent(MIN_SHARE)
        )
    },
    why: "Memory that the pool holds in pieces too small to reuse is lost to tensors.",
    example: "Sequences of changing length leave the pool at 58 GB, while tensors never take more than 40.",
    nature: Nature::Cause,
    run: |job| {
        outcome(
            job,
            judge,
            text!(
                "No pool holds much more than its tensors need, unless a request failed.",
                "除申请失败的情形外，内存池的预留量与张量所需相当。"
            ),
        )
    },
};

pub(super) fn judge(job: &Job, rank: &Rank) -> Option<Finding> {
    let total = rank.snapshots.iter().next().filter(|_| rank.snapshot_failures.is_empty())?;
    let reserved_bytes = total.peak_reserved_bytes? as f64;
    let excess_bytes = reserved_bytes - total.peak_allocated_bytes? as f64;
    (excess_bytes >= MIN_BYTES && excess_bytes >= MIN_SHARE * reserved_bytes).then_some(())?;
    let grown_bytes = reserved_bytes - *rank.snapshot_curve.reserved_bytes.first()? as f64;
    let (unused, reserved) = (format_bytes(excess_bytes), format_bytes(reserved_bytes));
    Some(Finding {
        severity: if grown_bytes >= MIN_BYTES { Severity::Medium } else { Severity::Low },
        // A pool that was as large before the trace may keep the cache of an earlier peak.
        confirmed: grown_bytes >= MIN_BYTES,
        title: text!(
            "Fragmentation leaves {unused} of the pool's {reserved} unused even at the peak",
            "内存碎片使内存池预留的 {reserved} 中有 {unused} 在峰值时也未被使用"
        ),
        advice: advice::actions(job, &[advice::EXPANDABLE_SEGMENTS, advice::RELEASE_CACHE_ONCE]),
        figures: figures([("excess_bytes", excess_bytes), ("excess_ratio", excess_bytes / reserved_bytes)]),
        evidence:
            "SELECT rank, peak_allocated_bytes, peak_reserved_bytes, largest_free_bytes, segments\nFROM snapshots"
                .into(),
        ..Finding::default()
    })
}
