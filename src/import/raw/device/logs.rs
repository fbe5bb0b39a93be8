//! The start and end logs of tasks, paired into runs.

use super::ids::IdForm;
use crate::import::raw::clock;
use crate::import::raw::host::HostFolder;
use crate::import::raw::kinds::Kind;
use crate::import::raw::notices::Anomaly;
use crate::import::raw::records::{HwtsLog, StarsHead, StarsLog, StarsLogV6, func};
use crate::import::raw::search::with_key;
use crate::model::Ns;

/// The type of an AI CPU task, in every scheduler's numbering but the wide one.
pub const AI_CPU: u8 = 1;

/// One execution of a task, or of one of its FFTS+ contexts.
#[derive(Clone, Copy, Debug)]
pub struct TaskRun {
    pub stream: Option<u32>,
    pub task: u32,
    pub context: Option<u32>,
    pub start: Ns,
    pub end: Ns,
    /// The scheduler's task type, or a context's subtask type.
    pub device_type: u8,
    /// Its position among the host's launches.
    pub launch: Option<u32>,
}

impl TaskRun {
    pub fn ids(&self) -> (Option<u32>, u32, Option<u32>) {
        (self.stream, self.task, self.context)
    }

    pub fn dur_ns(&self) -> Ns {
        self.end - self.start
    }
}

/// A task starts or ends.
#[derive(Clone, Copy)]
pub struct TaskBoundary {
    pub stream: Option<u32>,
    pub task: u32,
    pub context: Option<u16>,
    pub cycles: u64,
    pub is_end: bool,
    pub device_type: u8,
}

/// Watches the counter that records carry, modulo 16.
#[derive(Default)]
struct Sequence {
    last: Option<u8>,
    gaps: u64,
}

impl Sequence {
    fn see(&mut self, counter: u8) {
        let step = self.last.replace(counter).map(|last| counter.wrapping_sub(last) & 0xF);
        self.gaps += u64::from(step > Some(1));
    }
}

/// A STARS log with its ids still scrambled.
#[derive(Clone, Copy)]
pub struct ScrambledEdge {
    pub head: StarsHead,
    edge: TaskBoundary,
}

impl ScrambledEdge {
    pub fn unscramble(self, form: IdForm) -> TaskBoundary {
        let (stream, task) = form.unscramble(self.head.stream, self.head.task, self.head.sqe_type());
        TaskBoundary { stream, task, ..self.edge }
    }
}

pub fn read_stars(source: &mut HostFolder) -> Vec<ScrambledEdge> {
    let mut sequence = Sequence::default();
    let mut edge = |log: StarsLog| {
        let StarsLog { head, cycles, .. } = log;
        sequence.see(head.counter());
        let (context, device_type) = match head.func() {
            func::TASK_START | func::TASK_END => (None, head.sqe_type()),
            func::CONTEXT_START | func::CONTEXT_END => (Some(log.subtask_id), log.subtask_type),
            _ => return None,
        };
        let is_end = matches!(head.func(), func::TASK_END | func::CONTEXT_END);
        Some(ScrambledEdge { head, edge: TaskBoundary { stream: None, task: 0, context, cycles, is_end, device_type } })
    };
    let edges = match source.platform.has_wide_ids() {
        true => source.collect(Kind::Stars, |log: StarsLogV6, _, _| edge(log.0)),
        false => source.collect(Kind::Stars, |log: StarsLog, _, _| edge(log)),
    };
    Anomaly::LostRecords.report(sequence.gaps, source.folder.first_file(Kind::Stars), source.log);
    edges
}

pub fn read_hwts(source: &mut HostFolder) -> Vec<TaskBoundary> {
    let mut edges = Vec::new();
    for series in source.folder.series(Kind::Hwts) {
        let mut sequence = Sequence::default();
        series.records(source.log, |log: HwtsLog| {
            sequence.see(log.bits >> 4);
            if let kind @ (0 | 1) = log.bits & 0b111 {
                let (stream, task, is_end) = (Some(log.stream & 0x7FF), log.task.into(), kind == 1);
                edges.push(TaskBoundary {
                    stream,
                    task,
                    context: None,
                    cycles: log.cycles,
                    is_end,
                    device_type: log.task_type,
                });
            }
        });
        Anomaly::LostRecords.report(sequence.gaps, series.first_file(), source.log);
    }
    edges
}

/// An end closes the latest start before it. The runs are by ids, then time. `kind` is where the edges came from.
pub fn pair(mut edges: Vec<TaskBoundary>, kind: Kind, source: &mut HostFolder) -> Vec<TaskRun> {
    let ids = |edge: &TaskBoundary| (edge.stream, edge.task, edge.context);
    edges.sort_by_key(|edge| (ids(edge), edge.cycles, edge.is_end));
    let (mut runs, mut impossible) = (Vec::with_capacity(edges.len() / 2), 0);
    for pair in edges.windows(2) {
        let (first, second) = (&pair[0], &pair[1]);
        if ids(first) == ids(second) && !first.is_end && second.is_end {
            let (start, end) = (source.clock.ns(first.cycles), source.clock.ns(second.cycles));
            let TaskBoundary { stream, task, context, device_type, .. } = *first;
            match clock::duration(start, end).filter(|_| first.cycles != 0) {
                Some(_) => runs.push(TaskRun {
                    stream,
                    task,
                    context: context.map(u32::from),
                    start,
                    end,
                    device_type,
                    launch: None,
                }),
                None => impossible += 1,
            }
        }
    }
    let file = source.folder.first_file(kind);
    Anomaly::ImpossibleTime.report(impossible as u64, file, source.log);
    Anomaly::UnpairedTask.report((edges.len() - 2 * (runs.len() + impossible)) as u64, file, source.log);
    runs
}

/// Adds the `extra` runs that `runs` does not have already. `runs` is and stays by ids, then time.
pub fn add_missing(runs: &mut Vec<TaskRun>, mut extra: Vec<TaskRun>) {
    extra.retain(|run| {
        let known = with_key(runs, run.ids(), TaskRun::ids);
        known[..known.partition_point(|known| known.start <= run.end)].last().is_none_or(|known| known.end < run.start)
    });
    if !extra.is_empty() {
        runs.append(&mut extra);
        runs.sort_by_key(|run| (run.ids(), run.start));
    }
}
