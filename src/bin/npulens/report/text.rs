//! The report for a person at a terminal.

use std::io::{Result, Write};

use itertools::Itertools;
use npulens::model::{Lang, Report, Severity, Status, format_duration, ranks_text};
use npulens::session::views::{Overview, RankTime};
use npulens::{Session, text};
use unicode_width::UnicodeWidthStr;

use crate::terminal::plain;

/// Of a larger job, the ranks with the most and the least exposed communication stand for the rest.
const MOST_RANKS: usize = 16;

pub fn write(out: &mut impl Write, session: &Session, lang: Lang) -> Result<()> {
    overview(out, session, lang)?;
    findings(out, session.report(), lang)?;
    checks(out, session.report(), lang)
}

fn overview(out: &mut impl Write, session: &Session, lang: Lang) -> Result<()> {
    let Overview { ranks, kernels, collectives, mut times, .. } = session.overview(None);
    let duration = |us: Option<f64>| us.map_or("-".into(), |us| format_duration(us * 1e3));
    let step = duration(session.report().step_us);
    let counts = text!(
        "Ranks: {ranks}   Kernels: {kernels}   Collectives: {collectives}   Step: {step}",
        "Rank：{ranks}   计算算子：{kernels}   通信算子：{collectives}   step 耗时：{step}"
    );
    writeln!(out, "{}", counts.get(lang))?;

    times.retain(|time| time.step_us.is_some());
    let left_out = times.len().saturating_sub(MOST_RANKS);
    if left_out > 0 {
        times.sort_by(|left, right| left.exposed_comm_us.total_cmp(&right.exposed_comm_us));
        times.drain(MOST_RANKS / 2..MOST_RANKS / 2 + left_out);
        times.sort_by_key(|time| time.rank);
    }
    if times.is_empty() {
        return Ok(());
    }
    let header =
        text!("rank|step|compute|exposed comm|of it waiting|idle", "Rank|step 耗时|计算|未掩盖通信|其中等待|空闲");
    writeln!(out, "\n{}", aligned(header.get(lang).split('|')))?;
    for RankTime { rank, step_us, compute_us, exposed_comm_us, exposed_wait_us, free_us, .. } in times {
        let parts = [step_us, Some(compute_us), Some(exposed_comm_us), exposed_wait_us, Some(free_us)].map(duration);
        writeln!(out, "{}", aligned([rank.to_string()].iter().chain(&parts).map(String::as_str)))?;
    }
    if left_out > 0 {
        let more = text!(
            "{left_out} ranks between these extremes are in the steps table.",
            "其余 {left_out} 个 Rank 见 steps 表。"
        );
        writeln!(out, "{}", more.get(lang))?;
    }
    Ok(())
}

fn aligned<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    let widths = std::iter::once(4).chain(std::iter::repeat(15));
    cells.zip(widths).map(|(cell, width): (_, usize)| " ".repeat(width.saturating_sub(cell.width())) + cell).collect()
}

fn findings(out: &mut impl Write, report: &Report, lang: Lang) -> Result<()> {
    let heading = match report.findings.len() {
        0 => text!("No findings.", "未发现问题。"),
        1 => text!("Finding", "诊断结果"),
        _ => text!(
            "Findings, by saving per step (savings overlap and do not add up)",
            "诊断结果（按每 step 收益排序；各项收益不可叠加）"
        ),
    };
    writeln!(out, "\n{}", heading.get(lang))?;
    for (finding, number) in report.findings.iter().zip(1..) {
        let severity = match finding.severity {
            Severity::High => text!("high", "高"),
            Severity::Medium => text!("medium", "中"),
            Severity::Low => text!("low", "低"),
        };
        let saving = finding.cost_us.map(|us| format_duration(us * 1e3));
        let facts = [
            saving.map(|saving| text!("saves about {saving} per step", "每 step 约可节省 {saving}")),
            (!finding.ranks.is_empty()).then(|| ranks_text(&finding.ranks)),
        ];
        let facts = facts.iter().flatten().map(|fact| fact.get(lang)).chain([finding.rule.as_str()]).join(" · ");
        writeln!(out, "\n{number}. [{}] {}", severity.get(lang), plain(finding.title.get(lang)))?;
        writeln!(out, "   {}\n   {}", plain(&facts), plain(finding.advice.get(lang)))?;
        writeln!(out, "   SQL: {}", plain(&finding.evidence.lines().map(str::trim).join(" ")))?;
    }
    Ok(())
}

fn checks(out: &mut impl Write, report: &Report, lang: Lang) -> Result<()> {
    let sections = [
        (Status::Fired, text!("Fired, for another cause", "已触发，另有原因")),
        (Status::Passed, text!("Passed", "已通过")),
        (Status::Skipped, text!("Skipped", "已跳过")),
    ];
    for (status, heading) in sections {
        let listed = report.checks.iter().filter(|check| check.status == status);
        let mut listed =
            listed.filter(|check| report.findings.iter().all(|finding| finding.rule != check.rule)).peekable();
        if listed.peek().is_some() {
            writeln!(out, "\n{}", heading.get(lang))?;
        }
        for check in listed {
            writeln!(out, "   {:<24} {}", plain(&check.rule), plain(check.reason.get(lang)))?;
        }
    }
    Ok(())
}
