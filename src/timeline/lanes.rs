//! The lanes of an opened rank.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::{Shade, Slice, Source, Track, containing, model_lanes, nest};
use crate::model::{Detail, GroupId, Kernels, Layer, MemorySample, Ns, Rank, Sym, Task};

/// A kernel table and a trace may round the start of one kernel differently.
const SAME_START_NS: Ns = 1_000;
const MAX_KERNELS_AT_ONCE: usize = 64;
/// No profiler samples memory an hour before or after the work.
const MAX_SAMPLE_DISTANCE_NS: Ns = 3_600_000_000_000;
/// Memory counters are in kB, which `u32` holds for any device.
const BYTES_PER_READING: i64 = 1_000;

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ts_rs::TS)]
#[serde(rename_all = "snake_case")]
pub enum LaneKind {
    Overlap,
    Steps,
    Phases,
    Layers,
    Stream,
    Group,
    GraphComm,
    Dpu,
    Thread,
    Allocated,
    Reserved,
    Frequency,
    Plane,
    /// A stream that ran no kernel.
    ControlStream,
}

impl LaneKind {
    /// Whether its slices only group those of other lanes.
    pub fn is_grouping(self) -> bool {
        matches!(self, LaneKind::Steps | LaneKind::Phases | LaneKind::Layers)
    }

    pub fn is_counter(self) -> bool {
        matches!(self, LaneKind::Allocated | LaneKind::Reserved | LaneKind::Frequency)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, ts_rs::TS)]
pub struct LaneInfo {
    /// Unique within the rank, and free of commas and colons so that it can be listed in an address.
    pub key: String,
    pub kind: LaneKind,
    /// What tells it from others of its kind; empty where that is unknown.
    pub name: String,
    pub rows: usize,
    /// A counter's highest reading, in kB or MHz.
    pub peak: Option<u32>,
}

pub struct Lane {
    pub info: LaneInfo,
    pub tracks: Vec<Track>,
}

impl Lane {
    pub(super) fn new(kind: LaneKind, key: String, name: String, tracks: Vec<Track>) -> Lane {
        let readings = tracks.iter().filter(|_| kind.is_counter()).flat_map(Track::slices);
        let peak = readings.map(|reading| reading.row).max();
        Lane { info: LaneInfo { key, kind, name, rows: tracks.len(), peak }, tracks }
    }

    pub fn slices(&self) -> impl Iterator<Item = &Slice> {
        self.tracks.iter().flat_map(Track::slices)
    }
}

/// All lanes but the overlap. With an empty `detail`, those that the summary gives.
pub fn lanes(rank: &Rank, detail: &Detail) -> Vec<Lane> {
    let makers = [steps, model_lanes::lanes, streams, groups, graph_comms, dpu_streams, counters, threads, planes];
    let mut lanes = makers.iter().flat_map(|make| make(rank, detail)).collect_vec();
    lanes.sort_by_key(|lane| lane.info.kind);
    lanes
}

/// The first and last time that a rank's lanes show, from its summary alone.
pub fn extent(rank: &Rank) -> Option<(Ns, Ns)> {
    let steps =
        rank.steps.iter().filter_map(|step| Some([step.start_ns?, step.start_ns?.saturating_add(step.span_ns)]));
    let graph_comms = rank.graph_comms.iter().map(|op| [op.start_ns, op.end_ns]);
    let work = rank.digest.extent.map(<[Ns; 2]>::from).into_iter().chain(steps).chain(graph_comms).flatten();
    work.chain(memory_extent(rank).into_iter().flat_map(<[Ns; 2]>::from)).minmax().into_option()
}

/// The first and last memory sample, unless they are on another clock than the rank's work.
pub fn memory_extent(rank: &Rank) -> Option<(Ns, Ns)> {
    let (first, last) = rank.digest.device.memory.curves.start_ns.iter().copied().minmax().into_option()?;
    let is_near =
        |(start, end): (Ns, Ns)| start.saturating_sub(first).max(last.saturating_sub(end)) <= MAX_SAMPLE_DISTANCE_NS;
    rank.digest.extent.is_none_or(is_near).then_some((first, last))
}

/// One lane for each key; `describe` gives its key and name.
fn lanes_by<Key: Ord + Copy>(
    kind: LaneKind,
    slices: impl Iterator<Item = (Key, Slice)>,
    describe: impl Fn(Key) -> (String, String),
) -> Vec<Lane> {
    let mut by_key: BTreeMap<Key, Vec<Slice>> = BTreeMap::new();
    slices.for_each(|(key, slice)| by_key.entry(key).or_default().push(slice));
    let lanes = by_key.into_iter().map(|(key, slices)| {
        let (key, name) = describe(key);
        Lane::new(kind, key, name, nest(slices))
    });
    lanes.collect()
}

fn known(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

fn or_else(name: Sym, fallback: Sym) -> Sym {
    if name.is_none() { fallback } else { name }
}

fn steps(rank: &Rank, _: &Detail) -> Vec<Lane> {
    let slices = rank.steps.iter().enumerate().filter_map(|(row, step)| {
        Some(((), Slice::new(Source::Step, row, Sym::NONE, Shade::Other, step.start_ns?, step.span_ns)))
    });
    lanes_by(LaneKind::Steps, slices, |()| ("steps".into(), String::new()))
}

/// Tells a task's shade from its type.
fn task_shades(rank: &Rank) -> impl Fn(Sym) -> Shade + use<> {
    let waits = containing(&rank.strings, &["wait"]);
    let transfers = containing(&rank.strings, &["memcpy", "dma", "reduce", "write", "read"]);
    move |task_type| match (waits.contains(&task_type), transfers.contains(&task_type)) {
        (true, _) => Shade::Waiting,
        (_, true) => Shade::Transfer,
        _ => Shade::Other,
    }
}

fn streams(rank: &Rank, detail: &Detail) -> Vec<Lane> {
    let shade = task_shades(rank);
    let communicates = super::overlap::communicating(rank);
    let kernels = detail.kernels.iter().enumerate().map(|(row, it)| {
        let shade = if communicates(&it) { Shade::Transfer } else { Shade::Compute };
        let name = or_else(it.name, or_else(it.op_type, it.core));
        (it.stream, Slice::new(Source::Kernel, row, name, shade, it.start_ns, it.dur_ns))
    });
    let tasks = detail.tasks.iter().enumerate().filter(|(_, task)| !is_kernel(task, &detail.kernels));
    let tasks = tasks.map(|(row, it)| {
        let name = or_else(it.name, it.task_type);
        (it.stream, Slice::new(Source::Task, row, name, shade(it.task_type), it.start_ns, it.dur_ns))
    });
    let describe = |stream: Option<u32>| (format!("s{}", known(stream)), known(stream));
    let mut lanes = lanes_by(LaneKind::ControlStream, kernels.chain(tasks), describe);
    for lane in &mut lanes {
        if lane.slices().any(|slice| slice.source == Source::Kernel) {
            lane.info.kind = LaneKind::Stream;
        }
    }
    lanes
}

/// Whether the kernel table has this task too.
fn is_kernel(task: &Task, kernels: &Kernels) -> bool {
    let first = kernels.start_ns.partition_point(|&start| start < task.start_ns.saturating_sub(SAME_START_NS));
    let rows = (first..kernels.len()).take(MAX_KERNELS_AT_ONCE);
    let mut near = rows.take_while(|&row| kernels.start_ns[row] <= task.start_ns.saturating_add(SAME_START_NS));
    near.any(|row| match (kernels.stream[row].zip(task.stream), kernels.task[row].zip(task.task)) {
        (Some((ours, theirs)), _) if ours != theirs => false,
        _ if (kernels.start_ns[row], kernels.dur_ns[row]) == (task.start_ns, task.dur_ns) => true,
        (Some(_), Some((ours, theirs))) => ours == theirs,
        _ => !task.name.is_none() && kernels.name[row] == task.name,
    })
}

pub(super) fn group_key(id: Option<GroupId>) -> String {
    format!("g{}", known(id))
}

/// Its role and the end of its hash, which the names of its collectives have too.
fn group_name(rank: &Rank, id: Option<GroupId>) -> String {
    let role = rank.groups.iter().find(|group| Some(group.id) == id).and_then(|group| group.role.clone());
    role.into_iter().chain(id.map(|id| format!("…{:03}", id % 1_000))).join(" ")
}

fn groups(rank: &Rank, _: &Detail) -> Vec<Lane> {
    let slices = rank.collectives.iter().enumerate().map(|(row, op)| {
        let shade = if op.wait_ns.is_some() { Shade::Transfer } else { Shade::Unsplit };
        (op.group_id, Slice::new(Source::Collective, row, op.name, shade, op.start_ns, op.dur_ns))
    });
    lanes_by(LaneKind::Group, slices, |id| (group_key(id), group_name(rank, id)))
}

fn planes(rank: &Rank, detail: &Detail) -> Vec<Lane> {
    let shade = task_shades(rank);
    let slices = detail.comm_tasks.iter().enumerate().map(|(row, it)| {
        ((it.group_id, it.plane), Slice::new(Source::CommTask, row, it.name, shade(it.name), it.start_ns, it.dur_ns))
    });
    lanes_by(LaneKind::Plane, slices, |(id, plane)| {
        let parts = [known(plane), group_name(rank, id)];
        (format!("{}p{}", group_key(id), known(plane)), parts.iter().filter(|part| !part.is_empty()).join(" · "))
    })
}

fn graph_comms(rank: &Rank, _: &Detail) -> Vec<Lane> {
    let slices = rank.graph_comms.iter().enumerate().map(|(row, op)| {
        let duration = op.end_ns.saturating_sub(op.start_ns);
        (op.model_id, Slice::new(Source::GraphComm, row, op.op_type, Shade::Unsplit, op.start_ns, duration))
    });
    lanes_by(LaneKind::GraphComm, slices, |model| (format!("graph{model}"), model.to_string()))
}

fn dpu_streams(rank: &Rank, _: &Detail) -> Vec<Lane> {
    let shade = task_shades(rank);
    let kernels = rank.dpu_tasks.iter().enumerate().map(|(row, it)| {
        ((it.dpu_device, it.stream), Slice::new(Source::DpuTask, row, it.name, Shade::Compute, it.start_ns, it.dur_ns))
    });
    let transfers = rank.dpu_hccl_tasks.iter().enumerate().map(|(row, it)| {
        let slice = Slice::new(Source::DpuHcclTask, row, it.name, shade(it.name), it.start_ns, it.dur_ns);
        ((it.dpu_device, it.stream), slice)
    });
    let describe = |(device, stream): (u16, u16)| (format!("d{device}s{stream}"), format!("{device} · {stream}"));
    lanes_by(LaneKind::Dpu, kernels.chain(transfers), describe)
}

fn threads(_: &Rank, detail: &Detail) -> Vec<Lane> {
    let calls = &detail.host_calls;
    // Layer by layer, so that of two calls with the same times the higher layer is above.
    let rows = Layer::ALL.iter().flat_map(|&layer| calls.layer.iter().positions(move |&other| other == layer));
    let slices = rows.map(|row| {
        let call = calls.get(row);
        let shade = if call.layer <= Layer::Dequeue { Shade::Framework } else { Shade::Runtime };
        (call.thread, Slice::new(Source::HostCall, row, call.name, shade, call.start_ns, call.dur_ns))
    });
    lanes_by(LaneKind::Thread, slices, |thread| (format!("t{thread}"), thread.to_string()))
}

fn counters(rank: &Rank, detail: &Detail) -> Vec<Lane> {
    let until = extent(rank).map_or(Ns::MIN, |(_, end)| end);
    let samples = if detail.memory.is_empty() { &rank.digest.device.memory.curves } else { &detail.memory };
    let mut readings: BTreeMap<_, Vec<(Ns, u32)>> = BTreeMap::new();
    for MemorySample { component, start_ns, allocated_bytes, reserved_bytes, .. } in
        samples.iter().filter(|sample| !sample.is_module)
    {
        for (kind, bytes) in [(LaneKind::Allocated, allocated_bytes), (LaneKind::Reserved, reserved_bytes)] {
            if let Some(reading) = bytes.and_then(|bytes| u32::try_from(bytes / BYTES_PER_READING).ok()) {
                readings.entry((kind, component, None)).or_default().push((start_ns, reading));
            }
        }
    }
    for sample in detail.frequency.iter() {
        readings.entry((LaneKind::Frequency, Sym::NONE, sample.die)).or_default().push((sample.start_ns, sample.mhz));
    }
    let lanes = readings.into_iter().enumerate().map(|(index, ((kind, component, die), readings))| {
        let name = die.map_or_else(|| rank.strings[component].to_owned(), |die| format!("Die {die}"));
        Lane::new(kind, format!("c{index}"), name, vec![held(readings, until)])
    });
    lanes.collect()
}

/// Each reading holds until the next, and the last `until` the rank's end.
fn held(mut readings: Vec<(Ns, u32)>, until: Ns) -> Track {
    readings.sort_by_key(|&(time, _)| time);
    let ends = readings.iter().skip(1).map(|&(time, _)| Some(time)).chain([None]);
    let slices = readings.iter().zip(ends).filter(|&(&(start, _), next)| next != Some(start));
    let slices = slices.map(|(&(start, reading), next)| {
        let duration = next.unwrap_or(until).saturating_sub(start);
        Slice::new(Source::Counter, reading as usize, Sym::NONE, Shade::Other, start, duration)
    });
    Track::new(slices.collect())
}
