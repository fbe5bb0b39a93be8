//! Windows over tables and kept results, and the forms in which rows leave.

use std::sync::Arc;

use npulens::model::{Cell, Kind};
use npulens::sql::{Arrangement, ColumnFilter, FilterOp, Heading, QueryError, Rows, View};
use serde_json::json;

use super::fixture::{Job, session};
use super::oracle::Oracle;
use crate::support::EPOCH;

fn showing(columns: &[&str]) -> Arrangement {
    Arrangement { columns: columns.iter().map(|&name| name.to_owned()).collect(), ..Arrangement::default() }
}

fn filter(column: &str, op: FilterOp, value: &str) -> Vec<ColumnFilter> {
    vec![ColumnFilter { column: column.to_owned(), op, value: value.to_owned() }]
}

/// Reads the kernels in windows of 7 and compares them with SQLite's rows for `clauses`.
#[track_caller]
fn assert_pages_as(job: &Job, arrangement: &Arrangement, clauses: &str) {
    let view = job.view("kernels", arrangement).unwrap();
    let windows = (0..view.len()).step_by(7).flat_map(|start| view.window(job, start, 7).unwrap().rows);
    let rows = Rows { columns: view.columns(), rows: windows.collect() };
    assert!(!rows.is_empty(), "{clauses}");
    let sql = format!("SELECT {} FROM kernels {clauses}", arrangement.columns.join(", "));
    assert_eq!(Oracle::of(job).difference(&sql, &rows, true), None);
}

#[test]
fn every_type_sorts_with_nulls_last_and_stable_ties() {
    let job = Job::new(2, 20);
    for column in ["name", "step", "aiv_time_us", "hf32", "start_ns", "rank"] {
        for (descending, word) in [(false, "ASC"), (true, "DESC")] {
            let sorted = Arrangement { sort: Some(column.to_owned()), descending, ..showing(&["rank", "task"]) };
            assert_pages_as(&job, &sorted, &format!("ORDER BY {column} {word} NULLS LAST, rank, task"));
        }
    }
}

#[test]
fn filters_read_their_value_as_the_columns_type() {
    let job = Job::new(2, 20);
    for (filters, condition) in [
        (filter("blocks", FilterOp::Gt, " 2.5"), "blocks > 2.5"),
        (filter("dur_us", FilterOp::Le, "2"), "dur_us <= 2"),
        (filter("name", FilterOp::Eq, "Add"), "name = 'Add'"),
        (filter("name", FilterOp::Contains, "%"), "INSTR(name, '%')"),
        (filter("hf32", FilterOp::Ne, "TRUE"), "NOT hf32"),
        ([filter("step", FilterOp::Ge, "0"), filter("step", FilterOp::Lt, "2")].concat(), "step IN (0, 1)"),
    ] {
        assert_pages_as(&job, &Arrangement { filters, ..showing(&["rank", "task"]) }, &format!("WHERE {condition}"));
    }
    let nonsense = Arrangement { filters: filter("dur_us", FilterOp::Gt, "long"), ..Arrangement::default() };
    assert!(matches!(job.view("kernels", &nonsense), Err(QueryError::Refused(text)) if text.en.contains("dur_us")));
}

#[test]
fn each_word_of_a_search_is_in_some_shown_column() {
    let search = Arrangement { search: " MUL 3 ".to_owned(), ..showing(&["rank", "name", "op_type"]) };
    assert_pages_as(&Job::new(2, 20), &search, "WHERE rank = 3 AND (name LIKE '%mul%' OR op_type LIKE '%mul%')");
}

#[test]
fn a_view_fetches_only_the_ranks_that_it_shows() {
    let job = Job::new(2, 20);
    job.view("kernels", &Arrangement { filters: filter("rank", FilterOp::Eq, "1"), ..showing(&[]) }).unwrap();
    assert_eq!(job.fetched.take(), [1]);
    let view = job.view("kernels", &showing(&[])).unwrap();
    job.fetched.take();
    assert_eq!(view.window(&job, 50, 100).unwrap().len(), 10);
    assert!(view.window(&job, usize::MAX, usize::MAX).unwrap().is_empty());
    assert_eq!(job.fetched.take(), [3]);
    assert!(matches!(View::of_table(&job, "kernels", &showing(&[]), &|| true), Err(QueryError::Cancelled)));
}

#[test]
fn a_view_of_rows_that_are_gone_is_an_error() {
    let view = Job::new(2, 20).view("kernels", &showing(&[])).unwrap();
    assert!(matches!(view.window(&Job::new(2, 5), 0, 10), Err(QueryError::Unreadable(_))));
}

#[test]
fn a_kept_result_sorts_and_downloads() {
    let session = session(5);
    let rows = Arc::new(session.query("SELECT rank, COUNT(*) AS n FROM kernels GROUP BY rank").unwrap());
    let sorted = Arrangement { sort: Some("rank".to_owned()), descending: true, ..Arrangement::default() };
    let view = session.view_rows(rows, &sorted, &|| false).unwrap();
    assert_eq!(session.window(&view, 1, 1).unwrap().get(0, "rank"), Some(&Cell::Int(1)));
    let mut csv = Vec::new();
    session.write_view_csv(&view, &mut csv).unwrap();
    assert_eq!(String::from_utf8(csv).unwrap(), "rank,n\n3,5\n1,5\n0,5\n");
}

fn one_row(cells: Vec<(&str, Kind, Cell<'static>)>) -> Rows {
    let columns = cells.iter().map(|&(name, kind, _)| Heading { name: name.to_owned(), kind }).collect();
    Rows { columns, rows: vec![cells.into_iter().map(|(_, _, cell)| cell).collect()] }
}

#[test]
fn csv_keeps_formulas_as_text_and_numbers_as_numbers() {
    let texts = ["=cmd|' /C calc'!A0", "+1", "-x", "@SUM(1)", " =1", "a,\"b\"\nc"];
    let mut cells: Vec<_> = texts.map(|text| ("t", Kind::Text, Cell::Text(text.into()))).into();
    cells.extend([
        ("-n", Kind::Int, Cell::Int(-3)),
        ("f", Kind::Float, Cell::Float(-0.5)),
        ("z", Kind::Int, Cell::Null),
    ]);
    let mut csv = Vec::new();
    one_row(cells).write_csv(&mut csv).unwrap();
    let expected = "t,t,t,t,t,t,'-n,f,z\n'=cmd|' /C calc'!A0,'+1,'-x,'@SUM(1),' =1,\"a,\"\"b\"\"\nc\",-3,-0.5,\n";
    assert_eq!(String::from_utf8(csv).unwrap(), expected);
}

#[test]
fn large_integers_stay_exact() {
    let rows = one_row(vec![("t", Kind::Int, Cell::Int(EPOCH)), ("t", Kind::Int, Cell::Int((1 << 53) - 1))]);
    let for_javascript = serde_json::to_value(&rows).unwrap();
    assert_eq!(for_javascript["rows"], json!([["1767225600000000001", 9_007_199_254_740_991i64]]));
    let mut objects = Vec::new();
    rows.write_json(&mut objects).unwrap();
    let objects: serde_json::Value = serde_json::from_slice(&objects).unwrap();
    assert_eq!(objects, json!([{"t": EPOCH, "t_2": 9_007_199_254_740_991i64}]));
}
