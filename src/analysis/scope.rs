//! A job with only some of its steps, so that the rules and the budget need no filter of their own.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::intervals::Union;
use super::summary::digest_kernels_of_steps;
use super::{Job, coverage, stats, step_kinds};
use crate::model::{Detail, DeviceDigest, Hints, IdleCall, Ns, Rank, Step, StepKind, StepScope};

/// Keeps the rows of a table that pass a test.
macro_rules! retain {
    ($table:expr, $keeps:expr) => {
        $table = $table.iter().filter($keeps).collect()
    };
}

impl Job {
    /// The kind of step that `scope` stands for; `None` where the steps have no kinds.
    pub fn kind_of(&self, scope: &StepScope) -> Option<StepKind> {
        scope.kind.or_else(|| Some(step_kinds::totals(&self.ranks, scope).first()?.kind))
    }

    /// Whether any rank has a step within `scope`.
    pub fn has_steps(&self, scope: &StepScope) -> bool {
        let kind = self.kind_of(scope);
        self.ranks.iter().flat_map(|rank| rank.steps.iter()).any(|step| is_within(&step, kind, scope))
    }

    /// The job of only the whole steps within `scope`, or `None` if those are all. Kernel totals are kept by kind of step,
    /// so for step numbers they are added up again from `detail`; without it they are taken in proportion.
    pub fn narrowed<D: AsRef<Detail>>(
        &self,
        scope: &StepScope,
        hints: &Hints,
        detail: impl Fn(u32) -> Option<D>,
    ) -> Option<Job> {
        let kind = self.kind_of(scope);
        let mut spoilt = coverage::steps_to_leave_out(&self.ranks);
        let mut within =
            self.ranks.iter().flat_map(|rank| rank.steps.iter()).filter(|step| is_within(step, kind, scope));
        if within.all(|step| spoilt.contains(&step.step)) {
            spoilt.clear();
        }
        let keeps = |step: &Step| is_within(step, kind, scope) && !spoilt.contains(&step.step);
        if spoilt.is_empty() && self.ranks.iter().all(|rank| rank.steps.iter().all(|step| keeps(&step))) {
            return None;
        }
        let narrow = |whole: &Rank| {
            let mut rank = narrowed(whole, keeps);
            if let Some(detail) = (!scope.steps.is_empty()).then(|| detail(rank.id)).flatten() {
                digest_kernels_of_steps(&mut rank, detail.as_ref(), &whole.digest.structure.modules);
            }
            rank
        };
        let job = Job::join(self.ranks.iter().map(narrow).collect(), hints);
        Some(Job { step_kinds: step_kinds::totals(&self.ranks, scope), kind, ..job })
    }
}

/// A step of unknown kind, such as one of a rank without kernels, may be of any.
fn is_within(step: &Step, kind: Option<StepKind>, scope: &StepScope) -> bool {
    scope.has_step(step.step) && (step.kind.is_none() || step.kind == kind)
}

fn narrowed(whole: &Rank, keeps: impl Fn(&Step) -> bool) -> Rank {
    let mut rank = whole.clone();
    retain!(rank.steps, &keeps);
    if rank.steps.len() == whole.steps.len() && whole.is_comparable() {
        return rank;
    }
    let numbers: BTreeSet<Option<i32>> = rank.steps.step.iter().copied().collect();
    let has = |step: Option<i32>| numbers.contains(&step);
    retain!(rank.digest.incomplete, |row| has(row.step));
    retain!(rank.step_marks, |mark| has(Some(mark.step)));
    retain!(rank.graph_comms, |row| has(Some(row.step)));
    retain!(rank.parallel_steps, |row| has(row.step));
    retain!(rank.packets, |row| has(row.step));
    let rows = whole.collectives.step.iter().positions(|&step| has(step)).collect_vec();
    rank.collectives.select(&rows);
    rank.digest.overlaps = rows.iter().filter_map(|&row| whole.digest.overlaps.get(row).copied()).collect();

    let work = &mut rank.digest.work;
    retain!(work.windows, |window| has(window.step));
    retain!(work.experts, |run| has(run.step));
    let windows: Union = work.windows.iter().map(|window| (window.start_ns, window.end_ns)).collect();
    retain!(work.fused, |kernel| windows.within(kernel.start_ns, kernel.start_ns + 1) > 0);

    let (device, structure) = (&mut rank.digest.device, &mut rank.digest.structure);
    retain!(device.idle, |row| has(row.step));
    retain!(device.idle_before_steps, |row| has(row.step));
    retain!(device.idle_gaps, |row| has(row.step));
    retain!(structure.step_categories, |row| has(row.step));
    retain!(structure.model_steps, |row| has(row.step));
    scale_kernel_totals(&mut rank, whole);
    scale_other_totals(&mut rank, whole);
    rank
}

/// The part of some steps that is kept, by count and by time.
#[derive(Clone, Copy)]
struct KeptShare {
    count: f64,
    time: f64,
}

impl KeptShare {
    fn of(rank: &Rank, whole: &Rank, time_ns: impl Fn(Step) -> Option<Ns>) -> KeptShare {
        let sums = |rank: &Rank| {
            rank.steps.iter().filter_map(&time_ns).fold((0.0, 0.0), |(count, time), ns| (count + 1.0, time + ns as f64))
        };
        let (kept, all) = (sums(rank), sums(whole));
        let count = stats::ratio(kept.0, all.0).unwrap_or(0.0);
        KeptShare { count, time: stats::ratio(kept.1, all.1).unwrap_or(count) }
    }

    fn scale<const N: usize>(self, count: &mut u32, times: [&mut Ns; N]) -> bool {
        *count = (f64::from(*count) * self.count).ceil() as u32;
        times.into_iter().for_each(|ns| *ns = scaled(*ns, self.time));
        self.count > 0.0
    }
}

fn scaled(amount: i64, share: f64) -> i64 {
    if share == 1.0 { amount } else { (amount as f64 * share) as i64 }
}

/// The totals of a kind of step stay whole if all of its steps are kept, and go if none is.
fn scale_kernel_totals(rank: &mut Rank, whole: &Rank) {
    let kinds = std::iter::once(None).chain(StepKind::ALL.iter().copied().map(Some));
    let of_kind = |kind| KeptShare::of(rank, whole, |step| (step.own_kind == kind).then_some(step.compute_ns));
    let shares: BTreeMap<Option<StepKind>, KeptShare> = kinds.map(|kind| (kind, of_kind(kind))).collect();
    macro_rules! scale {
        ($table:expr, $($time:ident),+) => {
            $table = ($table.iter())
                .filter_map(|mut row| shares[&row.step_kind].scale(&mut row.runs, [$(&mut row.$time),+]).then_some(row))
                .collect()
        };
    }
    let (device, structure) = (&mut rank.digest.device, &mut rank.digest.structure);
    scale!(device.kernel_groups, total_ns);
    scale!(device.savings, total_ns, saving_ns);
    scale!(structure.layers, total_ns);
    scale!(structure.layer_kernels, total_ns);
    scale!(structure.operators, total_ns);
    scale!(structure.modules, self_ns, total_ns);
}

/// Totals over the whole capture that know no steps are taken in proportion to the time that they belong to.
fn scale_other_totals(rank: &mut Rank, whole: &Rank) {
    let (of_steps, of_traffic) =
        (KeptShare::of(rank, whole, |step| Some(step.span_ns)), KeptShare::of(rank, whole, |step| Some(step.comm_ns)));
    let (links, copies) = (&mut rank.links, &mut rank.digest.work.copies);
    let traffic = [&mut links.bytes, &mut links.time_ns, &mut copies.copies, &mut copies.bytes, &mut copies.time_ns];
    traffic.into_iter().flatten().for_each(|amount| *amount = scaled(*amount, of_traffic.time));

    let device = &mut rank.digest.device;
    let totals = &mut device.host_totals;
    totals.calls.iter_mut().zip(&mut totals.total_ns).for_each(|(calls, ns)| _ = of_steps.scale(calls, [ns]));
    let by_cause =
        |device: &DeviceDigest| device.all_idle().map(|row| (row.cause, row.idle_ns as f64)).into_grouping_map().sum();
    let (kept, all) = (by_cause(device), by_cause(&whole.digest.device));
    let scale = |mut call: IdleCall| {
        let share = stats::ratio(*kept.get(&call.cause)?, *all.get(&call.cause)?)?;
        KeptShare { count: share, time: share }.scale(&mut call.gaps, [&mut call.idle_ns]).then_some(call)
    };
    device.idle_calls = device.idle_calls.iter().filter_map(scale).collect();
}

impl Job {
    /// The job of the steps that pass a test, of whatever kinds; `None` if all do.
    pub fn keeping<D: AsRef<Detail>>(
        &self,
        keeps: impl Fn(&Step) -> bool,
        hints: &Hints,
        detail: impl Fn(u32) -> Option<D>,
    ) -> Option<Job> {
        self.ranks.iter().flat_map(|rank| rank.steps.iter()).find(|step| !keeps(step))?;
        let narrow = |whole: &Rank| {
            let mut rank = narrowed(whole, &keeps);
            let modules = &whole.digest.structure.modules;
            detail(rank.id).into_iter().for_each(|it| digest_kernels_of_steps(&mut rank, it.as_ref(), modules));
            rank
        };
        Some(Job::join(self.ranks.iter().map(narrow).collect(), hints))
    }
}
