//! The session as the page's worker sees it.
//!
//! The worker calls exports by name, so a new one needs only a `#[wasm_bindgen] impl WasmSession` block (or a free
//! function) here and its signature in the `Calls` interface of the page.

mod blob;
mod cancel;
mod export;
mod model;
mod open;
mod rows;
mod share;
mod timeline;
mod views;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

use crate::Session;
use crate::model::Text;

/// An opened job.
#[wasm_bindgen]
pub struct WasmSession {
    session: Session,
    kept: rows::Kept,
}

/// A plain JavaScript value, or one that is thrown.
type Answer = Result<JsValue, JsValue>;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    fn log_error(message: &str);
}

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| log_error(&panic.to_string())));
}

/// `None` becomes `null` and maps become objects. An integer beyond 2^53 is an error rather than a rounded number.
fn to_js(value: &impl Serialize) -> Answer {
    Ok(value.serialize(&serde_wasm_bindgen::Serializer::json_compatible())?)
}

fn from_js<T: DeserializeOwned>(value: JsValue) -> Result<T, JsValue> {
    Ok(serde_wasm_bindgen::from_value(value)?)
}

/// What to throw so that the page shows `message` in the reader's language.
fn failure(message: Text) -> JsValue {
    #[derive(Serialize)]
    struct Failure {
        message: Text,
    }
    to_js(&Failure { message }).unwrap_or_else(|error| error)
}
