//! The vendor-compatible export as a download.

use std::io::{self, BufWriter, Write};

use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::Blob;

use super::{PageSession, cancel};
use crate::calls::Failure;
use crate::session::ExportError;
use crate::text;

const CHUNK_BYTES: usize = 1 << 20;

/// Hands bytes to the browser as they come, so that the archive never sits in WebAssembly memory.
struct Chunks<'a> {
    parts: &'a Array,
    cancelled: &'a dyn Fn() -> bool,
}

impl Write for Chunks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if (self.cancelled)() {
            return Err(io::Error::other("cancelled"));
        }
        self.parts.push(&Uint8Array::from(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[wasm_bindgen]
impl PageSession {
    pub fn export_zip(&self, cancel_token: &str) -> Result<Blob, JsValue> {
        let (parts, cancelled) = (Array::new(), cancel::watch(cancel_token));
        let out = BufWriter::with_capacity(CHUNK_BYTES, Chunks { parts: &parts, cancelled: &cancelled });
        self.0.session.export_zip(out).and_then(|mut out| Ok(out.flush()?)).map_err(|error| match error {
            ExportError::Detail(error) => Failure::from(error),
            ExportError::Write(error) => Failure::from(text!("The export failed: {error}", "导出失败：{error}")),
        })?;
        Blob::new_with_u8_array_sequence(&parts)
    }
}
