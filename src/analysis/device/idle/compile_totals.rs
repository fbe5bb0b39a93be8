//! Compiling that only the profiler's totals show: they say how long it took, but not when.

use super::activity::is_compiling;
use crate::model::{DeviceDigest, IdleCall, IdleCause, IdleTime, IdleTimes, Ns, Statistics, Strings};

/// Below this share of the unexplained idle time, the calls may as well have run while the device was busy.
const MIN_SHARE: f64 = 0.5;

/// Gives idle time of unknown cause to compiling, as far as the totals of CANN's calls cover it.
pub(super) fn attribute(strings: &Strings, statistics: &Statistics, digest: &mut DeviceDigest) {
    let calls = statistics.iter().filter(|row| &strings[row.kind] == "api");
    digest.seen.cann_totals = calls.clone().next().is_some();
    // The calls nest, so the longest holds the others.
    let compiling = calls.filter(|row| is_compiling(&strings[row.name].to_ascii_lowercase()));
    let Some(call) = compiling.max_by_key(|row| row.total_ns) else { return };
    let Some(longest_gap) = digest.idle_gaps.iter().find(|gap| gap.cause == IdleCause::Unknown) else { return };

    // A call that far outlasts every gap ran before the first kernel.
    let before_work = call.max_ns.filter(|&ns| ns / 2 > longest_gap.idle_ns).unwrap_or(0);
    let in_gaps = (call.total_ns - before_work).min(call.runs.unwrap_or(Ns::MAX).saturating_mul(longest_gap.idle_ns));
    let unknown: Ns = digest.all_idle().filter(|row| row.cause == IdleCause::Unknown).map(|row| row.idle_ns).sum();
    let share = (in_gaps as f64 / unknown.max(1) as f64).min(1.0);
    if share < MIN_SHARE {
        return;
    }
    for table in [&mut digest.idle, &mut digest.idle_before_steps] {
        *table = reassigned(table, share);
    }
    for cause in digest.idle_gaps.cause.iter_mut().filter(|cause| **cause == IdleCause::Unknown) {
        *cause = IdleCause::Compile;
    }
    let idle_ns = in_gaps.min(unknown);
    digest.idle_calls.push(IdleCall { cause: IdleCause::Compile, name: call.name, idle_ns, ..IdleCall::default() });
}

/// Compiling makes the longest gaps, so it takes those first.
fn reassigned(table: &IdleTimes, share: f64) -> IdleTimes {
    let split = |row: IdleTime| {
        let idle_ns = if row.cause == IdleCause::Unknown { (row.idle_ns as f64 * share) as Ns } else { 0 };
        let long_ns = row.long_ns.min(idle_ns);
        let short_ns = row.short_ns.min(idle_ns - long_ns);
        let compiling =
            IdleTime { step: row.step, cause: IdleCause::Compile, idle_ns, short_ns, long_ns, ..IdleTime::default() };
        let (idle_ns, short_ns, long_ns) = (row.idle_ns - idle_ns, row.short_ns - short_ns, row.long_ns - long_ns);
        [IdleTime { idle_ns, short_ns, long_ns, ..row }, compiling]
    };
    table.iter().flat_map(split).filter(|row| row.idle_ns > 0).collect()
}
