//! Bundles and links of released versions open whole. Their files are never made again: if a test here fails, the model
//! needs a migration.

use std::path::{Path, PathBuf};

use npulens::import::bundle::layout::{JOB, JobEntry, SummaryEntry};
use npulens::model::{Class, Detail, Line, PackedColumn, StepPart, decode, encode};
use npulens::session::Loader;
use npulens::session::share::Linked;
use serde_content::Value;

use super::*;
use crate::support::{assert_close, finding, open_path};

/// As `npulens simulate --dp 4 --ranks-per-host 2 --kernels 52 --stack-depth 1 --fault kernels:2:0.2` printed it.
/// The simulator's steps begin on the host, a little before their first kernel.
const STEP_US: f64 = 290_693.1;
const STEP_TOLERANCE_US: f64 = 150.0;

/// No table showed these and no rule reads them any more.
const RETIRED: [&str; 1] = ["task_queue_off"];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/share").join(name)
}

#[test]
fn the_bundle_of_version_1_has_its_tables_and_its_slow_rank() {
    let session = open_path(&fixture("version-1.npulens"));
    assert_eq!(session.import_notices(), []);
    assert_close(session.report().step_us.unwrap(), STEP_US, STEP_TOLERANCE_US);
    assert_eq!(finding(&session, "slow-rank").unwrap().ranks, [2]);
    for (count, expected) in
        [("(*) FROM kernels", 708), ("(*) FROM collectives", 36), ("(DISTINCT folder) FROM ranks", 4)]
    {
        assert_eq!(session.query(&format!("SELECT COUNT{count}")).unwrap().rows, [[Cell::Int(expected)]], "{count}");
    }
}

#[test]
fn the_link_of_version_1_has_its_overview_and_its_slow_rank() {
    let text = std::fs::read_to_string(fixture("version-1.link")).unwrap();
    let linked = Linked::open(text.trim()).unwrap();
    assert_close(linked.report.step_us.unwrap(), STEP_US, STEP_TOLERANCE_US);
    assert_eq!((linked.overview.times.len(), linked.overview.steps.len(), linked.overview.kernels), (4, 3, 708));
    let first = &linked.report.findings[0];
    assert_eq!((&*first.rule, &*first.ranks), ("slow-rank", &[2][..]));

    assert!(linked.report.verdict.en.contains(&first.title.en) && first.time_us == first.cost_us);
    let total: f64 = linked.report.budget.iter().map(|row| row.time_us).sum();
    assert_close(total, linked.report.step_us.unwrap(), 0.01);

    // Its idle time by cause has become lines of the budget.
    let packed = unpack_link(text.trim());
    let mut released: serde_json::Value = decode(&packed).unwrap();
    let idle = released["overview"].as_object_mut().unwrap().remove("idle").unwrap();
    assert!(!idle.as_array().unwrap().is_empty());
    for share in idle.as_array().unwrap() {
        let line = linked
            .report
            .budget
            .iter()
            .find(|row| row.line.part() == StepPart::Idle && share["cause"] == row.line.name());
        assert_close(line.unwrap().time_us, share["idle_us"].as_f64().unwrap(), 0.01);
    }
    assert_all_kept("link", &decode(&encode(&released)).unwrap(), &read_and_written::<Linked>(&packed));
}

#[test]
fn a_full_bundle_of_version_1_is_summarised_again() {
    let tree = Tree::from_disk(&[fixture("version-1.npulens")]).unwrap();
    let session = Session::open(&tree).unwrap();
    let derived = "SELECT COUNT(category), COUNT(DISTINCT category) > 2, COUNT(gap_us) > 700 FROM kernels";
    assert_eq!(session.query(derived).unwrap().rows, [[Cell::Int(708), Cell::Bool(true), Cell::Bool(true)]]);
    assert!(session.report().budget.iter().any(|row| matches!(row.line, Line::Compute(Some(_)))));

    let evicted = Loader::plan(&tree, Default::default()).unwrap().within(0).finish().unwrap();
    assert_same_tables(&session, &evicted, never);
    assert_eq!(open(&[&pack(&session, &keeping())]).report(), session.report());
}

#[test]
fn summary_bundles_of_version_1_have_a_verdict_and_a_whole_budget() {
    for name in ["version-1-hccl-summary.npulens", "version-1-graph-summary.npulens"] {
        let session = open_path(&fixture(name));
        let report = session.report();
        assert!(!report.verdict.en.is_empty() && finding(&session, "dominant-kernel").is_none(), "{name}");
        assert_close(report.budget.iter().map(|row| row.time_us).sum(), report.step_us.unwrap(), 0.01);
    }
}

/// Readers pass over fields that they do not know, so a renamed one would otherwise be lost in silence.
#[test]
fn every_field_of_every_released_bundle_is_still_read() {
    let paths = fixture("").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let bundles: Vec<PathBuf> = paths.filter(|path| path.extension().is_some_and(|end| end == "npulens")).collect();
    assert!(bundles.len() >= 4);
    for path in bundles {
        assert!(open_path(&path).import_notices().iter().all(|notice| notice.kind != "damaged-bundle"));
        for (name, bytes) in unzip(&std::fs::read(&path).unwrap()) {
            let now = match name.rsplit('/').next().unwrap() {
                JOB => read_and_written::<JobEntry>(&bytes),
                "summary.msgpack" => read_and_written::<SummaryEntry>(&bytes),
                "detail.msgpack" => read_and_written::<Detail>(&bytes),
                _ => continue,
            };
            assert_all_kept(&format!("{}/{name}", path.display()), &decode(&bytes).unwrap(), &now);
        }
    }
}

fn read_and_written<T: serde::Serialize + serde::de::DeserializeOwned>(bytes: &[u8]) -> Value<'static> {
    decode(&encode(&decode::<T>(bytes).unwrap())).unwrap()
}

fn assert_all_kept(path: &str, released: &Value, now: &Value) {
    match (released, now) {
        (Value::Map(released), Value::Map(now)) => {
            for (key, value) in
                released.iter().filter(|(key, _)| !RETIRED.iter().any(|name| *key == Value::String((*name).into())))
            {
                let path = format!("{path}/{key:?}");
                let (_, kept) = now.iter().find(|(other, _)| other == key).unwrap_or_else(|| panic!("{path} is lost"));
                assert_all_kept(&path, value, kept);
            }
        }
        (Value::Seq(released), Value::Seq(now)) => {
            assert_eq!(released.len(), now.len(), "{path}");
            released.iter().zip(now).for_each(|(released, now)| assert_all_kept(path, released, now));
        }
        (Value::Bytes(released), Value::Bytes(now)) => assert!(cells(released) == cells(now), "{path} has changed"),
        _ => assert_eq!(released, now, "{path}"),
    }
}

/// Of words only whether they are known, since their numbers may change.
fn cells(bytes: &[u8]) -> Vec<Option<i64>> {
    let (column, mut cells) = (PackedColumn::parse(bytes).unwrap(), Vec::new());
    let keep = |cell: Option<i64>| {
        cells.push(cell.map(|bits| if column.class == Class::Word { 0 } else { bits }));
        true
    };
    column.try_for_each(keep).unwrap();
    cells
}
