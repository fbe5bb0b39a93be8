//! The account of an import: what became of each file, and every anomaly.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Run, damage};
use crate::files::File;
use crate::model::{FileState, FileStatus, Notice, Text};
use crate::text;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Log {
    pub notices: Vec<Notice>,
    /// By path.
    pub files: BTreeMap<String, FileStatus>,
    /// The runs among the files that were not opened; newest first.
    #[serde(default)]
    pub other_runs: Vec<Run>,
}

impl Log {
    /// `file` was used; `what` says for what.
    pub fn read(&mut self, file: &File, what: Text) {
        self.mark(file, FileState::Read, what);
    }

    pub fn ignored(&mut self, file: &File, why: Text) {
        self.mark(file, FileState::Ignored, why);
    }

    /// `file` was not needed because the file called `source` has the same data.
    pub fn repeats(&mut self, file: &File, source: &str) {
        self.ignored(file, text!("The same data is taken from {source}.", "相同的数据已从 {source} 读取。"));
    }

    /// Whether `file` has lost more than single entries.
    pub fn is_incomplete(&self, file: &File) -> bool {
        self.notices.iter().any(|notice| notice.file.as_ref() == Some(&file.path) && notice.kind != "bad-record")
    }

    /// All or part of `file` was lost.
    pub fn damaged(&mut self, file: &File, notice: Notice) {
        self.mark(file, FileState::Damaged, notice.message.clone());
        self.notices.push(notice.in_file(&file.path));
    }

    /// `None`, with a notice, for a file that is empty or larger than `limit`.
    pub(super) fn check_size(&mut self, file: &File, limit: u64) -> Option<()> {
        match file.size {
            0 => self.damaged(file, damage::empty(file)),
            size if size > limit => self.damaged(file, damage::too_large(file, limit)),
            _ => return Some(()),
        }
        None
    }

    /// Damage outranks use, and use outranks being ignored.
    fn mark(&mut self, file: &File, state: FileState, note: Text) {
        if self.files.get(&file.path).is_none_or(|known| known.state < state) {
            let status = FileStatus { path: file.path.clone(), bytes: file.size, rank: None, state, note };
            self.files.insert(file.path.clone(), status);
        }
    }

    /// Adds what another reading of the same files has shown.
    pub fn add_new(&mut self, again: Log) {
        let new: Vec<Notice> = again.notices.into_iter().filter(|notice| !self.notices.contains(notice)).collect();
        self.notices.extend(new);
        for (path, status) in again.files {
            if self.files.get(&path).is_none_or(|known| known.state < status.state) {
                self.files.insert(path, status);
            }
        }
    }

    /// Adds the log of one capture, whose entries are about `rank` if it holds just one.
    pub fn absorb(&mut self, capture: Log, rank: Option<u32>) {
        let is_used = |path: &String| capture.files.get(path).is_some_and(|file| file.state > FileState::Ignored);
        if capture.notices.iter().any(|notice| notice.kind == "other-export") {
            self.notices.retain(|notice| notice.kind != "ambiguous-file" || !notice.file.as_ref().is_some_and(is_used));
        }
        self.notices.extend(capture.notices.into_iter().map(|notice| Notice { rank: notice.rank.or(rank), ..notice }));
        for (path, status) in capture.files {
            // The first reason for ignoring a file is the specific one.
            let known = self.files.remove(&path).filter(|known| known.state >= status.state);
            self.files.insert(path, FileStatus { rank, ..known.unwrap_or(status) });
        }
    }
}
