//! From dropped files to a session, in one worker or with a pool of them.

use std::io::Write;

use js_sys::{Array, Function, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::Blob;

use super::blob::{self, DroppedFile};
use super::{Answer, PageSession, from_js, output, to_js};
use crate::calls::{CaptureSize, Failure};
use crate::files::Tree;
use crate::import::{Capture, CapturePlan, Pass};
use crate::model::{Detail, decode, encode, encode_into};
use crate::session::{Handover, Loader, Selection};

/// The encoded summaries of a capture, then the encoded detail of each of its ranks.
fn hand_over(capture: &Capture, pass: JsValue) -> Result<Array, JsValue> {
    let Handover { summaries, details } = Handover::of(capture, from_js(pass)?);
    let details = details.iter().map(|detail| blob_of(detail).map(JsValue::from));
    [Ok(Uint8Array::from(&summaries[..]).into())].into_iter().chain(details).collect()
}

/// A blob lies outside every heap, and passes between workers uncopied.
fn blob_of(detail: &Detail) -> Result<Blob, JsValue> {
    let parts = Array::new();
    let mut out = output::writer(&parts, &|| false);
    encode_into(&mut out, detail).and_then(|()| out.flush()).map_err(JsError::from)?;
    Blob::new_with_u8_array_sequence(&parts)
}

/// One run among the dropped files, on its way to being a session.
#[wasm_bindgen]
pub struct Opening(Loader);

#[wasm_bindgen]
impl Opening {
    /// Finds one run of `files`, by default the newest. `on_read(path, bytes)` is called for each block that is read.
    #[wasm_bindgen(constructor)]
    pub fn new(files: Vec<DroppedFile>, run: Option<String>, on_read: &Function) -> Result<Opening, JsValue> {
        Ok(Opening(
            Loader::plan(&blob::tree(&files, on_read), Selection { run, ..Selection::default() })
                .map_err(Failure::from)?,
        ))
    }

    /// Bundles hold their summaries ready, so they leave nothing to share out.
    pub fn captures(&self) -> Answer {
        let captures = self.0.captures().iter().filter(|capture| capture.packed.is_none());
        let sizes = captures.map(|capture| CaptureSize {
            preview: capture.bytes_in(Pass::Preview),
            whole: capture.bytes_in(Pass::Whole),
            paths: capture.files.iter().map(|file| file.path.clone()).collect(),
        });
        to_js(&sizes.collect::<Vec<_>>())
    }

    /// For [`CaptureReader::hand_over`].
    pub fn plan(&self, index: usize) -> Vec<u8> {
        encode(&CapturePlan::of(&self.0.captures()[index]))
    }

    pub fn hand_over(&self, index: usize, pass: JsValue) -> Result<Array, JsValue> {
        hand_over(&self.0.captures()[index], pass)
    }

    pub fn accept(&mut self, index: usize, summaries: &[u8], details: Vec<Blob>) -> Result<(), JsError> {
        Ok(self.0.accept(index, summaries, details.into_iter().map(blob::unnamed).collect())?)
    }

    pub fn lose(&mut self, index: usize) {
        self.0.lose(index);
    }

    pub fn preview(&self) -> Option<PageSession> {
        self.0.preview().map(|session| PageSession(session.into()))
    }

    pub fn finish(self) -> Result<PageSession, JsValue> {
        Ok(PageSession(self.0.finish().map_err(Failure::from)?.into()))
    }
}

/// The dropped files that hold a capture, in the worker that reads it.
#[wasm_bindgen]
pub struct CaptureReader(Tree);

#[wasm_bindgen]
impl CaptureReader {
    /// `readers` is how many work side by side.
    #[wasm_bindgen(constructor)]
    pub fn new(files: Vec<DroppedFile>, readers: usize, on_read: &Function) -> CaptureReader {
        blob::share_cache_among(readers);
        CaptureReader(blob::tree(&files, on_read).unpacked())
    }

    pub fn hand_over(&self, plan: &[u8], pass: JsValue) -> Result<Array, JsValue> {
        let plan: CapturePlan = decode(plan).map_err(JsError::from)?;
        hand_over(&plan.capture_in(&self.0).ok_or_else(|| JsError::new("its files have changed"))?, pass)
    }
}
