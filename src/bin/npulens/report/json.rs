//! The report as JSON, in one language. Scripts depend on these names.

use npulens::model::{Figures, Lang, Report};
use serde_json::{Value, json};

const VERSION: u32 = 1;

pub fn report(report: &Report, lang: Lang) -> Value {
    let findings = report.findings.iter().map(|finding| {
        json!({
            "rule": finding.rule, "variant": finding.variant, "severity": finding.severity,
            "time_us": finding.time_us, "cost_us": finding.cost_us, "confirmed": finding.confirmed,
            "ranks": finding.ranks, "figures": figures(&finding.figures), "title": finding.title.get(lang),
            "advice": finding.advice.get(lang), "evidence": finding.evidence,
        })
    });
    let checks = report.checks.iter().map(|check| {
        json!({
            "rule": check.rule, "status": check.status, "variant": check.variant, "figures": figures(&check.figures),
            "reason": check.reason.get(lang), "explained_by": check.explained_by,
        })
    });
    let notices = report.notices.iter().map(|notice| {
        json!({
            "kind": notice.kind, "rank": notice.rank, "file": notice.file, "count": notice.count,
            "message": notice.message.get(lang),
        })
    });
    let budget = report.budget.iter().map(|row| {
        let rule = row.finding.and_then(|place| report.findings.get(place)).map(|finding| &finding.rule);
        json!({ "part": row.line.part(), "line": row.line.name(), "time_us": row.time_us, "rule": rule })
    });
    json!({
        "version": VERSION, "step_us": report.step_us, "verdict": report.verdict.get(lang),
        "step_kind": report.step_kind, "step_kinds": report.step_kinds, "mfu_ratio": report.mfu_ratio,
        "budget": Value::from_iter(budget), "findings": Value::from_iter(findings),
        "checks": Value::from_iter(checks), "notices": Value::from_iter(notices),
    })
}

/// Counts, indices and byte sizes are written as integers.
fn figures(figures: &Figures) -> Value {
    let number = |name: &str, value: f64| {
        let is_measure = ["_us", "_ratio", "_gbps"].iter().any(|unit| name.ends_with(unit));
        if is_measure || value.fract() != 0.0 { json!(value) } else { json!(value as i64) }
    };
    figures.iter().map(|(name, &value)| (name.clone(), number(name, value))).collect()
}
