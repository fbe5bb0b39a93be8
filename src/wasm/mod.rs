//! What only a browser has: its files, its workers and its values. The calls themselves are in [`crate::calls`].

mod blob;
pub mod cancel;
mod export;
mod open;
mod output;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

use crate::calls::{self, Failure};

/// An opened job.
#[wasm_bindgen]
pub struct PageSession(pub(crate) calls::PageSession);

#[wasm_bindgen]
pub struct Sessionless(pub(crate) calls::Sessionless);

#[wasm_bindgen]
pub fn sessionless() -> Sessionless {
    Sessionless(calls::Sessionless)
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
pub fn to_js(value: &impl Serialize) -> Answer {
    Ok(value.serialize(&serde_wasm_bindgen::Serializer::json_compatible().serialize_bytes_as_arrays(false))?)
}

pub fn from_js<T: DeserializeOwned>(value: JsValue) -> Result<T, JsValue> {
    Ok(serde_wasm_bindgen::from_value(value)?)
}

impl From<Failure> for JsValue {
    fn from(failure: Failure) -> JsValue {
        to_js(&failure).unwrap_or_else(|error| error)
    }
}
