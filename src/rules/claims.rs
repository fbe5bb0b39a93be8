//! Findings against the step budget: what each may save at most, and which of them claim the same time.

use itertools::Itertools;

use super::Nature;
use crate::analysis::budget::{Budget, MIN_LARGE_SHARE, Times};
use crate::model::{BudgetLine, Finding, Line, Severity, StepPart};

/// Findings that claim this share of another's time are about the same time.
const MIN_SAME_SHARE: f64 = 0.5;

/// Holds a finding's saving to what its lines contain, and its severity to what is known.
pub(super) fn bound(mut finding: Finding, budget: &Budget, step_ns: Option<f64>) -> Finding {
    // Waiting is priced by a replay, whose saving includes the late rank's own lost time.
    let is_measured = !finding.lines.is_empty() && finding.lines.iter().all(|line| line.part() != StepPart::Waiting);
    let max_us = budget.ranks.values().map(|times| times.of_lines(&finding.lines) / 1e3).reduce(f64::max);
    if let (true, Some(max_us), Some(step_ns)) = (is_measured, max_us, step_ns) {
        if finding.cost_us.is_some_and(|cost_us| cost_us > max_us) {
            finding.cost_us = Some(max_us);
            finding.severity = finding.severity.min(Severity::of_share(max_us * 1e3 / step_ns).unwrap_or_default());
        }
        // Kernels of one stage count in full; other time is the job's mean, as in the budget.
        let computes = finding.lines.iter().any(|line| line.part() == StepPart::Compute);
        let max_us = if computes { max_us } else { budget.job.of_lines(&finding.lines) / 1e3 };
        finding.time_us = finding.time_us.map(|time_us| time_us.min(max_us));
    }
    finding.time_us = finding.time_us.into_iter().chain(finding.cost_us).reduce(f64::max);
    if !finding.confirmed {
        finding.severity = finding.severity.min(Severity::Medium);
    }
    finding
}

/// The nanoseconds of `finding` that lie in `lines`, taking it to be spread over its own lines as the time is.
fn claimed_ns(finding: &Finding, lines: &[Line], times: &Times) -> f64 {
    let own = times.of_lines(&finding.lines);
    let shared: f64 = finding.lines.iter().filter(|line| lines.contains(line)).map(|&line| times.of(line)).sum();
    if own > 0.0 { finding.time_us.unwrap_or(0.0) * 1e3 * shared / own } else { 0.0 }
}

/// A finding that names no rank is about all of them.
fn share_ranks(left: &Finding, right: &Finding) -> bool {
    left.ranks.is_empty() || right.ranks.is_empty() || left.ranks.iter().any(|rank| right.ranks.contains(rank))
}

/// The finding among `kept`, which are at least as particular as `finding`, that claims the same time.
pub(super) fn same_time<'a>(
    (nature, finding): (Nature, &Finding),
    kept: &'a [(Nature, Finding)],
    times: &Times,
    step_ns: f64,
) -> Option<&'a Finding> {
    let own_ns = finding.time_us? * 1e3;
    let claims = kept.iter().map(|(nature, other)| (*nature, other, claimed_ns(other, &finding.lines, times)));
    let claims = claims.filter(|&(_, _, ns)| ns > 0.0).sorted_by(|left, right| right.2.total_cmp(&left.2));
    if matches!(nature, Nature::Fault | Nature::Cause) {
        // Compute, waiting and idle time are divided among their causes before any rule sees them. Transfers are not.
        let moves_data = |line: &&Line| matches!(line.part(), StepPart::Transfer | StepPart::Communication);
        let is_same = |&(nature, other, ns): &(Nature, &Finding, f64)| {
            let is_within = !finding.ranks.is_empty() && finding.ranks.iter().all(|rank| other.ranks.contains(rank));
            nature == Nature::Fault
                && finding.lines.iter().filter(moves_data).any(|line| other.lines.contains(line))
                && share_ranks(finding, other)
                && ns >= MIN_SAME_SHARE * own_ns
                && (is_within || own_ns >= MIN_SAME_SHARE * ns)
        };
        return claims.into_iter().find(is_same).map(|(_, other, _)| other);
    }
    // These are about whole lines, and so about every rank.
    let claims: Vec<_> = claims.collect();
    let total_ns: f64 = claims.iter().map(|(_, _, ns)| ns).sum();
    let leaves_much = nature == Nature::Threshold && own_ns - total_ns >= MIN_LARGE_SHARE * step_ns;
    claims.first().filter(|_| total_ns >= MIN_SAME_SHARE * own_ns && !leaves_much).map(|&(_, other, _)| other)
}

/// The budget's lines by part and falling time, each with the finding that claims the most of it.
pub(super) fn lines(times: &Times, findings: &[Finding]) -> Vec<BudgetLine> {
    let by_part =
        times.iter().sorted_by(|left, right| left.0.part().cmp(&right.0.part()).then(right.1.total_cmp(&left.1)));
    let lines = by_part.map(|(line, ns)| {
        let claims = findings.iter().map(|finding| claimed_ns(finding, &[line], times)).enumerate().rev();
        let finding = claims.filter(|&(_, ns)| ns > 0.0).max_by(|left, right| left.1.total_cmp(&right.1));
        BudgetLine { line, time_us: ns / 1e3, finding: finding.map(|(place, _)| place) }
    });
    lines.collect()
}
