//! Compares what has no steps: memory snapshots by source line, and the kernels that `msprof op` measured.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::analysis::{op_bounds, stats};
use crate::model::{Rank, Text, format_bytes, format_duration};
use crate::text;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SteplessTotals {
    /// Of the rank with the highest peak: the bytes at the peak and at the end, by file name and line.
    lines: Option<BTreeMap<String, [f64; 2]>>,
    /// The latest round of each kernel: its mean time, and what bounds it.
    kernels: BTreeMap<String, (f64, Option<Text>)>,
}

/// What one source line holds in two snapshots.
#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct SourceLineChange {
    /// None for blocks without a stack.
    pub source: Option<String>,
    /// When each snapshot was taken.
    pub base_bytes: f64,
    pub new_bytes: f64,
    pub change_bytes: f64,
    /// At each snapshot's peak.
    pub base_peak_bytes: f64,
    pub new_peak_bytes: f64,
}

/// One kernel that `msprof op` measured in both runs.
#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct OpKernelChange {
    pub name: String,
    pub base_us: f64,
    pub new_us: f64,
    pub change_us: f64,
    pub ratio: Option<f64>,
    pub base_bound: Option<Text>,
    pub new_bound: Option<Text>,
}

impl SteplessTotals {
    pub fn of(ranks: &[Rank]) -> SteplessTotals {
        let peak =
            |rank: &Rank| rank.snapshots.iter().map(|it| it.peak_allocated_bytes.unwrap_or(it.requested_bytes)).max();
        let fullest = ranks.iter().filter(|rank| peak(rank).is_some()).max_by_key(|rank| peak(rank));
        SteplessTotals { lines: fullest.map(lines), kernels: ranks.iter().flat_map(kernels).collect() }
    }
}

/// Two checkouts, and a bundle, have other folders for one file.
fn lines(rank: &Rank) -> BTreeMap<String, [f64; 2]> {
    let mut lines: BTreeMap<String, [f64; 2]> = BTreeMap::new();
    for line in rank.snapshot_lines.iter() {
        let [peak, end] =
            lines.entry(rank.strings[line.source].rsplit(['/', '\\']).next().unwrap_or_default().into()).or_default();
        (*peak, *end) = (*peak + line.peak_bytes as f64, *end + line.end_bytes as f64);
    }
    lines
}

fn kernels(rank: &Rank) -> impl Iterator<Item = (String, (f64, Option<Text>))> {
    let bounds: BTreeMap<_, _> = rank.digest.op_bounds.iter().map(|bound| (bound.run, bound)).collect();
    let by_name = rank.op_runs.iter().filter(|run| run.dur_ns.is_some()).into_group_map_by(|run| run.name);
    by_name.into_iter().filter_map(move |(name, runs)| {
        let last = runs.last()?;
        let latest = runs.iter().filter(|run| run.round == last.round).filter_map(|run| run.dur_ns);
        let bound = bounds.get(&last.run).map(|bound| op_bounds::describe(bound, &rank.strings));
        Some((rank.strings[name].to_owned(), (stats::mean(latest.map(|ns| ns as f64 / 1e3))?, bound)))
    })
}

/// The lines that differ, by falling size of change.
pub(super) fn source_lines(base: &SteplessTotals, new: &SteplessTotals) -> Vec<SourceLineChange> {
    let Some((base, new)) = base.lines.as_ref().zip(new.lines.as_ref()) else { return Vec::new() };
    let changes = base.keys().merge(new.keys()).dedup().filter(|line| base.get(*line) != new.get(*line)).map(|line| {
        let [[base_peak_bytes, base_bytes], [new_peak_bytes, new_bytes]] =
            [base, new].map(|it| it.get(line).copied().unwrap_or_default());
        let source = Some(line.clone()).filter(|line| !line.is_empty());
        SourceLineChange {
            source,
            base_bytes,
            new_bytes,
            change_bytes: new_bytes - base_bytes,
            base_peak_bytes,
            new_peak_bytes,
        }
    });
    let size =
        |line: &SourceLineChange| line.change_bytes.abs().max((line.new_peak_bytes - line.base_peak_bytes).abs());
    changes.sorted_by(|left, right| size(right).total_cmp(&size(left))).collect()
}

/// Kernels go by name. The only kernel of each run is taken to be one, since a new tiling changes the name.
pub(super) fn op_kernels(base: &SteplessTotals, new: &SteplessTotals) -> Vec<OpKernelChange> {
    let only = base.kernels.values().exactly_one().ok().filter(|_| new.kernels.len() == 1);
    let changes = new.kernels.iter().filter_map(|(name, (new_us, new_bound))| {
        let (base_us, base_bound) = base.kernels.get(name).or(only)?.clone();
        let (new_us, new_bound) = (*new_us, new_bound.clone());
        let (change_us, ratio) = (new_us - base_us, stats::ratio(new_us, base_us));
        Some(OpKernelChange { name: name.clone(), base_us, new_us, change_us, ratio, base_bound, new_bound })
    });
    changes.sorted_by(|left, right| right.change_us.abs().total_cmp(&left.change_us.abs())).collect()
}

/// The headline for two runs without a step time, if both are snapshots or results of `msprof op`.
pub(super) fn headline(base: &SteplessTotals, new: &SteplessTotals) -> Option<Text> {
    if let Some(OpKernelChange { name, base_us, new_us, new_bound, .. }) = op_kernels(base, new).first() {
        let [before, after] = [base_us, new_us].map(|us| format_duration(us * 1e3));
        let now = new_bound.iter().map(|bound| text!("Now it {bound}.", "现在它{bound}。", bound = bound));
        return Some(
            now.fold(text!("{name} takes {before} → {after}.", "{name} 的耗时：{before} → {after}。"), Text::then),
        );
    }
    let total = |run: &SteplessTotals, moment: usize| {
        Some(format_bytes(run.lines.as_ref()?.values().fold(0.0, |sum, it| sum + it[moment])))
    };
    let [peak_before, peak_after, before, after] = [total(base, 0)?, total(new, 0)?, total(base, 1)?, total(new, 1)?];
    let totals = text!(
        "Tensors hold {before} → {after} when the snapshots were taken, and {peak_before} → {peak_after} at the peak.",
        "生成快照时张量占用 {before} → {after}，峰值 {peak_before} → {peak_after}。"
    );
    let most = source_lines(base, new).into_iter().find_map(|line| line.source);
    let most = most.map(|source| text!("{source} changes the most.", "变化最大的是 {source}。"));
    Some(most.into_iter().fold(totals, Text::then))
}
