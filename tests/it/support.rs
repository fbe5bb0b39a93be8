//! Helpers for all tests. Corpus tests carry `#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]`.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Output;

use npulens::Session;
use npulens::files::{File, Tree};
use npulens::model::*;
use npulens::simulate::{Simulation, Spec};

pub const US: Ns = 1_000;
pub const MS: Ns = 1_000_000;
/// A start time of today's size, so that a detour through `f64` shows.
pub const EPOCH: Ns = 1_767_225_600_000_000_001;

pub const NPULENS: &str = env!("CARGO_BIN_EXE_npulens");

/// A path within the corpus of real profiles.
pub fn corpus(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("NPULENS_CORPUS").expect("NPULENS_CORPUS is set")).join(path)
}

pub fn open_path(path: &Path) -> Session {
    Session::open(&Tree::from_disk(&[path]).unwrap()).unwrap()
}

pub fn open_corpus(folder: &str) -> Session {
    open_path(&corpus(folder).join("input"))
}

/// The ranks of a simulated job.
pub fn profiles(spec: Spec) -> Vec<Profile> {
    Simulation::run(spec).unwrap().profiles().collect()
}

pub fn simulated(spec: Spec) -> Session {
    Session::from_profiles(profiles(spec))
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let names = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    itertools::sorted(names).collect()
}

pub fn bytes_of(file: &File) -> Vec<u8> {
    let mut bytes = Vec::new();
    file.open().unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

pub fn stderr(output: &Output) -> &str {
    std::str::from_utf8(&output.stderr).unwrap()
}

/// The rows of a CSV file by header, trimmed.
pub fn csv_rows(path: &Path) -> Vec<BTreeMap<String, String>> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_path(path).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

pub fn check<'a>(session: &'a Session, rule: &str) -> &'a Check {
    session.report().checks.iter().find(|check| check.rule == rule).unwrap_or_else(|| panic!("no rule {rule}"))
}

pub fn finding<'a>(session: &'a Session, rule: &str) -> Option<&'a Finding> {
    session.report().findings.iter().find(|finding| finding.rule == rule)
}

pub fn notice<'a>(session: &'a Session, kind: &str) -> Option<&'a Notice> {
    session.report().notices.iter().find(|notice| notice.kind == kind)
}

#[track_caller]
pub fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}

/// Holds what follows `marker` in a page of the manual to `generated`, or writes it there if `UPDATE_DOCS` is set.
#[track_caller]
pub fn assert_generated(page: &str, marker: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
    let written = std::fs::read_to_string(&path).unwrap();
    let current = format!("{}{marker}{generated}", written.split_once(marker).unwrap().0);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, current).unwrap();
    } else {
        assert!(written == current, "{page} is stale: run this test with UPDATE_DOCS=1");
    }
}
