//! The Model view, and the steps that the report and the views are about.

use wasm_bindgen::prelude::*;

use super::{Answer, WasmSession, failure, from_js, to_js};
use crate::session::ScopeError;

#[wasm_bindgen]
impl WasmSession {
    pub fn model(&self, rank: Option<u32>) -> Answer {
        to_js(&self.session.model_view(rank))
    }

    pub fn step_scope(&self) -> Answer {
        to_js(self.session.scope())
    }

    pub fn set_step_scope(&mut self, scope: JsValue) -> Result<(), JsValue> {
        self.session.set_scope(from_js(scope)?).map_err(|ScopeError(message)| failure(message))
    }
}
