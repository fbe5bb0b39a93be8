//! SQL and paged tables over the opened job.

use std::sync::Arc;

use super::Session;
use crate::model::{Detail, Rank, Report, Text};
use crate::paging::{Arrangement, PagedTable};
use crate::sql::{self, Cancel, Database, QueryError, Rows, TableInfo};

impl Database for Session {
    fn ranks(&self) -> &[Rank] {
        &self.job().ranks
    }

    fn detail(&self, rank: u32) -> Result<Arc<Detail>, Text> {
        Session::detail(self, rank).map_err(|error| error.0)
    }

    fn report(&self) -> &Report {
        Session::report(self)
    }
}

impl Session {
    /// Answers one `SELECT`, completely or not at all.
    pub fn query(&self, sql: &str) -> Result<Rows, QueryError> {
        self.query_until(sql, &|| false)
    }

    /// The same, giving up as soon as `cancel` returns true.
    pub fn query_until(&self, sql: &str, cancel: Cancel) -> Result<Rows, QueryError> {
        sql::query(self, sql, cancel)
    }

    pub fn schema(&self) -> Vec<TableInfo> {
        sql::schema(self)
    }

    /// Filters and sorts a table. Keep the view, and take rows from it with [`Session::window`].
    pub fn view_table(&self, table: &str, arrangement: &Arrangement, cancel: Cancel) -> Result<PagedTable, QueryError> {
        PagedTable::of_table(self, table, arrangement, cancel)
    }

    /// Filters and sorts a query's answer.
    pub fn view_rows(
        &self,
        rows: Arc<Rows>,
        arrangement: &Arrangement,
        cancel: Cancel,
    ) -> Result<PagedTable, QueryError> {
        PagedTable::of_rows(self, rows, arrangement, cancel)
    }

    /// Up to `count` rows of a view from `start` on.
    pub fn window(&self, view: &PagedTable, start: usize, count: usize) -> Result<Rows, QueryError> {
        view.window(self, start, count)
    }
}
