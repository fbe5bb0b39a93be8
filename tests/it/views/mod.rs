//! The data behind the page's views.

use npulens::Session;
use npulens::model::*;
use npulens::session::views::{LinkMapRequest, Overview, Summary};
use npulens::simulate::{Simulation, Spec};

use crate::support::*;

/// Each rank sends 1 GB to the next at 20 GB/s, but `slow` at 5 GB/s.
fn ring(ranks: u32, slow: u32) -> Session {
    let profile = |id: u32| {
        let mut rank = Rank::default();
        rank.meta.recorded_rank = Some(id);
        let mut link = |peer, transport, time_ns| {
            let transport = rank.strings.intern(transport);
            rank.links.push(Link { peer: Some(peer), transport, bytes: 1_000_000_000, time_ns, ..Link::default() });
        };
        link((id + 1) % ranks, if id % 8 == 7 { "RDMA" } else { "HCCS" }, if id == slow { 200 * MS } else { 50 * MS });
        link(id, "LOCAL", MS);
        Profile { rank, ..Profile::default() }
    };
    Session::from_profiles((0..ranks).map(profile).collect())
}

#[test]
fn one_slow_link_among_a_thousand_shows_in_its_block_and_after_one_zoom() {
    let session = ring(1024, 700);
    let map = session.link_map(&LinkMapRequest::default());
    assert_eq!((map.senders.len(), &map.transports[..]), (32, &["HCCS", "RDMA"][..]));
    assert_eq!(map.cells.iter().map(|cell| cell.bytes).sum::<f64>(), 1024e9);
    let slow: Vec<_> = map.cells.iter().filter(|cell| cell.gbps != Some(20.0)).collect();
    assert_eq!((slow.len(), slow[0].gbps), (1, Some(5.0)));

    let (senders, receivers) = (Some(map.senders[slow[0].row]), Some(map.receivers[slow[0].column]));
    let zoomed = session.link_map(&LinkMapRequest { transport: None, senders, receivers });
    let cell = zoomed.cells.iter().find(|cell| cell.gbps == Some(5.0)).unwrap();
    assert_eq!((zoomed.senders[cell.row], zoomed.receivers[cell.column]), ((700, 700), (701, 701)));
}

#[test]
fn the_link_map_can_show_one_transport() {
    let request = LinkMapRequest { transport: Some("RDMA".into()), ..LinkMapRequest::default() };
    let session = ring(16, 0);
    let map = session.link_map(&request);
    let pairs: Vec<_> = map.cells.iter().map(|cell| (map.senders[cell.row].0, map.receivers[cell.column].0)).collect();
    assert_eq!(pairs, [(7, 8), (15, 0)]);
}

#[test]
fn a_link_that_carried_a_few_bytes_has_no_bandwidth() {
    let mut profile = Profile::default();
    let transport = profile.rank.strings.intern("HCCS");
    profile.rank.links.push(Link { peer: Some(1), transport, bytes: 4, time_ns: US, ..Link::default() });
    let session = Session::from_profiles(vec![profile]);
    let cells = session.link_map(&LinkMapRequest::default()).cells;
    assert_eq!((cells[0].bytes, cells[0].gbps), (4.0, None));
}

#[test]
fn a_rank_without_steps_has_no_step_time() {
    assert!(ring(2, 0).overview(None).times.iter().all(|time| time.step_us.is_none()));
}

#[test]
fn the_mean_overview_is_the_mean_of_its_steps_and_its_parts_add_up() {
    let job = Simulation::run(Spec { data: 2, tensor: 2, ..Spec::default() }).unwrap();
    let session = Session::from_profiles(job.profiles().collect());
    let mean = session.overview(None);
    assert!(mean.simulated);
    let steps: Vec<Overview> = mean.steps.iter().map(|&step| session.overview(Some(step))).collect();
    for (index, time) in mean.times.iter().enumerate() {
        assert_close(time.compute_us + time.exposed_comm_us + time.free_us, time.step_us.unwrap(), 0.01);
        let waits = steps.iter().map(|step| step.times[index].exposed_wait_us.unwrap());
        assert_close(waits.sum::<f64>() / steps.len() as f64, time.exposed_wait_us.unwrap(), 0.01);
        assert!(time.exposed_wait_us <= Some(time.exposed_comm_us));
    }
}

#[test]
fn a_focus_reaches_the_page_exactly_or_not_at_all() {
    let finding = |start_ns| {
        let focus = Some(Focus { ranks: vec![0], start_ns, end_ns: start_ns + 3 });
        Finding { focus, ..Finding::default() }
    };
    let report = Report { findings: vec![finding(EPOCH + 7), finding(0)], ..Report::default() };
    let findings = Summary::new(Overview::default(), report, EPOCH).report.findings;
    assert_eq!(findings[0].focus, Some(Focus { ranks: vec![0], start_ns: 7, end_ns: 10 }));
    assert_eq!(findings[1].focus, None);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn time_by_type_is_the_vendors() {
    let session = open_corpus("torch-pp2dp2");
    let view = session.operators_view(None).unwrap();
    let vendor = csv_rows(&corpus("torch-pp2dp2/input/rank_0_ascend_pt/ASCEND_PROFILER_OUTPUT/op_statistic.csv"));
    assert_eq!(view.rank, 0);
    for time in &view.types[..10] {
        let rows = vendor.iter().filter(|row| Some(&row["OP Type"]) == time.op_type.as_ref());
        assert_close(time.total_us, rows.map(|row| row["Total Time(us)"].parse::<f64>().unwrap()).sum(), 1.0);
    }
}

#[test]
fn the_pages_type_reference_is_current() {
    assert_generated("www/src/worker/bindings.ts", "// Generated from here on.\n\n", &npulens::calls::typescript());
}
