//! Hostile operator, group, file and host names, through every subcommand.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use serde_json::json;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{json, npulens, stdout};
use crate::support::stderr;

/// An escape sequence in its 7-bit and 8-bit forms, a bell, a carriage return and a reversal of the writing direction.
const STEERING: &str = "\u{1b}[2J\u{9b}2J\u{7}\r\u{202e}!";

fn operator() -> String {
    format!("=../../cmd'\"\\n\n{STEERING}")
}

/// A job in `job/` whose one kernel takes `dur_us`.
fn hostile_job(dur_us: u32) -> TempDir {
    let place = tempfile::tempdir().unwrap();
    let quoted = format!("\"{}\"", operator().replace('"', "\"\""));
    let kernels = "Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us)";
    let blocks = "Op Name,Model Name,Graph ID,Node Index Start,Node Index End,Size(KB)";
    let group = json!({"group_name": operator(), "group_rank": 0, "global_ranks": [0]});
    let files = [
        ("kernel_details.csv", format!("{kernels}\n1,{quoted},{quoted},AI_CPU,1764246877074017.601,{dur_us}\n")),
        ("static_op_mem.csv", format!("{blocks}\n{quoted},{quoted},1,0,1,8\n")),
        ("profiler_metadata.json", json!({"parallel_group_info": {operator(): group}}).to_string()),
        ("info.json.0", json!({"hostname": operator()}).to_string()),
        ("communication.json", STEERING.to_owned()),
        (STEERING, "unknown".to_owned()),
    ];
    let capture = place.path().join(format!("job/{STEERING}_ascend_pt"));
    fs::create_dir_all(&capture).unwrap();
    files.iter().for_each(|(name, content)| fs::write(capture.join(name), content).unwrap());
    place
}

fn text_of(path: &Path) -> &str {
    path.to_str().unwrap()
}

#[test]
fn no_subcommand_passes_on_what_steers_a_terminal() {
    let (place, slower) = (hostile_job(800), hostile_job(8000));
    let (job, slower) = (place.path().join("job"), slower.path().join("job"));
    let [bundle, exported, missing] = ["bundle", "out", "no"].map(|name| place.path().join(name.to_owned() + STEERING));
    let names = "SELECT name, folder, host FROM kernels JOIN ranks USING (rank)";
    let commands: [(&[&str], i32); 10] = [
        (&["report"], 0),
        (&["report", "--json"], 0),
        (&["sql", names], 0),
        (&["sql", "--json", names], 0),
        (&["compare", text_of(&slower)], 0),
        (&["compare", "--json", text_of(&slower)], 0),
        (&["pack", "-o", text_of(&bundle)], 0),
        (&["export", "-o", text_of(&exported)], 0),
        (&["export", "-o", text_of(&exported)], 1),
        (&["report", text_of(&missing)], 1),
    ];
    for (arguments, status) in commands {
        let output = npulens(arguments, &job);
        let said = [stdout(&output), stderr(&output)].concat();
        assert_eq!(output.status.code(), Some(status), "{arguments:?}: {said:?}");
        assert!(said.contains("[2J"), "{arguments:?} shows no name: {said:?}");
        assert!(!said.contains(['\u{1b}', '\u{9b}', '\u{7}', '\r', '\u{202e}']), "{arguments:?}: {said:?}");
    }
    assert_eq!(json(&npulens(&["sql", "--json", names], &job))[0]["name"], operator());
}

#[test]
fn evidence_that_is_copied_from_the_terminal_finds_its_rows() {
    let place = hostile_job(800);
    let report = npulens(&["report"], place.path());
    let mut printed = stdout(&report).lines().filter_map(|line| line.strip_prefix("   SQL: "));
    let evidence = printed.find(|query| query.contains("static_memory")).unwrap();
    assert_eq!(json(&npulens(&["sql", "--json", evidence], place.path()))[0]["op_name"], operator());
}

#[test]
fn no_name_reaches_a_path_of_an_export() {
    let (job, place) = (hostile_job(800), tempfile::tempdir().unwrap());
    let out = place.path().join("deep/down/out");
    assert!(npulens(&["export", "-o", text_of(&out)], job.path()).status.success());
    let entries = WalkDir::new(place.path()).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file()).collect_vec();
    assert!(files.iter().any(|file| file.file_name() == "op_summary.csv"));
    for file in files {
        assert_eq!(file.path().parent(), Some(&*out.join("rank0")));
        assert!(text_of(file.file_name().as_ref()).chars().all(|c| c.is_ascii_lowercase() || "_.".contains(c)));
    }
}
