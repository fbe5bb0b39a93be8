//! Simulated jobs, made once and kept until their options or the simulator change.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::Bench;
use crate::{root, run};

const SIMULATOR_SOURCES: [&str; 2] = ["src/simulate", "src/export/vendor"];

impl Bench {
    /// The folder that holds what `npulens simulate` writes for each line of options.
    pub(super) fn job(&self, name: &str, simulations: &[String]) -> Result<PathBuf> {
        let place = format!("jobs/{name}");
        let (folder, stamp_file) = (self.folder.join(&place), self.folder.join(format!("{place}.stamp")));
        let stamp = stamp(simulations)?;
        if !folder.is_dir() || fs::read_to_string(&stamp_file).ok().as_ref() != Some(&stamp) {
            self.empty_folder(&place)?;
            fs::write(&stamp_file, "")?;
            for options in simulations {
                let mut simulate = Command::new(&self.npulens);
                run(simulate.args(["simulate", "-o"]).arg(&folder).args(options.split(' ')).stdout(Stdio::null()))?;
            }
            // Otherwise the system writes them out during the measurement, on the same cores.
            for file in entries(&folder).filter(|path| path.is_file()) {
                fs::File::options().append(true).open(file)?.sync_all()?;
            }
            fs::write(&stamp_file, stamp)?;
        }
        Ok(folder)
    }

    /// A fresh copy, for peers that write into their input.
    pub(super) fn copy_of(&self, folder: &Path) -> Result<PathBuf> {
        let copy = self.empty_folder("copy")?.join(folder.file_name().unwrap_or_default());
        for entry in WalkDir::new(folder) {
            let entry = entry?;
            let place = copy.join(entry.path().strip_prefix(folder)?);
            if entry.file_type().is_dir() {
                fs::create_dir(place)?;
            } else {
                fs::copy(entry.path(), place)?;
            }
        }
        Ok(copy)
    }

    pub(super) fn empty_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.folder.join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }
}

fn stamp(simulations: &[String]) -> Result<String> {
    let mut hasher = DefaultHasher::new();
    simulations.hash(&mut hasher);
    for file in SIMULATOR_SOURCES.into_iter().flat_map(|sources| entries(&root().join(sources))) {
        if file.is_file() {
            fs::read(file)?.hash(&mut hasher);
        }
    }
    Ok(hasher.finish().to_string())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    WalkDir::new(folder).sort_by_file_name().into_iter().flatten().map(walkdir::DirEntry::into_path)
}

/// The first file or folder in `job` whose name begins with `prefix`.
pub fn find(job: &Path, prefix: &str) -> Result<PathBuf> {
    let is_named = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(prefix));
    entries(job).find(is_named).with_context(|| format!("{} has no {prefix}", job.display()))
}

/// The size of a file, or of all in a folder.
pub fn bytes_in(path: &Path) -> f64 {
    let files = entries(path).filter_map(|path| path.metadata().ok()).filter(fs::Metadata::is_file);
    files.map(|file| file.len() as f64).sum()
}
