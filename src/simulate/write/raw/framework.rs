//! What PyTorch records: operators, the launch queue, Python frames, collector pauses and allocations.

use indexmap::IndexSet;
use itertools::Itertools;

use super::{Clock, Series};
use crate::import::raw::records::*;
use crate::model::{HostCall, Layer, Ns, Profile};

/// The tags of a record's inner fields.
const OPERATOR_NAME: u16 = 2;
const OPERATOR_SHAPES: u16 = 4;
const OPERATOR_STACK: u16 = 8;
const NAME: u16 = 1;

const ENQUEUE_START: u64 = 0;
const DEQUEUE_START: u64 = 2;
const NPU: u8 = 20;
const CACHING_COMPONENT: u8 = 0;
const INNER_ALLOCATOR: u8 = 0;
const STREAM_POINTER: i64 = 0x5500_0000;
const ALLOCATE: u8 = 0;
const FREE: u8 = 1;
const BLOCK_FREE: u8 = 2;
const FIRST_ADDRESS: i64 = 0x1200_0000_0000;
const ADDRESS_STEP: i64 = 512;

struct Writer<'a> {
    profile: &'a Profile,
    clock: Clock,
    pid: u64,
    series: Series,
}

pub fn records(profile: &Profile, clock: Clock, pid: u64) -> Series {
    let mut writer = Writer { profile, clock, pid, series: Series::default() };
    let mut correlation_id = 0;
    for call in profile.detail.host_calls.iter() {
        match call.layer {
            Layer::Framework => writer.operator(&call),
            Layer::Enqueue => {
                correlation_id += 1;
                writer.queue_marks(&call, ENQUEUE_START, [0, correlation_id]);
            }
            Layer::Dequeue => writer.queue_marks(&call, DEQUEUE_START, [correlation_id; 2]),
            Layer::Gc => {
                let [start, end] = writer.ticks(&call);
                writer.series.add("torch.gc_record", &GcRecord { pid, start, end });
            }
            _ => {}
        }
    }
    writer.python_frames();
    writer.allocations();
    writer.series
}

fn append_field(bytes: &mut Vec<u8>, tag: u16, value: &[u8]) {
    TlvHead { tag, len: value.len() as u32 }.append_to(bytes);
    bytes.extend(value);
}

fn bytes_of(record: &impl Record) -> Vec<u8> {
    let mut bytes = Vec::new();
    record.append_to(&mut bytes);
    bytes
}

impl Writer<'_> {
    fn operator(&mut self, call: &HostCall) {
        let strings = &self.profile.rank.strings;
        let ([start, end], thread) = (self.ticks(call).map(|ticks| ticks as i64), call.thread.into());
        let threads = OpRange { start_thread: thread, end_thread: thread, ..OpRange::default() };
        let mut value = bytes_of(&OpRange { start, end, sequence_number: -1, pid: self.pid, ..threads });
        // Its scope, and that it is not asynchronous.
        value.extend([0, 0]);
        let stack = strings[call.stack].replace('\n', ";");
        let fields = [
            (OPERATOR_NAME, &strings[call.name]),
            (OPERATOR_SHAPES, &strings[call.input_shapes]),
            (OPERATOR_STACK, &stack),
        ];
        for (tag, text) in fields.into_iter().filter(|(_, text)| !text.is_empty()) {
            append_field(&mut value, tag, text.as_bytes());
        }
        self.add("torch.op_range", &value);
    }

    fn queue_marks(&mut self, call: &HostCall, start_category: u64, correlation_ids: [u64; 2]) {
        for (time, category, correlation_id) in itertools::izip!(self.ticks(call), start_category.., correlation_ids) {
            let (time, thread) = (time as i64, call.thread.into());
            let mut value = bytes_of(&OpMark { time, category, correlation_id, thread, pid: self.pid });
            append_field(&mut value, NAME, self.profile.rank.strings[call.name].as_bytes());
            self.add("torch.op_mark", &value);
        }
    }

    /// The frames around one operator are recorded together, outermost first.
    fn python_frames(&mut self) {
        let Profile { rank, detail } = self.profile;
        let mut names = IndexSet::new();
        for (_, frames) in
            detail.host_calls.iter().chunk_by(|call| call.layer == Layer::Python).into_iter().filter(|run| run.0)
        {
            let frames = frames.collect_vec();
            let (calls, returns) = (frames.iter().map(|frame| (frame, 0)), frames.iter().rev().map(|frame| (frame, 1)));
            for (frame, event) in calls.chain(returns) {
                let (time, key) = (self.ticks(frame)[usize::from(event)], names.insert_full(frame.name).0 as u64 + 1);
                let record = PythonEvent { time, thread: frame.thread.into(), pid: self.pid, key, event };
                self.series.add("torch.python_tracer_func", &record);
            }
        }
        for (name, key) in names.into_iter().zip(1u64..) {
            let mut value = key.to_le_bytes().to_vec();
            append_field(&mut value, NAME, rank.strings[name].as_bytes());
            self.add("torch.python_tracer_hash", &value);
        }
    }

    fn allocations(&mut self) {
        let Profile { rank, detail } = self.profile;
        let changes = detail.allocations.iter().zip(0..).flat_map(|(allocation, row)| {
            let (address, size) = (FIRST_ADDRESS + ADDRESS_STEP * row, allocation.bytes);
            let (start, end) = (allocation.start_ns, allocation.end_ns);
            [(start, ALLOCATE, address, size), (end, FREE, address, -size), (end, BLOCK_FREE, address, -size)]
        });
        // The pool is sampled at each change.
        let samples = detail.memory.iter().filter(|sample| sample.allocated_bytes.is_some());
        for ((_, action, ptr, size), sample) in changes.filter(|change| change.0.is_some()).sorted().zip(samples) {
            let time = self.clock.host_ticks(sample.start_ns) as i64;
            let [total_allocated, total_reserved, total_active] =
                [sample.allocated_bytes, sample.reserved_bytes, sample.active_bytes].map(Option::unwrap_or_default);
            let mut value = bytes_of(&MemoryUsage { ptr, time, size, total_allocated, total_reserved });
            value.extend([total_active, STREAM_POINTER].map(i64::to_le_bytes).as_flattened());
            value.extend([NPU, rank.meta.device.unwrap_or(0) as u8, CACHING_COMPONENT, action, INNER_ALLOCATOR]);
            // The main thread has the process's id.
            value.extend([self.pid, self.pid].map(u64::to_le_bytes).as_flattened());
            self.add("torch.memory_usage", &value);
        }
    }

    fn add(&mut self, file: &'static str, value: &[u8]) {
        append_field(self.series.bytes(file), NAME, value);
    }

    fn ticks(&self, call: &HostCall) -> [u64; 2] {
        [call.start_ns, call.start_ns + call.dur_ns].map(|time: Ns| self.clock.host_ticks(time))
    }
}
