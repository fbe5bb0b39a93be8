//! Dropped files, folders and archives as one tree of `Read + Seek`.

mod archive;
#[cfg(not(target_arch = "wasm32"))]
mod disk;

use std::collections::HashMap;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;

pub use archive::MAX_NESTING;
#[cfg(not(target_arch = "wasm32"))]
pub use disk::resolve;

/// Above the raw captures of several thousand ranks.
pub const MAX_FILES: usize = 2_000_000;

/// An open file. Reads are buffered, and the buffer survives short seeks.
pub trait Reader: Read + Seek {}
impl<T: Read + Seek> Reader for T {}

/// Where a file's bytes are. It can be opened any number of times.
pub trait Source: Send + Sync {
    fn open(&self) -> io::Result<Box<dyn Reader>>;
}

impl Source for Arc<[u8]> {
    fn open(&self) -> io::Result<Box<dyn Reader>> {
        Ok(Box::new(Cursor::new(self.clone())))
    }
}

/// One file of a [`Tree`].
#[derive(Clone)]
pub struct File {
    /// Relative, with `/` between folders.
    pub path: String,
    pub size: u64,
    source: Arc<dyn Source>,
}

impl File {
    pub fn new(path: impl Into<String>, size: u64, source: impl Source + 'static) -> Self {
        File { path: path.into(), size, source: Arc::new(source) }
    }

    pub fn in_memory(path: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        File::new(path, bytes.len() as u64, bytes)
    }

    pub fn open(&self) -> io::Result<Box<dyn Reader>> {
        self.source.open()
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit_once('/').map_or(&self.path, |(_, name)| name)
    }

    /// The path without the name; empty at the top.
    pub fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }
}

/// A file or folder that could not be listed or unpacked, in whole or in part.
#[derive(Clone)]
pub struct Problem {
    pub file: File,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Unreadable(String),
    CutOff,
    NotAnArchive,
    /// A zip without the directory at its end.
    NoDirectory,
    Encrypted,
    OtherCompression,
    TooDeep,
    TooManyFiles,
    /// It unpacks to more than this many bytes.
    TooLarge(u64),
}

/// All files that were given, by path.
#[derive(Clone, Default)]
pub struct Tree {
    files: Vec<File>,
    problems: Vec<Problem>,
    archives: Vec<File>,
}

impl Tree {
    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// The archives that were unpacked into this tree.
    pub fn archives(&self) -> &[File] {
        &self.archives
    }

    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }
}

/// Files that share a path come from different places, so the second goes into a folder `(2)`, and so on.
impl FromIterator<File> for Tree {
    fn from_iter<I: IntoIterator<Item = File>>(files: I) -> Self {
        let mut files: Vec<File> = files.into_iter().collect();
        let mut seen: HashMap<String, usize> = HashMap::new();
        for file in &mut files {
            let count = seen.entry(file.path.clone()).or_default();
            *count += 1;
            if *count > 1 {
                file.path = format!("({count})/{}", file.path);
            }
        }
        files.sort_by(|left, right| left.path.cmp(&right.path));
        Tree { files, ..Tree::default() }
    }
}

/// Where a seek leads, for a reader that keeps its own position.
pub(crate) fn seek_target(to: SeekFrom, position: u64, length: impl FnOnce() -> io::Result<u64>) -> io::Result<u64> {
    let target = match to {
        SeekFrom::Start(target) => Some(target),
        SeekFrom::Current(step) => position.checked_add_signed(step),
        SeekFrom::End(step) => length()?.checked_add_signed(step),
    };
    target.ok_or(io::ErrorKind::InvalidInput.into())
}
