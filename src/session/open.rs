//! From files to a session.

use std::collections::BTreeSet;

use super::{Details, Session};
use crate::analysis::{Job, summarise};
use crate::files::Tree;
use crate::import::{self, Log};
use crate::model::{FileStatus, Hints, Notice, Profile, Text};
use crate::{rules, text};

/// Nothing in the files could be opened.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct OpenError {
    pub message: Text,
    pub files: Vec<FileStatus>,
    pub notices: Vec<Notice>,
}

impl Session {
    /// Reads every capture in `tree`. Damage becomes notices; it is an error only if nothing is left.
    pub fn open(tree: &Tree) -> Result<Session, OpenError> {
        let mut log = Log::default();
        let read = |capture: import::Capture| {
            let mut log = Log::default();
            (capture.read(&mut log), log)
        };
        let captures: Vec<(Vec<Profile>, Log)> = import::find(tree, &mut log).into_iter().map(read).collect();
        if captures.iter().all(|(profiles, _)| profiles.is_empty()) {
            captures.into_iter().for_each(|(_, capture_log)| log.absorb(capture_log, None));
            let message = text!("No Ascend profile was found.", "没有找到昇腾性能数据。");
            return Err(OpenError { message, files: log.files.into_values().collect(), notices: log.notices });
        }
        Ok(Session::assemble(captures, log))
    }

    /// A session over profiles that were made in memory.
    pub fn from_profiles(profiles: Vec<Profile>) -> Session {
        Session::assemble(vec![(profiles, Log::default())], Log::default())
    }

    fn assemble(captures: Vec<(Vec<Profile>, Log)>, mut log: Log) -> Session {
        let all = captures.iter().flat_map(|(profiles, _)| profiles);
        let recorded: BTreeSet<u32> = all.filter_map(|profile| profile.rank.meta.recorded_rank).collect();
        let mut unused = (0..).filter(|id| !recorded.contains(id));
        let (mut ranks, mut details) = (Vec::new(), Details::default());
        for (profiles, capture_log) in captures {
            let single = profiles.len() == 1;
            for mut profile in profiles {
                profile.rank.id = profile.rank.meta.recorded_rank.or_else(|| unused.next()).unwrap_or_default();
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
