use super::{replayed_if_whole, without_peers, without_pipeline};
use crate::analysis::Job;
use crate::model::{Finding, Line, WaitCause, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

/// Every pipeline has a bubble; one below this share of the step is well tuned.
const MIN_SHARE: f64 = 0.1;

pub const RULE: Rule = Rule {
    id: "pipeline-bubble",
    name: || text!("Pipeline bubble", "流水线空泡"),
    test: || {
        format!(
            "In a replay with all stages and ranks made equal, even the busiest rank waits for {} of the step. That \
             waiting is the cost, so it is the most that a better schedule can save.",
            format_percent(MIN_SHARE)
        )
    },
    why: "Later stages have nothing to do while the pipeline fills, and earlier ones while it drains.",
    example: "With 4 stages and 4 micro-batches, each stage waits for 3 of every 7 time slots.",
    nature: Nature::Cause,
    run,
};

/// The bubble, and its share of the step.
fn bubble(job: &Job) -> Option<(f64, f64)> {
    let ns = job.cluster.diagnosis.bubble_ns?;
    Some((ns, ns / job.cluster.step_ns?))
}

fn run(job: &Job) -> Outcome {
    let Some((ns, share)) = bubble(job) else { return without_peers(job).unwrap_or_else(without_pipeline) };
    let (mut figures, percent) = (figures([("bubble_ratio", share)]), format_percent(share));
    if share < MIN_SHARE {
        return Outcome::passed(
            text!("The bubble is {percent} of the step.", "空泡占 step 耗时的 {percent}。"),
            figures,
        );
    }
    let counts = job.ranks.iter().flat_map(|rank| &rank.digest.structure.model_steps.micro_batches).flatten();
    figures.extend(counts.min().map(|&count| ("micro_batches".into(), count.into())));
    let finding = Finding {
        figures,
        title: text!(
            "Filling and draining the pipeline takes {percent} of the step, even with equal stages",
            "即使各 stage 均衡，流水线的填充与排空仍占 step 耗时的 {percent}"
        ),
        advice: advice::actions(job, &[advice::MORE_MICRO_BATCHES, advice::INTERLEAVE_STAGES, advice::FEWER_STAGES]),
        evidence: "SELECT r.stage, c.op_type, COUNT(*) AS calls, ROUND(SUM(c.wait_us) / 1000, 2) AS wait_ms,\n  \
                   ROUND(MAX(c.wait_us) / 1000, 2) AS longest_wait_ms\n\
                   FROM collectives c JOIN ranks r ON r.rank = c.rank\nGROUP BY r.stage, c.op_type\nORDER BY wait_ms DESC"
            .into(),
        lines: vec![Line::Waiting(WaitCause::PipelineBubble)],
        ..Finding::default()
    };
    replayed_if_whole(job, ns, MIN_SHARE, finding)
}
