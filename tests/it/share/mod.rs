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
mod released;
mod untrusted;

use std::collections::BTreeMap;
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

/// Replacing identifiers is slow on purpose, so tests that are not about it keep them.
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

/// Whether `copy` is `original` with some stretches replaced by stand-ins.
fn is_replaced(original: &str, copy: &str) -> bool {
    let stand_in = regex::Regex::new("host-[0-9a-f]{10}|group-[0-9a-f]{8}|(user|addr)-[0-9a-f]{3}").unwrap();
    let mut kept = stand_in.split(copy);
    let rest = original.strip_prefix(kept.next().unwrap());
    stand_in.is_match(copy) && kept.fold(rest, |rest, part| Some(rest?.split_once(part)?.1)).is_some()
}
