//! The job at a glance: its size, and where each rank's step goes.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{IdleShare, micros};
use crate::Session;
use crate::analysis::cluster::diagnosis::Forecast;
use crate::analysis::stats::mean;
use crate::model::{Framework, Ns, Rank, SIMULATED_VARIABLE, Step, Text};

/// With the report, all that the Overview shows. It names no host, user or path, so it can travel in a link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overview {
    pub ranks: u32,
    pub kernels: u64,
    pub collectives: u64,
    /// The numbers of the steps, ascending; empty where the capture has none.
    pub steps: Vec<i32>,
    /// Whether the steps were found from the repeating kernel sequence rather than marked.
    pub steps_inferred: bool,
    pub chip: Option<String>,
    pub framework: Option<Framework>,
    pub simulated: bool,
    /// The mean over ranks and steps.
    pub idle: Vec<IdleShare>,
    pub what_ifs: Option<WhatIfs>,
    /// One per rank. A link may keep only some.
    pub times: Vec<RankTime>,
}

/// What the replay says that changes to the whole job would save.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WhatIfs {
    /// Empty where estimates are withheld.
    pub savings: Vec<Saving>,
    /// The replay's error and how to read the figures, or why there are none.
    pub note: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saving {
    pub label: Text,
    /// Per step.
    pub saving_us: f64,
}

impl From<&Forecast> for WhatIfs {
    fn from(forecast: &Forecast) -> WhatIfs {
        let savings = forecast.what_ifs.iter().map(|it| Saving { label: it.label.clone(), saving_us: it.saving_us });
        WhatIfs { savings: savings.collect(), note: forecast.note.clone() }
    }
}

/// One rank's mean step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RankTime {
    pub rank: u32,
    pub stage: Option<u32>,
    /// `None` for a rank without step data.
    pub step_us: Option<f64>,
    /// Includes `overlapped_us`.
    pub compute_us: f64,
    pub overlapped_us: f64,
    pub exposed_comm_us: f64,
    /// The part of `exposed_comm_us` spent waiting for other ranks; the rest is transfer.
    pub exposed_wait_us: Option<f64>,
    pub free_us: f64,
}

impl Session {
    /// The overview of one step, or of the mean over all.
    pub fn overview(&self, step: Option<i32>) -> Overview {
        let ranks = &self.job.ranks;
        Overview {
            ranks: ranks.len() as u32,
            kernels: ranks.iter().map(|rank| rank.digest.kernel_count).sum(),
            collectives: ranks.iter().map(|rank| rank.collectives.len() as u64).sum(),
            steps: ranks.iter().flat_map(|rank| &rank.steps.step).flatten().copied().unique().sorted().collect(),
            steps_inferred: ranks.iter().any(|rank| rank.steps.inferred.contains(&true)),
            chip: ranks.iter().find_map(|rank| rank.meta.chip.name.clone()),
            framework: ranks.iter().find_map(|rank| rank.meta.framework),
            simulated: ranks.iter().any(|rank| rank.meta.environment.contains_key(SIMULATED_VARIABLE)),
            idle: self.idle_split(None),
            what_ifs: self.job.cluster.diagnosis.forecast.as_ref().map(WhatIfs::from),
            times: ranks.iter().map(|rank| rank_time(rank, step)).collect(),
        }
    }
}

fn rank_time(rank: &Rank, only: Option<i32>) -> RankTime {
    let steps = rank.steps.iter().filter(|row| only.is_none() || row.step == only);
    let mean_us = |part: fn(Step) -> Ns| mean(steps.clone().map(|row| micros(part(row))));
    let blame = rank.joined.blame.iter().filter(|row| only.is_none() || row.step == only);
    let waits: Option<Vec<f64>> = blame.map(|row| row.exposed_wait_ns.map(micros)).collect();
    RankTime {
        rank: rank.id,
        stage: rank.meta.stage,
        step_us: mean_us(|row| row.span_ns),
        compute_us: mean_us(|row| row.compute_ns).unwrap_or(0.0),
        overlapped_us: mean_us(|row| row.overlapped_ns).unwrap_or(0.0),
        exposed_comm_us: mean_us(|row| row.exposed_comm_ns).unwrap_or(0.0),
        exposed_wait_us: waits.and_then(mean),
        free_us: mean_us(|row| row.free_ns).unwrap_or(0.0),
    }
}
