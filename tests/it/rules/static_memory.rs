use npulens::analysis::static_memory::graphs;
use npulens::model::*;

use super::{Sketch, open};
use crate::support::*;

fn with_blocks(blocks: &[(&str, i64, i64, i64)]) -> npulens::Session {
    open([Sketch::rank(0).with(|rank| {
        for &(name, node_start, node_end, bytes) in blocks {
            let (op_name, model_name) = (rank.strings.intern(name), rank.strings.intern("0"));
            let block =
                StaticBlock { op_name, model_name, graph_id: 4, node_start, node_end, bytes, total_bytes: None };
            rank.static_memory.push(block);
        }
    })])
}

#[test]
fn the_peak_counts_both_ends_of_a_life_and_never_the_total() {
    let session =
        with_blocks(&[("a", 0, UNTIL_GRAPH_END, 100), ("big", 1, 3, 800), ("c", 3, 5, 50), ("TOTAL", 0, 9, 5000)]);
    let found = finding(&session, "static-memory-peak").unwrap();
    assert_eq!(
        [found.figures["peak_bytes"], found.figures["node_index"], found.figures["graph_id"]],
        [950.0, 3.0, 4.0]
    );
    assert!(found.title.en.contains("big"));
}

#[test]
fn an_evenly_spread_peak_passes_and_no_records_skip() {
    assert_eq!(check(&with_blocks(&[("a", 0, 5, 100); 20]), "static-memory-peak").status, Status::Passed);
    assert_eq!(check(&with_blocks(&[]), "static-memory-peak").status, Status::Skipped);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn the_planted_peaks_are_found() {
    let session = open_corpus("made-static-mem");
    let found = graphs(&session.job().ranks[0]);
    let peaks: Vec<_> =
        found.iter().map(|graph| (graph.total_bytes.unwrap(), graph.peak_bytes, graph.peak_node)).collect();
    assert_eq!(peaks, [(71400992, 65109536, 5), (74027040, 65638432, 10), (54225952, 45837344, 7)]);
    assert_eq!(finding(&session, "static-memory-peak").unwrap().figures["graph_id"], 2.0);
}
