//! The three GPU traces of "Understanding Stragglers in Large Model Training Using What-if Analysis" (OSDI '25).

use std::collections::BTreeMap;
use std::fs::File;

use itertools::Itertools;
use npulens::Session;
use npulens::model::*;
use serde::Deserialize;

use super::{assert_within, first};
use crate::support::{EPOCH, MS, corpus, finding};

#[derive(Deserialize)]
struct Row {
    dp_rank: u32,
    stage: u32,
    step: i32,
    optype: String,
    start_ts: f64,
    duration: f64,
}

fn ns(seconds: f64) -> Ns {
    (seconds * 1e9) as Ns
}

/// One traced rank of each tensor-parallel group becomes a rank, numbered data first.
fn load(trace: &str) -> Session {
    let file = File::open(corpus(&format!("straggler-paper/trace-{trace}.csv.gz"))).unwrap();
    let rows: Vec<Row> =
        csv::Reader::from_reader(flate2::read::GzDecoder::new(file)).deserialize().try_collect().unwrap();
    let data = rows.iter().map(|row| row.dp_rank).max().unwrap() + 1;
    let pipeline = rows.iter().map(|row| row.stage).max().unwrap() + 1;

    // Times count from the start of each step, so the steps are laid end to end.
    let lengths = rows.iter().map(|row| (row.step, ns(row.start_ts + row.duration))).into_grouping_map().max();
    let mut next = EPOCH;
    let origins = lengths.into_iter().sorted().map(|(step, length)| {
        let start = next;
        next += length + MS;
        (step, start)
    });
    let origins: BTreeMap<i32, Ns> = origins.collect();
    let by_rank = rows.into_iter().into_group_map_by(|row| row.stage * data + row.dp_rank);
    let sizes = ParallelSizes { tensor: 1, pipeline, data, context: 1, expert: 1, world: Some(data * pipeline) };
    Session::from_profiles(by_rank.into_iter().map(|(id, rows)| profile(id, sizes, &rows, &origins)).collect())
}

fn profile(id: u32, sizes: ParallelSizes, rows: &[Row], origins: &BTreeMap<i32, Ns>) -> Profile {
    let Profile { mut rank, mut detail } = Profile::default();
    rank.meta = Meta { recorded_rank: Some(id), parallel_sizes: Some(sizes), ..Meta::default() };
    let (replica, stage) = (u64::from(id % sizes.data), u64::from(id / sizes.data));
    let [world, data, pipeline, embedding] = [1, 1_000 + stage, 2_000 + replica, 3_000 + replica];
    let roles = [(world, "default_group"), (data, "dp"), (pipeline, "pp")];
    rank.groups = roles.map(|(id, role)| Group { id, role: Some(role.into()), ..Group::default() }).into();

    let is_pass = |row: &Row| row.optype.ends_with("-send") || row.optype.ends_with("-recv");
    let timing = |row: &Row| (row.step, ns(row.start_ts), ns(row.duration));
    let mut passes = rows.iter().filter(|row| is_pass(row)).counts_by(timing);
    for row in rows {
        let (step, start_ns, dur_ns) = (Some(row.step), origins[&row.step] + ns(row.start_ts), ns(row.duration));
        let name = rank.strings.intern(&row.optype);
        let (op_type, group) = match row.optype.as_str() {
            "params-all-gather" => ("allGather", data),
            "grads-reduce-scatter" => ("reduceScatter", data),
            "embedding-grads-all-reduce" => ("allReduce", embedding),
            "optimizer-clip-main-grad" => ("allReduce", world),
            // A send and a receive with the same times are one operation.
            _ if is_pass(row) => match passes.remove(&timing(row)) {
                None => continue,
                Some(1) if row.optype.ends_with("-send") => ("send", pipeline),
                Some(1) => ("receive", pipeline),
                Some(_) => ("batchSendRecv", pipeline),
            },
            // The layer-norm all-reduce runs among ranks that were not traced, so here it is the rank's own work.
            _ => {
                detail.kernels.push(Kernel { step, name, op_type: name, start_ns, dur_ns, ..Kernel::default() });
                continue;
            }
        };
        let (op_type, group_id) = (rank.strings.intern(op_type), Some(group));
        rank.collectives.push(Collective { step, name, op_type, group_id, start_ns, dur_ns, ..Collective::default() });
    }
    Profile { rank, detail }
}

fn check_slowdown(trace: &str, session: &Session) {
    let published: serde_json::Value =
        serde_json::from_reader(File::open(corpus("straggler-paper/published.json")).unwrap()).unwrap();
    let forecast = session.cluster().forecast.unwrap();
    println!("{trace}: slowdown {:?}, model error {:.4}", forecast.slowdown, forecast.error_ratio);
    session.report().findings.iter().for_each(|found| println!("  {:?} {}", found.cost_us, found.title));
    let waits = session.job().ranks.iter().flat_map(|rank| &rank.collectives.wait_ns).collect_vec();
    let unmatched = waits.iter().filter(|wait| wait.is_none()).count();
    println!("  {unmatched} of {} collectives unmatched", waits.len());
    assert!(unmatched * 1000 <= waits.len());
    assert_within(forecast.slowdown.unwrap(), published[trace]["blocking_slowdown"].as_f64().unwrap(), 0.05);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_heavy_last_stage() {
    let session = load("ST");
    check_slowdown("ST", &session);
    let found = first(&session, "stage-imbalance");
    assert_eq!((found.figures["stage"], &found.ranks[..]), (3.0, &[6, 7][..]));
    assert!(finding(&session, "slow-rank").is_none());
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_worker_that_was_slowed_on_purpose() {
    let session = load("AR");
    check_slowdown("AR", &session);
    let found = first(&session, "slow-rank");
    assert_eq!((found.variant.as_deref(), &found.ranks[..]), (Some("kernels"), &[0][..]));
    let published_saving = session.report().step_us.unwrap() * (1.0 - 1.0 / 1.973);
    assert_within(found.cost_us.unwrap(), published_saving, 0.2);
    assert!(finding(&session, "stage-imbalance").is_none_or(|found| found.figures["stage"] != 0.0));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn sequence_lengths_that_vary() {
    let session = load("SE");
    check_slowdown("SE", &session);
    assert!(first(&session, "load-imbalance").ranks.is_empty());
    assert!(finding(&session, "slow-rank").is_none() && finding(&session, "rare-stall").is_none());
}
