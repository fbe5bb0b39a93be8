//! The Memory view: every rank's peak, and one rank's snapshot, pools and static graphs.

use serde::Serialize;

use super::{MemoryView, SnapshotView};
use crate::Session;
use crate::analysis::static_memory::{self, Graph};
use crate::model::Rank;

/// How many of the blocks alive at a graph's peak are named.
const NAMED_BLOCKS: usize = 10;

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct RankMemory<'a> {
    pub rank: u32,
    /// Of all ranks that have one.
    pub peaks: Vec<RankPeak>,
    pub snapshot: Option<SnapshotView<'a>>,
    pub pools: Option<MemoryView>,
    /// By falling peak.
    pub graphs: Vec<GraphMemory<'a>>,
}

/// The most that a rank's tensors held, and that its pool or else its process took.
#[derive(Debug, PartialEq, Serialize, ts_rs::TS)]
pub struct RankPeak {
    pub rank: u32,
    pub allocated_bytes: Option<f64>,
    pub reserved_bytes: Option<f64>,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct GraphMemory<'a> {
    pub graph_id: u32,
    pub model_name: &'a str,
    pub total_bytes: Option<f64>,
    /// Node index and live bytes, wherever the sum changes.
    pub curve: Vec<(f64, f64)>,
    pub peak: (f64, f64),
    pub blocks_at_peak: usize,
    /// The largest of them: operator and bytes.
    pub largest: Vec<(&'a str, f64)>,
}

impl Session {
    /// For `rank`, or else the first that has memory data.
    pub fn rank_memory(&self, rank: Option<u32>) -> Option<RankMemory<'_>> {
        let rank =
            self.shown_rank(rank, |rank| peak(rank).is_some() || !rank.digest.device.memory.components.is_empty())?;
        let mut graphs = static_memory::graphs(rank);
        graphs.sort_by_key(|graph| std::cmp::Reverse(graph.peak_bytes));
        let graphs = graphs.iter().map(|graph| graph_memory(rank, graph)).collect();
        let (peaks, snapshot) = (self.job().ranks.iter().filter_map(peak).collect(), self.snapshot_view(rank));
        Some(RankMemory { rank: rank.id, peaks, snapshot, pools: self.memory_view(rank.id), graphs })
    }
}

fn peak(rank: &Rank) -> Option<RankPeak> {
    let memory = &rank.digest.device.memory;
    let of_pool = memory.pool.map(|pool| (Some(pool.peak_allocated_bytes), pool.peak_reserved_bytes));
    let of_snapshot = rank.snapshots.iter().next().map(|it| {
        (it.peak_allocated_bytes.or(Some(it.requested_bytes)), it.peak_reserved_bytes.or(Some(it.reserved_bytes)))
    });
    let (allocated, reserved) = of_pool.max(of_snapshot).unwrap_or_else(|| {
        (static_memory::graphs(rank).iter().map(|graph| graph.peak_bytes).max(), memory.process_bytes)
    });
    let [allocated_bytes, reserved_bytes] = [allocated, reserved].map(|bytes| bytes.map(|bytes| bytes as f64));
    allocated.or(reserved).map(|_| RankPeak { rank: rank.id, allocated_bytes, reserved_bytes })
}

fn graph_memory<'a>(rank: &'a Rank, graph: &Graph) -> GraphMemory<'a> {
    let largest = graph.alive_at_peak.iter().take(NAMED_BLOCKS);
    GraphMemory {
        graph_id: graph.graph_id,
        model_name: &rank.strings[graph.model_name],
        total_bytes: graph.total_bytes.map(|bytes| bytes as f64),
        curve: graph.curve.iter().map(|&(node, bytes)| (node as f64, bytes as f64)).collect(),
        peak: (graph.peak_node as f64, graph.peak_bytes as f64),
        blocks_at_peak: graph.alive_at_peak.len(),
        largest: largest.map(|block| (&rank.strings[block.op_name], block.bytes as f64)).collect(),
    }
}
