//! One file per rule: its thresholds, its test, its evidence query and its words in both languages.

pub mod advice;
mod claims;
mod cluster;
pub mod device;
mod gpu_wording;
mod kernel_bound;
pub mod notices;
mod outcome;
mod remainder;
pub mod snapshot;
mod static_memory_peak;
mod strategy;
mod transport;
mod verdict;

pub use outcome::Outcome;
pub use verdict::{Whole, verdict};

use itertools::Itertools;

use crate::analysis::Job;
use crate::model::{Check, Finding, Line, Notice, Report, Text, is_steering};

/// A question asked of every job.
pub struct Rule {
    /// The stable name in reports, such as `slow-rank`.
    pub id: &'static str,
    /// A short name for people.
    pub name: fn() -> Text,
    /// What it does: the test and its thresholds, as the reference lists them.
    pub test: fn() -> String,
    /// Why it matters, for the reference.
    pub why: &'static str,
    /// A job on which it fires, for the reference.
    pub example: &'static str,
    pub nature: Nature,
    pub run: fn(&Job) -> Outcome,
}

/// How particular a rule's findings are. Of two that claim the same time the more particular stays, and of two of one
/// nature the earlier rule's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nature {
    /// A rank or link that is worse than its like. The verdict names it even beside a larger loss.
    Fault,
    /// One cause that tuning can remove.
    Cause,
    /// A measure over whole lines of the budget that is beyond its limit.
    Threshold,
    /// A large line that nothing else explains.
    Remainder,
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    [
        transport::RULES,
        cluster::RULES,
        strategy::RULES,
        device::RULES,
        snapshot::RULES,
        &[static_memory_peak::RULE, kernel_bound::RULE],
        remainder::RULES,
    ]
    .into_iter()
    .flatten()
}

/// Runs every rule. `notices` are those of the import.
pub fn report(job: &Job, mut notices: Vec<Notice>) -> Report {
    let mut outcomes: Vec<(&Rule, Outcome)> = all().map(|rule| (rule, (rule.run)(job))).collect();
    outcomes.sort_by_key(|(rule, _)| rule.nature);
    let (mut kept, mut checks) = (Vec::new(), Vec::new());
    for (rule, Outcome { check, findings, lies_in }) in outcomes {
        let (earlier, mut absorbed_by) = (kept.len(), None);
        for finding in findings {
            let finding = claims::bound(Finding { rule: rule.id.into(), ..finding }, &job.budget, job.step_ns);
            let step_ns = job.step_ns.unwrap_or(0.0);
            match claims::same_time((rule.nature, &finding), &kept[..earlier], &job.budget.job, step_ns) {
                Some(other) => absorbed_by = absorbed_by.or_else(|| Some(other.rule.clone())),
                None => kept.push((rule.nature, finding)),
            }
        }
        let explained_by = absorbed_by.filter(|_| kept.len() == earlier).or(check.explained_by);
        checks.push((Check { rule: rule.id.into(), explained_by, ..check }, lies_in));
    }
    let mut findings = kept.into_iter().map(|(_, finding)| finding).collect_vec();
    let weight = |finding: &Finding| finding.weight_us().unwrap_or(f64::NEG_INFINITY);
    // Totals alone give no time per step, only shares.
    let share = |finding: &Finding| finding.figures.get("kernel_time_ratio").copied().unwrap_or(0.0);
    findings.sort_by(|left, right| {
        let by_time = weight(right).total_cmp(&weight(left)).then(share(right).total_cmp(&share(left)));
        by_time.then(right.severity.cmp(&left.severity))
    });
    device::mention_profiler_overhead(job, &mut findings);
    notices.splice(..0, notices::no_device_data(job));
    notices.extend(job.cluster.notices.iter().cloned());
    let budget = claims::lines(&job.budget.job, &findings);
    let explained = |(check, lies_in): (Check, Vec<Line>)| {
        let rows = budget.iter().filter(|row| lies_in.contains(&row.line));
        let largest = rows.max_by(|left, right| left.time_us.total_cmp(&right.time_us));
        let of_lines = largest.and_then(|row| Some(findings[row.finding?].rule.clone()));
        Check { explained_by: check.explained_by.or(of_lines), ..check }
    };
    let checks = checks.into_iter().map(explained).collect();
    let report = Report {
        step_us: job.step_ns.map(|step| step / 1e3),
        step_kind: job.kind,
        step_kinds: job.step_kinds.clone(),
        mfu_ratio: job.mfu_ratio(),
        verdict: Text::default(),
        budget,
        findings,
        checks,
        notices,
    };
    let has_steps = job.ranks.iter().any(|rank| rank.steps.step.iter().any(Option::is_some));
    let of_steps = verdict(&report, if has_steps { Whole::Step } else { Whole::Capture });
    let verdict = match kernel_bound::verdict(job).or_else(|| snapshot::verdict(job)) {
        Some(stepless) if job.step_ns.is_none() => stepless,
        stepless => stepless.into_iter().fold(of_steps, Text::then),
    };
    let mut report = Report { verdict, ..report };
    if job.ranks.iter().any(|rank| rank.meta.is_gpu()) {
        gpu_wording::apply(&mut report);
    }
    report
}

/// `text` as an SQL literal, so that a name from a profile stays text in an evidence query. Steering characters
/// are spelled out, since no terminal, editor or Markdown page would hand them on unchanged.
pub fn sql_literal(text: &str) -> String {
    let quoted = format!("'{}'", text.replace('\'', "''"));
    if !quoted.contains(is_steering) {
        return quoted;
    }
    let spelled = quoted.chars().map(|character| match character {
        '\\' => r"\\".to_owned(),
        _ if is_steering(character) => format!(r"\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    });
    format!("UNISTR({})", spelled.format(""))
}

/// Ranks as the inside of an SQL `IN (…)`.
pub fn sql_list(ranks: &[u32]) -> String {
    ranks.iter().join(", ")
}
