//! What the page draws, ready to be serialised. Times are microseconds, or nanoseconds from [`Session::origin_ns`].

mod bandwidths;
mod cluster;
mod costliest;
mod files;
mod idle;
mod links;
mod memory;
mod model;
mod op_results;
mod operators;
mod overview;
mod pools;
mod snapshot;
mod summary;

pub use bandwidths::{BandwidthPoint, Bandwidths, Nominal};
pub use cluster::{Arrival, ClockRow, ClusterView, CollectiveRow, ExpertLayer, ExpertMap};
pub use costliest::{TypeCost, costliest_collectives, costliest_kernels};
pub use files::{FilesView, RankSources};
pub use idle::IdleShare;
pub use links::{LinkCell, LinkMap, LinkMapRequest};
pub use memory::{GraphMemory, RankMemory, RankPeak};
pub use model::{
    CategoryTime, LayerKernelTime, LayerStack, LayerTime, LayerVariant, ModelView, PassLayers, StepBar, TreeRow,
};
pub use op_results::{CorePipes, OpCoresView, OpResultsView, OpRunRow, PathTraffic};
pub use operators::{KernelGroupView, OperatorsView, TypeTime, TypesByRank};
pub use overview::{JobLayout, Overview, RankTime, Saving, WhatIfs};
pub use pools::{MemoryCurve, MemoryPart, MemoryView};
pub use snapshot::{AliveMemory, CallNode, FailedRequest, LineGrowth, SnapshotMoment, SnapshotView};
pub use summary::Summary;

use super::Session;
use crate::model::{Focus, Ns, Rank};

impl Session {
    /// The earliest time recorded by any rank. The page counts from here, because its numbers cannot hold Unix time.
    pub fn origin_ns(&self) -> Ns {
        let earliest = |extent: fn(&Rank) -> Option<(Ns, Ns)>| self.job.ranks.iter().filter_map(extent).min();
        earliest(|rank| rank.digest.extent)
            .or_else(|| earliest(crate::timeline::memory_extent))
            .map_or(0, |(start, _)| start)
    }

    /// Where on the timeline one collective of a rank is, beside the rank that arrived last. Times count from the origin.
    pub fn collective_focus(&self, rank: u32, row: usize) -> Option<Focus> {
        let collective = self.job.rank(rank)?.collectives.iter().nth(row)?;
        let ranks = std::iter::once(rank).chain(collective.last_rank.filter(|&last| last != rank)).collect();
        let end_ns = collective.start_ns.saturating_add(collective.dur_ns);
        summary::from_origin(Focus { ranks, start_ns: collective.start_ns, end_ns }, self.origin_ns())
    }

    /// The rank that a view of one rank shows: the one asked for, or else the first that has something to show.
    fn shown_rank(&self, wanted: Option<u32>, has_data: impl Fn(&Rank) -> bool) -> Option<&Rank> {
        match wanted {
            Some(id) => self.job.rank(id),
            None => self.job.ranks.iter().find(|rank| has_data(rank)),
        }
    }
}

fn micros(ns: Ns) -> f64 {
    ns as f64 / 1e3
}
