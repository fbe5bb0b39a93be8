use super::{Nature, Outcome, Rule, advice, sql_literal};
use crate::analysis::Job;
use crate::analysis::static_memory::{Graph, graphs};
use crate::model::{Finding, Rank, STATIC_TOTAL, Severity, figures, format_bytes, format_percent};
use crate::text;

/// A block that holds this share of the peak is worth changing on its own.
const DOMINANT_SHARE: f64 = 0.1;

pub const RULE: Rule = Rule {
    id: "static-memory-peak",
    name: || text!("Static graph memory", "静态图内存峰值"),
    test: || {
        format!(
            "In the static graph with the highest sum of live blocks, one block holds at least {} of that peak. A block \
             is alive from its first node to its last, both included; `TOTAL` rows are not blocks. Always low.",
            format_percent(DOMINANT_SHARE)
        )
    },
    why: "One large block that is alive at the peak decides how much memory the graph needs.",
    example: "A workspace of 3 GB is alive at a peak of 8 GB.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let all: Vec<(&Rank, Graph)> =
        job.ranks.iter().flat_map(|rank| graphs(rank).into_iter().map(move |graph| (rank, graph))).collect();
    let highest = all.iter().rev().max_by_key(|(_, graph)| graph.peak_bytes);
    let Some((rank, graph, largest)) =
        highest.and_then(|(rank, graph)| Some((rank, graph, graph.alive_at_peak.first()?)))
    else {
        return Outcome::skipped(text!(
            "There are no static-graph memory records. Profile a graph-mode job with profile_memory=True.",
            "没有静态图内存数据。请对图模式任务设置 profile_memory=True 后采集。"
        ));
    };
    let Graph { graph_id, peak_node, peak_bytes, .. } = *graph;
    let (alive, largest_share) = (graph.alive_at_peak.len(), largest.bytes as f64 / peak_bytes as f64);
    let figures = figures([
        ("peak_bytes", peak_bytes as f64),
        ("node_index", peak_node as f64),
        ("graph_id", graph_id.into()),
        ("blocks", alive as f64),
        ("largest_block_ratio", largest_share),
    ]);
    let (peak, share) = (format_bytes(peak_bytes as f64), format_percent(largest_share));
    if largest_share < DOMINANT_SHARE {
        let reason = text!(
            "Graph {graph_id} peaks at {peak} at node {peak_node}, spread over {alive} blocks of at most {share} each.",
            "图 {graph_id} 在节点 {peak_node} 达到峰值 {peak}，分散在 {alive} 个内存块中，单块最多占 {share}。"
        );
        return Outcome::passed(reason, figures);
    }
    let mut ranks: Vec<u32> =
        all.iter().filter(|(_, other)| other.peak_bytes == peak_bytes).map(|(rank, _)| rank.id).collect();
    ranks.dedup();
    let (owner, size) = (&rank.strings[largest.op_name], format_bytes(largest.bytes as f64));
    let same_model =
        rank.strings.get(graph.model_name).map_or("IS NULL".into(), |name| format!("= {}", sql_literal(name)));
    Outcome::fired(Finding {
        severity: Severity::Low,
        ranks,
        figures,
        title: text!(
            "Graph {graph_id} peaks at {peak} at node {peak_node}, and {owner} holds {share} of it",
            "图 {graph_id} 的内存在节点 {peak_node} 达到峰值 {peak}，其中 {share} 属于 {owner}"
        ),
        advice: text!(
            "Of the {alive} blocks alive at the peak, this one of {size} is the largest. That matters if memory limits the batch size.",
            "峰值时共有 {alive} 个内存块存活，其中该块最大（{size}）。若显存限制了 batch size，可从这里入手。"
        )
        .then(advice::actions(job, &[advice::RECOMPUTE_ACTIVATIONS, advice::SHRINK_PEAK_OPERATORS])),
        evidence: format!(
            "SELECT op_name, node_start, node_end, size_kb\nFROM static_memory\nWHERE rank = {} AND graph_id = {graph_id} \
             AND model_name {same_model} AND op_name <> '{STATIC_TOTAL}'\n  AND node_start <= {peak_node} AND node_end >= \
             {peak_node}\nORDER BY size_kb DESC",
            rank.id
        ),
        ..Finding::default()
    })
}
