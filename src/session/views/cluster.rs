//! What the views show of the cross-rank analysis. Times are microseconds, per step unless they are a collective's.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::micros;
use crate::Session;
use crate::analysis::cluster::diagnosis::Forecast;
use crate::analysis::cluster::{DimensionTotal, GroupTotal, Layout, RankTotal};
use crate::analysis::stats::{mean, ratio};
use crate::model::{Ns, Rank};

const MAX_LISTED_COLLECTIVES: usize = 50;

#[derive(Serialize, ts_rs::TS)]
pub struct ClusterView<'a> {
    pub layout: Option<Layout>,
    pub ranks: &'a [RankTotal],
    pub groups: &'a [GroupTotal],
    pub dimensions: &'a [DimensionTotal],
    pub clocks: Vec<ClockRow>,
    pub forecast: Option<&'a Forecast>,
    /// The collectives with the longest wait, longest first.
    pub worst_collectives: Vec<CollectiveRow>,
    /// `None` if no rank ran experts.
    pub expert_map: Option<ExpertMap>,
}

/// Each rank's time in each layer's experts, as a mean over the steps.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct ExpertMap {
    pub ranks: Vec<u32>,
    pub layers: Vec<ExpertLayer>,
}

/// One layer of one stage.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct ExpertLayer {
    pub stage: Option<u32>,
    pub layer: u32,
    /// In the order of the map's ranks; `None` for those of other stages.
    pub experts_us: Vec<Option<f64>>,
    /// The largest of those over their mean; `None` for one rank.
    pub peak_ratio: Option<f64>,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct ClockRow {
    pub rank: u32,
    pub host: Option<String>,
    pub reference_rank: u32,
    pub offset_us: f64,
    pub residual_us: f64,
}

/// One collective, known by the rank that waited longest in it and its row there.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct CollectiveRow {
    pub rank: u32,
    pub row: usize,
    pub name: String,
    pub step: Option<i32>,
    pub last_rank: Option<u32>,
    pub wait_us: f64,
}

/// One member of a collective, on the common clock and from the first arrival.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct Arrival {
    pub rank: u32,
    pub row: usize,
    pub name: String,
    pub start_us: f64,
    pub dur_us: f64,
    pub wait_us: Option<f64>,
    pub transfer_us: Option<f64>,
    pub is_last: bool,
}

fn offset_ns(rank: &Rank) -> Ns {
    rank.joined.clock.offset_ns.first().copied().unwrap_or(0)
}

impl Session {
    pub fn cluster(&self) -> ClusterView<'_> {
        let cluster = &self.scoped_job().cluster;
        let clocks = self.job.ranks.iter().flat_map(|rank| {
            rank.joined.clock.iter().map(|clock| ClockRow {
                rank: rank.id,
                host: rank.meta.host.clone(),
                reference_rank: clock.reference_rank,
                offset_us: micros(clock.offset_ns),
                residual_us: micros(clock.residual_ns),
            })
        });
        ClusterView {
            layout: cluster.layout,
            ranks: &cluster.ranks,
            groups: &cluster.groups,
            dimensions: &cluster.dimensions,
            clocks: clocks.collect(),
            forecast: cluster.diagnosis.forecast.as_ref(),
            worst_collectives: self.worst_collectives(),
            expert_map: self.expert_map(),
        }
    }

    fn expert_map(&self) -> Option<ExpertMap> {
        let ranks = self.scoped_job().ranks.iter().filter(|rank| !rank.joined.expert_load.is_empty()).collect_vec();
        let mut by_layer: BTreeMap<_, Vec<Option<f64>>> = BTreeMap::new();
        for (place, rank) in ranks.iter().enumerate() {
            let times = rank.joined.expert_load.iter().map(|row| (row.layer, micros(row.experts_ns)));
            for (layer, times) in times.into_group_map() {
                by_layer.entry((rank.meta.stage, layer)).or_insert_with(|| vec![None; ranks.len()])[place] =
                    mean(times);
            }
        }
        let layers = by_layer.into_iter().map(|((stage, layer), experts_us)| {
            let known = experts_us.iter().flatten().copied();
            let peak_ratio = mean(known.clone()).and_then(|mean| ratio(known.clone().fold(0.0, f64::max), mean));
            ExpertLayer { stage, layer, peak_ratio: peak_ratio.filter(|_| known.count() > 1), experts_us }
        });
        let ranks = ranks.iter().map(|rank| rank.id).collect_vec();
        (!ranks.is_empty()).then(|| ExpertMap { ranks, layers: layers.collect() })
    }

    /// How far a rank's clock is ahead of the common one; 0 where that is unknown.
    pub fn clock_offset_ns(&self, rank: u32) -> Ns {
        self.job.rank(rank).map_or(0, offset_ns)
    }

    fn worst_collectives(&self) -> Vec<CollectiveRow> {
        let ranks = &self.job.ranks;
        let longest_waits = self.job.cluster.matches().iter().filter_map(|members| {
            members.iter().filter_map(|&(rank, row)| Some((ranks[rank].collectives.wait_ns[row]?, rank, row))).max()
        });
        let worst = longest_waits.filter(|&(wait, ..)| wait > 0).map(Reverse).k_smallest(MAX_LISTED_COLLECTIVES);
        let rows = worst.map(|Reverse((wait, rank, row))| {
            let (rank, op) = (&ranks[rank], ranks[rank].collectives.get(row));
            let name = rank.strings[op.name].to_owned();
            CollectiveRow { rank: rank.id, row, name, step: op.step, last_rank: op.last_rank, wait_us: micros(wait) }
        });
        rows.collect()
    }

    /// The collective in this row of a rank's table, on every rank that has it; empty if it was not matched.
    pub fn arrivals(&self, rank: u32, row: usize) -> Vec<Arrival> {
        let ranks = &self.job.ranks;
        let Ok(index) = ranks.binary_search_by_key(&rank, |rank| rank.id) else { return Vec::new() };
        let members = self.job.cluster.match_of(index, row).iter().map(|&(member, row)| {
            let (rank, op) = (&ranks[member], ranks[member].collectives.get(row));
            (rank, row, op, op.start_ns - offset_ns(rank))
        });
        let first = members.clone().map(|(.., start)| start).min().unwrap_or(0);
        let arrivals = members.map(|(rank, row, op, start)| Arrival {
            rank: rank.id,
            row,
            name: rank.strings[op.name].to_owned(),
            start_us: micros(start - first),
            dur_us: micros(op.dur_ns),
            wait_us: op.wait_ns.map(micros),
            transfer_us: op.transfer_ns.map(micros),
            is_last: op.last_rank == Some(rank.id),
        });
        arrivals.collect()
    }
}
