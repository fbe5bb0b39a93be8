//! Rules that give each large line of the budget a finding, so that nothing large goes unsaid.

mod exposed_communication;
mod idle_time;

use super::Rule;
use crate::analysis::Job;
use crate::analysis::budget::MIN_LARGE_SHARE;
use crate::model::{Line, StepPart};

pub const RULES: &[Rule] = &[exposed_communication::RULE, idle_time::RULE];

/// The large lines of one part, each with its nanoseconds per step.
fn large_lines(job: &Job, part: StepPart) -> impl Iterator<Item = (Line, f64)> + '_ {
    job.budget.job.iter().filter(move |&(line, ns)| line.part() == part && is_large(job, ns))
}

fn is_large(job: &Job, ns: f64) -> bool {
    job.step_ns.is_some_and(|step_ns| ns >= MIN_LARGE_SHARE * step_ns)
}

/// Each rank's time in some lines.
fn budget_evidence(condition: &str) -> String {
    format!("SELECT rank, kind, part, line, time_us\nFROM budget\nWHERE {condition}\nORDER BY time_us DESC LIMIT 100")
}
