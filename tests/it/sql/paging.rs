//! Windows over tables and kept results, and the forms in which rows leave.

use std::sync::Arc;

use itertools::Itertools;
use npulens::model::{Cell, Kind};
use npulens::paging::{Arrangement, Condition, ConditionOp, PagedTable, SearchWord, Sort};
use npulens::sql::{self, Heading, QueryError, Rows};
use serde_json::json;

use super::fixture::{Job, session};
use super::oracle::Oracle;
use crate::support::EPOCH;

/// The position of a column of `kernels`.
fn position(column: &str) -> usize {
    let kernels = sql::schema(&Job::new(2, 1)).into_iter().find(|table| table.name == "kernels").unwrap();
    kernels.columns.iter().position(|it| it.name == column).unwrap()
}

fn showing(columns: &[&str]) -> Arrangement {
    Arrangement { columns: columns.iter().copied().map(position).collect(), ..Arrangement::default() }
}

fn condition(column: &str, op: ConditionOp, value: Option<&str>) -> Vec<Condition> {
    vec![Condition { column: position(column), op, value: value.map(str::to_owned) }]
}

/// Reads the kernels in windows of 7 and compares them with SQLite's rows for `clauses`.
#[track_caller]
fn assert_pages_as(job: &Job, arrangement: &Arrangement, clauses: &str) {
    let view = job.view("kernels", arrangement).unwrap();
    let windows = (0..view.len()).step_by(7).flat_map(|start| view.window(job, start, 7).unwrap().rows);
    let rows = Rows { columns: view.columns(), rows: windows.collect() };
    assert!(!rows.is_empty(), "{clauses}");
    let sql = format!("SELECT {} FROM kernels {clauses}", rows.columns.iter().map(|it| &it.name).join(", "));
    assert_eq!(Oracle::of(job).difference(&sql, &rows, true), None);
}

#[test]
fn every_type_sorts_with_nulls_last_and_stable_ties() {
    let job = Job::new(2, 20);
    for column in ["name", "step", "aiv_time_us", "hf32", "start_ns", "rank"] {
        for (descending, word) in [(false, "ASC"), (true, "DESC")] {
            let sort = Some(Sort { column: position(column), descending });
            let sorted = Arrangement { sort, ..showing(&["rank", "task"]) };
            assert_pages_as(&job, &sorted, &format!("ORDER BY {column} {word} NULLS LAST, rank, task"));
        }
    }
}

#[test]
fn conditions_read_their_value_as_the_columns_type() {
    use ConditionOp::*;
    let job = Job::new(2, 20);
    for (conditions, clause) in [
        (condition("blocks", Gt, Some("2.5")), "blocks > 2.5"),
        (condition("dur_us", Le, Some("2")), "dur_us <= 2"),
        (condition("name", Eq, Some("aDD")), "LOWER(name) = 'add'"),
        (condition("name", Ne, Some("aDD")), "LOWER(name) != 'add'"),
        (condition("name", Contains, Some("%")), "INSTR(name, '%')"),
        (condition("step", Eq, None), "step IS NULL"),
        (condition("step", Ne, None), "step IS NOT NULL"),
        (condition("hf32", Ne, Some("true")), "NOT hf32"),
        ([condition("step", Ge, Some("0")), condition("step", Lt, Some("2"))].concat(), "step IN (0, 1)"),
    ] {
        assert_pages_as(&job, &Arrangement { conditions, ..showing(&["rank", "task"]) }, &format!("WHERE {clause}"));
    }
    let nonsense = Arrangement { conditions: condition("dur_us", Gt, Some("long")), ..Arrangement::default() };
    assert!(matches!(job.view("kernels", &nonsense), Err(QueryError::Refused(text)) if text.en.contains("dur_us")));
    let beyond = Arrangement { columns: vec![999], ..Arrangement::default() };
    assert!(matches!(job.view("kernels", &beyond), Err(QueryError::Refused(_))));
}

#[test]
fn each_word_of_a_search_is_in_some_shown_column() {
    let words = [("MUL", None), ("3", Some(3.0))].map(|(text, number)| SearchWord { text: text.into(), number });
    let search = Arrangement { words: words.into(), ..showing(&["rank", "name", "op_type"]) };
    assert_pages_as(&Job::new(2, 20), &search, "WHERE rank = 3 AND (name LIKE '%mul%' OR op_type LIKE '%mul%')");
}

#[test]
fn a_view_fetches_only_the_ranks_that_it_shows() {
    let job = Job::new(2, 20);
    job.view("kernels", &Arrangement { conditions: condition("rank", ConditionOp::Eq, Some("1")), ..showing(&[]) })
        .unwrap();
    assert_eq!(job.fetched.take(), [1]);
    let view = job.view("kernels", &showing(&[])).unwrap();
    job.fetched.take();
    assert_eq!(view.window(&job, 50, 100).unwrap().len(), 10);
    assert!(view.window(&job, usize::MAX, usize::MAX).unwrap().is_empty());
    assert_eq!(job.fetched.take(), [3]);
    assert!(matches!(PagedTable::of_table(&job, "kernels", &showing(&[]), &|| true), Err(QueryError::Cancelled)));
}

#[test]
fn a_view_of_rows_that_are_gone_is_an_error() {
    let view = Job::new(2, 20).view("kernels", &showing(&[])).unwrap();
    assert!(matches!(view.window(&Job::new(2, 5), 0, 10), Err(QueryError::Unreadable(_))));
}

#[test]
fn the_second_of_two_columns_of_one_name_sorts_and_downloads_in_pieces() {
    let session = session(5);
    let rows = Arc::new(session.query("SELECT COUNT(*) AS n, rank AS n FROM kernels GROUP BY rank").unwrap());
    let sorted = Arrangement { sort: Some(Sort { column: 1, descending: true }), ..Arrangement::default() };
    let view = session.view_rows(rows, &sorted, &|| false).unwrap();
    assert_eq!(session.window(&view, 1, 1).unwrap().rows, [[Cell::Int(5), Cell::Int(1)]]);
    let mut csv = Vec::new();
    for start in [0, 2] {
        view.write_csv(&session, start, 2, &mut csv).unwrap();
    }
    assert_eq!(String::from_utf8(csv).unwrap(), "n,n\n5,3\n5,1\n5,0\n");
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
