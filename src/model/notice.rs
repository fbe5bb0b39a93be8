//! What was wrong with, or missing from, the input.

use serde::{Deserialize, Serialize};

use super::{Text, words};

/// Damage or a gap in the input, counted and explained. The rest still opens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ts_rs::TS)]
pub struct Notice {
    /// A stable name such as `truncated-file`.
    pub kind: String,
    pub rank: Option<u32>,
    /// The path within what was dropped.
    pub file: Option<String>,
    /// How many records, rows or ranks it is about.
    pub count: u64,
    pub message: Text,
}

impl Notice {
    pub fn new(kind: &str, message: Text) -> Self {
        Notice { kind: kind.to_owned(), rank: None, file: None, count: 1, message }
    }

    pub fn in_file(self, path: &str) -> Self {
        Notice { file: Some(path.to_owned()), ..self }
    }

    pub fn counted(self, count: u64) -> Self {
        Notice { count, ..self }
    }
}

words! {
    /// What became of a dropped file.
    FileState { Ignored = "ignored", Read = "read", Damaged = "damaged", }
}

/// One line of the Files view.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ts_rs::TS)]
pub struct FileStatus {
    pub path: String,
    pub bytes: u64,
    pub rank: Option<u32>,
    pub state: FileState,
    /// What the file gave, or why it was ignored or is damaged.
    pub note: Text,
}
