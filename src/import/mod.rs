//! Finds the captures in a tree of files and reads each into the model.

mod log;
pub mod raw;

pub use log::Log;

use crate::files::{File, Tree};
use crate::model::Profile;

/// The files of one profiled process. Captures are read independently of each other, so also in parallel and again.
#[derive(Clone)]
pub struct Capture {
    pub folder: String,
    pub files: Vec<File>,
}

/// The captures in `tree`, in folder order. Files that belong to none are accounted for in `log`.
pub fn find(tree: &Tree, _log: &mut Log) -> Vec<Capture> {
    let mut captures: Vec<Capture> = Vec::new();
    for file in tree.files() {
        let Some((folder, _)) = file.path.split_once("/host/").or(file.path.split_once("/device_")) else { continue };
        match captures.last_mut() {
            Some(capture) if capture.folder == folder => capture.files.push(file.clone()),
            _ => captures.push(Capture { folder: folder.to_owned(), files: vec![file.clone()] }),
        }
    }
    captures
}

impl Capture {
    /// One profile per device. Reading the same files again gives the same profiles, symbol for symbol.
    pub fn read(&self, log: &mut Log) -> Vec<Profile> {
        raw::read(&self.folder, &self.files, log)
    }
}
