//! The `.done` files, in which the collector notes the size of each slice that it closes.

use std::io::Read;

use rustc_hash::FxHashMap;

use crate::files::File;
use crate::import::{Log, damage};
use crate::model::FileState;

const FIRST_LINE_BYTES: u64 = 64;

/// Reports the needed slices that have lost their end. A cut between two records shows in no other way.
pub fn check_sizes(files: &[File], log: &mut Log) {
    let markers: FxHashMap<&str, &File> =
        files.iter().filter_map(|file| Some((file.path.strip_suffix(".done")?, file))).collect();
    for file in files.iter().filter(|file| super::is_data(&file.path)) {
        // An empty slice is never opened, so nothing has been said of it.
        let is_needed = log.files.get(&file.path).is_none_or(|status| status.state == FileState::Read);
        let marker = markers.get(&*file.path).filter(|_| is_needed);
        if marker.and_then(|marker| noted_size(marker)).is_some_and(|size| size > file.size) {
            log.damaged(file, damage::truncated(file, file.size));
        }
    }
}

fn noted_size(marker: &File) -> Option<u64> {
    let mut text = String::new();
    marker.open().ok()?.take(FIRST_LINE_BYTES).read_to_string(&mut text).ok()?;
    text.lines().next()?.strip_prefix("filesize:")?.trim().parse().ok()
}
