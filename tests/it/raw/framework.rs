//! The `FRAMEWORK` folder of an unparsed PyTorch capture.

use npulens::import::raw::records::*;
use npulens::model::{HostCall, Layer};
use serde_json::json;

use super::Read;
use super::capture::*;

/// Launches come from [`THREAD`], which works off the queue.
const MAIN: u64 = 1;
const BACKWARD: u64 = 2;

fn tlv(tag: u16, value: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    TlvHead { tag, len: value.len() as u32 }.append_to(&mut bytes);
    [&bytes, value].concat()
}

fn record(capture: &mut Capture, file: &str, fixed: impl Record, flags: &[u8], fields: &[(u16, &str)]) {
    let mut value = Vec::new();
    fixed.append_to(&mut value);
    value.extend(flags);
    value.extend(fields.iter().flat_map(|(tag, text)| tlv(*tag, text.as_bytes())));
    capture.write(&format!("FRAMEWORK/torch.{file}"), tlv(1, &value));
}

fn range(thread: u64, (start, end): (i64, i64)) -> OpRange {
    OpRange { start: ticks(start) as i64, end: ticks(end) as i64, start_thread: thread, ..OpRange::default() }
}

fn operator(capture: &mut Capture, thread: u64, span: (i64, i64), name: &str) {
    record(capture, "op_range", range(thread, span), &[0, 0], &[(2, name)]);
}

/// Enqueues on `thread` at `asked`, and dequeues for 4 µs from `sent`.
fn queue(capture: &mut Capture, thread: u64, asked: i64, sent: i64, id: u64) {
    let marks = [
        (asked, 0, 0, thread),
        (asked + 1, 1, id, thread),
        (sent, 2, id, THREAD.into()),
        (sent + 4, 3, id, THREAD.into()),
    ];
    for (at, category, correlation_id, thread) in marks {
        record(
            capture,
            "op_mark",
            OpMark { time: ticks(at) as i64, category, correlation_id, thread, pid: 1 },
            &[],
            &[(1, "aclnnAdd")],
        );
    }
}

fn calls(read: &Read, layer: Layer) -> Vec<HostCall> {
    read.profile().detail.host_calls.iter().filter(|call| call.layer == layer).collect()
}

fn operator_names(read: &Read) -> Vec<&str> {
    let detail = &read.profile().detail;
    detail
        .kernels
        .operator_id
        .iter()
        .map(|id| id.map_or("", |id| read.text(detail.host_calls.name[id as usize])))
        .collect()
}

#[test]
fn all_three_forms_of_an_operator_are_read() {
    let mut capture = Capture::new(5);
    record(
        &mut capture,
        "op_range",
        range(MAIN, (1, 2)),
        &[0],
        &[(3, "a"), (4, "float"), (5, "2,3"), (6, "in.py(1);out.py(2)")],
    );
    record(
        &mut capture,
        "op_range",
        range(MAIN, (3, 4)),
        &[0, 0],
        &[(3, "b"), (5, "4"), (6, "tensors"), (8, "b.py(1)")],
    );
    record(
        &mut capture,
        "op_range",
        range(MAIN, (5, 6)),
        &[0, 0],
        &[(2, "c"), (3, "float"), (4, "5;6"), (5, "tensors")],
    );
    let read = capture.read();
    let operators = calls(&read, Layer::Framework)
        .into_iter()
        .map(|call| [call.name, call.input_shapes, call.stack].map(|sym| read.text(sym)));
    assert_eq!(
        operators.collect::<Vec<_>>(),
        [["a", "2,3", "in.py(1)\nout.py(2)"], ["b", "4", "b.py(1)"], ["c", "5;6", ""]]
    );
}

#[test]
fn kernels_go_back_through_the_queue_to_operators_and_steps() {
    let mut capture = Capture::new(5);
    let operators = [
        (MAIN, (0, 50), "ProfilerStep#4"),
        (MAIN, (5, 30), "aten::add"),
        (BACKWARD, (8, 70), "AddBackward"),
        (MAIN, (51, 300), "ProfilerStep#5"),
        (MAIN, (301, 310), "ProfilerStep#6"),
    ];
    operators.into_iter().for_each(|(thread, span, name)| operator(&mut capture, thread, span, name));
    for (id, thread, asked, sent, span) in
        [(1, MAIN, 10, 20, (100, 190)), (2, BACKWARD, 12, 55, (110, 120)), (3, MAIN, 60, 70, (200, 210))]
    {
        queue(&mut capture, thread, asked, sent, id);
        capture.operator(sent + 1, (id as u16, 1), "Add");
        capture.run((id as u16, 1), span);
    }
    let read = capture.read();
    assert_eq!(operator_names(&read), ["aten::add", "AddBackward", "ProfilerStep#5"]);
    assert_eq!(read.steps(), [(4, 100, 190), (5, 200, 300)]);
    assert_eq!([Layer::Enqueue, Layer::Dequeue].map(|layer| calls(&read, layer).len()), [3, 3]);
}

#[test]
fn with_the_queue_off_launches_go_by_time_and_replays_by_their_start() {
    let mut capture = Capture::new(5);
    for (span, name) in [((0, 50), "ProfilerStep#1"), ((5, 20), "aten::mm"), ((51, 60), "ProfilerStep#2")] {
        operator(&mut capture, THREAD.into(), span, name);
    }
    capture.operator(10, (1, 1), "MatMul");
    capture.run((1, 1), (30, 40));
    capture.launch(55, (1, 2), MODEL_EXECUTE, "");
    capture.run_as((1, 2), 8, (70, 71));
    capture.is_static = true;
    capture.launch(12, (9, 1), AICORE, "captured");
    capture.run((9, 1), (72, 90));
    let read = capture.read();
    assert_eq!((operator_names(&read), read.steps()), (vec!["aten::mm", ""], vec![(1, 30, 50), (2, 72, 90)]));
}

#[test]
fn the_framework_has_its_own_clock_where_the_host_has_none() {
    let mut capture = Capture::new(5);
    let expected = {
        operator(&mut capture, MAIN, (10, 12), "aten::mm");
        calls(&capture.read(), Layer::Framework)
    };
    assert_eq!((us(expected[0].start_ns), expected[0].dur_ns), (10, 2000));
    let start =
        json!({"syscnt_enable": true, "freq": 100, "start_cnt": ticks(0), "start_monotonic": 9_000_000_000_u64});
    let end = json!({"collectionTimeEnd": expected[0].start_ns, "MonotonicTimeEnd": 9_000_010_000_u64});
    capture.write("profiler_info_3.json", json!({"start_info": start, "end_info": end}).to_string());
    capture.edit_json("host/info.json", |info| info["CPU"][0]["Frequency"] = json!(""));
    assert_eq!(calls(&capture.read(), Layer::Framework), expected);
    capture.files.retain(|path, _| path.starts_with("FRAMEWORK") || path.starts_with("profiler_info"));
    assert_eq!(calls(&capture.read(), Layer::Framework), expected);
    capture.edit_json("profiler_info_3.json", |info| info["start_info"]["syscnt_enable"] = json!(false));
    assert_eq!(calls(&capture.read(), Layer::Framework)[0].dur_ns, 200);
}

#[test]
fn allocations_are_named_and_closed_in_every_version() {
    let usage = |capture: &mut Capture, at: i64, ptr: i64, size: i64, thread: u64, flags: &[u8]| {
        let totals = MemoryUsage { ptr, time: ticks(at) as i64, size, total_allocated: 10, total_reserved: 20 };
        let active: &[u8] = if flags.len() > 2 { &[0; 16] } else { &[] };
        record(capture, "memory_usage", totals, &[active, flags, &thread.to_le_bytes(), &[0; 8]].concat(), &[]);
    };
    let mut capture = Capture::new(5);
    for (span, name) in [((0, 20), "aten::mm"), ((1, 9), "empty_tensor"), ((10, 15), "aclnnMm")] {
        operator(&mut capture, MAIN, span, name);
    }
    queue(&mut capture, MAIN, 11, 30, 1);
    usage(&mut capture, 1, 9, -8, MAIN, &[20, 0]);
    usage(&mut capture, 2, 1, 100, MAIN, &[20, 0]);
    usage(&mut capture, 3, 7, 100, MAIN, &[0, 0, 0]);
    usage(&mut capture, 4, 8, 100, MAIN, &[20, 0, 0, 1]);
    usage(&mut capture, 31, 2, 200, THREAD.into(), &[20, 0, 1, 0, 0]);
    usage(&mut capture, 40, 1, -100, MAIN, &[20, 0, 1]);
    usage(&mut capture, 45, 1, -100, MAIN, &[20, 0, 2, 0]);
    let read = capture.read();
    let detail = &read.profile().detail;
    let blocks = detail.allocations.iter().map(|block| (read.text(block.name), block.bytes, block.end_ns.map(us)));
    assert_eq!(blocks.collect::<Vec<_>>(), [("aten::mm", 100, Some(40)), ("aten::mm", 200, None)]);
    let components: Vec<&str> = detail.memory.component.iter().map(|&sym| read.text(sym)).collect();
    assert_eq!(components, ["PTA", "PTA", "WORKSPACE", "PTA", "PTA"]);
}

#[test]
fn python_calls_form_a_stack_and_pauses_are_read() {
    let mut capture = Capture::new(5);
    for (key, name) in [(1_u64, "train.py(3): main"), (2, "Linear######140")] {
        capture.write(
            "FRAMEWORK/torch.python_tracer_hash",
            tlv(1, &[&key.to_le_bytes()[..], &tlv(1, name.as_bytes())].concat()),
        );
    }
    for (at, key, event) in [(1, 0, 1), (2, 1, 0), (3, 2, 2), (7, 0, 3)] {
        PythonEvent { time: ticks(at), thread: MAIN, pid: 1, key, event }
            .append_to(capture.bytes("FRAMEWORK/torch.python_tracer_func"));
    }
    for (at, event) in [(10, 0), (12, 1)] {
        record(
            &mut capture,
            "python_func_call",
            PythonFuncCall { time: ticks(at), thread: BACKWARD, pid: 1, event },
            &[],
            &[(2, "call")],
        );
    }
    record(&mut capture, "python_module_call", PythonModuleCall::default(), &[], &[(2, "140"), (3, "Conv2d")]);
    GcRecord { pid: 1, start: ticks(20), end: ticks(29) }.append_to(capture.bytes("FRAMEWORK/torch.gc_record"));
    let read = capture.read();
    let found = [Layer::Python, Layer::Gc].into_iter().flat_map(|layer| calls(&read, layer));
    let found: Vec<_> = found.map(|call| (read.text(call.name), us(call.start_ns), call.dur_ns / 1000)).collect();
    assert_eq!(
        found,
        [("train.py(3): main", 2, 5), ("nn.Module: Linear_0", 3, 4), ("nn.Module: Conv2d_0", 10, 2), ("GC", 20, 9)]
    );
}

#[test]
fn a_cut_file_loses_its_last_operator() {
    let mut capture = Capture::new(5);
    (1..4).for_each(|at| operator(&mut capture, MAIN, (at, at + 1), "aten::mm"));
    capture.bytes("FRAMEWORK/torch.op_range").pop();
    let read = capture.read();
    assert_eq!((calls(&read, Layer::Framework).len(), read.notice_kinds()), (2, vec!["truncated-file"]));
}
