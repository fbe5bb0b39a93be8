//! Window functions, bare columns beside an extreme, and the first rows of a sort.

use npulens::model::Cell;

use super::dialect::assert_as_sqlite;
use super::fixture::Job;
use super::oracle::Oracle;
use crate::support::assert_close;

#[test]
fn windows_are_sqlites() {
    assert_as_sqlite(
        "SELECT task, start_ns - LAG(start_ns) OVER (PARTITION BY rank ORDER BY start_ns) FROM kernels LIMIT 15 -- ordered
        SELECT name, ROW_NUMBER() OVER (ORDER BY name DESC), ROW_NUMBER() OVER (), NTILE(5) OVER (ORDER BY step) FROM kernels -- ordered
        SELECT name, SUM(dur_us) / SUM(SUM(dur_us)) OVER (), RANK() OVER (ORDER BY COUNT(*) DESC) FROM kernels GROUP BY name
        SELECT name, ROW_NUMBER() OVER () FROM kernels GROUP BY name HAVING COUNT(*) > 2 -- ordered
        SELECT DISTINCT rank, COUNT(*) OVER (PARTITION BY rank, hf32) FROM kernels ORDER BY 2 DESC, 1 LIMIT 4 -- ordered
        SELECT task FROM kernels ORDER BY RANK() OVER (ORDER BY dur_us), rank, task LIMIT 5 -- ordered
        SELECT SUM(task) OVER w, AVG(task) OVER (w ROWS 1 PRECEDING) FROM kernels WINDOW p AS (PARTITION BY rank), w AS (p ORDER BY task)
        SELECT * FROM (SELECT step, task, COUNT(*) OVER () AS n FROM kernels) WHERE step = 1
        SELECT COUNT(*) OVER (ORDER BY start_ns DESC RANGE 200 PRECEDING), MAX(task) OVER (ORDER BY aiv_time_us RANGE 0.5 PRECEDING) FROM kernels
        SELECT COUNT(*) OVER (ORDER BY task / 10.0 RANGE 0.3 PRECEDING), COUNT(*) OVER (ORDER BY task / 10.0 DESC RANGE BETWEEN 0.7 PRECEDING AND 0.1 PRECEDING) FROM kernels
        SELECT COUNT(*) OVER (ORDER BY task / 10.0 RANGE BETWEEN 0.1 FOLLOWING AND 0.3 FOLLOWING) FROM kernels
        SELECT GROUP_CONCAT(step, '>') OVER (ORDER BY rank, task ROWS 2 PRECEDING), SUM(task) FILTER (WHERE hf32) OVER (ORDER BY rank) FROM kernels
        SELECT LAG(dur_us, 1, 0) OVER (ORDER BY rank, task), LEAD(name, 9223372036854775807, 'none') OVER (ORDER BY rank, task) FROM kernels
        SELECT SUM(task) OVER (ORDER BY rank, task ROWS BETWEEN 1 PRECEDING AND 3 PRECEDING), COUNT(*) OVER () FROM kernels
        SELECT ROW_NUMBER() OVER (), SUM(task) OVER () FROM tasks
        SELECT COUNT(*) OVER (), (SELECT MAX(task) FROM kernels WHERE rank = r.rank) FROM ranks r",
    );
}

/// SQLite lacks these, so each frame is held against the plain aggregate over the same rows.
#[test]
fn statistics_slide_with_their_frame() {
    let job = Job::new(7, 12);
    for call in ["MEDIAN(aiv_time_us)", "PERCENTILE(dur_us, 80)", "STDDEV(dur_us + 1e12)", "VAR_POP(blocks)"] {
        let frame = "PARTITION BY rank ORDER BY task ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING";
        let slid = job.query(&format!("SELECT rank, task, {call} OVER ({frame}) FROM kernels")).unwrap();
        assert_eq!(slid.len(), 36);
        for row in &slid.rows {
            let [Cell::Int(rank), Cell::Int(task), value] = &row[..] else { panic!("{row:?}") };
            let plain =
                format!("SELECT {call} FROM kernels WHERE rank = {rank} AND task BETWEEN {task} - 3 AND {task} + 1");
            match (value, &job.query(&plain).unwrap().rows[0][0]) {
                (Cell::Float(value), Cell::Float(expected)) => assert_close(*value, *expected, 1e-9),
                (value, expected) => assert_eq!(value, expected, "{plain}"),
            }
        }
    }
}

#[test]
fn bare_columns_come_from_the_row_with_the_extreme() {
    assert_as_sqlite(
        "SELECT name, task, MAX(dur_us) FROM kernels
        SELECT rank, name, task, MIN(blocks), COUNT(*) FROM kernels GROUP BY rank
        SELECT step, task + 1, MAX(aiv_time_us) AS most FROM kernels GROUP BY step, hf32 HAVING task > 1 ORDER BY most, task
        SELECT *, MAX(start_ns) FROM collectives GROUP BY rank
        SELECT name, MAX(dur_us) FROM tasks
        SELECT * FROM (SELECT rank, task, MAX(dur_us) FROM kernels GROUP BY rank) WHERE task < 6
        SELECT task, MAX(dur_us), RANK() OVER (ORDER BY task) FROM kernels GROUP BY rank",
    );
}

#[test]
fn the_first_rows_by_an_expression_are_sqlites() {
    assert_as_sqlite(
        "SELECT rank, task FROM kernels ORDER BY dur_us * blocks DESC LIMIT 4 -- ordered
        SELECT rank, task FROM kernels ORDER BY -start_ns, rank LIMIT 3 OFFSET 5 -- ordered
        SELECT rank, task FROM kernels WHERE task + rank > 3 ORDER BY blocks NULLS LAST LIMIT 7 -- ordered
        SELECT k.task, c.name FROM kernels k LEFT JOIN collectives c USING (rank, step) ORDER BY k.dur_us - c.dur_us DESC, 1, 2 LIMIT 5 -- ordered
        SELECT 1, 'a' FROM kernels ORDER BY 2 LIMIT 2
        SELECT task FROM kernels ORDER BY task + 1 LIMIT 0",
    );
}

#[test]
fn the_first_of_more_rows_than_a_sample_are_sqlites() {
    let job = Job::new(7, 3_000);
    let oracle = Oracle::of(&job);
    for order in
        ["dur_us * blocks DESC", "start_ns + 1 DESC", "NULLIF(task + rank, 2900)", "name || task NULLS LAST", "-blocks"]
    {
        let sql = format!("SELECT rank, task FROM kernels ORDER BY {order}, rank DESC, task LIMIT 5 OFFSET 1");
        assert_eq!(oracle.difference(&sql, &job.query(&sql).unwrap(), true), None);
    }
}
