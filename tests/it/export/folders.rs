//! Output on disk is whole or absent, and never harms what is there.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::{Command, Output};

use npulens::export::vendor::{Folder, Sink};

use super::reopening::with_kernels;
use crate::support::{NPULENS, names_in};

const NO_INPUTS: &[&Path] = &[];

fn npulens(folder: &Path, line: &str) -> Output {
    Command::new(NPULENS).current_dir(folder).args(line.split(' ')).output().unwrap()
}

#[track_caller]
fn assert_refused(output: &Output, status: i32, complaint: &str) {
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(status) && said.contains(complaint), "{}: {said}", output.status);
}

#[test]
fn a_failure_midway_leaves_nothing() {
    let target = tempfile::tempdir().unwrap();
    let mut folder = Folder::create(target.path(), NO_INPUTS).unwrap();
    folder.add_bytes("rank0/whole.csv", b"whole").unwrap();
    let error = folder.add("rank1/half.csv", &mut |out| out.write_all(b"ha").and(Err(ErrorKind::StorageFull.into())));
    assert!(error.unwrap_err().to_string().contains("half.csv"));
    assert!(!target.path().join("rank0").exists());
    drop(folder);
    assert_eq!(names_in(target.path()), [""; 0]);
}

#[test]
fn a_zip_that_does_not_fit_is_an_error() {
    let session = with_kernels(&["a"]);
    let size = session.export_zip(Vec::new()).unwrap().len();
    for room in [0, size / 2, size - 1] {
        assert!(session.export_zip(io::Cursor::new(&mut vec![0; room][..])).is_err(), "{room}");
    }
}

#[test]
fn the_command_line_simulates_and_exports() {
    let place = tempfile::tempdir().unwrap();
    let run = |line: &str| npulens(place.path(), line);
    let simulated = run("simulate -o job --format raw --data 3 --steps 1 --only 0,2 --fault kernels:2:0.3");
    assert!(String::from_utf8_lossy(&simulated.stdout).contains("fault_cost_us"));
    assert!(run("export job -o out/put").status.success());
    assert_eq!(names_in(&place.path().join("out/put")), ["rank0", "rank2"]);
    let written = names_in(&place.path().join("out/put/rank2"));
    let tables = ["op_summary", "op_statistic", "api_statistic", "task_time", "communication_statistic"];
    let documents = ["communication", "communication_matrix", "trace"].map(|name| format!("{name}.json"));
    assert!(tables.map(|name| format!("{name}.csv")).iter().chain(&documents).all(|name| written.contains(name)));

    assert_refused(&run("export job -o out/put"), 1, "exists already");
    assert_eq!(names_in(&place.path().join("out/put")), ["rank0", "rank2"]);
    let before = names_in(&place.path().join("job"));
    for inside in ["job", "job/new/deeper", "missing/../job/new"] {
        assert_refused(&run(&format!("export job -o {inside}")), 1, "inputs are never written to");
    }
    assert_eq!(names_in(&place.path().join("job")), before);
}

#[test]
fn an_impossible_job_is_a_usage_error() {
    let place = tempfile::tempdir().unwrap();
    for (options, complaint) in [
        ("--data 0", "ranks"),
        ("--fault host:7:0.1", "no rank 7"),
        ("--fault slow", "host:RANK:SHARE"),
        ("--only 2", "no rank 2"),
        ("--format raw --without host-calls", "host calls"),
    ] {
        assert_refused(&npulens(place.path(), &format!("simulate -o job {options}")), 2, complaint);
    }
    assert_eq!(names_in(place.path()), [""; 0]);
}
