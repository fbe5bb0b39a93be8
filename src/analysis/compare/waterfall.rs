//! The change in step time, split into parts that add up, each against its step-to-step noise.

use serde::Serialize;

use super::Change;
use super::totals::{StepTime, Totals};
use crate::model::Text;
use crate::text;

/// Kernel types that get a part of their own.
const MOST_KERNEL_PARTS: usize = 4;
/// And only if their change is this share of the largest one.
const LEAST_KERNEL_SHARE: f64 = 0.1;
/// Differences below a nanosecond are rounding.
const ROUNDING_US: f64 = 1e-3;
/// Student's t for 95%, by degrees of freedom from 1.
const STUDENT_T: [f64; 10] = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23];

/// A share of the step in both runs.
#[derive(Clone, Debug, Serialize)]
pub struct Part {
    /// `kernel`, `compute`, `exposed_comm`, `free` or `other`; `step` for the whole.
    pub kind: &'static str,
    pub label: Text,
    pub base_us: f64,
    pub new_us: f64,
    pub change_us: f64,
    /// A smaller change arises by chance in more than one of twenty repeats. Unknown with one step in each run.
    pub noise_us: Option<f64>,
}

type Measure = fn(&StepTime) -> f64;

/// The whole step; `None` unless both runs have steps.
pub(super) fn step(base: &Totals, new: &Totals) -> Option<Part> {
    let has_steps = !base.steps.is_empty() && !new.steps.is_empty();
    has_steps.then(|| measured("step", text!("Step", "Step"), base, new, |step| step.span_us))
}

/// `kernel_types` are by falling size of change.
pub(super) fn parts(base: &Totals, new: &Totals, kernel_types: &[Change]) -> Vec<Part> {
    let largest = kernel_types.first().map_or(0.0, |change| change.change_us.abs());
    let named = kernel_types.iter().take(MOST_KERNEL_PARTS);
    let named = named.filter(|change| change.change_us.abs() >= largest * LEAST_KERNEL_SHARE);
    let mut parts: Vec<Part> = named.map(kernel_part).collect();

    let label = if parts.is_empty() { text!("Compute", "计算") } else { text!("Other compute", "其他计算") };
    let mut compute = measured("compute", label, base, new, |step| step.compute_us);
    for kernel in &parts {
        compute.base_us -= kernel.base_us;
        compute.new_us -= kernel.new_us;
        compute.change_us -= kernel.change_us;
        // Kernel types are known over the whole capture, not step by step.
        compute.noise_us = None;
    }
    parts.push(compute);
    let exposed = text!("Exposed communication", "未掩盖的通信");
    parts.push(measured("exposed_comm", exposed, base, new, |step| step.exposed_comm_us));
    parts.push(measured("free", text!("Idle", "空闲"), base, new, |step| step.free_us));

    // A step table that came ready-made does not always add up.
    let rest: Measure = |step| step.span_us - step.compute_us - step.exposed_comm_us - step.free_us;
    let other = measured("other", text!("Unaccounted", "未归类"), base, new, rest);
    parts.extend((other.change_us.abs() >= ROUNDING_US).then_some(other));
    parts
}

fn kernel_part(change: &Change) -> Part {
    let label = Text { en: change.name.clone(), zh: change.name.clone() };
    let Change { base_us, new_us, change_us, .. } = *change;
    Part { kind: "kernel", label, base_us, new_us, change_us, noise_us: None }
}

fn measured(kind: &'static str, label: Text, base: &Totals, new: &Totals, measure: Measure) -> Part {
    let (base_us, new_us) = (mean(&base.steps, measure), mean(&new.steps, measure));
    Part {
        kind,
        label,
        base_us,
        new_us,
        change_us: new_us - base_us,
        noise_us: noise(&base.steps, &new.steps, measure),
    }
}

/// Over all ranks and steps, as the report's step time is.
fn mean(steps: &[StepTime], measure: Measure) -> f64 {
    let ranks: f64 = steps.iter().map(|step| step.ranks).sum();
    steps.iter().map(|step| measure(step) * step.ranks).sum::<f64>() / ranks
}

/// Half the 95% interval of the difference of two means, from the pooled variance of the steps. Ranks move in
/// lockstep, so a step is one sample however many ranks it has.
fn noise(base: &[StepTime], new: &[StepTime], measure: Measure) -> Option<f64> {
    let squares = |steps: &[StepTime]| {
        let mean = mean(steps, measure);
        steps.iter().map(|step| (measure(step) - mean).powi(2)).sum::<f64>()
    };
    let freedom = (base.len() + new.len()).checked_sub(2).filter(|&freedom| freedom > 0)?;
    let variance = (squares(base) + squares(new)) / freedom as f64;
    let t = STUDENT_T.get(freedom - 1).copied().unwrap_or(1.96 + 2.6 / freedom as f64);
    Some(t * (variance / base.len() as f64 + variance / new.len() as f64).sqrt())
}
