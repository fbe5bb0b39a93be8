//! The Memory view: one rank's pools over time, and its static graphs over their nodes.

use serde::Serialize;

use super::MemoryView;
use crate::Session;
use crate::analysis::static_memory::{self, Graph};
use crate::model::Rank;

/// How many of the blocks alive at a graph's peak are named.
const NAMED_BLOCKS: usize = 10;

#[derive(Debug, Serialize)]
pub struct RankMemory<'a> {
    pub rank: u32,
    pub pools: Option<MemoryView>,
    /// By falling peak.
    pub graphs: Vec<GraphMemory<'a>>,
}

#[derive(Debug, Serialize)]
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
            self.shown_rank(rank, |rank| !rank.static_memory.is_empty() || self.memory_view(rank.id).is_some())?;
        let mut graphs = static_memory::graphs(rank);
        graphs.sort_by_key(|graph| std::cmp::Reverse(graph.peak_bytes));
        let graphs = graphs.iter().map(|graph| graph_memory(rank, graph)).collect();
        Some(RankMemory { rank: rank.id, pools: self.memory_view(rank.id), graphs })
    }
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
