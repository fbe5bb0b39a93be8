//! The change in step time, split into parts that add up, each against its step-to-step noise.

use itertools::Itertools;
use serde::Serialize;

use super::totals::{LineTimes, StepTotals};
use crate::model::{Category, IdleCause, Line, StepPart, Text};
use crate::text;

/// A category that takes less of the step than this in both runs is part of the other compute,
const MIN_CATEGORY_SHARE: f64 = 0.005;
/// unless its change is this share of the largest one.
const MIN_CHANGE_SHARE: f64 = 0.1;
/// Differences below a nanosecond are rounding.
const ROUNDING_US: f64 = 1e-3;
/// Student's t for 95%, by degrees of freedom from 1.
const STUDENT_T: [f64; 10] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23];
const COMMUNICATION: [StepPart; 3] = [StepPart::Transfer, StepPart::Waiting, StepPart::Communication];

/// A share of the step in both runs.
#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct StepShare {
    /// Among the parts `category`, `compute`, `exposed_comm`, `free` or `other`; `step` for the whole; among the lines
    /// the budget's part.
    pub kind: &'static str,
    /// The stable name of a category, a line of the budget or a kind of step.
    pub name: Option<&'static str>,
    pub label: Text,
    pub base_us: f64,
    pub new_us: f64,
    pub change_us: f64,
    /// `new_us` over `base_us`.
    pub ratio: Option<f64>,
    /// A smaller change arises by chance in more than one of twenty repeats. Unknown with one step in each run.
    pub noise_us: Option<f64>,
}

/// The whole step; `None` unless both runs have steps.
pub(super) fn step(base: &StepTotals, new: &StepTotals) -> Option<StepShare> {
    let has_steps = !base.budget.is_empty() && !new.budget.is_empty();
    let name = new.kind.filter(|_| base.kind == new.kind).map(|kind| kind.word());
    has_steps.then(|| StepShare { name, ..measured("step", text!("Step", "Step"), [base, new], |_| true) })
}

/// The categories of kernel by falling size of change, if `by_category`; then the rest of the step.
pub(super) fn parts(runs: [&StepTotals; 2], by_category: bool) -> Vec<StepShare> {
    let has_categories = |run: &&StepTotals| run.budget.keys().any(|line| matches!(line, Line::Compute(Some(_))));
    let lines = Category::ALL.iter().map(|&category| Line::Compute(Some(category)));
    let times = |line: Line| runs.map(|run| time(&run.budget, |other| other == line));
    let change = |line: Line| (times(line)[1] - times(line)[0]).abs();
    let largest = lines.clone().map(change).fold(0.0, f64::max);
    let is_large = |&line: &Line| {
        let mut shares = times(line).into_iter().zip(runs).map(|(us, run)| us / time(&run.budget, |_| true));
        shares.any(|share| share >= MIN_CATEGORY_SHARE) || change(line) > MIN_CHANGE_SHARE * largest
    };
    let named = lines.filter(|_| by_category && runs.iter().all(has_categories)).filter(is_large).collect_vec();
    let mut parts = by_change(named.iter().map(|&line| of_line("category", line, line.label(), runs)));

    let label = if parts.is_empty() { text!("Compute", "计算") } else { text!("Other compute", "其他计算") };
    parts.push(measured("compute", label, runs, |line| line.part() == StepPart::Compute && !named.contains(&line)));
    let exposed = text!("Exposed communication", "未掩盖的通信");
    parts.push(measured("exposed_comm", exposed, runs, |line| COMMUNICATION.contains(&line.part())));
    parts.push(measured("free", StepPart::Idle.label(), runs, |line| line.part() == StepPart::Idle));
    let other = measured("other", StepPart::Unrecorded.label(), runs, |line| line.part() == StepPart::Unrecorded);
    parts.extend((other.base_us.max(other.new_us) >= ROUNDING_US).then_some(other));
    parts
}

/// The budget's lines of communication and idle time, where both runs know why that time passed.
pub(super) fn lines(runs: [&StepTotals; 2]) -> Vec<StepShare> {
    let unexplained = [Line::Communication, Line::Idle(IdleCause::Unknown), Line::BetweenSteps];
    let is_explained = |parts: &[StepPart], run: &StepTotals| {
        let own = |line: Line| parts.contains(&line.part());
        time(&run.budget, |line| own(line) && unexplained.contains(&line)) <= time(&run.budget, own) / 2.0
    };
    let sees_alike = runs[0].coverage.host_layers == runs[1].coverage.host_layers;
    let explained = std::iter::once(&COMMUNICATION[..]).chain(sees_alike.then_some(&[StepPart::Idle][..]));
    let explained = explained.filter(|parts| runs.iter().all(|run| is_explained(parts, run))).flatten();
    let lines = Line::of_parts(&explained.copied().collect_vec()).into_iter().map(|line| {
        let label = text!("{part}: {line}", "{part}：{line}", part = line.part().label(), line = line.label());
        of_line(line.part().word(), line, label, runs)
    });
    by_change(lines.filter(|share| share.change_us.abs() >= ROUNDING_US))
}

fn by_change(shares: impl Iterator<Item = StepShare>) -> Vec<StepShare> {
    shares.sorted_by(|left, right| right.change_us.abs().total_cmp(&left.change_us.abs())).collect()
}

fn of_line(kind: &'static str, line: Line, label: Text, runs: [&StepTotals; 2]) -> StepShare {
    StepShare { name: Some(line.name()), ..measured(kind, label, runs, |other| other == line) }
}

fn time(times: &LineTimes, counts: impl Fn(Line) -> bool) -> f64 {
    times.iter().filter(|&(&line, _)| counts(line)).fold(0.0, |sum, (_, us)| sum + us)
}

fn measured(kind: &'static str, label: Text, runs: [&StepTotals; 2], counts: impl Fn(Line) -> bool) -> StepShare {
    let [base_us, new_us] = runs.map(|run| time(&run.budget, &counts));
    let [base, new] = runs.map(|run| run.steps.iter().map(|step| time(step, &counts)).collect_vec());
    let (change_us, ratio) = (new_us - base_us, (base_us > 0.0).then(|| new_us / base_us));
    StepShare { kind, name: None, label, base_us, new_us, change_us, ratio, noise_us: noise(&base, &new) }
}

/// Half the 95% interval of the difference of two means, from the pooled variance of the steps. Ranks move in
/// lockstep, so a step is one sample however many ranks it has.
fn noise(base: &[f64], new: &[f64]) -> Option<f64> {
    let squares = |steps: &[f64]| {
        let mean = steps.iter().sum::<f64>() / steps.len() as f64;
        steps.iter().map(|step| (step - mean).powi(2)).sum::<f64>()
    };
    let freedom = (base.len().checked_sub(1)? + new.len().checked_sub(1)?).checked_sub(1)? + 1;
    let variance = (squares(base) + squares(new)) / freedom as f64;
    let t = STUDENT_T.get(freedom - 1).copied().unwrap_or(1.96 + 2.6 / freedom as f64);
    Some(t * (variance / base.len() as f64 + variance / new.len() as f64).sqrt())
}
