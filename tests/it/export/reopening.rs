//! An export opens again with the same tables.

use std::io::Cursor;

use itertools::Itertools;
use npulens::Session;
use npulens::model::{Kernel, Profile};

use super::exported;
use crate::simulate::formats::eventful_job;
use crate::simulate::tables::assert_same_tables;
use crate::support::{EPOCH, open_corpus};

/// Added up again from tasks, whose times are whole nanoseconds.
const RECOMPUTED: &str = "links.gbps";
/// The vendor's step table has no start, so a step starts with its first kernel.
const STEP_START: &str = "steps.start_ns";
/// Tasks are read from the trace, which shows a kernel's task with its operator's name and core.
const TASK_NAME: &str = "tasks.name";
const TASK_TYPE: &str = "tasks.task_type";

fn assert_reopens(folder: &str, skipped: &[&str]) {
    println!("{folder}");
    let session = open_corpus(folder);
    assert_same_tables(&session, &exported(&session).open(), skipped);
}

#[test]
fn a_simulated_job_reopens() {
    let session = Session::from_profiles(eventful_job().profiles().collect());
    let reopened = exported(&session).open();
    assert_same_tables(&session, &reopened, &[]);
    let rules = |session: &Session| session.report().findings.iter().map(|finding| finding.rule.clone()).collect_vec();
    assert_eq!(rules(&session), rules(&reopened));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn real_raw_captures_reopen() {
    for folder in ["raw-910b-matmul-2026", "raw-910b-mul-mix-2026", "raw-910b-div-2026", "raw-310b-addcmul-2024"] {
        // At level 0 a trace takes the core from the type of the task.
        assert_reopens(folder, &[STEP_START, TASK_NAME, TASK_TYPE, "kernels.core"]);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn generated_raw_captures_reopen() {
    // A copy on the chip has no peer in raw records, and the rank itself in a trace.
    assert_reopens("made-hccl-4rank", &[STEP_START, "comm_tasks.peer"]);
    // The vendor's table has no column for the running total.
    assert_reopens("made-static-mem", &[STEP_START, "static_memory.total_kb"]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn text_exports_reopen() {
    // It has no trace, and so no tasks; ours shows its kernels as tasks.
    assert_reopens("torch-pp2dp2", &["tasks"]);
    assert_reopens("torch-dp-text-level0", &[]);
    assert_reopens("torch-dp-text-level1", &[RECOMPUTED, TASK_TYPE]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn databases_reopen() {
    assert_reopens("torch-dp-db-level1", &[RECOMPUTED, TASK_TYPE]);
}

pub fn with_kernels(names: &[&str]) -> Session {
    let mut profile = Profile::default();
    for (name, index) in names.iter().zip(0..) {
        let name = profile.rank.strings.intern(name);
        let kernel = Kernel { name, op_type: name, start_ns: EPOCH + 10 * index, dur_ns: 7, ..Kernel::default() };
        profile.detail.kernels.push(kernel);
    }
    Session::from_profiles(vec![profile])
}

#[test]
fn only_what_the_data_gives_is_written() {
    let paths = exported(&with_kernels(&["a"])).0.into_iter().map(|(path, _)| path).sorted().collect_vec();
    assert_eq!(
        paths,
        ["op_statistic.csv", "op_summary.csv", "step_trace_time.csv", "trace.json"].map(|name| format!("rank0/{name}"))
    );
}

#[test]
fn hostile_names_stay_text() {
    let names = ["=cmd|' /C calc'!A0", " +1", "-2", "@SUM(A1)", "\t=3", "../../x", "a,\"b\"\nc"];
    let files = exported(&with_kernels(&names));
    for (path, bytes) in files.0.iter().filter(|(path, _)| path.ends_with(".csv")) {
        let records = csv::Reader::from_reader(&bytes[..]).into_records().map(Result::unwrap).collect_vec();
        assert!(records.iter().flatten().all(|cell| !cell.trim_start().starts_with(['=', '+', '-', '@'])), "{path}");
    }
    let reopened = files.open();
    let (rank, detail) = (&reopened.job().ranks[0], reopened.detail(0).unwrap());
    assert_eq!(detail.kernels.name.iter().skip(5).map(|&name| &rank.strings[name]).collect_vec(), names[5..]);
    assert_eq!(detail.kernels.start_ns[0], EPOCH);
}

#[test]
fn the_zip_holds_the_same_files() {
    let session = with_kernels(&["a", "b"]);
    let mut archive = zip::ZipArchive::new(Cursor::new(session.export_zip(Vec::new()).unwrap())).unwrap();
    let files = exported(&session).0;
    assert_eq!(archive.len(), files.len());
    for (path, bytes) in files {
        assert_eq!(std::io::read_to_string(archive.by_name(&path).unwrap()).unwrap().as_bytes(), bytes);
    }
}
