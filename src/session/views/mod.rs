//! What the page draws, ready to be serialised. Times are microseconds, or nanoseconds from [`Session::origin_ns`].

mod files;
mod links;
mod memory;
mod operators;
mod overview;
mod summary;

pub use files::{FilesView, RankSources};
pub use links::{LinkCell, LinkMap, LinkMapRequest, SizeClass};
pub use memory::{GraphMemory, RankMemory};
pub use operators::{OperatorsView, TypeTime};
pub use overview::{Overview, RankTime};
pub use summary::Summary;

use super::Session;
use crate::model::{Ns, Rank};

impl Session {
    /// The earliest time recorded by any rank. The page counts from here, because its numbers cannot hold Unix time.
    pub fn origin_ns(&self) -> Ns {
        self.job.ranks.iter().filter_map(|rank| rank.digest.extent).map(|(start, _)| start).min().unwrap_or(0)
    }

    /// The rank that a view of one rank shows: the one asked for, or else the first that has something to show.
    fn shown_rank(&self, wanted: Option<u32>, has_data: impl Fn(&Rank) -> bool) -> Option<&Rank> {
        match wanted {
            Some(id) => self.job.rank(id),
            None => self.job.ranks.iter().find(|rank| has_data(rank)),
        }
    }
}
