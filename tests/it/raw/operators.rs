//! What kernels are called and what is known about them.

use npulens::import::raw::records::*;

use super::capture::*;

fn tensors(capture: &mut Capture, at: i64, name: &str, listed: &[Tensor]) {
    let mut info = TensorInfo {
        head: TensorInfoHead {
            header: header(level::NODE, at),
            op_name: capture.key(name),
            count: listed.len() as u32,
        },
        ..TensorInfo::default()
    };
    info.tensors[..listed.len()].copy_from_slice(listed);
    capture.host("additional.tensor_info", info);
}

#[test]
fn tensors_continue_over_records_and_keep_zero_and_unknown_dimensions() {
    let mut capture = Capture::new(5);
    capture.operator(10, (1, 1), "Concat");
    tensors(
        &mut capture,
        11,
        "Concat",
        &[tensor(0, &[0, 3]), tensor(0, &[-1, 4]), tensor(0, &[]), tensor(0, &[2]), tensor(0, &[3])],
    );
    let odd = Tensor { format: 4 | 2 << 8, dtype: 27, ..tensor(1, &[7, 7]) };
    tensors(&mut capture, 11, "Concat", &[odd, Tensor { format: NONE, dtype: 99, ..tensor(1, &[1]) }]);
    capture.run((1, 1), (20, 21));
    let read = capture.read();
    let kernel = read.profile().detail.kernels.get(0);
    let texts = [kernel.input_shapes, kernel.output_shapes, kernel.output_dtypes, kernel.output_formats]
        .map(|sym| read.text(sym));
    assert_eq!(texts, ["0,3;-1,4;;2;3", "7,7;1", "DT_BF16;UNDEFINED", "FRACTAL_Z:2;UNDEFINED"]);
}

#[test]
fn several_descriptions_in_one_call_are_matched_by_name() {
    let mut capture = Capture::new(5);
    capture.node((10, 19), "main");
    for (task, kernel_name, name, op_type) in [(1, "", "main", "MatMul"), (2, "clean", "clean", "MemSet")] {
        capture.launch(11, (1, task), AICORE, kernel_name);
        capture.basics(12, name, op_type, "AI_CORE", 1);
        tensors(&mut capture, 12, name, &[tensor(0, &[task as i32])]);
        capture.run((1, task), (20 + i64::from(task), 30));
    }
    let read = capture.read();
    let kernels = read
        .profile()
        .detail
        .kernels
        .iter()
        .map(|kernel| [kernel.name, kernel.op_type, kernel.input_shapes].map(|sym| read.text(sym)));
    assert_eq!(kernels.collect::<Vec<_>>(), [["main", "MatMul", "1"], ["clean", "MemSet", "2"]]);
}

#[test]
fn the_contexts_of_an_ffts_launch_are_its_operators() {
    let mut capture = Capture::new(5);
    capture.node((10, 19), "subgraph");
    capture.launch(11, (1, 1), FFTS_PLUS, "");
    capture.basics(12, "subgraph", "ffts_plus", "FFTS_PLUS", 0);
    for (name, contexts) in [("conv", &[0, 2][..]), ("relu", &[1])] {
        capture.basics(12, name, name, "AI_CORE", 1);
        capture.contexts(level::NODE, 12, name, contexts);
    }
    capture.run((1, 1), (20, 40));
    (0..3).for_each(|context| capture.run_context((1, 1), context, (21 + i64::from(context), 30)));
    let read = capture.read();
    assert_eq!(
        (read.kernels(), read.profile().detail.tasks.len()),
        (vec![("conv", 21), ("relu", 22), ("conv", 23)], 4)
    );
}

#[test]
fn only_computing_operators_are_kernels() {
    let mut capture = Capture::new(5);
    let operators = [
        ("LcclAllReduce", "AI_CORE"),
        ("back", "WRITE_BACK"),
        ("allReduceAivKernel", "AI_VECTOR_CORE"),
        ("dsa", "DSA_SQE"),
    ];
    for ((name, core), task) in operators.into_iter().zip(0..) {
        let at = 10 * i64::from(task);
        capture.node((at, at + 2), name);
        capture.launch(at + 1, (1, task), if core == "DSA_SQE" { 50 } else { AICORE }, "");
        capture.basics(at + 1, name, name, core, 1);
        capture.run((1, task), (100 + at, 101 + at));
    }
    for (task, task_type, name) in [(4, AICORE, "direct"), (5, AICORE, ""), (6, MEMCPY, "")] {
        capture.launch(50, (1, task), task_type, name);
        capture.run((1, task), (200, 201));
    }
    let read = capture.read();
    assert_eq!((read.kernels(), read.profile().detail.tasks.len()), (vec![("dsa", 130), ("direct", 200)], 7));
    assert_eq!(read.text(read.profile().detail.kernels.op_type[1]), "direct");
}

#[test]
fn the_devices_block_count_replaces_the_hosts() {
    let mut capture = Capture::new(5);
    capture.operator(10, (1, 1), "tiled on the device");
    capture.run((1, 1), (20, 25));
    capture.on_device(
        "ts_track.data",
        TsBlocks { head: ts_head(ts_tag::BLOCKS, 19), stream: 1, task: 1, blocks: 2 << 16 | 12 },
    );
    let kernel = capture.read().profile().detail.kernels.get(0);
    assert_eq!((kernel.blocks, kernel.mix_blocks), (Some(12), Some(24)));
}

#[test]
fn ai_cpu_kernels_are_timed_by_the_scheduler_or_by_themselves() {
    let mut capture = Capture::new(4);
    for (task, name) in [(1, "GetNext"), (2, "Where")] {
        capture.launch(task.into(), (1, task), AICPU, name);
    }
    for (at, state) in [(20, 1), (24, 2)] {
        capture.on_device(
            "ts_track.data",
            TsTaskState { head: ts_head(ts_tag::TASK_STATE, at), stream: 1, task: 1, task_type: 1, state },
        );
    }
    for (task, start) in [(1, 21), (2, 30)] {
        capture.on_device(
            "aicpu.data",
            AicpuKernel { header: Header::default(), stream: 1, task, start: cycles(start), end: cycles(start + 2) },
        );
    }
    capture.on_device("aicpu.data", Header { kind: 14, ..Header::default() });
    let read = capture.read();
    assert_eq!((read.kernels(), read.notice_kinds()), (vec![("GetNext", 20), ("Where", 30)], vec![]));
}

fn captured_op(capture: &mut Capture, at: i64, model_id: u32, name: &str, inputs: usize) {
    let (op_name, op_type) = (capture.key(name), capture.key("Captured"));
    let header = Header { data_len: 64 + 44 * inputs as u32, ..header(level::RUNTIME, at) };
    let info = CaptureOpInfo {
        header,
        model_id,
        stream: 9,
        task: 1,
        blocks: 4,
        op_name,
        op_type,
        count: inputs as u32,
        ..CaptureOpInfo::default()
    };
    let mut record = std::io::Cursor::new(Vec::new());
    binrw::BinWrite::write_le(&(info, vec![tensor(0, &[2, 2]); inputs]), &mut record).unwrap();
    let mut record = record.into_inner();
    let kind = if inputs > 3 { "variable" } else { "additional" };
    record.resize(record.len().max(256), 0);
    capture.write(&format!("host/data/unaging.{kind}.capture_op_info.slice_0"), record);
}

#[test]
fn a_reused_stream_gets_the_names_of_the_graph_that_ran() {
    let mut capture = Capture::new(5);
    capture.is_static = true;
    for (at, model_id, name, inputs) in [(-500, 1, "old", 1), (200, 2, "new", 4)] {
        let start = CaptureStreamInfo {
            header: header(level::RUNTIME, at),
            model_stream: 9,
            model_id,
            ..CaptureStreamInfo::default()
        };
        capture.host("compact.capture_stream_info", start);
        capture.launch(at + 1, (9, 1), MIX_AIC, "binary");
        captured_op(&mut capture, at + 1, model_id.into(), name, inputs);
    }
    let destroy = CaptureStreamInfoV2 {
        header: header(level::RUNTIME, 300),
        status: 1,
        model_id: 2,
        ..CaptureStreamInfoV2::default()
    };
    capture.host("compact.capture_stream_info_v2", destroy);
    capture.is_static = false;
    capture.launch(400, (9, 1), AICORE, "eager");
    for at in [10, 20, 210] {
        capture.run((9, 1), (at, at + 5));
        capture.run_context((9, 1), 0, (at + 1, at + 4));
    }
    capture.run((9, 1), (410, 411));
    let read = capture.read();
    let kernels = &read.profile().detail.kernels;
    assert_eq!(read.kernels(), [("old", 11), ("old", 21), ("new", 211), ("eager", 410)]);
    assert_eq!(kernels.model_id, [Some(1), Some(1), Some(2), None]);
    assert_eq!([1, 2].map(|row| read.text(kernels.input_shapes[row])), ["2,2", "2,2;2,2;2,2;2,2"]);
}
