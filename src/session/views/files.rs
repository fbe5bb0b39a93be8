//! The Files view: what became of each file, and which kinds of data each rank has.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::Session;
use crate::model::{DataKind, FileStatus};

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct FilesView<'a> {
    pub files: Vec<&'a FileStatus>,
    pub ranks: Vec<RankSources<'a>>,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct RankSources<'a> {
    pub rank: u32,
    pub folder: &'a str,
    pub sources: &'a BTreeMap<DataKind, String>,
}

impl Session {
    pub fn files_view(&self) -> FilesView<'_> {
        let ranks = self.job.ranks.iter();
        let ranks =
            ranks.map(|rank| RankSources { rank: rank.id, folder: &rank.meta.folder, sources: &rank.meta.sources });
        FilesView { files: self.files().collect(), ranks: ranks.collect() }
    }
}
