//! The same tables in SQLite, whose answers are the expected ones.

use itertools::Itertools;
use npulens::model::{Cell, Kind};
use npulens::paging::Arrangement;
use npulens::sql::Rows;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use super::fixture::Job;

const RELATIVE_TOLERANCE: f64 = 1e-9;

pub struct Oracle(Connection);

impl Oracle {
    pub fn of(job: &Job) -> Oracle {
        let rows = |table| job.view(table, &Arrangement::default()).unwrap().window(job, 0, usize::MAX).unwrap();
        Oracle::with(["kernels", "collectives", "ranks", "tasks"].map(|table| (table, rows(table))))
    }

    pub fn with<'a>(tables: impl IntoIterator<Item = (&'a str, Rows)>) -> Oracle {
        let connection = Connection::open_in_memory().unwrap();
        for (table, rows) in tables {
            let columns =
                rows.columns.iter().map(|column| format!("{} {}", column.name, affinity(column.kind))).join(", ");
            connection.execute(&format!("CREATE TABLE {table} ({columns})"), []).unwrap();
            let insert = format!("INSERT INTO {table} VALUES ({})", vec!["?"; rows.columns.len()].join(", "));
            for row in values(&rows) {
                connection.execute(&insert, params_from_iter(row)).unwrap();
            }
        }
        Oracle(connection)
    }

    pub fn query(&self, sql: &str) -> rusqlite::Result<Vec<Vec<Value>>> {
        let mut statement = self.0.prepare(&without_window_filters(sql))?;
        let width = statement.column_count();
        statement.query_map([], |row| (0..width).map(|column| row.get(column)).collect())?.collect()
    }

    /// How `ours` differs from SQLite's answer, if it does. Order counts if `ordered`.
    pub fn difference(&self, sql: &str, ours: &Rows, ordered: bool) -> Option<String> {
        let (ours, mut theirs) = match self.query(sql) {
            Ok(theirs) => (values(ours), theirs),
            Err(error) => return Some(format!("{sql}\nSQLite refuses it: {error}")),
        };
        let same_row = |left: &[Value], right: &[Value]| {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right))
        };
        for row in &ours {
            let candidates = if ordered { 1 } else { theirs.len() };
            match theirs.iter().take(candidates).position(|other| same_row(row, other)) {
                Some(position) => drop(theirs.remove(position)),
                None => {
                    return Some(format!("{sql}\nwe give {row:?}; SQLite has {:?}", &theirs[..theirs.len().min(4)]));
                }
            }
        }
        theirs.first().map(|row| format!("{sql}\nwe lack {row:?}"))
    }
}

/// SQLite 3.55 can miscount `COUNT(*) FILTER` in a frame that starts after the row: it gives 0 where its own
/// `COUNT(CASE …)` and SQLite 3.40 give 1. So it is asked in the latter form.
fn without_window_filters(sql: &str) -> String {
    const OPENING: &str = "COUNT(*) FILTER (WHERE ";
    let mut asked = sql.to_owned();
    for (start, _) in sql.rmatch_indices(OPENING) {
        let (condition, mut depth) = (start + OPENING.len(), 1);
        let closes = |byte| {
            depth += i32::from(byte == b'(') - i32::from(byte == b')');
            depth == 0
        };
        let end = condition + asked[condition..].bytes().position(closes).unwrap();
        if asked[end..].starts_with(") OVER") {
            asked.replace_range(start..end, &format!("COUNT(CASE WHEN {} THEN 1 END", &asked[condition..end]));
        }
    }
    asked
}

fn affinity(kind: Kind) -> &'static str {
    match kind {
        Kind::Int | Kind::Bool => "INTEGER",
        Kind::Float => "REAL",
        Kind::Text => "TEXT",
    }
}

fn values(rows: &Rows) -> Vec<Vec<Value>> {
    let value = |cell: &Cell| match cell {
        Cell::Null => Value::Null,
        Cell::Int(value) => Value::Integer(*value),
        Cell::Bool(value) => Value::Integer((*value).into()),
        Cell::Float(value) => Value::Real(*value),
        Cell::Text(text) => Value::Text(text.to_string()),
    };
    rows.rows.iter().map(|row| row.iter().map(value).collect()).collect()
}

fn same(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Real(ours), Value::Real(theirs)) => (ours - theirs).abs() <= RELATIVE_TOLERANCE * theirs.abs().max(1.0),
        // A column has one type here, so the 0 of `COALESCE(dur_us, 0)` is a float.
        (Value::Real(ours), Value::Integer(theirs)) => *ours == *theirs as f64,
        _ => ours == theirs,
    }
}
