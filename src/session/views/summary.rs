//! The overview and the report together: all that the first screen needs.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Overview;
use crate::model::{Focus, LARGEST_SAFE_INTEGER, Ns, Report, Text};
use crate::rules;

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct Summary {
    pub overview: Overview,
    /// Each finding's focus counts from the origin.
    pub report: Report,
    /// By rule id.
    pub rule_names: BTreeMap<&'static str, Text>,
    /// By line of the report's budget, as `part/name`.
    pub line_names: BTreeMap<String, Text>,
    /// Decimal text.
    pub origin_ns: String,
}

impl Summary {
    pub fn new(overview: Overview, mut report: Report, origin_ns: Ns) -> Summary {
        for finding in &mut report.findings {
            finding.focus = finding.focus.take().and_then(|focus| from_origin(focus, origin_ns));
        }
        let rule_names = rules::all().map(|rule| (rule.id, (rule.name)())).collect();
        let line_names = report.budget.iter().map(|row| (row.line.into(), row.line.label())).collect();
        Summary { overview, report, rule_names, line_names, origin_ns: origin_ns.to_string() }
    }
}

/// `None` for a time so far from the origin that JavaScript would round it.
pub(super) fn from_origin(focus: Focus, origin_ns: Ns) -> Option<Focus> {
    let relative = |time: Ns| time.checked_sub(origin_ns).filter(|ns| ns.unsigned_abs() <= LARGEST_SAFE_INTEGER);
    Some(Focus { start_ns: relative(focus.start_ns)?, end_ns: relative(focus.end_ns)?, ..focus })
}
