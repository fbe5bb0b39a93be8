//! Paths on the disk, which may point inside a capture.

use std::io;
use std::path::{Path, PathBuf};

use super::layout::{self, FRAMEWORK_FOLDERS, OUTPUT_FOLDERS, UNIT_FOLDERS};
use crate::files::{Tree, resolve};
use crate::import::raw;

/// The files at or below `paths`. A path inside a capture also brings what is needed to make sense of it: the files
/// that say which rank it is, a database's write-ahead log, and for raw data all of the capture.
pub fn from_disk(paths: &[impl AsRef<Path>]) -> io::Result<Tree> {
    let mut roots = Vec::new();
    for path in paths {
        let path = resolve(path.as_ref())?;
        roots.extend(companions(&path));
        roots.push(path);
    }
    Tree::from_disk(&roots)
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn companions(path: &Path) -> Vec<PathBuf> {
    let folder = if path.is_dir() { Some(path) } else { path.parent() };
    let Some((folder, parent)) = folder.and_then(|folder| Some((folder, folder.parent()?))) else { return Vec::new() };
    let is_raw_unit = |folder: &Path| layout::is_unit(name(folder)) && entries(folder).any(|file| is_raw(&file));
    let (top, whole) = match name(folder) {
        "FRAMEWORK" => (parent, true),
        name if FRAMEWORK_FOLDERS.contains(&name) || OUTPUT_FOLDERS.contains(&name) => (parent, false),
        name if UNIT_FOLDERS.contains(&name) && is_raw_unit(parent) => (parent.parent().unwrap_or(parent), true),
        _ if is_raw_unit(folder) => (parent, true),
        _ => (folder, false),
    };
    let framework_top = top.parent().filter(|above| name(top).starts_with("PROF_") && name(above).contains("_ascend_"));
    let is_description =
        |file: &PathBuf| ["profiler_info", "profiler_metadata"].iter().any(|word| name(file).starts_with(word));
    let mut companions: Vec<PathBuf> = entries(framework_top.unwrap_or(top)).filter(is_description).collect();
    if name(path).starts_with("profiler_") && path.is_file() || whole {
        companions.push(top.to_owned());
    } else if top != path {
        let units = entries(top).filter(|unit| layout::is_unit(name(unit)));
        companions.extend(units.flat_map(|unit| entries(&unit)).filter(|file| is_raw(file)));
    }
    companions.extend(Some(path.with_extension("db-wal")).filter(|log| name(path).ends_with(".db") && log.is_file()));
    companions
}

fn is_raw(file: &Path) -> bool {
    raw::recognises(name(file))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
