//! From files to a session.

use std::collections::BTreeSet;

use super::{Details, Session};
use crate::analysis::{Job, summarise};
use crate::files::Tree;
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
            let read = |capture: &Capture| {
                let mut log = Log::default();
                (capture.read(Depth::Full, &mut log), log)
            };
            let captures: Vec<(Vec<Profile>, Log)> = captures.iter().map(read).collect();
            if captures.iter().any(|(profiles, _)| !profiles.is_empty()) {
                log.set_aside(&run, runs);
                return Ok(Session::assemble(captures, log));
            }
            captures.into_iter().for_each(|(_, capture_log)| log.absorb(capture_log, None));
        }
        Err(OpenError {
            message: log.why_nothing_opened(),
            files: log.files.into_values().collect(),
            notices: log.notices,
        })
    }

    /// The runs among the files that are not part of this session; newest first.
    pub fn other_runs(&self) -> &[Run] {
        &self.log.other_runs
    }

    /// A session over profiles that were made in memory.
    pub fn from_profiles(profiles: Vec<Profile>) -> Session {
        Session::assemble(vec![(profiles, Log::default())], Log::default())
    }

    fn assemble(captures: Vec<(Vec<Profile>, Log)>, mut log: Log) -> Session {
        let all = captures.iter().flat_map(|(profiles, _)| profiles);
        let recorded: BTreeSet<u32> = all.filter_map(|profile| profile.rank.meta.recorded_rank).collect();
        let mut unused = (0..).filter(|id| !recorded.contains(id));
        let mut taken = BTreeSet::new();
        let (mut ranks, mut details) = (Vec::new(), Details::default());
        for (profiles, capture_log) in captures {
            let single = profiles.len() == 1;
            for mut profile in profiles {
                // The devices of one process can all record its rank.
                let own = profile.rank.meta.recorded_rank.filter(|&rank| taken.insert(rank));
                profile.rank.id = own.or_else(|| unused.next()).unwrap_or_default();
                summarise(&mut profile);
                details.insert(profile.rank.id, profile.detail);
                ranks.push(profile.rank);
            }
            log.absorb(capture_log, ranks.last().filter(|_| single).map(|rank| rank.id));
        }
        let hints = Hints::default();
        let job = Job::join(ranks, &hints);
        Session { report: rules::report(&job, log.notices.clone()), job, hints, log, details }
    }
}
