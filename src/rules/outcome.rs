//! How a rule ends.

use itertools::Itertools;

use crate::analysis::Job;
use crate::model::{Check, Figures, Finding, Line, Severity, Status, Text, format_percent};
use crate::text;

/// A rule's check and findings. The rule's id is filled in for it.
#[derive(Debug, Default)]
pub struct Outcome {
    pub check: Check,
    pub findings: Vec<Finding>,
    /// For a fired check without a finding, the lines in which its time lies. Their finding explains it.
    pub lies_in: Vec<Line>,
}

impl Outcome {
    /// The data is not there; `reason` names the capture setting that would supply it.
    pub fn skipped(reason: Text) -> Outcome {
        Outcome { check: Check { status: Status::Skipped, reason, ..Check::default() }, ..Outcome::default() }
    }

    pub fn without_step() -> Outcome {
        Outcome::skipped(text!(
            "There is no step time to weigh this against. Capture NPU activity for at least one step.",
            "没有 step 耗时可作比较。请至少采集一个 step 的 NPU 数据。"
        ))
    }

    /// The findings of several outcomes of one rule, under the check of the weightiest.
    pub fn of_all(outcomes: impl Iterator<Item = Outcome>) -> Option<Outcome> {
        let weight =
            |outcome: &Outcome| outcome.findings.first().map_or(-1.0, |first| first.weight_us().unwrap_or(0.0));
        let outcomes = outcomes.sorted_by(|left, right| weight(right).total_cmp(&weight(left)));
        outcomes.reduce(|all, next| all.and(next.findings))
    }

    pub fn passed(reason: Text, figures: Figures) -> Outcome {
        Outcome { check: Check { status: Status::Passed, reason, figures, ..Check::default() }, ..Outcome::default() }
    }

    /// The check takes its figures and words from `finding`.
    pub fn fired(finding: Finding) -> Outcome {
        let Finding { variant, figures, title: reason, .. } = finding.clone();
        Outcome {
            check: Check { status: Status::Fired, variant, figures, reason, ..Check::default() },
            findings: vec![finding],
            ..Outcome::default()
        }
    }

    /// Further findings of the same rule, each with a cause of its own.
    pub fn and(mut self, more: impl IntoIterator<Item = Finding>) -> Outcome {
        self.findings.extend(more);
        self
    }

    /// For time that is lost, where no saving can be estimated. The severity follows from that time.
    pub fn unpriced(job: &Job, time_ns: f64, finding: Finding) -> Outcome {
        let mut outcome = Outcome::priced(job, time_ns, finding);
        if let Some(time_us) = outcome.check.figures.remove("cost_us") {
            outcome.check.figures.insert("time_us".into(), time_us);
        }
        for finding in &mut outcome.findings {
            finding.time_us = finding.cost_us.take();
        }
        outcome
    }

    /// Sets the finding's cost and severity from the time that it loses per step, or passes if that is under 1%.
    pub fn priced(job: &Job, cost_ns: f64, finding: Finding) -> Outcome {
        let Some(step_ns) = job.step_ns else { return Outcome::without_step() };
        let cost_ns = cost_ns.clamp(0.0, step_ns);
        match Severity::of_share(cost_ns / step_ns) {
            Some(severity) => Outcome::fired(Finding { severity, cost_us: Some(cost_ns / 1e3), ..finding }),
            None => {
                let share = format_percent(cost_ns / step_ns);
                let mut figures = finding.figures;
                figures.insert("cost_us".into(), cost_ns / 1e3);
                Outcome::passed(text!("Costs only {share} of the step.", "仅占 step 耗时的 {share}。"), figures)
            }
        }
    }
}
