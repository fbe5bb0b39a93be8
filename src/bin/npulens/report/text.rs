//! The report for a person at a terminal.

use std::io::{Result, Write};

use itertools::Itertools;
use npulens::model::{Lang, Report, Severity, Status, Text, format_duration, format_percent, ranks_text};
use npulens::session::views::{Overview, costliest_collectives, costliest_kernels};
use npulens::{Session, text};

use super::{model, tables};
use crate::terminal::plain;

pub fn write(out: &mut impl Write, session: &Session, lang: Lang) -> Result<()> {
    let (report, overview, job) = (session.report(), session.overview(None), session.scoped_job());
    writeln!(out, "{}\n", plain(report.verdict.get(lang)))?;
    for line in [counts(&overview, report), setup(&overview)].iter().filter(|line| !line.is_empty()) {
        writeln!(out, "{}", plain(&line.iter().map(|fact| fact.get(lang)).join("   ")))?;
    }
    model::kinds(out, session, lang)?;
    tables::budget(out, report, lang)?;
    findings(out, report, lang)?;
    model::structure(out, session, lang)?;
    tables::ranks(out, overview.times, lang)?;
    tables::costliest(out, &text!("Costliest kernels", "耗时最多的计算算子"), &costliest_kernels(job), lang)?;
    tables::costliest(out, &text!("Costliest collectives", "耗时最多的通信算子"), &costliest_collectives(job), lang)?;
    checks(out, report, lang)
}

fn counts(&Overview { ranks, kernels, collectives, .. }: &Overview, report: &Report) -> Vec<Text> {
    let step = report.step_us.map_or("-".into(), |us| format_duration(us * 1e3));
    let counts = text!(
        "Ranks: {ranks}   Kernels: {kernels}   Collectives: {collectives}   Step: {step}",
        "Rank：{ranks}   计算算子：{kernels}   通信算子：{collectives}   step 耗时：{step}"
    );
    let mfu = report.mfu_ratio.map(format_percent).map(|mfu| text!("MFU: {mfu}", "MFU：{mfu}"));
    std::iter::once(counts).chain(mfu).collect()
}

fn setup(overview: &Overview) -> Vec<Text> {
    let facts = [
        overview.chip.as_ref().map(|chip| text!("Chip: {chip}", "芯片：{chip}")),
        overview.cann_version.as_ref().map(|version| text!("CANN: {version}", "CANN：{version}")),
        overview.layout.as_ref().map(|layout| text!("Layout: {sizes}", "并行策略：{sizes}", sizes = layout.sizes)),
        overview.profiler_level.map(|level| text!("Profiler level: {level}", "采集等级：Level{level}")),
    ];
    facts.into_iter().flatten().collect()
}

fn findings(out: &mut impl Write, report: &Report, lang: Lang) -> Result<()> {
    let heading = match report.findings.len() {
        0 => text!("No findings.", "未发现问题。"),
        1 => text!("Finding", "诊断结果"),
        _ => text!(
            "Findings, by saving per step, or by time at stake where none is estimated (they overlap and do not add up)",
            "诊断结果（按每 step 收益排序，无法估算收益的按涉及的耗时排序；各项不可叠加）"
        ),
    };
    writeln!(out, "\n{}", heading.get(lang))?;
    for (finding, number) in report.findings.iter().zip(1..) {
        let severity = match finding.severity {
            Severity::High => text!("high", "高"),
            Severity::Medium => text!("medium", "中"),
            Severity::Low => text!("low", "低"),
        };
        let facts = finding.stakes().into_iter().chain((!finding.ranks.is_empty()).then(|| ranks_text(&finding.ranks)));
        let facts = facts.map(|fact| fact.get(lang).to_owned()).chain([finding.rule.clone()]).join(" · ");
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
