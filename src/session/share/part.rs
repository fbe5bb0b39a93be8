//! One task's share of a job that is packed by many.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::Session;
use crate::files::Tree;
use crate::import::bundle::layout::Part;
use crate::import::{self, Log};
use crate::session::OpenError;

/// What one of several tasks finds to do.
pub enum Share {
    Opened(Box<Session>, Part),
    /// There are more tasks than captures.
    Nothing,
    /// The captures of this share are unreadable; those of others may not be.
    Unreadable(OpenError),
}

impl Session {
    /// Opens the `task`th of `tasks` shares of the newest run in `tree`. Shares are consecutive in folder order, so
    /// ranks that record no number get the same from the bundles as from the folder.
    pub fn open_share(tree: &Tree, task: usize, tasks: usize) -> Result<Share, OpenError> {
        let mut log = Log::default();
        let mut runs = import::runs(import::find(tree, &mut log));
        if runs.is_empty() {
            return Err(log.into());
        }
        let (run, captures) = runs.remove(0);
        // Spare tasks are spread evenly, so that every node has work.
        let own = task * captures.len() / tasks..(task + 1) * captures.len() / tasks;
        if own.is_empty() {
            return Ok(Share::Nothing);
        }
        // Bundles that lie among the captures may be the other tasks' output.
        runs.retain(|(_, others)| others.iter().any(|capture| capture.packed.is_none()));
        log.set_aside(&run, runs);
        if own.start > 0 {
            // The first share speaks for the files that belong to no capture.
            log = Log::default();
        }
        let sizes: Vec<u64> = captures.iter().flat_map(|capture| &capture.files).map(|file| file.size).collect();
        let whole = FxBuildHasher.hash_one((&run.ranks, run.start_ms.map(f64::to_bits), sizes));
        let part = Part { whole, index: task.min(own.start) as u32, count: tasks.min(captures.len()) as u32 };
        Ok(match Session::read_run(&captures[own], &mut log) {
            Some(read) => Share::Opened(Box::new(Session::assemble(read, log)), part),
            None => Share::Unreadable(log.into()),
        })
    }
}
