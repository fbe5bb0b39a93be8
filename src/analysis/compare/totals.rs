//! What a comparison needs of one run. It is small, so a baseline need not stay open.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::analysis::Job;
use crate::model::{GroupId, Rank, Report, STEP_PREFIX, Sym};

const NS_PER_US: f64 = 1e3;

/// A name, and what narrows it: a shape, a group's role, a layer.
pub(super) type Key = (String, String);

/// Time and calls in one step of one rank, on average.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Usage {
    pub time_us: f64,
    pub calls: f64,
}

pub(super) type Usages = BTreeMap<Key, Usage>;

/// One step's time, as the mean over the ranks.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct StepTime {
    pub ranks: f64,
    pub span_us: f64,
    pub compute_us: f64,
    pub exposed_comm_us: f64,
    pub free_us: f64,
}

/// One run, reduced to means per step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub(super) ranks: Vec<u32>,
    pub(super) steps: Vec<StepTime>,
    /// Whether the capture has no steps, so that all of it counts as one.
    pub(super) is_one_span: bool,
    pub(super) kernel_types: Usages,
    pub(super) kernel_shapes: Usages,
    /// Types whose cheaper shapes are not listed one by one.
    pub(super) types_with_more_shapes: BTreeSet<String>,
    /// By type and the role of the group.
    pub(super) collectives: Usages,
    pub(super) host_calls: Usages,
    pub(super) peaks: Peaks,
    pub(super) report: Report,
}

/// The most that any rank held.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Peaks {
    pub allocated: Option<i64>,
    pub reserved: Option<i64>,
    pub process: Option<i64>,
    pub static_graph: Option<i64>,
}

impl Totals {
    pub fn of(job: &Job, report: &Report) -> Totals {
        let ranks = &job.ranks;
        let has_more_shapes = |rank: &Rank| {
            let groups = rank.digest.device.kernel_groups.iter().filter(|group| group.other_shapes);
            groups.map(|group| rank.strings[group.op_type].to_owned()).collect::<Vec<_>>()
        };
        Totals {
            ranks: job.rank_ids(),
            steps: step_times(ranks),
            is_one_span: ranks.iter().flat_map(|rank| &rank.steps.step).all(Option::is_none),
            kernel_types: per_step(ranks, kernel_types),
            kernel_shapes: per_step(ranks, kernel_shapes),
            types_with_more_shapes: ranks.iter().flat_map(has_more_shapes).collect(),
            collectives: per_step(ranks, collectives),
            host_calls: per_step(ranks, host_calls),
            peaks: peaks(ranks),
            report: Report { notices: Vec::new(), ..report.clone() },
        }
    }
}

fn step_times(ranks: &[Rank]) -> Vec<StepTime> {
    let mut sums: BTreeMap<Option<i32>, StepTime> = BTreeMap::new();
    for step in ranks.iter().flat_map(|rank| rank.steps.iter()) {
        let sum = sums.entry(step.step).or_default();
        sum.ranks += 1.0;
        sum.span_us += step.span_ns as f64;
        sum.compute_us += step.compute_ns as f64;
        sum.exposed_comm_us += step.exposed_comm_ns as f64;
        sum.free_us += step.free_ns as f64;
    }
    let mean = |sum: StepTime| {
        let divisor = sum.ranks * NS_PER_US;
        StepTime {
            ranks: sum.ranks,
            span_us: sum.span_us / divisor,
            compute_us: sum.compute_us / divisor,
            exposed_comm_us: sum.exposed_comm_us / divisor,
            free_us: sum.free_us / divisor,
        }
    };
    sums.into_values().map(mean).collect()
}

/// A key with its nanoseconds and calls over a rank's whole capture.
type Row = (Key, f64, f64);

/// The mean over the steps of those ranks that have any rows: a rank without a kernel table is not a rank of no kernels.
fn per_step(ranks: &[Rank], rows_of: fn(&Rank) -> Vec<Row>) -> Usages {
    let (mut usages, mut steps) = (Usages::new(), 0);
    for rank in ranks {
        let rows = rows_of(rank);
        if !rows.is_empty() {
            steps += rank.steps.len().max(1);
        }
        for (key, time_ns, calls) in rows {
            let usage = usages.entry(key).or_default();
            usage.time_us += time_ns / NS_PER_US;
            usage.calls += calls;
        }
    }
    for usage in usages.values_mut() {
        *usage = Usage { time_us: usage.time_us / steps as f64, calls: usage.calls / steps as f64 };
    }
    usages
}

fn kernel_types(rank: &Rank) -> Vec<Row> {
    let groups = rank.digest.device.kernel_groups.iter();
    let key = |op_type: Sym| (rank.strings[op_type].to_owned(), String::new());
    groups.map(|group| (key(group.op_type), group.total_ns as f64, group.runs.into())).collect()
}

fn kernel_shapes(rank: &Rank) -> Vec<Row> {
    let text = &rank.strings;
    let groups = rank.digest.device.kernel_groups.iter();
    let rows = groups.filter(|group| !group.other_shapes && !group.input_shapes.is_none()).map(|group| {
        let shape = format!("{} {}", &text[group.input_shapes], &text[group.input_dtypes]).trim_end().to_owned();
        ((text[group.op_type].to_owned(), shape), group.total_ns as f64, group.runs.into())
    });
    rows.collect()
}

/// A group's id differs from run to run, so groups go by their role.
fn collectives(rank: &Rank) -> Vec<Row> {
    let has_steps = rank.collectives.step.iter().any(Option::is_some);
    let mut sums: BTreeMap<(Sym, Option<GroupId>), (f64, f64)> = BTreeMap::new();
    for op in rank.collectives.iter().filter(|op| op.step.is_some() || !has_steps) {
        let (time_ns, calls) = sums.entry((op.op_type, op.group_id)).or_default();
        *time_ns += op.dur_ns as f64;
        *calls += 1.0;
    }
    let roles: BTreeMap<GroupId, &String> =
        rank.groups.iter().filter_map(|group| Some((group.id, group.role.as_ref()?))).collect();
    let rows = sums.into_iter().map(|((op_type, group), (time_ns, calls))| {
        let role = group.and_then(|id| roles.get(&id)).map_or(String::new(), |role| role.to_string());
        ((rank.strings[op_type].to_owned(), role), time_ns, calls)
    });
    rows.collect()
}

fn host_calls(rank: &Rank) -> Vec<Row> {
    let totals = rank.digest.device.host_totals.iter();
    // The mark of a step has a new name each time, and says only what the step time says.
    let calls = totals.filter(|total| !rank.strings[total.name].starts_with(STEP_PREFIX)).map(|total| {
        (
            (rank.strings[total.name].to_owned(), total.layer.word().to_owned()),
            total.total_ns as f64,
            total.calls.into(),
        )
    });
    calls.collect()
}

fn peaks(ranks: &[Rank]) -> Peaks {
    let memories = || ranks.iter().map(|rank| &rank.digest.device.memory);
    let pools = || memories().filter_map(|memory| memory.pool);
    let graphs = ranks.iter().flat_map(crate::analysis::static_memory::graphs);
    Peaks {
        allocated: pools().map(|pool| pool.peak_allocated_bytes).max(),
        reserved: pools().filter_map(|pool| pool.peak_reserved_bytes).max(),
        process: memories().filter_map(|memory| memory.process_bytes).max(),
        static_graph: graphs.map(|graph| graph.peak_bytes).max(),
    }
}
