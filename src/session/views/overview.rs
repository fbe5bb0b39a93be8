//! The job at a glance: its size, and where each rank's step goes.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::micros;
use crate::analysis::Job;
use crate::analysis::cluster::diagnosis::Forecast;
use crate::analysis::cluster::{Layout, LayoutSource};
use crate::analysis::stats::mean;
use crate::model::{Framework, InputKind, SIMULATED_VARIABLE, Step, StepPart, Text};
use crate::{Session, text};

/// A rank's exposed communication is shown as transfer and waiting unless more than this share of it is unsplit.
const MAX_UNSPLIT_SHARE: f64 = 0.01;

/// With the report, all that the Overview shows. It names no host, user or path, so it can travel in a link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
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
    pub cann_version: Option<String>,
    pub profiler_level: Option<u8>,
    pub layout: Option<JobLayout>,
    pub simulated: bool,
    pub input: InputKind,
    pub what_ifs: Option<WhatIfs>,
    /// One per rank. A link may keep only some.
    pub times: Vec<RankTime>,
}

/// How the job is divided among its ranks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(default)]
pub struct JobLayout {
    /// Such as `PP 2 × DP 2`, and where it comes from unless the capture records it.
    pub sizes: Text,
    /// Whether the findings rest on what the user said, not on the capture.
    pub is_stated: bool,
}

impl From<Layout> for JobLayout {
    fn from(Layout { source, sizes }: Layout) -> JobLayout {
        let named = [("TP", sizes.tensor), ("CP", sizes.context), ("PP", sizes.pipeline), ("DP", sizes.data)];
        let factors =
            named.iter().filter(|(_, size)| *size > 1).map(|(name, size)| format!("{name} {size}")).join(" × ");
        let experts = (sizes.expert > 1).then(|| format!("EP {}", sizes.expert));
        let list = Some(factors).filter(|list| !list.is_empty()).into_iter().chain(experts).join(", ");
        let sizes = match source {
            _ if list.is_empty() => text!("one device", "单卡"),
            LayoutSource::Recorded => text!("{list}", "{list}"),
            LayoutSource::Inferred => text!("{list} (inferred)", "{list}（推断）"),
            LayoutSource::Stated => text!("{list} (stated)", "{list}（手动填写）"),
        };
        JobLayout { sizes, is_stated: source == LayoutSource::Stated }
    }
}

/// What the replay says that changes to the whole job would save.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(default)]
pub struct WhatIfs {
    /// Empty where estimates are withheld.
    pub savings: Vec<Saving>,
    /// The replay's error and how to read the figures, or why there are none.
    pub note: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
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

/// One rank's mean step, by the parts of its budget.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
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
    /// The overview of one step, or of the mean over those that the report is about.
    pub fn overview(&self, step: Option<i32>) -> Overview {
        // A step that is asked for by number may be of another kind than the report.
        let (job, ranks) = (if step.is_some() { self.job() } else { self.scoped_job() }, &self.job().ranks);
        Overview {
            ranks: ranks.len() as u32,
            kernels: ranks.iter().map(|rank| rank.digest.kernel_count).sum(),
            collectives: ranks.iter().map(|rank| rank.collectives.len() as u64).sum(),
            steps: ranks.iter().flat_map(|rank| &rank.steps.step).flatten().copied().unique().sorted().collect(),
            steps_inferred: ranks.iter().any(|rank| rank.steps.inferred.contains(&true)),
            chip: ranks.iter().find_map(|rank| rank.meta.chip.name.clone()),
            framework: ranks.iter().find_map(|rank| rank.meta.framework),
            cann_version: ranks.iter().find_map(|rank| rank.meta.settings.cann_version.clone()),
            profiler_level: ranks.iter().filter_map(|rank| rank.meta.settings.level).min(),
            layout: job.cluster.layout.map(JobLayout::from),
            input: InputKind::of(ranks),
            simulated: ranks.iter().any(|rank| rank.meta.environment.contains_key(SIMULATED_VARIABLE)),
            what_ifs: job.cluster.diagnosis.forecast.as_ref().map(WhatIfs::from),
            times: (0..ranks.len()).map(|index| rank_time(job, index, step)).collect(),
        }
    }
}

fn rank_time(job: &Job, index: usize, only: Option<i32>) -> RankTime {
    let (rank, is_wanted) = (&job.ranks[index], |step: &Step| only.is_none() || step.step == only);
    let unknown = RankTime { rank: rank.id, stage: rank.meta.stage, ..RankTime::default() };
    let times =
        if only.is_some() { job.budget_of_steps(index, is_wanted) } else { job.budget.ranks.get(&rank.id).cloned() };
    let Some(times) = times else { return unknown };
    let part_us = |part| times.of_part(part) / 1e3;
    let exposed_comm_us = [StepPart::Transfer, StepPart::Waiting, StepPart::Communication].map(part_us).iter().sum();
    let is_split = exposed_comm_us > 0.0 && part_us(StepPart::Communication) <= MAX_UNSPLIT_SHARE * exposed_comm_us;
    let overlapped_us = mean(rank.steps.iter().filter(is_wanted).map(|step| micros(step.overlapped_ns))).unwrap_or(0.0);
    RankTime {
        step_us: Some(StepPart::ALL.iter().copied().map(part_us).sum()),
        compute_us: part_us(StepPart::Compute),
        overlapped_us: overlapped_us.min(part_us(StepPart::Compute)),
        exposed_comm_us,
        exposed_wait_us: is_split.then(|| part_us(StepPart::Waiting)),
        free_us: part_us(StepPart::Idle),
        ..unknown
    }
}
