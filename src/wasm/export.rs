//! The vendor-compatible export as a download.

use std::io::Write;

use js_sys::Array;
use wasm_bindgen::prelude::*;
use web_sys::Blob;

use super::{PageSession, cancel, output};
use crate::calls::Failure;
use crate::session::ExportError;
use crate::text;

#[wasm_bindgen]
impl PageSession {
    pub fn export_zip(&self, cancel_token: &str) -> Result<Blob, JsValue> {
        let (parts, cancelled) = (Array::new(), cancel::watch(cancel_token));
        let out = output::writer(&parts, &cancelled);
        self.0.session.export_zip(out).and_then(|mut out| Ok(out.flush()?)).map_err(|error| match error {
            ExportError::Detail(error) => Failure::from(error),
            ExportError::Write(error) => Failure::from(text!("The export failed: {error}", "导出失败：{error}")),
        })?;
        Blob::new_with_u8_array_sequence(&parts)
    }
}
