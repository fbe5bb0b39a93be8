//! `communication.json`, `communication_matrix.json` and their cluster forms.
//!
//! All four nest their entries under steps, operators, ranks or links, to a depth that differs between versions. One
//! walk finds the entries, and the keys above each say what it is about.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Matrix, Operator, Subject, Traffic};
use crate::files::File;
use crate::import::Log;
use crate::import::damage::{self, SetAside};
use crate::import::json::{self, Scalar};
use crate::import::number::{self, MEGABYTES, MICROSECONDS, MILLISECONDS};
use crate::import::reading::{Parts, Reading};
use crate::model::{Ns, Profile};
use crate::text;

const MAX_BYTES: u64 = 1_500_000_000;
pub const TIME_INFO: &str = "Communication Time Info";
pub const TRANSPORT_TYPE: &str = "Transport Type";

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Times<'a> {
    #[serde(borrow, rename = "Start Timestamp(us)")]
    start: Scalar<'a>,
    #[serde(rename = "Elapse Time(ms)")]
    elapse: Scalar<'a>,
    #[serde(rename = "Transit Time(ms)")]
    transit: Scalar<'a>,
    #[serde(rename = "Wait Time(ms)")]
    wait: Scalar<'a>,
    #[serde(rename = "Synchronization Time(ms)")]
    sync: Scalar<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Transit<'a> {
    #[serde(borrow, rename = "Transit Size(MB)")]
    size: Scalar<'a>,
    #[serde(rename = "Transit Time(ms)")]
    time: Scalar<'a>,
    #[serde(rename = "Size Distribution")]
    distribution: Option<BTreeMap<Key<'a>, (Scalar<'a>, Scalar<'a>)>>,
}

/// An operator has `times` and `bandwidth`; a link has `transport` and `transit`.
#[derive(Default)]
struct Entry<'a> {
    times: Option<Times<'a>>,
    bandwidth: Option<BTreeMap<Key<'a>, Option<Transit<'a>>>>,
    transport: Scalar<'a>,
    transit: Transit<'a>,
}

fn milliseconds(value: Scalar) -> Option<Ns> {
    value.scaled(MILLISECONDS).and_then(number::duration)
}

impl Transit<'_> {
    fn totals(&self) -> Option<(i64, Ns)> {
        Some((self.size.scaled(MEGABYTES).and_then(number::size)?, milliseconds(self.time)?))
    }

    fn traffic(&self, transport: &str) -> Option<Traffic> {
        let (bytes, time_ns) = self.totals().filter(|&totals| totals != (0, 0))?;
        let packets = self.distribution.iter().flatten().filter_map(|(size, &(count, time))| {
            let bytes = number::scaled(size.0.as_bytes(), MEGABYTES).and_then(number::size)?;
            Some((bytes, count.id()?, milliseconds(time)?))
        });
        Some(Traffic { transport: transport.to_ascii_uppercase(), bytes, time_ns, packets: packets.collect() })
    }
}

impl Entry<'_> {
    fn operator(&self) -> Option<Operator> {
        let times = self.times.as_ref()?;
        let traffic = self.bandwidth.as_ref().map(|transports| {
            transports.iter().filter_map(|(transport, transit)| transit.as_ref()?.traffic(&transport.0)).collect()
        });
        Some(Operator {
            start_ns: times.start.scaled(MICROSECONDS).and_then(number::instant)?,
            dur_ns: milliseconds(times.elapse)?,
            transit_ns: milliseconds(times.transit),
            wait_ns: milliseconds(times.wait),
            sync_ns: milliseconds(times.sync),
            traffic,
        })
    }
}

struct Walk<'w, 'a> {
    path: &'w mut Vec<Key<'a>>,
    found: &'w mut dyn FnMut(&[Key<'a>], Entry<'a>),
}

impl<'a> DeserializeSeed<'a> for Walk<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! skip {
    ($($method:ident($($value:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $value)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'a> Visitor<'a> for Walk<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        let mut entry = Entry::default();
        while let Some(key) = map.next_key::<Key>()? {
            match &*key.0 {
                TIME_INFO => entry.times = Some(map.next_value::<Option<Times>>()?.unwrap_or_default()),
                "Communication Bandwidth Info" => entry.bandwidth = map.next_value()?,
                TRANSPORT_TYPE => entry.transport = map.next_value()?,
                "Transit Size(MB)" => entry.transit.size = map.next_value()?,
                "Transit Time(ms)" => entry.transit.time = map.next_value()?,
                _ => {
                    self.path.push(key);
                    map.next_value_seed(Walk { path: self.path, found: self.found })?;
                    self.path.pop();
                }
            }
        }
        if entry.times.is_some() || entry.transport.is_present() {
            (self.found)(self.path, entry);
        }
        Ok(())
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut items: S) -> Result<(), S::Error> {
        while items.next_element_seed(Walk { path: self.path, found: self.found })?.is_some() {}
        Ok(())
    }

    skip!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));
}

/// Calls `read` with each complete entry and what it is about. Entries are filed under `below` keys beneath their
/// operator (a rank or a link), the last of which `read` gets too. It returns none to refuse one.
fn each_entry(file: &File, below: usize, log: &mut Log, mut read: impl FnMut(Subject, &str, Entry) -> Option<()>) {
    let Some(text) = json::load(file, MAX_BYTES, log) else { return };
    let mut set_aside = SetAside::default();
    let mut found = |path: &[Key], entry: Entry| {
        let Some((operator, above)) = path[..path.len().saturating_sub(below)].split_last() else { return };
        let (name, group) = operator.0.rsplit_once('@').unwrap_or((&operator.0, ""));
        let step = above.iter().find(|key| key.0.starts_with("step")).and_then(|key| number::step(&key.0));
        let subject = Subject { step, name, group: group.trim().parse().ok() };
        let last = path.last().map_or("", |key| &key.0);
        if !subject.is_total() && read(subject, last, entry).is_none() {
            let name = damage::excerpt(name);
            set_aside.add(|| text!("{name} lacks a valid time or size", "{name} 缺少有效的时间或数据量"));
        }
    };
    let mut input = serde_json::Deserializer::from_str(&text);
    let walked = Walk { path: &mut Vec::new(), found: &mut found }.deserialize(&mut input).and_then(|()| input.end());
    let broken = walked.err().map(|error| json::broken(file, &error));
    broken.into_iter().chain(set_aside.notice(file)).for_each(|notice| log.damaged(file, notice));
}

pub fn read_operators(files: &[&File], reading: &mut Reading) -> Parts {
    let mut part = Profile::default();
    for file in files {
        each_entry(file, 0, reading.log, |subject, _, entry| {
            entry.operator().map(|operator| operator.add_to(&mut part.rank, subject, &mut reading.strings))
        });
    }
    part.into()
}

/// Calls `add` with each rank's side of each operator.
pub fn read_cluster_operators(file: &File, log: &mut Log, mut add: impl FnMut(u32, Subject, Operator)) {
    each_entry(file, 1, log, |subject, rank, entry| {
        add(rank.parse().ok()?, subject, entry.operator()?);
        Some(())
    });
}

pub fn read_matrix(file: &File, log: &mut Log) -> Matrix {
    let mut matrix = Matrix::default();
    each_entry(file, 1, log, |subject, link, entry| {
        let (from, to) = link.split_once('-')?;
        let (from, to) = (number::id(from.parse().ok()?)?, number::id(to.parse().ok()?));
        let (bytes, time_ns) = entry.transit.totals()?;
        // A copy on the chip may name no receiver.
        matrix.add(subject, (from, to.unwrap_or(from)), &entry.transport.text(), bytes, time_ns);
        Some(())
    });
    matrix
}

pub fn read_links(files: &[&File], reading: &mut Reading) -> Parts {
    let mut part = Profile::default();
    for file in files {
        read_matrix(file, reading.log).add_to(&mut part.rank, &mut reading.strings);
    }
    part.into()
}
