//! Device memory.

use super::{Ns, Sym, table};

table! {
    /// One reading of a component's device memory.
    MemorySample in MemorySamples {
        /// `PTA` (the framework's pool), `GE`, `APP` (the whole process), `Device`, or a CANN module such as `HCCL`.
        component: Sym as Term,
        /// Whether the component is a CANN module's share of the process.
        is_module: bool,
        /// When it was read.
        start_ns: Ns,
        /// Held by tensors.
        allocated_bytes: Option<i64> => allocated_mb / 1e6,
        /// Taken from the device.
        reserved_bytes: Option<i64> => reserved_mb / 1e6,
        /// Allocated, or freed but still in use by a stream.
        active_bytes: Option<i64> => active_mb / 1e6,
    }
}

table! {
    /// One allocation of device memory.
    Allocation in Allocations {
        /// The operator that asked for it.
        name: Sym as Name,
        /// Its size.
        bytes: i64 => size_kb / 1024.0,
        /// When it was allocated; NULL if before the capture.
        start_ns: Option<Ns>,
        /// When it was released; NULL if it outlived the capture.
        end_ns: Option<Ns>,
        /// The pool's allocated total just after it.
        total_allocated_bytes: Option<i64> => total_allocated_mb / 1e6,
        /// The pool's reserved total just after it.
        total_reserved_bytes: Option<i64> => total_reserved_mb / 1e6,
    }
}

/// The `op_name` of the row that gives a static graph's allocated total.
pub const STATIC_TOTAL: &str = "TOTAL";
/// The `node_end` of a block that lives until its graph ends.
pub const UNTIL_GRAPH_END: i64 = u32::MAX as i64;

table! {
    /// One memory block of a static graph, or the graph's `TOTAL`, which is never to be added to its blocks.
    StaticBlock in StaticBlocks {
        /// The operator that owns the block, or `TOTAL`.
        op_name: Sym as Name,
        /// `0` for a plain static graph, else the root node of the subgraph.
        model_name: Sym as Name,
        /// The graph.
        graph_id: u32,
        /// The first node at which the block is alive, as a position in the execution order.
        node_start: i64,
        /// The last such node; 4294967295 means until the graph ends.
        node_end: i64,
        /// The block's size.
        bytes: i64 => size_kb / 1024.0,
        /// The graph's allocated total as the block's raw record has it.
        total_bytes: Option<i64> => total_kb / 1024.0,
    }
}
