//! The timeline view.

use macro_rules_attribute::apply;

use super::{Answer, Bytes, PageSession, calls};
use crate::model::Text;
use crate::session::timeline::{FrameRequest, Outline, RankLanes, Timeline};
use crate::timeline::{Details, Match, Place, Search, SliceId, Totals};

#[apply(calls)]
impl PageSession {
    pub fn timeline_outline(&mut self) -> Answer<Outline> {
        Ok(self.timeline().outline())
    }

    pub fn timeline_lanes(&mut self, rank: u32) -> Answer<Option<RankLanes>> {
        Ok(self.timeline().lanes(rank))
    }

    pub fn timeline_frame(&mut self, request: FrameRequest) -> Answer<Bytes> {
        Ok(Bytes(self.timeline().frame(&request).into_bytes()))
    }

    pub fn timeline_details(&mut self, id: SliceId) -> Answer<Option<Details>> {
        Ok(self.timeline().details(id))
    }

    pub fn timeline_locate(&mut self, rank: u32, from: f64, to: f64) -> Answer<Option<Place>> {
        Ok(self.timeline().locate(rank, from, to))
    }

    pub fn timeline_closest_host_call(&mut self, rank: u32, from: f64, to: f64) -> Answer<Option<Place>> {
        Ok(self.timeline().closest_host_call(rank, from, to))
    }

    pub fn timeline_neighbour(&mut self, id: SliceId, backward: bool) -> Answer<Option<Place>> {
        Ok(self.timeline().neighbour(id, backward))
    }

    pub fn timeline_problem(&mut self, rank: u32) -> Answer<Option<Text>> {
        Ok(self.timeline().problem(rank))
    }

    pub fn timeline_search(&mut self, ranks: Vec<u32>, search: Search) -> Answer<Option<Match>> {
        Ok(self.timeline().search(&ranks, &search))
    }

    pub fn timeline_totals(&mut self, lanes: Vec<(u32, String)>, from: f64, to: f64) -> Answer<Totals> {
        Ok(self.timeline().totals(&lanes, from, to))
    }
}

impl PageSession {
    fn timeline(&mut self) -> Timeline<'_> {
        self.session.timeline(&mut self.kept.timeline)
    }
}
