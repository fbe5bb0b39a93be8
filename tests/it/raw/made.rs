//! Generated captures against what the vendor's parser made of them.

use std::collections::BTreeMap;

use npulens::model::{Kernel, Ns, Rank};
use serde_json::Value;

use super::{Read, Row, assert_near, cell, corpus_files, expected_rows, ns};
use crate::support::{assert_close, corpus, csv_rows, open_corpus};

const JOB: &str = "made-hccl-4rank";
/// The vendor's Python holds times as floats, which step by 0.25 µs.
const FLOAT_STEP: Ns = 250;

fn of_rank(rank: &Rank, file: &str) -> std::path::PathBuf {
    corpus(JOB).join(format!("expected/rank{}/{file}", rank.id))
}

fn json(rank: &Rank, file: &str) -> Value {
    serde_json::from_slice(&std::fs::read(of_rank(rank, file)).unwrap()).unwrap()
}

fn scaled(value: &Value) -> i64 {
    (value.as_f64().unwrap() * 1e6).round() as i64
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn static_memory_has_every_row() {
    let read = Read::new(&corpus_files("made-static-mem"));
    let (blocks, rows) = (&read.profile().rank.static_memory, expected_rows("made-static-mem", "static_op_mem"));
    assert_eq!((blocks.len(), rows.len()), (50, 50));
    for (block, row) in blocks.iter().zip(rows) {
        assert_eq!([read.text(block.op_name), read.text(block.model_name)], [&row["Op Name"], &row["Model Name"]]);
        let numbers = [block.graph_id.into(), block.node_start, block.node_end].map(|number| number.to_string());
        assert_eq!(numbers, ["Graph ID", "Node Index Start", "Node Index End"].map(|header| row[header].clone()));
        assert_eq!(block.bytes as f64 / 1024.0, row["Size(KB)"].parse::<f64>().unwrap());
    }
    assert_eq!(read.notice_kinds(), [""; 0]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn dpu_tasks_have_every_row() {
    let read = Read::new(&corpus_files("made-dpu"));
    let (rank, rows) = (&read.profile().rank, expected_rows("made-dpu", "DPUHcclTrack"));
    assert_eq!((rank.dpu_hccl_tasks.len(), rows.len()), (27, 27));
    let timeline: Value =
        serde_json::from_slice(&std::fs::read(corpus("made-dpu/expected/timeline_dpu.json")).unwrap()).unwrap();
    let starts: Vec<Ns> =
        timeline.as_array().unwrap().iter().filter_map(|event| event["ts"].as_str().map(ns)).collect();
    for (task, row) in rank.dpu_hccl_tasks.iter().zip(&rows) {
        let number = |header: &str| row[header].parse::<u64>().unwrap();
        let texts = [
            task.name,
            task.group_name,
            task.op_type,
            task.data_type,
            task.link,
            task.transport,
            task.rdma_type,
            task.role,
        ];
        let headers =
            ["op_name", "group_name", "op_type", "data_type", "link_type", "transport_type", "rdma_type", "role"];
        assert_eq!(texts.map(|sym| read.text(sym)), headers.map(|header| &*row[header]));
        let wide = [task.group_id, task.src_addr, task.dst_addr, task.notify_id, task.bytes as u64];
        assert_eq!(wide, ["group_name_id", "src_addr", "dst_addr", "notify_id", "data_size"].map(number));
        let ids =
            [task.thread, task.local_rank, task.remote_rank, task.rank_size, task.task, task.aicpu_task, task.stage];
        let headers = ["thread_id", "local_rank", "remote_rank", "rank_size", "task_id", "aicpu_task_id", "stage"];
        assert_eq!(ids.map(u64::from), headers.map(number));
        let short = [task.npu_device, task.dpu_device, task.stream, task.plane, task.work_flow_mode.into()];
        assert_eq!(
            short.map(u64::from),
            ["npu_device_id", "dpu_device_id", "stream_id", "plane_id", "work_flow_mode"].map(number)
        );
        assert_eq!(task.dur_ns as u64, (number("end_time") - number("start_time")) * 10);
        assert!(task.is_dpu && starts.iter().any(|start| (start - task.start_ns).abs() <= FLOAT_STEP));
        // Deliberate: the estimate is a double, whose bits the vendor prints as an integer.
        assert_close(task.estimated_us, f64::from_bits(number("duration_estimated")), 1e-9);
    }
    let rows = expected_rows("made-dpu", "DPUTaskTrack");
    assert_eq!(rank.dpu_tasks.len(), rows.len());
    for (task, row) in rank.dpu_tasks.iter().zip(&rows) {
        assert_eq!([read.text(task.name), read.text(task.task_type)], [cell(row, "kernel_name"), &row["task_type"]]);
    }
    let (kernels, rows) = (&read.profile().detail.kernels, expected_rows("made-dpu", "op_summary"));
    assert_eq!(kernels.len(), rows.len());
    kernels.iter().zip(&rows).for_each(|(kernel, row)| assert_kernel(&kernel, row, rank));
    assert_eq!(read.notice_kinds(), [""; 0]);
}

fn assert_kernel(kernel: &Kernel, row: &Row, rank: &Rank) {
    let texts = [kernel.name, kernel.op_type, kernel.core, kernel.input_shapes, kernel.output_shapes];
    let headers = ["Op Name", "OP Type", "Task Type", "Input Shapes", "Output Shapes"];
    assert_eq!(texts.map(|sym| &rank.strings[sym]), headers.map(|header| cell(row, header)));
    let headers = ["Stream ID", "Task ID", "Block Num"];
    assert_eq!([kernel.stream, kernel.task, kernel.blocks], headers.map(|header| row[header].parse().ok()));
    assert_near(kernel.start_ns, ns(&row["Task Start Time(us)"]), FLOAT_STEP);
    assert_near(kernel.dur_ns, ns(&row["Task Duration(us)"]), 10);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_job_has_the_vendors_operator_rows() {
    let session = open_corpus(JOB);
    assert_eq!((session.job().ranks.len(), session.report().notices.len()), (4, 0));
    for rank in &session.job().ranks {
        let (detail, rows) = (session.detail(rank.id).unwrap(), csv_rows(&of_rank(rank, "op_summary.csv")));
        assert_eq!((detail.kernels.len() + rank.collectives.len(), rows.len()), (78, 78));
        let (collectives, kernels): (Vec<&Row>, Vec<&Row>) =
            rows.iter().partition(|row| row["Task Type"] == "COMMUNICATION");
        for (kernel, row) in detail.kernels.iter().zip(kernels) {
            assert_kernel(&kernel, row, rank);
            for (position, header) in detail.counters.headers.iter().enumerate() {
                let tolerance = if header.ends_with("ratio") { 0.001 } else { 0.01 };
                assert_close(
                    detail.counters.get(position, kernel.counter_row).unwrap(),
                    row[header].parse().unwrap(),
                    tolerance,
                );
            }
        }
        for (collective, row) in rank.collectives.iter().zip(collectives) {
            assert_eq!(rank.strings[collective.name], row["Op Name"]);
            assert_near(collective.start_ns, ns(&row["Task Start Time(us)"]), FLOAT_STEP);
            assert_near(collective.dur_ns, ns(&row["Task Duration(us)"]), 10);
        }
        let steps = csv_rows(&of_rank(rank, "step_trace.csv"));
        assert_eq!(rank.step_marks.len(), steps.len());
        for (mark, row) in rank.step_marks.iter().zip(steps) {
            assert_eq!(mark.step.to_string(), row["Iteration ID"]);
            assert_near(mark.end_ns - mark.start_ns, ns(&row["Iteration Time(us)"]), 10);
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn collective_calls_have_every_row() {
    for rank in &open_corpus(JOB).job().ranks {
        let rows = csv_rows(&of_rank(rank, "HCCLOP.csv"));
        assert_eq!((rank.hccl_op_info.len(), rows.len()), (18, 18));
        for (op, row) in rank.hccl_op_info.iter().zip(&rows) {
            let flags = [op.relay, op.retry].map(|flag| u8::from(flag).to_string());
            assert_eq!(flags, [&*row["relay"], &row["retry"]]);
            assert_eq!(
                [&rank.strings[op.data_type], &rank.strings[op.algorithm]],
                [&row["data_type"], &row["alg_type"]]
            );
            assert_eq!([op.elements.to_string(), op.group_id.to_string()], [&*row["count"], &row["group_name"]]);
        }
        let retried = rank.collectives.iter().filter(|collective| collective.retry == Some(true));
        let retried: Vec<_> = retried
            .map(|collective| (&rank.strings[collective.op_type], collective.step, collective.peer_position))
            .collect();
        assert_eq!(retried, Vec::from_iter((rank.id == 0).then_some(("send", Some(2), Some(2)))));
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_job_has_the_vendors_traffic_and_links() {
    for rank in &open_corpus(JOB).job().ranks {
        let (operators, matrix) = (json(rank, "communication.json"), json(rank, "communication_matrix.json"));
        let mut links: BTreeMap<(u64, u32, &str), (i64, Ns)> = BTreeMap::new();
        for collective in rank.collectives.iter() {
            let group = collective.group_id.unwrap();
            let key = format!("{}@{group}", &rank.strings[collective.name]);
            let (moved, times) =
                (&operators[&key]["Communication Bandwidth Info"], &operators[&key]["Communication Time Info"]);
            let total = |transport: &str| {
                ["Transit Size(MB)", "Transit Time(ms)"].map(|field| Some(scaled(&moved[transport][field])))
            };
            assert_eq!([collective.sdma_bytes, collective.sdma_ns], total("SDMA"));
            assert_eq!([collective.rdma_bytes, collective.rdma_ns], total("RDMA"));
            let plane =
                [collective.plane_transit_ns, collective.plane_wait_ns, collective.plane_sync_ns].map(Option::unwrap);
            let expected =
                ["Transit Time(ms)", "Wait Time(ms)", "Synchronization Time(ms)"].map(|field| scaled(&times[field]));
            match &rank.strings[collective.op_type] {
                // Deliberate: plane 0 of these holds only copies on the chip, so the vendor finds them wholly idle.
                "allGather" | "reduceScatter" => assert!(expected == [0; 3] && plane[0] == collective.sdma_ns.unwrap()),
                _ => assert_eq!(plane, expected),
            }
            for (ends, link) in matrix[&key].as_object().unwrap() {
                let peer = ends.split_once('-').unwrap().1.parse().unwrap();
                let total = links.entry((group, peer, link["Transport Type"].as_str().unwrap())).or_default();
                *total = (total.0 + scaled(&link["Transit Size(MB)"]), total.1 + scaled(&link["Transit Time(ms)"]));
            }
        }
        // Deliberate: links stay apart by group, where the vendor's total adds equal positions of different groups.
        assert_eq!(rank.links.len(), links.len());
        for link in rank.links.iter() {
            let (bytes, time) = links[&(link.group_id.unwrap(), link.peer_position, &rank.strings[link.transport])];
            assert_eq!((link.bytes, link.time_ns, link.gbps), (bytes, time, Some(bytes as f64 / time as f64)));
        }
        let mut groups: Vec<_> =
            rank.groups.iter().map(|group| (group.size.unwrap(), group.position.unwrap())).collect();
        groups.sort_unstable();
        assert_eq!(groups, [(2, rank.id % 2), (4, rank.id)]);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_job_has_the_vendors_overlap() {
    for rank in &open_corpus(JOB).job().ranks {
        let timeline = json(rank, "timeline_ops_and_overlap.json");
        let lane = |name: &str| -> Ns {
            let events = timeline.as_array().unwrap().iter().filter(|event| event["name"] == name);
            events.map(|event| scaled(&event["dur"]) / 1000).sum()
        };
        assert_near(rank.steps.compute_ns.iter().sum(), lane("Computing"), 100);
        assert_near(rank.steps.comm_ns.iter().sum(), lane("Communication"), 100);
        assert_near(rank.steps.exposed_comm_ns.iter().sum(), lane("Communication(Not Overlapped)"), 100);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn graph_jobs_have_the_vendors_parallel_tables() {
    let tables = [
        ("data", "ClusterDataParallel"),
        ("model-auto", "ClusterModelParallel"),
        ("model-good", "ClusterModelParallel"),
        ("model-manual", "ClusterModelParallel"),
        ("pipeline", "ClusterPipelineParallel"),
    ];
    for (job, table) in tables {
        let folder = format!("made-parallel-{job}");
        let (session, rows) = (open_corpus(&folder), expected_rows(&folder, table));
        let ranks = &session.job().ranks;
        let steps: Vec<_> =
            ranks.iter().flat_map(|rank| rank.parallel_steps.iter().map(|step| (rank.id, step))).collect();
        assert_eq!((steps.len(), &session.report().notices[..]), (rows.len(), &[][..]));
        for ((rank, step), row) in steps.into_iter().zip(rows) {
            let ids = [rank, step.model_id.unwrap(), step.step.unwrap() as u32].map(|id| id.to_string());
            assert_eq!(ids, [&*row["rank_id"], &row["model_id"], &row["iteration_id"]]);
            let columns = [
                (Some(step.step_ns), "step_time"),
                (Some(step.computation_ns), "computation_time"),
                (Some(step.pure_comm_ns), "pure_communication_time"),
                (Some(step.comm_ns), "communication_time"),
                (step.interval_ns, "interval_of_communication_time"),
                (step.receive_ns, "pure_communication_time_only_revice"),
                (step.other_comm_ns, "pure_communication_time_except_revice"),
            ];
            // Deliberate: the 2 µs kernel that ends each communication operator is communication, not computation.
            let tolerance = 2_000 * Ns::from(step.comm_ops.unwrap()) + 1;
            for (ours, header) in columns.into_iter().filter(|(_, header)| row.contains_key(*header)) {
                assert_near(ours.unwrap(), ns(&row[header]), tolerance);
            }
        }
    }
}
