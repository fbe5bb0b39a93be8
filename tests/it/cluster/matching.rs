//! Groups, layout, clocks and matching, on captures that are shifted, cut or incomplete.

use fastrand::Rng;
use itertools::Itertools;
use npulens::Session;
use npulens::analysis::cluster::LayoutSource;
use npulens::model::*;
use npulens::simulate::{Fault, Simulation, Spec, Workload};

use super::lockstep::Lockstep;
use super::{assert_no_blame, first, small};
use crate::support::{MS, US, assert_close, finding, notice, profiles, simulated};

const MINUTES: Ns = 180_000 * MS;
/// Members leave a simulated collective within 1 µs of each other.
const TOLERANCE: f64 = 5e3;

/// Three hosts' worth of every kind of group, with clocks minutes apart.
fn skewed() -> Spec {
    Spec { clock_offset_ns: MINUTES, ranks_per_host: 4, ..small(2, 2, 3) }
}

/// Every wait that `session` knows is that of the same collective in `truth`. Returns how many it does not know.
#[track_caller]
fn unknown_waits(session: &Session, truth: &Session) -> usize {
    let mut unknown = 0;
    for rank in &session.job().ranks {
        let true_rows = &truth.job().rank(rank.id).unwrap().collectives;
        for op in rank.collectives.iter() {
            let same = true_rows.iter().find(|other| (other.start_ns, other.dur_ns) == (op.start_ns, op.dur_ns));
            match op.wait_ns {
                Some(wait) => assert_close(wait as f64, same.unwrap().wait_ns.unwrap() as f64, TOLERANCE),
                None => unknown += 1,
            }
        }
    }
    unknown
}

fn keep_collectives(profile: &mut Profile, keep: impl Fn(usize, Collective) -> bool) {
    let rows = &mut profile.rank.collectives;
    rows.select(&(0..rows.len()).filter(|&row| keep(row, rows.get(row))).collect_vec());
}

#[test]
fn waiting_ends_with_the_last_arrival() {
    let session = Lockstep::run(3, 1, |job, _| {
        job.kernel("MatMul", |rank| [1_000, 5_000, 2_000][rank]).all_reduce(700);
    })
    .open();
    for (rank, wait) in session.job().ranks.iter().zip([4_000, 0, 3_000]) {
        let (op, step) = (rank.collectives.get(0), rank.steps.get(0));
        assert_eq!((op.wait_ns, op.transfer_ns, op.last_rank), (Some(wait * US), Some(700 * US), Some(1)));
        assert_eq!((step.wait_ns, step.transfer_ns), (op.wait_ns, op.transfer_ns));
    }
    let worst = &session.cluster().worst_collectives[0];
    let arrivals = session.arrivals(worst.rank, worst.row);
    let seen = arrivals.iter().map(|arrival| (arrival.start_us, arrival.is_last)).collect_vec();
    assert_eq!(seen, [(0.0, false), (4_000.0, true), (1_000.0, false)]);
}

#[test]
fn clock_offsets_are_found_and_change_no_wait() {
    for (batched_p2p, (data, tensor, pipeline)) in [(false, (2, 2, 3)), (true, (2, 2, 3)), (true, (1, 1, 4))] {
        let spec =
            Spec { batched_p2p, ranks_per_host: tensor, clock_offset_ns: MINUTES, ..small(data, tensor, pipeline) };
        let simulation = Simulation::run(spec.clone()).unwrap();
        let session = Session::from_profiles(simulation.profiles().collect());
        let level = simulated(Spec { clock_offset_ns: 0, ..spec });
        for (rank, same) in session.job().ranks.iter().zip(&level.job().ranks) {
            let planted = simulation.clock_offset_ns(rank.id) - simulation.clock_offset_ns(0);
            assert_close((session.clock_offset_ns(rank.id) - planted) as f64, 0.0, TOLERANCE);
            assert!(rank.joined.clock.residual_ns[0] < 2 * US);
            for (op, same) in rank.collectives.iter().zip_eq(same.collectives.iter()) {
                assert_close(op.wait_ns.unwrap() as f64, same.wait_ns.unwrap() as f64, TOLERANCE);
            }
        }
    }
}

#[test]
fn sends_find_their_receivers_without_being_told() {
    for batched_p2p in [false, true] {
        let told = profiles(Spec { batched_p2p, comm_tasks: true, ..skewed() });
        let mut untold = profiles(Spec { batched_p2p, ..skewed() });
        // Only the pipeline's own traffic is left to join the stages' clocks.
        for profile in &mut untold {
            let world = profile.rank.groups.iter().find(|group| group.size == Some(12)).unwrap().id;
            keep_collectives(profile, |_, op| op.group_id != Some(world));
        }
        let peers = |session: &Session| {
            let sends = |rank: &Rank| rank.collectives.peer.iter().flatten().copied().collect_vec();
            session.job().ranks.iter().map(sends).collect_vec()
        };
        let expected = peers(&Session::from_profiles(told));
        assert_eq!(expected[5].iter().unique().sorted().collect_vec(), [&1, &9]);
        assert_eq!(peers(&Session::from_profiles(untold)), expected);
    }
}

#[test]
fn shifted_names_and_step_numbers_change_nothing() {
    let spec = Spec { faults: vec![Fault::SlowKernels { rank: 6, share: 0.4 }], ..skewed() };
    let mut shifted = profiles(spec.clone());
    for Profile { rank, detail } in shifted.iter_mut().step_by(3) {
        rank.collectives.name.rotate_left(5);
        let numbers = rank.collectives.step.iter_mut().chain(&mut detail.kernels.step).flatten();
        numbers.chain(&mut rank.step_marks.step).for_each(|step| *step += 1);
    }
    let (session, truth) = (Session::from_profiles(shifted), simulated(spec));
    assert_eq!(unknown_waits(&session, &truth), 0);
    assert_eq!(first(&session, "slow-rank").cost_us, first(&truth, "slow-rank").cost_us);
}

#[test]
fn captures_that_begin_and_end_at_different_steps_match_where_they_overlap() {
    let spec = Spec { steps: 4, faults: vec![Fault::SlowKernels { rank: 6, share: 0.4 }], ..skewed() };
    let truth = simulated(spec.clone());
    let mut cut = profiles(spec);
    for (index, profile) in cut.iter_mut().enumerate() {
        let lost = if index % 2 == 0 { 1 } else { 4 };
        let marks = &mut profile.rank.step_marks;
        let window = marks.iter().find(|mark| mark.step == lost).unwrap();
        *marks = marks.iter().filter(|mark| mark.step != lost).collect();
        let outside = |time: Ns| !(window.start_ns..window.end_ns).contains(&time);
        keep_collectives(profile, |_, op| outside(op.start_ns));
        profile.detail.kernels = profile.detail.kernels.iter().filter(|kernel| outside(kernel.start_ns)).collect();
        profile.detail.tasks = Tasks::default();
        profile.rank.collectives.name.fill(Sym::NONE);
    }
    let session = Session::from_profiles(cut);
    unknown_waits(&session, &truth);
    for step in session.job().ranks.iter().flat_map(|rank| rank.steps.iter()) {
        assert_eq!(step.wait_ns.is_some(), matches!(step.step, Some(2 | 3)));
    }
    assert_eq!(finding(&session, "slow-rank").unwrap().ranks, [6]);
}

#[test]
fn a_lost_record_costs_only_its_own_collective() {
    let mut damaged = profiles(skewed());
    keep_collectives(&mut damaged[4], |row, _| row != 20);
    assert_eq!(unknown_waits(&Session::from_profiles(damaged), &simulated(skewed())), 1);
}

#[test]
fn a_drifting_clock_is_followed() {
    let steady = || {
        Lockstep::run(2, 400, |job, step| {
            job.kernel("MatMul", |rank| 9_000 + (Ns::from(step) * 37 + rank as Ns * 91) % 200).all_reduce(30);
        })
    };
    let mut drifting = steady();
    let Profile { rank, detail } = &mut drifting.profiles[1];
    let origin = detail.kernels.start_ns[0];
    let starts = rank.collectives.start_ns.iter_mut().chain(&mut detail.kernels.start_ns);
    starts.for_each(|start| *start += (*start - origin) / 20_000);
    let (session, truth) = (drifting.open(), steady().open());
    for (wait, same) in session.job().ranks[0].collectives.wait_ns.iter().zip(&truth.job().ranks[0].collectives.wait_ns)
    {
        assert_close(wait.unwrap() as f64, same.unwrap() as f64, TOLERANCE);
    }
}

#[test]
fn groups_with_an_absent_member_are_neither_split_nor_priced() {
    for metadata in [true, false] {
        let spec = Spec { metadata, faults: vec![Fault::SlowKernels { rank: 1, share: 0.5 }], ..small(4, 1, 1) };
        let mut some = profiles(spec);
        some.pop();
        let session = Session::from_profiles(some);
        assert_eq!(notice(&session, "missing-ranks").unwrap().count, 1);
        assert!(session.job().ranks.iter().all(|rank| rank.collectives.last_rank.iter().all(Option::is_none)));
        // Its kernels are slower on equal shapes, whoever else is missing.
        let found = first(&session, "slow-rank");
        assert_eq!((&found.ranks[..], found.cost_us), (&[1][..], None));
        assert!(session.cluster().forecast.unwrap().what_ifs.is_empty());
    }
}

#[test]
fn one_host_of_a_larger_job_is_judged_within_its_complete_groups() {
    let one_host = |rank| {
        let mut some = profiles(Spec { faults: vec![Fault::SlowKernels { rank, share: 0.5 }], ..small(3, 4, 1) });
        some.truncate(8);
        Session::from_profiles(some)
    };
    assert_eq!(finding(&one_host(5), "slow-rank").unwrap().ranks, [5]);
    assert_no_blame(&one_host(10));
}

#[test]
fn the_user_can_state_what_the_lowest_level_does_not_record() {
    let mut bare = profiles(Spec { faults: vec![Fault::SlowKernels { rank: 1, share: 0.5 }], ..small(2, 2, 1) });
    for Profile { rank, .. } in &mut bare {
        (rank.groups, rank.links, rank.packets, rank.meta.parallel_sizes) = Default::default();
        rank.collectives.group_id.fill(None);
    }
    let mut session = Session::from_profiles(bare);
    let unstated = session.report().clone();
    assert!(notice(&session, "missing-ranks").is_some());
    assert_eq!(first(&session, "slow-rank").cost_us, None);

    session.set_hints(Hints { world_size: Some(4), ..Hints::default() });
    assert!(notice(&session, "missing-ranks").is_none());
    assert_eq!(first(&session, "slow-rank").ranks, [1]);
    assert!(first(&session, "slow-rank").cost_us.is_some());

    let pair = session.cluster().groups.iter().find(|group| group.ranks == [0, 1]).unwrap().id.clone();
    session.set_hints(Hints { group_sizes: [(pair, 2)].into(), ..Hints::default() });
    assert_eq!(session.cluster().groups.iter().filter(|group| group.complete).count(), 1);

    session.set_hints(Hints::default());
    assert_eq!(session.report(), &unstated);
    assert!(session.job().ranks[0].collectives.wait_ns.iter().all(Option::is_none));
}

#[test]
fn the_layout_is_recorded_inferred_or_stated() {
    let seen = |session: &Session| {
        let layout = session.cluster().layout.unwrap();
        (layout.source, [layout.sizes.data, layout.sizes.tensor, layout.sizes.pipeline])
    };
    let roles = |session: &Session| {
        session.query("SELECT rank, group_id, role, position FROM comm_groups ORDER BY 1, 2").unwrap().rows
    };
    let recorded = simulated(skewed());
    let mut session = simulated(Spec { metadata: false, ..skewed() });
    assert_eq!(seen(&recorded), (LayoutSource::Recorded, [2, 2, 3]));
    assert_eq!(seen(&session), (LayoutSource::Inferred, [2, 2, 3]));
    assert_eq!(roles(&session), roles(&recorded));
    assert!(session.job().ranks.iter().all(|rank| rank.meta.stage == Some(rank.id / 4)));

    let stated = ParallelSizes { tensor: 2, pipeline: 2, data: 3, context: 1, expert: 1, world: None };
    session.set_hints(Hints { layout: Some(stated), ..Hints::default() });
    assert_eq!(seen(&session), (LayoutSource::Stated, [3, 2, 2]));
    assert!(session.job().ranks.iter().all(|rank| rank.meta.stage == Some(rank.id / 6)));
}

#[test]
fn scrambled_records_give_waits_that_fit_their_collectives() {
    let intact = profiles(Spec { steps: 2, batched_p2p: true, ..small(2, 1, 3) });
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let mut scrambled = intact.clone();
        for Profile { rank, detail } in &mut scrambled {
            let rows = &mut rank.collectives;
            for _ in 0..random.usize(0..30) {
                let (row, other) = (random.usize(0..rows.len()), random.usize(0..rows.len()));
                match random.u8(0..6) {
                    0 => rows.start_ns[row] += random.i64(-50 * MS..50 * MS),
                    1 => rows.dur_ns[row] = random.i64(0..2) * random.i64(0..100 * MS),
                    2 => rows.group_id[row] = rows.group_id[other],
                    3 => rows.op_type.swap(row, other),
                    4 => rows.step[row] = Some(random.i32(-1..4)),
                    _ => rows.push(rows.get(row)),
                }
            }
            if random.u8(0..4) == 0 {
                *detail = Detail::default();
            }
        }
        let session = Session::from_profiles(scrambled);
        for op in session.job().ranks.iter().flat_map(|rank| rank.collectives.iter()) {
            assert!(
                op.wait_ns
                    .zip(op.transfer_ns)
                    .is_none_or(|(wait, rest)| wait >= 0 && rest >= 0 && wait + rest == op.dur_ns)
            );
        }
    }
}

#[test]
fn uneven_ends_do_not_shift_a_regular_job_by_one_collective() {
    for seed in 0..12 {
        let server = Spec { workload: Workload::Serving, micro_batches: None, step_marks: false, ..small(1, 4, 1) };
        let session = simulated(Spec { seed, steps: 6, kernels_per_step: 66, end_skew_ns: 60 * US, ..server });
        for rank in &session.job().ranks {
            assert_close(session.clock_offset_ns(rank.id) as f64, 0.0, 30e3);
            assert!(rank.collectives.wait_ns.iter().all(Option::is_some), "{seed}");
        }
    }
}
