//! Collectives launched from the host and driven by the AI CPU, and their traffic.

use npulens::import::raw::records::*;

use super::Read;
use super::capture::*;

const MASTER: u32 = 0x1_0001;
const SLAVE: u32 = 0x1_0002;
const SDMA_SQE: u8 = 11;

/// A task's name, link, transport, RDMA type and size.
type Kind = (&'static str, &'static str, &'static str, u32, u64);
const WAIT: Kind = ("Notify_Wait", "RESERVED", "LOCAL", 255, 0);
const COPY: Kind = ("Memcpy", "HCCS_SW", "SDMA", NONE, 4000);
const PAYLOAD: Kind = ("RDMASend", "ROCE", "RDMA", 1, 9000);
const NOTIFY: Kind = ("RDMASend", "ROCE", "RDMA", 0, 4);

fn info(capture: &mut Capture, at: i64, (name, link, transport, rdma_type, size): Kind) -> HcclInfo {
    HcclInfo {
        header: header(level::COMMUNICATION, at),
        item_id: capture.key(name),
        group: capture.key("group"),
        local_rank: 1,
        remote_rank: 2,
        rank_size: 4,
        context: NONE,
        size,
        link: names::LINK.value(link).unwrap(),
        transport: names::TRANSPORT.value(transport).unwrap(),
        rdma_type,
        ..HcclInfo::default()
    }
}

fn launch_task(capture: &mut Capture, at: i64, role: u32, ids: (u16, u32), kind: Kind) {
    capture.call(level::COMMUNICATION, role, (at, at + 1), "task");
    capture.launch(at, ids, MEMCPY, "");
    let info = HcclInfo { plane: (role == SLAVE).into(), ..info(capture, at, kind) };
    capture.host("additional.hccl_info", info);
}

/// A collective whose tasks run for 10 µs each, one after another from 100 µs.
fn one_plane(name: &str, kinds: &[Kind]) -> Read {
    let mut capture = Capture::new(5);
    capture.node((0, 90), name);
    for (&kind, task) in kinds.iter().zip(0..) {
        launch_task(&mut capture, 1 + 2 * task, MASTER, (1, task as u32), kind);
        capture.run((1, task as u32), (100 + 10 * task, 110 + 10 * task));
    }
    capture.read()
}

fn links(read: &Read) -> Vec<(&str, u32, i64, i64)> {
    let links = read.profile().rank.links.iter();
    links.map(|link| (read.text(link.transport), link.peer_position, link.bytes, link.time_ns / 1000)).collect()
}

/// Names without the digits of the group, starts and durations.
fn collectives(read: &Read) -> Vec<(String, i64, i64)> {
    let collectives = read.profile().rank.collectives.iter();
    collectives
        .map(|op| {
            let digits = format!("_{:03}_", op.group_id.unwrap() % 1000);
            (read.text(op.name).replace(&digits, "#"), us(op.start_ns), op.dur_ns / 1000)
        })
        .collect()
}

#[test]
fn an_rdma_transfer_lasts_until_its_handshake_ends() {
    let full = [WAIT, PAYLOAD, PAYLOAD, NOTIFY, WAIT, NOTIFY, WAIT, WAIT];
    let read = one_plane("hcom_allReduce_", &full);
    let op = read.profile().rank.collectives.get(0);
    assert_eq!(
        (links(&read), op.plane_wait_ns, op.plane_sync_ns),
        (vec![("RDMA", 2, 18_000, 60)], Some(20_000), Some(10_000))
    );
    let send = one_plane("hcom_send_", &full);
    assert_eq!(
        (links(&send), send.profile().rank.collectives.peer_position[0]),
        (vec![("RDMA", 2, 18_000, 40)], Some(2))
    );
    let short = one_plane("hcom_allReduce_", &[PAYLOAD, NOTIFY, WAIT, COPY, PAYLOAD]);
    assert_eq!(short.text(short.profile().detail.comm_tasks.rdma_type[3]), "");
    assert_eq!(links(&short), [("HCCS", 2, 4000, 10), ("RDMA", 2, 9000, 30)]);
}

#[test]
fn ub_and_roce_traffic_counts() {
    let read = one_plane(
        "hcom_allGather_",
        &[("Write_With_Notify", "UB", "UB", 1, 500), ("Write_With_Notify", "ROCE", "ROCE", 1, 700), WAIT],
    );
    assert_eq!(links(&read), [("RDMA", 2, 700, 10), ("UB", 2, 500, 10)]);
}

#[test]
fn replays_stay_apart_when_a_log_is_lost() {
    let mut capture = Capture::new(5);
    capture.is_static = true;
    capture.node((0, 9), "hcom_broadcast_");
    launch_task(&mut capture, 1, MASTER, (1, 1), WAIT);
    launch_task(&mut capture, 3, MASTER, (1, 2), COPY);
    launch_task(&mut capture, 5, SLAVE, (2, 1), WAIT);
    for (ids, span) in [((1, 2), (110, 120)), ((1, 1), (200, 210)), ((2, 1), (201, 290)), ((1, 2), (210, 220))] {
        capture.run(ids, span);
    }
    let expected = [("hcom_broadcast_#0_1".to_owned(), 110, 10), ("hcom_broadcast_#0_2".to_owned(), 200, 20)];
    assert_eq!(collectives(&capture.read()), expected);
}

#[test]
fn a_collective_without_logs_keeps_its_number() {
    let mut capture = Capture::new(5);
    for task in 0..3 {
        capture.node((10 * task, 10 * task + 5), "hcom_allReduce_");
        launch_task(&mut capture, 10 * task + 1, MASTER, (1, task as u32), COPY);
    }
    capture.run((1, 2), (100, 110));
    assert_eq!(collectives(&capture.read()), [("hcom_allReduce_#2_1".to_owned(), 100, 10)]);
}

fn aicpu_header(kind: u32, at: i64) -> Header {
    Header { level: level::AICPU, kind, timestamp: cycles(at), ..Header::default() }
}

/// A kernel on stream 20 runs from 100 to 110 µs and issues tasks to streams 21 and 22.
fn driven(kernel_name: &str, platform: u32) -> Capture {
    let mut capture = Capture::new(platform);
    let group = capture.key("group");
    let streams = [21, 22, 0, 0, 0, 0, 0, 0];
    capture.host(
        "additional.mc2_comm_info",
        Mc2CommInfo { group, rank_size: 4, rank_id: 1, kernel_stream: 20, count: 2, streams, ..Mc2CommInfo::default() },
    );
    capture.node((2, 5), kernel_name);
    capture.launch(3, (20, 1), AICPU, "");
    capture.run_as((20, 1), 1, (100, 110));
    capture
}

fn issue(capture: &mut Capture, (stream, task): (u16, u32), kind: Kind, span: (i64, i64)) {
    let HcclInfo { item_id, group, local_rank, remote_rank, rank_size, size, link, transport, .. } =
        info(capture, 0, kind);
    let (link, transport, timestamp, plane) = (link as u8, transport as u8, cycles(101), stream);
    let entry = AicpuTask {
        item_id,
        group,
        local_rank,
        remote_rank,
        rank_size,
        size,
        link,
        transport,
        stream,
        task,
        timestamp,
        plane,
        ..AicpuTask::default()
    };
    capture.on_device(
        "aicpu.data",
        AicpuTaskPair { header: aicpu_header(aicpu_kind::TASK_PAIR, 101), tasks: [AicpuTask::default(), entry] },
    );
    capture.run_as((stream, task), SDMA_SQE, span);
}

#[test]
fn a_collective_driven_by_the_ai_cpu_counts_once() {
    for platform in [5, 15] {
        let mut capture = driven("allreduceAicpuKernel", platform);
        capture.node((0, 9), "hcom_allReduce_");
        launch_task(&mut capture, 6, MASTER, (1, 2), WAIT);
        capture.run((1, 2), (99, 160));
        let op = HcclOp {
            header: aicpu_header(aicpu_kind::OP, 101),
            flags: HcclOp::RETRY,
            data_type: 3,
            algorithm: capture.key("NHR"),
            count: 64,
            group: capture.key("group"),
        };
        capture.on_device("aicpu.data", AicpuOp { op, rank_size: 4, stream: 20, task: 1 });
        for (task, kind) in [(7, 0), (9, 1)] {
            let (kernel, edge) = (capture.head(0, 0, (20, 1)), capture.head(0, 0, (21, task)));
            let header = aicpu_header(aicpu_kind::BOUNDARY, 102);
            capture.on_device(
                "aicpu.data",
                AicpuBoundary {
                    header,
                    kernel_stream: kernel.stream,
                    kernel_task: kernel.task,
                    stream: edge.stream,
                    task: edge.task,
                    kind,
                },
            );
        }
        issue(&mut capture, (21, 7), WAIT, (104, 120));
        issue(&mut capture, (22, 8), COPY, (121, 141));
        issue(&mut capture, (21, 9), COPY, (122, 152));
        capture.run_as((22, 10), SDMA_SQE, (142, 143));
        let read = capture.read();
        let (rank, detail) = (&read.profile().rank, &read.profile().detail);
        assert_eq!(
            (collectives(&read), links(&read)),
            (vec![("hcom_allReduce_#0_1".to_owned(), 104, 48)], vec![("HCCS", 2, 8000, 50)])
        );
        let op = rank.collectives.get(0);
        assert_eq!(
            (read.text(op.op_type), read.text(op.algorithm), op.elements, op.retry),
            ("allReduce", "NHR", Some(64), Some(true))
        );
        // A task without a report has no stream with wide ids, so only the other chip can place it.
        let planes: &[i32] = if platform == 5 { &[1, 2, 1, 2, 0] } else { &[1, 2, 1, 0] };
        assert_eq!(detail.comm_tasks.plane.iter().flatten().copied().collect::<Vec<_>>(), planes);
        assert_eq!((rank.groups[0].position, rank.groups[0].size, detail.kernels.len()), (Some(1), Some(4), 0));
    }
}

#[test]
fn a_fused_operator_keeps_its_kernels_name_and_interval() {
    let mut capture = driven("MatmulAllReduce", 5);
    capture.run_as((21, 1), 20, (90, 103));
    capture.run_as((21, 2), SDMA_SQE, (104, 108));
    capture.run_as((21, 3), SDMA_SQE, (109, 130));
    let read = capture.read();
    assert_eq!(collectives(&read), [("MatmulAllReduce#0_1".to_owned(), 100, 10)]);
    assert_eq!(
        (&read.profile().detail.comm_tasks.plane[..], read.profile().rank.collectives.sdma_bytes[0]),
        (&[None, None][..], None)
    );
}
