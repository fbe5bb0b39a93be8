//! The data of the built-in views.

use macro_rules_attribute::apply;

use super::{Answer, PageSession, calls};
use crate::analysis::parallel::Strategy;
use crate::import::Run;
use crate::model::{Focus, Hints, StepScope};
use crate::session::views::*;

#[apply(calls)]
impl PageSession {
    pub fn summary(&self) -> Answer<Summary> {
        Ok(Summary::new(self.session.overview(None), self.session.report().clone(), self.session.origin_ns()))
    }

    pub fn overview(&self, step: Option<i32>) -> Answer<Overview> {
        Ok(self.session.overview(step))
    }

    pub fn files(&self) -> Answer<FilesView<'_>> {
        Ok(self.session.files_view())
    }

    pub fn other_runs(&self) -> Answer<&[Run]> {
        Ok(self.session.other_runs())
    }

    pub fn operators(&self, rank: Option<u32>) -> Answer<Option<OperatorsView>> {
        Ok(self.session.operators_view(rank))
    }

    pub fn rank_memory(&self, rank: Option<u32>) -> Answer<Option<RankMemory<'_>>> {
        Ok(self.session.rank_memory(rank))
    }

    pub fn op_results(&self, rank: Option<u32>, run: Option<u32>) -> Answer<Option<OpResultsView<'_>>> {
        Ok(self.session.op_results_view(rank, run))
    }

    pub fn link_map(&self, request: LinkMapRequest) -> Answer<LinkMap<'_>> {
        Ok(self.session.link_map(&request))
    }

    pub fn bandwidths(&self) -> Answer<Bandwidths> {
        Ok(self.session.bandwidths())
    }

    pub fn cluster(&self) -> Answer<ClusterView<'_>> {
        Ok(self.session.cluster())
    }

    pub fn strategy(&self) -> Answer<Option<&Strategy>> {
        Ok(self.session.job().strategy.as_ref())
    }

    pub fn arrivals(&self, rank: u32, row: usize) -> Answer<Vec<Arrival>> {
        Ok(self.session.arrivals(rank, row))
    }

    pub fn collective_focus(&self, rank: u32, row: usize) -> Answer<Option<Focus>> {
        Ok(self.session.collective_focus(rank, row))
    }

    pub fn model(&self, rank: Option<u32>) -> Answer<Option<ModelView>> {
        Ok(self.session.model_view(rank))
    }

    pub fn step_scope(&self) -> Answer<&StepScope> {
        Ok(self.session.scope())
    }

    pub fn set_step_scope(&mut self, scope: StepScope) -> Answer<()> {
        Ok(self.session.set_scope(scope)?)
    }

    pub fn hints(&self) -> Answer<&Hints> {
        Ok(self.session.hints())
    }

    pub fn set_hints(&mut self, hints: Hints) -> Answer<()> {
        self.session.set_hints(hints);
        self.kept = Default::default();
        Ok(())
    }
}
