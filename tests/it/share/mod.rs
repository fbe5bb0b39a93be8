//! Bundles, links, Markdown and the comparison of two runs.

mod bundle;
mod cli;
mod compare;
mod compare_work;
mod identifiers;
mod launcher;
mod link;
mod markdown;
mod packed;
mod planted;
mod released;
mod untrusted;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Read, Write};

use npulens::Session;
use npulens::files::{File, Tree};
use npulens::model::{Cell, Profile};
use npulens::session::OpenError;
use npulens::session::share::PackOptions;
use npulens::simulate::{Fault, Spec};

use crate::support::{profiles, simulated};

type Entries = BTreeMap<String, Vec<u8>>;

/// Four ranks on two hosts, one of them slow.
fn small_job() -> Spec {
    let faults = vec![Fault::SlowKernels { rank: 2, share: 0.2 }];
    Spec { data: 4, ranks_per_host: 2, kernels_per_step: 52, faults, ..Spec::default() }
}

fn keeping() -> PackOptions {
    PackOptions { keep_identifiers: true, ..PackOptions::default() }
}

fn pack(session: &Session, options: &PackOptions) -> Vec<u8> {
    session.pack(Cursor::new(Vec::new()), options, |_| {}).unwrap().into_inner()
}

fn try_open(bundles: &[&[u8]]) -> Result<Session, OpenError> {
    let files = bundles.iter().enumerate().map(|(index, &bytes)| File::in_memory(format!("{index}.npulens"), bytes));
    Session::open(&files.collect::<Tree>())
}

fn open(bundles: &[&[u8]]) -> Session {
    try_open(bundles).unwrap()
}

fn unzip(bundle: &[u8]) -> Entries {
    let mut archive = zip::ZipArchive::new(Cursor::new(bundle)).unwrap();
    let entry = |index| {
        let (mut entry, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        (String::from_utf8_lossy(entry.name_raw()).into_owned(), bytes)
    };
    (0..zip::ZipArchive::new(Cursor::new(bundle)).unwrap().len()).map(entry).collect()
}

fn zip(entries: &Entries) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn holds(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

/// What the text of a link unpacks to, by the documented format.
fn unpack_link(link: &str) -> Vec<u8> {
    use base64::Engine;
    let deflated = base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(link.strip_prefix("1.").unwrap()).unwrap();
    let mut bytes = Vec::new();
    flate2::read::ZlibDecoder::new(&deflated[..]).read_to_end(&mut bytes).unwrap();
    bytes
}

/// Every cell of every table must be equal, except texts of which `may_differ(original, copy)` says so.
#[track_caller]
fn assert_same_tables(original: &Session, copy: &Session, may_differ: fn(&str, &str) -> bool) {
    for table in original.schema() {
        let [mut before, mut after] = [original, copy].map(|session| {
            let view = session.view_table(table.name, &Default::default(), &|| false).unwrap();
            session.window(&view, 0, view.len()).unwrap().rows
        });
        if table.name == "notices" {
            // A bundle keeps them rank by rank.
            [&mut before, &mut after].into_iter().for_each(|rows| rows.sort_by_key(|row| format!("{:?}", &row[..2])));
        }
        assert_eq!(before.len(), after.len(), "rows of {}", table.name);
        for cells in before.iter().flatten().zip(after.iter().flatten()).filter(|(before, after)| before != after) {
            let is_allowed = matches!(cells, (Cell::Text(before), Cell::Text(after)) if may_differ(before, after));
            assert!(is_allowed, "{}: {cells:?}", table.name);
        }
    }
}

fn never(_: &str, _: &str) -> bool {
    false
}

/// As [`assert_same_tables`], but hosts and groups may go by any stand-ins that keep equal ones equal and others apart.
/// Paths and the import's messages are not compared.
#[track_caller]
fn assert_same_but_for_stand_ins(original: &Session, copy: &Session) {
    let mut stand_ins: BTreeSet<(&str, String, String)> = BTreeSet::new();
    for table in original.schema() {
        let names: Vec<String> = table.columns.iter().map(|column| column.name.to_string()).collect();
        let kind = |column: usize| match (table.name, names[column].as_str()) {
            (_, "host") => Some("host"),
            (_, "group_id") => Some("id"),
            (_, "group_name") | ("comm_groups", "name") => Some("name"),
            (_, "folder" | "stack" | "ccl_tag") | ("notices", "file" | "message" | "message_zh") => Some("text"),
            _ => None,
        };
        let file_name = |text: &str| {
            if text.contains("): ") || text.contains(".py:") { text.rsplit('/').next().unwrap() } else { text }
                .to_owned()
        };
        let split = |row: &Vec<Cell>| {
            let shown =
                row.iter().map(|cell| if let Cell::Text(text) = cell { file_name(text) } else { format!("{cell:?}") });
            shown.enumerate().partition::<Vec<_>, _>(|(column, _)| kind(*column).is_none())
        };
        let [before, after] = [original, copy].map(|session| {
            let view = session.view_table(table.name, &Default::default(), &|| false).unwrap();
            let mut rows: Vec<_> = session.window(&view, 0, view.len()).unwrap().rows.iter().map(split).collect();
            rows.sort_by(|left, right| left.0.cmp(&right.0));
            rows
        });
        assert_eq!(before.len(), after.len(), "rows of {}", table.name);
        for (at, (old, new)) in before.iter().zip(&after).enumerate() {
            assert_eq!(old.0, new.0, "{}", table.name);
            // Rows that differ only in their stand-ins cannot be paired.
            let is_alone = |other: usize| before.get(other).is_none_or(|other| other.0 != old.0);
            let pairs = old.1.iter().zip(&new.1).filter(|_| is_alone(at.wrapping_sub(1)) && is_alone(at + 1));
            stand_ins.extend(pairs.map(|((column, old), (_, new))| (kind(*column).unwrap(), old.clone(), new.clone())));
        }
    }
    stand_ins.retain(|(kind, ..)| *kind != "text");
    let (old, new): (BTreeSet<_>, BTreeSet<_>) =
        stand_ins.iter().map(|(kind, old, new)| ((kind, old), (kind, new))).unzip();
    assert!(old.len() == stand_ins.len() && new.len() == stand_ins.len(), "{stand_ins:?}");
}
