//! One rank's memory snapshot. Sizes are bytes, as floats.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::Session;
use crate::model::{Rank, SnapshotLine, SnapshotStack, Text};
use crate::rules::snapshot::rank_verdict;

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct SnapshotView<'a> {
    pub verdict: Text,
    pub has_fault: bool,
    pub events: u32,
    /// Event and bytes.
    pub allocated: Vec<(f64, f64)>,
    pub reserved: Vec<(f64, f64)>,
    pub peak: Option<(f64, f64)>,
    pub start_bytes: Option<f64>,
    pub end_bytes: f64,
    pub reserved_bytes: f64,
    pub largest_free_bytes: f64,
    pub failure: Option<FailedRequest>,
    /// The moment that matters most comes first.
    pub moments: Vec<AliveMemory<'a>>,
    /// The lines that hold more at the end than at the start, by falling growth.
    pub growth: Vec<LineGrowth<'a>>,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct FailedRequest {
    pub event: u32,
    pub request_bytes: f64,
    pub largest_free_bytes: f64,
    pub pool_free_bytes: f64,
    pub device_free_bytes: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ts_rs::TS)]
#[serde(rename_all = "lowercase")]
pub enum SnapshotMoment {
    Failure,
    Peak,
    End,
}

/// What is alive at one moment.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct AliveMemory<'a> {
    pub moment: SnapshotMoment,
    pub bytes: f64,
    /// Source lines by falling size; none stands for blocks without a stack.
    pub lines: Vec<(Option<&'a str>, f64)>,
    /// The tree of calls, each before those that it makes. What it lacks of `bytes` has no stack, or a small one.
    pub calls: Vec<CallNode<'a>>,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct CallNode<'a> {
    pub frame: &'a str,
    pub depth: u32,
    /// With the calls below it.
    pub bytes: f64,
    pub is_source: bool,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct LineGrowth<'a> {
    pub source: &'a str,
    pub bytes: f64,
    /// For a line that keeps memory pass after pass.
    pub leak_passes: Option<u32>,
}

impl Session {
    pub(super) fn snapshot_view<'a>(&self, rank: &'a Rank) -> Option<SnapshotView<'a>> {
        let (total, failure) = (rank.snapshots.iter().next()?, rank.snapshot_failures.iter().next());
        let (verdict, has_fault) = rank_verdict(self.job(), rank)?;
        let moments = [
            failure.map(|_| SnapshotMoment::Failure),
            total.peak_allocated_bytes.map(|_| SnapshotMoment::Peak),
            Some(SnapshotMoment::End),
        ];
        let curve = &rank.snapshot_curve;
        let points = |values: &[i64]| {
            curve.event.iter().zip(values).map(|(&event, &bytes)| (event.into(), bytes as f64)).collect()
        };
        Some(SnapshotView {
            verdict,
            has_fault,
            events: total.events,
            allocated: points(&curve.allocated_bytes),
            reserved: points(&curve.reserved_bytes),
            peak: total.peak_event.zip(total.peak_allocated_bytes).map(|(event, bytes)| (event.into(), bytes as f64)),
            start_bytes: total.start_bytes.map(|bytes| bytes as f64),
            end_bytes: total.requested_bytes as f64,
            reserved_bytes: total.reserved_bytes as f64,
            largest_free_bytes: total.largest_free_bytes as f64,
            failure: failure.map(|failure| FailedRequest {
                event: failure.event,
                request_bytes: failure.request_bytes as f64,
                largest_free_bytes: failure.largest_free_bytes as f64,
                pool_free_bytes: failure.reserved_bytes as f64 - failure.allocated_bytes as f64,
                device_free_bytes: failure.device_free_bytes.map(|bytes| bytes as f64),
            }),
            moments: moments.into_iter().flatten().map(|moment| alive(rank, moment)).collect(),
            growth: growth(rank),
        })
    }
}

impl SnapshotMoment {
    fn pick(self, failure: Option<i64>, peak: i64, end: i64) -> i64 {
        match self {
            SnapshotMoment::Failure => failure.unwrap_or(0),
            SnapshotMoment::Peak => peak,
            SnapshotMoment::End => end,
        }
    }
}

fn alive(rank: &Rank, moment: SnapshotMoment) -> AliveMemory<'_> {
    let of_line = |it: SnapshotLine| (it.source, moment.pick(it.failure_bytes, it.peak_bytes, it.end_bytes));
    let lines = rank
        .snapshot_lines
        .iter()
        .map(of_line)
        .filter(|&(_, bytes)| bytes > 0)
        .sorted_by_key(|&(_, bytes)| Reverse(bytes));
    let lines = lines.map(|(source, bytes)| (rank.strings.get(source), bytes as f64)).collect_vec();
    let of_stack = |it: SnapshotStack| (it, moment.pick(it.failure_bytes, it.peak_bytes, it.end_bytes) as f64);
    let stacks = rank.snapshot_stacks.iter().map(of_stack).filter(|&(_, bytes)| bytes > 0.0);
    AliveMemory { moment, bytes: lines.iter().map(|(_, bytes)| bytes).sum(), lines, calls: call_tree(rank, stacks) }
}

#[derive(Default)]
struct Branch {
    bytes: f64,
    is_source: bool,
    ends_stack: bool,
    callees: Vec<usize>,
}

/// A frame that only passes everything on to one other is left out, unless it is a source line.
fn call_tree(rank: &Rank, stacks: impl Iterator<Item = (SnapshotStack, f64)>) -> Vec<CallNode<'_>> {
    // By caller and frame. The first is the root.
    let mut branches: IndexMap<(usize, &str), Branch> = IndexMap::from([((usize::MAX, ""), Branch::default())]);
    for (row, bytes) in stacks {
        let (frames, mut caller) = (rank.strings[row.stack].lines().collect_vec(), 0);
        for (position, &frame) in frames.iter().enumerate().rev() {
            let entry = branches.entry((caller, frame));
            let (index, is_new) = (entry.index(), matches!(entry, indexmap::map::Entry::Vacant(_)));
            let branch = entry.or_default();
            branch.bytes += bytes;
            branch.is_source |= position == row.source_frame as usize;
            branch.ends_stack |= position == 0;
            branches[caller].callees.extend(is_new.then_some(index));
            caller = index;
        }
    }
    let (mut nodes, mut pending) = (Vec::new(), vec![(0, 0)]);
    while let Some((index, depth)) = pending.pop() {
        let Some((&(_, frame), branch)) = branches.get_index(index) else { continue };
        let is_shown = index > 0 && (branch.is_source || branch.ends_stack || branch.callees.len() > 1);
        nodes.extend(is_shown.then_some(CallNode { frame, depth, bytes: branch.bytes, is_source: branch.is_source }));
        let rising =
            branch.callees.iter().sorted_by(|&&left, &&right| branches[left].bytes.total_cmp(&branches[right].bytes));
        pending.extend(rising.map(|&callee| (callee, depth + u32::from(is_shown))));
    }
    nodes
}

fn growth(rank: &Rank) -> Vec<LineGrowth<'_>> {
    let grown = rank.snapshot_lines.iter().filter(|line| line.end_bytes > line.start_bytes).filter_map(|line| {
        let bytes = line.end_bytes as f64 - line.start_bytes as f64;
        Some(LineGrowth { source: rank.strings.get(line.source)?, bytes, leak_passes: line.leak_passes })
    });
    grown.sorted_by(|left, right| right.bytes.total_cmp(&left.bytes)).collect()
}
