//! From files to a session.

use std::collections::BTreeSet;

use super::reading::ReadCapture;
use super::{DETAIL_BUDGET_BYTES, Details, Session};
use crate::analysis::Job;
use crate::files::Tree;
use crate::import::{self, Capture, Log, Run, bundle};
use crate::model::{FileStatus, Hints, Notice, Profile, Text};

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

/// The captures of one run, read but not yet numbered and joined.
pub(super) struct ReadRun {
    pub captures: Vec<ReadCapture>,
    pub hints: Hints,
    pub budget: usize,
}

impl ReadRun {
    /// `None` if no capture gave a rank; `log` then has the reasons.
    fn of(captures: &[Capture], budget: usize, log: &mut Log) -> Option<ReadRun> {
        let read = ReadCapture::of_all(captures, budget);
        if read.iter().any(ReadCapture::has_ranks) {
            return Some(ReadRun { captures: read, hints: bundle::open_job(captures, log), budget });
        }
        read.into_iter().for_each(|capture| log.absorb(capture.summaries.log, None));
        None
    }
}

/// The runs in a tree, found but not read.
#[derive(Clone)]
pub struct Found {
    /// Newest first.
    pub(super) runs: Vec<(Run, Vec<Capture>)>,
    pub(super) log: Log,
    /// The [`Run::id`] that was asked for.
    wanted: Option<String>,
}

impl Found {
    pub fn in_tree(tree: &Tree, run: Option<&str>) -> Found {
        let mut log = Log::default();
        Found { runs: import::runs(import::find(tree, &mut log)), log, wanted: run.map(str::to_owned) }
    }

    /// The place in `runs` of the run to read.
    pub(super) fn chosen(&self) -> Option<usize> {
        self.runs.iter().position(|(run, _)| self.wanted.as_ref().is_none_or(|id| run.id == *id))
    }

    /// Reads the run that was asked for, or else the newest that can be read. Up to `budget` bytes of the ranks' detail
    /// stay in memory.
    pub fn open(mut self, budget: usize) -> Result<Session, OpenError> {
        while let Some(index) = self.chosen() {
            let (run, captures) = self.runs.remove(index);
            if let Some(read) = ReadRun::of(&captures, budget, &mut self.log) {
                self.log.set_aside(&run, self.runs);
                return Ok(Session::assemble(read, self.log));
            }
        }
        Err(self.log.into())
    }
}

impl Session {
    /// Reads the newest run in `tree`. Damage becomes notices; it is an error only if nothing is left.
    pub fn open(tree: &Tree) -> Result<Session, OpenError> {
        Session::open_run(tree, None)
    }

    /// Reads the run with this [`Run::id`], or else the newest that can be read.
    pub fn open_run(tree: &Tree, id: Option<&str>) -> Result<Session, OpenError> {
        Found::in_tree(tree, id).open(DETAIL_BUDGET_BYTES)
    }

    pub(super) fn read_run(captures: &[Capture], log: &mut Log) -> Option<ReadRun> {
        ReadRun::of(captures, DETAIL_BUDGET_BYTES, log)
    }

    /// The runs among the files that are not part of this session; newest first.
    pub fn other_runs(&self) -> &[Run] {
        &self.log.other_runs
    }

    /// A session over profiles that were made in memory.
    pub fn from_profiles(profiles: Vec<Profile>) -> Session {
        let captures = vec![ReadCapture::of_profiles(profiles)];
        Session::assemble(ReadRun { captures, hints: Hints::default(), budget: DETAIL_BUDGET_BYTES }, Log::default())
    }

    pub(super) fn assemble(ReadRun { captures, hints, budget }: ReadRun, mut log: Log) -> Session {
        let all = captures.iter().flat_map(|capture| &capture.summaries.ranks);
        let recorded: BTreeSet<u32> = all.filter_map(|rank| rank.meta.recorded_rank).collect();
        let mut unused = (0..).filter(|id| !recorded.contains(id));
        let mut taken = BTreeSet::new();
        let (mut ranks, mut details) = (Vec::new(), Details::within(budget));
        for ReadCapture { summaries, details: own_details } in captures {
            let single = summaries.ranks.len() == 1;
            for (mut rank, (origin, detail)) in summaries.ranks.into_iter().zip(own_details) {
                // The devices of one process can all record its rank.
                let own = rank.meta.recorded_rank.filter(|&rank| taken.insert(rank));
                rank.id = own.or_else(|| unused.next()).unwrap_or_default();
                details.insert(rank.id, origin, detail);
                ranks.push(rank);
            }
            log.absorb(summaries.log, ranks.last().filter(|_| single).map(|rank| rank.id));
        }
        let job = Job::join(ranks, &hints);
        let mut session =
            Session { job, narrowed: None, scope: Default::default(), report: Default::default(), hints, log, details };
        session.make_report();
        session
    }
}
