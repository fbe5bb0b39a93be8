//! What the views show of the cross-rank analysis. Times are microseconds, per step unless they are a collective's.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::Session;
use crate::analysis::cluster::diagnosis::Forecast;
use crate::analysis::cluster::{DimensionTotal, GroupTotal, Layout, RankTotal};
use crate::analysis::stats::ratio;
use crate::model::{Ns, Rank, Text};
use crate::text;

const MOST_LISTED_COLLECTIVES: usize = 50;
/// Message sizes are rounded to this many classes per doubling.
const SIZE_CLASSES_PER_OCTAVE: f64 = 2.0;
/// Chip, transport and GB/s per link.
const NOMINAL_GBPS: [(&str, &str, f64); 5] = [
    ("Ascend 910A", "HCCS", 18.0),
    ("Ascend 910A", "PCIE", 20.0),
    ("Ascend 910A", "RDMA", 12.5),
    ("Ascend 910B", "HCCS", 28.0),
    ("Ascend 910B", "RDMA", 25.0),
];

#[derive(Serialize)]
pub struct ClusterView<'a> {
    pub layout: Option<Layout>,
    pub ranks: &'a [RankTotal],
    pub groups: &'a [GroupTotal],
    pub dimensions: &'a [DimensionTotal],
    pub clocks: Vec<ClockRow>,
    pub forecast: Option<&'a Forecast>,
    /// The collectives with the longest wait, longest first.
    pub worst_collectives: Vec<CollectiveRow>,
}

#[derive(Debug, Serialize)]
pub struct ClockRow {
    pub rank: u32,
    pub host: Option<String>,
    pub reference_rank: u32,
    pub offset_us: f64,
    pub residual_us: f64,
}

/// One collective, known by the rank that waited longest in it and its row there.
#[derive(Debug, Serialize)]
pub struct CollectiveRow {
    pub rank: u32,
    pub row: usize,
    pub name: String,
    pub step: Option<i32>,
    pub last_rank: Option<u32>,
    pub wait_us: f64,
}

/// One member of a collective, on the common clock and from the first arrival.
#[derive(Debug, Serialize)]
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

#[derive(Debug, Serialize)]
pub struct Bandwidths {
    pub points: Vec<BandwidthPoint>,
    pub nominal: Vec<Nominal>,
    pub nominal_source: Text,
}

/// All transfers of about one size over one transport.
#[derive(Debug, Serialize)]
pub struct BandwidthPoint {
    pub transport: String,
    /// The mean size.
    pub bytes: f64,
    pub transfers: f64,
    pub gbps: f64,
    pub lowest_rank: u32,
    pub lowest_gbps: f64,
}

#[derive(Debug, Serialize)]
pub struct Nominal {
    pub chip: &'static str,
    pub transport: &'static str,
    pub gbps: f64,
}

fn us(ns: Ns) -> f64 {
    ns as f64 / 1e3
}

fn offset_ns(rank: &Rank) -> Ns {
    rank.joined.clock.offset_ns.first().copied().unwrap_or(0)
}

#[derive(Clone, Copy, Default)]
struct Traffic {
    bytes: f64,
    ns: f64,
    transfers: f64,
}

impl Traffic {
    fn add(&mut self, other: Traffic) {
        self.bytes += other.bytes;
        self.ns += other.ns;
        self.transfers += other.transfers;
    }

    fn gbps(self) -> Option<f64> {
        ratio(self.bytes, self.ns)
    }
}

fn point(transport: &str, by_rank: &BTreeMap<u32, Traffic>) -> Option<BandwidthPoint> {
    let mut all = Traffic::default();
    by_rank.values().for_each(|&traffic| all.add(traffic));
    let speeds = by_rank.iter().filter_map(|(&rank, traffic)| Some((rank, traffic.gbps()?)));
    let (lowest_rank, lowest_gbps) = speeds.min_by(|left, right| left.1.total_cmp(&right.1))?;
    Some(BandwidthPoint {
        transport: transport.to_owned(),
        bytes: all.bytes / all.transfers,
        transfers: all.transfers,
        gbps: all.gbps()?,
        lowest_rank,
        lowest_gbps,
    })
}

impl Session {
    pub fn cluster(&self) -> ClusterView<'_> {
        let cluster = &self.job.cluster;
        let clocks = self.job.ranks.iter().flat_map(|rank| {
            rank.joined.clock.iter().map(|clock| ClockRow {
                rank: rank.id,
                host: rank.meta.host.clone(),
                reference_rank: clock.reference_rank,
                offset_us: us(clock.offset_ns),
                residual_us: us(clock.residual_ns),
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
        }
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
        let worst = longest_waits.filter(|&(wait, ..)| wait > 0).map(Reverse).k_smallest(MOST_LISTED_COLLECTIVES);
        let rows = worst.map(|Reverse((wait, rank, row))| {
            let (rank, op) = (&ranks[rank], ranks[rank].collectives.get(row));
            let name = rank.strings[op.name].to_owned();
            CollectiveRow { rank: rank.id, row, name, step: op.step, last_rank: op.last_rank, wait_us: us(wait) }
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
            start_us: us(start - first),
            dur_us: us(op.dur_ns),
            wait_us: op.wait_ns.map(us),
            transfer_us: op.transfer_ns.map(us),
            is_last: op.last_rank == Some(rank.id),
        });
        arrivals.collect()
    }

    /// Bandwidth against message size, by transport and rising size.
    pub fn bandwidths(&self) -> Bandwidths {
        let mut classes: BTreeMap<(&str, i32), BTreeMap<u32, Traffic>> = BTreeMap::new();
        for rank in &self.job.ranks {
            for packet in rank.packets.iter().filter(|packet| packet.bytes > 0 && packet.transfers > 0) {
                let (size, transfers) = (packet.bytes as f64, f64::from(packet.transfers));
                let class = (size.log2() * SIZE_CLASSES_PER_OCTAVE).round() as i32;
                let by_rank = classes.entry((&rank.strings[packet.transport], class)).or_default();
                let traffic = Traffic { bytes: size * transfers, ns: packet.time_ns as f64, transfers };
                by_rank.entry(rank.id).or_default().add(traffic);
            }
        }
        let points = classes.into_iter().filter_map(|((transport, _), by_rank)| point(transport, &by_rank));
        let points = points.collect_vec();
        let nominal = NOMINAL_GBPS.into_iter().map(|(chip, transport, gbps)| Nominal { chip, transport, gbps });
        Bandwidths {
            nominal: nominal.filter(|rated| points.iter().any(|point| point.transport == rated.transport)).collect(),
            points,
            nominal_source: text!(
                "Nominal figures per link, as Huawei's msprof assumes them. Links are judged against each other, not \
                 against these.",
                "标称值为华为 msprof 采用的单链路带宽。链路快慢通过相互比较判定，不以标称值为准。"
            ),
        }
    }
}
