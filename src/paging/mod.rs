//! A table or a kept result, filtered and sorted once, from which the page takes windows of rows.

mod arrangement;
mod sorter;

use std::io::{self, Write};
use std::sync::Arc;

use itertools::Itertools;

pub use arrangement::{Arrangement, Condition, ConditionOp, SearchWord, Sort};

use crate::model::Cell;
use crate::sql::scan::{Relation, matching_rows, owned, poll, write_csv_rows};
use crate::sql::{Cancel, Database, Heading, QueryError, Rows};
use crate::text;
use arrangement::heading;
use sorter::Sorter;

type Result<T> = std::result::Result<T, QueryError>;

/// The order of the matching rows. It holds no values of a table, so it is only valid with the job it was made from.
pub struct PagedTable {
    relation: Relation,
    columns: Vec<usize>,
    order: Vec<RowAddress>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RowAddress {
    part: u32,
    row: u32,
}

impl PagedTable {
    pub fn of_table(database: &dyn Database, name: &str, arrangement: &Arrangement, cancel: Cancel) -> Result<Self> {
        Self::arrange(database, Relation::table(database, name)?, arrangement, cancel)
    }

    pub fn of_rows(
        database: &dyn Database,
        rows: Arc<Rows>,
        arrangement: &Arrangement,
        cancel: Cancel,
    ) -> Result<Self> {
        Self::arrange(database, Relation::Rows(rows), arrangement, cancel)
    }

    fn arrange(database: &dyn Database, relation: Relation, arrangement: &Arrangement, cancel: Cancel) -> Result<Self> {
        let Arrangement { columns, sort, words, conditions } = arrangement;
        let headings = relation.columns();
        let columns = if columns.is_empty() { (0..headings.len()).collect() } else { columns.clone() };
        for column in columns.iter().copied().chain(sort.map(|sort| sort.column)) {
            heading(headings, column)?;
        }
        let tests: Vec<_> = conditions.iter().map(|condition| condition.test(headings)).try_collect()?;
        let words = words.iter().map(|word| word.tests(headings, &columns)).collect_vec();

        let (mut unsorted, mut sorter) = (Vec::new(), Sorter::default());
        for index in relation.parts(database, &tests) {
            poll(cancel)?;
            let part = relation.part(database, index)?;
            for row in matching_rows(&part, tests.chunks(1).chain(words.iter().map(Vec::as_slice)), cancel)? {
                let address = RowAddress { part: index as u32, row };
                match sort.map(|sort| part.cell(sort.column, row as usize)) {
                    None | Some(Cell::Null) => unsorted.push(address),
                    Some(key) => sorter.push(key, address),
                }
            }
        }
        let order = match sort {
            Some(sort) => sorter.sorted(sort.descending).chain(unsorted).collect(),
            None => unsorted,
        };
        Ok(PagedTable { relation, columns, order })
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    pub fn columns(&self) -> Vec<Heading> {
        self.columns.iter().map(|&column| self.relation.columns()[column].clone()).collect()
    }

    /// Up to `count` rows from `start` on. Each rank among them is fetched once.
    pub fn window(&self, database: &dyn Database, start: usize, count: usize) -> Result<Rows> {
        let changed = || text!("The table has changed. Open it again.", "表已变化，请重新打开。");
        let wanted = self.order.iter().skip(start).take(count).zip(0..).sorted_unstable().collect_vec();
        let mut rows = vec![Vec::new(); wanted.len()];
        for same_part in wanted.chunk_by(|(left, _), (right, _)| left.part == right.part) {
            let part = self.relation.part(database, same_part[0].0.part as usize)?;
            for &(address, slot) in same_part {
                let row = address.row as usize;
                if row >= part.rows() {
                    return Err(QueryError::Unreadable(changed()));
                }
                rows[slot] = self.columns.iter().map(|&column| owned(part.cell(column, row))).collect();
            }
        }
        Ok(Rows { columns: self.columns(), rows })
    }

    /// One window as CSV, with the header if it is the first. Windows in a row make what [`Rows::write_csv`] writes.
    pub fn write_csv(&self, database: &dyn Database, start: usize, count: usize, out: impl Write) -> Result<()> {
        let window = self.window(database, start, count)?;
        let written = if start == 0 { window.write_csv(out) } else { write_csv_rows(&window.rows, out) };
        written.map_err(|error: io::Error| {
            QueryError::Unreadable(text!("Cannot write the CSV: {error}", "无法写入 CSV：{error}"))
        })
    }
}
