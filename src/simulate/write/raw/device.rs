//! What the device records: when tasks ran, their counters, and memory samples.

use itertools::Itertools;

use super::driven::Drivers;
use super::{Clock, Series};
use crate::import::raw::records::*;
use crate::model::{Counters, Kernel, Profile};
use crate::simulate::write::launches::{Launch, TaskContent, launches};

/// The hardware events that each type of core counts.
pub const CUBE_EVENTS: &str = "0x416,0x417,0x9,0x302,0xc,0x303,0x54,0x55";
pub const VECTOR_EVENTS: &str = "0x8,0xa,0x9,0xb,0xc,0xd,0x54,0x55";
/// A core's total cycles, the ratio that each of its first six events gives, and its miss rate.
type Columns = [&'static str; 8];
const CUBE_COLUMNS: Columns = [
    "aic_total_cycles",
    "aic_mac_ratio",
    "",
    "aic_scalar_ratio",
    "aic_mte1_ratio",
    "aic_mte2_ratio",
    "aic_fixpipe_ratio",
    "aic_icache_miss_rate",
];
const VECTOR_COLUMNS: Columns = [
    "aiv_total_cycles",
    "aiv_vec_ratio",
    "",
    "aiv_scalar_ratio",
    "",
    "aiv_mte2_ratio",
    "aiv_mte3_ratio",
    "aiv_icache_miss_rate",
];
const ICACHE_REQUESTS: f64 = 100_000.0;

/// In the top three bits of `ffts_bits`.
const CUBE_ONLY: u16 = 0;
const VECTOR_ONLY: u16 = 1 << 13;
const FFTS_PLUS: u16 = 4 << 13;
/// In a block's `ffts_bits`.
const ON_VECTOR_CORE: u16 = 1;
const MIXED_SUBTASK: u8 = 6;
const MODULE_IDS: [(&str, u32); 2] = [("HCCL", 3), ("RUNTIME", 7)];

const LOGS: &str = "stars_soc.data";
const COUNTERS: &str = "ffts_profile.data";

/// `series` has what the AI CPU reports.
pub fn records(profile: &Profile, clock: Clock, is_driven: bool, mut series: Series) -> Series {
    let mut drivers = Drivers::default();
    let counters = &profile.detail.counters;
    let columns = [CUBE_COLUMNS, VECTOR_COLUMNS].map(|columns| columns.map(|name| counters.position(name)));
    let mut logs = Vec::new();
    for launch in launches(profile) {
        let start = clock.cycles(launch.task.start_ns);
        let end = clock.cycles(launch.task.start_ns + launch.task.dur_ns);
        if let Some(number) = launch.flip {
            let head = TsHead { mode: 1, tag: ts_tag::FLIP, reserved: 0, cycles: start - 1 };
            series.add("ts_track.data", &TsFlip { head, stream: launch.stream, number, task: 0 });
        }
        add_logs(&mut logs, profile, &launch, (start, end));
        if let (TaskContent::Communicate { op, index: 0, .. }, true) = (launch.content, is_driven) {
            let (driver, op_end) = (drivers.of(&op, 0), clock.cycles(op.start_ns + op.dur_ns));
            let runs =
                [("AI_CPU", driver.stream, start.midpoint(op_end)), ("NOTIFY_WAIT_SQE", driver.stream + 1, op_end + 1)];
            for (sqe_name, stream, end) in runs {
                let edges = [(func::TASK_START, start), (func::TASK_END, end)];
                logs.extend(edges.map(|(func, cycles)| log(sqe_name, (stream, driver.task), func, cycles)));
            }
        }
        if let TaskContent::Compute(kernel @ Kernel { counter_row: Some(_), .. }) = launch.content {
            let cores = columns.map(|columns| core_counters(counters, columns, &kernel));
            add_counters(&mut series, &launch, cores.map(|core| core.map(|core| FftsPmu { start, end, ..core })));
        }
    }
    for (sequence, mut log) in logs.into_iter().sorted_by_key(|log| log.cycles).enumerate() {
        log.head = StarsHead::new(log.head.func(), sequence, log.head.sqe_type(), log.head.stream, log.head.task);
        series.add(LOGS, &log);
    }
    add_memory(&mut series, profile, clock);
    series
}

fn log(sqe_name: &str, (stream, task): (u16, u16), func: u8, cycles: u64) -> StarsLog {
    let sqe_type = names::SQE_TYPE.value(sqe_name).unwrap_or(0) as u8;
    StarsLog { head: StarsHead::new(func, 0, sqe_type, stream, task), cycles, ..StarsLog::default() }
}

/// A MIX kernel is logged both as a task and as that task's one context.
fn add_logs(logs: &mut Vec<StarsLog>, profile: &Profile, launch: &Launch, (start, end): (u64, u64)) {
    let sqe_name = match &profile.rank.strings[launch.task.task_type] {
        "AI_VECTOR_CORE" => "AIV_SQE",
        "MEMCPY_ASYNC" => "SDMA_SQE",
        "NOTIFY_WAIT" => "NOTIFY_WAIT_SQE",
        "RDMA_SEND" => "WRITE_VALUE_SQE",
        _ => "AI_CORE",
    };
    let log = |func, cycles| log(sqe_name, (launch.stream, launch.id), func, cycles);
    logs.push(log(func::TASK_START, start));
    if matches!(launch.content, TaskContent::Compute(Kernel { context: Some(_), .. })) {
        let context = [log(func::CONTEXT_START, start), log(func::CONTEXT_END, end)];
        logs.extend(context.map(|log| StarsLog { subtask_type: MIXED_SUBTASK, ffts_bits: FFTS_PLUS, ..log }));
    }
    logs.push(log(func::TASK_END, end));
}

/// `None` if the kernel did not use that type of core.
fn core_counters(counters: &Counters, columns: [Option<usize>; 8], kernel: &Kernel) -> Option<FftsPmu> {
    let [cycles, ratios @ .., miss_rate] =
        columns.map(|column| column.and_then(|column| counters.get(column, kernel.counter_row)).unwrap_or(0.0));
    let events = ratios.into_iter().map(|ratio| ratio * cycles).chain([ICACHE_REQUESTS, miss_rate * ICACHE_REQUESTS]);
    let mut record = FftsPmu { total_cycles: cycles as u64, ..FftsPmu::default() };
    record.counters.iter_mut().set_from(events.map(|count| count.round() as u64));
    (cycles > 0.0).then_some(record)
}

/// The task's record covers its main type of core; a MIX kernel's vector work is reported as a block.
fn add_counters(series: &mut Series, launch: &Launch, [cube, vector]: [Option<FftsPmu>; 2]) {
    let mut add = |core: FftsPmu, func, subtask: u8, ffts_bits| {
        let head = StarsHead::new(func, series.bytes(COUNTERS).len() / FftsPmu::SIZE, 0, launch.stream, launch.id);
        series.add(COUNTERS, &FftsPmu { head, subtask_bits: subtask.into(), ffts_bits, ..core });
    };
    match (cube, vector) {
        (Some(cube), Some(vector)) => {
            add(vector, func::BLOCK_PMU, MIXED_SUBTASK, FFTS_PLUS | ON_VECTOR_CORE);
            add(cube, func::TASK_PMU, MIXED_SUBTASK, FFTS_PLUS);
        }
        (Some(cube), None) => add(cube, func::TASK_PMU, 0, CUBE_ONLY),
        (None, Some(vector)) => add(vector, func::TASK_PMU, 0, VECTOR_ONLY),
        (None, None) => {}
    }
}

fn add_memory(series: &mut Series, Profile { rank, detail }: &Profile, clock: Clock) {
    for sample in detail.memory.iter() {
        let (component, reserved) = (&rank.strings[sample.component], sample.reserved_bytes.unwrap_or(0) as u64);
        if let Some(&(_, module)) = MODULE_IDS.iter().find(|(name, _)| *name == component) {
            let timestamp = clock.host_ticks(sample.start_ns);
            series.add("npu_module_mem.data", &NpuModuleMem { module, timestamp, reserved });
        } else if component == "APP" {
            let time = (sample.start_ns - clock.begin_ns) as u64 / 1_000;
            series.add("npu_mem.app", &NpuMem { time, hbm: reserved, ..NpuMem::default() });
        }
    }
}
