//! The findings as Markdown, for a ticket or a chat.

use std::fmt::Write;

use crate::model::{Finding, Lang, Report, Severity, Status, Text, format_duration, format_percent, is_steering};
use crate::text;

pub fn markdown(report: &Report, lang: Lang) -> String {
    let mut page =
        format!("## {}\n\n{}\n", text!("npulens findings", "npulens 诊断结果").get(lang), lead(report).get(lang));
    for (number, finding) in (1..).zip(&report.findings) {
        let (title, advice) = (escape(finding.title.get(lang)), escape(finding.advice.get(lang)));
        let _ = write!(page, "\n### {number}. {title}\n\n{}\n\n{advice}\n", weight(finding, report).get(lang));
        if !finding.evidence.is_empty() {
            page += &code_block(&finding.evidence);
        }
    }
    page
}

fn lead(report: &Report) -> Text {
    let count = |status| report.checks.iter().filter(|check| check.status == status).count();
    let (found, passed, skipped) = (report.findings.len(), count(Status::Passed), count(Status::Skipped));
    let counts = text!(
        "Findings: {found}. Checks passed: {passed}; skipped for want of data: {skipped}.",
        "发现 {found} 个问题；{passed} 项检查通过，{skipped} 项因缺少数据而跳过。"
    );
    match report.step_us.map(|step| format_duration(step * 1e3)) {
        Some(step) => text!("A step takes {step}.", "每个 step 耗时 {step}。").then(counts),
        None => counts,
    }
}

fn weight(finding: &Finding, report: &Report) -> Text {
    let severity = match finding.severity {
        Severity::High => text!("**High**", "**高**"),
        Severity::Medium => text!("**Medium**", "**中**"),
        Severity::Low => text!("**Low**", "**低**"),
    };
    let rule = escape(&finding.rule);
    match finding.cost_us.zip(report.step_us) {
        Some((cost_us, step_us)) => {
            let (cost, share) = (format_duration(cost_us * 1e3), format_percent(cost_us / step_us));
            text!(
                "{severity} · {cost} per step ({share}) · {rule}",
                "{severity} · 每个 step {cost}（{share}）· {rule}",
                severity = severity
            )
        }
        None => text!("{severity} · {rule}", "{severity} · {rule}", severity = severity),
    }
}

/// `text` as one line in which nothing is markup, a link or a mention. Rules put settings in backticks, and those
/// stay code, inside which nothing is markup either.
fn escape(text: &str) -> String {
    let line = text.replace(is_steering, " ");
    let parts: Vec<&str> = line.trim().split('`').collect();
    let is_paired = parts.len() % 2 == 1 && parts[1..].iter().rev().skip(1).all(|part| !part.is_empty());
    if !is_paired {
        return escape_plain(line.trim());
    }
    let part = |(index, part): (usize, &&str)| if index % 2 == 1 { format!("`{part}`") } else { escape_plain(part) };
    parts.iter().enumerate().map(part).collect()
}

fn escape_plain(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let is_markup = match character {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '&' | '#' | '|' | '~' | '$' | '@' => true,
            '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
            '-' | '+' | '=' => before.is_empty(),
            ':' => after.starts_with("//"),
            '.' | ')' if before.bytes().all(|byte| byte.is_ascii_digit()) => after.starts_with(' '),
            '.' => before.ends_with("www"),
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// The fence is longer than any run of backticks in `query`.
fn code_block(query: &str) -> String {
    let longest_run = query.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    let query = query.replace(|character: char| is_steering(character) && character != '\n', " ");
    format!("\n{fence}sql\n{query}\n{fence}\n")
}
