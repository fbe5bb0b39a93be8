//! Files on the local disk.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use super::{Cause, File, MAX_FILES, Problem, Reader, Source, Tree};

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

/// Whether `link` leads to a folder that it is in.
fn leads_up(link: &Path) -> bool {
    let own = link.parent().and_then(|folder| folder.canonicalize().ok());
    own.zip(link.canonicalize().ok()).is_some_and(|(own, target)| own.starts_with(target))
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
        // Each folder is listed once, under its own name if it has one here. So links wait until the rest is done.
        let (links, folders): (Vec<PathBuf>, Vec<PathBuf>) = roots.clone().cloned().partition(|root| root.is_symlink());
        let (mut waiting, mut listed) = (VecDeque::from([folders, links].concat()), HashSet::new());
        while let Some(top) = waiting.pop_front() {
            if top.canonicalize().is_ok_and(|folder| listed.contains(&folder)) {
                continue;
            }
            let is_new = |entry: &DirEntry| {
                let is_folder = entry.file_type().is_dir() || entry.depth() == 0 && entry.path().is_dir();
                !is_folder || entry.path().canonicalize().ok().is_none_or(|folder| listed.insert(folder))
            };
            for entry in WalkDir::new(&top).sort_by_file_name().into_iter().filter_entry(is_new) {
                let path = entry.as_ref().map_or_else(walkdir::Error::path, |entry| Some(entry.path()));
                let path = path.unwrap_or(&top).to_owned();
                match entry.map_err(io::Error::from).and_then(|entry| Ok((path.metadata()?, entry))) {
                    Ok((metadata, _)) if metadata.is_file() => files.push(file(&path, metadata.len())),
                    Ok((metadata, entry)) if metadata.is_dir() && entry.depth() > 0 && entry.path_is_symlink() => {
                        waiting.extend((!leads_up(&path)).then_some(path));
                    }
                    Ok(_) => {}
                    Err(error) => {
                        problems.push(Problem { file: file(&path, 0), cause: Cause::Unreadable(error.to_string()) })
                    }
                }
                if files.len() > MAX_FILES {
                    return Err(io::Error::other(format!("there are more than {MAX_FILES} files, which is the limit")));
                }
            }
        }
        Ok(Tree { problems, ..files.into_iter().collect() })
    }
}
