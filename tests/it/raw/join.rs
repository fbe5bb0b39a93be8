//! Clocks, ids, flips and the join of launches with runs.

use npulens::import::raw::records::*;
use serde_json::json;

use super::capture::*;

#[test]
fn every_platform_gives_its_kernel() {
    for platform in [1, 2, 3, 4, 5, 7, 8, 11, 15, 16] {
        let (mut capture, ids) = (Capture::new(platform), (3, if platform >= 15 { 70_000 } else { 9 }));
        capture.operator(10, ids, "Add");
        capture.run(ids, (20, 25));
        let read = capture.read();
        let kernel = read.profile().detail.kernels.get(0);
        assert_eq!(
            (read.kernels(), kernel.dur_ns, kernel.stream, kernel.task),
            (vec![("Add", 20)], 5000, Some(3), Some(ids.1))
        );
        assert_eq!(
            (read.notice_kinds(), read.profile().rank.meta.recorded_rank),
            (vec![], Some(3)),
            "platform {platform}"
        );
    }
}

#[test]
fn an_unknown_platform_is_refused_by_name() {
    let mut capture = Capture::new(9);
    capture.operator(10, (1, 1), "Add");
    let read = capture.read();
    assert!(read.profiles.is_empty() && read.notice("unsupported-chip").unwrap().message.en.contains("platform 9"));
}

#[test]
fn cycles_become_unix_nanoseconds_exactly() {
    let mut capture = Capture::new(7);
    capture.edit_json("device_0/info.json.0", |info| {
        (info["CPU"][0]["Frequency"], info["DeviceInfo"][0]["hwts_frequency"]) =
            (json!("47.999001"), json!("47.999001"));
    });
    let start = json!({"collectionTimeBegin": "1713392092259402", "clockMonotonicRaw": "180150130814862"});
    capture.edit_json("device_0/start_info.0", |old| *old = start);
    *capture.bytes("device_0/host_start.log.0") =
        b"clock_monotonic_raw: 180150131962820\ncntvct: 1\ncntvct_diff: 83".into();
    *capture.bytes("device_0/dev_start.log.0") = b"cntvct: 8647483962338\r\n".into();
    for func in [func::TASK_START, func::TASK_END] {
        capture.on_device(
            "stars_soc.data",
            StarsLog { head: capture.head(func, 3, (1, 1)), cycles: 8_647_507_786_954, ..StarsLog::default() },
        );
    }
    assert_eq!(capture.read().profile().detail.tasks.start_ns, [1_713_392_092_756_908_184]);
}

#[test]
fn scrambled_ids_are_restored() {
    // Expanded, the logged stream and task, and the true ones.
    let cases = [
        (false, (0x1000 | 0xA000 | 5, 0x0123), (5, 0xA123)),
        (false, (0x2000 | 0x0456, 0x7000 | 6), (6, 0x7456)),
        (false, (0x0800 | 7, 0x4321), (7, 0x4321)),
        (true, (0x3005, 0x8001), (0x3005, 0x8001)),
        (true, (0x8000 | 0x1234, 0x8000 | 3000), (3000, 0x9234)),
    ];
    for (is_expanded, logged, ids) in cases {
        for is_declared in [true, false] {
            let mut capture = Capture::new(5);
            if is_declared {
                capture.host(
                    "compact.expand_stream_spec",
                    ExpandStreamSpec { header: Header::default(), status: is_expanded.into() },
                );
            }
            capture.operator(10, ids, "Add");
            capture.run(logged, (20, 25));
            assert_eq!(capture.read().kernels(), [("Add", 20)], "{logged:x?}");
        }
    }
}

/// Task 500 in three rounds, all launched before any runs. The flips that are not lost separate them.
fn three_rounds(host_flips: &[u32], device_flips: &[u16], launched: &[usize], ran: &[usize]) -> Capture {
    let mut capture = Capture::new(5);
    launched.iter().for_each(|&round| capture.operator(10 * round as i64, (1, 500), ["a", "b", "c"][round]));
    host_flips.iter().for_each(|&number| capture.host_flip(10 * i64::from(number) - 5, (1, 0), number));
    ran.iter().for_each(|&round| capture.run((1, 500), (100 + 10 * round as i64, 102 + 10 * round as i64)));
    device_flips.iter().for_each(|&number| capture.device_flip(95 + 10 * i64::from(number), (1, 0), number));
    capture
}

#[test]
fn a_lost_or_aged_flip_shifts_nothing() {
    let all = [("a", 100), ("b", 110), ("c", 120)];
    assert_eq!(three_rounds(&[1, 2], &[1, 2], &[0, 1, 2], &[0, 1, 2]).read().kernels(), all);
    assert_eq!(three_rounds(&[1, 2], &[2], &[0, 1, 2], &[0, 1, 2]).read().kernels(), all);
    assert_eq!(three_rounds(&[], &[], &[0, 1, 2], &[0, 1, 2]).read().kernels(), all);
    assert_eq!(three_rounds(&[1, 2], &[1, 2], &[0, 1, 2], &[0, 2]).read().kernels(), [all[0], all[2]]);
    assert_eq!(three_rounds(&[1, 2], &[2], &[0, 1, 2], &[1, 2]).read().kernels(), all[1..]);
    assert_eq!(three_rounds(&[2], &[1, 2], &[1, 2], &[0, 1, 2]).read().kernels(), all[1..]);
    let host_ended_early = three_rounds(&[], &[1, 2], &[0], &[0, 1, 2]).read();
    assert_eq!(
        (host_ended_early.kernels(), host_ended_early.notice("unmatched-task").unwrap().count),
        (vec![all[0]], 2)
    );
}

#[test]
fn tasks_between_a_wrap_and_its_flip_are_in_the_new_round() {
    let mut capture = Capture::new(5);
    capture.operator(0, (1, 0), "never ran");
    capture.operator(5, (1, 65_535), "last");
    capture.operator(10, (1, 0), "slipped");
    capture.host_flip(15, (1, 1), 1);
    capture.run((1, 65_535), (20, 21));
    capture.device_flip(25, (1, 0), 1);
    capture.run((1, 0), (30, 31));
    assert_eq!(capture.read().kernels(), [("last", 20), ("slipped", 30)]);
}

#[test]
fn without_flips_launches_pair_in_order_and_graphs_replay() {
    let mut capture = Capture::new(11);
    capture.operator(0, (1, 1), "first");
    capture.launch(5, (1, 1), TRACE, "");
    capture.operator(10, (1, 1), "second");
    for at in [20, 29] {
        let event = ApiEvent {
            level: level::MODEL,
            kind: 2,
            thread: THREAD,
            request_id: 0,
            begin: ticks(at),
            end: ApiEvent::EVENT,
            item_id: 4,
        };
        capture.host("api_event.data", event);
    }
    capture.operator(22, (2, 1), "graph");
    [(1, 100), (1, 110), (2, 120), (2, 130)]
        .into_iter()
        .for_each(|(stream, at)| capture.run((stream, 1), (at, at + 1)));
    let read = capture.read();
    assert_eq!(read.kernels(), [("first", 100), ("second", 110), ("graph", 120), ("graph", 130)]);
    assert_eq!(read.profile().detail.kernels.model_id, [None, None, Some(4), Some(4)]);
}

#[test]
fn a_core_task_without_a_launch_or_a_name_is_busy_time() {
    const EVENT_WAIT: u8 = 5;
    const NOTIFY_WAIT_CONTEXT: u8 = 3;
    let mut capture = Capture::new(5);
    capture.run((1, 1), (100, 110));
    capture.run_as((1, 2), EVENT_WAIT, (110, 120));
    // Around a computing context, and around a collective's.
    capture.run((1, 3), (120, 130));
    capture.run_context((1, 3), 0, (121, 129));
    capture.run((1, 4), (130, 140));
    for (func, at) in [(func::CONTEXT_START, 131), (func::CONTEXT_END, 139)] {
        let (head, subtask_type) = (capture.head(func, 0, (1, 4)), NOTIFY_WAIT_CONTEXT);
        capture.on_device("stars_soc.data", StarsLog { head, cycles: cycles(at), subtask_type, ..StarsLog::default() });
    }
    capture.launch(10, (1, 5), AICORE, "");
    capture.run((1, 5), (140, 145));
    capture.operator(20, (1, 6), "Add");
    capture.run((1, 6), (150, 160));
    let session = npulens::Session::open(&capture.files().into_iter().collect()).unwrap();
    let kernels = &session.detail(3).unwrap().kernels;
    assert_eq!(kernels.start_ns.iter().map(|&start| us(start)).collect::<Vec<_>>(), [100, 121, 140, 150]);
    let step = session.job().ranks[0].steps.get(0);
    assert_eq!((step.compute_ns, step.free_ns), (33_000, 27_000));
    assert_eq!(crate::support::notice(&session, "unmatched-task").unwrap().count, 2);
}

#[test]
fn tasks_that_end_before_the_collection_are_left_out() {
    let mut capture = Capture::new(5);
    capture.run_as((1, 1), 3, (-9, -5));
    capture.run_as((1, 2), 3, (-1, 5));
    let read = capture.read();
    let tasks = &read.profile().detail.tasks;
    assert_eq!((&tasks.task[..], read.text(tasks.task_type[0])), (&[Some(2)][..], "PLACE_HOLDER_SQE"));
}

#[test]
fn each_device_of_a_process_gets_its_own_work_and_calls() {
    let mut capture = Capture::new(5);
    capture.describe("device_1", ".1");
    capture.describe("device_2", ".2");
    capture.operator(0, (1, 1), "zero");
    capture.run((1, 1), (20, 21));
    capture.device = 1;
    let item_id = capture.key("one");
    capture.host(
        "api_event.data",
        ApiEvent { level: level::NODE, kind: 5, thread: 8, request_id: 0, begin: ticks(5), end: ticks(7), item_id },
    );
    let header = Header { thread: 8, ..header(level::RUNTIME, 6) };
    capture.host(
        "compact.task_track_v2",
        TaskTrackV2 { header, device: DeviceField(1), stream: 1, task: 1, ..TaskTrackV2::default() },
    );
    capture.run((1, 1), (30, 31));
    let read = capture.read();
    let summary = read.profiles.iter().map(|profile| {
        let (kernel, meta) = (profile.detail.kernels.get(0), &profile.rank.meta);
        (
            meta.device,
            meta.recorded_rank,
            &profile.rank.strings[kernel.name],
            kernel.launch_id,
            &profile.detail.host_calls.thread[..],
        )
    });
    assert_eq!(
        summary.collect::<Vec<_>>(),
        [(Some(0), Some(3), "zero", Some(0), &[THREAD][..]), (Some(1), None, "one", Some(0), &[8])]
    );
}

#[test]
fn iterations_follow_the_marks_of_each_model() {
    let mut capture = Capture::new(5);
    let marks = [
        (10, 0, 1),
        (20, 4, 1),
        (20, 4, 1),
        (30, 4, 1),
        (31, 1, 1),
        (40, 0, 2),
        (45, 1, 2),
        (50, 0, 1),
        (60, 1, 1),
        (70, 0, 1),
    ];
    marks.into_iter().for_each(|(at, tag, model)| capture.mark(at, tag, model, 1));
    assert_eq!(capture.read().steps(), [(1, 10, 20), (2, 20, 30), (1, 40, 45), (3, 50, 60)]);
    capture.mark(5, step_tag::STEP_START, NONE.into(), 8);
    capture.mark(80, step_tag::STEP_END, NONE.into(), 8);
    assert_eq!(capture.read().steps(), [(8, 5, 80)]);
}

#[test]
fn concurrent_graph_communication_pairs_by_stream() {
    let mut capture = Capture::new(1);
    capture.write("device_0/data/Framework.parallel_strategy.0.slice_0", r#"{"config": {"stage_num": 2, "sta"#);
    capture
        .write("device_0/data/Framework.parallel_strategy.0.slice_1", r#"geId": 1, "parallelType": "auto_parallel"}}"#);
    capture.mark(10, step_tag::MODEL_START, 4, 1);
    for (at, stream, tag_id) in [
        (11, 1, 10_000),
        (12, 2, 10_002),
        (15, 1, 10_001),
        (18, 2, 10_003),
        (19, 2, 10_005),
        (20, 3, 20_000),
        (21, 3, 20_001),
    ] {
        capture.on_device(
            "ts_track.data",
            TsStep { head: ts_head(ts_tag::STEP, at), index_id: 1, model_id: 4, stream, task: 3, tag_id },
        );
    }
    capture.mark(30, step_tag::MODEL_END, 4, 1);
    let read = capture.read();
    let rank = &read.profile().rank;
    let comms: Vec<_> =
        rank.graph_comms.iter().map(|comm| (comm.model_id, comm.step, us(comm.start_ns), us(comm.end_ns))).collect();
    assert_eq!(comms, [(4, 1, 11, 15), (4, 1, 12, 18)]);
    assert_eq!((rank.meta.graph_strategy.as_ref().unwrap().stages, rank.meta.stage), (2, Some(1)));
}
