//! From dropped files to a session.

use js_sys::Function;
use serde::Serialize;
use wasm_bindgen::prelude::*;

use super::blob::{self, DroppedFile};
use super::{WasmSession, to_js};
use crate::Session;
use crate::model::{FileStatus, Notice, Text};
use crate::session::OpenError;

/// What is thrown when nothing could be opened.
#[derive(Serialize)]
struct OpenFailure {
    message: Text,
    files: Vec<FileStatus>,
    notices: Vec<Notice>,
}

/// Reads `files`, calling `on_read(path, bytes)` for each block.
#[wasm_bindgen]
pub fn open(files: Vec<DroppedFile>, on_read: &Function) -> Result<WasmSession, JsValue> {
    match Session::open(&blob::tree(&files, on_read)) {
        Ok(session) => Ok(WasmSession { session }),
        Err(OpenError { message, files, notices }) => Err(to_js(&OpenFailure { message, files, notices })?),
    }
}
