//! What a snapshot of PyTorch's caching allocator shows. It has no times: its clock is the count of events.
//! Sizes are as requested, unless a column says otherwise.

use super::{Sym, table};

table! {
    /// One device in a memory snapshot.
    SnapshotTotal in SnapshotTotals {
        /// The device.
        device: u32,
        /// Taken from the device when the snapshot was made.
        reserved_bytes: i64,
        /// Held by tensors then, with the allocator's rounding.
        allocated_bytes: i64,
        /// The same as it was requested.
        requested_bytes: i64,
        /// The largest free block then.
        largest_free_bytes: i64,
        /// The most that was requested and alive, blocks older than the trace included; NULL without a trace.
        peak_allocated_bytes: Option<i64>,
        /// The first event at which that was reached, from 0.
        peak_event: Option<u32>,
        /// The most that was reserved; NULL without a trace.
        peak_reserved_bytes: Option<i64>,
        /// Alive before the trace's first event.
        start_bytes: Option<i64>,
        /// The number of events in the trace.
        events: u32,
        /// The number of segments.
        segments: u32,
        /// Whether any segment is expandable.
        expandable: bool,
    }
}

table! {
    /// The last request in a memory snapshot that the allocator could not meet.
    SnapshotFailure in SnapshotFailures {
        /// The device.
        device: u32,
        /// Its event, from 0.
        event: u32,
        /// The line that asked, as `file:line`.
        source: Sym as Frames,
        /// What it asked for.
        request_bytes: i64,
        /// Free on the device, outside the pool.
        device_free_bytes: Option<i64>,
        /// Held by tensors, with the allocator's rounding.
        allocated_bytes: i64,
        /// Held by the pool.
        reserved_bytes: i64,
        /// The largest free block in the pool.
        largest_free_bytes: i64,
        /// How many requests failed in the whole trace.
        failures: u32,
        /// How many allocations succeeded after it.
        later_allocations: u32,
    }
}

table! {
    /// What one source line holds at a snapshot's peak, or without a trace when it was taken.
    SnapshotOwner in SnapshotOwners {
        /// The device.
        device: u32,
        /// The innermost line outside installed packages, as `file:line`; NULL for blocks without a stack.
        source: Sym as Frames,
        /// The bytes that it requested.
        bytes: i64,
        /// The number of blocks.
        blocks: u32,
    }
}

table! {
    /// What one source line holds over a snapshot's trace.
    SnapshotLine in SnapshotLines {
        /// The device.
        device: u32,
        /// As in `snapshot_owners`.
        source: Sym as Frames,
        /// Before the first event. A block that is freed later has lost its stack.
        start_bytes: i64,
        /// At the peak.
        peak_bytes: i64,
        /// At the last failed request; NULL if none failed.
        failure_bytes: Option<i64>,
        /// When the snapshot was taken.
        end_bytes: i64,
        /// For a line that leaks, the passes of the program in which it kept memory; else NULL.
        leak_passes: Option<u32>,
        /// What it kept in them.
        leak_bytes: Option<i64>,
    }
}

table! {
    /// What one call stack holds in a memory snapshot.
    SnapshotStack in SnapshotStacks {
        /// One frame a line, innermost first; NULL for blocks without a stack.
        stack: Sym as Frames,
        /// Which frame is the source line, from 0.
        source_frame: u32,
        /// At the peak.
        peak_bytes: i64,
        /// At the last failed request; NULL if none failed.
        failure_bytes: Option<i64>,
        /// When the snapshot was taken.
        end_bytes: i64,
    }
}

table! {
    /// The pool after one event of a snapshot. The events kept are those with the lowest and highest values.
    SnapshotPoint in SnapshotPoints {
        /// The event, from 0.
        event: u32,
        /// Requested and alive.
        allocated_bytes: i64,
        /// Taken from the device.
        reserved_bytes: i64,
    }
}
