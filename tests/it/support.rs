//! Helpers for all tests. Corpus tests carry `#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use npulens::Session;
use npulens::files::Tree;
use npulens::model::*;

pub const US: Ns = 1_000;
pub const MS: Ns = 1_000_000;
/// A start time of today's size, so that a detour through `f64` shows.
pub const EPOCH: Ns = 1_767_225_600_000_000_001;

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
