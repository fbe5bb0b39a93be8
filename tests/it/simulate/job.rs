//! A simulated job behaves like a real one, and its faults cost what they should.

use std::collections::BTreeMap;

use itertools::Itertools;
use npulens::Session;
use npulens::model::{Layer, Ns, Profile};
use npulens::simulate::{Fault, Simulation, Spec, Stall};

use crate::support::{MS, US, assert_close};

fn three_dimensions() -> Spec {
    Spec { data: 2, tensor: 2, pipeline: 3, micro_batches: Some(4), steps: 2, ranks_per_host: 4, ..Spec::default() }
}

fn run(spec: Spec) -> Simulation {
    Simulation::run(spec).unwrap()
}

fn cost_share(spec: Spec, fault: Fault) -> f64 {
    let job = run(Spec { faults: vec![fault], ..spec });
    job.fault_cost_ns() / job.healthy().step_ns()
}

#[test]
fn a_seed_decides_everything() {
    let profile = |seed| run(Spec { seed, ..three_dimensions() }).profile(5);
    assert!(profile(7) == profile(7));
    assert!(profile(7).detail.kernels.dur_ns != profile(8).detail.kernels.dur_ns);
}

#[test]
fn a_fault_changes_no_other_draw() {
    let faults = vec![Fault::MoreWork { rank: 1, share: 0.2 }, Fault::SlowKernels { rank: 2, share: 0.3 }];
    let job = run(Spec { faults, ..three_dimensions() });
    assert_eq!(job.profile(0).detail.kernels.dur_ns, job.healthy().profile(0).detail.kernels.dur_ns);
}

#[test]
fn kernels_run_in_stream_order_after_their_launch() {
    let Profile { detail, .. } = run(three_dimensions()).profile(4);
    assert!(detail.kernels.iter().tuple_windows().all(|(one, next)| one.start_ns + one.dur_ns < next.start_ns));
    for kernel in detail.kernels.iter() {
        let [operator, launch] =
            [kernel.operator_id, kernel.launch_id].map(|id| detail.host_calls.get(id.unwrap() as usize));
        assert_eq!((operator.layer, launch.layer), (Layer::Framework, Layer::Node));
        assert!(operator.start_ns < launch.start_ns && launch.start_ns + launch.dur_ns < kernel.start_ns);
    }
}

#[test]
fn members_leave_a_collective_together_after_the_last_arrived() {
    let job = run(Spec { clock_offset_ns: 120_000 * MS, ..three_dimensions() });
    assert_ne!(job.clock_offset_ns(0), job.clock_offset_ns(4));
    let mut spans: BTreeMap<_, Vec<(Ns, Ns)>> = BTreeMap::new();
    for Profile { rank, .. } in job.profiles() {
        for op in rank.collectives.iter().filter(|op| &rank.strings[op.op_type] == "allReduce") {
            let start = op.start_ns - job.clock_offset_ns(rank.id);
            spans.entry((op.group_id, rank.strings[op.name].to_owned())).or_default().push((start, start + op.dur_ns));
        }
    }
    assert_eq!(spans.values().map(Vec::len).sorted().dedup().collect_vec(), [2, 12]);
    for members in spans.values() {
        let (first_end, last_end) = members.iter().map(|span| span.1).minmax().into_option().unwrap();
        assert!(last_end - first_end <= US && members.iter().all(|span| span.0 < first_end));
    }
}

#[test]
fn every_pipeline_shape_runs_to_its_end() {
    for (pipeline, count, batched_p2p) in itertools::iproduct!(2..6, 1..7, [false, true]) {
        let spec = Spec { data: 1, pipeline, micro_batches: Some(count), batched_p2p, steps: 1, ..Spec::default() };
        let Profile { rank, .. } = run(spec).profile(0);
        let sent = rank.links.iter().filter(|link| link.peer_position == 1).map(|link| link.bytes).max().unwrap();
        assert_eq!(sent, i64::from(count) * 2_048 * 12_288 * 2);
    }
}

#[test]
fn traffic_between_hosts_is_rdma() {
    let Profile { rank, .. } = run(three_dimensions()).profile(0);
    let transports = |role: &str| {
        let group = rank.groups.iter().find(|group| group.role.as_deref() == Some(role)).unwrap();
        let links = rank.links.iter().filter(|link| link.group_id == Some(group.id) && link.peer_position != 0);
        links.map(|link| (&rank.strings[link.transport], link.gbps.unwrap().round())).collect_vec()
    };
    assert_eq!(transports("tp"), [("HCCS", 24.0)]);
    assert_eq!(transports("pp"), [("RDMA", 22.0)]);
}

#[test]
fn faults_cost_about_their_size() {
    let spec = || Spec { data: 4, steps: 4, noise: 0.0, ..Spec::default() };
    let costs_a_fifth = [
        Fault::HostStalls { rank: 2, share: 0.2, cause: Stall::Unexplained },
        Fault::SlowKernels { rank: 2, share: 0.2 },
        Fault::MoreWork { rank: 2, share: 0.2 },
        Fault::MovingLoad { share: 0.2 },
        Fault::GiantStall { rank: 2, step: 3, share: 0.8 },
    ];
    for fault in costs_a_fifth {
        assert_close(cost_share(spec(), fault), 0.2, 0.015);
    }
    let heavy = Fault::HeavyStage { stage: 1, share: 0.5 };
    assert_close(cost_share(Spec { pipeline: 2, ..spec() }, heavy), 1.5 / 1.25 - 1.0, 0.03);
    assert!(cost_share(spec(), Fault::SlowKernelType { op_type: "MatMulV3".into(), factor: 1.5 }) > 0.4);
    assert!(cost_share(spec(), Fault::Retry { rank: 0, step: 2, share: 2.0 }) > 0.3);
    assert!(cost_share(Spec { tensor: 4, ..spec() }, Fault::SlowLink { rank: 1, peer: Some(2), factor: 3.0 }) > 0.05);
}

#[test]
fn the_kernel_count_follows_the_request() {
    let job = run(Spec { data: 1, steps: 1, kernels_per_step: 5_000, host_calls: false, ..Spec::default() });
    assert_close(job.profile(0).detail.kernels.len() as f64, 5_000.0, 30.0);
}

#[test]
fn impossible_jobs_are_refused() {
    let complaint = |spec| Simulation::run(spec).err().unwrap().to_string();
    assert!(complaint(Spec { data: 0, ..Spec::default() }).contains("ranks"));
    assert!(complaint(Spec { data: u32::MAX, tensor: u32::MAX, ..Spec::default() }).contains("ranks"));
    assert!(complaint(Spec { noise: f64::NAN, ..Spec::default() }).contains("noise"));
    assert!(complaint(Spec { faults: vec!["kernels:9:0.1".parse().unwrap()], ..Spec::default() }).contains("rank 9"));
    assert!("kernels:1".parse::<Fault>().unwrap_err().to_string().contains("kernels:RANK:SHARE"));
}

#[test]
fn a_healthy_job_has_no_finding() {
    for (data, tensor, pipeline) in [(1, 1, 1), (4, 1, 1), (2, 8, 1), (2, 2, 2), (1, 4, 3)] {
        let job = run(Spec { data, tensor, pipeline, steps: 2, batched_p2p: true, ..Spec::default() });
        let session = Session::from_profiles(job.profiles().collect());
        let rules = session.report().findings.iter().map(|finding| &finding.rule).collect_vec();
        assert!(rules.is_empty(), "{data} × {tensor} × {pipeline}: {rules:?}");
    }
}
