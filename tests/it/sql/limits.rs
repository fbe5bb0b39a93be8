//! Queries that are too large, too deep or too slow.

use std::cell::Cell as Counter;

use itertools::Itertools;
use npulens::Session;
use npulens::model::{Cell, HostCall, Profile};
use npulens::sql::QueryError;
use npulens::sql::limits::{MAX_DEPTH, MAX_HELD_TEXT_BYTES, MAX_JOINED, MAX_PARENTHESES, MAX_QUERY_BYTES, max_groups};

use super::fixture::{Job, session};

#[track_caller]
fn assert_refused(job: &Job, sql: &str, cause: &str) {
    match job.query(sql) {
        Err(QueryError::Refused(text)) => assert!(text.en.contains(cause), "{sql:.80}: {text}"),
        other => panic!("{sql:.80}: {:?}", other.map(|rows| rows.len())),
    }
}

fn nested(open: &str, core: &str, close: &str, times: usize) -> String {
    format!("{}{core}{}", open.repeat(times), close.repeat(times))
}

/// A `WITH` of tables that each read the one before, as `previous` in `select`.
fn chained_tables(first: &str, select: &str, count: usize) -> String {
    let table = |index| format!("t{index} AS ({})", select.replace("previous", &format!("t{}", index - 1)));
    format!("WITH t0 AS ({first}), {} SELECT * FROM t{count}", (1..=count).map(table).join(", "))
}

#[test]
fn deep_or_long_queries_are_refused_without_overflowing_the_stack() {
    let job = Job::new(1, 2);
    for times in [300, 3_000, 30_000] {
        for expr in [
            nested("(", "1", ")", times),
            nested("", "1", "+1", times),
            nested("", "1", " OR 1", times),
            nested("", "1", "::INT", times),
            nested("NOT ", "1", "", times),
            nested("- ", "1", "", times),
            nested("ABS(", "1", ")", times),
            nested("(SELECT ", "1", ")", times),
            nested("CASE WHEN 1 THEN ", "1", " END", times),
            nested("INTERVAL ", "1", "", times),
            nested("", "1", " UNION SELECT 1", times),
            nested("", "1 FROM ranks", ", ranks", times),
        ] {
            assert_refused(&job, &format!("SELECT {expr}"), "too long or too deeply nested");
        }
    }
    assert_refused(&job, &format!("SELECT '{}'", "x".repeat(MAX_QUERY_BYTES)), "too long");
}

#[test]
fn queries_just_within_the_limits_run() {
    let job = Job::new(1, 2);
    let joined = (1..MAX_JOINED).map(|index| format!("JOIN ranks r{index} USING (rank)")).join(" ");
    let correlated = nested("(SELECT MAX(ABS(rank)) FROM ranks WHERE rank >= r.rank AND rank >= ", "0", ")", 6);
    for sql in [
        format!("SELECT {} FROM ranks", nested("ABS(", "rank", ")", MAX_PARENTHESES)),
        format!("SELECT {} FROM ranks", nested("", "rank", " / 1", MAX_DEPTH - 1)),
        format!("SELECT {} FROM ranks", nested("", "rank", " || rank", MAX_DEPTH - 2)),
        format!("SELECT 1 FROM ranks WHERE {}", (0..150).map(|value| format!("rank + 0 = {value}")).join(" OR ")),
        format!("SELECT 1 FROM ranks WHERE rank IN ({})", (0..10_000).join(",")),
        format!("SELECT * FROM {}", nested("(SELECT * FROM ", "ranks", ")", MAX_PARENTHESES)),
        format!("SELECT rank FROM ranks {joined}"),
        format!("SELECT {correlated} FROM ranks r"),
        chained_tables("SELECT rank FROM ranks", "SELECT rank FROM previous", 60),
    ] {
        assert_eq!(job.query(&sql).map(|rows| rows.len()), Ok(3), "{sql:.80}");
    }
}

#[test]
fn short_queries_cannot_multiply_their_own_size() {
    let job = Job::new(1, 2);
    assert_refused(&job, &chained_tables("SELECT 1 AS x", "SELECT a.x FROM previous a, previous b", 50), "too long");
    assert_refused(&job, &chained_tables("SELECT 'x' AS x", "SELECT x || x AS x FROM previous", 50), "longer than");
    assert_refused(&job, &format!("SELECT {} FROM ranks", nested("NULLIF(", "rank", ", 1)", 15)), "too long");
}

#[test]
fn oversized_results_and_sorts_are_refused_at_once() {
    let job = Job::new(1, 1_000);
    assert_refused(&job, "SELECT * FROM kernels a, kernels b", "more than");
    assert_refused(&job, "SELECT a.name FROM kernels a, kernels b ORDER BY a.dur_us + b.dur_us", "more than");
    assert_eq!(job.fetched.take(), [0; 0], "both are plain before anything is read");
    assert_eq!(job.query("SELECT * FROM kernels a, kernels b LIMIT 7").unwrap().len(), 7);
}

/// Wide rows reach the limits soonest.
#[test]
fn results_and_groups_stop_growing_at_their_limits() {
    let job = Job::new(1, 1_000);
    let padding = vec!["0"; 10_000].join(",");
    assert_refused(&job, &format!("SELECT {padding} FROM kernels WHERE task >= 0"), "more than");
    let columns = 240;
    let counts = (2..columns).map(|value| format!("MIN({value})")).join(",");
    let grouped = format!("SELECT {counts} FROM kernels a, kernels b GROUP BY a.task, b.task");
    assert_refused(&job, &grouped, &format!("more than {}", max_groups(columns)));
}

#[test]
fn long_texts_count_towards_the_limit_of_a_result() {
    let mut profile = Profile::default();
    let stack = profile.rank.strings.intern(&"x".repeat(MAX_HELD_TEXT_BYTES / 100));
    profile.detail.host_calls = (0..200).map(|id| HostCall { id, stack, ..HostCall::default() }).collect();
    let session = Session::from_profiles(vec![profile]);
    let refusal = session.query("SELECT stack FROM host_calls").map(|rows| rows.len()).unwrap_err();
    assert!(refusal.to_string().contains("more than 100 rows"), "{refusal}");
    assert_eq!(session.query("SELECT id FROM host_calls WHERE stack IS NOT NULL").unwrap().len(), 200);
}

#[test]
fn a_cancelled_query_leaves_the_data_usable() {
    let session = session(1_000);
    let before = session.query("SELECT * FROM kernels").unwrap();
    for sql in [
        "SELECT COUNT(*) FROM kernels a, kernels b, kernels c",
        "SELECT COUNT(*) FROM kernels a JOIN kernels b USING (rank) JOIN kernels c USING (rank)",
        "SELECT (SELECT task FROM kernels WHERE start_ns > k.start_ns ORDER BY 1 LIMIT 1) FROM kernels k",
        "SELECT 1 WHERE 1 IN (SELECT COUNT(*) FROM (SELECT MAX(a.name || b.name) FROM kernels a, kernels b))",
    ] {
        let polls = Counter::new(0);
        let cancel = || polls.replace(polls.get() + 1) == 30;
        assert_eq!(session.query_until(sql, &cancel), Err(QueryError::Cancelled), "{sql}");
        assert!(polls.get() <= 32, "{sql} went on for {} polls", polls.get());
    }
    assert_eq!(session.query("SELECT * FROM kernels").unwrap(), before);
}

#[test]
fn correlated_subqueries_do_not_rescan_for_every_row() {
    let session = session(1_000);
    for (condition, rows) in [
        ("EXISTS (SELECT 1 FROM kernels WHERE rank = k.rank AND task = k.task)", 3_000),
        ("task = (SELECT MAX(task) FROM kernels WHERE rank <= k.rank)", 3),
    ] {
        // A poll stands for some thousand rows, and a scan per row would be nine million.
        let polls = Counter::new(0);
        let cancel = || polls.replace(polls.get() + 1) > 100;
        let answer = session.query_until(&format!("SELECT COUNT(*) FROM kernels k WHERE {condition}"), &cancel);
        assert_eq!(answer.unwrap().rows, [[Cell::Int(rows)]]);
    }
}
