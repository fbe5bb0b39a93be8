//! Records that need no join: collective calls, marks and memory.

use npulens::files::File;
use npulens::import::raw::records::*;
use npulens::model::Layer;
use serde_json::json;

use super::Read;
use super::capture::*;

#[test]
fn both_layouts_of_a_collective_call_are_told_apart() {
    let mut capture = Capture::new(5);
    let (group, algorithm, header) = (capture.key("group: a"), capture.key("MESH-RING"), header(level::NODE, 5));
    capture.host(
        "compact.hccl_op_info",
        HcclOp { header, flags: HcclOp::RELAY, data_type: 11, algorithm, count: 1 << 33, group },
    );
    for (algorithm, group) in [(0x1234, group), (0x0502, 77), (0, group)] {
        capture.host(
            "compact.hccl_op_info",
            LegacyHcclOp { header, flags: HcclOp::RETRY, data_type: 13, algorithm, count: 9, group },
        );
    }
    let read = capture.read();
    let ops = read.profile().rank.hccl_op_info.iter();
    let ops = ops.map(|op| {
        (op.relay, op.retry, read.text(op.data_type), read.text(op.algorithm), op.elements, read.text(op.group_name))
    });
    let expected = [
        (true, false, "BFP16", "MESH-RING", 1 << 33, "group: a"),
        (false, true, "13", "HD-NB-RING-MESH", 9, "group: a"),
        (false, true, "13", "RING", 9, "77"),
        (false, true, "13", "NONE", 9, "group: a"),
    ];
    assert_eq!(ops.collect::<Vec<_>>(), expected);
    assert_eq!(us(read.profile().rank.hccl_op_info.start_ns[0]), 5);
}

#[test]
fn a_loose_series_opens_with_a_word_on_what_is_missing() {
    let mut bytes = Vec::new();
    StaticOpMem { size: 2048, life_end: u64::from(NONE) - 1, ..StaticOpMem::default() }.append_to(&mut bytes);
    StaticOpMem { op_name: 42, ..StaticOpMem::default() }.append_to(&mut bytes);
    let read = Read::new(&[File::in_memory("unaging.additional.static_op_mem.slice_0", bytes)]);
    let blocks =
        read.profile().rank.static_memory.iter().map(|block| (read.text(block.op_name), block.bytes, block.node_end));
    assert_eq!(blocks.collect::<Vec<_>>(), [("TOTAL", 2048, NONE.into()), ("42", 0, 0)]);
    assert_eq!(read.notice_kinds(), ["missing-metadata", "missing-dictionary"]);
}

fn user_mark(capture: &mut Capture, mark_id: u64, segment: u16, text: &[u8], (start, end): (i64, i64)) {
    let mut message = [0; 156];
    message[..text.len()].copy_from_slice(text);
    let record = Msproftx {
        header: header(level::MSPROFTX, end),
        info_type: 1,
        segment,
        pid: 1,
        thread: THREAD,
        category: 0,
        event_type: if end > start { 2 } else { 3 },
        payload_type: 0,
        payload: 0,
        start: ticks(start),
        end: ticks(end),
        mark_id,
        domain: 0,
        message_type: 0,
        message,
    };
    capture.host("additional.msproftx", record);
}

#[test]
fn marks_join_their_segments_and_keep_replays_apart() {
    let mut capture = Capture::new(5);
    let (head, tail) = "前向".as_bytes().split_at(4);
    user_mark(&mut capture, 1, 1, tail, (10, 15));
    user_mark(&mut capture, 1, 0, head, (10, 15));
    user_mark(&mut capture, 2, 0, b"point", (16, 16));
    for (at, tag, id) in [(20, 11, 1), (25, 11, 1), (30, 11, 2), (35, 11, 2), (40, 12, 1), (47, 12, 1)] {
        capture.mark(at, tag, 0, id);
    }
    let read = capture.read();
    let detail = &read.profile().detail;
    let calls = detail.host_calls.iter().map(|call| (call.layer, read.text(call.name), call.dur_ns));
    assert_eq!(calls.collect::<Vec<_>>(), [(Layer::Mark, "前向", 5000), (Layer::Mark, "point", 0)]);
    let tasks = detail.tasks.iter().map(|task| (read.text(task.name), us(task.start_ns), task.dur_ns));
    assert_eq!(tasks.collect::<Vec<_>>(), [("前向", 20, 5000), ("point", 30, 0), ("point", 35, 0), ("前向", 40, 7000)]);
}

#[test]
fn memory_is_read_by_device_module_and_operator() {
    let mut capture = Capture::new(5);
    capture.on_device("npu_mem.app", NpuMem { short_time: 10, event: 0, time: 0, ddr: 1, hbm: 100 });
    capture.on_device("npu_module_mem.data", NpuModuleMem { module: 3, timestamp: ticks(20), reserved: 50 });
    let op_name = capture.key("Conv");
    for (at, address, size) in [(30, 1, 64), (31, 2, -8), (32, 1, -64)] {
        let record = TaskMemoryInfo {
            header: header(level::NODE, at),
            address,
            size,
            op_name,
            total_reserved: 70,
            ..TaskMemoryInfo::default()
        };
        capture.host("additional.task_memory_info", record);
    }
    let read = capture.read();
    let detail = &read.profile().detail;
    let samples = detail
        .memory
        .iter()
        .map(|sample| (read.text(sample.component), sample.is_module, us(sample.start_ns), sample.reserved_bytes));
    assert_eq!(
        samples.take(3).collect::<Vec<_>>(),
        [("APP", false, 10, Some(101)), ("HCCL", true, 20, Some(50)), ("GE", false, 30, Some(70))]
    );
    let blocks = detail
        .allocations
        .iter()
        .map(|block| (read.text(block.name), block.bytes, block.start_ns.map(us), block.end_ns.map(us)));
    assert_eq!(blocks.collect::<Vec<_>>(), [("Conv", 64, Some(30), Some(32)), ("Conv", 8, None, Some(31))]);
}

#[test]
fn long_sample_times_may_count_from_the_devices_start() {
    for time in [10, 9_000_010] {
        let mut capture = Capture::new(5);
        capture.edit_json("device_0/info.json.0", |info| info["version"] = json!("2.0"));
        capture.on_device("npu_mem.data", NpuMem { event: 1, time, ..NpuMem::default() });
        assert_eq!(us(capture.read().profile().detail.memory.start_ns[0]), 10);
    }
}
