//! What each track of a trace is, from the names of its process and thread.

use super::collect::{Collected, Track};
use crate::model::Layer;

#[derive(Clone, Copy, PartialEq)]
pub enum Process {
    Device,
    Communication,
    Host(Layer),
    /// A trace that is cut off may have lost its names.
    Unnamed,
    /// It repeats or details what other processes hold.
    Derived,
    Unknown,
}

pub struct Lane {
    pub process: Process,
    pub pid: u64,
    pub tid: u64,
    pub thread_name: String,
    pub device: Option<u32>,
}

impl Lane {
    /// Whether an event that looks like one of `process` is to be taken as that.
    pub fn may_be(&self, process: Process) -> bool {
        self.process == process || self.process == Process::Unnamed
    }

    pub fn plane(&self) -> Option<i32> {
        self.thread_name.strip_prefix("Plane ")?.parse().ok()
    }
}

pub struct Lanes(Vec<Lane>);

impl Lanes {
    pub fn of(collected: &Collected) -> Lanes {
        let lanes = collected.tracks.iter().zip(0..).map(|(&(pid, tid), track)| Lane {
            process: collected.process_names.get(&pid).map_or(Process::Unnamed, |name| process(name)),
            pid,
            tid,
            thread_name: collected.thread_names.get(&track).cloned().unwrap_or_default(),
            device: collected.process_devices.get(&pid).copied(),
        });
        Lanes(lanes.collect())
    }
}

impl std::ops::Index<Track> for Lanes {
    type Output = Lane;

    fn index(&self, track: Track) -> &Lane {
        &self.0[track as usize]
    }
}

fn process(name: &str) -> Process {
    match name {
        "Task Scheduler" => Process::Device,
        _ if name.contains("Ascend Hardware") => Process::Device,
        "HCCL" | "Communication" => Process::Communication,
        "Python" | "MindSpore" => Process::Host(Layer::Framework),
        "Python GC" => Process::Host(Layer::Gc),
        "MsprofTx" | "msproftx" | "MSTX" | "mstx" => Process::Host(Layer::Mark),
        "AscendCL" => Process::Host(Layer::Acl),
        "Runtime" => Process::Host(Layer::Runtime),
        "CANN" | "GE" => Process::Host(Layer::Other),
        "Overlap Analysis" | "Step Trace" | "Training Trace" | "All Reduce" | "AI CPU" | "Subtask Time"
        | "Thread Task Time" | "Block Detail" | "Biu Perf" | "Fusion Task" | "DEVICE_TX" | "Scope Layer"
        | "OS Runtime API" => Process::Derived,
        _ => Process::Unknown,
    }
}
