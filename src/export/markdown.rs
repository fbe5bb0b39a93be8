//! The verdict, the budget and the findings as Markdown, for a ticket or a chat.

use std::fmt::Write;

use crate::analysis::compare::{Comparison, Section};
use crate::model::{Finding, Lang, Report, Severity, Status, Text, format_duration, format_percent, is_steering};
use crate::text;

/// Smaller lines of the budget are added up in one row.
const MIN_LISTED_SHARE: f64 = 0.01;

pub fn markdown(report: &Report, lang: Lang) -> String {
    let heading = text!("npulens findings", "npulens 诊断结果");
    let mut page = format!("## {}\n\n", heading.get(lang));
    if !report.verdict.en.is_empty() {
        let _ = write!(page, "**{}**\n\n", escape(report.verdict.get(lang)));
    }
    let _ = writeln!(page, "{}", lead(report).get(lang));
    page += &budget(report, lang);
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
    let share = finding.weight_us().zip(report.step_us).map(|(us, step_us)| format_percent(us / step_us));
    let share = share.map(|share| text!("{share} of the step", "占 step 的 {share}"));
    let rule = escape(&finding.rule);
    let facts = finding.stakes().into_iter().chain(share).chain([text!("{rule}", "{rule}")]);
    facts.fold(severity, |all, fact| text!("{all} · {fact}", "{all} · {fact}", all = all, fact = fact))
}

fn budget(report: &Report, lang: Lang) -> String {
    let Some(step_us) = report.step_us.filter(|_| !report.budget.is_empty()) else { return String::new() };
    let header = text!("| Part | Line | Time | Share | Finding |", "| 类别 | 明细 | 耗时 | 占比 | 诊断 |");
    let mut table = format!("\n{}\n|---|---|--:|--:|--:|\n", header.get(lang));
    let mut add_row = |part: &str, line: &str, us: f64, finding: Option<usize>| {
        let (time, share) = (format_duration(us * 1e3), format_percent(us / step_us));
        let number = finding.map(|place| place.saturating_add(1).to_string()).unwrap_or_default();
        let _ = writeln!(table, "| {part} | {line} | {time} | {share} | {number} |");
    };
    let (listed, small): (Vec<_>, Vec<_>) =
        report.budget.iter().partition(|row| row.time_us >= MIN_LISTED_SHARE * step_us);
    for row in listed {
        add_row(row.line.part().label().get(lang), row.line.label().get(lang), row.time_us, row.finding);
    }
    if !small.is_empty() {
        add_row("", text!("Smaller lines", "其余小项").get(lang), small.iter().map(|row| row.time_us).sum(), None);
    }
    table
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

/// A comparison for a pull request: the verdict and the step in view, and the other tables folded away.
pub fn comparison(comparison: &Comparison, lang: Lang) -> String {
    let title = text!("npulens comparison", "npulens 对比结果");
    let mut page = format!("## {}\n\n**{}**\n", title.get(lang), escape(comparison.headline.get(lang)));
    comparison.notes.iter().for_each(|note| _ = write!(page, "\n> {}\n", escape(note.get(lang))));
    let header = text!("| | Baseline | New | Change | Ratio | |", "| | 基线 | 新运行 | 变化 | 比值 | |");
    for (place, Section { title, rows }) in comparison.sections(lang).into_iter().enumerate() {
        let mut table = format!("{}\n|---|--:|--:|--:|--:|---|\n", header.get(lang));
        for row in rows {
            // A bar ends a cell even within code, so nothing here is code.
            let [label, remark] = [row.label, row.remark].map(|cell| escape(&cell.replace('`', "'")));
            _ = writeln!(table, "| {label} | {} | {remark} |", row.figures.join(" | "));
        }
        _ = match place {
            0 => write!(page, "\n{table}"),
            _ => write!(page, "\n<details><summary>{title}</summary>\n\n{table}\n</details>\n"),
        };
    }
    if !comparison.findings.is_empty() {
        _ = write!(page, "\n### {}\n\n", text!("Findings", "诊断结果").get(lang));
    }
    for finding in &comparison.findings {
        _ = writeln!(page, "- **{}**: {}", finding.fate.label().get(lang), escape(finding.title.get(lang)));
    }
    page
}
