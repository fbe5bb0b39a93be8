use npulens::Session;
use npulens::model::*;

use super::{Sketch, open};
use crate::support::*;

fn graph(parallel_type: &str, stages: u32) -> impl FnOnce(&mut Rank) {
    move |rank| rank.meta.graph_strategy = Some(GraphStrategy { parallel_type: parallel_type.into(), stages })
}

fn sizes(tensor: u32, pipeline: u32, data: u32) -> impl FnOnce(&mut Rank) {
    move |rank| {
        rank.meta.parallel_sizes = Some(ParallelSizes { tensor, pipeline, data, context: 1, expert: 1, world: None })
    }
}

/// Records the sketch's group as one whose members were all captured.
fn whole_group(role: &str) -> impl FnOnce(&mut Rank) {
    move |rank| rank.groups.push(Group { id: 7, role: Some(role.into()), size: Some(1), ..Group::default() })
}

/// 80 ms of computation, then a blocking operator.
fn blocked_by(op_type: &str, ms: Ns) -> Sketch {
    Sketch::rank(0).kernel("Add", 0, 80 * MS).collective(op_type, 80 * MS, ms * MS)
}

fn verdict<'a>(session: &'a Session, rule: &str) -> (Status, Option<&'a str>) {
    let check = check(session, rule);
    (check.status, check.variant.as_deref())
}

#[test]
fn model_parallel_has_three_outcomes() {
    let auto = open([blocked_by("allReduce", 20).with(graph("auto_parallel", 1)).with(whole_group("tp"))]);
    assert_eq!(verdict(&auto, "model-parallel"), (Status::Fired, Some("auto")));
    let found = finding(&auto, "model-parallel").unwrap();
    assert_eq!((found.figures["pure_comm_ratio"], found.cost_us), (0.2, Some(20_000.0)));
    assert!(found.advice.en.contains("sharding_propagation"));

    let manual = open([blocked_by("allReduce", 20).with(graph("semi_auto_parallel", 0))]);
    assert_eq!(verdict(&manual, "model-parallel"), (Status::Fired, Some("manual")));

    for parallel_type in ["auto_parallel", "semi_auto_parallel"] {
        let good = open([blocked_by("allReduce", 8).with(graph(parallel_type, 1))]);
        assert_eq!(verdict(&good, "model-parallel"), (Status::Passed, None));
    }
}

#[test]
fn a_framework_s_sharding_is_manual_and_needs_a_tensor_size() {
    let sharded = open([blocked_by("allReduce", 20).with(sizes(2, 1, 2)).with(whole_group("tp"))]);
    assert_eq!(verdict(&sharded, "model-parallel"), (Status::Fired, Some("manual")));
    assert!(finding(&sharded, "model-parallel").unwrap().advice.en.contains("--tensor-model-parallel-size"));

    let status = |tensor| {
        check(
            &open([blocked_by("allReduce", 20).with(sizes(tensor, 2, 2)).with(whole_group("tp"))]),
            "pipeline-sharding",
        )
        .status
    };
    assert_eq!((status(1), status(2)), (Status::Skipped, Status::Fired));
}

#[test]
fn without_a_layout_or_alone_every_strategy_check_is_skipped() {
    for sketch in [blocked_by("allReduce", 20), blocked_by("allReduce", 20).with(graph("stand_alone", 2))] {
        let session = open([sketch]);
        for rule in ["model-parallel", "data-parallel", "pipeline-sharding", "pipeline-stages"] {
            assert_eq!(check(&session, rule).status, Status::Skipped, "{rule}");
        }
    }
}

#[test]
fn data_parallel_judges_the_buckets() {
    let with_buckets = |buckets: &[(Ns, Ns)]| {
        let sketch = Sketch::rank(0).kernel("Add", 0, 80 * MS).with(sizes(1, 1, 8));
        open([buckets.iter().fold(sketch, |sketch, &(start, ms)| sketch.collective("allReduce", start * MS, ms * MS))])
    };
    assert_eq!(verdict(&with_buckets(&[(80, 20)]), "data-parallel"), (Status::Fired, Some("single-bucket")));
    assert_eq!(verdict(&with_buckets(&[(70, 10), (80, 20)]), "data-parallel"), (Status::Fired, Some("buckets")));
    let far_apart = with_buckets(&[(10, 20), (80, 5)]);
    assert_eq!(verdict(&far_apart, "data-parallel"), (Status::Fired, Some("buckets")));
    assert_close(check(&far_apart, "data-parallel").figures["interval_ratio"], 50.0 / 75.0, 1e-9);
    assert_eq!(verdict(&with_buckets(&[(60, 20), (80, 5)]), "data-parallel"), (Status::Passed, None));
}

#[test]
fn operators_side_by_side_count_once() {
    let session = open([blocked_by("allReduce", 20).collective("allGather", 70 * MS, 20 * MS).with(sizes(1, 1, 2))]);
    let row = session.job().ranks[0].parallel_steps.get(0);
    assert_eq!((row.comm_ns, row.pure_comm_ns, row.interval_ns), (30 * MS, 20 * MS, Some(0)));
}

#[test]
fn batch_send_recv_is_pipeline_waiting_and_not_sharding() {
    let waiting = open([blocked_by("batchSendRecv", 20).with(sizes(2, 2, 1))]);
    assert_eq!(check(&waiting, "pipeline-stages").status, Status::Fired);
    assert_eq!(check(&waiting, "pipeline-stages").figures["receive_ratio"], 0.2);
    assert_eq!(check(&waiting, "pipeline-sharding").status, Status::Skipped);
    assert_eq!(check(&open([blocked_by("receive", 8).with(sizes(2, 2, 1))]), "pipeline-stages").status, Status::Passed);
}

#[test]
fn a_blocking_send_is_no_fault_of_the_sharding() {
    let sketch = blocked_by("send", 20).collective("allReduce", 100 * MS, MS).with(sizes(2, 2, 1));
    let session = open([sketch.with(whole_group("tp")).with(|rank| rank.collectives.group_id[0] = Some(8))]);
    assert_eq!(check(&session, "pipeline-sharding").status, Status::Passed);
}

#[test]
fn waiting_for_a_slow_rank_is_no_saving_of_a_better_sharding() {
    let rank = |id: u32, compute: Ns| {
        let steps = (0..3).fold(Sketch::rank(id), |sketch, step| {
            let start = step * 100 * MS;
            sketch.kernel("Add", start, compute).collective("allReduce", start + compute, 100 * MS - compute)
        });
        let group = Group { id: 7, position: Some(id), size: Some(2), members: vec![0, 1], ..Group::default() };
        steps.with(sizes(2, 1, 1)).with(|rank| rank.groups.push(group))
    };
    let session = open([rank(0, 60 * MS), rank(1, 99_900 * US)]);
    assert_eq!(check(&session, "model-parallel").status, Status::Fired);
    assert_eq!(check(&session, "model-parallel").explained_by.as_deref(), Some("slow-rank"));
    assert!(finding(&session, "model-parallel").is_none());
}

#[test]
fn uneven_stage_times_fire_without_waiting() {
    let stage =
        |id, ms| Sketch::rank(id).kernel("Add", 0, ms * MS).collective("receive", ms * MS, MS).with(sizes(1, 2, 1));
    let session = open([stage(0, 100), stage(1, 50)]);
    assert_eq!(check(&session, "pipeline-stages").status, Status::Fired);
    assert_close(check(&session, "pipeline-stages").figures["stage_spread_ratio"], 1.0 / 3.0, 1e-9);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_real_pipeline_job_waits_for_its_stages_and_gets_no_sharding_verdict() {
    let session = open_corpus("torch-pp2dp2");
    assert_eq!(check(&session, "pipeline-stages").status, Status::Fired);
    assert_close(check(&session, "pipeline-stages").figures["receive_ratio"], 0.30, 0.01);
    for rule in ["pipeline-sharding", "model-parallel"] {
        assert_eq!(check(&session, rule).status, Status::Skipped);
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn graph_mode_jobs_get_the_vendor_s_verdicts() {
    let verdicts = [
        ("data", "data-parallel", Some("buckets"), "pure_comm_ratio", 0.692),
        ("data", "data-parallel", Some("buckets"), "interval_ratio", 0.402),
        ("model-auto", "model-parallel", Some("auto"), "pure_comm_ratio", 0.240),
        ("model-manual", "model-parallel", Some("manual"), "pure_comm_ratio", 0.194),
        ("pipeline", "pipeline-sharding", None, "pure_comm_ratio", 0.234),
        ("pipeline", "pipeline-stages", None, "receive_ratio", 0.256),
    ];
    for (folder, rule, variant, figure, vendor) in verdicts {
        let session = open_corpus(&format!("made-parallel-{folder}"));
        assert_eq!(verdict(&session, rule), (Status::Fired, variant), "{folder}");
        assert_close(check(&session, rule).figures[figure], vendor, 0.005);
    }
    assert_eq!(verdict(&open_corpus("made-parallel-model-good"), "model-parallel"), (Status::Passed, None));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_heavy_stage_does_not_hide_a_blocking_all_reduce() {
    let session = open_corpus("made-parallel-pipeline");
    assert_close(finding(&session, "pipeline-sharding").unwrap().cost_us.unwrap(), 1503.0, 30.0);
    assert_eq!(check(&session, "pipeline-stages").explained_by.as_deref(), Some("pipeline-bubble"));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn graph_mode_jobs_get_the_vendor_s_tables() {
    let tables = [
        ("data", "Data"),
        ("model-auto", "Model"),
        ("model-good", "Model"),
        ("model-manual", "Model"),
        ("pipeline", "Pipeline"),
    ];
    for (folder, table) in tables {
        let folder = format!("made-parallel-{folder}");
        let session = open_corpus(&folder);
        let expected = csv_rows(&corpus(&format!("{folder}/expected/Cluster{table}Parallel.csv")));
        assert_eq!(session.job().ranks.iter().map(|rank| rank.parallel_steps.len()).sum::<usize>(), expected.len());
        for vendor in expected {
            let rows = &session.job().rank(vendor["rank_id"].parse().unwrap()).unwrap().parallel_steps;
            let key = (vendor["model_id"].parse().ok(), vendor["iteration_id"].parse().ok());
            let row = rows.iter().find(|row| (row.model_id, row.step) == key).unwrap();
            // The vendor counts the 2 µs kernel that ends each communication operator as computation.
            let tolerance = 2.0 * f64::from(row.comm_ops.unwrap()) + 0.01;
            let columns = [
                ("step_time", Some(row.step_ns)),
                ("computation_time", Some(row.computation_ns)),
                ("pure_communication_time", Some(row.pure_comm_ns)),
                ("communication_time", Some(row.comm_ns)),
                ("interval_of_communication_time", row.interval_ns),
                ("pure_communication_time_only_revice", row.receive_ns),
                ("pure_communication_time_except_revice", row.other_comm_ns),
            ];
            for (header, ours) in columns.into_iter().filter(|(header, _)| vendor.contains_key(*header)) {
                assert_close(ours.unwrap() as f64 / 1e3, vendor[header].parse().unwrap(), tolerance);
            }
        }
    }
}
