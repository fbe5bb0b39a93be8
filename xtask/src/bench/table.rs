//! Measurements against their targets, as Markdown.

use anyhow::Result;
use clap::ValueEnum;

use super::{Options, Row};

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Bytes,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Unit::Seconds if value < 1.0 => format!("{:.0} ms", value * 1e3),
            Unit::Seconds => format!("{value:.2} s"),
            Unit::Bytes if value < 1e6 => format!("{:.1} kB", value / 1e3),
            Unit::Bytes if value < 1e7 => format!("{:.2} MB", value / 1e6),
            Unit::Bytes => format!("{:.0} MB", value / 1e6),
        }
    }
}

/// One line of the table.
pub struct Line {
    what: String,
    ours: String,
    against: String,
    target: String,
    /// `None` where there is no target, or no peer to hold it against.
    met: Option<bool>,
}

/// A measurement of npulens.
pub struct Figure {
    what: String,
    unit: Unit,
    value: f64,
}

pub fn figure(what: impl Into<String>, unit: Unit, value: f64) -> Figure {
    Figure { what: what.into(), unit, value }
}

impl Figure {
    pub fn alone(self) -> Line {
        self.line(String::new(), String::new(), None)
    }

    pub fn under(self, limit: f64) -> Line {
        let (target, met) = (format!("under {}", self.unit.show(limit)), self.value < limit);
        self.line(String::new(), target, Some(met))
    }

    /// The peer needs at least `times` as much.
    pub fn beats(self, peer: &str, theirs: Option<f64>, times: f64) -> Line {
        let ratio = theirs.map(|theirs| theirs / self.value);
        let against = match theirs.zip(ratio) {
            Some((theirs, ratio)) => format!("{peer}: {}, {ratio:.1}× ours", self.unit.show(theirs)),
            None => format!("{peer}: not run"),
        };
        self.line(against, format!("at least {times}×"), ratio.map(|ratio| ratio >= times))
    }

    /// Ours is at most `times` the baseline.
    pub fn within(self, baseline: &str, theirs: f64, times: f64) -> Line {
        let ratio = self.value / theirs;
        let against = format!("{baseline}: {}, ours {ratio:.2}×", self.unit.show(theirs));
        self.line(against, format!("at most {times}×"), Some(ratio <= times))
    }

    fn line(self, against: String, target: String, met: Option<bool>) -> Line {
        Line { ours: self.unit.show(self.value), what: self.what, against, target, met }
    }
}

/// A line about something other than a figure.
pub fn fact(what: &str, found: &str, target: String, met: bool) -> Line {
    Line { what: what.into(), ours: found.into(), against: String::new(), target, met: Some(met) }
}

pub fn print(options: &Options, outcomes: &[(Row, Result<Vec<Line>>)]) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let build = if options.dev { "unoptimised" } else { "optimised" };
    let Options { scale, runs, .. } = options;
    println!("{}, {cores} cores; {build} builds; scale {scale}; median of {runs}, peers once.\n", processor());
    println!("| Row | Measured | npulens | Against | Target | Met |\n|---|---|---|---|---|---|");
    for (row, outcome) in outcomes {
        let name = row.to_possible_value().map_or(String::new(), |value| value.get_name().into());
        let failure = outcome.as_ref().err().map(|error| fact("failed", &format!("{error:#}"), String::new(), false));
        for Line { what, ours, against, target, met } in outcome.iter().flatten().chain(&failure) {
            let met = met.map_or("", |met| if met { "yes" } else { "**no**" });
            println!("| `{name}` | {what} | {ours} | {against} | {target} | {met} |");
        }
    }
}

fn processor() -> String {
    let description = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = description.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).into()
}
