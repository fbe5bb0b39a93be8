//! Findings and checks: what the rules say about a job.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{BudgetLine, KindTotal, Line, Notice, Ns, StepKind, Text, format_duration, words};
use crate::text;

words! {
    /// How much a finding matters.
    Severity { Low = "low", Medium = "medium", High = "high", }
}

impl Severity {
    /// The severity of losing this share of the step; `None` below 1%, which is not worth a finding.
    pub fn of_share(share: f64) -> Option<Severity> {
        match share {
            0.10.. => Some(Severity::High),
            0.03.. => Some(Severity::Medium),
            0.01.. => Some(Severity::Low),
            _ => None,
        }
    }
}

words! {
    /// How a rule ended.
    Status { Skipped = "skipped", Passed = "passed", Fired = "fired", }
}

/// Named numbers behind a verdict. A name ends in its unit (`_us`, `_bytes`, `_gbps`), or in `_ratio`.
pub type Figures = BTreeMap<String, f64>;

/// Builds [`Figures`], leaving out those that are undefined.
pub fn figures<const N: usize>(named: [(&str, f64); N]) -> Figures {
    named.into_iter().filter(|(_, value)| value.is_finite()).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// Where on the timeline a finding can be seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ts_rs::TS)]
pub struct Focus {
    /// The ranks to open side by side; the times are on the first one's clock.
    pub ranks: Vec<u32>,
    pub start_ns: Ns,
    pub end_ns: Ns,
}

/// One cause of lost time or of risk, with what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(default)]
pub struct Finding {
    pub rule: String,
    pub variant: Option<String>,
    pub severity: Severity,
    /// The lines of the step budget that its time lies in; none where time is not the point.
    pub lines: Vec<Line>,
    /// The time at stake per step.
    pub time_us: Option<f64>,
    /// The part of that time that a fix would save, where it can be estimated.
    pub cost_us: Option<f64>,
    /// False where the capture only suggests the cause.
    pub confirmed: bool,
    /// The ranks to act on, not their victims; ascending.
    pub ranks: Vec<u32>,
    pub figures: Figures,
    pub title: Text,
    pub advice: Text,
    /// A query that shows the rows behind the finding.
    pub evidence: String,
    pub focus: Option<Focus>,
}

impl Default for Finding {
    fn default() -> Finding {
        Finding {
            rule: String::new(),
            variant: None,
            severity: Severity::default(),
            lines: Vec::new(),
            time_us: None,
            cost_us: None,
            confirmed: true,
            ranks: Vec::new(),
            figures: Figures::new(),
            title: Text::default(),
            advice: Text::default(),
            evidence: String::new(),
            focus: None,
        }
    }
}

impl Finding {
    /// What findings are ordered by: the saving, or without one the time at stake.
    pub fn weight_us(&self) -> Option<f64> {
        self.cost_us.or(self.time_us)
    }

    /// Its time, its saving and any doubt, as short phrases.
    pub fn stakes(&self) -> Vec<Text> {
        let [time, saving] = [self.time_us, self.cost_us].map(|us| us.map(|us| format_duration(us * 1e3)));
        let time = time.filter(|time| Some(time) != saving.as_ref());
        let phrases = [
            time.map(|time| text!("{time} per step at stake", "每 step 涉及 {time}")),
            saving.map(|saving| text!("saves about {saving} per step", "每 step 约可节省 {saving}")),
            (!self.confirmed).then(|| text!("cause not confirmed", "原因未确认")),
        ];
        phrases.into_iter().flatten().collect()
    }
}

/// The result of one rule, whether it found anything or not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
pub struct Check {
    pub rule: String,
    pub status: Status,
    pub variant: Option<String>,
    pub figures: Figures,
    /// What was measured, or for a skipped check the capture setting that would supply its data.
    pub reason: Text,
    /// For a fired check without a finding of its own, the rule whose finding claims the same time.
    pub explained_by: Option<String>,
}

/// Everything that npulens has to say about a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(default)]
pub struct Report {
    /// The mean step of `step_kind`, from start to start.
    pub step_us: Option<f64>,
    /// The kind of step that the report is about.
    pub step_kind: Option<StepKind>,
    /// How the capture's steps divide among the kinds; the most frequent first.
    pub step_kinds: Vec<KindTotal>,
    /// The model's operations over step time × peak; the mean over the ranks with shapes.
    pub mfu_ratio: Option<f64>,
    /// The largest loss and any faulty rank or link, in a sentence or two.
    pub verdict: Text,
    /// Lines that add up to the step, by part and falling time.
    pub budget: Vec<BudgetLine>,
    /// By falling [weight](Finding::weight_us).
    pub findings: Vec<Finding>,
    /// Every rule, once.
    pub checks: Vec<Check>,
    pub notices: Vec<Notice>,
}

/// Whether a character of a name would steer what shows it: controls, and those that reverse the direction of writing.
pub fn is_steering(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
