//! All that is known about one slice.

use itertools::Itertools;
use serde::Serialize;

use super::lanes::group_key;
use super::{Clock, Place, Shade, Shown, SliceId, Source};
use crate::model::*;

/// Columns that the page shows in another form, or that mean nothing to a reader.
const UNLISTED: [&str; 8] = ["name", "start_ns", "end_ns", "dur_us", "stack", "id", "launch_id", "operator_id"];
const MAX_LAUNCHED: usize = 32;
const MAX_CALLERS: usize = 200;

#[derive(Debug, PartialEq, Serialize, ts_rs::TS)]
#[serde(untagged)]
pub enum Value {
    Number(f64),
    Text(String),
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct Details {
    pub place: Place,
    /// The known columns of its row, under their SQL names.
    pub fields: Vec<(String, Value)>,
    /// The recorded Python stack, or else the host calls around its launch; innermost first.
    pub stack: Vec<String>,
    /// The framework operator that asked for it, then the call that launched it.
    pub launched_by: Vec<Place>,
    /// The first of the device work that this host call launched.
    pub launched: Vec<Place>,
    /// The same collective on every rank that has it.
    pub peers: Vec<Peer>,
}

/// One rank's part in a collective. It comes from the summary, so a thousand peers cost no index.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct Peer {
    pub id: SliceId,
    pub lane: String,
    pub start: f64,
    pub end: f64,
    pub wait: Option<f64>,
    pub is_last: bool,
}

impl Peer {
    pub fn new(rank: &Rank, row: usize, clock: Clock) -> Peer {
        let op = rank.collectives.get(row);
        Peer {
            id: SliceId { rank: rank.id, source: Source::Collective, row: row as u32 },
            lane: group_key(op.group_id),
            start: clock.shown(op.start_ns),
            end: clock.shown(op.start_ns + op.dur_ns),
            wait: op.wait_ns.map(|wait| wait as f64),
            is_last: op.last_rank == Some(rank.id),
        }
    }
}

/// Without its peers, which other ranks know. `None` if there is no such slice.
pub fn details(shown: Shown, detail: &Detail, source: Source, row: u32) -> Option<Details> {
    let (rank, index) = (shown.rank, row as usize);
    let (table, columns): (&dyn Columns, &[Column]) = match source {
        Source::Kernel => (&detail.kernels, Kernels::COLUMNS),
        Source::Task => (&detail.tasks, Tasks::COLUMNS),
        Source::Collective => (&rank.collectives, Collectives::COLUMNS),
        Source::CommTask => (&detail.comm_tasks, CommTasks::COLUMNS),
        Source::HostCall => (&detail.host_calls, HostCalls::COLUMNS),
        Source::DpuTask => (&rank.dpu_tasks, DpuTasks::COLUMNS),
        Source::DpuHcclTask => (&rank.dpu_hccl_tasks, DpuHcclTasks::COLUMNS),
        Source::GraphComm => (&rank.graph_comms, GraphComms::COLUMNS),
        Source::Step => (&rank.steps, Steps::COLUMNS),
        Source::Overlap => return overlap_details(shown, index),
        Source::Phase | Source::Layer => return super::model_lanes::details(shown, detail, source, row),
        Source::Counter => return None,
    };
    if index >= table.rows() {
        return None;
    }
    let cells = columns.iter().enumerate().map(|(at, column)| (column.name, table.cell(at, index, &rank.strings)));
    let cells = cells.collect_vec();
    let integer = |wanted: &str| match cells.iter().find(|(name, _)| *name == wanted) {
        Some(&(_, Cell::Int(value))) => Some(value),
        _ => None,
    };
    let place = shown.find(source, row, integer("start_ns")?)?;
    let calls = ["operator_id", "launch_id"].into_iter().filter_map(|name| u32::try_from(integer(name)?).ok()).dedup();
    let launched_by = calls.filter_map(|id| host_call(shown, detail, id)).collect_vec();

    let listed = cells.into_iter().filter(|(name, _)| !UNLISTED.contains(name));
    let mut fields = listed.filter_map(|(name, cell)| Some((name.to_owned(), value(cell)?))).collect_vec();
    if source == Source::Kernel {
        fields.extend(kernel_extras(rank, detail, detail.kernels.get(index)));
    }
    let on_host = if source == Source::HostCall { Some(&place) } else { launched_by.first() };
    Some(Details {
        stack: on_host.map_or_else(Vec::new, |call| stack(shown, detail, call)),
        launched: if source == Source::HostCall { launched(shown, detail, row) } else { Vec::new() },
        place,
        fields,
        launched_by,
        peers: Vec::new(),
    })
}

fn overlap_details(shown: Shown, index: usize) -> Option<Details> {
    let (lane, depth, track) = shown.tracks().next()?;
    let place = shown.place(lane, depth, track.slices().get(index)?);
    let (fields, stack, launched_by, launched, peers) = Default::default();
    Some(Details { place, fields, stack, launched_by, launched, peers })
}

fn value(cell: Cell) -> Option<Value> {
    match cell {
        Cell::Null => None,
        Cell::Int(number) => Some(Value::Number(number as f64)),
        Cell::Float(number) => Some(Value::Number(number)),
        Cell::Text(text) => Some(Value::Text(text.into_owned())),
        Cell::Bool(truth) => Some(Value::Text(truth.to_string())),
    }
}

/// Its counters, and its operator's shapes where it has none of its own.
fn kernel_extras(rank: &Rank, detail: &Detail, kernel: Kernel) -> Vec<(String, Value)> {
    let operator = kernel.operator_id.filter(|_| kernel.input_shapes.is_none());
    let shapes = operator.and_then(|id| rank.strings.get(*detail.host_calls.input_shapes.get(id as usize)?));
    let shapes = shapes.map(|shapes| ("operator_input_shapes".to_owned(), Value::Text(shapes.into())));
    let counters = detail.counters.headers.iter().enumerate().filter_map(|(position, header)| {
        Some((Counters::column_name(header), Value::Number(detail.counters.get(position, kernel.counter_row)?)))
    });
    shapes.into_iter().chain(counters).collect()
}

fn host_call(shown: Shown, detail: &Detail, id: u32) -> Option<Place> {
    shown.find(Source::HostCall, id, *detail.host_calls.start_ns.get(id as usize)?)
}

fn stack(shown: Shown, detail: &Detail, call: &Place) -> Vec<String> {
    let call_row = detail.host_calls.get(call.id.row as usize);
    let end = call_row.start_ns.saturating_add(call_row.dur_ns);
    let above = shown.lane(&call.lane).into_iter().flat_map(|lane| lane.tracks[..=call.depth].iter().rev());
    let callers = above.filter_map(|track| track.at(call_row.start_ns)).filter(|caller| caller.end >= end);
    let callers = callers.take(MAX_CALLERS).collect_vec();
    let strings = &shown.rank.strings;
    // An operator that another one calls has no stack of its own.
    let mut operators = callers.iter().filter(|caller| caller.shade == Shade::Framework);
    match operators.find_map(|caller| strings.get(detail.host_calls.stack[caller.row as usize])) {
        Some(recorded) => recorded.lines().map(str::to_owned).collect(),
        None => callers.iter().map(|caller| caller.label(shown.rank)).collect(),
    }
}

fn launched(shown: Shown, detail: &Detail, id: u32) -> Vec<Place> {
    let (kernels, tasks, collectives) = (&detail.kernels, &detail.tasks, &shown.rank.collectives);
    let links = [
        (Source::Kernel, &kernels.launch_id, &kernels.start_ns),
        (Source::Kernel, &kernels.operator_id, &kernels.start_ns),
        (Source::Collective, &collectives.launch_id, &collectives.start_ns),
        (Source::Collective, &collectives.operator_id, &collectives.start_ns),
        (Source::Task, &tasks.launch_id, &tasks.start_ns),
    ];
    let rows = links.into_iter().flat_map(|(source, calls, starts)| {
        calls.iter().positions(move |&call| call == Some(id)).map(move |row| (source, row as u32, starts[row]))
    });
    let places = rows.filter_map(|(source, row, start)| shown.find(source, row, start)).take(MAX_LAUNCHED);
    places.sorted_by_key(|place| place.id).dedup().collect()
}
