//! One capture, read and summarised. Captures share nothing, so this runs on any thread or worker.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};

use super::details::{Origin, checksum};
use crate::analysis::summarise;
use crate::import::{Capture, Depth, Log};
use crate::model::{Detail, Profile, Rank};

/// The part of a capture that always stays in memory. Its ranks have no ids yet.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Summaries {
    pub ranks: Vec<Rank>,
    /// Of each rank's detail.
    pub checksums: Vec<u64>,
    pub log: Log,
}

impl Summaries {
    /// Where each rank's detail can be had again.
    pub fn origins(&self, capture: Arc<Capture>, depth: Depth) -> impl Iterator<Item = Origin> {
        let origin =
            move |(position, &checksum)| Origin { capture: capture.clone(), depth, position, checksum, copy: None };
        self.checksums.iter().enumerate().map(origin)
    }
}

/// What one capture gave.
#[derive(Clone, Default)]
pub(super) struct ReadCapture {
    pub summaries: Summaries,
    /// For each rank, where its detail can be had again, and the detail if it is in memory.
    pub details: Vec<(Option<Origin>, Option<Arc<Detail>>)>,
}

/// The capture's summaries, and for each its detail unless that lies in a bundle.
pub(super) fn summarised(capture: &Capture, depth: Depth) -> (Summaries, Vec<Option<Detail>>) {
    let mut log = Log::default();
    let (ranks, details): (_, Vec<Option<Detail>>) = match &capture.packed {
        Some(packed) => packed.summary(&mut log).map(|rank| (rank, None)).into_iter().unzip(),
        None => capture.read(depth, &mut log).into_iter().map(split).map(|(rank, detail)| (rank, Some(detail))).unzip(),
    };
    let checksums = details.iter().map(|detail| detail.as_ref().map_or(0, checksum)).collect();
    (Summaries { ranks, checksums, log }, details)
}

fn split(mut profile: Profile) -> (Rank, Detail) {
    summarise(&mut profile);
    (profile.rank, profile.detail)
}

impl ReadCapture {
    pub fn of_profiles(profiles: Vec<Profile>) -> ReadCapture {
        let parts = profiles.into_iter().map(split).map(|(rank, detail)| (rank, (None, Some(Arc::new(detail)))));
        let (ranks, details) = parts.unzip();
        ReadCapture { summaries: Summaries { ranks, ..Summaries::default() }, details }
    }

    /// Reads all of `captures`, on every core where there are threads, and keeps their detail up to `budget` bytes.
    pub fn of_all(captures: &[Capture], budget: usize) -> Vec<ReadCapture> {
        let held_bytes = AtomicUsize::new(0);
        let has_room = |detail: &Detail| {
            let add = |held: usize| (held < budget).then(|| held + detail.heap_bytes());
            held_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_ok()
        };
        let read = |capture: &Capture| {
            let (summaries, details) = summarised(capture, Depth::Full);
            let origins = summaries.origins(Arc::new(capture.clone()), Depth::Full);
            let details =
                origins.zip(details).map(|(origin, detail)| (Some(origin), detail.filter(has_room).map(Arc::new)));
            ReadCapture { details: details.collect(), summaries }
        };
        #[cfg(not(target_arch = "wasm32"))]
        {
            use rayon::prelude::*;
            captures.par_iter().with_max_len(1).map(read).collect()
        }
        #[cfg(target_arch = "wasm32")]
        captures.iter().map(read).collect()
    }

    pub fn has_ranks(&self) -> bool {
        !self.summaries.ranks.is_empty()
    }
}
