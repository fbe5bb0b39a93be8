//! Whole jobs, simulated and real.

use itertools::Itertools;
use npulens::model::{Detail, Ns};
use npulens::session::timeline::{FrameRequest, Indexes};
use npulens::simulate::{Fault, Spec};
use npulens::timeline::{self, LaneKind, OVERLAP_KEY, Shade, Source};

use super::frame;
use crate::support::{MS, assert_close, corpus, csv_rows, finding, open_corpus, simulated};

fn overlap_rows(ranks: impl Iterator<Item = u32>) -> Vec<(u32, String, usize)> {
    ranks.map(|rank| (rank, OVERLAP_KEY.to_owned(), 0)).collect()
}

#[test]
fn a_slow_rank_leads_to_a_collective_that_ends_together_on_hosts_with_different_clocks() {
    let faults = vec![Fault::SlowKernels { rank: 3, share: 0.3 }];
    let session = simulated(Spec { data: 4, ranks_per_host: 1, clock_offset_ns: 500 * MS, faults, ..Spec::default() });
    let focus = finding(&session, "slow-rank").unwrap().focus.as_ref().unwrap();
    let mut indexes = Indexes::default();
    let mut timeline = session.timeline(&mut indexes);
    let own = |time: Ns| (time - session.origin_ns()) as f64;
    let place = timeline.locate(focus.ranks[0], own(focus.start_ns), own(focus.end_ns)).unwrap();
    assert_eq!((place.id.rank, place.id.source), (3, Source::Collective));

    let peers = timeline.details(place.id).unwrap().peers;
    assert_eq!(peers.len(), 4);
    peers.iter().for_each(|peer| assert_close(peer.end, place.end, 200e3));
    assert_eq!(peers.iter().filter(|peer| peer.is_last).map(|peer| peer.id.rank).collect_vec(), [3]);

    let waiter = peers.iter().find(|peer| peer.id.rank == focus.ranks[1]).unwrap();
    let depth = timeline.details(waiter.id).unwrap().place.depth;
    let rows = vec![(waiter.id.rank, waiter.lane.clone(), depth)];
    let drawn = frame(&mut timeline, &FrameRequest { from: waiter.start, to: waiter.end, width: 1_000, rows });
    let [waiting, transfer] = drawn[0].as_deref().unwrap() else { panic!("{drawn:?}") };
    assert_eq!([waiting[2] & 0xff, transfer[2] & 0xff], [Shade::Waiting as u32, Shade::Transfer as u32]);
    assert_close(waiting[1].into(), 1_000.0 * waiter.wait.unwrap() / (waiter.end - waiter.start), 1.0);
}

#[test]
fn scrolling_through_ranks_keeps_the_indexes_within_their_budget() {
    let session = simulated(Spec { data: 32, host_calls: false, comm_tasks: false, ..Spec::default() });
    let heap_after = |mut indexes: Indexes, ranks: u32| {
        for first in (0..ranks).step_by(2) {
            let request = FrameRequest { from: 0.0, to: 1e9, width: 100, rows: overlap_rows(first..first + 2) };
            let rows = frame(&mut session.timeline(&mut indexes), &request);
            assert!(rows.iter().all(|runs| runs.as_ref().is_some_and(|runs| !runs.is_empty())));
        }
        indexes.heap_bytes()
    };
    let budget = heap_after(Indexes::default(), 4);
    assert!(heap_after(Indexes::default(), 32) > 6 * budget);
    assert!(heap_after(Indexes::within(budget), 32) <= budget);
    heap_after(Indexes::within(0), 4);
}

#[test]
fn without_detail_a_rank_shows_its_summary_and_claims_no_idle_time() {
    let session = simulated(Spec::default());
    let (rank, nothing) = (&session.job().ranks[0], Detail::default());
    let kinds = timeline::lanes(rank, &nothing).iter().map(|lane| lane.info.kind).dedup().collect_vec();
    assert_eq!(kinds, [LaneKind::Steps, LaneKind::Group, LaneKind::Allocated, LaneKind::Reserved]);
    let shades = timeline::overlap(rank, &nothing.kernels).slices().map(|it| it.shade).sorted().dedup().collect_vec();
    assert!(shades.contains(&Shade::Transfer) && !shades.contains(&Shade::Idle), "{shades:?}");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn every_event_of_real_captures_is_on_a_lane() {
    for folder in ["torch-single-2026", "torch-dp-db-level1", "raw-910b-mul-mix-2026", "made-dpu", "made-hccl-4rank"] {
        let session = open_corpus(folder);
        let rank = &session.job().ranks[0];
        let detail = session.detail(rank.id).unwrap();
        let lanes = timeline::lanes(rank, &detail);
        let counts = lanes.iter().flat_map(|lane| lane.slices()).counts_by(|slice| slice.source as u8);
        let tables = [
            (Source::Kernel, detail.kernels.len()),
            (Source::HostCall, detail.host_calls.len()),
            (Source::CommTask, detail.comm_tasks.len()),
            (Source::Collective, rank.collectives.len()),
            (Source::DpuTask, rank.dpu_tasks.len()),
            (Source::DpuHcclTask, rank.dpu_hccl_tasks.len()),
        ];
        for (source, rows) in tables {
            assert_eq!(counts.get(&(source as u8)).copied().unwrap_or(0), rows, "{folder}: {source:?}");
        }
        assert!(lanes.iter().map(|lane| &lane.info.key).all_unique(), "{folder}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn the_overlap_lane_adds_up_to_the_vendors_step_table() {
    let session = open_corpus("torch-pp2dp2");
    let rank = &session.job().ranks[0];
    let files = walkdir::WalkDir::new(corpus("torch-pp2dp2/input")).into_iter().flatten().map(|it| it.into_path());
    let mut tables = files.filter(|path| path.ends_with("step_trace_time.csv"));
    let table = tables.find(|path| path.to_string_lossy().contains(&rank.meta.folder)).unwrap();
    let theirs = |column: &str| csv_rows(&table).iter().map(|row| row[column].parse::<f64>().unwrap()).sum::<f64>();
    let lane = timeline::overlap(rank, &session.detail(rank.id).unwrap().kernels);
    let ours = |shades: &[Shade]| {
        lane.slices().filter(|it| shades.contains(&it.shade)).map(|it| it.duration() as f64 / 1e3).sum::<f64>()
    };
    let (computing, exposed) = (theirs("Computing"), theirs("Communication(Not Overlapped)"));
    assert_close(ours(&[Shade::Compute, Shade::Overlapped]), computing, computing * 0.005);
    assert_close(ours(&[Shade::Transfer, Shade::Waiting, Shade::Unsplit]), exposed, exposed * 0.005);
}
