//! The timeline view.

use wasm_bindgen::prelude::*;

use super::{Answer, WasmSession, from_js, to_js};
use crate::session::timeline::Timeline;

#[wasm_bindgen]
impl WasmSession {
    pub fn timeline_outline(&mut self) -> Answer {
        to_js(&self.timeline().outline())
    }

    pub fn timeline_lanes(&mut self, rank: u32) -> Answer {
        to_js(&self.timeline().lanes(rank))
    }

    pub fn timeline_frame(&mut self, request: JsValue) -> Result<Vec<u8>, JsValue> {
        Ok(self.timeline().frame(&from_js(request)?).into_bytes())
    }

    pub fn timeline_details(&mut self, id: JsValue) -> Answer {
        to_js(&self.timeline().details(from_js(id)?))
    }

    pub fn timeline_locate(&mut self, rank: u32, from: f64, to: f64) -> Answer {
        to_js(&self.timeline().locate(rank, from, to))
    }

    pub fn timeline_closest_host_call(&mut self, rank: u32, from: f64, to: f64) -> Answer {
        to_js(&self.timeline().closest_host_call(rank, from, to))
    }

    pub fn timeline_neighbour(&mut self, id: JsValue, backward: bool) -> Answer {
        to_js(&self.timeline().neighbour(from_js(id)?, backward))
    }

    pub fn timeline_problem(&mut self, rank: u32) -> Answer {
        to_js(&self.timeline().problem(rank))
    }

    pub fn timeline_search(&mut self, ranks: JsValue, search: JsValue) -> Answer {
        to_js(&self.timeline().search(&from_js::<Vec<u32>>(ranks)?, &from_js(search)?))
    }

    pub fn timeline_totals(&mut self, lanes: JsValue, from: f64, to: f64) -> Answer {
        to_js(&self.timeline().totals(&from_js::<Vec<(u32, String)>>(lanes)?, from, to))
    }
}

impl WasmSession {
    fn timeline(&mut self) -> Timeline<'_> {
        self.session.timeline(&mut self.kept.timeline)
    }
}
