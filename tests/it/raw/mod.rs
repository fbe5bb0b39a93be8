//! Raw captures: real ones against the vendor's output, and small ones written here for what no real one shows.

pub mod capture;
mod collectives;
mod counters;
mod damage;
mod framework;
mod host;
mod join;
mod made;
mod operators;
mod real;

use std::collections::BTreeMap;
use std::path::PathBuf;

use npulens::files::{File, Tree};
use npulens::import::{Log, raw};
use npulens::model::{Notice, Ns, Profile, Sym};

use crate::support::{corpus, csv_rows};

type Row = BTreeMap<String, String>;

/// The result of reading the files of one process.
pub struct Read {
    profiles: Vec<Profile>,
    log: Log,
}

impl Read {
    fn new(files: &[File]) -> Read {
        let mut log = Log::default();
        let mut strings = Default::default();
        let mut profiles = raw::read("PROF", files, &mut strings, &mut log);
        profiles.iter_mut().for_each(|profile| profile.rank.strings = strings.clone());
        Read { profiles, log }
    }

    fn profile(&self) -> &Profile {
        assert_eq!(self.profiles.len(), 1);
        &self.profiles[0]
    }

    fn text(&self, sym: Sym) -> &str {
        &self.profiles[0].rank.strings[sym]
    }

    fn notice(&self, kind: &str) -> Option<&Notice> {
        self.log.notices.iter().find(|notice| notice.kind == kind)
    }

    fn notice_kinds(&self) -> Vec<&str> {
        self.log.notices.iter().map(|notice| &*notice.kind).collect()
    }

    fn counter(&self, kernel: usize, header: &str) -> Option<f64> {
        let detail = &self.profile().detail;
        let column = detail.counters.headers.iter().position(|known| known == header);
        detail.counters.get(column.unwrap_or_else(|| panic!("no counter {header}")), detail.kernels.counter_row[kernel])
    }
}

fn corpus_files(folder: &str) -> Vec<File> {
    Tree::from_disk(&[corpus(folder).join("input")]).unwrap().files().to_vec()
}

/// The vendor's file whose name starts with `stem` and ends in `extension`.
fn expected_file(folder: &str, stem: &str, extension: &str) -> Option<PathBuf> {
    let mut paths = corpus(folder).join("expected").read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.find(|path| {
        path.file_name().unwrap().to_str().is_some_and(|name| name.starts_with(stem) && name.ends_with(extension))
    })
}

fn expected_rows(folder: &str, stem: &str) -> Vec<Row> {
    csv_rows(&expected_file(folder, stem, ".csv").unwrap())
}

/// Nanoseconds from microseconds in decimal text.
fn ns(microseconds: &str) -> Ns {
    let (whole, fraction) = microseconds.split_once('.').unwrap_or((microseconds, ""));
    format!("{whole}{fraction:0<3.3}").parse().unwrap()
}

/// A cell as the model holds it: unquoted, and empty for `N/A`.
fn cell<'a>(row: &'a Row, header: &str) -> &'a str {
    row.get(header).map_or("", |cell| if cell == "N/A" { "" } else { cell.trim_matches('"') })
}

#[track_caller]
fn assert_near(actual: Ns, expected: Ns, tolerance: Ns) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
