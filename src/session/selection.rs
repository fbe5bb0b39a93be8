//! Which part of the files to open: one of their runs, and some of its ranks.

use std::ops::RangeInclusive;

use itertools::Itertools;

use crate::import::{Capture, Run};
use crate::model::{Text, ranks_text};
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// A [`Run::id`], or a part of a run's path. By default the newest run in which anything ran.
    pub run: Option<String>,
    /// Empty for all.
    pub ranks: Vec<RangeInclusive<u32>>,
}

impl Selection {
    pub fn has_rank(&self, rank: u32) -> bool {
        self.ranks.is_empty() || self.ranks.iter().any(|range| range.contains(&rank))
    }

    /// The place of the newest run that fits the name best: as its id, as whole parts of a path, or as any part.
    pub(super) fn find_run(&self, runs: &[(Run, Vec<Capture>)]) -> Result<usize, Text> {
        let Some(name) = self.run.as_deref().map(|name| name.trim_end_matches('/')) else { return Ok(0) };
        let parts = format!("/{name}/");
        let tests: [&dyn Fn(&Run) -> bool; 3] = [
            &|run| run.id == name,
            &|run| run.captures.iter().any(|folder| format!("/{folder}/").contains(&parts)),
            &|run| run.captures.iter().chain([&run.id]).any(|path| path.contains(name)),
        ];
        tests.iter().find_map(|fits| runs.iter().position(|(run, _)| fits(run))).ok_or_else(|| {
            let known = runs.iter().map(|(run, _)| run.name()).join("; ");
            text!("No run is called {name}. There are: {known}.", "没有名为 {name} 的采集。现有：{known}。")
        })
    }

    /// The captures that may hold a selected rank. One that does not show its rank is read only if another is missing.
    pub(super) fn captures_among(&self, captures: &[Capture]) -> Vec<Capture> {
        let shown: Vec<u32> = captures.iter().filter_map(|capture| capture.rank).sorted().dedup().collect();
        let is_found = |range: &RangeInclusive<u32>| {
            shown.iter().filter(|rank| range.contains(*rank)).count() as u64 > u64::from(range.end() - range.start())
        };
        // The devices of one process are several ranks.
        let takes_all = self.ranks.is_empty() || captures.len() == 1;
        let lacks_some = !self.ranks.iter().all(is_found);
        let may_hold = |capture: &&Capture| takes_all || capture.rank.map_or(lacks_some, |rank| self.has_rank(rank));
        captures.iter().filter(may_hold).cloned().collect()
    }
}

pub(super) fn no_such_ranks(known: &[u32]) -> Text {
    let known = ranks_text(known);
    text!(
        "None of those ranks is here. The files hold {known}.",
        "没有所选的 Rank。这些文件包含 {known}。",
        known = known
    )
}
