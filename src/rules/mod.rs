//! One file per rule: its thresholds, its test, its evidence query and its words in both languages.

mod cluster;
pub mod device;
mod outcome;
mod static_memory_peak;
mod strategy;
mod transport;

pub use outcome::Outcome;

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::analysis::Job;
use crate::model::{Check, Finding, Notice, Rank, Report, Status, Text, is_steering, ranks_text};
use crate::text;

/// A finding explains another only if it costs at least this share of what the other does.
const LEAST_EXPLAINED_SHARE: f64 = 0.1;

/// A question asked of every job.
pub struct Rule {
    /// The stable name in reports, such as `slow-rank`.
    pub id: &'static str,
    /// A short name for people.
    pub name: fn() -> Text,
    /// The test and its thresholds, as the reference lists them.
    pub test: fn() -> String,
    /// Rules whose finding has the same cause. If one of them has a finding of any weight, this rule stays a fired check without one.
    pub explained_by: &'static [&'static str],
    pub run: fn(&Job) -> Outcome,
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    [cluster::RULES, strategy::RULES, transport::RULES, device::RULES, &[static_memory_peak::RULE]]
        .into_iter()
        .flatten()
}

/// Runs every rule. `notices` are those of the import.
pub fn report(job: &Job, mut notices: Vec<Notice>) -> Report {
    let outcomes: Vec<(&Rule, Outcome)> = all().map(|rule| (rule, (rule.run)(job))).collect();
    let first_findings = outcomes.iter().filter_map(|(rule, end)| Some((rule.id, end.findings.first()?.cost_us)));
    let costs: BTreeMap<&str, Option<f64>> = first_findings.collect();
    let explains = |cause: &str, verdict: &str| match (costs.get(cause), costs.get(verdict)) {
        (Some(Some(cause)), Some(Some(verdict))) => *cause >= LEAST_EXPLAINED_SHARE * verdict,
        (cause, _) => cause.is_some(),
    };
    let (mut findings, mut checks) = (Vec::new(), Vec::new());
    for (rule, outcome) in outcomes {
        let has_fired = outcome.check.status == Status::Fired;
        let mut causes = rule.explained_by.iter().filter(|other| has_fired && !outcome.despite.contains(other));
        let cause = causes.find(|other| explains(other, rule.id));
        if cause.is_none() {
            findings.extend(outcome.findings.into_iter().map(|finding| Finding { rule: rule.id.into(), ..finding }));
        }
        let explained_by = cause.map(|&id| id.into()).or(outcome.check.explained_by);
        checks.push(Check { rule: rule.id.into(), explained_by, ..outcome.check });
    }
    let cost = |finding: &Finding| finding.cost_us.unwrap_or(f64::NEG_INFINITY);
    findings.sort_by(|left, right| cost(right).total_cmp(&cost(left)).then(right.severity.cmp(&left.severity)));
    notices.splice(..0, no_device_data(job));
    notices.extend(job.cluster.notices.iter().cloned());
    Report { step_us: job.step_ns.map(|step| step / 1e3), findings, checks, notices }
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

/// A device that left no records is unknown, not idle, and that matters more than any other notice.
fn no_device_data(job: &Job) -> Option<Notice> {
    let is_host_only = |rank: &&Rank| {
        let device_rows = rank.steps.len() + rank.collectives.len() + rank.dpu_hccl_tasks.len() + rank.dpu_tasks.len();
        rank.digest.host_call_count > 0 && rank.digest.kernel_count + rank.digest.task_count == 0 && device_rows == 0
    };
    let ranks: Vec<u32> = job.ranks.iter().filter(is_host_only).map(|rank| rank.id).collect();
    let message = text!(
        "The capture of {who} has host calls but nothing from the device, so its step time is unknown. Add \
         ProfilerActivity.NPU to the activities, let the profiler stop cleanly, and copy the device_* folders too.",
        "{who} 只有 Host 侧数据，没有 Device 侧数据，无法得知 step 耗时。请在 activities 中加入 ProfilerActivity.NPU，\
         让 profiler 正常结束，并一并拷贝 device_* 目录。",
        who = ranks_text(&ranks)
    );
    let rank = ranks.iter().copied().exactly_one().ok();
    (!ranks.is_empty()).then(|| Notice { rank, ..Notice::new("no-device-data", message).counted(ranks.len() as u64) })
}
