//! A job that is written in a real format opens as the job that it was.

use npulens::Session;
use npulens::files::File;
use npulens::model::FileState;
use npulens::simulate::{Fault, Format, Simulation, Spec, Stall};

use super::tables::assert_same_tables;
use crate::damage::jobs::InMemory;
use crate::support::MS;

impl InMemory {
    pub fn get(&self, path: &str) -> &[u8] {
        &self.0.iter().find(|(known, _)| known == path).unwrap_or_else(|| panic!("no {path}")).1
    }

    pub fn open(&self) -> Session {
        Session::open(&self.0.iter().map(|(path, bytes)| File::in_memory(path, &bytes[..])).collect()).unwrap()
    }
}

/// Every kind of record: three dimensions over two hosts, stacks, a pause, a retry, and enough tasks for a flip.
pub fn eventful_job() -> Simulation {
    let faults = vec![
        Fault::HostStalls { rank: 0, share: 0.1, cause: Stall::GarbageCollection },
        Fault::Retry { rank: 0, step: 2, share: 0.05 },
    ];
    let layout = Spec { data: 2, tensor: 3, pipeline: 2, ranks_per_host: 3, micro_batches: Some(2), ..Spec::default() };
    Simulation::run(Spec {
        kernels_per_step: 270,
        steps: 2,
        stack_depth: 2,
        clock_offset_ns: 90_000 * MS,
        faults,
        ..layout
    })
    .unwrap()
}

fn written(job: &Simulation, format: Format) -> Session {
    let mut files = InMemory::default();
    job.write(format, &mut files).unwrap();
    let session = files.open();
    assert_eq!(session.report().notices, []);
    assert!(session.files().all(|file| file.state != FileState::Damaged));
    session
}

fn in_memory(job: &Simulation) -> Session {
    Session::from_profiles(job.profiles().collect())
}

/// What only a trace or raw records hold.
const NEEDS_TRACE: [&str; 14] = [
    "tasks",
    "comm_tasks",
    "host_calls",
    "kernels.launch_id",
    "kernels.operator_id",
    "kernels.module",
    "kernels.source",
    "collectives.launch_id",
    "collectives.operator_id",
    "collectives.data_type",
    "collectives.algorithm",
    "collectives.elements",
    "collectives.relay",
    "collectives.retry",
];

#[test]
fn tables_alone_give_the_job_but_for_what_needs_a_trace() {
    let job = eventful_job();
    assert_same_tables(&in_memory(&job), &written(&job, Format::Tables), &NEEDS_TRACE);
}

#[test]
fn raw_records_and_text_give_the_same_tables() {
    let job = eventful_job();
    let text = written(&job, Format::Text);
    assert_same_tables(&in_memory(&job), &text, &[]);
    assert_same_tables(&text, &written(&job, Format::Raw), &[]);
}

#[test]
fn collectives_that_the_ai_cpu_drives_are_those_that_the_host_launches() {
    let job = eventful_job();
    // The kernels that drive them and the waits for those are tasks and calls more, and planes count from 1.
    let differing = ["tasks", "comm_tasks", "host_calls", "kernels.launch_id", "collectives.launch_id"];
    let differing = [&differing[..], &["kernels.operator_id", "collectives.operator_id"]].concat();
    assert_same_tables(&in_memory(&job), &written(&job, Format::RawAicpu), &differing);
}

#[test]
fn a_bare_job_is_written_bare() {
    let bare = Spec { metadata: false, step_marks: false, counters: false, memory: false, ..Spec::default() };
    let job = Simulation::run(bare).unwrap();
    for format in [Format::Tables, Format::Text, Format::Raw] {
        let session = written(&job, format);
        let (rank, detail) = (&session.job().ranks[1], session.detail(1).unwrap());
        assert_eq!(detail.kernels.start_ns, job.profile(1).detail.kernels.start_ns);
        assert!(rank.meta.parallel_sizes.is_none() && detail.memory.is_empty() && detail.counters.headers.is_empty());
        assert!(rank.steps.iter().all(|step| step.step.is_none() || step.inferred), "{format:?}");
    }
}

#[test]
fn task_ids_wrap() {
    let tasks = eventful_job().profile(0).detail.kernels.task;
    assert!(tasks.windows(2).any(|pair| pair[1] < pair[0]));
}

#[test]
fn raw_records_need_host_calls() {
    let job = Simulation::run(Spec { host_calls: false, ..Spec::default() }).unwrap();
    assert!(job.write(Format::Raw, &mut InMemory::default()).unwrap_err().to_string().contains("host calls"));
}

#[test]
fn a_database_gives_the_job_but_for_memory_and_stacks() {
    let job = eventful_job();
    let left_out = ["memory", "allocations", "host_calls.stack", "kernels.hf32", "tasks.name"];
    assert_same_tables(&in_memory(&job), &written(&job, Format::Database), &left_out);
}
