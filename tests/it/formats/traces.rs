//! Traces as they arrive: cut off, oddly spelled, or with parts missing.

use npulens::Session;
use npulens::files::File;
use npulens::model::{DataKind, HostCall, HostCalls, Layer};

use super::samples::*;
use crate::support::*;

const NAMES: &str = r#"{"ph":"M","name":"process_name","pid":1,"args":{"name":"Python"}},
{"ph":"M","name":"process_name","pid":3170820512,"args":{"name":"Ascend Hardware"}}"#;

/// `ts` is JSON.
pub fn task(name: &str, task_type: &str, ts: &str, dur: f64) -> String {
    format!(
        r#"{{"name":"{name}","pid":3170820512,"tid":2,"ts":{ts},"dur":{dur},"ph":"X","args":{{"Task Type":"{task_type}"}}}}"#
    )
}

fn operator(name: &str, ts: &str, dur: f64) -> String {
    format!(r#"{{"ph":"X","name":"{name}","pid":1,"tid":1,"ts":"{ts}","dur":{dur},"cat":"cpu_op"}}"#)
}

fn flow(id: u64, from: &str, to: &str) -> String {
    format!(
        r#"{{"ph":"s","id":{id},"pid":1,"tid":1,"ts":"{from}","cat":"async_npu"}},
           {{"ph":"f","id":{id},"pid":3170820512,"tid":2,"ts":"{to}","cat":"async_npu"}}"#
    )
}

pub fn sample_events() -> Vec<String> {
    vec![
        task("MatMul", "AI_CORE", "\"1767225600000100.001\"", 1500.25),
        task("Add", "AI_VECTOR_CORE", "1767225600001700.003", 20.5),
    ]
}

pub fn text_of(events: &[String]) -> String {
    format!("[{},{NAMES}]", events.join(","))
}

pub fn trace(events: &[String]) -> File {
    file("trace_view.json", text_of(events))
}

pub fn sample() -> File {
    let host = [
        operator("ProfilerStep#1", "1767225600000010.000", 50.0),
        flow(1, "1767225600000011.000", "1767225600000100.001"),
    ];
    trace(&[sample_events(), host.to_vec()].concat())
}

fn operator_names(session: &Session) -> Vec<String> {
    let (strings, detail) = (&session.job().ranks[0].strings, session.detail(0).unwrap());
    let name = |id: &Option<u32>| strings[detail.host_calls.name[id.unwrap() as usize]].to_owned();
    detail.kernels.operator_id.iter().map(name).collect()
}

#[test]
fn times_are_exact_as_strings_and_as_numbers() {
    let text = text_of(&sample_events());
    for text in [text.clone(), format!("\u{feff}{text}\r\n"), format!(r#"{{"schemaVersion":1,"traceEvents":{text}}}"#)]
    {
        let session = open_files([file("trace_view.json", text)]);
        assert_eq!((kernels(&session, 0), file_notices(&session)), (sample_kernels(), vec![]));
    }
}

#[test]
fn a_cut_off_trace_keeps_its_complete_events_and_says_where() {
    let whole = format!("[{}", sample_events().join(","));
    let cases = [(r#",{"name":"Mul","ts":"17672"#, 1), (r#",{"dur":1."#, 1), (",", 1), ("", 0)];
    for (ending, comma) in cases {
        let session = open_files([file("trace_view.json", format!("{whole}{ending}"))]);
        assert_eq!(kernels(&session, 0), sample_kernels());
        let message = &notice(&session, "truncated-file").unwrap().message.en;
        assert!(message.contains(&format!("at byte {}", whole.len() + comma)), "{message}");
    }
}

#[test]
fn events_across_the_edge_of_the_window_are_whole() {
    const WINDOW: usize = 128 << 10;
    let events = sample_events().join(",");
    for inside in 0..events.len() / 2 {
        let padding = " ".repeat(WINDOW - 1 - events.len() + inside);
        let session = open_files([file("trace_view.json", format!("[{padding}{events}]"))]);
        assert_eq!((kernels(&session, 0), file_notices(&session)), (sample_kernels(), vec![]), "{inside}");
    }
}

#[test]
fn a_name_is_whole_across_the_edge_of_the_window_and_a_bad_byte_costs_one_character() {
    const WINDOW: usize = 128 << 10;
    let event = task("矩阵乘?", "AI_CORE", "1767225600000100", 5.0);
    for inside in 0..24 {
        let mut bytes = format!("\u{feff}[{}{event}]", " ".repeat(WINDOW - 4 - inside)).into_bytes();
        let mark = bytes.iter().rposition(|&byte| byte == b'?').unwrap();
        bytes[mark] = 0xff;
        let session = open_files([file("trace_view.json", bytes)]);
        let name = session.detail(0).unwrap().kernels.name[0];
        assert_eq!(&session.job().ranks[0].strings[name], "矩阵乘\u{fffd}", "{inside}");
    }
}

#[test]
fn an_event_that_is_many_windows_long_is_whole() {
    let name = "MatMul_".repeat(200_000);
    let session = open_files([trace(&[task(&name, "AI_CORE", "1767225600000100", 5.0)])]);
    assert_eq!((&kernels(&session, 0)[0].0, file_notices(&session)), (&name, vec![]));
}

#[test]
fn millions_of_host_calls_reserve_little_more_than_they_need() {
    const CALLS: usize = 2_200_000;
    let mut calls = HostCalls::default();
    (0..CALLS).for_each(|_| _ = calls.add(HostCall::default()));
    assert!(calls.heap_bytes() <= CALLS * size_of::<HostCall>() * 5 / 4);
}

#[test]
fn a_broken_event_costs_only_itself() {
    for broken in [r#"{"ph":"X","args":{"bandwidth":fast}}"#, r#"{"ph":"X","args":7}"#, "3"] {
        let mut events = sample_events();
        events.insert(1, broken.into());
        let session = open_files([trace(&events)]);
        assert_eq!((kernels(&session, 0), file_notices(&session)), (sample_kernels(), vec!["bad-record"]));
    }
}

#[test]
fn flows_whose_ids_differ_below_a_floats_precision_reach_their_own_kernels() {
    let (first, second) = ("1767225600000100.001", "1767225600000100.021");
    let events = [
        operator("aten::mm", "1767225600000010.000", 20.0),
        operator("aten::add", "1767225600000040.000", 20.0),
        task("MatMul", "AI_CORE", first, 0.02),
        task("Add", "AI_CORE", second, 5.0),
        flow(1_767_225_600_000_100_021, "1767225600000041.000", second),
        flow(1_767_225_600_000_100_001, "1767225600000011.000", first),
    ];
    assert_eq!(operator_names(&open_files([trace(&events)])), ["aten::mm", "aten::add"]);
}

#[test]
fn an_event_at_time_zero_is_set_aside_and_counted() {
    let events = [sample_events(), vec![operator("aten::lost", "0", 5.0)]].concat();
    let session = open_files([trace(&events)]);
    assert_eq!(notice(&session, "bad-record").unwrap().count, 1);
    assert_eq!(session.job().ranks[0].digest.extent, Some((1_767_225_600_000_100_001, 1_767_225_600_001_720_503)));
}

#[test]
fn host_data_alone_is_not_an_idle_device() {
    let events =
        [operator("ProfilerStep#1", "1767225600000000.000", 900.0), operator("aten::mm", "1767225600000010.000", 20.0)];
    let steps = "Step,Computing,Communication(Not Overlapped),Overlapped,Communication,Free\n1,0,0,0,0,900\n";
    let session = open_files([trace(&events), file("step_trace_time.csv", steps)]);
    assert_eq!(session.report().notices[0].kind, "no-device-data");
    assert!(session.job().ranks[0].steps.is_empty() && session.report().findings.is_empty());
    assert_eq!(session.detail(0).unwrap().host_calls.layer, [Layer::Framework; 2]);
}

#[test]
fn the_unnamed_tasks_of_a_replayed_graph_are_busy_time() {
    let replayed = [
        task("KERNEL_AICORE", "KERNEL_AICORE", "1767225600002200.000", 4000.0),
        task("N/A", "AI_VECTOR_CORE", "1767225600006200.000", 3000.0),
        task("EVENT_WAIT", "EVENT_WAIT_SQE", "1767225600001730.000", 400.0),
    ];
    let replay = trace(&[sample_events(), replayed.to_vec()].concat());
    let tables = [file("kernel_details.csv", KERNEL_TABLE), file("step_trace_time.csv", STEP_TABLE)];
    for files in [vec![replay.clone()], [&[replay][..], &tables].concat()] {
        let steps = open_files(files).job().ranks[0].steps.clone();
        assert_eq!(steps.compute_ns, [1_520_750 + 7 * MS]);
    }
}

#[test]
fn work_belongs_to_the_step_that_asked_for_it() {
    let events = [
        operator("ProfilerStep#4", "1767225600000000.000", 100.0),
        operator("aten::mm", "1767225600000010.000", 20.0),
        operator("ProfilerStep#5", "1767225600000100.001", 100.0),
        operator("aten::add", "1767225600000110.000", 20.0),
        task("MatMul", "AI_CORE", "1767225600000150.000", 300.0),
        task("Add", "AI_CORE", "1767225600000450.000", 50.0),
        flow(1, "1767225600000010.000", "1767225600000150.000"),
        flow(2, "1767225600000110.000", "1767225600000450.000"),
    ];
    let steps = open_files([trace(&events)]).job().ranks[0].steps.clone();
    assert_eq!((steps.step, steps.compute_ns), (vec![Some(4), Some(5)], vec![300 * US, 50 * US]));
}

#[test]
fn sources_that_disagree_on_the_only_device_are_one_rank() {
    let label = r#"{"ph":"M","name":"process_labels","pid":3170820512,"args":{"labels":"NPU 0"}}"#;
    let table = "Device_id,Name,Start Time(us),Duration(us)\n4,Add,1767225600001700.003,20.5\n";
    let session =
        open_files([file("kernel_details.csv", table), trace(&[sample_events(), vec![label.into()]].concat())]);
    assert_eq!((rank_ids(&session), session.job().ranks[0].meta.device), (vec![0], Some(4)));
    assert_eq!(session.detail(0).unwrap().tasks.len(), 2);
}

#[test]
fn slices_are_one_trace() {
    let slices = sample_events().into_iter().enumerate().map(|(slice, event)| {
        file(&format!("mindstudio_profiler_output/msprof_slice_{slice}_2026010100000{slice}.json"), text_of(&[event]))
    });
    assert_eq!(kernels(&open_files(slices), 0), sample_kernels());
}

#[test]
fn a_whole_trace_outranks_a_cut_off_table() {
    let table = file("kernel_details.csv", &KERNEL_TABLE[..KERNEL_TABLE.find("AI_VECTOR_CORE").unwrap()]);
    let session = open_files([table, trace(&sample_events())]);
    assert_eq!((kernels(&session, 0), file_notices(&session)), (sample_kernels(), vec!["truncated-file"]));
    assert_eq!(source(&session, 0, DataKind::Kernels), "trace_view.json");
    let op_type = session.detail(0).unwrap().kernels.op_type[0];
    assert_eq!(&session.job().ranks[0].strings[op_type], "MatMulV2");
}
