//! Collects a trace's events. The names of processes and threads may come last, so an event is told by its own
//! fields where it can be, and otherwise kept until the end.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::event::{AscendArgs, AscendEvent};
use crate::import::json::Scalar;
use crate::import::number::{self, MICROSECONDS};
use crate::import::reading::Reading;
use crate::import::{host, work};
use crate::model::{
    CommTask, FrequencySample, HostCall, HostCalls, Layer, MemorySample, Ns, StepMark, Sym, Task, Text,
};
use crate::text;

/// The position of a process and thread in [`TraceContents::tracks`].
pub type Track = u32;

pub struct TracedTask {
    pub track: Track,
    pub task: Task,
    pub connection: Option<i64>,
    pub model: Option<u32>,
    pub context: Option<u32>,
}

pub struct PlaneTask {
    pub track: Track,
    pub task: CommTask,
    /// This rank's position in the group.
    pub source: Option<u32>,
}

/// An event that only its process's name explains; collectives are among them.
pub struct UnplacedSpan {
    pub track: Track,
    pub name: Sym,
    pub start_ns: Ns,
    pub dur_ns: Ns,
    pub connection: Option<i64>,
    pub model: Option<u32>,
    pub data_type: Sym,
    pub algorithm: Sym,
    pub elements: Option<i64>,
    pub group_size: Option<u32>,
    pub relay: Option<bool>,
    pub retry: Option<bool>,
}

#[derive(Clone, Copy)]
pub struct FlowEnd {
    pub id: u64,
    pub track: Track,
    pub time_ns: Ns,
}

#[derive(Default)]
pub struct Flows {
    pub starts: Vec<FlowEnd>,
    pub ends: Vec<FlowEnd>,
}

#[derive(Default)]
pub struct TraceContents {
    pub tracks: IndexSet<(u64, u64), FxBuildHasher>,
    pub process_names: FxHashMap<u64, String>,
    pub process_devices: FxHashMap<u64, u32>,
    pub thread_names: FxHashMap<Track, String>,
    pub host_calls: HostCalls,
    pub call_of_connection: FxHashMap<i64, u32>,
    pub tasks: Vec<TracedTask>,
    pub plane_tasks: Vec<PlaneTask>,
    pub unplaced: Vec<UnplacedSpan>,
    pub iterations: Vec<(Track, StepMark)>,
    pub frequency: Vec<(Track, FrequencySample)>,
    pub memory: Vec<(Track, MemorySample)>,
    /// From framework operators to device work.
    pub operator_flows: Flows,
    /// From launches to device work.
    pub launch_flows: Flows,
    /// How many events were not used for their phase, by phase.
    pub unknown_phases: BTreeMap<String, u64>,
    /// The `B` events of each track that no `E` has ended yet, as JSON.
    pub begun: FxHashMap<Track, Vec<String>>,
    /// Stacks and shapes as written, which repeat and are slow to decode.
    lists: FxHashMap<Box<str>, Sym>,
}

/// The lanes that the profiler derives from the device's work.
const DERIVED: &[&str] = &["Computing", "Communication", "Communication(Not Overlapped)", "Free"];

/// An id as a number, whatever way it is written.
fn key(value: Scalar) -> u64 {
    let written = value.written();
    number::unsigned(written.as_bytes()).unwrap_or_else(|| FxBuildHasher.hash_one(written))
}

fn connection(args: &AscendArgs) -> Option<i64> {
    args.connection_id.integer().filter(|&id| id >= 0 && id != i64::from(u32::MAX))
}

fn start(event: &AscendEvent) -> Result<Ns, fn() -> Text> {
    let no_time = || text!("has no valid time (such as a ts of 0)", "没有有效的时间（例如 ts 为 0）");
    event.ts.scaled(MICROSECONDS).and_then(number::instant).ok_or(no_time)
}

impl TraceContents {
    pub fn add(&mut self, event: &AscendEvent, reading: &mut Reading) -> Result<(), fn() -> Text> {
        let args = &event.args;
        match event.ph.written() {
            "X" => return self.add_span(event, event.dur.scaled(MICROSECONDS), reading),
            "B" => {
                let track = self.track(event);
                self.begun.entry(track).or_default().push(event.json.to_owned());
            }
            "E" => return self.end_span(event, reading),
            "M" => self.add_name(event, args),
            "C" => self.add_counter(event, args, reading).unwrap_or_default(),
            "s" | "f" => self.add_flow_end(event).unwrap_or_default(),
            // Instants and the middles of flows take no time.
            "i" | "I" | "t" => {}
            phase => {
                let phase = if phase.len() == 1 { phase } else { "?" };
                *self.unknown_phases.entry(phase.to_owned()).or_default() += 1;
            }
        }
        Ok(())
    }

    /// An `E` event ends the latest `B` of its track.
    fn end_span(&mut self, end: &AscendEvent, reading: &mut Reading) -> Result<(), fn() -> Text> {
        let not_begun: fn() -> Text = || text!("ends a span that did not begin", "结束了一个没有开始的区间");
        let track = self.track(end);
        let json = self.begun.get_mut(&track).and_then(Vec::pop).ok_or(not_begun)?;
        let mut event = AscendEvent::default();
        event.read(&json).ok_or(not_begun)?;
        if !event.has_args {
            (event.args, event.has_args) = (end.args, end.has_args);
        }
        self.add_span(&event, Some(start(end)? - start(&event)?), reading)
    }

    fn track(&mut self, event: &AscendEvent) -> Track {
        self.tracks.insert_full((key(event.pid), key(event.tid))).0 as Track
    }

    fn add_name(&mut self, event: &AscendEvent, args: &AscendArgs) {
        match event.name.written() {
            "process_name" => _ = self.process_names.insert(key(event.pid), args.name.text().into()),
            "process_labels" => {
                let device = args.labels.written().strip_prefix("NPU").and_then(|id| id.trim().parse().ok());
                self.process_devices.extend(device.map(|device| (key(event.pid), device)));
            }
            "thread_name" => {
                let track = self.track(event);
                self.thread_names.insert(track, args.name.text().into());
            }
            _ => {}
        }
    }

    fn add_counter(&mut self, event: &AscendEvent, args: &AscendArgs, reading: &mut Reading) -> Option<()> {
        let name = event.name.written();
        if let Some(suffix) = name.strip_prefix("AI Core Freq") {
            let die = suffix.strip_prefix(" Die ").and_then(|die| die.parse().ok());
            let sample = FrequencySample { start_ns: start(event).ok()?, mhz: args.mhz.id()?, die };
            let track = self.track(event);
            self.frequency.push((track, sample));
        } else {
            let component = name.strip_suffix("/Memory")?;
            let bytes = args.kilobytes.written().parse::<f64>().ok()? * 1024.0;
            let sample = MemorySample {
                start_ns: start(event).ok()?,
                reserved_bytes: number::size(bytes as i64),
                component: reading.intern(component),
                ..MemorySample::default()
            };
            let track = self.track(event);
            self.memory.push((track, sample));
        }
        Some(())
    }

    fn add_flow_end(&mut self, event: &AscendEvent) -> Option<()> {
        let track = self.track(event);
        let flows = match event.cat.written() {
            "async_npu" => &mut self.operator_flows,
            "HostToDevice" => &mut self.launch_flows,
            _ => return None,
        };
        let ends = if event.ph.written() == "s" { &mut flows.starts } else { &mut flows.ends };
        ends.push(FlowEnd { id: key(event.id), track, time_ns: start(event).ok()? });
        Some(())
    }

    fn add_span(&mut self, event: &AscendEvent, dur_ns: Option<Ns>, reading: &mut Reading) -> Result<(), fn() -> Text> {
        let args = &event.args;
        let category = event.cat.written();
        if !event.has_args && DERIVED.contains(&event.name.written()) {
            return Ok(());
        }
        let no_duration: fn() -> Text = || text!("has no valid duration", "没有有效的耗时");
        let span = (start(event)?, dur_ns.and_then(number::duration).ok_or(no_duration)?);
        let layer = match category {
            "cpu_op" | "user_annotation" => Some(Layer::Framework),
            "python_function" => Some(Layer::Python),
            "enqueue" => Some(Layer::Enqueue),
            "dequeue" => Some(Layer::Dequeue),
            "GC" => Some(Layer::Gc),
            _ => args.level.is_present().then(|| host::layer_of_level(args.level.written())),
        };
        if let Some(layer) = layer {
            self.add_host_call(event, args, layer, span, reading);
        } else if args.task_type.is_present() {
            self.add_task(event, args, span, reading);
        } else if args.transport.is_present() {
            self.add_plane_task(event, args, span, reading);
        } else if args.iteration.is_present() {
            let step = args.iteration.integer().and_then(|step| step.try_into().ok());
            let mark = |step| StepMark { step, start_ns: span.0, end_ns: span.0 + span.1, ..StepMark::default() };
            let track = self.track(event);
            self.iterations.extend(step.filter(|_| category == "Iteration Time").map(|step| (track, mark(step))));
        } else if !DERIVED.contains(&event.name.written()) {
            self.add_unplaced(event, args, span, reading);
        }
        Ok(())
    }

    fn list(&mut self, value: Scalar, separator: &str, reading: &mut Reading) -> Sym {
        if value.written().is_empty() {
            return Sym::NONE;
        }
        self.lists.get(value.written()).copied().unwrap_or_else(|| {
            let sym = reading.intern(&host::relist(&value.text(), separator));
            *self.lists.entry(value.written().into()).or_insert(sym)
        })
    }

    fn add_host_call(
        &mut self,
        event: &AscendEvent,
        args: &AscendArgs,
        layer: Layer,
        span: (Ns, Ns),
        reading: &mut Reading,
    ) {
        let name = event.name.text();
        let has_prefix = !matches!(layer, Layer::Framework | Layer::Python);
        let call = HostCall {
            thread: key(event.tid) as u32,
            layer,
            name: reading.intern(if has_prefix { host::without_layer(&name) } else { &name }),
            start_ns: span.0,
            dur_ns: span.1,
            input_shapes: self.list(args.input_shapes, ";", reading),
            sequence: args.sequence.integer().filter(|&number| number >= 0),
            stack: self.list(args.stack, "\n", reading),
            ..HostCall::default()
        };
        let id = self.host_calls.add(call);
        if let Some(connection) = connection(args) {
            self.call_of_connection.entry(connection).or_insert(id);
        }
    }

    fn add_task(
        &mut self,
        event: &AscendEvent,
        args: &AscendArgs,
        (start_ns, dur_ns): (Ns, Ns),
        reading: &mut Reading,
    ) {
        let (name, task_type) = (event.name.text(), args.task_type.text());
        let (name, task_type) = work::name_and_type(&name, &task_type);
        let task = Task {
            name: reading.intern(name),
            task_type: reading.intern(task_type),
            stream: args.stream.id().or(event.tid.id()),
            task: args.task.id(),
            start_ns,
            dur_ns,
            ..Task::default()
        };
        let (track, model, context) = (self.track(event), args.model.id(), args.context.id());
        self.tasks.push(TracedTask { track, task, connection: connection(args), model, context });
    }

    fn add_plane_task(
        &mut self,
        event: &AscendEvent,
        args: &AscendArgs,
        (start_ns, dur_ns): (Ns, Ns),
        reading: &mut Reading,
    ) {
        /// The size of an RDMA write that only signals.
        const NOTIFY_BYTES: i64 = 4;
        let bytes = args.bytes.integer().and_then(number::size);
        let rdma_type = match (event.name.written(), args.rdma_type.written()) {
            ("RDMASend", "") if bytes > Some(NOTIFY_BYTES) => "RDMA_SEND_PAYLOAD",
            ("RDMASend", "") => "RDMA_SEND_NOTIFY",
            (_, recorded) => recorded,
        };
        let task = CommTask {
            name: reading.intern(&event.name.text()),
            peer: args.destination.id(),
            link: reading.intern(args.link.written()),
            transport: reading.intern(args.transport.written()),
            rdma_type: reading.intern(rdma_type),
            bytes,
            start_ns,
            dur_ns,
            ..CommTask::default()
        };
        let track = self.track(event);
        self.plane_tasks.push(PlaneTask { track, task, source: args.source.id() });
    }

    fn add_unplaced(
        &mut self,
        event: &AscendEvent,
        args: &AscendArgs,
        (start_ns, dur_ns): (Ns, Ns),
        reading: &mut Reading,
    ) {
        let flag = |value: Scalar| work::yes_or_no(value.written()).or(value.integer().map(|bit| bit != 0));
        let track = self.track(event);
        self.unplaced.push(UnplacedSpan {
            track,
            name: reading.intern(&event.name.text()),
            start_ns,
            dur_ns,
            connection: connection(args),
            model: args.model.id(),
            data_type: reading.intern(args.data_type.written()),
            algorithm: reading.intern(args.alg_type.written()),
            elements: args.count.integer().and_then(number::size),
            group_size: args.rank_size.id().filter(|&size| size > 0),
            relay: flag(args.relay),
            retry: flag(args.retry),
        });
    }
}
