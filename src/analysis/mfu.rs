//! Model FLOPs utilisation, and where the rest of the peak goes.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::budget::step_lengths;
use super::{Job, stats};
use crate::model::{ModelStep, Ns, Rank, StepPart, Text};
use crate::text;

/// One rank's mean step against its peak. The shares are of the peak over the whole step, and add up to 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, ts_rs::TS)]
pub struct Utilisation {
    pub mfu_ratio: f64,
    pub peak_tflops: f64,
    pub flops_per_step: f64,
    /// From the peak down to `mfu_ratio`.
    pub losses: Vec<PeakLoss>,
    /// The share in multiplications whose work is unknown. If there is any, `mfu_ratio` is too low.
    pub uncounted_ratio: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, ts_rs::TS)]
pub struct PeakLoss {
    /// A part of the step budget, `recompute`, `other-kernels` or `matrix-efficiency`.
    pub name: &'static str,
    pub label: Text,
    pub ratio: f64,
}

/// Sets the utilisation of each of the rank's steps.
pub(super) fn fill_in(rank: &mut Rank) {
    let lengths: BTreeMap<_, _> = rank.steps.step.iter().copied().zip(step_lengths(rank)).collect();
    let structure = &mut rank.digest.structure;
    let of_step = |step: ModelStep| {
        let flops = step.flops.filter(|_| step.uncounted_ns <= step.matrix_ns)?;
        stats::ratio(flops, lengths.get(&step.step)? * structure.roofs.peak_tflops? * 1e3)
    };
    structure.model_steps.mfu_ratio = structure.model_steps.iter().map(of_step).collect();
}

impl Job {
    /// The mean over the ranks whose work and peak are known.
    pub fn mfu_ratio(&self) -> Option<f64> {
        stats::mean(self.ranks.iter().filter_map(|rank| Some(self.utilisation(rank)?.mfu_ratio)))
    }

    /// `None` without shapes or a known peak, and where most multiplications hide their work.
    pub fn utilisation(&self, rank: &Rank) -> Option<Utilisation> {
        let structure = &rank.digest.structure;
        let steps = structure.model_steps.iter().filter(|step| step.flops.is_some()).collect_vec();
        let per_step = |sum: f64| sum / structure.model_steps.len() as f64;
        let mean_ns =
            |part: fn(&ModelStep) -> Option<Ns>| per_step(steps.iter().filter_map(part).map(|ns| ns as f64).sum());
        let (matrix_ns, uncounted_ns) = (mean_ns(|step| step.matrix_ns), mean_ns(|step| step.uncounted_ns));
        let peak_tflops = structure.roofs.peak_tflops.filter(|_| !steps.is_empty() && uncounted_ns <= matrix_ns)?;
        let times = self.budget.ranks.get(&rank.id)?;
        let step_ns: f64 = times.iter().map(|(_, ns)| ns).sum();
        let flops_per_step = per_step(steps.iter().filter_map(|step| step.flops).sum());
        let mfu_ratio = stats::ratio(flops_per_step, step_ns * peak_tflops * 1e3)?;

        let compute = times.of_part(StepPart::Compute) / step_ns;
        let matrix = (matrix_ns / step_ns).max(mfu_ratio).min(compute);
        let recompute = (mean_ns(|step| step.recompute_ns) / step_ns).min(compute - matrix);
        let outside =
            [StepPart::Waiting, StepPart::Transfer, StepPart::Communication, StepPart::Idle, StepPart::Unrecorded];
        let outside = outside.map(|part| (part.word(), part.label(), times.of_part(part) / step_ns));
        let within = [
            ("recompute", text!("Recomputation", "重计算"), recompute),
            ("other-kernels", text!("Other kernels", "其他算子"), compute - matrix - recompute),
            ("matrix-efficiency", text!("Matrix kernels below the peak", "矩阵类算子未达峰值"), matrix - mfu_ratio),
        ];
        let losses = outside.into_iter().chain(within).filter(|loss| loss.2 > 0.0);
        Some(Utilisation {
            mfu_ratio,
            peak_tflops,
            flops_per_step,
            losses: losses.map(|(name, label, ratio)| PeakLoss { name, label, ratio }).collect(),
            uncounted_ratio: uncounted_ns / step_ns,
        })
    }
}
