//! A table or a kept result, filtered and sorted once, from which the page takes windows of rows.

use std::io::Write;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use serde::Deserialize;

use super::error::{QueryError, Result, refusal};
use super::filter::{ColumnTest, Comparison, Pattern, Test, matching_rows, number, poll};
use super::relation::Relation;
use super::rows::{Heading, Rows, owned, write_csv_header, write_csv_rows};
use super::{Cancel, Database};
use crate::model::{Cell, Kind};
use crate::text;

const CSV_WINDOW_ROWS: usize = 100_000;

/// Which rows and columns to show, and in what order.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Arrangement {
    /// All of them if empty.
    pub columns: Vec<String>,
    /// The column to sort by. NULLs come last either way, and ties keep their order.
    pub sort: Option<String>,
    pub descending: bool,
    /// Each word must be part of a shown text, in any letter case, or equal a shown number.
    pub search: String,
    pub filters: Vec<ColumnFilter>,
}

/// A condition on one column, which need not be shown.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ColumnFilter {
    pub column: String,
    pub op: FilterOp,
    /// As typed; it is read as the column's type.
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FilterOp {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Contains,
}

/// The order of the matching rows. It holds no values of a table, so it is only valid with the job it was made from.
pub struct View {
    relation: Relation,
    columns: Vec<usize>,
    places: Vec<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    part: u32,
    row: u32,
}

impl View {
    pub fn of_table(database: &dyn Database, name: &str, arrangement: &Arrangement, cancel: Cancel) -> Result<View> {
        View::arrange(database, Relation::table(database, name)?, arrangement, cancel)
    }

    pub fn of_rows(
        database: &dyn Database,
        rows: Arc<Rows>,
        arrangement: &Arrangement,
        cancel: Cancel,
    ) -> Result<View> {
        View::arrange(database, Relation::Rows(rows), arrangement, cancel)
    }

    fn arrange(database: &dyn Database, relation: Relation, arrangement: &Arrangement, cancel: Cancel) -> Result<View> {
        let headings = relation.columns();
        let columns: Vec<usize> = match arrangement.columns.as_slice() {
            [] => (0..headings.len()).collect(),
            names => names.iter().map(|name| position(headings, name)).try_collect()?,
        };
        let sort = arrangement.sort.as_ref().map(|name| position(headings, name)).transpose()?;
        let tests: Vec<_> = arrangement.filters.iter().map(|filter| filter.test(headings)).try_collect()?;
        let words = arrangement.search.split_whitespace().map(|word| search(word, headings, &columns)).collect_vec();

        let (mut places, mut sorter) = (Vec::new(), Sorter::default());
        for index in relation.parts(database, &tests) {
            poll(cancel)?;
            let part = relation.part(database, index)?;
            for row in matching_rows(&part, tests.chunks(1).chain(words.iter().map(Vec::as_slice)), cancel)? {
                let place = Place { part: index as u32, row };
                match sort.map(|column| part.cell(column, row as usize)) {
                    None | Some(Cell::Null) => places.push(place),
                    Some(key) => sorter.push(key, place),
                }
            }
        }
        let places = sorter.sorted(arrangement.descending).chain(places).collect();
        Ok(View { relation, columns, places })
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub fn columns(&self) -> Vec<Heading> {
        self.columns.iter().map(|&column| self.relation.columns()[column].clone()).collect()
    }

    /// Up to `count` rows from `start` on. Each rank among them is fetched once.
    pub fn window(&self, database: &dyn Database, start: usize, count: usize) -> Result<Rows> {
        let wanted = self.places.iter().skip(start).take(count).zip(0..).sorted_unstable().collect_vec();
        let mut rows = vec![Vec::new(); wanted.len()];
        for same_part in wanted.chunk_by(|(left, _), (right, _)| left.part == right.part) {
            let part = self.relation.part(database, same_part[0].0.part as usize)?;
            for &(place, slot) in same_part {
                if place.row as usize >= part.rows() {
                    return Err(QueryError::Unreadable(text!(
                        "The table has changed. Open it again.",
                        "表已变化，请重新打开。"
                    )));
                }
                rows[slot] = self.columns.iter().map(|&column| owned(part.cell(column, place.row as usize))).collect();
            }
        }
        Ok(Rows { columns: self.columns(), rows })
    }

    /// All rows, as [`Rows::write_csv`] writes them.
    pub fn write_csv(&self, database: &dyn Database, mut out: impl Write) -> Result<()> {
        let failed = |error| QueryError::Unreadable(text!("Cannot write the CSV: {error}", "无法写入 CSV：{error}"));
        write_csv_header(&self.columns(), &mut out).map_err(failed)?;
        for start in (0..self.len()).step_by(CSV_WINDOW_ROWS) {
            write_csv_rows(&self.window(database, start, CSV_WINDOW_ROWS)?.rows, &mut out).map_err(failed)?;
        }
        Ok(())
    }
}

fn position(headings: &[Heading], name: &str) -> Result<usize> {
    let found = headings.iter().position(|heading| heading.name == name);
    found.ok_or_else(|| refusal!("There is no column `{name}`.", "没有列 `{name}`。"))
}

fn search(word: &str, headings: &[Heading], columns: &[usize]) -> Vec<ColumnTest> {
    let test = |&column: &usize| {
        let test = match headings[column].kind {
            Kind::Text => Test::Like(Pattern::containing(word)),
            Kind::Int | Kind::Float => Test::Compare(Comparison::Eq, number(word)?),
            Kind::Bool => return None,
        };
        Some(ColumnTest { column, test: Rc::new(test) })
    };
    columns.iter().filter_map(test).collect()
}

impl ColumnFilter {
    fn test(&self, headings: &[Heading]) -> Result<ColumnTest> {
        let column = position(headings, &self.column)?;
        let compare =
            |comparison| self.typed_value(headings[column].kind).map(|value| Test::Compare(comparison, value));
        let test = match self.op {
            FilterOp::Eq => compare(Comparison::Eq)?,
            FilterOp::Ne => compare(Comparison::Ne)?,
            FilterOp::Lt => compare(Comparison::Lt)?,
            FilterOp::Le => compare(Comparison::Le)?,
            FilterOp::Gt => compare(Comparison::Gt)?,
            FilterOp::Ge => compare(Comparison::Ge)?,
            FilterOp::Contains => Test::Like(Pattern::containing(&self.value)),
        };
        Ok(ColumnTest { column, test: Rc::new(test) })
    }

    fn typed_value(&self, kind: Kind) -> Result<Cell<'static>> {
        let ColumnFilter { column, value, .. } = self;
        let typed = match kind {
            Kind::Text => Some(Cell::Text(value.clone().into())),
            Kind::Int | Kind::Float => number(value.trim()),
            Kind::Bool => value.trim().to_lowercase().parse().ok().map(Cell::Bool).or_else(|| number(value.trim())),
        };
        typed.ok_or_else(|| {
            refusal!("`{value}` is not a value of `{column}`.", "`{value}` 不是 `{column}` 的有效取值。")
        })
    }
}

/// Sorts the rows of one column by integers that stand for its values, so that no part has to stay in memory.
#[derive(Default)]
struct Sorter {
    keyed: Vec<(i64, Place)>,
    texts: IndexSet<Box<str>, FxBuildHasher>,
}

impl Sorter {
    fn push(&mut self, value: Cell, place: Place) {
        let key = match value {
            Cell::Null => i64::MIN,
            Cell::Int(value) => value,
            Cell::Bool(value) => value.into(),
            // The bits of negative floats run backwards.
            Cell::Float(value) if value < 0.0 => -(value.abs().to_bits() as i64),
            Cell::Float(value) => value.abs().to_bits() as i64,
            Cell::Text(text) => {
                self.texts.get_index_of(&*text).unwrap_or_else(|| self.texts.insert_full(text.into()).0) as i64
            }
        };
        self.keyed.push((key, place));
    }

    fn sorted(mut self, descending: bool) -> impl Iterator<Item = Place> {
        let mut text_order = vec![0; self.texts.len()];
        for (index, position) in (0..self.texts.len()).sorted_unstable_by_key(|&index| &self.texts[index]).zip(0..) {
            text_order[index] = position;
        }
        for (key, _) in &mut self.keyed {
            let ascending = if text_order.is_empty() { *key } else { text_order[*key as usize] };
            *key = if descending { !ascending } else { ascending };
        }
        self.keyed.sort_unstable();
        self.keyed.into_iter().map(|(_, place)| place)
    }
}
