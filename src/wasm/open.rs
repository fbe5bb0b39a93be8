//! From dropped files to a session.

use js_sys::Function;
use serde::Serialize;
use wasm_bindgen::prelude::*;

use super::blob::{self, DroppedFile};
use super::{WasmSession, to_js};
use crate::Session;
use crate::model::{Notice, Text};
use crate::session::OpenError;

/// What is thrown when nothing could be opened.
#[derive(Serialize)]
struct OpenFailure {
    message: Text,
    notices: Vec<Notice>,
}

/// Reads one run of `files`, by default the newest, calling `on_read(path, bytes)` for each block.
#[wasm_bindgen]
pub fn open(files: Vec<DroppedFile>, run: Option<String>, on_read: &Function) -> Result<WasmSession, JsValue> {
    match Session::open_run(&blob::tree(&files, on_read), run.as_deref()) {
        Ok(session) => Ok(WasmSession { session, kept: Default::default() }),
        Err(OpenError { message, notices, .. }) => Err(to_js(&OpenFailure { message, notices })?),
    }
}
