//! Hearing Cancel while busy. A working worker gets no messages, but it can see that a `blob:` address is revoked.

use std::cell::Cell;

use js_sys::{Date, Object, Reflect};
use wasm_bindgen::prelude::*;
use web_sys::XmlHttpRequest;

/// Work that ends sooner never pays for a look at its token.
const FIRST_LOOK_MS: f64 = 300.0;
const LOOK_INTERVAL_MS: f64 = 100.0;

/// Says whether the page has revoked `token`. It is cheap enough to ask often.
pub fn watch(token: &str) -> impl Fn() -> bool {
    let (next_look, revoked) = (Cell::new(Date::now() + FIRST_LOOK_MS), Cell::new(false));
    move || {
        if !revoked.get() && Date::now() >= next_look.get() {
            revoked.set(!resolves(token));
            next_look.set(Date::now() + LOOK_INTERVAL_MS);
        }
        revoked.get()
    }
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = postMessage)]
    fn post_to_page(message: &Object);
}

/// Tells the page what share of its work a long call has done. A working worker can still send.
pub fn report_done(share: f64) {
    let message = Object::new();
    if Reflect::set(&message, &"done".into(), &share.into()).is_ok() {
        post_to_page(&message);
    }
}

fn resolves(address: &str) -> bool {
    let fetch = |request: XmlHttpRequest| request.open_with_async("GET", address, false).and_then(|()| request.send());
    XmlHttpRequest::new().and_then(fetch).is_ok()
}
