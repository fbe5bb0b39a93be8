//! `npulens compare`: what changed between two runs.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use npulens::analysis::compare::{Change, Comparison, Fate};
use npulens::model::{Lang, Text, format_bytes, format_duration};
use npulens::text;
use serde::Serialize;

use crate::terminal::{plain, plain_json};
use crate::{Outcome, input};

/// Rows of each table; the JSON has more.
const LISTED_ROWS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The baseline: a folder, file, archive or bundle
    base: PathBuf,
    /// The run to hold against it
    new: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The language of the text: en or zh
    #[arg(long, default_value = "en")]
    lang: Lang,
}

pub fn run(args: &Args) -> Outcome {
    let open = |path: &PathBuf| {
        input::open(std::slice::from_ref(path), args.lang).map_err(|error| format!("{}: {error}", path.display()))
    };
    // One at a time, so that two large jobs need the memory of one.
    let baseline = open(&args.base)?.totals();
    let comparison = open(&args.new)?.compared_with(&baseline);
    let mut out = io::stdout().lock();
    if args.json {
        writeln!(out, "{}", plain_json(&format!("{:#}", json(&comparison, args.lang)?)))?;
    } else {
        write_text(&mut out, &comparison, args.lang)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn json(comparison: &Comparison, lang: Lang) -> serde_json::Result<serde_json::Value> {
    #[derive(Serialize)]
    struct Versioned<'a> {
        version: u32,
        #[serde(flatten)]
        comparison: &'a Comparison,
    }
    let mut value = serde_json::to_value(Versioned { version: 1, comparison })?;
    choose_language(&mut value, lang);
    Ok(value)
}

/// Turns each [`Text`] into a plain string, as in the report.
fn choose_language(value: &mut serde_json::Value, lang: Lang) {
    match value {
        serde_json::Value::Object(fields) => match fields.remove(lang.word()) {
            Some(text) => *value = text,
            None => fields.values_mut().for_each(|field| choose_language(field, lang)),
        },
        serde_json::Value::Array(items) => items.iter_mut().for_each(|item| choose_language(item, lang)),
        _ => {}
    }
}

fn write_text(out: &mut impl Write, comparison: &Comparison, lang: Lang) -> io::Result<()> {
    writeln!(out, "{}", plain(comparison.headline.get(lang)))?;
    comparison.notes.iter().try_for_each(|note| writeln!(out, "{}", plain(note.get(lang))))?;

    let parts = comparison.parts.iter().chain(&comparison.step).map(|part| {
        let noise = part.noise_us.map_or(String::new(), |noise| format!(" (±{})", duration(noise)));
        row(duration, part.base_us, part.new_us, &format!("{}{noise}", part.label.get(lang)))
    });
    section(out, text!("The step: baseline, new, change", "Step：基线、新运行、变化").get(lang), parts)?;
    for (title, changes) in [
        (text!("Kernels by type", "算子（按类型）"), &comparison.kernel_types),
        (text!("Kernels by shape", "算子（按 Shape）"), &comparison.kernel_shapes),
        (text!("Collectives", "通信算子"), &comparison.collectives),
        (text!("Host calls", "Host 调用"), &comparison.host_calls),
    ] {
        section(out, title.get(lang), changes.iter().take(LISTED_ROWS).map(change_row))?;
    }
    let peaks =
        comparison.memory.iter().map(|peak| row(format_bytes, peak.base_bytes, peak.new_bytes, peak.label.get(lang)));
    section(out, text!("Peak memory", "内存峰值").get(lang), peaks)?;
    let findings = (comparison.findings.iter())
        .map(|finding| format!("{}: {}", fate(finding.fate).get(lang), finding.title.get(lang)));
    section(out, text!("Findings", "诊断结果").get(lang), findings)
}

fn fate(fate: Fate) -> Text {
    match fate {
        Fate::Came => text!("came", "新增"),
        Fate::Went => text!("went", "消失"),
        Fate::Stayed => text!("stayed", "仍存在"),
        Fate::Unchecked => text!("checked in one run only", "仅一次运行可检查"),
    }
}

fn duration(us: f64) -> String {
    format_duration(us * 1e3)
}

fn change_row(change: &Change) -> String {
    row(duration, change.base_us, change.new_us, format!("{} {}", change.name, change.detail).trim_end())
}

/// The label comes last, so that its width does not matter.
fn row(format: fn(f64) -> String, base: f64, new: f64, label: &str) -> String {
    let change = format!("{}{}", if new > base { "+" } else { "" }, format(new - base));
    format!("{:>9} {:>9} {change:>10}  {label}", format(base), format(new))
}

fn section(out: &mut impl Write, title: &str, rows: impl Iterator<Item = String>) -> io::Result<()> {
    let mut rows = rows.peekable();
    if rows.peek().is_some() {
        writeln!(out, "\n{title}")?;
    }
    rows.try_for_each(|row| writeln!(out, "  {}", plain(&row)))
}
