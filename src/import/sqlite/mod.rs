//! The SQLite exports, read in place.

pub mod analysis;
mod calls;
mod collectives;
mod database;
mod device;
mod memory;
mod names;
mod offload;
mod vfs;

use super::reading::Reading;
use super::{host, json, metadata};
use crate::files::File;
use crate::model::{Layer, Profile, Rank, StepMark};
use database::Database;
use host::HostStep;
use names::Names;

/// The beginnings of the names of tables that hold no work: enumerations, samples of the system, what is derived from
/// other tables, and what the vendor's viewer adds.
#[rustfmt::skip]
const UNUSED_TABLES: &[&str] = &[
    "ENUM_", "SESSION_TIME_INFO", "MEMCPY_INFO", "METRIC_SUMMARY", "SAMPLE_PMU_", "ACC_PMU", "SOC_BANDWIDTH_LEVEL", "HBM",
    "DDR", "LLC", "QOS", "NIC", "ROCE", "PCIE", "HCCS", "SIO", "UB", "PA_LINK_INFO", "NETDEV_STATS", "LOW_POWER",
    "CPU_USAGE", "HOST_", "OSRT_API", "OVERLAP_ANALYSIS", "STATUS_INFO", "CONNECTIONCATS", "SQLITE_", "STEPTRACETIME",
    "COMMANALYZER",
];

/// `ascend_pytorch_profiler*.db`, its MindSpore twin, and `msprof_*.db`.
pub fn read(file: &File, beside: &[File], reading: &mut Reading) -> Profile {
    let mut part = Profile::default();
    let Some(database) = Database::open(file, beside, reading.log) else { return part };
    let mut texts = Names::load(&database, "STRING_IDS");
    let callers = calls::read(&database, &mut texts, &mut part.detail.host_calls, &mut reading.strings);
    let mut runs = device::read_tasks(&database, &mut texts, &callers, &mut part, reading);
    collectives::read(&database, &mut texts, &callers, &mut runs, &mut part, reading);
    device::read_kernels(&database, &mut texts, &runs, &mut part, &mut reading.strings);
    device::read_frequency(&database, &mut part, &reading.devices);
    memory::read(&database, &mut texts, &mut part, reading);
    read_steps(&database, &runs.operators, &mut part, reading);
    offload::read_dpus(&database, &mut texts, &mut part, reading);
    offload::read_ccu(&database, &mut texts, &mut part, reading);
    read_description(&database, &mut part.rank, reading);
    database.report_unknown_tables(UNUSED_TABLES, reading.log);
    database.close(part.detail.heap_bytes() == 0, reading.log);
    part
}

/// A framework marks steps on the host; without one they are the device's iterations.
fn read_steps(database: &Database, task_operators: &[Option<u32>], part: &mut Profile, reading: &Reading) {
    let mut steps = Vec::new();
    database.each("STEP_TIME", ["id", "startNs", "endNs"], |[id, start, end]| {
        let (start_ns, dur_ns) = start.until(end)?;
        steps.push(HostStep { step: id.integer()?.try_into().ok()?, start_ns, end_ns: start_ns + dur_ns });
        Some(())
    });
    if steps.is_empty() {
        steps = host::marked_steps(&part.detail.host_calls, &reading.strings);
    }
    if database.has("PYTORCH_API") || part.detail.host_calls.layer.contains(&Layer::Framework) {
        host::mark_steps(part, steps, task_operators);
    } else {
        let mark = |HostStep { step, start_ns, end_ns }| StepMark { step, start_ns, end_ns, ..StepMark::default() };
        part.rank.step_marks = steps.into_iter().map(mark).collect();
    }
}

fn read_description(database: &Database, rank: &mut Rank, reading: &Reading) {
    let devices = &reading.devices;
    database.each("RANK_DEVICE_MAP", ["rankId", "deviceId"], |[id, device]| {
        if devices.owns(device.id()) {
            rank.meta.recorded_rank = rank.meta.recorded_rank.or(id.id());
            rank.meta.device = rank.meta.device.or(device.id());
        }
        Some(())
    });
    database.each("HOST_INFO", ["hostName", "hostUid"], |[name, id]| {
        rank.meta.host = name.word().or(id.word());
        Some(())
    });
    database.each("NPU_INFO", ["name"], |[name]| {
        rank.meta.chip.name = name.word().filter(|name| name != "UNKNOWN");
        Some(())
    });
    database.each("META_DATA", ["name", "value"], |[name, value]| {
        let mut text = value.text().into_owned();
        if text.starts_with('{') {
            json::blank_non_finite(&mut text, 0);
            metadata::read_entry(&name.text(), &serde_json::from_str(&text).ok()?, rank);
        }
        Some(())
    });
}
