//! The report for a person at a terminal.

use std::io::{Result, Write};

use itertools::Itertools;
use npulens::analysis::Job;
use npulens::analysis::stats::mean;
use npulens::model::{Lang, Ns, Rank, Report, Severity, Status, Step, format_duration, ranks_text};
use npulens::{Session, text};
use unicode_width::UnicodeWidthStr;

use crate::terminal::plain;

/// Of a larger job, the ranks with the most and the least computation stand for the rest.
const MOST_RANKS: usize = 16;

pub fn write(out: &mut impl Write, session: &Session, lang: Lang) -> Result<()> {
    overview(out, session.job(), lang)?;
    findings(out, session.report(), lang)?;
    checks(out, session.report(), lang)
}

fn overview(out: &mut impl Write, job: &Job, lang: Lang) -> Result<()> {
    let ranks = job.ranks.len();
    let kernels: u64 = job.ranks.iter().map(|rank| rank.digest.kernel_count).sum();
    let collectives: usize = job.ranks.iter().map(|rank| rank.collectives.len()).sum();
    let step = job.step_ns.map_or("-".into(), format_duration);
    let counts = text!(
        "Ranks: {ranks}   Kernels: {kernels}   Collectives: {collectives}   Step: {step}",
        "Rank：{ranks}   计算算子：{kernels}   通信算子：{collectives}   step 耗时：{step}"
    );
    writeln!(out, "{}", counts.get(lang))?;

    let mean_of =
        |rank: &Rank, part: fn(Step) -> Option<Ns>| mean(rank.steps.iter().filter_map(part).map(|ns| ns as f64));
    let mut shown: Vec<&Rank> = job.ranks.iter().filter(|rank| !rank.steps.is_empty()).collect();
    let left_out = shown.len().saturating_sub(MOST_RANKS);
    if left_out > 0 {
        shown.sort_by_cached_key(|rank| mean_of(rank, |step| Some(step.compute_ns)).map(|ns| ns as Ns));
        shown.drain(MOST_RANKS / 2..MOST_RANKS / 2 + left_out);
        shown.sort_by_key(|rank| rank.id);
    }
    if shown.is_empty() {
        return Ok(());
    }
    let parts: [fn(Step) -> Option<Ns>; 6] = [
        |step| Some(step.span_ns),
        |step| Some(step.compute_ns),
        |step| Some(step.exposed_comm_ns),
        |step| Some(step.free_ns),
        |step| step.wait_ns,
        |step| step.transfer_ns,
    ];
    let header =
        text!("rank|step|compute|exposed comm|idle|waiting|transfer", "Rank|step 耗时|计算|未掩盖通信|空闲|等待|传输");
    writeln!(out, "\n{}", aligned(header.get(lang).split('|')))?;
    for rank in shown {
        let times = parts.map(|part| mean_of(rank, part).map_or("-".into(), format_duration));
        writeln!(out, "{}", aligned([rank.id.to_string()].iter().chain(&times).map(String::as_str)))?;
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
    let widths = std::iter::once(4).chain(std::iter::repeat(14));
    cells.zip(widths).map(|(cell, width): (_, usize)| " ".repeat(width.saturating_sub(cell.width())) + cell).collect()
}

fn findings(out: &mut impl Write, report: &Report, lang: Lang) -> Result<()> {
    let heading = match report.findings.len() {
        0 => text!("No findings.", "未发现问题。"),
        1 => text!("Finding", "调优建议"),
        _ => text!(
            "Findings, by saving per step (savings overlap and do not add up)",
            "调优建议（按每 step 收益排序；各项收益不可叠加）"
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
        (Status::Fired, text!("Also fired, for a cause above", "同因触发的检查")),
        (Status::Passed, text!("Passed", "已通过")),
        (Status::Skipped, text!("Skipped", "已跳过")),
    ];
    for (status, heading) in sections {
        let listed = report.checks.iter().filter(|check| check.status == status);
        let mut listed = listed.filter(|check| status != Status::Fired || check.explained_by.is_some()).peekable();
        if listed.peek().is_some() {
            writeln!(out, "\n{}", heading.get(lang))?;
        }
        for check in listed {
            writeln!(out, "   {:<24} {}", plain(&check.rule), plain(check.reason.get(lang)))?;
        }
    }
    Ok(())
}
