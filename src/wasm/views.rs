//! The data of the built-in views.

use wasm_bindgen::prelude::*;

use super::{Answer, WasmSession, failure, from_js, to_js};
use crate::session::DetailError;
use crate::session::views::Summary;

#[wasm_bindgen]
impl WasmSession {
    pub fn summary(&self) -> Answer {
        to_js(&Summary::new(self.session.overview(None), self.session.report().clone(), self.session.origin_ns()))
    }

    pub fn overview(&self, step: Option<i32>) -> Answer {
        to_js(&self.session.overview(step))
    }

    pub fn files(&self) -> Answer {
        to_js(&self.session.files_view())
    }

    pub fn other_runs(&self) -> Answer {
        to_js(&self.session.other_runs())
    }

    pub fn operators(&self, rank: Option<u32>) -> Answer {
        to_js(&self.session.operators_view(rank))
    }

    pub fn rank_memory(&self, rank: Option<u32>) -> Answer {
        to_js(&self.session.rank_memory(rank))
    }

    pub fn op_results(&self, rank: Option<u32>, run: Option<u32>) -> Answer {
        to_js(&self.session.op_results_view(rank, run))
    }

    pub fn link_map(&self, request: JsValue) -> Answer {
        to_js(&self.session.link_map(&from_js(request)?))
    }

    pub fn bandwidths(&self) -> Answer {
        to_js(&self.session.bandwidths())
    }

    pub fn cluster(&self) -> Answer {
        to_js(&self.session.cluster())
    }

    pub fn strategy(&self) -> Answer {
        to_js(&self.session.job().strategy)
    }

    pub fn arrivals(&self, rank: u32, row: usize) -> Answer {
        to_js(&self.session.arrivals(rank, row))
    }

    pub fn collective_focus(&self, rank: u32, row: usize) -> Answer {
        to_js(&self.session.collective_focus(rank, row))
    }

    pub fn hints(&self) -> Answer {
        to_js(self.session.hints())
    }

    pub fn set_hints(&mut self, hints: JsValue) -> Result<(), JsValue> {
        self.session.set_hints(from_js(hints)?);
        self.kept = Default::default();
        Ok(())
    }
}

impl From<DetailError> for JsValue {
    fn from(DetailError(message): DetailError) -> JsValue {
        failure(message)
    }
}
