//! The tables of the text report.

use std::io::{Result, Write};

use itertools::Itertools;
use npulens::model::{Lang, Report, StepPart, Text, format_duration, format_percent};
use npulens::session::views::{RankTime, TypeCost};
use npulens::text;
use unicode_width::UnicodeWidthStr;

use crate::terminal::plain;

/// Of a larger job, the ranks with the most and the least exposed communication stand for the rest.
const MAX_RANKS: usize = 16;
const MAX_TYPES: usize = 5;
/// Smaller lines are counted in their part, and listed only in the JSON report.
const MIN_LISTED_SHARE: f64 = 0.005;

/// Writes rows under a header whose cells are split by `|`. `numbers` are the columns to align on the right.
pub fn write_table(
    out: &mut impl Write,
    header: &str,
    numbers: std::ops::Range<usize>,
    rows: Vec<Vec<String>>,
) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let rows = std::iter::once(header.split('|').map(str::to_owned).collect_vec()).chain(rows).collect_vec();
    let widths =
        (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0)).collect_vec();
    writeln!(out)?;
    for row in &rows {
        let mut cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.width());
            if numbers.contains(&column) { padding + cell } else { cell.clone() + &padding }
        });
        writeln!(out, "{}", cells.join("   ").trim_end())?;
    }
    Ok(())
}

fn duration(us: Option<f64>) -> String {
    us.map_or("-".into(), |us| format_duration(us * 1e3))
}

pub fn budget(out: &mut impl Write, report: &Report, lang: Lang) -> Result<()> {
    let Some(step_us) = report.step_us else { return Ok(()) };
    let row = |label: String, us: f64, finding: Option<usize>| {
        let finding =
            finding.and_then(|place| Some(format!("{}. {}", place + 1, plain(&report.findings.get(place)?.rule))));
        vec![label, duration(Some(us)), format_percent(us / step_us), finding.unwrap_or_default()]
    };
    let mut rows = Vec::new();
    for &part in StepPart::ALL {
        let lines = report.budget.iter().filter(|row| row.line.part() == part);
        let Some(total_us) = lines.clone().map(|row| row.time_us).reduce(|sum, us| sum + us) else { continue };
        rows.push(row(part.label().get(lang).to_owned(), total_us, None));
        let listed = lines.filter(|line| line.time_us >= MIN_LISTED_SHARE * step_us);
        rows.extend(listed.map(|line| row(format!("  {}", line.line.label().get(lang)), line.time_us, line.finding)));
    }
    write_table(out, text!("Step budget|time|share|finding", "Step 耗时分解|耗时|占比|诊断").get(lang), 1..3, rows)
}

pub fn ranks(out: &mut impl Write, mut times: Vec<RankTime>, lang: Lang) -> Result<()> {
    times.retain(|time| time.step_us.is_some());
    let left_out = times.len().saturating_sub(MAX_RANKS);
    if left_out > 0 {
        times.sort_by(|left, right| left.exposed_comm_us.total_cmp(&right.exposed_comm_us));
        times.drain(MAX_RANKS / 2..MAX_RANKS / 2 + left_out);
        times.sort_by_key(|time| time.rank);
    }
    let rows = times.into_iter().map(
        |RankTime { rank, step_us, compute_us, exposed_comm_us, exposed_wait_us, free_us, .. }| {
            let parts = [step_us, Some(compute_us), Some(exposed_comm_us), exposed_wait_us, Some(free_us)];
            std::iter::once(rank.to_string()).chain(parts.map(duration)).collect()
        },
    );
    let header =
        text!("Rank|step|compute|exposed comm|of it waiting|idle", "Rank|step 耗时|计算|未掩盖通信|其中等待|空闲");
    write_table(out, header.get(lang), 0..6, rows.collect())?;
    if left_out > 0 {
        let more = text!(
            "{left_out} ranks between these extremes are in the budget table.",
            "其余 {left_out} 个 Rank 见 budget 表。"
        );
        writeln!(out, "{}", more.get(lang))?;
    }
    Ok(())
}

pub fn costliest(out: &mut impl Write, heading: &Text, costs: &[TypeCost], lang: Lang) -> Result<()> {
    let rows = costs.iter().take(MAX_TYPES).map(|cost| {
        let name = plain(if cost.op_type.is_empty() { "-" } else { cost.op_type });
        let name = cost.dimension.map_or(name.to_string(), |dimension| format!("{name} ({})", dimension.word()));
        let calls = format!("{:.1}", cost.calls);
        vec![name, calls.trim_end_matches(".0").to_owned(), format_duration(cost.time_ns)]
    });
    let header = text!("{heading}|calls a step|time a step", "{heading}|每 step 次数|每 step 耗时", heading = heading);
    write_table(out, header.get(lang), 1..3, rows.collect())
}
