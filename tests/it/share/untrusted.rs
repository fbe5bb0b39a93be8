//! A damaged, hostile or newer bundle gives a message, and costs nothing else.

use npulens::import::bundle::layout::{MANIFEST, SummaryEntry, detail_name, summary_name};
use npulens::model::{Detail, Lang, Rank, Strings, decode, encode};

use super::*;
use crate::support::notice;

fn entries() -> Entries {
    unzip(&pack(&simulated(small_job()), &keeping()))
}

fn with_summary(mut entries: Entries, change: fn(&mut Rank)) -> Session {
    let bytes = entries.get_mut(&summary_name(1)).unwrap();
    let mut entry: SummaryEntry = decode(bytes).unwrap();
    change(&mut entry.rank);
    *bytes = encode(&entry);
    open(&[&zip(&entries)])
}

fn with_manifest(mut entries: Entries, key: &str, value: serde_json::Value) -> Vec<u8> {
    let mut manifest: serde_json::Value = serde_json::from_slice(&entries[MANIFEST]).unwrap();
    manifest[key] = value;
    entries.insert(MANIFEST.into(), serde_json::to_vec(&manifest).unwrap());
    zip(&entries)
}

#[test]
fn a_newer_bundle_says_so_whatever_else_it_holds() {
    let bundle = zip(&Entries::from([(MANIFEST.into(), br#"{"version": 2, "ranks": "elsewhere"}"#.to_vec())]));
    let error = try_open(&[&bundle]).err().unwrap();
    assert!(error.message.en.contains("newer npulens") && error.message.zh.contains("更新版本"), "{error}");
}

#[test]
fn unknown_fields_are_ignored() {
    assert_eq!(open(&[&with_manifest(entries(), "added_later", [1, 2].into())]).job().ranks.len(), 4);
}

#[test]
fn a_cut_bundle_does_not_open_as_whole() {
    let bundle = zip(&entries());
    for length in [10, bundle.len() / 2, bundle.len() - 30] {
        if let Ok(session) = try_open(&[&bundle[..length]]) {
            assert!(!session.import_notices().is_empty(), "{length}");
        }
    }
}

#[test]
fn an_impossible_summary_costs_only_its_rank() {
    let changes: [fn(&mut Rank); 8] = [
        |rank| rank.collectives.dur_ns[0] = i64::MAX,
        |rank| rank.collectives.dur_ns.fill(1 << 60),
        |rank| rank.collectives.start_ns[0] = i64::MIN,
        |rank| rank.collectives.start_ns.reverse(),
        |rank| rank.collectives.name.truncate(1),
        |rank| rank.strings = Strings::default(),
        |rank| rank.digest.extent = Some((i64::MIN, i64::MAX)),
        |rank| rank.digest.kernel_count = u64::MAX,
    ];
    let entries = entries();
    for (index, change) in changes.into_iter().enumerate() {
        let session = with_summary(entries.clone(), change);
        assert_eq!(session.job().rank_ids(), [0, 2, 3], "change {index}");
        assert!(notice(&session, "damaged-bundle").unwrap().file.as_ref().unwrap().starts_with("0.npulens"));
    }
}

#[test]
fn an_impossible_detail_is_refused_when_it_is_asked_for() {
    let changes: [fn(&mut Detail); 6] = [
        |detail| detail.kernels.launch_id[0] = Some(u32::MAX),
        |detail| detail.kernels.counter_row[0] = Some(u32::MAX),
        |detail| detail.kernels.start_ns.reverse(),
        |detail| detail.kernels = Default::default(),
        |detail| detail.counters.headers.clear(),
        |detail| detail.host_calls.id[0] = 7,
    ];
    let whole = entries();
    for (index, change) in changes.into_iter().enumerate() {
        let mut entries = whole.clone();
        let mut detail: Detail = decode(&entries[&detail_name(1)]).unwrap();
        change(&mut detail);
        entries.insert(detail_name(1), encode(&detail));
        let session = open(&[&zip(&entries)]);
        assert!(session.detail(0).is_ok());
        let refusal = session.query("SELECT COUNT(*) FROM kernels").expect_err(&format!("change {index}")).text();
        assert!(refusal.en.contains("damaged"), "{refusal:?}");
    }
}

#[test]
fn a_lost_entry_is_counted() {
    let mut entries = entries();
    entries.remove(&summary_name(2));
    let session = open(&[&zip(&entries)]);
    assert_eq!(session.job().rank_ids(), [0, 1, 3]);
    assert!(notice(&session, "damaged-bundle").unwrap().message.en.contains("1 of its 4 ranks"));
}

#[test]
fn an_entry_that_would_fill_the_memory_is_refused() {
    // Four million groups of one byte each, which would decode to over a hundred each.
    let count = 4_000_000_u32;
    let list = [&b"\x81\xa4rank\x81\xa6groups\xdd"[..], &count.to_be_bytes(), &vec![0x80; count as usize]].concat();
    let nested = [&b"\x81\xa1x"[..], &[0x91; 100_000], &[0]].concat();
    for (bytes, cause) in [(list, "unpacks to more than"), (nested, "depth")] {
        let mut entries = entries();
        entries.insert(summary_name(0), bytes);
        let session = open(&[&zip(&entries)]);
        let message = &notice(&session, "damaged-bundle").unwrap().message.en;
        assert!(message.contains(cause), "{message}");
    }
}

/// The bytes are changed behind the archive's checksum, as only a program would.
#[test]
fn no_change_to_an_entry_makes_anything_panic() {
    let spec = Spec { data: 2, pipeline: 2, micro_batches: Some(2), steps: 2, ..small_job() };
    let whole = unzip(&pack(&simulated(spec), &keeping()));
    let mut opened_whole = 0;
    for seed in 0..300 {
        let (mut random, mut entries) = (fastrand::Rng::with_seed(seed), whole.clone());
        let rank = random.usize(..4);
        let name = if random.u8(..4) == 0 { detail_name(rank) } else { summary_name(rank) };
        let bytes = entries.get_mut(&name).unwrap();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes[at] = [bytes[at] ^ (1 << random.u8(..8)), 0, 0x7f, random.u8(..)][random.usize(..4)];
        }
        let files = entries.into_iter().map(|(name, bytes)| File::in_memory(name, bytes));
        println!("seed {seed}");
        let session = Session::open(&files.collect()).unwrap();
        let totals = session.totals();
        npulens::analysis::compare::compare(&totals, &totals);
        session.overview(None);
        npulens::export::markdown::markdown(session.report(), Lang::En);
        opened_whole += usize::from(session.job().ranks.len() == 4 && session.detail(rank as u32).is_ok());
    }
    assert!(opened_whole > 0, "no changed bundle reached the analyses");
}
