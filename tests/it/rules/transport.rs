use npulens::model::*;

use super::{Sketch, open};
use crate::support::*;

const MB: i64 = 1_000_000;

fn rdma(bytes: i64, ns: Ns) -> Collective {
    Collective { rdma_bytes: Some(bytes), rdma_ns: Some(ns), ..Collective::default() }
}

fn sdma(bytes: i64, ns: Ns) -> Collective {
    Collective { sdma_bytes: Some(bytes), sdma_ns: Some(ns), ..Collective::default() }
}

/// 100 ms of computation, then one collective after another.
fn in_turn(id: u32, operators: impl IntoIterator<Item = (Ns, Collective)>) -> Sketch {
    let start = (Sketch::rank(id).kernel("Add", 0, 100 * MS), 100 * MS);
    let add =
        |(sketch, time): (Sketch, Ns), (dur, rest)| (sketch.collective_with("allReduce", time, dur, rest), time + dur);
    operators.into_iter().fold(start, add).0
}

#[test]
fn a_timeout_on_every_rank_is_retransmission() {
    let session =
        open([in_turn(0, [(4400 * MS, rdma(20 * MB, 4300 * MS))]), in_turn(1, [(4400 * MS, rdma(20 * MB, 2 * MS))])]);
    let found = finding(&session, "rdma-retransmission").unwrap();
    assert_eq!((found.severity, found.ranks.as_slice()), (Severity::High, &[0][..]));
    assert_close(found.cost_us.unwrap(), 4_300_000.0, 5_000.0);
}

#[test]
fn waiting_for_a_late_rank_is_not_retransmission() {
    let late = Sketch::rank(1).kernel("Add", 0, 4498 * MS).collective_with(
        "allReduce",
        4498 * MS,
        2 * MS,
        rdma(20 * MB, 2 * MS),
    );
    let session = open([in_turn(0, [(4400 * MS, rdma(20 * MB, 4300 * MS))]), late]);
    assert_eq!(check(&session, "rdma-retransmission").status, Status::Passed);
}

#[test]
fn a_stall_under_four_seconds_is_seen() {
    let of_size = |size, stall: Ns| {
        let calls = [2 * MS, stall, 2 * MS, 2 * MS].map(|ns| (ns, rdma(20 * MB, ns)));
        let group = Group { id: 7, size: Some(size), ..Group::default() };
        open([0, 1].map(|id| in_turn(id, calls).with(|rank| rank.groups.push(group.clone()))))
    };
    let job = |stall| of_size(2, stall);
    // A third member may have come late.
    assert!(finding(&of_size(3, 270 * MS), "rdma-retransmission").is_none());
    assert_close(finding(&job(270 * MS), "rdma-retransmission").unwrap().cost_us.unwrap(), 268_000.0, 1.0);
    assert_eq!(check(&job(4 * MS), "rdma-retransmission").status, Status::Passed);
}

#[test]
fn small_packets_fire_only_when_they_cost_time() {
    let job = |count, ns| {
        let small = std::iter::repeat_n((ns, sdma(MB / 10, ns)), count);
        open([in_turn(0, small.chain([(5 * MS, sdma(100 * MB, 5 * MS))]))])
    };
    let many = job(100, 105 * US);
    let found = finding(&many, "small-packets").unwrap();
    assert_close(found.cost_us.unwrap(), 10_000.0, 1.0);
    assert_close(found.figures["small_ratio"], 100.0 / 101.0, 1e-9);
    assert_eq!(check(&job(3, 105 * US), "small-packets").status, Status::Passed);
    assert_eq!(check(&job(1000, 5 * US), "small-packets").status, Status::Passed);
}

#[test]
fn contention_needs_slow_copies_under_a_matmul() {
    let job = |kernel, dur, copying| {
        let sketch =
            Sketch::rank(0).kernel(kernel, 0, 40 * MS).collective_with("allReduce", 0, dur, sdma(200 * MB, copying));
        open([sketch.collective_with("allReduce", 90 * MS, 10 * MS, sdma(200 * MB, 10 * MS))])
    };
    let contended = job("aclnnMatmul_MatMulV2", 20 * MS, 20 * MS);
    let found = finding(&contended, "bandwidth-contention").unwrap();
    assert_eq!((found.cost_us, found.figures["usual_gbps"]), (Some(10_000.0), 20.0));
    let (other_kernel, at_full_speed, only_waiting) =
        (job("Add", 20 * MS, 20 * MS), job("MatMul", 11 * MS, 11 * MS), job("MatMul", 70 * MS, 20 * MS));
    for quiet in [other_kernel, at_full_speed, only_waiting] {
        assert_eq!(check(&quiet, "bandwidth-contention").status, Status::Passed);
    }
}

#[test]
fn each_flag_names_the_rank_that_has_it() {
    let flagged = |id, retry, relay| in_turn(id, [(MS, Collective { retry, relay, ..Collective::default() })]);
    let session = open([flagged(0, Some(true), Some(false)), flagged(1, Some(false), Some(true))]);
    assert_eq!(finding(&session, "collective-retry").unwrap().ranks, [0]);
    assert_eq!(finding(&session, "collective-relay").unwrap().ranks, [1]);
    for rule in ["collective-retry", "collective-relay"] {
        assert_eq!(check(&open([flagged(0, Some(false), Some(false))]), rule).status, Status::Passed);
        assert_eq!(check(&open([flagged(0, None, None)]), rule).status, Status::Skipped);
    }
}

#[test]
fn without_sizes_the_transfer_checks_are_skipped() {
    let session = open([in_turn(0, [(MS, Collective::default())])]);
    for rule in ["rdma-retransmission", "small-packets", "bandwidth-contention"] {
        assert_eq!(check(&session, rule).status, Status::Skipped);
        assert!(check(&session, rule).reason.en.contains("Level1"));
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn real_jobs_raise_no_transfer_alarm_and_planted_flags_are_found() {
    for folder in ["torch-pp2dp2", "torch-dp-text-level1", "made-hccl-4rank"] {
        let session = open_corpus(folder);
        for rule in ["rdma-retransmission", "small-packets", "bandwidth-contention"] {
            assert_eq!(check(&session, rule).status, Status::Passed, "{folder} {rule}");
        }
    }
    let session = open_corpus("made-hccl-4rank");
    assert_eq!(finding(&session, "collective-retry").unwrap().ranks, [0]);
    assert_eq!(finding(&session, "collective-relay").unwrap().ranks, [3]);
}
