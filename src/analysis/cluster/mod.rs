//! Cross-rank analysis: groups, matched collectives, blame and replay.

use crate::model::{Detail, Hints, Notice, Rank, WorkDigest};

/// What only the ranks together can tell.
#[derive(Debug, Default)]
pub struct Cluster {
    pub notices: Vec<Notice>,
}

pub(super) fn digest(_rank: &mut Rank, _detail: &Detail) -> WorkDigest {
    WorkDigest::default()
}

/// Fills in the cross-rank columns of `ranks`. It can be run again with other hints.
pub(super) fn join(_ranks: &mut [Rank], _hints: &Hints) -> Cluster {
    Cluster::default()
}
