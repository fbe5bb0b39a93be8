//! What the page draws, ready to be serialised. Times are microseconds, or nanoseconds from [`Session::origin_ns`].

mod files;
mod overview;
mod summary;

pub use files::{FilesView, RankSources};
pub use overview::{Overview, RankTime};
pub use summary::Summary;

use super::Session;
use crate::model::Ns;

impl Session {
    /// The earliest time recorded by any rank. The page counts from here, because its numbers cannot hold Unix time.
    pub fn origin_ns(&self) -> Ns {
        self.job.ranks.iter().filter_map(|rank| rank.digest.extent).map(|(start, _)| start).min().unwrap_or(0)
    }
}
