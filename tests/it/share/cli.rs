//! `npulens pack` and `npulens compare`.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use npulens::export::vendor::Folder;
use npulens::simulate::{Format, Simulation};

use super::*;
use crate::support::{NPULENS, assert_close, names_in, open_path, stderr};

/// Writes these ranks of a simulated job into `folder`.
pub fn write_ranks(spec: Spec, ranks: impl IntoIterator<Item = u32>, folder: &Path) {
    write_ranks_as(Format::Tables, spec, ranks, folder);
}

pub fn write_ranks_as(format: Format, spec: Spec, ranks: impl IntoIterator<Item = u32>, folder: &Path) {
    let job = Simulation::run(spec).unwrap();
    let mut sink = Folder::create(folder, &[] as &[&Path]).unwrap();
    ranks.into_iter().for_each(|rank| job.write_rank(rank, format, &mut sink).unwrap());
    sink.finish().unwrap();
}

fn npulens(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(NPULENS).current_dir(folder).args(arguments).output().unwrap()
}

fn folder_with_job() -> (tempfile::TempDir, PathBuf) {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path().to_owned();
    write_ranks(small_job(), 0..4, &folder.join("job"));
    (temporary, folder)
}

#[test]
fn pack_writes_a_bundle_with_the_same_report() {
    let (_guard, folder) = folder_with_job();
    let packed = npulens(&folder, &["pack", "job", "-o", "out/job.npulens"]);
    assert!(packed.status.success() && packed.stdout.is_empty(), "{}", stderr(&packed));
    assert_eq!(names_in(&folder.join("out")), ["job.npulens"]);
    assert_same_but_for_stand_ins(&open_path(&folder.join("job")), &open_path(&folder.join("out/job.npulens")));

    assert!(npulens(&folder, &["pack", "job", "-o", "s.npulens", "--summary", "--keep-identifiers"]).status.success());
    let [from_bundle, from_folder] =
        ["s.npulens", "job"].map(|path| npulens(&folder, &["report", path, "--json"]).stdout);
    assert_eq!(String::from_utf8(from_bundle).unwrap(), String::from_utf8(from_folder).unwrap());
    let again = npulens(&folder, &["pack", "s.npulens", "-o", "full.npulens"]);
    assert!(again.status.code() == Some(1) && stderr(&again).contains("--summary"), "{}", stderr(&again));
}

#[test]
fn pack_never_writes_to_its_input() {
    let (_guard, folder) = folder_with_job();
    npulens(&folder, &["pack", "job", "-o", "job.npulens", "--keep-identifiers"]);
    let before = std::fs::read(folder.join("job.npulens")).unwrap();
    let refused = npulens(&folder, &["pack", "job.npulens", "-o", "./job.npulens", "--summary"]);
    assert!(refused.status.code() == Some(1) && stderr(&refused).contains("never written to"));
    assert!(std::fs::read(folder.join("job.npulens")).unwrap() == before);

    let capture = names_in(&folder.join("job")).remove(0);
    let table = format!("job/{capture}/ASCEND_PROFILER_OUTPUT/kernel_details.csv");
    std::fs::copy(folder.join("job.npulens"), folder.join("job/inside.npulens")).unwrap();
    std::fs::write(folder.join("notes.txt"), "mine").unwrap();
    for output in [&table, "job/inside.npulens", "notes.txt"] {
        let before = std::fs::read(folder.join(output)).unwrap();
        assert_eq!(npulens(&folder, &["pack", "job", "-o", output]).status.code(), Some(1), "{output}");
        assert!(std::fs::read(folder.join(output)).unwrap() == before, "{output}");
    }
}

/// A limit on the size of files stands in for the full disk.
#[test]
#[cfg(unix)]
fn a_full_disk_leaves_the_old_bundle_and_nothing_else() {
    let (_guard, folder) = folder_with_job();
    std::fs::write(folder.join("job.npulens"), "old").unwrap();
    let script = r#"trap "" XFSZ; ulimit -f 8; exec "$0" pack job -o job.npulens --keep-identifiers"#;
    let failed = Command::new("sh").current_dir(&folder).args(["-c", script, NPULENS]).output().unwrap();
    assert_eq!(failed.status.code(), Some(1));
    assert!(stderr(&failed).contains("cannot write job.npulens"), "{}", stderr(&failed));
    assert_eq!(names_in(&folder), ["job", "job.npulens"]);
    assert_eq!(std::fs::read(folder.join("job.npulens")).unwrap(), b"old");
}

#[test]
fn compare_names_the_slowed_type() {
    let (_guard, folder) = folder_with_job();
    let mut slowed = small_job();
    slowed.faults.push(Fault::SlowKernelType { op_type: "FlashAttentionScore".into(), factor: 3.0 });
    write_ranks(slowed, 0..4, &folder.join("slowed"));

    let json = npulens(&folder, &["compare", "job", "slowed", "--json"]).stdout;
    let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
    assert_eq!([&json["verdict"], &json["kernel_types"][0]["name"]], ["slower", "FlashAttentionScore"]);
    let parts = json["parts"].as_array().unwrap().iter().map(|part| part["change_us"].as_f64().unwrap());
    assert_close(parts.sum(), json["step"]["change_us"].as_f64().unwrap(), 2e-3);

    let text = String::from_utf8(npulens(&folder, &["compare", "job", "slowed"]).stdout).unwrap();
    assert!(text.starts_with(json["headline"].as_str().unwrap()) && text.contains("FlashAttentionScore"), "{text}");
    assert!(npulens(&folder, &["compare", "job", "job"]).stdout.starts_with(b"No change"));
    let missing = npulens(&folder, &["compare", "job", "nowhere"]);
    assert!(missing.status.code() == Some(1) && stderr(&missing).contains("nowhere"));
}
