//! Real Kineto traces, against totals that were computed without npulens, and against TraceLens's tables.

use npulens::model::Status;

use super::*;

const SAMPLES: [&str; 5] =
    ["gpu-megatron-tp2", "gpu-qwen-h100", "gpu-qwen-mi300", "gpu-resnet-2021", "gpu-resnet-recompute"];
/// TraceLens takes times as floats, which lose a little with each kernel.
const FLOAT_ERROR_US: f64 = 0.5;

fn tracelens(sample: &str, table: &str) -> Vec<std::collections::BTreeMap<String, String>> {
    csv_rows(&corpus(&format!("../samples/{sample}/expected/{table}.csv")))
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn counts_and_totals_equal_the_facts_and_no_advice_is_for_ascend() {
    for sample in SAMPLES {
        let session = open_sample(sample);
        for expected in facts(sample)["ranks"].as_array().unwrap() {
            assert_equals_facts(&session, expected);
        }
        assert_eq!(crate::formats::samples::file_notices(&session), [""; 0], "{sample}");
        let report = session.report();
        let advice = report.findings.iter().flat_map(|finding| [&finding.title, &finding.advice]);
        let reasons = report.checks.iter().map(|check| &check.reason);
        for text in advice.chain(reasons).chain(report.notices.iter().map(|notice| &notice.message)) {
            let words = [
                "NPU",
                "npu-smi",
                "torch_npu",
                "HCCL",
                "CANN",
                "TASK_QUEUE",
                "CPU_AFFINITY",
                "profiler_level",
                "profiler level",
                "Level1",
            ];
            assert!(!words.iter().any(|word| text.en.contains(word)), "{sample}: {text}");
        }
        for rule in ["ai-cpu", "underused-cores", "block-count", "clock-drop", "format-conversion", "unaligned-shapes"]
        {
            assert_eq!(check(&session, rule).status, Status::Skipped, "{sample}: {rule}");
        }
    }
}

fn assert_equals_facts(session: &Session, expected: &Value) {
    let id = expected["rank"].as_u64().unwrap_or(0) as u32;
    let sources = [
        ("compute", "kernels", "TRUE"),
        ("nccl", "collectives", "TRUE"),
        ("memcpy", "tasks", "task_type = 'MEMCPY'"),
        ("memset", "tasks", "task_type = 'MEMSET'"),
        ("without_launch", "tasks", "launch_id IS NULL"),
    ];
    for (fact, table, condition) in sources {
        let ours =
            |total: &str| number(session, &format!("SELECT {total} FROM {table} WHERE rank = {id} AND {condition}"));
        assert_eq!(Some(ours("COUNT(*)")), expected[fact]["count"].as_f64(), "{fact} of {}", expected["file"]);
        assert_close(ours("SUM(dur_us)"), expected[fact]["sum_us"].as_f64().unwrap(), 0.001);
    }
    let tasks = &session.detail(id).unwrap().tasks;
    let (first, last) =
        (*tasks.start_ns.iter().min().unwrap(), tasks.iter().map(|it| it.start_ns + it.dur_ns).max().unwrap());
    let busy = npulens::analysis::intervals::Union::of_columns(&tasks.start_ns, &tasks.dur_ns).within(first, last);
    let exposed: i64 = session.job().rank(id).unwrap().digest.overlaps.iter().map(|it| it.exposed_ns).sum();
    for (ns, fact) in [(last - first, "span_us"), (busy, "busy_us"), (exposed, "nccl_not_overlapped_us")] {
        assert_close(ns as f64 / 1e3, expected[fact].as_f64().unwrap(), 0.001);
    }
    let steps = expected["steps"].as_array().unwrap();
    assert_eq!(number(session, &format!("SELECT COUNT(*) FROM steps WHERE rank = {id}")), steps.len() as f64);
    for step in steps {
        let query =
            format!("SELECT dur_us FROM host_calls WHERE rank = {id} AND name = 'ProfilerStep#{}'", step["step"]);
        assert_eq!(Some(number(session, &query)), step["host_us"].as_f64());
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_real_straggler_is_named() {
    let session = open_sample("gpu-megatron-tp2");
    assert_close(number(&session, "SELECT SUM(wait_us) FROM collectives WHERE rank = 1"), 48_200.0, 50.0);
    assert_eq!(finding(&session, "slow-rank").unwrap().ranks, [0]);
    assert!(session.report().verdict.en.contains("rank 0"));
    assert_eq!(table(&session, "SELECT rank, size FROM comm_groups WHERE role = 'tp'"), "0 2; 1 2");
}

/// TraceLens adds an operator's copies and fills to its kernels. They are rows of `tasks`.
#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn the_qwen_traces_agree_with_tracelens() {
    for sample in ["gpu-qwen-h100", "gpu-qwen-mi300"] {
        let session = open_sample(sample);
        let (detail, strings) = (session.detail(0).unwrap(), &session.job().ranks[0].strings);
        let time_us = |name: &str, shapes: Option<&str>| {
            let is_it = |call: npulens::model::HostCall| {
                &strings[call.name] == name && shapes.is_none_or(|it| &strings[call.input_shapes] == it)
            };
            let tasks = detail
                .tasks
                .iter()
                .filter(|task| task.operator_id.is_some_and(|id| is_it(detail.host_calls.get(id as usize))));
            tasks.map(|task| task.dur_ns as f64 / 1e3).sum::<f64>()
        };
        for row in tracelens(sample, "ops_summary") {
            assert_close(
                time_us(&row["name"], None),
                row["total_direct_kernel_time_sum"].parse().unwrap(),
                FLOAT_ERROR_US,
            );
        }
        for row in tracelens(sample, "GEMM") {
            let value = |column: &str| row[column].parse::<f64>().unwrap();
            let shapes = row["Input Dims_first"].replace(' ', "").replace("],[", ";").replace(['[', ']'], "");
            let shapes = shapes.trim_end_matches(';');
            assert_close(time_us(&row["name"], Some(shapes)), value("Kernel Time (µs)_sum"), FLOAT_ERROR_US);
            let ours = |column: &str| {
                number(
                    &session,
                    &format!(
                        "SELECT {column} FROM kernel_groups WHERE op_type = '{}' AND input_shapes = '{shapes}'",
                        row["name"]
                    ),
                )
            };
            // It also counts adding the bias, which the matrix unit does not do.
            let bias_flops = if row["param: bias"] == "True" { value("param: M") * value("param: N") } else { 0.0 };
            assert_eq!(ours("runs"), value("name_count"));
            assert_close(ours("flops") + bias_flops, value("GFLOPS_first") * 1e9, 1.0);
            assert_close(ours("bytes"), value("Data Moved (MB)_first") * 1024.0 * 1024.0, 1.0);
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn rccl_collectives_agree_with_tracelens() {
    let session = open_sample("gpu-resnet-recompute");
    // Five more were launched before the capture, and are of no step.
    let per_step = npulens::session::views::costliest_collectives(session.job());
    assert_eq!(
        per_step.iter().map(|row| (row.op_type, row.calls.round())).collect::<Vec<_>>(),
        [("allReduce", 2.0), ("broadcast", 2.0)]
    );
    for row in tracelens("gpu-resnet-recompute", "coll_analysis") {
        let own = format!(
            "FROM collectives WHERE LOWER(op_type) = '{}' AND elements = {}",
            row["Collective name"], row["In msg nelems"]
        );
        assert_eq!(table(&session, &format!("SELECT COUNT(*) {own}")), row["operation_count"]);
        assert_close(number(&session, &format!("SELECT SUM(dur_us) {own}")), row["dur_sum"].parse().unwrap(), 0.001);
    }
}
