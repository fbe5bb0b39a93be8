//! Findings from the profiler's totals by kernel type, for jobs that have nothing finer.

use itertools::Itertools;

use crate::analysis::Job;
use crate::model::{Finding, Line, Ns, Rank, Severity, Statistic, StepPart, figures, format_percent};
use crate::rules::{Outcome, sql_literal};
use crate::text;

/// The rank with the most kernel time, if no rank has the kernels themselves.
pub fn without_kernels(job: &Job) -> Option<&Rank> {
    let has_kernels = job.ranks.iter().any(|rank| rank.digest.kernel_count > 0);
    job.ranks.iter().rev().filter(|rank| !has_kernels && kernel_time(rank) > 0).max_by_key(|rank| kernel_time(rank))
}

fn kernel_time(rank: &Rank) -> Ns {
    rank.digest.device.totals.total_ns.iter().fold(0, |sum, &ns| sum.saturating_add(ns))
}

/// Fires if `rows` take `min_share` of the kernel time. `describe` gets that share as text.
pub fn conclude(
    job: &Job,
    rank: &Rank,
    rows: &[Statistic],
    min_share: f64,
    describe: impl FnOnce(&str) -> Finding,
) -> Outcome {
    let share = rows.iter().map(|row| row.total_ns as f64).sum::<f64>() / kernel_time(rank) as f64;
    let (figures, percent) = (figures([("kernel_time_ratio", share)]), format_percent(share));
    if share < min_share {
        return Outcome::passed(text!("Takes {percent} of the kernel time.", "占算子总耗时的 {percent}。"), figures);
    }
    let compute = Line::of_parts(&[StepPart::Compute]);
    let time_us = Some(share * job.budget.of_rank(rank.id, &compute) / 1e3).filter(|&us| us > 0.0);
    let names = rows.iter().map(|row| sql_literal(&rank.strings[row.name])).join(", ");
    let finding = describe(&percent);
    let more = text!(
        "Only totals were found; the kernel table would show the shapes and the single calls.",
        "当前只有汇总数据；补充算子明细表后可查看 shape 和每次调用。"
    );
    Outcome::fired(Finding {
        severity: Severity::of_share(share).unwrap_or_default().min(Severity::Medium),
        lines: if time_us.is_some() { compute } else { Vec::new() },
        time_us,
        figures,
        advice: finding.advice.clone().then(more),
        evidence: format!(
            "SELECT rank, name, category, runs, total_us, min_us, max_us\nFROM statistics\n\
             WHERE rank = {} AND kind = 'kernel' AND name IN ({names})\nORDER BY total_us DESC",
            rank.id
        ),
        ..finding
    })
}
