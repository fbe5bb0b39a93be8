//! The live memory of static graphs over their execution order.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::{Rank, STATIC_TOTAL, StaticBlock, Sym, UNTIL_GRAPH_END};

/// One graph or dynamic subgraph.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    pub graph_id: u32,
    pub model_name: Sym,
    /// What the graph allocated, from its `TOTAL` row.
    pub total_bytes: Option<i64>,
    /// `(node index, live bytes)` at each node where the sum changes.
    pub curve: Vec<(i64, i64)>,
    pub peak_bytes: i64,
    /// The first node at which the peak is reached.
    pub peak_node: i64,
    /// The blocks alive there, largest first.
    pub alive_at_peak: Vec<StaticBlock>,
}

/// The rank's graphs, by id.
pub fn graphs(rank: &Rank) -> Vec<Graph> {
    let by_graph = rank.static_memory.iter().into_group_map_by(|block| (block.graph_id, block.model_name));
    let graphs = by_graph.into_iter().sorted_by_key(|&(key, _)| key).filter_map(|((graph_id, model_name), rows)| {
        let (totals, blocks): (Vec<_>, Vec<_>) =
            rows.into_iter().partition(|row| &rank.strings[row.op_name] == STATIC_TOTAL);
        let curve = live_curve(&blocks);
        let &(peak_node, peak_bytes) = curve.iter().rev().max_by_key(|&&(_, bytes)| bytes)?;
        let alive = blocks.into_iter().filter(|block| (block.node_start..=block.node_end).contains(&peak_node));
        let alive_at_peak = alive.sorted_by_key(|block| std::cmp::Reverse(block.bytes)).collect();
        let total_bytes = totals.iter().map(|row| row.bytes).max();
        Some(Graph { graph_id, model_name, total_bytes, curve, peak_bytes, peak_node, alive_at_peak })
    });
    graphs.collect()
}

/// A block is alive at both its first and its last node.
fn live_curve(blocks: &[StaticBlock]) -> Vec<(i64, i64)> {
    let mut changes: BTreeMap<i64, i64> = BTreeMap::new();
    let mut change = |node: i64, bytes: i64| {
        let sum = changes.entry(node).or_default();
        *sum = sum.saturating_add(bytes);
    };
    for block in blocks.iter().filter(|block| block.node_start <= block.node_end && block.bytes > 0) {
        change(block.node_start, block.bytes);
        if block.node_end < UNTIL_GRAPH_END {
            change(block.node_end + 1, -block.bytes);
        }
    }
    let running = changes.into_iter().scan(0_i64, |live, (node, bytes)| {
        *live = live.saturating_add(bytes);
        Some((node, *live))
    });
    running.collect()
}
