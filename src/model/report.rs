//! Findings and checks: what the rules say about a job.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Notice, Ns, Text, words};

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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Focus {
    /// The ranks to open side by side; the times are on the first one's clock.
    pub ranks: Vec<u32>,
    pub start_ns: Ns,
    pub end_ns: Ns,
}

/// One cause of lost time or of risk, with what to do about it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub variant: Option<String>,
    pub severity: Severity,
    /// The estimated saving per step; `None` where time is not the point.
    pub cost_us: Option<f64>,
    /// The ranks to act on, not their victims; ascending.
    pub ranks: Vec<u32>,
    pub figures: Figures,
    pub title: Text,
    pub advice: Text,
    /// A query that shows the rows behind the finding.
    pub evidence: String,
    pub focus: Option<Focus>,
}

/// The result of one rule, whether it found anything or not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub rule: String,
    pub status: Status,
    pub variant: Option<String>,
    pub figures: Figures,
    /// What was measured, or for a skipped check the capture setting that would supply its data.
    pub reason: Text,
    /// For a fired check without a finding of its own, the rule whose finding has the same cause.
    pub explained_by: Option<String>,
}

/// Everything that npulens has to say about a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The mean step time.
    pub step_us: Option<f64>,
    /// By falling cost.
    pub findings: Vec<Finding>,
    /// Every rule, once.
    pub checks: Vec<Check>,
    pub notices: Vec<Notice>,
}

/// Whether a character of a name would steer what shows it: controls, and those that reverse the direction of writing.
pub fn is_steering(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
