//! Device work that must be neither lost, doubled nor misread.

use std::collections::BTreeSet;

use npulens::Session;
use npulens::model::*;

use super::databases::{FIRST, database};
use super::samples::*;
use super::traces::{sample_events, task, text_of, trace};
use crate::raw::capture::Capture;
use crate::support::*;

fn open_beside_corpus(path: &str) -> Session {
    open_path(&corpus("..").join(path))
}

fn notice_kinds(session: &Session) -> Vec<&str> {
    session.report().notices.iter().map(|notice| &*notice.kind).collect()
}

/// Each kernel's type and core.
fn types_and_cores(session: &Session) -> Vec<(String, String)> {
    let (rank, text) = (&session.job().ranks[0], |sym| session.job().ranks[0].strings[sym].to_owned());
    session.detail(rank.id).unwrap().kernels.iter().map(|row| (text(row.op_type), text(row.core))).collect()
}

#[test]
fn a_name_gives_the_type_that_the_profiler_gives_at_level_1() {
    for (name, op_type) in [
        ("aclnnMul_TransposeAiCore_Transpose", "Transpose"),
        ("aclnnMatMulV2_MatMulV2", "MatMulV2"),
        ("trans_TransData_12", "TransData"),
        ("trans_TransData_3_MemSet", "MemSet"),
        ("atomic_memset-1_68_1413001_1_0", "MemSet"),
        ("Conv2D4", "Conv2D"),
        ("MaxPoolWithArgmaxV12", "MaxPoolWithArgmaxV1"),
        ("MoeDistributeDispatchV2", "MoeDistributeDispatchV2"),
        ("Default/network/Mul-op12", "Mul"),
        ("RmsNorm_0123456789abcdef0123456789abcdef_high_performance_21", "RmsNorm"),
        ("split_qkv_rmsnorm_rope_kernel_2", "split_qkv_rmsnorm_rope_kernel_2"),
    ] {
        assert_eq!(type_in_name(name), op_type);
    }
    let table = "Name,Type,Accelerator Core,Start Time(us),Duration(us)\n\
        aclnnCast_CastAiCpu_Cast,N/A,N/A,1767225600000100,2\nRelu6,Relu6,AI_CORE,1767225600000200,2\n";
    let expected = [("Cast".into(), "AI_CPU".into()), ("Relu6".into(), "AI_CORE".into())];
    assert_eq!(types_and_cores(&open_files([file("kernel_details.csv", table)])), expected);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn level_0_has_the_types_of_level_1() {
    let types = |session: Session| types_and_cores(&session).into_iter().map(|row| row.0).collect::<BTreeSet<_>>();
    for form in ["text", "db"] {
        let [level0, level1] = [0, 1].map(|level| types(open_corpus(&format!("torch-dp-{form}-level{level}"))));
        assert!(level0.contains("Conv2D") && level0.is_subset(&level1), "{:?}", level0.difference(&level1));
    }
    let qwen = types_and_cores(&open_beside_corpus("samples/torch-qwen-a3/input"));
    assert_eq!((qwen.len(), qwen.iter().filter(|row| row.0 == "MatMulV2").count()), (3957, 291 + 216));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn tasks_of_the_type_other_are_kernels_unless_they_are_copies() {
    let session = open_beside_corpus("samples/trace-2024/input");
    let (rank, detail) = (&session.job().ranks[0], session.detail(0).unwrap());
    let copies = detail.tasks.task_type.iter().filter(|&&sym| &rank.strings[sym] == "MEMCPY_ASYNC");
    assert_eq!((detail.kernels.len(), copies.count()), (274, 2));
    assert_close(rank.steps.compute_ns.iter().sum::<Ns>() as f64 / 1e3, 1788.0, 1.0);
    assert_eq!(kernels(&open_beside_corpus("cases/reading/task-type-other"), 0).len(), 60);
}

#[test]
fn without_a_type_the_name_tells_a_kernel_from_a_control_task() {
    let names = ["MemSet", "get_mask_kernel", "MEMCPY_ASYNC", "NOP", "Notify Wait", "hcom_allReduce_"];
    let events = names.iter().zip(1..).map(|(name, at)| task(name, "Other", &format!("1767225600000{at}00"), 9.0));
    let session = open_files([trace(&events.collect::<Vec<_>>())]);
    assert_eq!(kernels(&session, 0).into_iter().map(|row| row.0).collect::<Vec<_>>(), names[..2]);
}

#[test]
fn a_simt_task_is_a_vector_kernel_and_an_unknown_one_a_kernel_with_a_notice() {
    for (task_type, core, is_unknown) in [("KERNEL_SIMT", "AI_VECTOR_CORE", false), ("PHOTONIC", "", true)] {
        let events = [task("Gather", task_type, "1767225600002200", 40.0)];
        let from_trace = open_files([trace(&events)]);
        let from_database = open_files([database(&[&format!(
            "CREATE TABLE TASK (startNs, endNs, globalTaskId, taskType);
             INSERT INTO TASK VALUES (1767225600002200000, 1767225600002240000, 1, '{task_type}');"
        )])]);
        let mut capture = Capture::new(15);
        capture.write("host/data/unaging.additional.type_info_dic.slice_0", format!("5000_150:{task_type}\n"));
        capture.launch(3, (1, 1), 150, "");
        capture.run((1, 1), (100, 140));
        for session in [from_trace, from_database, open_files(capture.files())] {
            assert_eq!(types_and_cores(&session).into_iter().map(|row| row.1).collect::<Vec<_>>(), [core]);
            assert_eq!(session.job().ranks[0].steps.compute_ns, [40 * US]);
            assert_eq!(
                notice(&session, "unknown-task").map(|it| it.message.en.contains(task_type)),
                is_unknown.then_some(true)
            );
        }
    }
}

#[test]
fn an_unknown_task_that_the_kernel_table_leaves_out_is_work() {
    let events = [sample_events(), vec![task("Gather", "PHOTONIC", "1767225600002200", 40.0)]].concat();
    let tables = [file("kernel_details.csv", KERNEL_TABLE), file("step_trace_time.csv", STEP_TABLE)];
    let session = open_files([&[trace(&events)][..], &tables].concat());
    assert_eq!((kernels(&session, 0).len(), notice(&session, "unknown-task").unwrap().count), (3, 1));
    assert_eq!(session.job().ranks[0].steps.compute_ns, [1_520_750 + 40 * US]);
}

#[test]
fn the_twin_row_of_a_collective_is_no_computation_whatever_its_name() {
    for twin in ["hcom_allReduce_", "aiv_all_reduce_bfloat16_t", "AivKernel"] {
        let table = format!("{KERNEL_TABLE}7,N/A,{twin},N/A,N/A,1767225600001800.007,300.125,N/A,N/A\n");
        let booked = STEP_TABLE.replace("1520.75,300.125,0", "1820.875,0,300.125");
        for steps in [STEP_TABLE, &booked] {
            let session = open_files([file("kernel_details.csv", &table), file("step_trace_time.csv", steps)]);
            assert_eq!((kernels(&session, 0), collectives(&session, 0).len()), (sample_kernels(), 1), "{twin}");
            let step = session.job().ranks[0].steps.get(0);
            assert_eq!((step.compute_ns, step.exposed_comm_ns, step.overlapped_ns), (1_520_750, 300_125, 0));
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn collectives_of_a_replayed_graph_at_level_0_count_once() {
    let [twins, control] =
        ["level0-graph", "control"].map(|name| open_beside_corpus(&format!("cases/reading/twin-rows/{name}")));
    assert_eq!(twins.job().ranks.iter().map(|rank| rank.collectives.len()).sum::<usize>(), 128);
    assert_eq!(notice_kinds(&twins), notice_kinds(&control));
    for (twins, control) in twins.job().ranks.iter().zip(&control.job().ranks) {
        for (ours, recorded) in twins.steps.iter().zip(control.steps.iter()) {
            assert_close(ours.compute_ns as f64, recorded.compute_ns as f64, 10.0);
            assert_close(ours.exposed_comm_ns as f64, recorded.exposed_comm_ns as f64, 10.0);
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_core_time_far_above_its_kernels_is_unknown() {
    let session = open_beside_corpus("cases/reading/impossible-counters");
    let (detail, table) = (
        session.detail(0).unwrap(),
        files_of(&corpus("../cases/reading/impossible-counters"), |name| name.starts_with("kernel")),
    );
    let planted = String::from_utf8(bytes_of(&table[0])).unwrap().matches(",7000,").count();
    assert_eq!(detail.kernels.counter_row.iter().filter(|row| row.is_none()).count(), planted);
    assert_eq!(notice(&session, "bad-record").unwrap().count, planted as u64);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn execution_ratios_name_the_busiest_pipe() {
    let group = open_corpus("raw-310b-addcmul-2024").job().ranks[0].digest.device.kernel_groups.get(0);
    assert_eq!(group.pipe, Some(Pipe::Mte2));
    assert_close(group.pipe_ratio.unwrap(), 0.498, 0.001);
}

#[test]
fn each_die_has_its_own_clock() {
    let counter = |die, mhz| {
        format!(
            r#"{{"ph":"C","name":"AI Core Freq Die {die}","pid":9,"ts":"1767225600000001","args":{{"MHz":{mhz}}}}}"#
        )
    };
    let from_trace = trace(&[sample_events(), vec![counter(0, 1650), counter(1, 800)]].concat());
    let rows = "CREATE TABLE AICORE_FREQ (timestampNs, freq, dieId);
        INSERT INTO AICORE_FREQ VALUES (1767225600000001000, 1650, 0), (1767225600000001000, 800, 1);";
    for source in [from_trace, database(&[FIRST, rows])] {
        let session = open_files([source]);
        let clocks = session.detail(session.job().ranks[0].id).unwrap().frequency.clone();
        assert_eq!((clocks.die, clocks.mhz), (vec![Some(0), Some(1)], vec![1650, 800]));
    }
}

#[test]
fn a_databases_offload_tables_are_read_and_unknown_ones_named() {
    let rows = r#"
        INSERT INTO STRING_IDS VALUES (10, 'Write'), (11, 'LoopGroup'), (12, '["Task Id",4,"Task Type","AI_CPU"]'),
            (13, '["Group Name","dpu_1(7159111925924469311)","Src Rank",0,"Dst Rank",3,"Rank Size",4,"Size(Byte)",8000]');
        CREATE TABLE DPU_TASK (dpuDeviceId, globalTid, startNs, endNs, globalTaskId, streamId, taskId, opName, args);
        INSERT INTO DPU_TASK VALUES (0, 7, 1767225600000200000, 1767225600000201000, 20, 11, 4, 10, 12),
            (0, 7, 1767225600000200000, 1767225600000202000, 21, 11, 5, 10, 13);
        CREATE TABLE CCU (deviceId, globalTaskId, name, startNs, endNs, args);
        INSERT INTO CCU VALUES (0, 22, 11, 1767225600000300000, 1767225600000305000, 12);
        CREATE TABLE PHOTON_TASK (startNs); INSERT INTO PHOTON_TASK VALUES (1); CREATE TABLE EMPTY (startNs);"#;
    let session = open_files([database(&[FIRST, rows])]);
    let (rank, detail) = (&session.job().ranks[0], session.detail(3).unwrap());
    let transfer = rank.dpu_hccl_tasks.get(0);
    assert_eq!((transfer.group_id, transfer.remote_rank, transfer.gbps), (7_159_111_925_924_469_311, 3, Some(4.0)));
    assert_eq!((rank.dpu_tasks.len(), &rank.strings[rank.dpu_tasks.task_type[0]]), (1, "AI_CPU"));
    assert_eq!((detail.kernels.len(), &rank.strings[detail.tasks.name[1]]), (1, "LoopGroup"));
    assert!(notice(&session, "unknown-table").unwrap().message.en.ends_with(": PHOTON_TASK."));
}

#[test]
fn a_span_may_be_a_begin_and_an_end() {
    let edge =
        |phase: &str, rest: &str, ts: &str| format!(r#"{{"ph":"{phase}","pid":3170820512,"tid":2,"ts":"{ts}"{rest}}}"#);
    let mut events = sample_events();
    events.splice(
        ..1,
        [
            edge("B", r#","name":"MatMul","args":{"Task Type":"AI_CORE"}"#, "1767225600000100.001"),
            edge("E", "", "1767225600001600.251"),
            edge("B", r#","name":"Open""#, "1767225600009000"),
            edge("b", r#","name":"Async""#, "1767225600009000"),
        ],
    );
    let session = open_files([trace(&events)]);
    assert_eq!(kernels(&session, 0), sample_kernels());
    assert_eq!(["unpaired-event", "unknown-event"].map(|kind| notice(&session, kind).unwrap().count), [1, 1]);
}

#[test]
fn events_are_found_in_nested_lists_and_far_into_an_object() {
    let (events, padding) = (text_of(&sample_events()), "x,".repeat(1 << 20));
    let texts = [
        format!("[{events}]"),
        format!("{}{events}{}", "[".repeat(5000), "]".repeat(5000)),
        format!(r#"{{"notes":"{padding}","traceEvents":{events}}}"#),
        events.replace(r#""args":{"Task"#, &format!(r#""args":{{"deep":{}{},"Task"#, "[".repeat(500), "]".repeat(500))),
    ];
    for text in texts {
        let session = open_files([file("trace_view.json", text)]);
        assert_eq!((kernels(&session, 0), file_notices(&session)), (sample_kernels(), vec![]));
    }
}

#[test]
fn mindspores_files_are_read_or_known() {
    let info = r#"{"profiler_parameters": {"profiler_level": "Level1", "with_stack": false, "l2_cache": true}}"#;
    let session = open_files([
        file("a_ascend_ms/profiler_info_0.json", info),
        file("a_ascend_ms/ASCEND_PROFILER_OUTPUT/kernel_details.csv", KERNEL_TABLE),
        file("a_ascend_ms/ASCEND_PROFILER_OUTPUT/operator_details.csv", "Name,Input Shapes\nAdd,\"2,3\"\n"),
    ]);
    let settings = &session.job().ranks[0].meta.settings;
    assert_eq!((settings.level, settings.with_stack, settings.l2_cache), (Some(1), Some(false), Some(true)));
    assert_eq!(file_notices(&session), [""; 0]);

    let mut capture = Capture::new(5);
    capture.operator(1, (1, 1), "Add");
    capture.run((1, 1), (100, 140));
    capture.write("FRAMEWORK/torch.param_tensor_info", [1, 0, 0, 0, 0, 0]);
    assert_eq!(file_notices(&open_files(capture.files())), [""; 0]);
}
