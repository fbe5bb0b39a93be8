//! The Communication view's pictures of the links: who sends to whom, and bandwidth against message size.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Session;
use crate::analysis::stats::{median, ratio};

/// The most cells along an axis of the map. With more ranks, a cell stands for a block of them.
const MOST_CELLS: usize = 32;
/// Copies within a chip, which are no link between ranks.
const ON_CHIP: &str = "LOCAL";

/// Which part of the map to draw.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct LinkMapRequest {
    /// Without it, all of them.
    pub transport: Option<String>,
    /// The first and last rank of an axis; without it, all ranks.
    pub senders: Option<(u32, u32)>,
    pub receivers: Option<(u32, u32)>,
}

#[derive(Debug, Serialize)]
pub struct LinkMap<'a> {
    pub transports: Vec<&'a str>,
    /// The first and last rank of each row.
    pub senders: Vec<(u32, u32)>,
    /// The first and last rank of each column.
    pub receivers: Vec<(u32, u32)>,
    pub cells: Vec<LinkCell>,
    /// Links left out because their receiver is not known.
    pub unplaced: usize,
}

/// All traffic from one block of ranks to another.
#[derive(Debug, Serialize)]
pub struct LinkCell {
    pub row: usize,
    pub column: usize,
    pub bytes: f64,
    /// That of the slowest pair, so that one slow link shows in any block.
    pub gbps: Option<f64>,
}

/// The bandwidth that ranks reach with messages of about one size.
#[derive(Debug, Serialize)]
pub struct SizeClass<'a> {
    pub transport: &'a str,
    /// The mean size of a message.
    pub bytes: f64,
    pub transfers: f64,
    pub median_gbps: f64,
    pub slowest_gbps: f64,
    pub slowest_rank: u32,
}

#[derive(Clone, Copy, Default)]
struct Traffic {
    bytes: f64,
    ns: f64,
    transfers: f64,
}

impl Traffic {
    fn gbps(self) -> Option<f64> {
        ratio(self.bytes, self.ns)
    }
}

impl Session {
    pub fn link_map(&self, request: &LinkMapRequest) -> LinkMap<'_> {
        let links = self
            .job
            .ranks
            .iter()
            .flat_map(|rank| rank.links.iter().map(move |link| (rank.id, &rank.strings[link.transport], link)));
        let links = links.filter(|&(rank, transport, link)| transport != ON_CHIP && link.peer != Some(rank));
        let transports: Vec<&str> = links.clone().map(|(_, transport, _)| transport).unique().sorted().collect();
        let wanted = request.transport.as_deref().filter(|wanted| transports.contains(wanted));

        let mut pairs: BTreeMap<(u32, u32), Traffic> = BTreeMap::new();
        let mut unplaced = 0;
        for (rank, _, link) in links.filter(|&(_, transport, _)| wanted.is_none_or(|wanted| wanted == transport)) {
            let Some(peer) = link.peer else {
                unplaced += 1;
                continue;
            };
            let traffic = pairs.entry((rank, peer)).or_default();
            traffic.bytes += link.bytes as f64;
            traffic.ns += link.time_ns as f64;
        }
        let ranks: Vec<u32> = pairs.keys().flat_map(|&(rank, peer)| [rank, peer]).unique().sorted().collect();
        let (senders, receivers) = (blocks(&ranks, request.senders), blocks(&ranks, request.receivers));
        LinkMap { transports, cells: cells(&pairs, &senders, &receivers), senders, receivers, unplaced }
    }

    /// By transport, then size; a class spans a power of two.
    pub fn bandwidth_by_size(&self) -> Vec<SizeClass<'_>> {
        let mut classes: BTreeMap<(&str, u32), BTreeMap<u32, Traffic>> = BTreeMap::new();
        for rank in &self.job.ranks {
            for packet in rank.packets.iter().filter(|packet| packet.bytes > 0 && packet.transfers > 0) {
                let class = classes.entry((&rank.strings[packet.transport], packet.bytes.ilog2())).or_default();
                let traffic = class.entry(rank.id).or_default();
                traffic.transfers += f64::from(packet.transfers);
                traffic.bytes += packet.bytes as f64 * f64::from(packet.transfers);
                traffic.ns += packet.time_ns as f64;
            }
        }
        classes.into_iter().filter_map(|((transport, _), by_rank)| size_class(transport, &by_rank)).collect()
    }
}

fn blocks(ranks: &[u32], window: Option<(u32, u32)>) -> Vec<(u32, u32)> {
    let (first, last) = window.unwrap_or((0, u32::MAX));
    let shown: Vec<u32> = ranks.iter().copied().filter(|rank| (first..=last).contains(rank)).collect();
    // A power of two keeps the ranks of a host together.
    let size = shown.len().div_ceil(MOST_CELLS).next_power_of_two();
    shown.chunks(size).map(|block| (block[0], block[block.len() - 1])).collect()
}

fn cells(pairs: &BTreeMap<(u32, u32), Traffic>, senders: &[(u32, u32)], receivers: &[(u32, u32)]) -> Vec<LinkCell> {
    let block_of =
        |blocks: &[(u32, u32)], rank| blocks.iter().position(|&(first, last)| (first..=last).contains(&rank));
    let mut cells: BTreeMap<(usize, usize), LinkCell> = BTreeMap::new();
    for (&(sender, receiver), traffic) in pairs {
        let Some((row, column)) = block_of(senders, sender).zip(block_of(receivers, receiver)) else { continue };
        let cell = cells.entry((row, column)).or_insert(LinkCell { row, column, bytes: 0.0, gbps: None });
        cell.bytes += traffic.bytes;
        cell.gbps = cell.gbps.into_iter().chain(traffic.gbps()).reduce(f64::min);
    }
    cells.into_values().collect()
}

fn size_class<'a>(transport: &'a str, by_rank: &BTreeMap<u32, Traffic>) -> Option<SizeClass<'a>> {
    let speeds = by_rank.iter().filter_map(|(&rank, traffic)| Some((rank, traffic.gbps()?)));
    let (slowest_rank, slowest_gbps) = speeds.clone().min_by(|left, right| left.1.total_cmp(&right.1))?;
    let transfers: f64 = by_rank.values().map(|traffic| traffic.transfers).sum();
    let bytes = by_rank.values().map(|traffic| traffic.bytes).sum::<f64>() / transfers;
    let median_gbps = median(speeds.map(|(_, gbps)| gbps))?;
    Some(SizeClass { transport, bytes, transfers, median_gbps, slowest_gbps, slowest_rank })
}
