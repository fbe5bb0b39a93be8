//! Kineto traces with planted contents.

use npulens::model::Platform;
use serde_json::json;

use super::*;
use crate::damage::made::{BASE_NS, gpu_events, gpu_job, gpu_trace, span};
use crate::formats::samples::{file_notices, gzipped, rank_ids};

const KERNELS: &str = "SELECT step, op_type, start_ns, dur_us, input_shapes FROM kernels";

fn alone(trace: &Value) -> Session {
    open_files([file("trace.json", trace.to_string())])
}

fn with_events(more: impl IntoIterator<Item = Value>) -> Session {
    alone(&json!({"schemaVersion": 1, "traceEvents": gpu_events(0, 1).into_iter().chain(more).collect::<Vec<_>>()}))
}

#[test]
fn work_has_the_step_of_its_launch_and_shapes_count_once() {
    let session = alone(&gpu_trace(0));
    let (first, second) = (BASE_NS + 2 * MS, BASE_NS + 2 * MS + 500 * US);
    let expected = format!("0 aten::addmm {first} 500 64;32,16;16,64; 0 aten::addmm {second} 10 NULL");
    assert_eq!(table(&session, &format!("{KERNELS} WHERE step = 0")), expected);
    assert_eq!(table(&session, "SELECT step, COUNT(*) FROM kernels GROUP BY step"), "0 2; 1 2; 2 2");
    assert_eq!(table(&session, "SELECT COUNT(*), SUM(bytes) FROM tasks WHERE task_type = 'MEMCPY'"), "3 12");
    assert_eq!(
        table(&session, "SELECT DISTINCT input_dtypes, input_values FROM host_calls WHERE sequence >= 0"),
        "FLOAT16;FLOAT16;FLOAT16 ;;;1;1"
    );
    let meta = &session.job().ranks[0].meta;
    assert_eq!((meta.platform, meta.device, meta.chip.name.as_deref()), (Platform::Cuda, Some(3), Some("NVIDIA H100")));
    assert_eq!(file_notices(&session), [""; 0]);
}

#[test]
fn files_in_one_folder_are_the_ranks_of_a_job() {
    let session = open(gpu_job());
    let waits = "SELECT rank, op_type, data_type, elements, SUM(wait_us) FROM collectives GROUP BY rank, op_type, data_type, elements";
    assert_eq!(table(&session, waits), "0 allReduce FP16 2048 0; 1 allReduce FP16 2048 1200");
    assert_eq!(table(&session, "SELECT rank, size FROM comm_groups WHERE role = 'tp'"), "0 2; 1 2");
    assert_eq!(finding(&session, "slow-rank").unwrap().ranks, [0]);
}

#[test]
fn every_rank_has_its_peak_of_memory() {
    let session = open(gpu_job());
    let peaks: Vec<_> =
        session.rank_memory(None).unwrap().peaks.iter().map(|peak| (peak.rank, peak.allocated_bytes)).collect();
    assert_eq!(peaks, [(0, Some(3e6)), (1, Some(4e6))]);
    assert_eq!(table(&session, "SELECT DISTINCT name, end_ns - start_ns FROM allocations"), "aten::addmm 388000");
}

#[test]
fn neither_names_nor_the_order_of_keys_matter() {
    let expected = table(&open(gpu_job()), KERNELS);
    let reordered = |rank: i64| {
        let mut trace = json!({"metadata": "x".repeat(1_200_000), "traceEvents": gpu_events(rank, 3)});
        gpu_trace(rank).as_object().unwrap().iter().for_each(|(key, value)| trace[key] = value.clone());
        serde_json::to_string_pretty(&trace).unwrap()
    };
    let session = open_files([file("b/trace_view.json.gz", gzipped(reordered(0))), file("a/out.json", reordered(1))]);
    assert_eq!((rank_ids(&session), table(&session, KERNELS)), (vec![0, 1], expected));
}

#[test]
fn traces_without_ranks_are_runs_of_their_own() {
    let trace = json!({"traceEvents": gpu_events(0, 1)}).to_string();
    let session = open_files([file("before.json", &trace), file("after.json", &trace)]);
    assert_eq!((rank_ids(&session), session.other_runs().len()), (vec![0], 1));
}

#[test]
fn a_cut_off_trace_keeps_its_rank_and_its_whole_events() {
    let text = gpu_trace(1).to_string();
    let session = open_files([file("trace.json", &text[..text.find("ProfilerStep#2").unwrap()])]);
    assert_eq!((rank_ids(&session), file_notices(&session)), (vec![1], vec!["truncated-file"]));
    assert_eq!(number(&session, "SELECT COUNT(*) FROM kernels"), 4.0);
}

#[test]
fn a_graph_replays_kernels_that_keep_their_own_types() {
    let replayed = |name, ts| span("kernel", name, ts, 5, json!({"device": 3, "stream": 7, "correlation": 900}));
    let launch = span("cuda_runtime", "cudaGraphLaunch", 1_500, 5, json!({"correlation": 900}));
    let session =
        with_events([launch, replayed("void vllm::rms_norm_kernel<float>(int)", 2_700), replayed("triton_add", 2_710)]);
    assert_eq!(
        table(&session, "SELECT step, op_type FROM kernels WHERE model_id IS NOT NULL"),
        "0 rms_norm_kernel; 0 triton_add"
    );
}

#[test]
fn unknown_work_counts_and_a_second_gpu_is_a_rank() {
    let session = with_events([span("gpu_novelty", "new", 2_700, 5, json!({"device": 3, "stream": 7}))]);
    assert_eq!((number(&session, "SELECT COUNT(*) FROM kernels"), file_notices(&session)), (3.0, vec!["unknown-task"]));
    let session = with_events([span("kernel", "other", 2_700, 5, json!({"device": 4, "stream": 7}))]);
    assert_eq!(table(&session, "SELECT rank, COUNT(*) FROM kernels GROUP BY rank"), "0 2; 1 1");
}
