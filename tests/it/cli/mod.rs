//! The `npulens` command, run as users run it.

#[cfg(unix)]
mod hostile;
#[cfg(unix)]
mod interrupted;
#[cfg(unix)]
mod manual;
mod options;

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

use crate::support::*;

const KERNELS: &str = "Step Id,Name,Type,Accelerator Core,Start Time(us),Duration(us)
1,MatMul,MatMulV2,AI_CORE,1764246877074017.601,800
1,hcom_allReduce__001_0_1,hcom_allReduce_,HCCL,1764246877074817.601,200
";
const COMPUTE_ONLY: &str = "Name,Type,Start Time(us),Duration(us)\nMatMul,MatMulV2,1000,800\n";
const TENSOR_PARALLEL: &str = r#"{"distributed_args": {"tensor_model_parallel_size": 2, "world_size": 2}}"#;

pub fn npulens(arguments: &[&str], path: &Path) -> Output {
    Command::new(NPULENS).args(arguments).arg(path).output().unwrap()
}

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    folder
}

fn sharded_job() -> tempfile::TempDir {
    let job = folder(&[]);
    for rank in 0..2 {
        let capture = job.path().join(format!("rank{rank}_ascend_pt"));
        std::fs::create_dir(&capture).unwrap();
        let info = format!(r#"{{"rank_id": {rank}}}"#);
        let info_name = format!("profiler_info_{rank}.json");
        for (name, content) in
            [("kernel_details.csv", KERNELS), ("profiler_metadata.json", TENSOR_PARALLEL), (&info_name, &info)]
        {
            std::fs::write(capture.join(name), content).unwrap();
        }
    }
    job
}

fn stdout(output: &Output) -> &str {
    std::str::from_utf8(&output.stdout).unwrap()
}

#[track_caller]
fn json(output: &Output) -> Value {
    assert!(output.status.success(), "{}", stderr(output));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn the_json_report_has_the_documented_shape_and_its_evidence_runs() {
    let job = sharded_job();
    let report = json(&npulens(&["report", "--json"], job.path()));
    assert_eq!((&report["version"], &report["step_us"]), (&1.into(), &1000.0.into()));
    let finding = &report["findings"][0];
    assert_eq!([&finding["rule"], &finding["variant"], &finding["severity"]], ["model-parallel", "manual", "high"]);
    assert_eq!([&finding["cost_us"], &finding["figures"]["pure_comm_ratio"]], [200.0, 0.2]);
    assert_eq!([&finding["time_us"], &finding["confirmed"]], [&200.0.into(), &Value::Bool(true)]);
    let transfer = serde_json::json!({"part": "transfer", "line": "tp", "time_us": 200.0, "rule": "model-parallel"});
    assert_eq!(report["budget"][1], transfer);
    assert!(
        report["verdict"].as_str().unwrap().starts_with("Of the 1.00 ms step, 200 µs is tensor parallel transfers")
    );
    assert_eq!(report["checks"].as_array().unwrap().len(), npulens::rules::all().count());
    let rows = json(&npulens(&["sql", "--json", finding["evidence"].as_str().unwrap()], job.path()));
    assert_eq!(rows[0]["pure_comm_ratio"], 0.2);
}

#[test]
fn the_report_speaks_both_languages() {
    let job = sharded_job();
    assert!(stdout(&npulens(&["report"], job.path())).contains("1. [high] Sharded operators spend 20.0%"));
    assert!(stdout(&npulens(&["report", "--lang", "zh"], job.path())).contains("1. [高] 算子切分"));
}

#[test]
fn sql_prints_csv_with_exact_times() {
    let output = npulens(
        &["sql", "SELECT name, start_ns, dur_us / 3 > 266.5 AS long FROM kernels LIMIT 1"],
        sharded_job().path(),
    );
    assert_eq!(stdout(&output), "name,start_ns,long\nMatMul,1764246877074017601,true\n");
}

#[test]
fn the_exit_status_tells_what_happened() {
    let (job, healthy, empty) = (sharded_job(), folder(&[("kernel_details.csv", COMPUTE_ONLY)]), folder(&[]));
    let status = |arguments: &[&str], path: &Path| npulens(arguments, path).status.code().unwrap();
    assert_eq!(status(&["report"], job.path()), 0);
    assert_eq!(status(&["report"], empty.path()), 1);
    assert_eq!(status(&["report"], &empty.path().join("missing")), 1);
    assert_eq!(status(&["sql", "DROP TABLE kernels"], job.path()), 1);
    assert_eq!(status(&["report", "--lang", "fr"], job.path()), 2);
    assert_eq!(status(&["report", "--fail-on", "medium"], job.path()), 3);
    assert_eq!(status(&["report", "--fail-on", "low"], healthy.path()), 0);
}

#[test]
fn notices_go_to_standard_error_and_the_rest_still_opens() {
    let job = folder(&[("kernel_details.csv", KERNELS), ("communication.json", r#"{"step1": {"collective": {"hcom"#)]);
    let output = npulens(&["sql", "SELECT COUNT(*) AS n FROM kernels"], job.path());
    assert_eq!(stdout(&output), "n\n1\n");
    assert!(stderr(&output).contains("truncated-file") && stderr(&output).contains("communication.json"));
}

#[test]
fn text_from_a_profile_cannot_steer_the_terminal_or_a_spreadsheet() {
    let memory = "Op Name,Model Name,Graph ID,Node Index Start,Node Index End,Size(KB)\n=cmd\u{1b}[2J,0,1,0,1,8\n";
    let job = folder(&[("static_op_mem.csv", memory), ("kernel_details.csv", "\u{1b}[2J")]);
    for arguments in [&["report"][..], &["sql", "SELECT op_name FROM static_memory"]] {
        let output = npulens(arguments, job.path());
        assert!(stdout(&output).contains(r"=cmd\u{1b}[2J"), "{}", stdout(&output));
        assert!(!output.stdout.contains(&0x1b) && !output.stderr.contains(&0x1b));
        assert!(stdout(&output).lines().all(|line| !line.starts_with('=')));
    }
}

/// Compares the rows of `query` with a vendor table, column by column in the query's order.
fn assert_rows(folder: &str, query: &str, vendor_file: &str, headers: &[&str]) {
    let ours = json(&npulens(&["sql", "--json", query], &corpus(folder).join("input")));
    let vendor = csv_rows(&corpus(folder).join("expected").join(vendor_file));
    assert_eq!(ours.as_array().unwrap().len(), vendor.len());
    for (ours, vendor) in ours.as_array().unwrap().iter().zip(&vendor) {
        for (value, &header) in ours.as_object().unwrap().values().zip(headers) {
            match value {
                Value::String(text) => assert_eq!(text, &vendor[header]),
                Value::Bool(flag) => assert_eq!(u8::from(*flag).to_string(), vendor[header]),
                number => assert_eq!(number.as_f64(), vendor[header].parse().ok(), "{header}"),
            }
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn raw_records_give_the_vendor_s_rows() {
    assert_rows(
        "made-static-mem",
        "SELECT op_name, model_name, graph_id, node_start, node_end, size_kb FROM static_memory",
        "static_op_mem.csv",
        &["Op Name", "Model Name", "Graph ID", "Node Index Start", "Node Index End", "Size(KB)"],
    );
    assert_rows(
        "made-dpu",
        "SELECT name, local_rank, remote_rank, rank_size, bytes, link, transport FROM dpu_hccl_tasks",
        "DPUHcclTrack.csv",
        &["op_name", "local_rank", "remote_rank", "rank_size", "data_size", "link_type", "transport_type"],
    );
    for rank in 0..4 {
        assert_rows(
            "made-hccl-4rank",
            &format!(
                "SELECT relay, retry, data_type, algorithm, elements, group_id FROM hccl_op_info WHERE rank = {rank}"
            ),
            &format!("rank{rank}/HCCLOP.csv"),
            &["relay", "retry", "data_type", "alg_type", "count", "group_name"],
        );
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn every_evidence_query_of_the_corpus_returns_rows() {
    let folders = std::fs::read_dir(corpus("")).unwrap().map(|entry| entry.unwrap().path().join("input"));
    for input in folders.filter(|input| input.exists() && !input.ends_with("empty-files/input")) {
        let session = open_path(&input);
        for finding in &session.report().findings {
            assert!(!session.query(&finding.evidence).unwrap().is_empty(), "{input:?}: {}", finding.evidence);
        }
    }
}
