//! Small GPU traces, memory snapshots and `msprof op` results. The fuzzer shares this file.

use npulens::simulate::snapshot::{MB, leaking_run};
use serde_json::{Value, json};

use super::edit::Files;

pub const BASE_NS: i64 = 1_767_189_312_000_000_000;

pub fn span(category: &str, name: &str, ts: i64, dur: i64, args: Value) -> Value {
    let (pid, tid) = if args["stream"].is_null() {
        (json!(77), json!(77))
    } else {
        (args["device"].clone(), args["stream"].clone())
    };
    json!({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args})
}

/// Steps of 1 ms, each with one multiplication and one all-reduce. The device runs a step behind the host, and rank 1
/// waits 400 µs for rank 0.
pub fn gpu_events(rank: i64, steps: i64) -> Vec<Value> {
    let step = |step: i64| {
        let (host, device, id) = (1_000 + step * 1_000, 2_000 + step * 1_000, 10 * (step + 1));
        let on_gpu =
            |stream: i64, id: i64| json!({"device": 3, "stream": stream, "correlation": id, "External id": id});
        let shapes = json!({"External id": id, "Input Dims": [[64], [32, 16], [16, 64], [], []], "Sequence number": step,
            "Input type": ["c10::Half", "c10::Half", "c10::Half", "Scalar", "Scalar"], "Concrete Inputs": ["", "", "", "1", "1"]});
        let exchange = json!({"External id": id + 2, "Collective name": "allreduce", "In msg nelems": 2048, "Out msg nelems": 2048,
            "dtype": "Half", "Group size": 2, "Process Group Name": "5", "Process Group Ranks": "[0, 1]",
            "Process Group Description": "TENSOR_MODEL_PARALLEL_GROUP"});
        let memory = |ts: i64, bytes: i64, total: i64| {
            json!({"ph": "i", "cat": "cpu_instant_event", "name": "[memory]", "pid": 77, "tid": 77, "ts": ts,
                "args": {"Bytes": bytes, "Addr": 4096, "Device Id": 3, "Total Allocated": total, "Total Reserved": 8 * MB}})
        };
        let multiplying = 500 - 400 * rank;
        [
            span("user_annotation", &format!("ProfilerStep#{step}"), host, 990, json!({"External id": id + 5})),
            span("python_function", "nn.Module: Linear_0", host + 5, 100, json!({})),
            span("cpu_op", "aten::addmm", host + 10, 90, shapes),
            memory(host + 12, (rank + 1) * MB, (rank + 3) * MB),
            span("cuda_runtime", "cudaLaunchKernel", host + 20, 5, json!({"correlation": id})),
            span("cuda_runtime", "cudaLaunchKernel", host + 30, 5, json!({"correlation": id + 1})),
            span("kernel", "sm90_gemm", device, multiplying, on_gpu(7, id)),
            span(
                "kernel",
                "void split_k<4>(int)",
                device + multiplying,
                10,
                json!({"device": 3, "stream": 7, "correlation": id + 1}),
            ),
            span("cpu_op", "record_param_comms", host + 200, 50, exchange),
            span("cuda_driver", "cuLaunchKernelEx", host + 210, 5, json!({"correlation": id + 2})),
            span(
                "kernel",
                "ncclDevKernel_Generic(Args)",
                device + multiplying + 10,
                600 - multiplying,
                on_gpu(20, id + 2),
            ),
            span("gpu_user_annotation", &format!("ProfilerStep#{step}"), device, 16, on_gpu(7, 0)),
            span("cuda_runtime", "cudaMemcpyAsync", host + 300, 5, json!({"correlation": id + 3})),
            span(
                "gpu_memcpy",
                "Memcpy DtoH",
                device + 610,
                20,
                json!({"device": 3, "stream": 7, "correlation": id + 3, "bytes": 4}),
            ),
            memory(host + 400, -(rank + 1) * MB, 2 * MB),
        ]
    };
    (0..steps).flat_map(step).collect()
}

pub fn gpu_trace(rank: i64) -> Value {
    json!({
        "schemaVersion": 1,
        "deviceProperties": [{"id": 0, "name": "Other GPU"}, {"id": 3, "name": "NVIDIA H100"}],
        "distributedInfo": {"backend": "nccl", "rank": rank, "world_size": 2},
        "environment": {"TOKEN": "hunter2"},
        "traceEvents": gpu_events(rank, 3),
        "baseTimeNanoseconds": BASE_NS,
    })
}

pub fn gpu_job() -> Files {
    (0..2).map(|rank| (format!("host_{rank}.pt.trace.json"), gpu_trace(rank).to_string().into_bytes())).collect()
}

pub fn snapshot_job() -> Files {
    vec![("dump_snapshot.pickle".into(), leaking_run())]
}

/// A vector kernel on `cores` cores: the shares of the vector, scalar and loading pipes, and the percent of the path's
/// bandwidth that loading uses.
pub fn op_tables(
    folder: &str,
    suffix: &str,
    dur_us: f64,
    cores: u32,
    [vector, scalar, loading, usage]: [f64; 4],
) -> Files {
    let by_core = |header: &str, row: String| {
        let rows: String = (0..cores).map(|block| format!("{block},vector0,NA,{},{row},\n", dur_us - 2.0)).collect();
        format!("block_id,sub_block_id,aic_time(us),aiv_time(us),{header},\n{rows}")
    };
    let info = "Op Name,Op Type,Task Duration(us),Block Dim,Mix Block Dim,Device Id,Pid,Current Freq,Rated Freq,";
    let tables = [
        ("OpBasicInfo", format!("{info}\nadd_custom,vector,{dur_us},{cores},NA,0,11,1800,1800,\n")),
        (
            "PipeUtilization",
            by_core(
                "aic_cube_ratio,aiv_vec_ratio,aiv_scalar_ratio,aiv_mte2_ratio",
                format!("NA,{vector},{scalar},{loading}"),
            ),
        ),
        ("Memory", by_core("GM_to_UB_datas(KB),GM_to_UB_bw_usage_rate(%)", format!("1000.0,{usage}"))),
        ("L2Cache", by_core("aiv_r0_read_cache_hit,aiv_r0_read_cache_miss_allocate", "30,10".into())),
    ];
    tables.map(|(table, text)| (format!("{folder}/{table}{suffix}.csv"), text.into_bytes())).into()
}

pub fn op_job() -> Files {
    let first = op_tables("OPPROF_20260101000000_B", "", 100.0, 1, [0.3, 0.2, 0.55, 1.5]);
    [first, op_tables("OPPROF_20260101000500_A", "", 25.0, 8, [0.4, 0.2, 0.9, 70.0])].concat()
}
