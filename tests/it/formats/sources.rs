//! How the sources of a capture are chosen, divided by device and joined.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use npulens::Session;
use npulens::files::{File, Reader, Source};
use npulens::model::*;
use npulens::simulate::{Format, Simulation, Spec};

use super::samples::*;
use crate::support::*;

const TRACE: &str = "trace_view.json";

fn span(pid: u32, name: &str, start: &str, us: f64, args: &str) -> String {
    format!(r#"{{"ph":"X","name":"{name}","pid":{pid},"tid":2,"ts":"{start}","dur":{us},"args":{{{args}}}}}"#)
}

/// A launch 5 µs before `start_us`, and its task.
fn launched(name: &str, task_type: &str, start_us: i64, us: f64) -> String {
    let connection = format!(r#""connection_id":{}"#, start_us % 1_000_000);
    let launch = span(1, "Node@launch", &(start_us - 5).to_string(), 2.0, &format!(r#""level":"node",{connection}"#));
    format!(
        "{launch},{}",
        span(3, name, &start_us.to_string(), us, &format!(r#""Task Type":"{task_type}",{connection}"#))
    )
}

/// The kernels of [`KERNEL_TABLE`] on a clock that starts at `origin_us`.
fn events(origin_us: i64) -> String {
    [launched("MatMul", "AI_CORE", origin_us + 100, 1500.25), launched("Add", "AI_CPU", origin_us + 1700, 20.5)]
        .join(",")
}

const EPOCH_US: i64 = 1_767_225_600_000_000;

fn list(events: &str) -> String {
    format!("[{events}]")
}

fn without_kernels() -> String {
    list(&launched("PROFILING_ENABLE", "PROFILING_ENABLE", EPOCH_US + 50, 1.0))
}

/// How long before each kernel its launch began, in whole microseconds.
fn launch_leads(session: &Session) -> Vec<Option<Ns>> {
    let detail = session.detail(0).unwrap();
    let lead =
        |kernel: Kernel| Some((kernel.start_ns - detail.host_calls.start_ns[kernel.launch_id? as usize] + 500) / US);
    detail.kernels.iter().map(lead).collect()
}

#[test]
fn a_trace_gives_the_cores_that_a_level_0_table_lacks() {
    let table = KERNEL_TABLE.replace("MatMulV2,AI_CORE", "N/A,N/A").replace("Add,AI_VECTOR_CORE", "N/A,N/A");
    let session = open_files([file("kernel_details.csv", table), file(TRACE, list(&events(EPOCH_US)))]);
    let (strings, detail) = (&session.job().ranks[0].strings, session.detail(0).unwrap());
    assert_eq!(detail.kernels.core.iter().map(|&core| &strings[core]).collect::<Vec<_>>(), ["AI_CORE", "AI_CPU"]);
}

#[test]
fn a_trace_with_relative_times_is_put_on_the_tables_clock() {
    let session = open_files([file("kernel_details.csv", KERNEL_TABLE), file(TRACE, list(&events(0)))]);
    assert_eq!((kernels(&session, 0), launch_leads(&session)), (sample_kernels(), vec![Some(5); 2]));
}

#[test]
fn a_trace_of_another_run_is_left_out_with_the_cause() {
    let other = [launched("MatMul", "AI_CORE", 100, 9.0), launched("Add", "AI_CORE", 90_000, 9.0)].join(",");
    let session = open_files([file("kernel_details.csv", KERNEL_TABLE), file(TRACE, list(&other))]);
    assert_eq!((kernels(&session, 0), file_notices(&session)), (sample_kernels(), vec!["other-clock"]));
    assert!(session.detail(0).unwrap().host_calls.is_empty());
}

#[test]
fn kernels_named_after_their_launch_are_joined_with_the_trace() {
    let table = KERNEL_TABLE
        .replace(",MatMul,", ",Kernel::KernelLaunch::Default/network/MatMul-op1/MatMul,")
        .replace("2,Add,", "2,Kernel::KernelLaunch::Default/Add-op7/Add,");
    let session = open_files([file("kernel_details.csv", table), file(TRACE, list(&events(EPOCH_US)))]);
    assert_eq!(launch_leads(&session), [Some(5); 2]);
}

#[test]
fn a_trace_in_which_nothing_ran_says_so() {
    assert!(notice(&open_files([file(TRACE, without_kernels())]), "no-device-data").is_some());
}

#[test]
fn a_trace_in_which_nothing_ran_gives_way_to_a_useful_one() {
    let pairs = [
        (TRACE, "trace_view (1).json"),
        (TRACE, "msprof_20260101000000.json"),
        ("a.json", "b.json"),
        ("b.json", "a.json"),
        ("msprof_20260102000000.json", "msprof_20260101000000.json"),
        ("w_1_20260102000000000_ascend_pt/trace_view.json", "w_1_20260101000000000_ascend_pt/trace_view.json"),
    ];
    for (empty, useful) in pairs {
        let session = open_files([file(empty, without_kernels()), file(useful, list(&events(EPOCH_US)))]);
        assert_eq!((rank_ids(&session), launch_leads(&session)), (vec![0], vec![Some(5); 2]), "{empty} and {useful}");
    }
}

#[test]
fn events_after_a_long_header_are_found_in_a_renamed_file() {
    let text = format!(r#"{{"notes": "{}", "traceEvents": {}}}"#, "x".repeat(3 << 19), list(&events(EPOCH_US)));
    assert_eq!(kernels(&open_files([file("saved.json", text)]), 0).len(), 2);
}

#[test]
fn a_database_without_the_frameworks_calls_gives_way_to_the_trace() {
    let job = Simulation::run(Spec { data: 1, steps: 2, kernels_per_step: 20, ..Spec::default() }).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut written = Vec::new();
    for (name, format) in [("text", Format::Text), ("database", Format::Database)] {
        let mut sink = npulens::export::vendor::Folder::create(&folder.path().join(name), &[] as &[&str]).unwrap();
        job.write(format, &mut sink).unwrap();
        sink.finish().unwrap();
        written.extend(files_of(&folder.path().join(name), |name| name == TRACE || name.starts_with("ascend_pytorch")));
    }
    let path = folder.path().join("copy.db");
    std::fs::write(&path, bytes_of(&written[1])).unwrap();
    rusqlite::Connection::open(&path).unwrap().execute_batch("DROP TABLE PYTORCH_API").unwrap();
    let trace = || file(TRACE, bytes_of(&written[0]));
    let both = open_files([file("ascend_mindspore_profiler_0.db", std::fs::read(path).unwrap()), trace()]);

    let query = "SELECT COUNT(*), COUNT(operator_id) FROM kernels";
    assert_eq!(both.query(query).unwrap().rows, open_files([trace()]).query(query).unwrap().rows);
    assert!(both.detail(0).unwrap().kernels.operator_id.iter().any(Option::is_some));
    assert_eq!(source(&both, 0, DataKind::HostCalls), TRACE);
}

#[test]
fn a_table_of_iterations_alone_gives_steps_and_no_idle_time() {
    let table = "Device_id,Iteration ID,Iteration End(us),Iteration Time(us),Model ID
0,1,1767225600010000,8000,1
0,2,1767225600018000,8000,1
";
    let session = open_files([file("step_trace_20260101000000.csv", table)]);
    assert_eq!(session.report().step_us, Some(8000.0));
    let parts = session.query("SELECT DISTINCT part FROM budget").unwrap().rows;
    assert_eq!(parts, [[Cell::Text("unrecorded".into())]]);
}

#[test]
fn replicas_that_each_count_from_rank_0_are_one_job() {
    let folder =
        |replica: u32, rank: u32| format!("dp{replica}_pp0_tp{rank}_ep0_rank{rank}_7_20260101000000000_ascend_pt");
    let captures = [(1, 1), (0, 0), (1, 0), (0, 1)].map(|(replica, rank)| capture(&folder(replica, rank), rank, 0));
    let session = open_files(captures.concat());
    assert_eq!((rank_ids(&session), &session.job().ranks[2].meta.folder), (vec![0, 1, 2, 3], &folder(1, 0)));
}

struct Counted(File, Arc<AtomicUsize>);

impl Source for Counted {
    fn open(&self) -> io::Result<Box<dyn Reader>> {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.open()
    }
}

#[test]
fn a_file_is_parsed_once_however_many_devices_it_holds() {
    let opened_for = |devices: u32| {
        let device = |id: u32| {
            let label = format!(r#"{{"ph":"M","name":"process_labels","pid":{id},"args":{{"labels":"NPU {id}"}}}}"#);
            format!("{label},{}", span(id, "Add", "1767225600000100", f64::from(id), r#""Task Type":"AI_CORE""#))
        };
        let rows = (1..=devices).map(|id| format!("{id},Add,1767225600000100,{id},0.{id}\n")).collect::<String>();
        let files = [
            file("op_summary.csv", format!("Device_id,Name,Start Time(us),Duration(us),aic_mac_ratio\n{rows}")),
            file("msprof.json", list(&(1..=devices).map(device).collect::<Vec<_>>().join(","))),
        ];
        let opened = Arc::new(AtomicUsize::new(0));
        let session = open_files(files.map(|it| File::new(it.path.clone(), it.size, Counted(it, opened.clone()))));
        for (rank, id) in (0..devices).zip(1..) {
            let detail = session.detail(rank).unwrap();
            assert_eq!([&detail.kernels.dur_ns[..], &detail.tasks.dur_ns], [[id * US]; 2]);
            assert_eq!(detail.counters.get(0, detail.kernels.counter_row[0]), Some(id as f64 / 10.0));
        }
        opened.load(Ordering::Relaxed)
    };
    assert_eq!(opened_for(4), opened_for(1));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn the_cases_of_finding_and_joining_sources_give_the_right_answers() {
    let open = |name: &str| open_path(&corpus("../cases/reading").join(name));
    let ai_cpu = ["folder", "trace-alone"].map(|name| {
        finding(&open(&format!("level0-core-types/{name}")), "ai-cpu").and_then(|finding| finding.cost_us).unwrap()
    });
    assert_close(ai_cpu[0], ai_cpu[1], ai_cpu[1] * 0.02);
    assert!(notice(&open("no-kernel-ran"), "no-device-data").is_some());
    assert!(launch_leads(&open("relative-trace")).iter().all(|lead| lead.is_some_and(|us| (0..10_000).contains(&us))));
}
