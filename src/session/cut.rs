//! A session without its other steps, for queries, exports and bundles of a part of the capture.

use std::collections::BTreeSet;
use std::mem::take;

use itertools::Itertools;

use super::{ScopeError, Session};
use crate::analysis::intervals::Union;
use crate::model::{Detail, Holder, IntegerColumn, Ns, Profile, RECORDED_TABLES, Rank, Step, StepScope};

impl Session {
    /// As [`set_scope`](Self::set_scope), but the other steps leave every table. Without a kind, all kinds stay.
    pub fn keep_only(&mut self, scope: StepScope) -> Result<(), ScopeError> {
        if scope == StepScope::default() {
            return Ok(());
        }
        self.set_scope(scope.clone())?;
        let keeps =
            |step: &Step| scope.has_step(step.step) && scope.kind.is_none_or(|kind| step.kind.unwrap_or(kind) == kind);
        let Some(mut job) = self.job.keeping(keeps, &self.hints, |rank| self.detail(rank).ok()) else { return Ok(()) };
        for (rank, whole) in job.ranks.iter_mut().zip(&self.job.ranks) {
            if let Ok(detail) = self.details.get(whole) {
                self.details.replace(whole.id, cut(rank, whole, Detail::clone(&detail)));
            }
        }
        self.job = job;
        self.make_report();
        Ok(())
    }
}

/// The detail of the steps that `rank` has kept of `whole`.
fn cut(rank: &mut Rank, whole: &Rank, detail: Detail) -> Detail {
    let on_device: Union = rank.steps.iter().filter_map(|it| Some((it.start_ns?, it.start_ns? + it.span_ns))).collect();
    let marks = whole.step_marks.iter().filter_map(|mark| Some((mark.host_start_ns?, mark))).sorted_by_key(|it| it.0);
    let marks = marks.collect_vec();
    let kept = marks.iter().enumerate().filter(|(_, (_, mark))| rank.steps.step.contains(&Some(mark.step)));
    let marked: Union =
        kept.map(|(at, &(start, mark))| (start, marks.get(at + 1).map_or(mark.end_ns, |it| it.0))).collect();
    let on_host = if marks.is_empty() { &on_device } else { &marked };
    let holds = |spans: &Union, time: Ns| spans.within(time, time + 1) > 0;

    let mut profile = Profile { rank: take(rank), detail };
    let (mut kernels, calls) = (take(&mut profile.detail.kernels), take(&mut profile.detail.host_calls));
    for table in RECORDED_TABLES.iter().filter(|table| matches!(table.holder, Holder::Detail(_))) {
        let (table, mut rows) = ((table.of)(&mut profile), None);
        table.each_integer_column(&mut |name, column| match (name, column) {
            ("start_ns", IntegerColumn::Required(starts)) => {
                rows = Some(starts.iter().positions(|&start| holds(&on_device, start)).collect_vec());
            }
            ("start_ns", IntegerColumn::Optional(starts)) => {
                rows = Some(starts.iter().positions(|start| start.is_some_and(|it| holds(&on_device, it))).collect());
            }
            _ => {}
        });
        rows.into_iter().for_each(|rows| table.keep_rows(&rows));
    }
    let numbers: BTreeSet<_> = profile.rank.steps.step.iter().copied().collect();
    kernels.select(&kernels.step.iter().positions(|step| numbers.contains(step)).collect_vec());
    profile.detail.kernels = kernels;

    let mut is_kept = calls.start_ns.iter().map(|&start| holds(on_host, start)).collect_vec();
    profile.call_references().flatten().for_each(|&mut id| is_kept[id as usize] = true);
    profile.detail.host_calls = calls.iter().filter(|call| is_kept[call.id as usize]).collect();
    profile.renumber_host_calls();

    let Profile { rank: kept, detail } = profile;
    *rank = kept;
    rank.digest.kernel_count = detail.kernels.len() as u64;
    rank.digest.task_count = detail.tasks.len() as u64;
    rank.digest.host_call_count = detail.host_calls.len() as u64;
    detail
}
