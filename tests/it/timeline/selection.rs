//! Details, totals and search on a rank small enough to work out by hand.

use itertools::Itertools;
use npulens::Session;
use npulens::model::*;
use npulens::session::timeline::Indexes;
use npulens::timeline::{Search, Shade, SliceId, Source, Value};

use crate::support::{EPOCH, US};

fn id(source: Source, row: u32) -> SliceId {
    SliceId { rank: 0, source, row }
}

/// In µs. Host: `forward` 0–9 around `aten::mm` 1–8 around `launch` 2–3. Stream 1: MatMul 10–30, Add 50–60.
/// Stream 2: MatMul 20–40, and a wait 0–20. A collective runs 35–45.
fn session() -> Session {
    let Profile { mut rank, mut detail } = Profile::default();
    let mut text = |text: &str| rank.strings.intern(text);
    let calls = [(Layer::Python, "forward", 0, 9), (Layer::Framework, "aten::mm", 1, 7), (Layer::Node, "launch", 2, 1)];
    for (layer, name, start, length) in calls {
        let (name, start_ns, dur_ns) = (text(name), EPOCH + start * US, length * US);
        detail.host_calls.add(HostCall { thread: 7, layer, name, start_ns, dur_ns, ..HostCall::default() });
    }
    for (name, stream, start, length) in [("MatMul", 1, 10, 20), ("MatMul", 2, 20, 20), ("Add", 1, 50, 10)] {
        let (name, stream, start_ns, dur_ns) = (text(name), Some(stream), EPOCH + start * US, length * US);
        detail.kernels.push(Kernel { name, stream, start_ns, dur_ns, ..Kernel::default() });
        detail.tasks.push(Task { name, stream, start_ns, dur_ns, ..Task::default() });
    }
    let task_type = text("EVENT_WAIT");
    detail.tasks.push(Task { task_type, stream: Some(2), start_ns: EPOCH, dur_ns: 20 * US, ..Task::default() });
    (detail.kernels.operator_id[0], detail.kernels.launch_id[0]) = (Some(1), Some(2));
    detail.kernels.input_shapes[0] = text("8,16;16,4");
    let name = text("hcom_allReduce__1_0_1");
    rank.collectives.push(Collective { name, start_ns: EPOCH + 35 * US, dur_ns: 10 * US, ..Collective::default() });
    Session::from_profiles(vec![Profile { rank, detail }])
}

#[test]
fn a_kernel_has_its_shapes_its_launch_and_the_calls_around_it() {
    let (session, mut indexes) = (session(), Indexes::default());
    let mut timeline = session.timeline(&mut indexes);
    let kernel = timeline.details(id(Source::Kernel, 0)).unwrap();
    assert_eq!((kernel.place.lane.as_str(), kernel.place.start, kernel.place.end), ("s1", 10e3, 30e3));
    assert!(kernel.fields.contains(&("input_shapes".into(), Value::Text("8,16;16,4".into()))));
    let calls = kernel.launched_by.iter().map(|call| (call.name.as_str(), call.lane.as_str(), call.depth));
    assert_eq!(calls.collect_vec(), [("aten::mm", "t7", 1), ("launch", "t7", 2)]);
    assert_eq!(kernel.stack, ["aten::mm", "forward"]);
    assert_eq!(timeline.details(id(Source::HostCall, 2)).unwrap().launched, [kernel.place]);
    assert!(timeline.details(id(Source::Kernel, 3)).is_none());
    assert!(timeline.details(id(Source::Overlap, u32::MAX)).is_none());
}

#[test]
fn a_range_is_clipped_and_has_its_union_and_sum_apart() {
    let (session, mut indexes) = (session(), Indexes::default());
    let lanes = ["overlap", "steps", "s1", "s2"].map(|key| (0, key.to_owned()));
    let totals = session.timeline(&mut indexes).totals(&lanes, 15e3, 55e3);
    assert_eq!((totals.all.count, totals.all.sum, totals.all.union), (4, 45e3, 30e3));
    let (name, longest) = &totals.names[0];
    assert_eq!((name.as_str(), longest.count, longest.sum, longest.union), ("MatMul", 2, 35e3, 25e3));
    let shades = vec![(Shade::Compute, 25e3), (Shade::Overlapped, 5e3), (Shade::Unsplit, 5e3), (Shade::Idle, 5e3)];
    assert_eq!(totals.overlaps, [(0, shades)]);
}

#[test]
fn search_goes_round_in_time_order_both_ways() {
    let (session, mut indexes) = (session(), Indexes::default());
    let mut timeline = session.timeline(&mut indexes);
    let mut search = Search { text: "matMUL".into(), time: 15e3, slice: None, backward: false };
    let visited = [false, false, true, true].map(|backward| {
        search.backward = backward;
        let found = timeline.search(&[0], &search).unwrap();
        (search.time, search.slice) = (found.place.start, Some(found.place.id));
        (found.place.start, found.position, found.total)
    });
    assert_eq!(visited, [(20e3, 2, 2), (10e3, 1, 2), (20e3, 2, 2), (10e3, 1, 2)]);
    assert!(timeline.search(&[0], &Search { text: "absent".into(), ..search }).is_none());
}

#[test]
fn a_table_row_leads_to_its_own_slice() {
    let (session, mut indexes) = (session(), Indexes::default());
    let mut timeline = session.timeline(&mut indexes);
    assert_eq!(timeline.locate(0, 20e3, 40e3).unwrap().id, id(Source::Kernel, 1));
    assert_eq!(timeline.locate(0, 0.0, 20e3).unwrap().shade, Shade::Waiting);
    assert_eq!(timeline.locate(0, 45e3, 50e3), None);
}

#[test]
fn the_neighbour_of_a_slice_is_the_next_in_its_row() {
    let (session, mut indexes) = (session(), Indexes::default());
    let mut timeline = session.timeline(&mut indexes);
    let mut next = |row, backward| timeline.neighbour(id(Source::Kernel, row), backward).map(|place| place.id);
    assert_eq!(next(0, false), Some(id(Source::Kernel, 2)));
    assert_eq!(next(2, true), Some(id(Source::Kernel, 0)));
    assert_eq!((next(0, true), next(2, false)), (None, None));
}

#[test]
fn a_range_leads_to_the_host_call_that_is_most_like_it() {
    let (session, mut indexes) = (session(), Indexes::default());
    let mut timeline = session.timeline(&mut indexes);
    let mut closest = |from: f64, to: f64| timeline.closest_host_call(0, from * 1e3, to * 1e3).map(|place| place.name);
    assert_eq!(closest(2.0, 3.5).as_deref(), Some("launch"));
    assert_eq!(closest(2.0, 8.0).as_deref(), Some("aten::mm"));
    assert_eq!(closest(45.0, 50.0), None);
}
