//! Raw captures: `PROF_*` folders, and the `FRAMEWORK` folder beside them.

pub mod records;

use super::Log;
use crate::files::File;
use crate::model::Profile;

/// One profile per device, from the raw files among those of one process.
pub fn read(_folder: &str, _files: &[File], _log: &mut Log) -> Vec<Profile> {
    Vec::new()
}
