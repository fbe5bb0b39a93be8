//! From files to a session.

use std::collections::BTreeSet;

use super::{Details, Session};
use crate::analysis::{Job, summarise};
use crate::files::Tree;
use crate::import::bundle::{self, PackedRank};
use crate::import::{self, Capture, Depth, Log, Run};
use crate::model::{FileStatus, Hints, Notice, Profile, Text};
use crate::rules;

/// Nothing in the files could be opened.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct OpenError {
    pub message: Text,
    pub files: Vec<FileStatus>,
    pub notices: Vec<Notice>,
}

impl From<Log> for OpenError {
    fn from(log: Log) -> OpenError {
        OpenError { message: log.why_nothing_opened(), files: log.files.into_values().collect(), notices: log.notices }
    }
}

/// What one capture gave.
#[derive(Default)]
struct ReadCapture {
    profiles: Vec<Profile>,
    log: Log,
    /// For a rank of a bundle, which comes summarised and leaves its detail there.
    packed: Option<PackedRank>,
}

impl ReadCapture {
    fn of(capture: &Capture) -> ReadCapture {
        let mut log = Log::default();
        let profiles = match &capture.packed {
            Some(packed) => Vec::from_iter(packed.summary(&mut log).map(|rank| Profile { rank, ..Profile::default() })),
            None => capture.read(Depth::Full, &mut log),
        };
        ReadCapture { profiles, log, packed: capture.packed.clone() }
    }
}

/// The captures of one run, read but not yet numbered and joined.
pub(super) struct ReadRun {
    captures: Vec<ReadCapture>,
    hints: Hints,
}

impl Session {
    /// Reads the newest run in `tree`. Damage becomes notices; it is an error only if nothing is left.
    pub fn open(tree: &Tree) -> Result<Session, OpenError> {
        Session::open_run(tree, None)
    }

    /// Reads the run with this [`Run::id`], or else the newest that can be read.
    pub fn open_run(tree: &Tree, id: Option<&str>) -> Result<Session, OpenError> {
        let mut log = Log::default();
        let mut runs = import::runs(import::find(tree, &mut log));
        while let Some(index) = runs.iter().position(|(run, _)| id.is_none_or(|id| run.id == id)) {
            let (run, captures) = runs.remove(index);
            if let Some(read) = Session::read_run(&captures, &mut log) {
                log.set_aside(&run, runs);
                return Ok(Session::assemble(read, log));
            }
        }
        Err(log.into())
    }

    /// `None` if no capture gave a rank; `log` then has the reasons.
    pub(super) fn read_run(captures: &[Capture], log: &mut Log) -> Option<ReadRun> {
        let read: Vec<ReadCapture> = captures.iter().map(ReadCapture::of).collect();
        if read.iter().any(|capture| !capture.profiles.is_empty()) {
            return Some(ReadRun { captures: read, hints: bundle::open_job(captures, log) });
        }
        read.into_iter().for_each(|capture| log.absorb(capture.log, None));
        None
    }

    /// The runs among the files that are not part of this session; newest first.
    pub fn other_runs(&self) -> &[Run] {
        &self.log.other_runs
    }

    /// A session over profiles that were made in memory.
    pub fn from_profiles(profiles: Vec<Profile>) -> Session {
        let captures = vec![ReadCapture { profiles, ..ReadCapture::default() }];
        Session::assemble(ReadRun { captures, hints: Hints::default() }, Log::default())
    }

    pub(super) fn assemble(ReadRun { captures, hints }: ReadRun, mut log: Log) -> Session {
        let all = captures.iter().flat_map(|capture| &capture.profiles);
        let recorded: BTreeSet<u32> = all.filter_map(|profile| profile.rank.meta.recorded_rank).collect();
        let mut unused = (0..).filter(|id| !recorded.contains(id));
        let mut taken = BTreeSet::new();
        let (mut ranks, mut details) = (Vec::new(), Details::default());
        for ReadCapture { profiles, log: capture_log, packed } in captures {
            let single = profiles.len() == 1;
            for mut profile in profiles {
                // The devices of one process can all record its rank.
                let own = profile.rank.meta.recorded_rank.filter(|&rank| taken.insert(rank));
                profile.rank.id = own.or_else(|| unused.next()).unwrap_or_default();
                if let Some(packed) = &packed {
                    details.insert_packed(profile.rank.id, packed.clone());
                } else {
                    summarise(&mut profile);
                    details.insert(profile.rank.id, profile.detail);
                }
                ranks.push(profile.rank);
            }
            log.absorb(capture_log, ranks.last().filter(|_| single).map(|rank| rank.id));
        }
        let job = Job::join(ranks, &hints);
        Session { report: rules::report(&job, log.notices.clone()), job, hints, log, details }
    }
}
