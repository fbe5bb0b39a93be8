//! The profiler's folders: which of them is the top of a capture.

use super::kind::{Input, Kind};

pub const FRAMEWORK_FOLDERS: &[&str] = &["ASCEND_PROFILER_OUTPUT", "FRAMEWORK"];
pub const OUTPUT_FOLDERS: &[&str] = &["mindstudio_profiler_output", "analyze"];
pub const UNIT_FOLDERS: &[&str] = &["data", "timeline", "summary"];

/// A folder's parent and its own name.
pub fn split(folder: &str) -> (&str, &str) {
    folder.rsplit_once('/').unwrap_or(("", folder))
}

pub fn device_of_folder(name: &str) -> Option<u32> {
    name.strip_prefix("device_")?.parse().ok()
}

/// The rank of a folder called exactly `rank<N>`, as `npulens export` writes them.
pub fn rank_of_folder(folder: &str) -> Option<u32> {
    split(folder).1.strip_prefix("rank")?.parse().ok()
}

/// Whether a folder holds the raw files of the host or of one device.
pub fn is_unit(name: &str) -> bool {
    name == "host" || device_of_folder(name).is_some()
}

/// The folder of the process that `input` is about.
pub fn top_of(input: &Input) -> &str {
    let folder = input.file.folder();
    let (parent, name) = split(folder);
    let (grandparent, parent_name) = split(parent);
    let is_raw = matches!(input.kind, Kind::RawData | Kind::RawMetadata);
    if FRAMEWORK_FOLDERS.contains(&name) || OUTPUT_FOLDERS.contains(&name) || is_raw && is_unit(name) {
        parent
    } else if UNIT_FOLDERS.contains(&name) && is_unit(parent_name) {
        grandparent
    } else {
        folder
    }
}

/// The device in whose folder `input` lies.
pub fn device_of(input: &Input) -> Option<u32> {
    input.file.folder().get(top_of(input).len()..)?.split('/').find_map(device_of_folder)
}

pub fn is_in_framework_folder(input: &Input) -> bool {
    FRAMEWORK_FOLDERS.contains(&split(input.file.folder()).1)
}

/// A key that sorts `rank2` before `rank10`.
pub fn natural_order(folder: &str) -> Vec<(usize, &[u8])> {
    let pieces = folder.as_bytes().chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit());
    pieces.map(|piece| (if piece[0].is_ascii_digit() { piece.len() } else { usize::MAX }, piece)).collect()
}
