//! `communication.json`, `communication_matrix.json` and their cluster forms.
//!
//! All four nest their entries under steps, operators, ranks or links, to a depth that differs between versions. One
//! walk finds the entries, and the keys above each say what it is about.

use jiter::Peek;

use super::{CommOperator, EntrySubject, Matrix, TransportTraffic};
use crate::files::File;
use crate::import::Log;
use crate::import::damage::{self, SetAside};
use crate::import::json::{self, Cursor, Parsed, Scalar, json_fields};
use crate::import::number::{self, MEGABYTES, MICROSECONDS, MILLISECONDS};
use crate::import::reading::{Parts, Reading};
use crate::model::{Ns, Profile};
use crate::text;

const MAX_BYTES: u64 = 1_500_000_000;
pub const TIME_INFO: &str = "Communication Time Info";
pub const TRANSPORT_TYPE: &str = "Transport Type";

/// Far above the deepest that any version nests its entries.
const MAX_DEPTH: usize = 64;

json_fields! {
    struct OperatorTimeInfo {
        start: b"Start Timestamp(us)",
        elapse: b"Elapse Time(ms)",
        transit: b"Transit Time(ms)",
        wait: b"Wait Time(ms)",
        sync: b"Synchronization Time(ms)",
    }
}

json_fields! {
    struct TransitInfo {
        transport: b"Transport Type",
        size: b"Transit Size(MB)",
        time: b"Transit Time(ms)",
    }
}

/// An operator has `times` and `traffic`; a link has `transit`.
#[derive(Default)]
struct CommEntry<'a> {
    times: Option<OperatorTimeInfo<'a>>,
    traffic: Option<Vec<TransportTraffic>>,
    transit: TransitInfo<'a>,
}

fn milliseconds(value: Scalar) -> Option<Ns> {
    value.scaled(MILLISECONDS).and_then(number::duration)
}

impl TransitInfo<'_> {
    fn totals(&self) -> Option<(i64, Ns)> {
        Some((self.size.scaled(MEGABYTES).and_then(number::size)?, milliseconds(self.time)?))
    }
}

impl CommEntry<'_> {
    fn operator(self) -> Option<CommOperator> {
        let times = self.times?;
        Some(CommOperator {
            start_ns: times.start.scaled(MICROSECONDS).and_then(number::instant)?,
            dur_ns: milliseconds(times.elapse)?,
            transit_ns: milliseconds(times.transit),
            wait_ns: milliseconds(times.wait),
            sync_ns: milliseconds(times.sync),
            traffic: self.traffic,
        })
    }
}

/// What each transport carried, from an operator's bandwidth info.
fn read_traffic(cursor: &mut Cursor) -> Parsed<Vec<TransportTraffic>> {
    let mut traffic = Vec::new();
    cursor.object(|cursor, transport| {
        let (mut transit, mut packets) = (TransitInfo::default(), Vec::new());
        if !cursor.null()? {
            cursor.object(|cursor, key| match key {
                b"Size Distribution" if cursor.peek()? == Peek::Object => read_packets(cursor, &mut packets),
                _ => cursor.field(key, &mut transit),
            })?;
        }
        if let Some((bytes, time_ns)) = transit.totals().filter(|&totals| totals != (0, 0)) {
            let transport = String::from_utf8_lossy(transport).to_ascii_uppercase();
            traffic.push(TransportTraffic { transport, bytes, time_ns, packets });
        }
        Ok(())
    })?;
    traffic.sort_by(|left, right| left.transport.cmp(&right.transport));
    Ok(traffic)
}

/// A size distribution: each size in MB, with a list of its count and its time.
fn read_packets(cursor: &mut Cursor, packets: &mut Vec<(i64, u32, Ns)>) -> Parsed {
    cursor.object(|cursor, size| {
        let mut values = Vec::with_capacity(2);
        cursor.list(|cursor| cursor.scalar().map(|value| values.push(value)))?;
        let packet = || {
            let bytes = number::scaled(size, MEGABYTES).and_then(number::size)?;
            Some((bytes, values.first()?.id()?, milliseconds(*values.get(1)?)?))
        };
        packets.extend(packet());
        Ok(())
    })?;
    packets.sort_unstable();
    Ok(())
}

struct EntryWalk<'w, 'a> {
    /// The keys above the cursor.
    path: Vec<&'a str>,
    found: &'w mut dyn FnMut(&[&'a str], CommEntry<'a>),
}

impl<'a> EntryWalk<'_, 'a> {
    fn value(&mut self, cursor: &mut Cursor<'a>, depth: usize) -> Parsed {
        match cursor.peek()? {
            Peek::Object if depth < MAX_DEPTH => self.object(cursor, depth),
            Peek::Array if depth < MAX_DEPTH => cursor.list(|cursor| self.value(cursor, depth + 1)),
            _ => cursor.scalar().map(drop),
        }
    }

    fn object(&mut self, cursor: &mut Cursor<'a>, depth: usize) -> Parsed {
        let mut entry = CommEntry::default();
        cursor.object(|cursor, key| {
            if key == TIME_INFO.as_bytes() {
                let times = entry.times.insert(OperatorTimeInfo::default());
                if !cursor.null()? {
                    cursor.object(|cursor, key| cursor.field(key, times))?;
                }
            } else if key == b"Communication Bandwidth Info" {
                entry.traffic = if cursor.null()? { None } else { Some(read_traffic(cursor)?) };
            } else if matches!(cursor.peek()?, Peek::Object | Peek::Array) {
                self.path.push(str::from_utf8(key).unwrap_or_default());
                self.value(cursor, depth + 1)?;
                self.path.pop();
            } else {
                cursor.field(key, &mut entry.transit)?;
            }
            Ok(())
        })?;
        if entry.times.is_some() || entry.transit.transport.is_present() {
            (self.found)(&self.path, entry);
        }
        Ok(())
    }
}

/// Calls `read` with each complete entry and what it is about. Entries are filed under `below` keys beneath their
/// operator (a rank or a link), the last of which `read` gets too. It returns none to refuse one.
fn each_entry(
    file: &File,
    below: usize,
    log: &mut Log,
    mut read: impl FnMut(EntrySubject, &str, CommEntry) -> Option<()>,
) {
    let Some(text) = json::read_text(file, MAX_BYTES, log) else { return };
    let mut set_aside = SetAside::default();
    let mut found = |path: &[&str], entry: CommEntry| {
        let Some((operator, above)) = path[..path.len().saturating_sub(below)].split_last() else { return };
        let (name, group) = operator.rsplit_once('@').unwrap_or((operator, ""));
        let step = above.iter().find(|key| key.starts_with("step")).and_then(|key| number::step(key));
        let subject = EntrySubject { step, name, group: group.trim().parse().ok() };
        let last = path.last().copied().unwrap_or_default();
        if !subject.is_total() && read(subject, last, entry).is_none() {
            let name = damage::excerpt(name);
            set_aside.add(|| text!("{name} lacks a valid time or size", "{name} 缺少有效的时间或数据量"));
        }
    };
    let mut cursor = Cursor::new(&text);
    let walked = EntryWalk { path: Vec::new(), found: &mut found }.value(&mut cursor, 0).and_then(|()| cursor.finish());
    let broken = walked.err().map(|error| json::broken(file, json::is_cut_off(&error), error));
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
pub fn read_cluster_operators(file: &File, log: &mut Log, mut add: impl FnMut(u32, EntrySubject, CommOperator)) {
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
        matrix.add(subject, (from, to.unwrap_or(from)), &entry.transit.transport.text(), bytes, time_ns);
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
