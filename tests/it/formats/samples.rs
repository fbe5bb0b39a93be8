//! Small inputs made of a few lines of text, and ways to look at what they give.

use std::path::Path;

use npulens::Session;
use npulens::files::{File, Tree};
use npulens::model::*;

/// The files at or below `path` whose names are `wanted`.
pub fn files_of(path: &Path, wanted: impl Fn(&str) -> bool) -> Vec<File> {
    Tree::from_disk(&[path]).unwrap().files().iter().filter(|file| wanted(file.name())).cloned().collect()
}

pub fn open_files(files: impl IntoIterator<Item = File>) -> Session {
    Session::open(&files.into_iter().collect()).unwrap()
}

/// Name, stream, start and duration.
pub type Work = (String, Option<u32>, Ns, Ns);

pub fn kernels(session: &Session, rank: u32) -> Vec<Work> {
    let strings = &session.job().rank(rank).unwrap().strings;
    let detail = session.detail(rank).unwrap();
    detail.kernels.iter().map(|row| (strings[row.name].to_owned(), row.stream, row.start_ns, row.dur_ns)).collect()
}

pub fn collectives(session: &Session, rank: u32) -> Vec<Work> {
    let rank = session.job().rank(rank).unwrap();
    rank.collectives.iter().map(|row| (rank.strings[row.name].to_owned(), None, row.start_ns, row.dur_ns)).collect()
}

/// The name of the file that a kind of data came from.
pub fn source(session: &Session, rank: u32, kind: DataKind) -> &str {
    session.job().rank(rank).unwrap().meta.sources[&kind].rsplit('/').next().unwrap()
}
