//! The profiler's folders: which of them is the top of a capture.

use crate::import::formats::{Input, RAW_METADATA};
use crate::import::raw;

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

/// The rank of a folder called exactly `rank<N>`, as `npulens export` writes them, or of a file that is a capture
/// within one.
pub fn rank_of_folder(path: &str) -> Option<u32> {
    let (parent, name) = split(path);
    (if name.contains('.') { split(parent).1 } else { name }).strip_prefix("rank")?.parse().ok()
}

/// The data-parallel replica, and the rank within it, of a folder that vLLM called `dp1_pp0_tp0_…_rank0_…`.
pub fn replica_and_rank(folder: &str) -> Option<(u32, u32)> {
    let mut parts = split(folder).1.split('_');
    let replica = parts.next()?.strip_prefix("dp")?.parse().ok()?;
    Some((replica, parts.find_map(|part| part.strip_prefix("rank")?.parse().ok())?))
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
    let is_raw = [&raw::RECORDS, &RAW_METADATA].contains(&input.format);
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
