//! Compares the tables of two sessions, whatever the order of their rows.

use itertools::Itertools;
use npulens::Session;
use npulens::model::*;

/// Text files round counters to three decimals.
const COUNTER_TOLERANCE: f64 = 0.001;

fn rows(table: &dyn Columns, columns: &[Column], rank: &Rank, detail: &Detail, skipped: &[&str]) -> Vec<String> {
    let cell = |row, (position, column): (usize, &Column)| match table.cell(position, row, &rank.strings) {
        // Host calls are numbered in the order in which they were read.
        Cell::Int(id) if matches!(column.name, "launch_id" | "operator_id") => {
            let call = detail.host_calls.get(id as usize);
            format!("{}={}@{}", column.name, &rank.strings[call.name], call.start_ns)
        }
        Cell::Float(value) => format!("{}={value:.3}", column.name),
        cell => format!("{}={cell:?}", column.name),
    };
    let compared = || columns.iter().enumerate().filter(|(_, column)| !skipped.contains(&column.name));
    (0..table.rows()).map(|row| compared().map(|column| cell(row, column)).join(" ")).sorted().collect()
}

fn tables<'a>(rank: &'a Rank, detail: &'a Detail) -> [(&'static str, &'a dyn Columns, &'static [Column]); 11] {
    [
        ("kernels", &detail.kernels, Kernels::COLUMNS),
        ("collectives", &rank.collectives, Collectives::COLUMNS),
        ("steps", &rank.steps, Steps::COLUMNS),
        ("links", &rank.links, Links::COLUMNS),
        ("packets", &rank.packets, Packets::COLUMNS),
        ("tasks", &detail.tasks, Tasks::COLUMNS),
        ("comm_tasks", &detail.comm_tasks, CommTasks::COLUMNS),
        ("host_calls", &detail.host_calls, HostCalls::COLUMNS),
        ("memory", &detail.memory, MemorySamples::COLUMNS),
        ("allocations", &detail.allocations, Allocations::COLUMNS),
        ("static_memory", &rank.static_memory, StaticBlocks::COLUMNS),
    ]
}

/// `skipped` holds whole tables (`tasks`) and single columns (`kernels.task`).
#[track_caller]
pub fn assert_same_tables(expected: &Session, actual: &Session, skipped: &[&str]) {
    let ids = |session: &Session| session.job().ranks.iter().map(|rank| rank.id).collect_vec();
    assert_eq!(ids(expected), ids(actual));
    let mut differences = Vec::new();
    for (left, right) in expected.job().ranks.iter().zip(&actual.job().ranks) {
        let (left_detail, right_detail) = (expected.detail(left.id).unwrap(), actual.detail(right.id).unwrap());
        for ((name, ours, columns), (_, theirs, _)) in
            tables(left, &left_detail).into_iter().zip(tables(right, &right_detail))
        {
            let own = skipped
                .iter()
                .chain(&["host_calls.id"])
                .filter_map(|entry| entry.strip_prefix(name)?.strip_prefix('.'));
            let own = own.collect_vec();
            let (ours, theirs) =
                (rows(ours, columns, left, &left_detail, &own), rows(theirs, columns, right, &right_detail, &own));
            if ours != theirs && !skipped.contains(&name) {
                let only = |one: &[String], other: &[String]| {
                    one.iter().find(|row| other.binary_search(row).is_err()).cloned()
                };
                let (missing, extra) = (only(&ours, &theirs), only(&theirs, &ours));
                let counts = (ours.len(), theirs.len());
                differences.push(format!("{name} of rank {}, {counts:?} rows\n - {missing:?}\n + {extra:?}", left.id));
            }
        }
        assert!(differences.is_empty(), "{}", differences.join("\n").replace('\\', ""));
        assert_same_counters(&left_detail, &right_detail);
    }
}

fn assert_same_counters(expected: &Detail, actual: &Detail) {
    for (position, header) in expected.counters.headers.iter().enumerate() {
        let other = actual.counters.position(&Counters::column_name(header));
        for (left, right) in expected.kernels.counter_row.iter().zip(&actual.kernels.counter_row) {
            let values =
                (expected.counters.get(position, *left), other.and_then(|other| actual.counters.get(other, *right)));
            let close = values.0.zip(values.1).is_some_and(|(left, right)| (left - right).abs() <= COUNTER_TOLERANCE);
            assert!(close || values == (None, None), "{header}: {values:?}");
        }
    }
}
