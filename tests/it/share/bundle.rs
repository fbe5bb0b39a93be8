//! A bundle gives the tables and findings of its job.

use npulens::import;
use npulens::model::{FileState, Ns};

use super::*;
use crate::support::{corpus, notice, open_corpus};

fn unranked(seed: u64, shift_ns: Ns) -> Session {
    let mut profile = profiles(Spec { seed, data: 1, host_calls: false, ..Spec::default() }).remove(0);
    profile.rank.meta.recorded_rank = None;
    profile.detail.kernels.start_ns.iter_mut().for_each(|start| *start += shift_ns);
    profile.detail.tasks = Default::default();
    profile.rank.step_marks = Default::default();
    Session::from_profiles(vec![profile])
}

#[test]
fn a_full_bundle_has_the_same_tables_and_report() {
    let session = simulated(Spec { stack_depth: 2, ..small_job() });
    let copy = open(&[&pack(&session, &keeping())]);
    assert_same_tables(&session, &copy, never);
    assert_eq!(copy.report(), session.report());
    assert!(copy.files().all(|file| file.state == FileState::Read));
}

#[test]
fn the_same_job_packs_to_the_same_bytes() {
    let bundle = pack(&simulated(small_job()), &keeping());
    assert!(bundle == pack(&simulated(small_job()), &keeping()));
}

#[test]
fn a_summary_bundle_has_the_findings_and_refuses_detail() {
    let session = simulated(small_job());
    let (full, summary) = (pack(&session, &keeping()), pack(&session, &PackOptions { summary: true, ..keeping() }));
    assert!(summary.len() < full.len());
    let copy = open(&[&summary]);
    assert_eq!(copy.report(), session.report());
    assert_eq!(copy.query("SELECT * FROM steps").unwrap().rows, session.query("SELECT * FROM steps").unwrap().rows);
    for table in ["kernels", "tasks", "host_calls", "comm_tasks", "memory", "allocations"] {
        let refusal = copy.query(&format!("SELECT COUNT(*) FROM {table}")).expect_err(table).text();
        assert!(refusal.en.contains("summary bundle") && refusal.zh.contains("摘要数据包"), "{refusal:?}");
    }
    let error = copy.pack(Cursor::new(Vec::new()), &keeping(), |_| {}).unwrap_err();
    assert!(error.to_string().contains("summary bundle"));
}

#[test]
fn a_summary_bundle_leaves_out_call_stacks_and_keeps_the_totals() {
    let mut job = profiles(small_job());
    job[0].detail.host_calls.stack[0] =
        job[0].rank.strings.intern("layer.py(3): forward\nsecret_model.py(12): forward");
    let session = Session::from_profiles(job);
    let summary = pack(&session, &PackOptions { summary: true, ..keeping() });
    let has_stack = |bundle: &[u8]| unzip(bundle).values().any(|bytes| holds(bytes, "secret_model"));
    assert!(has_stack(&pack(&session, &keeping())) && !has_stack(&summary));

    let copy = open(&[&summary]);
    let answered = session.schema().into_iter().filter_map(|table| {
        let query = format!("SELECT * FROM {}", table.name);
        Some((copy.query(&query).ok()?.rows, session.query(&query).unwrap().rows))
    });
    assert!(answered.inspect(|(packed, original)| assert_eq!(packed, original)).count() > 10);
    let pool = |session: &Session| {
        let rank = &session.job().ranks[0];
        rank.strings[rank.digest.device.memory.pool.unwrap().component].to_owned()
    };
    assert_eq!(pool(&copy), pool(&session));
}

#[test]
fn bundles_of_single_ranks_join_into_the_job() {
    let alone = |profile| pack(&Session::from_profiles(vec![profile]), &keeping());
    let bundles: Vec<Vec<u8>> = profiles(small_job()).into_iter().rev().map(alone).collect();
    let (joined, whole) = (open(&bundles.iter().map(Vec::as_slice).collect::<Vec<_>>()), simulated(small_job()));
    assert_same_tables(&whole, &joined, never);
    assert_eq!(joined.report(), whole.report());
}

#[test]
fn ranks_that_record_no_number_do_not_collide() {
    let (first, second) = (unranked(1, 0), unranked(2, 1_000));
    let joined = open(&[&pack(&first, &keeping()), &pack(&second, &keeping())]);
    assert_eq!(joined.job().rank_ids(), [0, 1]);
    assert_eq!(joined.detail(0).unwrap().kernels, first.detail(0).unwrap().kernels);
    assert_eq!(joined.detail(1).unwrap().kernels, second.detail(0).unwrap().kernels);
    assert!(notice(&joined, "bundles-far-apart").is_none());
}

#[test]
fn bundles_from_different_hours_open_with_a_warning() {
    let joined = open(&[&pack(&unranked(1, 0), &keeping()), &pack(&unranked(2, 7_200_000_000_000), &keeping())]);
    assert_eq!(joined.job().ranks.len(), 2);
    assert!(notice(&joined, "bundles-far-apart").is_some());
}

#[test]
fn a_rank_in_two_bundles_counts_once_and_in_full() {
    for session in [simulated(small_job()), unranked(1, 0)] {
        let summary = pack(&session, &PackOptions { summary: true, ..keeping() });
        let copy = open(&[&summary, &pack(&session, &keeping())]);
        assert_eq!(copy.job().rank_ids(), session.job().rank_ids());
        assert!(copy.detail(0).is_ok());
        assert_eq!(copy.other_runs().len(), 1);
    }
}

#[test]
fn a_bundle_opens_under_any_name() {
    let bundle = pack(&simulated(small_job()), &keeping());
    for name in ["download", "job.zip", "JOB (1).NPULENS"] {
        let session = Session::open(&[File::in_memory(name, &bundle[..])].into_iter().collect()).unwrap();
        assert_eq!(session.job().ranks.len(), 4, "{name}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn every_corpus_folder_keeps_its_tables_and_findings() {
    let mut opened = 0;
    for folder in corpus("").read_dir().unwrap().map(|entry| entry.unwrap().path().join("input")) {
        let Some(session) = import::from_disk(&[&folder]).ok().and_then(|tree| Session::open(&tree).ok()) else {
            continue;
        };
        let bundle = pack(&session, &PackOptions::default());
        println!("{}: {} bytes", folder.display(), bundle.len());
        let copy = open(&[&bundle]);
        assert_same_but_for_stand_ins(&session, &copy);
        assert_eq!(copy.report().findings, session.report().findings);
        assert_eq!(copy.report().checks, session.report().checks);
        opened += 1;
    }
    assert!(opened >= 22, "only {opened} folders opened");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_bundle_is_far_smaller_than_the_archive() {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best()));
    archive.append_dir_all("input", corpus("torch-dp-text-level1/input")).unwrap();
    let archived = archive.into_inner().unwrap().finish().unwrap().len();
    let bundled = pack(&open_corpus("torch-dp-text-level1"), &PackOptions::default()).len();
    println!("{bundled} bytes against {archived}");
    assert!(bundled * 2 < archived, "{bundled} bytes against {archived}");
}
