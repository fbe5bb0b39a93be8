//! Anything with rows, read part by part: a table has one part per rank, a kept result has one.

use std::sync::Arc;

use super::Database;
use super::catalogue::{Read, Table};
use super::error::{QueryError, Result};
use super::filter::ColumnTest;
use super::rows::{Heading, Row, Rows, borrowed};
use crate::model::{Cell, Columns, Detail, Rank, Steps};

#[derive(Clone)]
pub(crate) enum Relation {
    Table(&'static Table, Arc<[Heading]>),
    Rows(Arc<Rows>),
}

impl Relation {
    pub fn table(database: &dyn Database, name: &str) -> Result<Relation> {
        let table = Table::named(name)?;
        let columns = table.describe_columns(database.ranks()).into_iter();
        Ok(Relation::Table(table, columns.map(|column| Heading { name: column.name, kind: column.kind }).collect()))
    }

    pub fn columns(&self) -> &[Heading] {
        match self {
            Relation::Table(_, columns) => columns,
            Relation::Rows(rows) => &rows.columns,
        }
    }

    /// The number of rows, where it is known without reading them.
    pub fn count(&self, database: &dyn Database) -> Option<usize> {
        match self {
            Relation::Table(table, _) => table.count(database),
            Relation::Rows(rows) => Some(rows.len()),
        }
    }

    /// An upper bound on the distinct values of a column, NULL included, where the summaries give one.
    pub fn max_values(&self, database: &dyn Database, column: usize) -> Option<usize> {
        let (Relation::Table(table, _), ranks) = (self, database.ranks()) else { return None };
        match column.checked_sub(1).filter(|_| table.is_per_rank()) {
            Some(own) if table.columns.get(own)?.is_interned => {
                Some(1 + ranks.iter().map(|rank| rank.strings.iter().count()).sum::<usize>())
            }
            _ => (column == 0 && table.is_per_rank()).then_some(ranks.len()),
        }
    }

    /// The parts that can have rows which pass `tests`. A rank that they exclude is never read.
    pub fn parts(&self, database: &dyn Database, tests: &[ColumnTest]) -> Vec<usize> {
        if !matches!(self, Relation::Table(table, _) if table.is_per_rank()) {
            return vec![0];
        }
        let on_rank = || tests.iter().filter(|test| test.column == 0);
        let wanted = |rank: &Rank| on_rank().all(|test| test.test.passes(&Cell::Int(rank.id.into())));
        database.ranks().iter().enumerate().filter(|(_, rank)| wanted(rank)).map(|(index, _)| index).collect()
    }

    pub fn part<'a>(&'a self, database: &'a dyn Database, index: usize) -> Result<RelationPart<'a>> {
        let (table, columns) = match self {
            Relation::Rows(rows) => return Ok(RelationPart { rank: None, content: Content::Kept(&rows.rows) }),
            Relation::Table(table, columns) => (table, columns),
        };
        let rank = || &database.ranks()[index];
        let detail = || database.detail(rank().id).map_err(QueryError::Unreadable);
        let content = match table.read {
            Read::Summary(read) => Content::Summary(rank(), read(rank())),
            Read::Steps => Content::Steps(rank(), Box::new(rank().steps.as_recorded().collect())),
            Read::Detail(read) => Content::Detail(rank(), detail()?, read),
            Read::Kernels | Read::OpCores => {
                let detail = detail()?;
                let counters = &columns[1 + table.columns.len()..];
                let positions = counters.iter().map(|counter| detail.counters.position(&counter.name)).collect();
                Content::Counted(rank(), detail, table, positions)
            }
            Read::BuiltPerRank(build) => Content::Built(build(rank())),
            Read::BuiltFromReport(build) => Content::Built(build(database.report())),
        };
        Ok(RelationPart { rank: table.is_per_rank().then(|| rank().id), content })
    }
}

pub(crate) struct RelationPart<'a> {
    /// If there is one, it is column 0.
    rank: Option<u32>,
    content: Content<'a>,
}

enum Content<'a> {
    Summary(&'a Rank, &'a dyn Columns),
    Steps(&'a Rank, Box<Steps>),
    Detail(&'a Rank, Arc<Detail>, fn(&Detail) -> &dyn Columns),
    /// With this rank's position of each of the job's counters.
    Counted(&'a Rank, Arc<Detail>, &'static Table, Vec<Option<usize>>),
    Built(Vec<Row>),
    Kept(&'a [Row]),
}

impl RelationPart<'_> {
    pub fn rows(&self) -> usize {
        match &self.content {
            Content::Summary(_, table) => table.rows(),
            Content::Steps(_, steps) => steps.len(),
            Content::Detail(_, detail, read) => read(detail).rows(),
            Content::Counted(_, detail, table, _) => counted(table, detail).0.rows(),
            Content::Built(rows) => rows.len(),
            Content::Kept(rows) => rows.len(),
        }
    }

    pub fn cell(&self, column: usize, row: usize) -> Cell<'_> {
        let column = match (self.rank, column) {
            (Some(rank), 0) => return Cell::Int(rank.into()),
            (Some(_), _) => column - 1,
            (None, _) => column,
        };
        match &self.content {
            Content::Summary(rank, table) => table.cell(column, row, &rank.strings),
            Content::Steps(rank, steps) => steps.cell(column, row, &rank.strings),
            Content::Detail(rank, detail, read) => read(detail).cell(column, row, &rank.strings),
            Content::Counted(rank, detail, table, positions) => match column.checked_sub(table.columns.len()) {
                None => counted(table, detail).0.cell(column, row, &rank.strings),
                Some(counter) => positions[counter]
                    .and_then(|position| detail.counters.get(position, counted(table, detail).1[row]))
                    .map_or(Cell::Null, Cell::Float),
            },
            Content::Built(rows) => borrowed(&rows[row][column]),
            Content::Kept(rows) => borrowed(&rows[row][column]),
        }
    }
}

/// A table that has counters, and each row's place among them.
fn counted<'a>(table: &Table, detail: &'a Detail) -> (&'a dyn Columns, &'a [Option<u32>]) {
    match table.read {
        Read::OpCores => (&detail.op_cores, &detail.op_cores.counter_row),
        _ => (&detail.kernels, &detail.kernels.counter_row),
    }
}
