//! Each format's smallest capture, damaged in a thousand ways.

use std::panic::{AssertUnwindSafe, catch_unwind};

use itertools::Itertools;
use npulens::Session;
use npulens::files::File;
use npulens::model::{FileState, FileStatus, Notice};
use npulens::simulate::{Format, Spec};

use super::edit::{Action, Edit, Files, tree};
use super::{exercise, jobs, made};
use crate::formats::samples::{COMMUNICATION, capture, file, gzipped, open_files, tarred, zipped};
use crate::formats::{databases, traces};

const WAYS: u64 = 1_000;
/// Sharing costs several times as much as opening.
const SHARED_ONE_IN: u64 = 50;

/// What an import says about its files.
struct Account {
    files: Vec<FileStatus>,
    notices: Vec<Notice>,
}

impl Account {
    fn of(files: Files, with_session: impl FnOnce(&Session)) -> Account {
        match Session::open(&tree(files)) {
            Ok(session) => {
                with_session(&session);
                Account { files: session.files().cloned().collect(), notices: session.report().notices.clone() }
            }
            Err(error) => Account { files: error.files, notices: error.notices },
        }
    }

    fn state(&self, path: &str) -> Option<FileState> {
        self.files.iter().find(|file| file.path == path).map(|file| file.state)
    }

    fn has_notice(&self, path: &str) -> bool {
        self.notices.iter().any(|notice| notice.file.as_deref() == Some(path))
    }

    /// After `action` on the file at `path`, each file that could not be read must have a notice.
    fn check(&self, healthy: &Account, path: &str, action: Action) {
        for file in self.files.iter().filter(|file| file.state == FileState::Damaged) {
            assert!(self.has_notice(&file.path), "{} is damaged without a notice", file.path);
        }
        // A bundle lists the files that it was made from, and not its own entries.
        if healthy.state(path).is_none() || action == Action::Missing {
            return;
        }
        let state = self.state(path).unwrap_or_else(|| panic!("{path} is not listed"));
        let is_set_aside = self.notices.iter().any(|notice| notice.kind == "other-runs");
        let is_lost = action == Action::Empty || state != FileState::Read && action != Action::Twin && !is_set_aside;
        assert!(self.has_notice(path) || !is_lost, "{path} was not read, without a notice");
    }
}

/// Damages the files that are needed and whose path contains `part`.
fn survives(whole: Files, part: &str) {
    let healthy = Account::of(whole.clone(), |_| {});
    // Of an `end_info` only the presence counts.
    let is_needed = |path: &str| healthy.state(path) != Some(FileState::Ignored) && !path.contains("end_info");
    let own: Vec<usize> = whole.iter().positions(|(path, _)| path.contains(part) && is_needed(path)).collect();
    let (mut failures, mut noticed) = (Vec::new(), 0);
    for seed in 0..WAYS {
        let mut random = fastrand::Rng::with_seed(seed);
        let edit = Edit::from_bytes(std::array::from_fn(|_| random.u8(..)));
        let (mut files, index) = (whole.clone(), own[edit.file % own.len()]);
        edit.apply(&mut files, index);
        let path = &whole[index].0;
        let open = || {
            let account = Account::of(files, |session| use_session(session, seed));
            account.check(&healthy, path, edit.action);
            account.has_notice(path)
        };
        match catch_unwind(AssertUnwindSafe(open)) {
            Ok(has_notice) => noticed += u64::from(has_notice),
            Err(_) => failures.push((seed, edit.action, path)),
        }
    }
    assert_eq!(failures, []);
    assert!(noticed > WAYS / 10, "only {noticed} of the damaged files had a notice");
}

fn use_session(session: &Session, seed: u64) {
    exercise::look_at(session);
    if seed.is_multiple_of(SHARED_ONE_IN) {
        exercise::hand_on(session);
    }
}

fn contents(files: impl IntoIterator<Item = File>) -> Files {
    jobs::contents(&files.into_iter().collect())
}

fn text_capture() -> Vec<File> {
    let rank = |rank| {
        let folder = format!("host_{rank}_ascend_pt");
        let communication = file(&format!("{folder}/ASCEND_PROFILER_OUTPUT/communication.json"), COMMUNICATION);
        capture(&folder, rank, 0).into_iter().chain([communication])
    };
    (0..2).flat_map(rank).collect()
}

fn raw_capture() -> Files {
    jobs::simulated(Spec { steps: 1, ..jobs::tiny() }, Format::Raw, 1)
}

#[test]
fn raw_records() {
    survives(raw_capture().into_iter().filter(|(path, _)| path.contains("PROF_")).collect(), "");
}

#[test]
fn framework_records() {
    survives(raw_capture().into_iter().filter(|(path, _)| !path.contains("PROF_")).collect(), "FRAMEWORK");
}

#[test]
fn text_tables() {
    survives(contents(text_capture()), "");
}

#[test]
fn a_trace() {
    survives(contents([traces::sample()]), "");
}

#[test]
fn a_gpu_trace() {
    survives(made::gpu_job().into_iter().take(1).collect(), "");
}

#[test]
fn a_memory_snapshot() {
    survives(made::snapshot_job(), "");
}

#[test]
fn results_of_msprof_op() {
    survives(made::op_job(), "");
}

#[test]
fn a_database() {
    survives(contents([databases::sample()]), "");
}

#[test]
fn a_zip() {
    survives(contents([file("job.zip", zipped(&text_capture()))]), "");
}

#[test]
fn a_tar_gz() {
    survives(contents([file("job.tar.gz", gzipped(tarred(&text_capture())))]), "");
}

#[test]
fn a_bundle() {
    survives(contents([file("job.npulens", jobs::bundle(&open_files(capture("a", 0, 0))))]), "");
}

/// In a bundle most damage ends at a checksum.
#[test]
fn the_entries_of_a_bundle() {
    survives(jobs::bundle_entries(&open_files(capture("a", 0, 0))), "");
}
