//! A database's tasks, kernels and counters.

use std::cell::Cell;
use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::calls::CallsByConnection;
use super::database::{SqliteCell, SqliteFile};
use super::names::NamesById;
use crate::import::bounds::MAX_COUNTERS;
use crate::import::reading::{Parts, Reading};
use crate::import::work::{self, RowRole};
use crate::model::{Counters, FrequencySample, Kernel, Profile, Strings, Task, Tasks};

/// The runs of each global task id; a graph's task runs once per replay. All `Vec`s but `rows` are by task row.
#[derive(Default)]
pub struct Runs {
    /// Task rows, by global id and then by time.
    rows: Vec<usize>,
    ranges: FxHashMap<i64, Range<usize>>,
    /// The id that was asked for last, with its range: each task has a row for each counter.
    last: Cell<Option<(i64, usize, usize)>>,
    pub devices: Vec<Option<u32>>,
    pub operators: Vec<Option<u32>>,
    models: Vec<Option<u32>>,
    contexts: Vec<Option<u32>>,
    pub communicates: Vec<bool>,
}

impl Runs {
    /// The task rows of a global id.
    pub fn of(&self, global_id: SqliteCell) -> &[usize] {
        let Some(id) = global_id.integer() else { return &[] };
        let look_up = || self.ranges.get(&id).map_or((id, 0, 0), |range| (id, range.start, range.end));
        let found @ (_, start, end) = self.last.get().filter(|last| last.0 == id).unwrap_or_else(look_up);
        self.last.set(Some(found));
        &self.rows[start..end]
    }

    /// The next run of a global id, for a table with one row per run. `taken` counts by first task row.
    pub fn next(&self, global_id: SqliteCell, taken: &mut [u32]) -> Option<usize> {
        let rows = self.of(global_id);
        let taken = &mut taken[*rows.first()?];
        let row = *rows.get(*taken as usize)?;
        *taken += 1;
        Some(row)
    }
}

pub fn read_tasks(
    database: &SqliteFile,
    texts: &mut NamesById,
    callers: &CallsByConnection,
    part: &mut Profile,
    reading: &mut Reading,
) -> Runs {
    let (mut runs, mut order) = (Runs::default(), Vec::new());
    let tasks = &mut part.detail.tasks;
    let columns = [
        "startNs",
        "endNs",
        "deviceId",
        "connectionId",
        "globalTaskId",
        "taskType",
        "streamId",
        "taskId",
        "modelId",
        "contextId",
    ];
    database.each(
        "TASK",
        columns,
        |[start, end, device, connection, global_id, task_type, stream, task, model, context]| {
            let (start_ns, dur_ns) = start.until(end)?;
            let (launch_id, operator) = callers.of(connection);
            order.extend(global_id.integer().map(|id| (id, start_ns, tasks.len())));
            let task_type = texts.sym(task_type, &mut reading.strings);
            tasks.push(Task {
                task_type,
                stream: stream.id(),
                task: task.id(),
                start_ns,
                dur_ns,
                launch_id,
                ..Task::default()
            });
            runs.operators.push(operator);
            runs.models.push(model.id());
            runs.contexts.push(context.id());
            runs.devices.push(device.id());
            Some(())
        },
    );
    order.sort_unstable();
    for (index, (id, _, row)) in order.into_iter().enumerate() {
        runs.rows.push(row);
        runs.ranges.entry(id).or_insert(index..index).end += 1;
    }
    runs.communicates = vec![false; tasks.len()];
    retype_launches(tasks, &runs, &mut reading.strings);
    runs
}

/// A task that only launches FFTS+ contexts, for a MIX kernel or a collective, is recorded as if it computed.
fn retype_launches(tasks: &mut Tasks, Runs { contexts, devices, .. }: &Runs, strings: &mut Strings) {
    let key = |row: usize, task: Task, after_ns| (devices[row], task.stream, task.task, task.start_ns + after_ns);
    let of_contexts = tasks.iter().enumerate().filter(|&(row, _)| contexts[row].is_some());
    let mut launched: Vec<_> = of_contexts.map(|(row, task)| key(row, task, 0)).collect();
    launched.sort_unstable();
    for row in (0..tasks.len()).filter(|&row| contexts[row].is_none()) {
        let task = tasks.get(row);
        let next = launched.get(launched.partition_point(|&context| context < key(row, task, 0)));
        if next.is_some_and(|&context| context <= key(row, task, task.dur_ns)) {
            tasks.task_type[row] = strings.intern("FFTS_PLUS");
        }
    }
}

/// Returns the device of each kernel.
pub fn read_kernels(
    database: &SqliteFile,
    texts: &mut NamesById,
    runs: &Runs,
    part: &mut Profile,
    strings: &mut Strings,
) -> Vec<Option<u32>> {
    let (tasks, kernels) = (&mut part.detail.tasks, &mut part.detail.kernels);
    let mut is_described = runs.communicates.clone();
    let mut kernel_of_task = vec![None; tasks.len()];
    #[rustfmt::skip]
    let columns = [
        "globalTaskId", "blockDim|blockNum", "mixBlockDim|mixBlockNum", "hf32Eligible", "name", "opType", "taskType", "opState",
        "inputShapes", "inputDataTypes", "inputFormats", "outputShapes", "outputDataTypes", "outputFormats",
    ];
    database.each("COMPUTE_TASK_INFO", columns, |[global_id, blocks, mix_blocks, hf32, named @ ..]| {
        let [
            name,
            op_type,
            core,
            state,
            input_shapes,
            input_dtypes,
            input_formats,
            output_shapes,
            output_dtypes,
            output_formats,
        ] = named.map(|value| texts.sym(value, strings));
        let rows = runs.of(global_id);
        if rows.first().is_none_or(|&first| is_described[first]) {
            return Some(());
        }
        let blocks = blocks.id().filter(|&blocks| blocks > 0);
        for &row in rows {
            (tasks.name[row], is_described[row]) = (name, true);
            let Task { stream, task, start_ns, dur_ns, launch_id, .. } = tasks.get(row);
            if work::role(&strings[name], &strings[core], stream) != RowRole::Kernel {
                continue;
            }
            kernel_of_task[row] = Some(kernels.len());
            kernels.push(Kernel {
                name,
                op_type,
                core: if core.is_none() { work::core(tasks.task_type[row], strings) } else { core },
                stream,
                task,
                start_ns,
                dur_ns,
                blocks,
                mix_blocks: blocks.and(mix_blocks.id()),
                input_shapes,
                input_dtypes,
                input_formats,
                output_shapes,
                output_dtypes,
                output_formats,
                state,
                hf32: work::yes_or_no(texts.text(hf32)),
                model_id: runs.models[row],
                context: runs.contexts[row],
                launch_id,
                operator_id: runs.operators[row],
                ..Kernel::default()
            });
        }
        Some(())
    });
    for row in (0..tasks.len()).filter(|&row| !is_described[row]) {
        if let Some(kernel) = work::operator_kernel_of(tasks.get(row), runs.models[row], strings) {
            kernel_of_task[row] = Some(kernels.len());
            kernels.push(Kernel { operator_id: runs.operators[row], ..kernel });
        }
    }
    part.detail.counters = read_counters(database, texts, runs, &kernel_of_task, kernels.len());
    if !part.detail.counters.headers.is_empty() {
        kernels.counter_row = (0..).take(kernels.len()).map(Some).collect();
    }
    let mut devices = vec![None; kernels.len()];
    for (kernel, &device) in kernel_of_task.into_iter().zip(&runs.devices) {
        kernel.into_iter().for_each(|kernel| devices[kernel] = device);
    }
    devices
}

struct Counter {
    header: String,
    scale: f64,
    values: Vec<f64>,
    /// Empty unless a task ran more than once.
    taken: Vec<u32>,
}

fn read_counters(
    database: &SqliteFile,
    texts: &NamesById,
    runs: &Runs,
    kernel_of_task: &[Option<usize>],
    kernels: usize,
) -> Counters {
    let mut counters: IndexMap<i64, Counter, FxBuildHasher> = IndexMap::default();
    database.each("TASK_PMU_INFO", ["globalTaskId", "name", "value"], |[global_id, name, value]| {
        let id = name.integer()?;
        let place = counters.get_index_of(&id).or_else(|| {
            (counters.len() < MAX_COUNTERS).then_some(())?;
            let (header, scale) = header(texts.text(name));
            let counter = Counter { header, scale, values: vec![f64::NAN; kernels], taken: Vec::new() };
            Some(counters.insert_full(id, counter).0)
        })?;
        let counter = &mut counters[place];
        let row = match runs.of(global_id) {
            [] => None,
            &[only] => Some(only),
            _ => {
                counter.taken.resize(kernel_of_task.len(), 0);
                runs.next(global_id, &mut counter.taken)
            }
        };
        if let Some(kernel) = row.and_then(|row| kernel_of_task[row]).filter(|&kernel| counter.values[kernel].is_nan())
        {
            counter.values[kernel] = value.float().map_or(f64::NAN, |value| value / counter.scale);
        }
        Some(())
    });
    let named = counters.into_values().filter(|counter| !counter.header.is_empty());
    let (headers, values) = named.map(|counter| (counter.header, counter.values)).unzip();
    Counters { headers, values }
}

/// The kernel table's header for a counter, and the divisor to its unit.
fn header(name: &str) -> (String, f64) {
    match name {
        "aic_total_time" | "total_time" => ("aicore_time(us)".into(), 1e3),
        "aiv_total_time" => ("aiv_time(us)".into(), 1e3),
        _ if name.ends_with("_time") => (format!("{name}(us)"), 1e3),
        _ if name.contains("_bw") && !name.ends_with(')') => (format!("{name}(GB/s)"), 1.0),
        _ => (name.into(), 1.0),
    }
}

pub fn read_frequency(database: &SqliteFile, parts: &mut Parts) {
    let mut samples = Vec::new();
    database.each("AICORE_FREQ", ["deviceId", "timestampNs", "freq", "dieId"], |[device, time, mhz, die]| {
        let sample = FrequencySample { start_ns: time.instant()?, mhz: mhz.id()?, die: die.id() };
        samples.push((device.id(), sample));
        Some(())
    });
    samples.sort_by_key(|(_, sample)| sample.start_ns);
    samples.into_iter().for_each(|(device, sample)| parts.of(device).detail.frequency.push(sample));
}
