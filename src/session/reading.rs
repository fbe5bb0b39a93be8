//! One capture, read and summarised. Captures share nothing, so this runs on any thread or worker.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::details::{DetailSource, checksum};
use crate::analysis::summarise;
use crate::files::File;
use crate::import::{Capture, Log, Pass};
use crate::model::{Detail, FileState, Profile, Rank, encode};

/// The part of a capture that always stays in memory. Its ranks have no ids yet.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Summaries {
    pub pass: Pass,
    pub ranks: Vec<Rank>,
    /// Of each rank's detail.
    pub checksums: Vec<u64>,
    pub log: Log,
}

impl Summaries {
    /// Where each rank's detail can be had again.
    fn sources(&self, capture: &Capture) -> impl Iterator<Item = DetailSource> {
        let (capture, pass) = (Arc::new(capture.clone()), self.pass);
        let source = move |(position, &checksum)| DetailSource {
            capture: capture.clone(),
            pass,
            position,
            checksum,
            copy: None,
        };
        self.checksums.iter().enumerate().map(source)
    }

    /// Whether files that gave the `earlier` summaries could not be read again.
    pub fn has_lost_part_of(&self, earlier: &Summaries) -> bool {
        let unreadable = self.log.notices.iter().filter(|notice| notice.kind == "unreadable-file");
        let mut before = unreadable.filter_map(|notice| earlier.log.files.get(notice.file.as_ref()?));
        self.ranks.len() < earlier.ranks.len() || before.any(|file| file.state == FileState::Read)
    }
}

/// One capture, for a worker that shares no memory with its reader.
pub struct Handover {
    pub summaries: Vec<u8>,
    /// One per rank, to be encoded straight into where it is kept.
    pub details: Vec<Detail>,
}

impl Handover {
    pub fn of(capture: &Capture, pass: Pass) -> Handover {
        let (summaries, details) = summarised(capture, pass);
        Handover { summaries: encode(&summaries), details: details.into_iter().flatten().collect() }
    }
}

/// What one capture gave.
#[derive(Clone, Default)]
pub(super) struct ReadCapture {
    pub summaries: Summaries,
    /// For each rank, where its detail can be had again, and the detail if it is in memory.
    pub details: Vec<(Option<DetailSource>, Option<Arc<Detail>>)>,
}

/// The capture's summaries, and for each its detail unless that lies in a bundle.
fn summarised(capture: &Capture, pass: Pass) -> (Summaries, Vec<Option<Detail>>) {
    // A capture with only cheap files is whole after its preview.
    let pass = if capture.bytes_in(pass) == capture.bytes_in(Pass::Whole) { Pass::Whole } else { pass };
    let mut log = Log::default();
    let (ranks, details): (_, Vec<Option<Detail>>) = match &capture.packed {
        Some(packed) => super::share::unpack(packed, &mut log).into_iter().unzip(),
        None => capture.read(pass, &mut log).into_iter().map(split).map(|(rank, detail)| (rank, Some(detail))).unzip(),
    };
    let checksums = details.iter().map(|detail| detail.as_ref().map_or(0, checksum)).collect();
    (Summaries { pass, ranks, checksums, log }, details)
}

fn split(mut profile: Profile) -> (Rank, Detail) {
    summarise(&mut profile);
    (profile.rank, profile.detail)
}

impl ReadCapture {
    /// Reads it here, and keeps the detail for which there is room.
    pub fn of(capture: &Capture, pass: Pass, has_room: &dyn Fn(&Detail) -> bool) -> ReadCapture {
        let (summaries, details) = summarised(capture, pass);
        let details = summaries.sources(capture).map(Some).zip(details);
        let details = details.map(|(source, detail)| (source, detail.filter(has_room).map(Arc::new))).collect();
        ReadCapture { summaries, details }
    }

    /// The encoded `details` stay where they are until they are needed.
    pub fn handed_over(capture: &Capture, summaries: Summaries, details: Vec<File>) -> ReadCapture {
        let sources = summaries.sources(capture).zip(details);
        let details = sources.map(|(source, copy)| (Some(DetailSource { copy: Some(copy), ..source }), None)).collect();
        ReadCapture { summaries, details }
    }

    pub fn of_profiles(profiles: Vec<Profile>) -> ReadCapture {
        let parts = profiles.into_iter().map(split).map(|(rank, detail)| (rank, (None, Some(Arc::new(detail)))));
        let (ranks, details) = parts.unzip();
        ReadCapture { summaries: Summaries { ranks, ..Summaries::default() }, details }
    }
}
