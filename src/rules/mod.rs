//! One file per rule: its thresholds, its test, its evidence query and its words in both languages.

mod cluster;
mod device;
mod outcome;

pub use outcome::Outcome;

use crate::analysis::Job;
use crate::model::{Check, Finding, Notice, Report, Text};

/// A question asked of every job.
pub struct Rule {
    /// The stable name in reports, such as `slow-rank`.
    pub id: &'static str,
    /// A short name for people.
    pub name: fn() -> Text,
    /// The test and its thresholds, as the reference lists them.
    pub test: fn() -> String,
    /// Rules whose finding has the same cause. If one of them has a finding, this rule stays a fired check without one.
    pub explained_by: &'static [&'static str],
    pub run: fn(&Job) -> Outcome,
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    [cluster::RULES, device::RULES].into_iter().flatten()
}

/// Runs every rule. `notices` are those of the import.
pub fn report(job: &Job, mut notices: Vec<Notice>) -> Report {
    let outcomes: Vec<(&Rule, Outcome)> = all().map(|rule| (rule, (rule.run)(job))).collect();
    let found: Vec<&str> =
        outcomes.iter().filter(|(_, end)| !end.findings.is_empty()).map(|(rule, _)| rule.id).collect();
    let (mut findings, mut checks) = (Vec::new(), Vec::new());
    for (rule, outcome) in outcomes {
        let cause = rule.explained_by.iter().find(|other| found.contains(&rule.id) && found.contains(other));
        if cause.is_none() {
            findings.extend(outcome.findings.into_iter().map(|finding| Finding { rule: rule.id.into(), ..finding }));
        }
        checks.push(Check { rule: rule.id.into(), explained_by: cause.map(|&id| id.into()), ..outcome.check });
    }
    let cost = |finding: &Finding| finding.cost_us.unwrap_or(f64::NEG_INFINITY);
    findings.sort_by(|left, right| cost(right).total_cmp(&cost(left)).then(right.severity.cmp(&left.severity)));
    notices.extend(job.cluster.notices.iter().cloned());
    Report { step_us: job.step_ns.map(|step| step / 1e3), findings, checks, notices }
}

/// `text` as an SQL literal, so that a name from a profile stays text in an evidence query.
pub fn sql_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
