//! Files on the local disk.

use std::collections::BTreeSet;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::WalkDir;

use super::{Cause, File, MOST_FILES, Problem, Reader, Source, Tree};

impl Source for PathBuf {
    fn open(&self) -> io::Result<Box<dyn Reader>> {
        Ok(Box::new(Buffered { file: BufReader::with_capacity(1 << 16, std::fs::File::open(self)?), position: 0 }))
    }
}

/// A `BufReader` keeps its buffer only across relative seeks, so this makes all of them relative.
struct Buffered {
    file: BufReader<std::fs::File>,
    position: u64,
}

impl Read for Buffered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&count| self.position += count as u64)
    }
}

impl Seek for Buffered {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let step = match to {
            SeekFrom::Start(target) => target.checked_signed_diff(self.position),
            SeekFrom::Current(step) => Some(step),
            SeekFrom::End(_) => None,
        };
        self.position = match step {
            Some(step) => self.file.seek_relative(step).map(|()| self.position.saturating_add_signed(step))?,
            None => self.file.seek(to)?,
        };
        Ok(self.position)
    }
}

/// The absolute form of `path`, or an error that names it. A link keeps its own name, which may say what it is.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let named = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", path.display()));
    let target = path.canonicalize().map_err(named)?;
    match std::path::absolute(path).map_err(named)?.parent().zip(path.file_name()) {
        Some((folder, name)) => Ok(folder.canonicalize().map_err(named)?.join(name)),
        None => Ok(target),
    }
}

impl Tree {
    /// All files at or below `roots`. Paths in the tree start with a root's own name, as in a drop on the page, or as
    /// far above it as tells the roots apart. A missing root is an error; what cannot be read below one is a problem.
    pub fn from_disk(roots: &[impl AsRef<Path>]) -> io::Result<Tree> {
        let roots: BTreeSet<PathBuf> = roots.iter().map(|root| resolve(root.as_ref())).try_collect()?;
        let roots = roots.iter().filter(|root| !root.ancestors().skip(1).any(|above| roots.contains(above)));
        let mut folders = roots.clone().take(1).flat_map(|first| first.ancestors().skip(1));
        let base = folders.find(|folder| roots.clone().all(|root| root.starts_with(folder))).unwrap_or(Path::new(""));
        let file = |path: &Path, size| {
            let parts = path.strip_prefix(base).unwrap_or(path).iter().filter(|part| *part != "/");
            File::new(parts.map(|part| part.to_string_lossy()).join("/"), size, path.to_owned())
        };
        let (mut files, mut problems) = (Vec::new(), Vec::new());
        for entry in roots.clone().flat_map(|root| WalkDir::new(root).follow_links(true).sort_by_file_name()) {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                Ok((metadata, entry)) if metadata.is_file() => files.push(file(entry.path(), metadata.len())),
                Ok(_) => {}
                Err(error) => {
                    problems.extend(error.path().zip(error.io_error()).map(|(path, cause)| Problem {
                        file: file(path, 0),
                        cause: Cause::Unreadable(cause.to_string()),
                    }))
                }
            }
            if files.len() > MOST_FILES {
                return Err(io::Error::other(format!("there are more than {MOST_FILES} files, which is the limit")));
            }
        }
        Ok(Tree { problems, ..files.into_iter().collect() })
    }
}
