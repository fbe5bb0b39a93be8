//! Small GPU traces, memory snapshots and `msprof op` results. The fuzzer shares this file.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::edit::Files;

pub const BASE_NS: i64 = 1_767_189_312_000_000_000;
pub const MB: i64 = 1_000_000;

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

/// Protocol 4, in which equal texts and frames are shared through the memo.
pub fn pickled(value: &Value) -> Vec<u8> {
    fn put(value: &Value, out: &mut Vec<u8>, memo: &mut BTreeMap<String, u32>) {
        let key = (value.is_string() || !value["filename"].is_null()).then(|| value.to_string());
        if let Some(index) = key.as_ref().and_then(|key| memo.get(key)) {
            return out.extend([&b"j"[..], &index.to_le_bytes()].concat());
        }
        match value {
            Value::Null => out.push(b'N'),
            Value::Bool(flag) => out.push(0x89 - u8::from(*flag)),
            Value::Number(number) => out.extend([&[0x8a, 8][..], &number.as_i64().unwrap().to_le_bytes()].concat()),
            Value::String(text) => out.extend([&[0x8c, text.len() as u8], text.as_bytes()].concat()),
            Value::Array(_) => out.push(b']'),
            Value::Object(_) => out.push(b'}'),
        }
        if let Some(key) = key {
            memo.insert(key, memo.len() as u32);
            out.push(0x94);
        }
        let entries = value.as_object().into_iter().flatten().flat_map(|(key, value)| [json!(key), value.clone()]);
        let items: Vec<Value> = value.as_array().into_iter().flatten().cloned().chain(entries).collect();
        if !items.is_empty() {
            out.push(b'(');
            items.iter().for_each(|item| put(item, out, memo));
            out.push(if value.is_array() { b'e' } else { b'u' });
        }
    }
    let mut out = vec![0x80, 4];
    put(value, &mut out, &mut BTreeMap::new());
    out.push(b'.');
    out
}

/// A line of the user's script, which calls into PyTorch.
pub fn frames(line: u32) -> Value {
    json!([
        {"filename": "/home/ada/env/lib/python3.11/site-packages/torch/functional.py", "line": 9, "name": "zeros"},
        {"filename": "/home/ada/work/train.py", "line": line, "name": "step"},
        {"filename": "/home/ada/work/train.py", "line": 90, "name": "<module>"},
    ])
}

/// An allocator that gives each block a segment of its own, and keeps it when the block is freed.
#[derive(Default)]
pub struct Allocator {
    pub events: Vec<Value>,
    /// By address: the size, and the frames while it is in use.
    segments: BTreeMap<i64, (i64, Option<Value>)>,
}

impl Allocator {
    pub fn allocate(&mut self, bytes: i64, frames: Value) -> i64 {
        let cached = self.segments.iter().find(|(_, segment)| **segment == (bytes, None)).map(|(&address, _)| address);
        let address = cached.unwrap_or((self.segments.len() as i64 + 1) << 40);
        if cached.is_none() {
            self.events.push(json!({"action": "segment_alloc", "addr": address, "size": bytes, "frames": []}));
        }
        self.events.push(json!({"action": "alloc", "addr": address, "size": bytes, "frames": frames}));
        self.segments.insert(address, (bytes, Some(frames)));
        address
    }

    pub fn free(&mut self, address: i64) {
        let (bytes, owner) = self.segments.get_mut(&address).unwrap();
        *owner = None;
        for action in ["free_requested", "free_completed"] {
            self.events.push(json!({"action": action, "addr": address, "size": bytes, "frames": frames(99)}));
        }
    }

    pub fn fail(&mut self, bytes: i64, device_free: i64) {
        self.events.push(json!({"action": "oom", "size": bytes, "device_free": device_free, "frames": frames(30)}));
    }

    /// Each step uses 100 MB at line 20, and keeps `leaked` bytes at line 12.
    pub fn train(&mut self, steps: usize, leaked: i64) {
        for _ in 0..steps {
            if leaked > 0 {
                self.allocate(leaked, frames(12));
            }
            let activations = self.allocate(100 * MB, frames(20));
            self.free(activations);
        }
    }

    pub fn snapshot(&self) -> Value {
        let segments = self.segments.iter().map(|(address, (bytes, owner))| {
            let state = if owner.is_some() { "active_allocated" } else { "inactive" };
            let block =
                json!({"address": address, "size": bytes, "requested_size": bytes, "state": state, "frames": owner});
            json!({"device": 0, "address": address, "total_size": bytes, "is_expandable": false, "blocks": [block]})
        });
        json!({"segments": segments.collect::<Vec<_>>(), "device_traces": [self.events]})
    }
}

/// A run that leaks until it fails.
pub fn snapshot_job() -> Files {
    let mut allocator = Allocator::default();
    allocator.allocate(300 * MB, frames(5));
    allocator.train(4, 200 * MB);
    allocator.fail(200 * MB, 0);
    vec![("dump_snapshot.pickle".into(), pickled(&allocator.snapshot()))]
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
