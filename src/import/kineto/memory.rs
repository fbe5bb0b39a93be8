//! The `[memory]` events of PyTorch's caching allocator.

use rustc_hash::FxHashMap;

use super::event::KinetoArgs;
use crate::import::number;
use crate::model::{Allocation, Detail, MemorySample, Ns, Sym};

/// The component that the allocator's samples are listed under.
pub const POOL: &str = "PyTorch";

#[derive(Clone, Copy)]
pub struct MemoryEvent {
    pub device: u32,
    pub thread: u32,
    pub time_ns: Ns,
    /// Negative for a release.
    bytes: i64,
    address: i64,
    allocated_bytes: Option<i64>,
    reserved_bytes: Option<i64>,
}

impl MemoryEvent {
    /// None for the host's memory, and in 2021, when neither addresses nor totals were written.
    pub fn on_device(thread: u32, time_ns: Ns, args: &KinetoArgs) -> Option<MemoryEvent> {
        Some(MemoryEvent {
            device: args.memory_device.id()?,
            thread,
            time_ns,
            bytes: args.memory_bytes.integer()?,
            address: args.address.integer()?,
            allocated_bytes: args.total_allocated.integer().and_then(number::size),
            reserved_bytes: args.total_reserved.integer().and_then(number::size),
        })
    }
}

/// `events` are those of one device in time order, each with the operator that caused it.
pub fn add(detail: &mut Detail, pool: Sym, events: impl Iterator<Item = (MemoryEvent, Sym)>) {
    let (allocations, mut alive) = (&mut detail.allocations, FxHashMap::default());
    for (event, name) in events {
        let MemoryEvent { time_ns, allocated_bytes, reserved_bytes, .. } = event;
        let sample =
            MemorySample { component: pool, start_ns: time_ns, allocated_bytes, reserved_bytes, ..Default::default() };
        detail.memory.push(sample);
        if event.bytes > 0 {
            alive.insert(event.address, allocations.len());
            allocations.push(Allocation {
                name,
                bytes: event.bytes,
                start_ns: Some(time_ns),
                end_ns: None,
                total_allocated_bytes: allocated_bytes,
                total_reserved_bytes: reserved_bytes,
            });
        } else if let Some(row) = alive.remove(&event.address) {
            allocations.end_ns[row] = Some(time_ns);
        } else {
            allocations.push(Allocation {
                bytes: event.bytes.saturating_abs(),
                end_ns: Some(time_ns),
                ..Default::default()
            });
        }
    }
}
