//! Commands that cannot finish writing.

use std::process::Command;

use npulens::Session;
use npulens::export::vendor::Folder;
use npulens::import::from_disk;
use walkdir::WalkDir;

use super::sharded_job;
use crate::support::{NPULENS, open_path, stderr};

/// A limit on the size of files stands in for the full disk.
#[test]
fn a_full_disk_is_reported_and_leaves_no_file() {
    let job = sharded_job();
    for command in [r#"pack "$1" --keep-identifiers"#, r#"export "$1""#, "simulate --steps 1"] {
        let place = tempfile::tempdir().unwrap();
        let script = format!(r#"ulimit -f 1; exec "$0" {command} -o output"#);
        let mut shell = Command::new("sh");
        shell.current_dir(place.path()).args(["-c", &script, NPULENS]).arg(job.path());
        let failed = shell.output().unwrap();
        assert_eq!(failed.status.code(), Some(1), "{command}: {}", stderr(&failed));
        assert!(stderr(&failed).contains("output") && stderr(&failed).contains("too large"), "{}", stderr(&failed));
        assert!(WalkDir::new(place.path()).into_iter().all(|entry| entry.unwrap().file_type().is_dir()), "{command}");
    }
}

#[test]
fn what_a_killed_export_leaves_does_not_open_as_a_job() {
    let (job, place) = (sharded_job(), tempfile::tempdir().unwrap());
    let mut folder = Folder::create(place.path(), &[job.path()]).unwrap();
    open_path(job.path()).export(&mut folder).unwrap();
    assert!(Session::open(&from_disk(&[place.path()]).unwrap()).is_err());
    folder.finish().unwrap();
    assert_eq!(open_path(place.path()).job().ranks.len(), 2);
}

#[test]
fn a_closed_pipe_does_not_hide_that_a_finding_reached_the_limit() {
    let job = sharded_job();
    for (limit, status) in [(&[][..], 0), (&["--fail-on", "high"], 3)] {
        let (_, closed) = std::io::pipe().unwrap();
        let output = Command::new(NPULENS).arg("report").args(limit).arg(job.path()).stdout(closed).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{}", stderr(&output));
    }
}
