//! The targets whose input is files.

use npulens::Session;
use npulens::files::Tree;
use npulens::simulate::{self, Fault, Spec, Stall};

use crate::edit::{Action, Edit, Files, tree};
use crate::jobs::{bundle_entries, contents, simulated, tiny};
use crate::{Target, exercise, made, packed};

/// Sharing costs several times as much as opening, so one input in so many does it.
const SHARED_ONE_IN: usize = 8;

#[derive(Clone, Copy)]
pub enum Format {
    Raw,
    Framework,
    Trace,
    Tables,
    Gpu,
    Snapshot,
    OpResults,
    Bundle,
}

impl Format {
    /// Whether this target edits the file.
    fn owns(self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_trace = name.ends_with(".json") && (name.starts_with("trace_view") || name.starts_with("msprof"));
        let is_table = name.ends_with(".csv") || (name.ends_with(".json") && !is_trace && name != "sample.json");
        match self {
            Format::Raw => path.contains("PROF_") && !is_trace && !is_table && !name.ends_with(".done"),
            Format::Framework => path.contains("FRAMEWORK/") || name.starts_with("profiler_info"),
            Format::Trace => is_trace,
            Format::Tables => is_table,
            Format::Gpu => name.ends_with(".pt.trace.json"),
            Format::Snapshot => name.ends_with(".pickle") || name.ends_with(".pkl"),
            Format::OpResults => path.contains("OPPROF_"),
            Format::Bundle => path.contains(".npulens/"),
        }
    }

    fn simulated(self) -> Vec<Files> {
        use simulate::Format::{Raw, Tables, Text};
        let stacks = Spec { stack_depth: 2, ..stalled() };
        let unmarked = Spec { step_marks: false, metadata: false, batched_p2p: true, ..pipelined() };
        let only_traces = |files: Files| files.into_iter().filter(|(path, _)| self.owns(path)).collect();
        match self {
            Format::Raw => vec![simulated(tiny(), Raw, 1), simulated(stalled(), Raw, 2)],
            Format::Framework => vec![simulated(stacks, Raw, 1), simulated(stalled(), Raw, 1)],
            Format::Trace => vec![only_traces(simulated(stalled(), Text, 2)), simulated(stacks, Text, 1)],
            Format::Tables => {
                vec![simulated(stalled(), Tables, 2), simulated(pipelined(), Tables, 4), simulated(unmarked, Tables, 4)]
            }
            Format::Gpu => vec![made::gpu_job()],
            Format::Snapshot => vec![made::snapshot_job()],
            Format::OpResults => vec![made::op_job()],
            Format::Bundle => sessions().iter().map(bundle_entries).collect(),
        }
    }
}

fn stalled() -> Spec {
    Spec { faults: vec![Fault::HostStalls { rank: 0, share: 0.5, cause: Stall::GarbageCollection }], ..tiny() }
}

fn pipelined() -> Spec {
    let faults = vec![Fault::SlowKernels { rank: 1, share: 0.5 }, Fault::SlowLink { rank: 2, peer: None, factor: 8.0 }];
    Spec { pipeline: 2, steps: 3, ranks_per_host: 2, faults, ..tiny() }
}

/// Opened jobs with findings.
pub fn sessions() -> Vec<Session> {
    let open = |spec| Session::from_profiles(simulate::Simulation::run(spec).unwrap().profiles().collect());
    let others =
        [made::gpu_job(), made::snapshot_job(), made::op_job()].map(|files| Session::open(&tree(files)).unwrap());
    [open(stalled()), open(pipelined())].into_iter().chain(others).collect()
}

/// The folders in `NPULENS_FUZZ_CAPTURES`, for kinds of file that the simulator does not write.
fn given_captures() -> Vec<Files> {
    let folders = std::env::var_os("NPULENS_FUZZ_CAPTURES").unwrap_or_default();
    let folders = std::env::split_paths(&folders).filter(|folder| !folder.as_os_str().is_empty());
    folders.map(|folder| contents(&Tree::from_disk(&[folder]).unwrap().unpacked())).collect()
}

pub struct Captures {
    /// Each with the positions of the files to edit.
    captures: Vec<(Files, Vec<usize>)>,
}

impl Captures {
    pub fn new(format: Format) -> Captures {
        let with_own = |files: Files| {
            let own: Vec<usize> = (0..files.len()).filter(|&index| format.owns(&files[index].0)).collect();
            (!own.is_empty()).then_some((files, own))
        };
        Captures { captures: format.simulated().into_iter().chain(given_captures()).filter_map(with_own).collect() }
    }
}

impl Target for Captures {
    fn run(&self, choice: u8, edits: &[Edit]) {
        let (files, own) = &self.captures[usize::from(choice) % self.captures.len()];
        let mut files = files.clone();
        for edit in edits {
            let index = own[edit.file % own.len()];
            match edit.action {
                _ if files[index].0.ends_with(".msgpack") => packed::apply(*edit, &mut files[index].1),
                // One kind's bytes under another's name.
                Action::Twin => files[index].1 = files[own[edit.source % own.len()]].1.clone(),
                _ => edit.apply(&mut files, index),
            }
        }
        if let Ok(session) = Session::open(&tree(files)) {
            exercise::look_at(&session);
            if edits.first().is_some_and(|edit| edit.source % SHARED_ONE_IN == 1) {
                exercise::hand_on(&session);
            }
        }
    }
}
