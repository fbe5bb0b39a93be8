//! Half a file must not be worse than none.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;
use npulens::Session;
use npulens::files::{File, Tree};
use npulens::model::*;
use npulens::rules::{self, Nature};
use npulens::simulate::{Fault, Format, Spec, Stall};
use rayon::prelude::*;

use super::{assert_sound, assert_within, part_us, small};
use crate::damage::jobs;
use crate::support::notice;

type Files = Vec<(String, Vec<u8>)>;

fn open(files: Files) -> Session {
    Session::open(&files.into_iter().map(|(path, bytes)| File::in_memory(path, bytes)).collect::<Tree>()).unwrap()
}

#[derive(Clone, Copy, Debug)]
enum Harm {
    /// At this share of its bytes.
    Cut(f64),
    CutAtLineEnd(f64),
    /// As a spreadsheet's filter does.
    WithoutRowsOf(&'static str),
    KeepEvery(usize),
}

impl Harm {
    fn apply(self, bytes: &mut Vec<u8>) {
        let lines = bytes.split_inclusive(|&byte| byte == b'\n').collect_vec();
        let kept = |keeps: &dyn Fn(usize, &[u8]) -> bool| {
            lines
                .iter()
                .enumerate()
                .filter(|&(at, line)| at == 0 || keeps(at, line))
                .flat_map(|(_, line)| *line)
                .copied()
                .collect()
        };
        *bytes = match self {
            Harm::Cut(share) => bytes[..(bytes.len() as f64 * share) as usize].to_vec(),
            Harm::CutAtLineEnd(share) => kept(&|at, _| (at as f64) < share * (lines.len() - 1) as f64),
            Harm::WithoutRowsOf(word) => kept(&|_, line| !String::from_utf8_lossy(line).contains(word)),
            Harm::KeepEvery(count) => kept(&|at, _| at % count == 0),
        };
    }
}

/// The folder of each rank, in order.
fn folders(files: &Files) -> Vec<String> {
    files.iter().map(|(path, _)| path.split('/').next().unwrap().to_owned()).unique().collect()
}

/// Harms the largest file of one rank whose name has `name` in it.
fn harmed(files: &Files, rank: usize, name: &str, harm: Harm) -> Files {
    let (mut files, folder) = (files.clone(), folders(files).swap_remove(rank));
    let own = files.iter_mut().filter(|(path, _)| path.starts_with(&folder) && path.contains(name));
    harm.apply(&mut own.max_by_key(|(_, bytes)| bytes.len()).unwrap_or_else(|| panic!("no {name}")).1);
    files
}

fn without(files: &Files, is_unwanted: impl Fn(&str) -> bool) -> Files {
    files.iter().filter(|(path, _)| !is_unwanted(path)).cloned().collect()
}

fn priced(session: &Session) -> BTreeSet<&str> {
    let findings = session.report().findings.iter().filter(|finding| finding.cost_us.is_some());
    findings.map(|finding| finding.rule.as_str()).collect()
}

fn culprits(session: &Session) -> BTreeSet<u32> {
    let is_fault =
        |finding: &&Finding| rules::all().any(|rule| rule.id == finding.rule && rule.nature == Nature::Fault);
    session.report().findings.iter().filter(is_fault).flat_map(|finding| finding.ranks.iter().copied()).collect()
}

/// What is wrong with the report on damaged files, given that on the whole ones.
fn complaint(whole: &Session, damaged: &Session, name: &str) -> Option<String> {
    assert_sound(damaged, name);
    // A cause that the whole job has too may come forward, once the finding that covered it is withheld.
    let fired =
        whole.report().checks.iter().filter(|check| check.status == Status::Fired).map(|check| check.rule.as_str());
    let new = priced(damaged).difference(&fired.collect()).map(|rule| rule.to_string()).collect_vec();
    let framed = culprits(damaged).difference(&culprits(whole)).copied().collect_vec();
    let is_told = damaged.report().notices.len() > whole.report().notices.len();
    (!new.is_empty() || !framed.is_empty() || !is_told)
        .then(|| format!("{name}: new {new:?}, culprits {framed:?}, notice {is_told}"))
}

fn job(seed: u64, random: &mut Rng) -> Spec {
    let (data, tensor, pipeline) = random.choice([(4, 1, 1), (2, 2, 1), (2, 1, 2)]).unwrap();
    let rank = random.u32(0..4);
    let faults = match seed % 4 {
        0 => Vec::new(),
        1 => vec![Fault::HostStalls { rank, share: 0.3, cause: Stall::Unexplained }],
        2 => vec![Fault::SlowKernels { rank, share: 0.3 }],
        _ => vec![Fault::SlowLink { rank, peer: None, factor: 6.0 }],
    };
    Spec { seed, steps: random.u32(3..=4), kernels_per_step: 52, faults, ..small(data, tensor, pipeline) }
}

/// Damages one rank's file in each of some ways, in several jobs of which the user `lacks` some files altogether.
fn check_damage(format: Format, lacks: &[&str], damage: impl Fn(f64) -> Vec<(&'static str, Harm)> + Sync) {
    let complaints = (0..4).into_par_iter().flat_map_iter(|seed| {
        let mut random = Rng::with_seed(seed);
        let spec = Spec { host_calls: format != Format::Tables, ..job(seed, &mut random) };
        let files = without(&jobs::simulated(spec, format, 4), |path| lacks.iter().any(|name| path.ends_with(name)));
        let whole = open(files.clone());
        assert!(notice(&whole, "incomplete-table").is_none(), "seed {seed}: {:?}", whole.report().notices);
        let cases = damage(0.3 + 0.6 * random.f64()).into_iter().filter_map(|(name, harm)| {
            let rank = random.usize(0..4);
            complaint(
                &whole,
                &open(harmed(&files, rank, name, harm)),
                &format!("seed {seed}, rank {rank}, {name}, {harm:?}"),
            )
        });
        cases.collect_vec()
    });
    let complaints: Vec<String> = complaints.collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

const KERNELS: &str = "kernel_details.csv";
const STEPS: &str = "step_trace_time.csv";
const COLLECTIVES: &str = "communication.json";

#[test]
fn cut_and_thinned_tables_bring_no_new_finding() {
    check_damage(Format::Tables, &[], |share| {
        vec![
            (KERNELS, Harm::Cut(share)),
            (KERNELS, Harm::CutAtLineEnd(share)),
            (KERNELS, Harm::WithoutRowsOf("MatMul")),
            (KERNELS, Harm::KeepEvery(2)),
            (STEPS, Harm::CutAtLineEnd(share)),
            (STEPS, Harm::Cut(0.7)),
            (COLLECTIVES, Harm::Cut(share)),
            ("communication_matrix.json", Harm::Cut(share)),
        ]
    });
}

#[test]
fn nor_do_they_without_the_table_that_would_show_the_loss() {
    check_damage(Format::Tables, &[STEPS], |share| vec![(KERNELS, Harm::CutAtLineEnd(share))]);
    check_damage(Format::Tables, &[STEPS, COLLECTIVES], |share| {
        vec![(KERNELS, Harm::Cut(share)), (KERNELS, Harm::WithoutRowsOf("hcom_"))]
    });
    check_damage(Format::Tables, &[KERNELS], |share| {
        vec![(STEPS, Harm::CutAtLineEnd(share)), (COLLECTIVES, Harm::Cut(share))]
    });
}

#[test]
fn nor_does_a_cut_trace() {
    check_damage(Format::Text, &[], |share| vec![("trace_view.json", Harm::Cut(share))]);
}

#[test]
fn nor_does_a_cut_database() {
    check_damage(Format::Database, &[], |share| vec![(".db", Harm::Cut(share)), (".db", Harm::Cut(share / 2.0))]);
}

#[test]
fn nor_do_cut_raw_records() {
    check_damage(Format::Raw, &[], |share| vec![("stars_soc", Harm::Cut(share)), ("api_event", Harm::Cut(share))]);
}

#[test]
fn nor_do_missing_ranks() {
    let complaints = (0..12).into_par_iter().filter_map(|seed| {
        let mut random = Rng::with_seed(seed);
        let files = jobs::simulated(job(seed, &mut random), Format::Tables, 4);
        let count = random.usize(1..4);
        let gone = random.choose_multiple(folders(&files), count);
        let rest = without(&files, |path| gone.iter().any(|folder| path.starts_with(folder)));
        complaint(&open(files), &open(rest), &format!("seed {seed} without {gone:?}"))
    });
    let complaints: Vec<String> = complaints.collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn the_notice_names_the_steps_and_the_step_table_keeps_the_culprit() {
    let spec = Spec { steps: 4, faults: vec![Fault::SlowKernels { rank: 1, share: 0.3 }], ..small(4, 1, 1) };
    let files = jobs::simulated(spec, Format::Tables, 4);
    let session = open(harmed(&files, 2, KERNELS, Harm::CutAtLineEnd(0.6)));
    let told = notice(&session, "incomplete-table").unwrap();
    assert_eq!((told.rank, told.count), (Some(2), 2));
    assert!(told.message.en.contains("kernels of steps 3, 4"), "{}", told.message);
    assert_eq!(culprits(&session), BTreeSet::from([1]));
    assert_within(session.report().step_us.unwrap(), open(files).report().step_us.unwrap(), 0.01);
}

#[test]
fn a_rank_that_lost_whole_tables_is_told_which() {
    let files = jobs::simulated(Spec { host_calls: true, ..small(2, 1, 1) }, Format::Database, 2);
    let session = open(harmed(&files, 1, ".db", Harm::Cut(0.3)));
    let told = notice(&session, "incomplete-table").unwrap();
    assert!(told.rank == Some(1) && told.message.en.contains("all kernels"), "{told:?}");
}

#[test]
fn where_no_step_is_whole_the_rest_is_unrecorded_and_not_idle() {
    let files =
        without(&jobs::simulated(Spec { steps: 1, ..small(1, 2, 1) }, Format::Tables, 1), |path| path.ends_with(STEPS));
    let (whole, cut) = (open(files.clone()), open(harmed(&files, 0, KERNELS, Harm::CutAtLineEnd(0.5))));
    assert_sound(&cut, "cut");
    assert!(part_us(&cut, StepPart::Unrecorded) > 0.3 * part_us(&whole, StepPart::Compute));
    assert!(part_us(&cut, StepPart::Idle) <= part_us(&whole, StepPart::Idle));
}
