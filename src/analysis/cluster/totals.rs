//! Waiting and transfer added up by rank, by group and by parallel dimension. Times are per step.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::MatchedJob;
use super::ops::CommOp;
use super::replay::ReplayModel;
use crate::analysis::stats::{mean, ratio};

/// A rank has no totals if more than this share of its exposed communication could not be split.
const MAX_UNSPLIT_SHARE: f64 = 0.01;

/// Communication time of one rank in one step, split; `None` where members are absent or unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ts_rs::TS)]
pub struct CommTime {
    pub total_us: f64,
    pub wait_us: Option<f64>,
    pub transfer_us: Option<f64>,
    /// The parts in which no kernel ran.
    pub exposed_us: f64,
    pub exposed_wait_us: Option<f64>,
    pub exposed_transfer_us: Option<f64>,
}

#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct RankTotal {
    pub rank: u32,
    pub stage: Option<u32>,
    /// Its exposed parts add up to the mean `exposed_comm_us` of the rank's steps.
    pub time: CommTime,
    /// Exposed waiting of all other ranks that leads back to this one.
    pub caused_wait_us: Option<f64>,
    /// Idle time that ends when another rank arrives: waiting outside any collective.
    pub untraced_wait_us: f64,
}

#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct GroupTotal {
    /// In decimal.
    pub id: String,
    pub role: Option<String>,
    pub role_inferred: bool,
    /// Its known members, captured or not.
    pub ranks: Vec<u32>,
    pub size: Option<u32>,
    pub captured: usize,
    pub complete: bool,
    /// Per member and step.
    pub collectives: f64,
    pub time: CommTime,
    /// What one member sends, over the transfer time.
    pub bus_gbps: Option<f64>,
}

/// All groups of one role, as a mean over the ranks in them.
#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct DimensionTotal {
    pub role: Option<String>,
    pub groups: usize,
    pub time: CommTime,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    count: f64,
    wait: f64,
    transfer: f64,
    exposed_wait: f64,
    exposed_transfer: f64,
    unsplit: f64,
}

impl Sums {
    fn add(&mut self, job: &MatchedJob, rank: usize, op: &CommOp) {
        let per_step = 1.0 / job.activities[rank].windows.len().max(1) as f64;
        let (exposed_wait, exposed_transfer) = job.activities[rank].exposed(op);
        self.count += per_step;
        self.wait += op.wait as f64 * per_step;
        self.transfer += (op.duration() - op.wait) as f64 * per_step;
        self.exposed_wait += exposed_wait as f64 * per_step;
        self.exposed_transfer += exposed_transfer as f64 * per_step;
        self.unsplit += if job.whole_match(op).is_none() { op.duration() as f64 * per_step } else { 0.0 };
    }

    fn time(self, ranks: usize) -> CommTime {
        let us = |ns: f64| ns / 1e3 / ranks.max(1) as f64;
        let is_split = self.count > 0.0 && self.unsplit <= MAX_UNSPLIT_SHARE * (self.wait + self.transfer);
        let part = |ns: f64| is_split.then(|| us(ns));
        CommTime {
            total_us: us(self.wait + self.transfer),
            wait_us: part(self.wait),
            transfer_us: part(self.transfer),
            exposed_us: us(self.exposed_wait + self.exposed_transfer),
            exposed_wait_us: part(self.exposed_wait),
            exposed_transfer_us: part(self.exposed_transfer),
        }
    }
}

fn collectives<'a>(job: &'a MatchedJob) -> impl Iterator<Item = (usize, usize, &'a CommOp)> {
    let by_rank = job.ops.by_rank.iter().enumerate();
    by_rank.flat_map(|(rank, ops)| ops.iter().filter_map(move |op| Some((rank, op.group?, op))))
}

pub(super) fn by_rank(job: &MatchedJob, model: Option<&ReplayModel>, caused: &[Option<Vec<f64>>]) -> Vec<RankTotal> {
    let mut all = vec![Sums::default(); job.ranks.len()];
    collectives(job).for_each(|(rank, _, op)| all[rank].add(job, rank, op));
    let totals = job.ranks.iter().zip(all).zip(caused).enumerate().map(|(index, ((rank, mut sums), caused))| {
        // Collectives that run at the same time are exposed only once.
        let recorded = mean(rank.steps.exposed_comm_ns.iter().map(|&ns| ns as f64));
        let factor = recorded.and_then(|ns| ratio(ns, sums.exposed_wait + sums.exposed_transfer)).unwrap_or(1.0);
        sums.exposed_wait *= factor;
        sums.exposed_transfer *= factor;
        let caused_wait_us = caused.as_ref().and_then(|by_step| mean(by_step.iter().map(|ns| ns / 1e3)));
        let untraced_wait_us = model.map_or(0.0, |model| model.chains[index].untraced / 1e3 / model.steps as f64);
        RankTotal { rank: rank.id, stage: rank.meta.stage, time: sums.time(1), caused_wait_us, untraced_wait_us }
    });
    totals.collect()
}

/// The groups that were used, by role and then by their ranks.
pub(super) fn by_group(job: &MatchedJob) -> Vec<GroupTotal> {
    let mut all = vec![Sums::default(); job.groups.len()];
    collectives(job).for_each(|(rank, group, op)| all[group].add(job, rank, op));
    let mut moved = vec![(0.0, 0.0); job.groups.len()];
    for matched in job.matches.iter().filter(|matched| matched.whole) {
        if let Some((group, bytes)) = job.ops[matched.last].group.zip(job.bytes(matched)) {
            moved[group] = (moved[group].0 + bytes as f64, moved[group].1 + matched.transfer);
        }
    }
    let used = job.groups.iter().zip(all).zip(moved).filter(|((group, _), _)| group.used);
    let totals = used.map(|((group, sums), (bytes, transfer))| GroupTotal {
        id: group.id.to_string(),
        role: group.role.clone(),
        role_inferred: group.role_inferred,
        ranks: group.known_ranks(job.ranks),
        size: group.size,
        captured: group.members.len(),
        complete: group.complete,
        collectives: sums.count / group.members.len() as f64,
        time: sums.time(group.members.len()),
        bus_gbps: ratio(bytes, transfer),
    });
    totals.sorted_by(|left, right| (&left.role, &left.ranks).cmp(&(&right.role, &right.ranks))).collect()
}

/// Most exposed first.
pub(super) fn by_dimension(job: &MatchedJob) -> Vec<DimensionTotal> {
    let mut all: BTreeMap<Option<&str>, Sums> = BTreeMap::new();
    for (rank, group, op) in collectives(job) {
        all.entry(job.groups[group].role.as_deref()).or_default().add(job, rank, op);
    }
    let by_role = job.groups.iter().filter(|group| group.used).into_group_map_by(|group| group.role.as_deref());
    let totals = all.into_iter().map(|(role, sums)| {
        let groups = by_role.get(&role).map_or(&[][..], Vec::as_slice);
        let ranks = groups.iter().flat_map(|group| &group.members).unique().count();
        DimensionTotal { role: role.map(str::to_owned), groups: groups.len(), time: sums.time(ranks) }
    });
    totals.sorted_by(|left, right| right.time.exposed_us.total_cmp(&left.time.exposed_us)).collect()
}
