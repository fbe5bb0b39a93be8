//! The steps that the report and the views are about.

use itertools::Itertools;

use super::Session;
use crate::analysis::Job;
use crate::model::{StepScope, Text};
use crate::{rules, text};

/// The job has no step within the scope that was asked for.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ScopeError(pub Text);

impl Session {
    /// The job with only the steps that the report is about: by default, those of the most frequent kind.
    pub fn scoped_job(&self) -> &Job {
        self.narrowed.as_ref().unwrap_or(&self.job)
    }

    pub fn scope(&self) -> &StepScope {
        &self.scope
    }

    /// Makes the report and the views be about other steps. Queries, the timeline and bundles keep them all.
    pub fn set_scope(&mut self, scope: StepScope) -> Result<(), ScopeError> {
        let kinds = &self.job.step_kinds;
        let lacks_kind = scope.kind.is_some_and(|kind| kinds.iter().all(|total| total.kind != kind));
        if scope != StepScope::default() && (lacks_kind || !self.job.has_steps(&scope)) {
            return Err(ScopeError(self.no_such_steps()));
        }
        self.scope = scope;
        self.make_report();
        Ok(())
    }

    /// Narrows the job to the scope, and asks the rules about that.
    pub(super) fn make_report(&mut self) {
        self.narrowed = self.job.narrowed(&self.scope, &self.hints, |rank| self.detail(rank).ok());
        let conflict = rules::notices::layout_conflict(&self.job.ranks, &self.hints);
        let incomplete = rules::notices::incomplete_tables(&self.job.ranks);
        let lost = rules::notices::lost_with_cut_files(&self.job.ranks, &self.log.notices);
        let notices = conflict.into_iter().chain(self.log.notices.iter().cloned()).chain(incomplete).chain(lost);
        self.report = rules::report(self.scoped_job(), notices.collect());
    }

    fn no_such_steps(&self) -> Text {
        let numbers = self.job.ranks.iter().flat_map(|rank| &rank.steps.step).flatten();
        let numbered = match numbers.minmax().into_option() {
            Some((first, last)) => text!("Its steps are {first} to {last}", "step 编号为 {first} 至 {last}"),
            None => text!("Its steps have no numbers", "step 没有编号"),
        };
        let kinds = self.job.step_kinds.iter().map(|total| format!("{} {}", total.steps, total.kind.word())).join(", ");
        let kinds =
            if kinds.is_empty() { text!("their kind is unknown", "类型未知") } else { text!("{kinds}", "{kinds}") };
        text!(
            "The capture has no such step. {numbered} ({kinds}).",
            "采集数据中没有符合条件的 step。{numbered}（{kinds}）。",
            numbered = numbered,
            kinds = kinds
        )
    }
}
