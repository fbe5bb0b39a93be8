//! Files on the local disk.

use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::WalkDir;

use super::{File, Reader, Source, Tree};

impl Source for PathBuf {
    fn open(&self) -> io::Result<Box<dyn Reader>> {
        Ok(Box::new(BufReader::with_capacity(1 << 16, std::fs::File::open(self)?)))
    }
}

impl Tree {
    /// All files at or below `roots`. Paths in the tree start with each root's own name, as in a drop on the page.
    pub fn from_disk(roots: &[impl AsRef<Path>]) -> io::Result<Tree> {
        let mut files = Vec::new();
        for root in roots {
            let root = root.as_ref().canonicalize()?;
            let above = root.parent().unwrap_or(&root);
            for entry in WalkDir::new(&root).follow_links(true) {
                let entry = entry?;
                if entry.file_type().is_file() {
                    let relative = entry.path().strip_prefix(above).unwrap_or(entry.path());
                    let path = relative.iter().map(|part| part.to_string_lossy()).join("/");
                    files.push(File::new(path, entry.metadata()?.len(), entry.into_path()));
                }
            }
        }
        Ok(files.into_iter().collect())
    }
}
