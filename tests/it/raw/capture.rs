//! Writes small raw captures. Times are microseconds since the collection began.

use std::collections::BTreeMap;

use npulens::files::File;
use npulens::import::raw::records::*;
use npulens::model::Ns;
use serde_json::{Value, json};

use super::Read;

pub const THREAD: u32 = 7;
pub const AICORE: u64 = 0;
pub const AICPU: u64 = 1;
pub const MEMCPY: u64 = 5;
pub const MODEL_EXECUTE: u64 = 13;
pub const TRACE: u64 = 26;
pub const FFTS_PLUS: u64 = 52;
pub const MIX_AIC: u64 = 108;
const FLIP: u64 = 98;
const BEGIN_US: i64 = 1_767_225_600_000_000;
/// Both counters read this many microseconds when the collection begins.
const UPTIME_US: i64 = 5_000_000_000;

pub const STARS: &str = "device_0/data/stars_soc.data.0.slice_0";
pub const TS_TRACK: &str = "device_0/data/ts_track.data.0.slice_0";
pub const TRACKS: &str = "host/data/aging.compact.task_track.slice_0";
pub const API: &str = "host/data/aging.api_event.data.slice_0";

pub fn ticks(us: i64) -> u64 {
    (UPTIME_US + us) as u64 * 100
}

pub fn cycles(us: i64) -> u64 {
    (UPTIME_US + us) as u64 * 50
}

/// The microseconds of a time in the model.
pub fn us(ns: Ns) -> i64 {
    assert_eq!(ns % 1000, 0);
    ns / 1000 - BEGIN_US
}

pub fn header(level: u16, at: i64) -> Header {
    Header { level, thread: THREAD, timestamp: ticks(at), ..Header::default() }
}

pub fn tensor(kind: u32, dims: &[i32]) -> Tensor {
    let mut tensor = Tensor { kind, format: 2, dtype: 1, dims: [0; 8] };
    tensor.dims[..dims.len()].copy_from_slice(dims);
    tensor
}

pub fn ts_head(tag: u8, at: i64) -> TsHead {
    TsHead { tag, cycles: cycles(at), ..TsHead::default() }
}

#[derive(Clone)]
pub struct Capture {
    /// By path within the folder.
    pub files: BTreeMap<String, Vec<u8>>,
    platform: u32,
    /// Where the next launches and runs go.
    pub device: u16,
    pub is_static: bool,
}

impl Capture {
    pub fn new(platform: u32) -> Capture {
        let mut capture = Capture { files: BTreeMap::new(), platform, device: 0, is_static: false };
        capture.describe("host", "");
        capture.describe("device_0", ".0");
        capture.write(
            "host/data/unaging.additional.type_info_dic.slice_0",
            "10000_5:launch\n5500_65537:master\n20000_1:aclnn\n",
        );
        capture
    }

    pub fn describe(&mut self, folder: &str, suffix: &str) {
        let chip = json!({"hwts_frequency": "50", "aic_frequency": "1000", "aiv_frequency": "1000", "ai_core_num": 2, "aiv_num": 4});
        let info = json!({"platform_version": self.platform.to_string(), "drvVersion": 467_731, "version": "1.0", "rank_id": 3,
            "CPU": [{"Frequency": "100"}], "DeviceInfo": [chip]});
        let start = json!({"collectionTimeBegin": BEGIN_US.to_string(), "clockMonotonicRaw": "9000000000"});
        let log = |count| format!("[Host]\nclock_monotonic_raw: 9000000000\ncntvct: {count}\ncntvct_diff: 0\n");
        let files = [
            ("info.json", info.to_string()),
            ("start_info", start.to_string()),
            ("end_info", "{}".to_owned()),
            ("host_start.log", log(ticks(0))),
            ("dev_start.log", log(cycles(0))),
        ];
        files.into_iter().for_each(|(name, text)| self.write(&format!("{folder}/{name}{suffix}"), text));
    }

    pub fn write(&mut self, path: &str, bytes: impl AsRef<[u8]>) {
        self.bytes(path).extend(bytes.as_ref());
    }

    pub fn bytes(&mut self, path: &str) -> &mut Vec<u8> {
        self.files.entry(path.to_owned()).or_default()
    }

    pub fn edit_json(&mut self, path: &str, edit: impl FnOnce(&mut Value)) {
        let mut value = serde_json::from_slice(self.bytes(path)).unwrap_or_default();
        edit(&mut value);
        *self.bytes(path) = value.to_string().into_bytes();
    }

    /// Adds `text` to the hash dictionary.
    pub fn key(&mut self, text: &str) -> u64 {
        let key = text.bytes().fold(u64::MAX / 3, |hash, byte| hash.wrapping_mul(1_000_003) ^ u64::from(byte));
        self.write("host/data/unaging.additional.hash_dic.slice_0", format!("{key}:{text}\n"));
        key
    }

    pub fn host(&mut self, kind: &str, record: impl Record) {
        let series = if self.is_static { "unaging" } else { "aging" };
        record.append_to(self.bytes(&format!("host/data/{series}.{kind}.slice_0")));
    }

    pub fn on_device(&mut self, kind: &str, record: impl Record) {
        let device = self.device;
        record.append_to(self.bytes(&format!("device_{device}/data/{kind}.{device}.slice_0")));
    }

    pub fn call(&mut self, level: u16, kind: u32, (begin, end): (i64, i64), item: &str) {
        let item_id = self.key(item);
        self.host(
            "api_event.data",
            ApiEvent { level, kind, thread: THREAD, request_id: 0, begin: ticks(begin), end: ticks(end), item_id },
        );
    }

    pub fn node(&mut self, span: (i64, i64), name: &str) {
        self.call(level::NODE, 5, span, name);
    }

    pub fn basics(&mut self, at: i64, name: &str, op_type: &str, core: &str, blocks: u32) {
        let (op_name, op_type, task_type) =
            (self.key(name), self.key(op_type), names::NODE_TASK_TYPE.value(core).unwrap());
        self.host(
            "compact.node_basic_info",
            NodeBasicInfo { header: header(level::NODE, at), op_name, task_type, op_type, blocks, op_flag: 0 },
        );
    }

    pub fn contexts(&mut self, level: u16, at: i64, name: &str, listed: &[u32]) {
        let mut info = ContextIdInfo {
            header: header(level, at),
            op_name: self.key(name),
            count: listed.len() as u32,
            ids: [0; 55],
        };
        info.ids[..listed.len()].copy_from_slice(listed);
        self.host("additional.context_id_info", info);
    }

    /// An empty `kernel_name` is none.
    pub fn launch(&mut self, at: i64, (stream, task): (u16, u32), task_type: u64, kernel_name: &str) {
        let kernel_name = if kernel_name.is_empty() { 0 } else { self.key(kernel_name) };
        let (header, device, batch) = (header(level::RUNTIME, at), DeviceField(self.device), (task >> 16) as u16);
        self.host(
            "compact.task_track",
            TaskTrack {
                header,
                device,
                stream,
                task: task as u16,
                batch,
                task_type,
                kernel_name,
                ..TaskTrack::default()
            },
        );
    }

    /// A call of 2 µs that launches one kernel of two blocks.
    pub fn operator(&mut self, at: i64, ids: (u16, u32), name: &str) {
        self.node((at, at + 2), name);
        self.launch(at + 1, ids, AICORE, "");
        self.basics(at + 1, name, "Type", "AI_CORE", 2);
    }

    pub fn host_flip(&mut self, at: i64, (stream, task): (u16, u32), number: u32) {
        self.launch(at, (stream, task | number << 16), FLIP, "");
    }

    pub fn device_flip(&mut self, at: i64, (stream, task): (u16, u16), number: u16) {
        self.on_device("ts_track.data", TsFlip { head: ts_head(ts_tag::FLIP, at), stream, number, task });
    }

    pub fn mark(&mut self, at: i64, tag_id: u16, model_id: u64, index_id: u64) {
        self.on_device(
            "ts_track.data",
            TsStep { head: ts_head(ts_tag::STEP, at), index_id, model_id, tag_id, ..TsStep::default() },
        );
    }

    pub fn head(&self, func: u8, sqe_type: u8, (stream, task): (u16, u32)) -> StarsHead {
        let (stream, task) =
            if self.platform >= 15 { (task as u16, (task >> 16) as u16) } else { (stream, task as u16) };
        StarsHead::new(func, 0, sqe_type, stream, task)
    }

    /// Logs a start (0) or an end (1) in the platform's form.
    pub fn log(&mut self, edge: u8, ids: (u16, u32), sqe_type: u8, at: i64) {
        let log = StarsLog { head: self.head(edge, sqe_type, ids), cycles: cycles(at), ..StarsLog::default() };
        match self.platform {
            1..=4 => {
                let (stream, task) = (ids.0.into(), ids.1 as u16);
                self.on_device(
                    "hwts.data",
                    HwtsLog { bits: edge, task_type: sqe_type, reserved: 0, task, cycles: log.cycles, stream },
                );
            }
            15.. => self.on_device("stars_soc.data", StarsLogV6(log)),
            _ => self.on_device("stars_soc.data", log),
        }
    }

    pub fn run_as(&mut self, ids: (u16, u32), sqe_type: u8, (start, end): (i64, i64)) {
        self.log(func::TASK_START, ids, sqe_type, start);
        self.log(func::TASK_END, ids, sqe_type, end);
    }

    pub fn run(&mut self, ids: (u16, u32), span: (i64, i64)) {
        self.run_as(ids, 0, span);
    }

    pub fn run_context(&mut self, ids: (u16, u32), subtask_id: u16, (start, end): (i64, i64)) {
        for (func, at) in [(func::CONTEXT_START, start), (func::CONTEXT_END, end)] {
            self.on_device(
                "stars_soc.data",
                StarsLog { head: self.head(func, 0, ids), cycles: cycles(at), subtask_id, ..StarsLog::default() },
            );
        }
    }

    pub fn files(&self) -> Vec<File> {
        self.files.iter().map(|(path, bytes)| File::in_memory(format!("PROF/{path}"), &bytes[..])).collect()
    }

    pub fn read(&self) -> Read {
        Read::new(&self.files())
    }
}

impl Read {
    /// The names and starts of the kernels that have a name.
    pub fn kernels(&self) -> Vec<(&str, i64)> {
        let named = self.profile().detail.kernels.iter().filter(|kernel| !kernel.name.is_none());
        named.map(|kernel| (self.text(kernel.name), us(kernel.start_ns))).collect()
    }

    /// Numbers, starts and ends.
    pub fn steps(&self) -> Vec<(i32, i64, i64)> {
        self.profile().rank.step_marks.iter().map(|mark| (mark.step, us(mark.start_ns), us(mark.end_ns))).collect()
    }
}
