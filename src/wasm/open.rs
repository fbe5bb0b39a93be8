//! From dropped files to a session, in one worker or with a pool of them.

use js_sys::{Array, Function, Uint8Array};
use serde::Serialize;
use wasm_bindgen::prelude::*;
use web_sys::Blob;

use super::blob::{self, DroppedFile};
use super::{Answer, WasmSession, to_js};
use crate::import::Depth;
use crate::model::{Notice, Text};
use crate::session::{Found, Gathering, OpenError, Session};

/// What is thrown when nothing could be opened.
#[derive(Serialize)]
struct OpenFailure {
    message: Text,
    notices: Vec<Notice>,
}

/// One run among the dropped files, on its way to being a session.
#[wasm_bindgen]
pub struct Opening(Gathering);

fn depth(word: &str) -> Result<Depth, JsError> {
    word.parse().map_err(|cause: String| JsError::new(&cause))
}

fn opened(session: Result<Session, OpenError>) -> Result<WasmSession, JsValue> {
    match session {
        Ok(session) => Ok(WasmSession { session, kept: Default::default() }),
        Err(OpenError { message, notices, .. }) => Err(to_js(&OpenFailure { message, notices })?),
    }
}

#[wasm_bindgen]
impl Opening {
    /// Finds one run of `files`, by default the newest. `on_read(path, bytes)` is called for each block that is read.
    #[wasm_bindgen(constructor)]
    pub fn new(files: Vec<DroppedFile>, run: Option<String>, on_read: &Function) -> Opening {
        Opening(Gathering::new(Found::in_tree(&blob::tree(&files, on_read), run.as_deref())))
    }

    pub fn work(&self) -> Answer {
        to_js(&self.0.work())
    }

    /// The encoded summaries of one capture, then the encoded detail of each of its ranks.
    pub fn hand_over(&self, index: usize, pass: &str) -> Result<Array, JsError> {
        let handover = self.0.hand_over(index, depth(pass)?);
        Ok([handover.summaries].into_iter().chain(handover.details).map(|bytes| Uint8Array::from(&bytes[..])).collect())
    }

    pub fn accept(&mut self, index: usize, pass: &str, summaries: &[u8], details: Vec<Blob>) -> Result<(), JsError> {
        Ok(self.0.accept(index, depth(pass)?, summaries, details.into_iter().map(blob::unnamed).collect())?)
    }

    pub fn lose(&mut self, index: usize) {
        self.0.lose(index);
    }

    pub fn cancel(&mut self, index: usize) {
        self.0.cancel(index);
    }

    /// A session of what has been accepted so far.
    pub fn preview(&self) -> Result<WasmSession, JsValue> {
        opened(self.0.preview())
    }

    pub fn finish(self) -> Result<WasmSession, JsValue> {
        opened(self.0.into_session())
    }
}
