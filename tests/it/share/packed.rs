//! The serialised form of the model.

use std::collections::BTreeMap;

use npulens::model::*;
use serde_bytes::ByteBuf;

use crate::support::{EPOCH, US};

type RawTable = BTreeMap<String, ByteBuf>;

fn tasks(count: i64) -> Tasks {
    (0..count).map(|row| Task { start_ns: EPOCH + row * US, dur_ns: row, stream: Some(2), ..Task::default() }).collect()
}

fn columns_of(table: &impl serde::Serialize) -> RawTable {
    decode(&encode(table)).unwrap()
}

#[test]
fn any_cells_come_back() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut profile = Profile::default();
    for row in 0..500 {
        let name = profile.rank.strings.intern(&format!("op{}", row % 7));
        let start_ns = [i64::MIN, i64::MAX, 0, -1, random.i64(..)][row % 5];
        let layer = Layer::ALL[row % Layer::ALL.len()];
        profile.detail.host_calls.add(HostCall {
            name,
            layer,
            start_ns,
            thread: random.u32(..),
            ..HostCall::default()
        });
        profile.rank.links.push(Link {
            group_id: random.bool().then(|| random.u64(..)),
            gbps: random.bool().then(|| [random.f64(), -0.0, f64::INFINITY, 1e300][row % 4]),
            ..Link::default()
        });
        profile.rank.collectives.push(Collective {
            step: random.bool().then(|| random.i32(..)),
            retry: [None, Some(true), Some(false)][row % 3],
            ..Collective::default()
        });
    }
    assert_eq!(decode::<Profile>(&encode(&profile)).unwrap(), profile);
}

#[test]
fn decimal_counters_are_exact_and_short() {
    let mut counters = Counters::new(vec!["ratio".into()]);
    let values: Vec<f64> = (0..1000).map(|row| format!("0.{:03}", row * 37 % 1000).parse().unwrap()).collect();
    for &value in values.iter().chain([&f64::NAN]) {
        counters.push([value]);
    }
    let bytes = encode(&counters);
    let back: Counters = decode(&bytes).unwrap();
    assert_eq!(back.values[0][..1000], values);
    assert_eq!(back.get(0, Some(1000)), None);
    assert!(bytes.len() < 2300, "{} bytes", bytes.len());
}

#[test]
fn times_are_kept_as_differences() {
    assert!(columns_of(&tasks(1000))["start_ns"].len() < 2100);
}

#[test]
fn an_unknown_column_is_ignored_and_a_missing_one_is_unknown() {
    let mut columns = columns_of(&tasks(3));
    let stream = columns.remove("stream").unwrap();
    columns.insert("added_later".into(), stream);
    let back: Tasks = decode(&encode(&columns)).unwrap();
    assert_eq!(back.stream, [None; 3]);
    assert_eq!(back.dur_ns, [0, 1, 2]);
}

#[test]
fn a_missing_duration_is_not_taken_for_zero() {
    let mut columns = columns_of(&tasks(3));
    columns.remove("dur_ns");
    let error = decode::<Tasks>(&encode(&columns)).unwrap_err();
    assert_eq!(error.to_string(), "Tasks: column dur_ns: it is missing");
}

#[test]
fn columns_of_unequal_length_are_refused() {
    let mut columns = columns_of(&tasks(3));
    columns.insert("stream".into(), columns_of(&tasks(2))["stream"].clone());
    assert!(decode::<Tasks>(&encode(&columns)).unwrap_err().to_string().contains("differs in length"));
}

#[test]
fn a_claimed_length_needs_bytes_behind_it() {
    for flags in [0, 1] {
        assert!(PackedColumn::parse(&[0, flags, 0, 0xff, 0xff, 0xff, 0x7f, 0, 1, 2, 3]).is_err());
    }
}

#[test]
fn words_are_matched_by_spelling() {
    let calls: HostCalls = [HostCall::default()].into_iter().collect();
    let mut columns = columns_of(&calls);
    let only_word_is_acl = [5, 0, 0, 1, 1, 3, b'a', b'c', b'l', 0];
    columns.insert("layer".into(), only_word_is_acl.to_vec().into());
    assert_eq!(decode::<HostCalls>(&encode(&columns)).unwrap().layer, [Layer::Acl]);
}
