//! One task's share of a job that is packed by many.

use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use crate::Session;
use crate::export::choose::Launch;
use crate::import::Capture;
use crate::import::bundle::layout::BundlePart;
use crate::session::{Loader, OpenError};

/// What one of several tasks finds to do.
pub enum Share {
    /// The launch's secret is made of the captures' paths, which only tasks that see the same captures have in common.
    Opened(Box<Session>, BundlePart, Launch),
    /// There are more tasks than captures.
    Nothing,
    /// The captures of this share are unreadable; those of others may not be.
    Unreadable(OpenError),
}

impl Loader {
    /// Opens the `task`th of `tasks` shares of the run. Shares are consecutive in folder order, so ranks that record no
    /// number get the same from the bundles as from the folder.
    pub fn open_share(self, task: usize, tasks: usize) -> Share {
        let (run, captures) = (self.run(), self.captures());
        // Spare tasks are spread evenly, so that every node has work.
        let own = task * captures.len() / tasks..(task + 1) * captures.len() / tasks;
        if own.is_empty() {
            return Share::Nothing;
        }
        let sizes: Vec<u64> = captures.iter().flat_map(|capture| &capture.files).map(|file| file.size).collect();
        let whole = FxBuildHasher.hash_one((&run.ranks, run.start_ms.map(f64::to_bits), sizes));
        let part = BundlePart { whole, index: task.min(own.start) as u32, count: tasks.min(captures.len()) as u32 };
        let launch = launch(captures, own.start);
        match self.share(own).finish() {
            Ok(session) => Share::Opened(Box::new(session), part, launch),
            Err(error) => Share::Unreadable(error),
        }
    }
}

fn launch(captures: &[Capture], earlier_captures: usize) -> Launch {
    let lowest_ranks = captures.iter().filter_map(Capture::host_and_rank).into_grouping_map().min();
    Launch {
        // They hold process ids, milliseconds and the profiler's random letters.
        secret: captures.iter().flat_map(|capture| &capture.files).map(|file| &file.path).join("\0"),
        lowest_ranks: lowest_ranks.into_iter().collect(),
        earlier_captures: earlier_captures as u32,
    }
}
