//! The options that narrow a command or state the job, and the commands for scripts.

use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use super::{json, npulens, stdout};
use crate::support::*;

fn simulate(into: &Path, arguments: &[&str]) {
    let fixed = ["simulate", "--kernels", "30"];
    assert!(npulens(&[&fixed, arguments, &["-o"]].concat(), into).status.success());
}

fn job(arguments: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    simulate(folder.path(), arguments);
    folder
}

fn column(path: &Path, options: &[&str], query: &str) -> Value {
    let rows = json(&npulens(&[&["sql", "--json"], options, &[query]].concat(), path));
    rows.as_array().unwrap().iter().map(|row| row.as_object().unwrap().values().next().unwrap().clone()).collect()
}

#[test]
fn ranks_that_are_left_out_are_not_read() {
    let job = job(&["--dp", "4", "--steps", "2"]);
    let last = job.path().join(names_in(job.path()).pop().unwrap());
    std::fs::write(last.join("ASCEND_PROFILER_OUTPUT/kernel_details.csv"), "garbage").unwrap();
    let damaged = "SELECT rank FROM notices WHERE kind = 'unreadable-file'";
    assert_eq!(column(job.path(), &[], damaged), serde_json::json!([3]));
    assert_eq!(column(job.path(), &["--ranks", "0,1-2"], "SELECT rank FROM ranks"), serde_json::json!([0, 1, 2]));

    let selection = npulens::session::Selection { ranks: vec![1..=1], run: None };
    let loader =
        npulens::session::Loader::plan(&npulens::import::from_disk(&[job.path()]).unwrap(), selection).unwrap();
    assert_eq!(loader.captures().iter().map(|capture| capture.rank).collect::<Vec<_>>(), [Some(1)]);

    let absent = npulens(&["report", "--ranks", "9"], job.path());
    assert!(absent.status.code() == Some(1) && stderr(&absent).contains("ranks 0–3"), "{}", stderr(&absent));
    assert_eq!(npulens(&["report", "--ranks", "3-1"], job.path()).status.code(), Some(2));
}

#[test]
fn steps_narrow_reports_queries_and_bundles() {
    let job = job(&["--dp", "2", "--steps", "4"]);
    let steps = "SELECT DISTINCT step FROM kernels ORDER BY step";
    let all = column(job.path(), &[], steps);
    let (second, third) = (&all[1], &all[2]);
    let range = format!("{second}-{third}");
    assert_eq!(column(job.path(), &["--steps", &range], steps), serde_json::json!([second, third]));
    assert_eq!(json(&npulens(&["report", "--json", "--steps", &range], job.path()))["step_kinds"][0]["steps"], 2);

    let out = tempfile::tempdir().unwrap();
    let bundle = out.path().join("part.npulens");
    assert!(npulens(&["pack", "--steps", &range, "-o", bundle.to_str().unwrap()], job.path()).status.success());
    let launches = "SELECT SUM(h.dur_us) FROM kernels k JOIN host_calls h ON h.rank = k.rank AND h.id = k.launch_id";
    let expected = column(job.path(), &[], &format!("{launches} WHERE k.step IN ({second}, {third})"));
    assert_close(column(&bundle, &[], launches)[0].as_f64().unwrap(), expected[0].as_f64().unwrap(), 1e-6);

    for absent in [["--steps", "900"], ["--kind", "decode"]] {
        let output = npulens(&[&["report"], &absent[..]].concat(), job.path());
        assert!(output.status.code() == Some(1) && stderr(&output).contains("no such step"));
    }
}

#[test]
fn several_runs_are_listed_and_one_can_be_named() {
    let root = tempfile::tempdir().unwrap();
    simulate(&root.path().join("actor"), &["--dp", "2", "--steps", "2"]);
    simulate(&root.path().join("critic"), &["--dp", "3", "--steps", "2", "--fault", "kernels:0:0.5"]);
    let ranks = "SELECT COUNT(*) FROM ranks";
    assert_eq!(
        ["actor", "critic"].map(|run| column(root.path(), &["--run", run], ranks)),
        [serde_json::json!([2]), serde_json::json!([3])]
    );

    let output = npulens(&["report"], root.path());
    for run in ["actor", "critic"] {
        let alone = json(&npulens(&["report", "--json", "--ranks", "0", "--run", run], root.path()));
        let step = npulens::model::format_duration(alone["step_us"].as_f64().unwrap() * 1e3);
        let line = stderr(&output).lines().find(|line| line.contains(" UTC ") && line.contains(run));
        assert!(line.is_some_and(|line| line.contains(&step)), "{step}: {}", stderr(&output));
    }
    let unknown = npulens(&["report", "--run", "reward"], root.path());
    assert!(unknown.status.code() == Some(1) && stderr(&unknown).contains("critic"));
}

#[test]
fn the_size_and_the_layout_can_be_stated() {
    let job = job(&["--dp", "4", "--steps", "2"]);
    let stages = |layout| column(job.path(), &["--layout", layout], "SELECT stage FROM ranks");
    assert_eq!(
        [stages("pp=2,dp=2"), stages("pp=2")],
        [serde_json::json!([0, 0, 1, 1]), serde_json::json!([0, 0, 1, 1])]
    );
    let status = |options: &[&str]| npulens(&[&["report"], options].concat(), job.path()).status.code().unwrap();
    assert_eq!([status(&["--world-size", "8"]), status(&["--world-size", "3"])], [0, 1]);
    assert_eq!([status(&["--layout", "tp=2,dp=2", "--world-size", "8"]), status(&["--layout", "xp=2"])], [1, 2]);
}

#[test]
fn an_ignored_rule_is_reported_and_does_not_fail() {
    let job = job(&["--dp", "2", "--steps", "3", "--fault", "kernels:1:0.5"]);
    let report = json(&npulens(&["report", "--json"], job.path()));
    let rules: Vec<_> = report["findings"].as_array().unwrap().iter().map(|it| it["rule"].as_str().unwrap()).collect();
    let gate = |ignored: &str| npulens(&["report", "--markdown", "--fail-on", "low", "--ignore", ignored], job.path());
    assert_eq!([gate("memory-leak").status.code(), gate("no-such-rule").status.code()], [Some(3), Some(2)]);
    let passed = gate(&rules.join(","));
    assert!(passed.status.success() && stdout(&passed).starts_with('#') && stdout(&passed).contains("rank 1"));
}

#[test]
fn the_schema_needs_no_profile() {
    let schema = |option: &[&str]| std::process::Command::new(NPULENS).arg("schema").args(option).output().unwrap();
    let tables = json(&schema(&["--json"]));
    let kernels = tables.as_array().unwrap().iter().find(|table| table["name"] == "kernels").unwrap();
    let duration = serde_json::json!({"name": "dur_us", "kind": "float", "doc": "How long it ran."});
    assert!(kernels["columns"].as_array().unwrap().contains(&duration));
    assert!(stdout(&schema(&[])).lines().any(|line| line.contains("dur_us") && line.ends_with("How long it ran.")));
}
