//! Matches the framework operators and modules of two runs, whose kernels may have nothing in common.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;

use super::changes::MAX_ROWS;
use super::operator_times::MAX_KERNEL_NAMES;
use super::totals::OperatorUsage;
use crate::model::Category;

/// What the two sides of a row have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ts_rs::TS)]
#[serde(rename_all = "snake_case")]
pub enum MatchedBy {
    /// The operator and its shapes.
    Shape,
    /// The operator alone.
    Operator,
    /// Other operators in the same class of module, such as a fused one and the sequence that it replaces.
    Module,
    /// Other operators of the same category.
    Category,
    /// Only one run has it.
    Nothing,
}

/// The same work in both runs, per step and rank.
#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct OperatorChange {
    /// The operator, the module's class or the category.
    pub name: String,
    /// The shapes, or the operators of each side; may be empty.
    pub detail: String,
    pub matched_by: MatchedBy,
    pub category: Category,
    pub base_us: f64,
    pub new_us: f64,
    pub change_us: f64,
    /// `new_us` over `base_us`.
    pub ratio: Option<f64>,
    /// Calls of operators.
    pub base_calls: f64,
    pub new_calls: f64,
    pub base_kernel_count: f64,
    pub new_kernel_count: f64,
    /// The costliest kernels.
    pub base_kernels: Vec<String>,
    pub new_kernels: Vec<String>,
}

type Sides<'a> = [Vec<&'a OperatorUsage>; 2];

/// By falling size of change. Each operator is in one row.
pub(super) fn operators(runs: [&[OperatorUsage]; 2]) -> Vec<OperatorChange> {
    if runs.iter().any(|run| run.is_empty()) {
        return Vec::new();
    }
    let mut rest: Sides = runs.map(|run| run.iter().collect());
    let mut changes = Vec::new();
    // A module's operators that the other run does not call there are what one run has fused.
    let [in_base, in_new] =
        runs.map(|run| run.iter().map(|it| (&*it.module, &*it.name)).collect::<BTreeSet<(&str, &str)>>());
    let is_replaced = |it: &OperatorUsage| {
        let key = (&*it.module, &*it.name);
        !it.module.is_empty() && in_base.contains(&key) != in_new.contains(&key)
    };
    for (module, sides) in take_matches(&mut rest, |it| is_replaced(it).then(|| it.module.clone())) {
        changes.push(change(module, replacement(&sides), MatchedBy::Module, &sides));
    }
    let with_shapes = |it: &OperatorUsage| (!it.shapes.is_empty()).then(|| (it.name.clone(), it.shapes.clone()));
    for ((name, shapes), sides) in take_matches(&mut rest, with_shapes) {
        changes.push(change(name, shapes, MatchedBy::Shape, &sides));
    }
    for (name, sides) in take_matches(&mut rest, |it| Some(it.name.clone())) {
        changes.push(change(name, String::new(), MatchedBy::Operator, &sides));
    }
    for (category, sides) in take_matches(&mut rest, |it| Some(it.category)) {
        changes.push(change(category.word().to_owned(), replacement(&sides), MatchedBy::Category, &sides));
    }
    for (name, sides) in grouped(&rest, |it| Some(it.name.clone())) {
        changes.push(change(name, String::new(), MatchedBy::Nothing, &sides));
    }
    by_change(changes)
}

/// The work of each class of module without that of the modules within it, if both runs name modules.
pub(super) fn modules(runs: [&[OperatorUsage]; 2]) -> Vec<OperatorChange> {
    let classes =
        grouped(&runs.map(|run| run.iter().collect()), |it| Some(it.module.clone()).filter(|it| !it.is_empty()));
    if !classes.values().any(is_in_both) {
        return Vec::new();
    }
    let matched_by = |sides: &Sides| if is_in_both(sides) { MatchedBy::Module } else { MatchedBy::Nothing };
    by_change(
        classes.into_iter().map(|(class, sides)| change(class, String::new(), matched_by(&sides), &sides)).collect(),
    )
}

/// The share of the time of the operators with shapes that both runs call, in which they differ in those shapes.
pub(super) fn share_with_other_shapes(runs: [&[OperatorUsage]; 2]) -> Option<f64> {
    let mut rest: Sides = runs.map(|run| run.iter().filter(|it| !it.shapes.is_empty()).collect());
    let time = |sides: &Sides| sides.iter().flatten().map(|it| it.usage.time_us).sum::<f64>();
    let same: f64 = take_matches(&mut rest, |it| Some((it.name.clone(), it.shapes.clone()))).values().map(time).sum();
    let other: f64 = take_matches(&mut rest, |it| Some(it.name.clone())).values().map(time).sum();
    crate::analysis::stats::ratio(other, same + other)
}

fn is_in_both(sides: &Sides) -> bool {
    sides.iter().all(|side| !side.is_empty())
}

fn grouped<'a, K: Ord>(sides: &Sides<'a>, key: impl Fn(&OperatorUsage) -> Option<K>) -> BTreeMap<K, Sides<'a>> {
    let mut groups: BTreeMap<K, Sides> = BTreeMap::new();
    for (side, operators) in sides.iter().enumerate() {
        for (key, operator) in operators.iter().filter_map(|&operator| Some((key(operator)?, operator))) {
            groups.entry(key).or_default()[side].push(operator);
        }
    }
    groups
}

/// Takes the operators whose key both sides have out of `rest`.
fn take_matches<'a, K: Ord>(rest: &mut Sides<'a>, key: impl Fn(&OperatorUsage) -> Option<K>) -> BTreeMap<K, Sides<'a>> {
    let mut matches = grouped(rest, &key);
    matches.retain(|_, sides| is_in_both(sides));
    rest.iter_mut().for_each(|side| side.retain(|it| key(it).is_none_or(|key| !matches.contains_key(&key))));
    matches
}

fn costliest_first<'a>(side: &[&'a OperatorUsage]) -> impl Iterator<Item = &'a OperatorUsage> {
    side.iter().copied().sorted_by(|left, right| right.usage.time_us.total_cmp(&left.usage.time_us))
}

/// Such as `aten::pow + aten::mean → npu::npu_rms_norm`.
fn replacement(sides: &Sides) -> String {
    sides.iter().map(|side| costliest_first(side).map(|it| &it.name).unique().join(" + ")).join(" → ")
}

fn change(name: String, detail: String, matched_by: MatchedBy, sides: &Sides) -> OperatorChange {
    let sum =
        |of: fn(&OperatorUsage) -> f64| sides.each_ref().map(|side| side.iter().fold(0.0, |sum, it| sum + of(it)));
    let ([base_us, new_us], [base_calls, new_calls]) = (sum(|it| it.usage.time_us), sum(|it| it.usage.calls));
    let [base_kernel_count, new_kernel_count] = sum(|it| it.kernels);
    let [base_kernels, new_kernels] = sides.each_ref().map(|side| {
        costliest_first(side).flat_map(|it| &it.kernel_names).unique().take(MAX_KERNEL_NAMES).cloned().collect()
    });
    let category = costliest_first(&sides.concat()).next().map(|it| it.category).unwrap_or_default();
    OperatorChange {
        name,
        detail,
        matched_by,
        category,
        base_us,
        new_us,
        change_us: new_us - base_us,
        ratio: (base_us > 0.0).then(|| new_us / base_us),
        base_calls,
        new_calls,
        base_kernel_count,
        new_kernel_count,
        base_kernels,
        new_kernels,
    }
}

fn by_change(mut changes: Vec<OperatorChange>) -> Vec<OperatorChange> {
    changes.retain(|it| it.change_us != 0.0 || it.base_calls != it.new_calls);
    changes.sort_by(|left, right| right.change_us.abs().total_cmp(&left.change_us.abs()));
    changes.truncate(MAX_ROWS);
    changes
}
