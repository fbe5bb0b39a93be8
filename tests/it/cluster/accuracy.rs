//! Seeded jobs with one planted fault, or none. `docs/blame.md` quotes what these tests print.

use std::ops::Range;

use fastrand::Rng;
use itertools::Itertools;
use npulens::Session;
use npulens::simulate::{Fault, Simulation, Spec, Stall};
use rayon::prelude::*;

use super::{blame, drop_kernels, small};
use crate::support::finding;

const MINUTE: i64 = 60_000_000_000;
const LEAST_COST_SHARE: f64 = 0.05;
const COST_TOLERANCE: f64 = 0.2;
const KINDS: u64 = 7;
/// Data, tensor and pipeline sizes.
const LAYOUTS: [(u32, u32, u32); 18] = [
    (2, 1, 1),
    (1, 2, 1),
    (1, 1, 2),
    (3, 1, 1),
    (4, 1, 1),
    (2, 2, 1),
    (2, 1, 2),
    (1, 1, 4),
    (1, 2, 2),
    (3, 1, 2),
    (8, 1, 1),
    (1, 8, 1),
    (2, 2, 2),
    (2, 1, 4),
    (4, 4, 1),
    (4, 2, 2),
    (32, 1, 1),
    (8, 4, 2),
];

fn job(seed: u64, random: &mut Rng, fits: impl Fn(&(u32, u32, u32)) -> bool) -> Spec {
    let (data, tensor, pipeline) = random.choice(LAYOUTS.into_iter().filter(fits).collect_vec()).unwrap();
    Spec {
        seed,
        steps: random.u32(2..=4),
        noise: 0.03,
        clock_offset_ns: random.i64(0..3 * MINUTE),
        ranks_per_host: random.choice([2, 4, 8]).unwrap().max(tensor),
        overlap: random.bool(),
        batched_p2p: random.bool(),
        metadata: random.u32(0..4) > 0,
        ..small(data, tensor, pipeline)
    }
}

/// A job whose fault costs 5% of the step or more, and that cost.
fn faulty(seed: u64) -> (Simulation, f64) {
    let mut random = Rng::with_seed(seed);
    let kind = seed % KINDS;
    loop {
        let spec = job(seed, &mut random, |&(data, _, pipeline)| match kind {
            // A rank that is alone in its stage and has more work is a heavy stage.
            2 => pipeline == 1 || data > 1,
            3 => pipeline > 1,
            5 => data > 1,
            _ => true,
        });
        let (rank, share) = (random.u32(0..spec.ranks()), 0.06 + 0.7 * random.f64().powi(2));
        let fault = match kind {
            0 => Fault::HostStalls { rank, share, cause: Stall::Unexplained },
            1 => Fault::SlowKernels { rank, share },
            2 => Fault::MoreWork { rank, share },
            3 => Fault::HeavyStage { stage: spec.stage_of(rank), share },
            4 => Fault::SlowLink { rank, peer: None, factor: 1.0 + 10.0 * share },
            5 => Fault::MovingLoad { share },
            _ => Fault::GiantStall { rank, step: random.u32(1..=spec.steps), share: 4.0 * share },
        };
        let simulation = Simulation::run(Spec { faults: vec![fault], ..spec }).unwrap();
        let cost_ns = simulation.fault_cost_ns();
        if cost_ns >= LEAST_COST_SHARE * simulation.step_ns() {
            return (simulation, cost_ns);
        }
    }
}

/// What the user brought.
#[derive(Clone, Copy, PartialEq)]
enum Brought {
    Everything,
    /// `communication.json` and `step_trace_time.csv`.
    NoKernels,
}

fn open(simulation: &Simulation, brought: Brought) -> Session {
    let mut profiles = simulation.profiles().collect_vec();
    if brought == Brought::NoKernels {
        profiles.iter_mut().for_each(drop_kernels);
    }
    Session::from_profiles(profiles)
}

/// The error of the first finding's cost if it names the planted fault, else what it says.
fn judge(seed: u64, brought: Brought) -> Result<f64, String> {
    let (simulation, cost_ns) = faulty(seed);
    let (session, spec) = (open(&simulation, brought), simulation.spec());
    let (rule, variant, ranks) = match spec.faults[0] {
        Fault::HostStalls { rank, .. } => ("slow-rank", Some("host"), vec![rank]),
        Fault::SlowKernels { rank, .. } | Fault::MoreWork { rank, .. } => ("slow-rank", Some("kernels"), vec![rank]),
        Fault::HeavyStage { stage, .. } => {
            ("stage-imbalance", None, (0..spec.ranks()).filter(|&rank| spec.stage_of(rank) == stage).collect())
        }
        Fault::SlowLink { rank, .. } => ("slow-link", None, vec![rank]),
        Fault::GiantStall { rank, .. } => {
            ("rare-stall", Some(if brought == Brought::Everything { "host" } else { "unknown" }), vec![rank])
        }
        _ => ("load-imbalance", None, Vec::new()),
    };
    let found = session.report().findings.first();
    let right = found.filter(|found| {
        // One slow link does not show which of its two ends is at fault.
        let both_ends = rule == "slow-link" && found.ranks.len() == 2 && found.ranks.contains(&ranks[0]);
        found.rule == rule && found.variant.as_deref() == variant && (found.ranks == ranks || both_ends)
    });
    let said = format!(
        "{:?} for {:.0} µs in {}",
        found.map(|found| (&found.title.en, found.cost_us)),
        cost_ns / 1e3,
        sketch(spec)
    );
    let error = right.and_then(|found| Some(found.cost_us? * 1e3 / cost_ns - 1.0));
    error.filter(|error| error.abs() <= COST_TOLERANCE).ok_or_else(|| match right {
        Some(_) => format!("wrong cost: {said}"),
        None => format!("wrong cause: {said}"),
    })
}

fn sketch(spec: &Spec) -> String {
    let Spec { seed, data, tensor, pipeline, steps, overlap, metadata, faults, .. } = spec;
    format!(
        "seed {seed}, {data}×{tensor}×{pipeline}, {steps} steps, overlap {overlap}, metadata {metadata}, {faults:?}"
    )
}

fn check_faulty(seeds: Range<u64>, brought: Brought) {
    let verdicts: Vec<_> = seeds.into_par_iter().map(|seed| judge(seed, brought)).collect();
    let total = verdicts.len();
    let (errors, misses): (Vec<f64>, Vec<String>) = verdicts.into_iter().partition_result();
    let errors = errors.into_iter().map(f64::abs).sorted_by(f64::total_cmp).collect_vec();
    let (median, worst) = (errors[errors.len() / 2], errors[errors.len() - 1]);
    println!(
        "{} of {total} right; cost error: median {median:.3}, worst {worst:.3}\n{}",
        errors.len(),
        misses.join("\n")
    );
    let most_missed_percent = if brought == Brought::Everything { 5 } else { 10 };
    assert!(misses.len() * 100 <= total * most_missed_percent);
}

fn check_healthy(seeds: Range<u64>, brought: Brought) {
    let total = seeds.clone().count();
    let alarms = seeds.into_par_iter().filter_map(|seed| {
        let spec = job(seed, &mut Rng::with_seed(seed), |_| true);
        let session = open(&Simulation::run(spec.clone()).unwrap(), brought);
        let alarm = blame(&session).first().copied().or(finding(&session, "load-imbalance"))?;
        Some(format!("{} in {}", alarm.title, sketch(&spec)))
    });
    let alarms: Vec<String> = alarms.collect();
    println!("{} of {total} healthy jobs raise an alarm\n{}", alarms.len(), alarms.join("\n"));
    assert!(alarms.len() * 50 <= total);
}

#[test]
fn the_first_finding_is_the_planted_fault_at_its_true_cost() {
    check_faulty(0..200, Brought::Everything);
}

#[test]
fn the_planted_fault_is_found_without_kernel_tables() {
    check_faulty(0..200, Brought::NoKernels);
}

#[test]
fn healthy_jobs_blame_nobody() {
    check_healthy(1_000..1_100, Brought::Everything);
    check_healthy(1_000..1_100, Brought::NoKernels);
}

#[test]
#[ignore = "slow; repeats both checks on other seeds"]
fn other_seeds_agree() {
    for brought in [Brought::Everything, Brought::NoKernels] {
        check_healthy(20_000..20_200, brought);
        check_faulty(10_000..10_400, brought);
    }
}
