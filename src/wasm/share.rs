//! Links, bundles, Markdown and the comparison with a baseline.

use std::io::Cursor;

use wasm_bindgen::prelude::*;

use super::{Answer, WasmSession, failure, from_js, to_js};
use crate::model::{decode, encode};
use crate::session::ExportError;
use crate::session::share::{Linked, MAX_LINK_CHARACTERS};
use crate::session::views::Summary;
use crate::text;

#[wasm_bindgen]
impl WasmSession {
    /// The text that follows an address of `address_length` characters.
    pub fn link(&self, address_length: usize) -> String {
        self.session.link(MAX_LINK_CHARACTERS.saturating_sub(address_length + 1))
    }

    pub fn pack(&self, options: JsValue) -> Result<Vec<u8>, JsValue> {
        match self.session.pack(Cursor::new(Vec::new()), &from_js(options)?, |_| {}) {
            Ok(bundle) => Ok(bundle.into_inner()),
            Err(ExportError::Detail(error)) => Err(error.into()),
            Err(ExportError::Write(cause)) => {
                Err(failure(text!("The bundle could not be written: {cause}", "无法生成数据包：{cause}")))
            }
        }
    }

    pub fn markdown(&self, lang: JsValue) -> Result<String, JsValue> {
        Ok(self.session.markdown(from_js(lang)?))
    }

    pub fn kept_texts(&self, summary: bool) -> Answer {
        to_js(&self.session.kept_texts(summary)?)
    }

    /// This run as a baseline, for [`compare`](Self::compare) in another worker.
    pub fn totals(&self) -> Vec<u8> {
        encode(&self.session.totals())
    }

    pub fn compare(&self, baseline: &[u8], kind: Option<String>) -> Answer {
        let kind = kind.and_then(|kind| kind.parse().ok());
        to_js(&self.session.compared_in_kind(&decode(baseline).map_err(JsError::from)?, kind))
    }
}

#[wasm_bindgen]
pub fn open_link(link: &str) -> Answer {
    let Linked { overview, report, .. } = Linked::open(link).map_err(failure)?;
    to_js(&Summary::new(overview, report, 0))
}

#[wasm_bindgen]
pub fn link_markdown(link: &str, lang: JsValue) -> Result<String, JsValue> {
    Ok(Linked::open(link).map_err(failure)?.markdown(from_js(lang)?))
}
