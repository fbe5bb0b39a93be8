//! Rules that compare ranks with each other.

mod byte_alignment;
mod collective_stall;
mod dpu_peers;
mod expert_imbalance;
mod host_jitter;
mod load_imbalance;
mod pipeline_bubble;
mod rare_stall;
mod slow_link;
mod slow_rank;
mod stage_imbalance;
mod tensor_across_hosts;
mod wording;

use super::{Outcome, Rule, advice};
use crate::analysis::Job;
use crate::model::{Finding, Severity, Text, format_percent};
use crate::text;

pub const RULES: &[Rule] = &[
    slow_rank::RULE,
    stage_imbalance::RULE,
    load_imbalance::RULE,
    expert_imbalance::RULE,
    host_jitter::RULE,
    rare_stall::RULE,
    pipeline_bubble::RULE,
    slow_link::RULE,
    collective_stall::RULE,
    tensor_across_hosts::RULE,
    byte_alignment::RULE,
];

/// Prices a finding by the replay, or passes if its cost is below `min_share` of the sound step. If the replay is too far
/// from the record, the finding stands without a figure.
fn replayed(job: &Job, cost_ns: f64, min_share: f64, mut finding: Finding) -> Outcome {
    let Some(step_ns) = job.cluster.step_ns else { return Outcome::priced(job, cost_ns, finding) };
    let share = (cost_ns / step_ns).clamp(0.0, 1.0);
    let forecast = job.cluster.diagnosis.forecast.as_ref();
    let doubt = forecast.filter(|forecast| !forecast.is_trusted());
    let cost_us = doubt.is_none().then_some(share * step_ns / 1e3);
    finding.figures.extend(forecast.map(|forecast| ("model_error_ratio".into(), forecast.error_ratio)));
    let Some(severity) =
        Severity::of_share(share).filter(|_| cost_ns >= min_share * job.cluster.sound_step_ns().unwrap_or(step_ns))
    else {
        finding.figures.extend(cost_us.map(|cost_us| ("cost_us".into(), cost_us)));
        let share = format_percent(share);
        let reason = text!(
            "{title}. Putting this right would save only {share} of the step.",
            "{title}。但消除此项只能节省 step 耗时的 {share}。",
            title = finding.title
        );
        return Outcome::passed(reason, finding.figures);
    };
    let advice = doubt.map(|forecast| forecast.note.clone()).into_iter().fold(finding.advice, Text::then);
    let time_us = Some(share * step_ns / 1e3);
    Outcome::fired(Finding { severity, time_us, cost_us, advice, ..finding })
}

/// The same for a change to the whole job, which ranks that were not captured may leave without any effect.
fn replayed_if_whole(job: &Job, cost_ns: f64, min_share: f64, finding: Finding) -> Outcome {
    let mut outcome = replayed(job, cost_ns, min_share, finding);
    if !job.cluster.diagnosis.all_complete {
        outcome.findings.iter_mut().for_each(|finding| finding.cost_us = None);
    }
    outcome
}

/// Why ranks cannot be compared, if they cannot.
fn without_peers(job: &Job) -> Option<Outcome> {
    let cluster = &job.cluster;
    let reason = if cluster.diagnosis.comparable_ranks > 0 {
        return None;
    } else if cluster.groups.is_empty() && job.ranks.iter().all(|rank| rank.joined.fused.is_empty()) {
        text!("No collectives were captured.", "没有采集到通信算子。")
    } else {
        text!(
            "No communication group is known to have all its members here over the same steps, so waiting cannot be \
             traced to a rank. If all ranks are here, state the job's size.",
            "无法确认任何通信域的全部成员在相同 step 内被采集，因此不能把等待归因到某个 Rank。若已包含全部 Rank，请手动填写\
             任务的卡数。"
        )
    };
    Some(Outcome::skipped(reason.then(advice::actions(job, &[advice::CAPTURE_ALL_RANKS]))))
}

fn without_pipeline() -> Outcome {
    Outcome::skipped(text!(
        "No pipeline was found. For a pipeline job, capture every stage with profiler_level=Level1, and keep \
         step_trace_time.csv.",
        "没有发现流水线并行。若任务使用了流水线，请用 profiler_level=Level1 采集每个 stage，并保留 step_trace_time.csv。"
    ))
}
