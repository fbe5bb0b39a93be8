//! Steps and links against the vendor's cluster results, and those results as input.

use std::collections::BTreeMap;

use npulens::Session;
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::samples::*;
use crate::support::*;

/// By rank: computing, exposed communication, overlapped, communication and free, in µs.
type Steps = BTreeMap<u32, [f64; 5]>;
/// By group, sender and receiver: MB and ms.
type Links = BTreeMap<(u64, u32, u32), (f64, f64)>;

fn from_text(folder: &str) -> (Steps, Links) {
    let expected = corpus(folder).join("expected");
    let rows = csv_rows(&expected.join("cluster_step_trace_time.csv"));
    let columns = ["Computing", "Communication(Not Overlapped)", "Overlapped", "Communication", "Free"];
    let ranks = rows.iter().filter(|row| row["Type"] == "rank");
    let steps = ranks.map(|row| (row["Index"].parse().unwrap(), columns.map(|name| row[name].parse().unwrap())));
    let matrix = std::fs::read(expected.join("cluster_communication_matrix.json"));
    let matrix: Value = matrix.map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap());
    let children = |value: &Value| value.as_object().cloned().unwrap_or_default();
    let mut links = Links::new();
    for (operator, ends) in children(&matrix).values().flat_map(children).flat_map(|(_, step)| children(&step)) {
        let Some(group) = operator.strip_prefix("Total Op Info@") else { continue };
        for (link, values) in children(&ends) {
            let (from, to) = link.split_once('-').unwrap();
            let totals = (values["Transit Size(MB)"].as_f64().unwrap(), values["Transit Time(ms)"].as_f64().unwrap());
            links.insert((group.parse().unwrap(), from.parse().unwrap(), to.parse().unwrap()), totals);
        }
    }
    (steps.collect(), links)
}

fn from_database(folder: &str) -> (Steps, Links) {
    let uri = format!("file:{}?immutable=1", corpus(folder).join("expected/cluster_analysis.db").display());
    let database =
        Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI).unwrap();
    let query =
        "SELECT CAST(\"index\" AS INT), computing, communication_not_overlapped, overlapped, communication, free
                 FROM ClusterStepTraceTime WHERE type = 'rank'";
    let step = |row: &rusqlite::Row| Ok((row.get(0)?, std::array::from_fn(|column| row.get_unwrap(column + 1))));
    let steps = database.prepare(query).unwrap().query_map([], step).unwrap().map(Result::unwrap).collect();
    let query = "SELECT group_name, CAST(src_rank AS INT), CAST(dst_rank AS INT), transit_size, transit_time
                 FROM ClusterCommunicationMatrix WHERE hccl_op_name LIKE 'Total Op Info%'";
    let link = |row: &rusqlite::Row| {
        Ok(((row.get::<_, String>(0)?.parse().unwrap(), row.get(1)?, row.get(2)?), (row.get(3)?, row.get(4)?)))
    };
    let links = database.prepare(query).map(|mut rows| rows.query_map([], link).unwrap().map(Result::unwrap).collect());
    (steps, links.unwrap_or_default())
}

fn assert_equal(session: &Session, (steps, links): &(Steps, Links)) {
    assert_eq!(session.job().ranks.len(), steps.len());
    for (&rank, expected) in steps {
        let step = session.job().rank(rank).unwrap().steps.get(0);
        let actual = [step.compute_ns, step.exposed_comm_ns, step.overlapped_ns, step.comm_ns, step.free_ns];
        actual.iter().zip(expected).for_each(|(&ns, &us)| assert_close(ns as f64 / 1e3, us, 0.002));
    }
    for (&(group, from, to), &(megabytes, milliseconds)) in links {
        let links = &session.job().rank(from).unwrap().links;
        let link = links.iter().find(|link| (link.group_id, link.peer) == (Some(group), Some(to)));
        let link = link.unwrap_or_else(|| panic!("no link {from}-{to} in {group}"));
        assert_close(link.bytes as f64 / 1e6, megabytes, 1e-5);
        assert_close(link.time_ns as f64 / 1e6, milliseconds, 1e-5);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn steps_and_links_equal_the_vendors_cluster_results() {
    let cases = [
        ("torch-pp2dp2", true),
        ("torch-dp-text-level0", false),
        ("torch-dp-text-level1", true),
        ("torch-dp-db-level0", false),
        ("torch-dp-db-level1", true),
    ];
    for (folder, has_links) in cases {
        let expected = if folder.contains("-db-") { from_database(folder) } else { from_text(folder) };
        assert_eq!(!expected.1.is_empty(), has_links, "{folder}");
        let alone =
            files_of(&corpus(folder).join("expected"), |name| name.starts_with("cluster") || name.contains("group"));
        assert_equal(&open_files(alone), &expected);
        assert_equal(&open_corpus(folder), &expected);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn links_to_absent_ranks_are_kept() {
    for folder in ["torch-dp-text-level1", "torch-dp-db-level1"] {
        assert_eq!(open_corpus(folder).job().ranks[0].links.peer_position, [0, 1, 2, 3, 4, 5, 6, 7]);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn the_analysis_database_stands_in_for_the_text_files() {
    let input = corpus("torch-pp2dp2/input");
    let text = open_files(files_of(&input, |name| name.ends_with(".json") || name == "step_trace_time.csv"));
    let database = open_files(files_of(&input, |name| name.starts_with("profiler_") || name == "analysis.db"));
    for (text, database) in text.job().ranks.iter().zip(&database.job().ranks) {
        assert_eq!(text.collectives.dur_ns, database.collectives.dur_ns);
        assert_eq!(text.collectives.sdma_bytes, database.collectives.sdma_bytes);
        assert_eq!(text.packets.transfers.iter().sum::<u32>(), database.packets.transfers.iter().sum::<u32>());
        assert_eq!(text.links.bytes, database.links.bytes);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn an_old_cluster_result_opens_alone() {
    let session = open_corpus("cluster-output");
    assert_eq!(session.job().ranks.len(), 16);
    let rank = &session.job().ranks[0];
    assert_eq!((rank.steps.compute_ns[0], rank.collectives.len()), (75_174_575, 3));
    let link = rank.links.iter().find(|link| link.peer == Some(8)).unwrap();
    assert_eq!((&rank.strings[link.transport], link.bytes), ("RDMA", 20_971_520));
}
