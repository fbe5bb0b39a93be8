//! The account of an import: what became of each file, and every anomaly.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::files::File;
use crate::model::{FileState, FileStatus, Notice, Text};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Log {
    pub notices: Vec<Notice>,
    /// By path.
    pub files: BTreeMap<String, FileStatus>,
}

impl Log {
    /// `file` was used; `what` says for what.
    pub fn read(&mut self, file: &File, what: Text) {
        self.mark(file, FileState::Read, what);
    }

    pub fn ignored(&mut self, file: &File, why: Text) {
        self.mark(file, FileState::Ignored, why);
    }

    /// All or part of `file` was lost.
    pub fn damaged(&mut self, file: &File, notice: Notice) {
        self.mark(file, FileState::Damaged, notice.message.clone());
        self.notices.push(notice.in_file(&file.path));
    }

    /// Damage outranks use, and use outranks being ignored.
    fn mark(&mut self, file: &File, state: FileState, note: Text) {
        if self.files.get(&file.path).is_none_or(|known| known.state < state) {
            let status = FileStatus { path: file.path.clone(), bytes: file.size, rank: None, state, note };
            self.files.insert(file.path.clone(), status);
        }
    }

    /// Adds the log of one capture, whose entries are about `rank` if it holds just one.
    pub fn absorb(&mut self, capture: Log, rank: Option<u32>) {
        self.notices.extend(capture.notices.into_iter().map(|notice| Notice { rank: notice.rank.or(rank), ..notice }));
        self.files.extend(capture.files.into_iter().map(|(path, status)| (path, FileStatus { rank, ..status })));
    }
}
