//! What the step would take under changes to the whole job.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::balance::even_stages;
use super::transfers::at_median;
use crate::analysis::cluster::own_time::OwnTime;
use crate::analysis::cluster::peers::OwnTimes;
use crate::analysis::cluster::replay::ReplayModel;
use crate::analysis::stats::{mean, ratio};
use crate::model::{Text, format_percent, words};
use crate::text;

/// Estimates are withheld if the replay of the unchanged job is further than this from the record.
pub const MAX_MODEL_ERROR: f64 = 0.05;
/// Collectives that could not be split hide waiting; above this share of the step no job-wide estimate holds.
const MAX_UNSPLIT_SHARE: f64 = 0.05;

words! {
    /// A change to the whole job.
    JobChange {
        Balanced = "balanced",
        PerfectOverlap = "perfect-overlap",
        NoHostGaps = "no-host-gaps",
        NoBubble = "no-bubble",
    }
}

impl JobChange {
    pub fn label(self) -> Text {
        match self {
            JobChange::Balanced => {
                text!("Today's work and gaps spread evenly over all ranks", "现有负载和空隙在各 Rank 间均摊")
            }
            JobChange::PerfectOverlap => text!("All communication hidden under compute", "通信完全被计算掩盖"),
            JobChange::NoHostGaps => text!("No host gaps", "没有下发空隙"),
            JobChange::NoBubble => text!("No pipeline bubble", "没有流水线空泡"),
        }
    }
}

#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct WhatIf {
    pub change: JobChange,
    pub label: Text,
    /// Per step. Savings overlap, so they do not add up.
    pub saving_us: f64,
}

/// The replay's verdict on the whole job.
#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct Forecast {
    /// The mean recorded length of the replayed steps.
    pub step_us: f64,
    /// How far the replay of the unchanged job lies from the record, as a share of the step.
    pub error_ratio: f64,
    /// Empty if the error is too large or collectives could not be split; `note` then says which.
    pub what_ifs: Vec<WhatIf>,
    /// The step over the step with all work at its mean and all transfers at their median, both without host gaps.
    pub slowdown: Option<f64>,
    /// How to read the figures.
    pub note: Text,
}

impl Forecast {
    pub fn is_trusted(&self) -> bool {
        self.error_ratio <= MAX_MODEL_ERROR
    }
}

pub(super) fn forecast(model: &ReplayModel, alike: &[Vec<usize>], bubble_ns: Option<f64>) -> Forecast {
    let error_ratio = model.error();
    let error = format_percent(error_ratio);
    let withheld =
        |note| Forecast { step_us: model.step_ns / 1e3, error_ratio, what_ifs: Vec::new(), slowdown: None, note };
    if error_ratio > MAX_MODEL_ERROR {
        return withheld(text!(
            "The replay of the unchanged job is {error} off the record, so savings are not estimated.",
            "原样回放与实测相差 {error}，因此不估算收益。"
        ));
    }
    if !model.job.ranks.iter().all(|rank| rank.is_comparable())
        || unsplit_per_step(model) > MAX_UNSPLIT_SHARE * model.step_ns
    {
        return withheld(text!(
            "Collectives with absent or unknown members hide waiting, so job-wide savings are not estimated.",
            "部分通信域的成员缺失或未知，其中的等待无法区分，因此不估算整体收益。"
        ));
    }
    let (works, transfers) = (&model.works, &model.transfers);
    let (even, usual) = (at_mean(model), at_median(model, alike));
    let gapless = model.step_time(&without_gaps(works), transfers);
    let knows_compute = model.job.activities.iter().all(|activity| activity.knows_compute);
    let communicates = model.job.matches.iter().any(|matched| matched.members.len() > 1);
    let replayed = model.step_time(works, transfers);
    let savings = [
        (JobChange::Balanced, communicates.then(|| replayed - model.step_time(&even, &usual))),
        (JobChange::PerfectOverlap, communicates.then(|| replayed - overlapped(model))),
        (JobChange::NoHostGaps, knows_compute.then_some(replayed - gapless)),
        (JobChange::NoBubble, bubble_ns),
    ];
    let what_ifs = savings.into_iter().filter_map(|(change, saving)| {
        Some(WhatIf { change, label: change.label(), saving_us: saving?.max(0.0) / 1e3 })
    });
    Forecast {
        what_ifs: what_ifs.collect(),
        slowdown: ratio(gapless, model.step_time(&without_gaps(&even), &usual)).filter(|_| communicates),
        ..withheld(text!(
            "The replay of the unchanged job is within {error} of the record. Each saving is for that change alone: \
             they do not add up.",
            "原样回放与实测相差 {error}。每项收益只针对该项改动，不能相加。"
        ))
    }
}

fn unsplit_per_step(model: &ReplayModel) -> f64 {
    let job = model.job;
    let by_rank = job.ops.by_rank.iter().zip(job.activities).map(|(ops, activity)| {
        let unsplit = ops.iter().filter(|op| job.whole_match(op).is_none());
        unsplit.map(|op| op.duration() as f64).sum::<f64>() / activity.windows.len().max(1) as f64
    });
    mean(by_rank).unwrap_or(0.0)
}

fn without_gaps(works: &OwnTimes) -> OwnTimes {
    works.iter().map(|own| own.iter().map(|&work| OwnTime { gap: 0.0, ..work }).collect()).collect()
}

/// Each place in the step at its mean over peers and steps, and each stage at the mean of all.
fn at_mean(model: &ReplayModel) -> OwnTimes {
    let mut works = model.works.clone();
    for class in &model.classes {
        let mut means = class.mean_of(&class.ranks, &model.works);
        for slots in class.by_place().into_values() {
            let mean = OwnTime::mean(slots.iter().map(|&slot| means[slot]));
            slots.into_iter().for_each(|slot| means[slot] = mean);
        }
        class.ranks.iter().for_each(|&rank| works[rank].clone_from(&means));
    }
    even_stages(model, &works)
}

/// Transfers cost nothing, but a step cannot be shorter than the busiest group's.
fn overlapped(model: &ReplayModel) -> f64 {
    let job = model.job;
    let mut by_stream: FxHashMap<_, f64> = FxHashMap::default();
    let mut hidden = model.transfers.clone();
    for (matched, transfer) in job.matches.iter().zip(&mut hidden) {
        if let Some(group) = job.ops[matched.last].group {
            for at in &matched.members {
                let steps = job.activities[at.rank].windows.len().max(1);
                *by_stream.entry((at.rank, group)).or_default() += *transfer / steps as f64;
            }
            *transfer = 0.0;
        }
    }
    by_stream.into_values().fold(model.step_time(&model.works, &hidden), f64::max)
}
