//! Ordinary analyst SQL, much of which gluesql alone answers wrongly, and what is refused instead.

use itertools::Itertools;
use npulens::model::Cell;
use npulens::sql::QueryError;

use super::fixture::{GROUPS, Job};
use super::oracle::Oracle;
use crate::support::{EPOCH, assert_close};

/// Each line is a query that must be answered as SQLite answers it; in order, if it ends in `-- ordered`.
#[track_caller]
pub fn assert_as_sqlite(queries: &str) {
    let job = Job::new(7, 12);
    let oracle = Oracle::of(&job);
    let fault = |sql: &str| match job.query(sql) {
        Ok(rows) => oracle.difference(sql, &rows, sql.ends_with("-- ordered")),
        Err(error) => Some(format!("{sql}\nrefused: {error}")),
    };
    let faults = queries.lines().map(str::trim).filter_map(fault).join("\n\n");
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn unistr_reads_escapes() {
    assert_as_sqlite(r"SELECT task, UNISTR('a\u001b\\u0041\00e9\+01f600\U00004e2d!') FROM kernels");
    for invalid in [r"\", r"\u12", r"\x1b00", r"\u+123", r"\Uffffffff", r"\中"] {
        assert!(Job::new(7, 12).query(&format!("SELECT UNISTR('{invalid}') FROM kernels")).is_err(), "{invalid}");
    }
}

#[test]
fn integers_and_floats_mix() {
    assert_as_sqlite(
        "SELECT blocks * 0.5, blocks / 2.0, blocks / 2, blocks * dur_us, -blocks, blocks % 3, 1e3 + blocks, 3 / 2., 3 / .2e1, 0.0 + 1 FROM kernels
        SELECT task FROM kernels WHERE blocks > 1.5 AND blocks + 0 < 6.5 AND dur_us >= blocks - 3
        SELECT blocks / 0, dur_us / 0, blocks % 0, dur_us / (aiv_time_us * 0), blocks / stream FROM kernels
        SELECT ROUND(dur_us), ROUND(dur_us, 2), ROUND(-dur_us, 1), ROUND(dur_us / 7, 3), ROUND(blocks, 1) FROM kernels
        SELECT ROUND(2.675, 2), ROUND(1.005, 2), ROUND(0.5), ROUND(-2.5), -9223372036854775808, 7 / 2, -7 / 2, -7 % 2
        SELECT start_ns < start_ns + 0.0, start_ns = start_ns * 1.0, start_ns > 1767225600000000512.0 FROM kernels
        SELECT CAST(dur_us AS INTEGER), CAST(name AS INTEGER), CAST(name AS REAL), CAST(dur_us AS TEXT) FROM kernels
        SELECT hf32 + 1, hf32 = 1, hf32 = TRUE, hf32 <> 0, hf32 * dur_us, NOT hf32 FROM kernels WHERE hf32 IN (0, 1)
        SELECT COALESCE(aiv_time_us, 0), IFNULL(blocks, -1), NULLIF(blocks, 2), MAX(blocks, 3), MIN(dur_us, 1) FROM kernels
        SELECT COALESCE(aiv_time_us, 0) / 2, COALESCE(aiv_time_us, 1) / 2.0 FROM kernels
        SELECT task FROM kernels WHERE rank = '1' AND blocks > '2'",
    );
}

#[test]
fn logic_has_three_values() {
    assert_as_sqlite(
        "SELECT NULL OR TRUE, NULL AND FALSE, NULL AND TRUE, NOT NULL, NULL = NULL, 1 BETWEEN 2 AND NULL
        SELECT task FROM kernels WHERE blocks > 3 OR stream = 1
        SELECT task FROM kernels WHERE NOT (blocks > 3 AND stream = 1)
        SELECT task FROM kernels WHERE blocks NOT IN (1, NULL)
        SELECT task FROM kernels WHERE NOT (blocks = 1 OR blocks > 5) AND (step = NULL OR step = 1 OR step IS NULL)
        SELECT blocks IN (1, NULL), blocks NOT IN (1, stream), blocks IN (1.0, 2.5) FROM kernels
        SELECT task FROM kernels WHERE blocks NOT IN (SELECT elements FROM collectives)
        SELECT blocks NOT IN (SELECT task FROM tasks), blocks NOT BETWEEN stream AND 4 FROM kernels
        SELECT hf32 IS TRUE, hf32 IS NOT FALSE, step IS DISTINCT FROM stream FROM kernels
        SELECT CASE step WHEN 1 THEN 'one' WHEN NULL THEN 'none' END, CASE WHEN hf32 THEN 1 ELSE 0.5 END FROM kernels",
    );
}

#[test]
fn text_is_counted_in_characters() {
    assert_as_sqlite(
        "SELECT name LIKE '%mul%', name NOT LIKE '_dd', name LIKE '%!%' ESCAPE '!', name LIKE op_type FROM kernels
        SELECT name FROM kernels WHERE name LIKE '___mul' OR name LIKE 'it''s'
        SELECT SUBSTR(name, 2, 2), SUBSTR(name, -2), SUBSTR(name, 0, 2), INSTR(name, 'Mul'), LENGTH(name) FROM kernels
        SELECT TRIM(name), LTRIM(name, ' 1'), UPPER(name), REPLACE(name, 'd', ''), name || ':' || blocks FROM kernels
        SELECT REPLACE(name, '', NULL), CONCAT(name, '/', step), ROUND(dur_us, 1) || '%' FROM kernels",
    );
}

#[test]
fn printf_and_glob_are_sqlites() {
    assert_as_sqlite(
        "SELECT printf('%.2f %.2f %.0f %.0f %.1f %.1f %.3f', 0.125, 2.675, 0.5, -2.5, -0.01, 99.96, 0.0004), printf('%.20f', 0.1)
        SELECT printf('%g %g %g %g %.3g %g %G', 100000.0, 1e6, 0.0001, 0.00001234, 999.9, 0, 1e-10), printf('%e %.0E', 0, 95.0)
        SELECT printf('%,d %,010d %,.2f %08.2f %-8.2f| %+d % d %.4d %lld', 1234567, 1234, -1234567.891, -1.5, 1.5, 3, 3, -7, 9)
        SELECT printf('%d %d %f [%s] %x %X %s', 2.9, '12x', '1.5', NULL, -1, 255, 2.5), format('100%%'), printf('%d', NULL)
        SELECT printf('[%12s] [%-12s] [%.2s]', name, name, 'Add'), printf('%05d|%-05d', blocks, blocks) FROM kernels
        SELECT name GLOB 'Add', name GLOB '*Mul', name NOT GLOB '??d', name GLOB '[a-z]*', name GLOB op_type FROM kernels
        SELECT name GLOB '[^A-Z ]*', name GLOB '[-5]*', name GLOB '[5-]*', name GLOB '[]a]*', name GLOB '[a*', task GLOB '1?' FROM kernels
        SELECT task FROM kernels WHERE name GLOB '矩?乘*' OR NOT name GLOB '*[a-c-e]*' AND rank = 1",
    );
}

#[test]
fn groups_take_ordinals_and_aliases() {
    assert_as_sqlite(
        "SELECT op_type, COUNT(*) FROM kernels GROUP BY 1 ORDER BY 2 DESC, 1 -- ordered
        SELECT blocks / 2 AS half, SUM(dur_us) AS total FROM kernels GROUP BY half HAVING total > 5 ORDER BY half -- ordered
        SELECT -blocks AS blocks FROM kernels ORDER BY blocks -- ordered
        SELECT -blocks AS blocks FROM kernels ORDER BY blocks + 0 DESC NULLS FIRST LIMIT 20 OFFSET 3 -- ordered
        SELECT name FROM kernels GROUP BY name ORDER BY SUM(dur_us) DESC, name LIMIT 2, 3 -- ordered
        SELECT dur_us, rank, task FROM kernels ORDER BY dur_us DESC, rank, task LIMIT 4 -- ordered
        SELECT COUNT(*), COUNT(name), SUM(dur_us), AVG(task), MIN(name), TOTAL(task) FROM tasks
        SELECT step, COUNT(DISTINCT name), SUM(DISTINCT blocks), AVG(blocks), MAX(hf32), SUM(hf32) FROM kernels GROUP BY step
        SELECT AVG(start_ns), TOTAL(start_ns), MAX(start_ns) - MIN(start_ns), SUM(aic_mac_ratio) FROM kernels
        SELECT COUNT(*) FILTER (WHERE blocks > 2), SUM(dur_us) FILTER (WHERE hf32) FROM kernels
        SELECT rank, GROUP_CONCAT(name), GROUP_CONCAT(DISTINCT step), GROUP_CONCAT(1, '-') FROM kernels GROUP BY rank
        SELECT DISTINCT step, aiv_time_us * 0 FROM kernels ORDER BY step, 2 -- ordered
        SELECT name, step, COUNT(*) FROM kernels GROUP BY name, step LIMIT 9 -- ordered
        SELECT DISTINCT COUNT(*) FROM kernels GROUP BY name",
    );
}

#[test]
fn tables_join_and_nest() {
    assert_as_sqlite(
        "SELECT k.task, c.name FROM kernels k JOIN collectives c ON k.rank = c.rank AND k.step = c.step WHERE k.rank = 1
        SELECT k.task, c.name FROM kernels k LEFT JOIN collectives c ON k.blocks = c.dur_us AND k.stream = 1
        SELECT rank, k.task FROM kernels k LEFT JOIN collectives c USING (rank, step) WHERE c.start_ns IS NULL
        SELECT * FROM ranks JOIN collectives USING (rank)
        SELECT COUNT(*) FROM kernels k, collectives c WHERE k.start_ns < c.start_ns AND k.rank = c.rank
        SELECT dur_us FROM (SELECT name, rank, dur_us FROM kernels) ORDER BY dur_us DESC LIMIT 3 -- ordered
        SELECT name FROM kernels ORDER BY dur_us LIMIT 0
        SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM kernels GROUP BY name)
        WITH a AS (SELECT * FROM kernels WHERE hf32), b(r, n) AS (SELECT rank, COUNT(*) FROM a GROUP BY 1) SELECT task, n FROM a JOIN b ON r = rank
        SELECT task FROM kernels WHERE dur_us > (SELECT AVG(dur_us) FROM kernels) AND EXISTS (SELECT 1 FROM ranks)
        SELECT task FROM kernels k WHERE dur_us = (SELECT MAX(dur_us) FROM kernels WHERE rank = k.rank)
        SELECT rank, (SELECT COUNT(*) FROM collectives c WHERE c.rank = k.rank AND relay) FROM kernels k GROUP BY rank
        SELECT (SELECT name FROM kernels WHERE start_ns > c.start_ns ORDER BY start_ns, rank LIMIT 1) FROM collectives c
        SELECT name FROM collectives c WHERE NOT EXISTS (SELECT * FROM kernels k WHERE k.name = c.name AND k.rank = c.rank)
        SELECT name, 1 FROM kernels UNION SELECT name, NULL FROM collectives ORDER BY name, 2 -- ordered
        SELECT step FROM kernels EXCEPT SELECT step FROM collectives UNION ALL SELECT 9",
    );
}

#[test]
fn spelling_is_free() {
    assert_as_sqlite(
        r#"select K.Name, "DUR_US", `step` AS "my step" from KERNELS k order by "MY STEP", rank, task; -- ordered
        /* first */ SELECT COUNT(*) FROM kernels WHERE rank == 0 AND step != 1;; -- last"#,
    );
}

#[test]
fn a_hash_may_be_written_without_quotes() {
    let job = Job::new(7, 0);
    for id in GROUPS {
        let quoted = job.query(&format!("SELECT * FROM collectives WHERE group_id = '{id}'")).unwrap();
        assert!(!quoted.is_empty());
        for condition in [format!("group_id = {id}"), format!("{id} = group_id"), format!("group_id IN (1, {id})")] {
            assert_eq!(job.query(&format!("SELECT * FROM collectives WHERE {condition}")).unwrap(), quoted);
        }
    }
}

#[test]
fn a_sum_beyond_integers_is_a_float() {
    let rows = Job::new(7, 12).query("SELECT SUM(start_ns) FROM kernels").unwrap();
    let Cell::Float(sum) = rows.rows[0][0] else { panic!("{rows:?}") };
    assert_close(sum / 36.0, EPOCH as f64, 2_000.0);
}

/// The bundled SQLite has no mathematical functions; these values are the `sqlite3` shell's.
#[test]
fn mathematical_functions_are_null_where_undefined() {
    let sql = "SELECT FLOOR(-2.5), CEIL(2.25), FLOOR(7), SQRT(2.25), SQRT(-1), POWER(2, 10), MOD(-7.5, 2), MOD(1, 0),
        EXP(0), LN(0), LOG2(8), LOG10(1000)";
    let mut csv = Vec::new();
    Job::new(7, 0).query(sql).unwrap().write_csv(&mut csv).unwrap();
    assert_eq!(String::from_utf8(csv).unwrap().lines().nth(1), Some("-3,3,7,1.5,,1024,-1.5,,1,,3,3"));
}

#[test]
fn statistics_match_their_definitions() {
    // Tasks are 0 to 11, whose squared deviations add up to 143.
    let sql = "SELECT MEDIAN(task), PERCENTILE(task, 90), VARIANCE(task), VAR_POP(task + 1e12), STDDEV(task)
        FROM kernels GROUP BY rank";
    let rows = Job::new(7, 12).query(sql).unwrap();
    assert_eq!(rows.len(), 3);
    for (cell, expected) in rows.rows[2].iter().zip([5.5, 9.9, 13.0, 143.0 / 12.0, 13f64.sqrt()]) {
        let Cell::Float(actual) = cell else { panic!("{cell:?}") };
        assert_close(*actual, expected, 1e-12);
    }
}

#[test]
fn refusals_say_what_to_write() {
    let job = Job::new(7, 12);
    for (sql, hint) in [
        ("", "Write a SELECT"),
        ("DELETE FROM kernels", "read-only"),
        ("drop table kernels", "read-only"),
        ("SELECT * INTO copy FROM kernels", "read-only"),
        ("WITH a AS (SELECT 1) INSERT INTO ranks SELECT * FROM a", "read-only"),
        ("SELECT 1; DROP TABLE kernels", "one query"),
        ("SELECT name FROM kernels WHERE", "Syntax error"),
        ("SELECT * FROM kernel", "kernels"),
        ("SELECT duration FROM kernels", "dur_us"),
        ("SELECT 1 FROM kernels WHERE name = \"Add\"", "single quotes"),
        ("SELECT name FROM kernels, collectives", "alias.name"),
        ("SELECT task, RANK() OVER (ORDER BY dur_us) AS place FROM kernels WHERE place = 1", "WITH table"),
        ("SELECT SUM(LAG(task) OVER ()) FROM kernels", "WITH table"),
        ("SELECT task FROM kernels QUALIFY RANK() OVER (ORDER BY dur_us) = 1", "WITH table"),
        ("SELECT LAG(task) FROM kernels", "OVER"),
        ("SELECT LAG(task, stream) OVER () FROM kernels", "whole number"),
        ("SELECT COUNT(DISTINCT task) OVER () FROM kernels", "not supported"),
        ("SELECT SUM(task) OVER (ORDER BY task GROUPS 1 PRECEDING) FROM kernels", "ROWS or RANGE"),
        ("SELECT SUM(task) OVER (ROWS BETWEEN 1 FOLLOWING AND CURRENT ROW) FROM kernels", "after its end"),
        ("SELECT SUM(start_ns) OVER () FROM kernels", "too large"),
        ("SELECT (SELECT LAG(task) OVER () FROM kernels WHERE rank = r.rank LIMIT 1) FROM ranks r", "WITH table"),
        ("SELECT printf('%q', name) FROM kernels", "%d"),
        ("SELECT printf('%d %d', task) FROM kernels", "number of arguments"),
        ("SELECT name, SUM(dur_us) FROM kernels", "Add it to GROUP BY"),
        ("SELECT name, MIN(dur_us), MAX(dur_us) FROM kernels", "exactly one MIN or MAX"),
        ("SELECT name FROM kernels WHERE COUNT(*) > 1", "HAVING"),
        ("SELECT name FROM kernels ORDER BY 2", "1 to 1"),
        ("SELECT 1 FROM kernels WHERE 1 < dur_us < 5", "AND"),
        ("SELECT 1 FROM kernels WHERE step IS DISTINCT FROM 1 AND hf32", "parentheses"),
        ("SELECT 1 FROM kernels WHERE name > 5", "CAST"),
        ("SELECT SUM(name) FROM kernels", "CAST"),
        ("SELECT COALESCE(aiv_time_us, 1) / 2 FROM kernels", "1.0"),
        ("SELECT start_ns + COALESCE(aiv_time_us, 0) FROM kernels", "CAST(x AS INTEGER)"),
        ("SELECT step ISNULL FROM kernels", "IS NULL"),
        ("SELECT 2 * blocks || 'x' FROM kernels", "(a * b) || c"),
        ("SELECT step IS NULL + 1 FROM kernels", "parentheses"),
        ("SELECT *, -blocks AS blocks FROM kernels ORDER BY blocks", "position"),
        ("SELECT x / 2 FROM (SELECT MAX(COALESCE(aiv_time_us, 9)) AS x FROM kernels)", "1.0"),
        ("SELECT 1_000", "1_000"),
        ("SELECT start_ns * 10 FROM kernels", "too large"),
        ("SELECT SUM(start_ns) / 2 FROM kernels", "too large"),
        ("SELECT -9223372036854775808 / -1", "too large"),
        ("SELECT ABS(-9223372036854775808)", "too large"),
        ("SELECT (SELECT task FROM kernels)", "LIMIT 1"),
        ("SELECT (SELECT task FROM kernels WHERE rank = r.rank) FROM ranks r", "LIMIT 1"),
        ("SELECT 1 FROM ranks RIGHT JOIN kernels USING (rank)", "swap"),
        ("WITH RECURSIVE a AS (SELECT 1) SELECT * FROM a", "RECURSIVE"),
        ("SELECT NOW()", "ROUND"),
        ("SELECT SUBSTR(name) FROM kernels", "SUBSTR(text, int)"),
    ] {
        let Err(QueryError::Refused(text)) = job.query(sql) else { panic!("{sql} is not refused") };
        assert!(text.en.contains(hint), "{sql}: {text}");
        assert!(!text.zh.is_ascii(), "{sql}: {}", text.zh);
    }
}
