//! Tables and query results, a page at a time. Each request names its source in full, so it also works on a worker
//! that was restarted.

use std::rc::Rc;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;

use super::{Answer, WasmSession, cancel, failure, from_js, to_js};
use crate::Session;
use crate::paging::{Arrangement, PagedTable};
use crate::session::timeline::Indexes;
use crate::sql::{self, Cancel, QueryError, Rows};

#[derive(Clone, PartialEq, Deserialize)]
struct Source {
    from: Origin,
    arrangement: Arrangement,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Origin {
    Table(String),
    Query(String),
}

#[derive(Serialize)]
struct Page {
    total: usize,
    offset: usize,
    window: Rows,
}

/// The latest query's answer, the latest view and the timeline's indexes, so that scrolling and sorting repeat no work.
#[derive(Default)]
pub(super) struct Kept {
    answer: Option<(String, Arc<Rows>)>,
    view: Option<(Source, Rc<PagedTable>)>,
    /// What is being saved as CSV, while other tables may be looked at.
    download: Option<(Source, Rc<PagedTable>)>,
    pub timeline: Indexes,
}

impl Kept {
    fn view(&mut self, session: &Session, source: Source, cancel: Cancel) -> Result<Rc<PagedTable>, QueryError> {
        let view = match self.view.take().filter(|(kept, _)| *kept == source) {
            Some((_, view)) => view,
            None => Rc::new(match &source.from {
                Origin::Table(name) => session.view_table(name, &source.arrangement, cancel)?,
                Origin::Query(sql) => {
                    session.view_rows(self.answer(session, sql, cancel)?, &source.arrangement, cancel)?
                }
            }),
        };
        self.view = Some((source, view.clone()));
        Ok(view)
    }

    fn answer(&mut self, session: &Session, sql: &str, cancel: Cancel) -> Result<Arc<Rows>, QueryError> {
        let rows = match self.answer.take().filter(|(kept, _)| kept == sql) {
            Some((_, rows)) => rows,
            None => Arc::new(session.query_until(sql, cancel)?),
        };
        self.answer = Some((sql.to_owned(), rows.clone()));
        Ok(rows)
    }
}

#[wasm_bindgen]
impl WasmSession {
    pub fn schema(&self) -> Answer {
        to_js(&self.session.schema())
    }

    pub fn page(&mut self, source: JsValue, offset: usize, count: usize, cancel_token: &str) -> Answer {
        let view = self.kept.view(&self.session, from_js(source)?, &cancel::watch(cancel_token))?;
        to_js(&Page { total: view.len(), offset, window: self.session.window(&view, offset, count)? })
    }

    /// One piece of the CSV file, so that the whole is never in WebAssembly memory.
    pub fn csv(
        &mut self,
        source: JsValue,
        offset: usize,
        count: usize,
        cancel_token: &str,
    ) -> Result<Vec<u8>, JsValue> {
        let source: Source = from_js(source)?;
        let view = match self.kept.download.take().filter(|(kept, _)| *kept == source) {
            Some((_, view)) => view,
            None => self.kept.view(&self.session, source.clone(), &cancel::watch(cancel_token))?,
        };
        let mut csv = Vec::new();
        view.write_csv(&self.session, offset, count, &mut csv)?;
        self.kept.download = (offset.saturating_add(count) < view.len()).then_some((source, view));
        Ok(csv)
    }
}

#[wasm_bindgen]
pub fn examples() -> Answer {
    to_js(&sql::examples())
}

impl From<QueryError> for JsValue {
    fn from(error: QueryError) -> JsValue {
        failure(error.text())
    }
}
