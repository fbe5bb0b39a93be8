use super::{MAX_EXPOSED_SHARE, evidence, if_applies, may_be_waiting, without_finding};
use crate::analysis::Job;
use crate::analysis::parallel::{BUSY, Measure, Mode, mean_per_step, mean_ratio, per_step};
use crate::analysis::stats::ratio;
use crate::model::{Dimension, Finding, Line, StepPart, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

/// How far a rank's stage time may lie from the mean.
const MAX_STAGE_SPREAD: f64 = 0.2;

pub const RULE: Rule = Rule {
    id: "pipeline-stages",
    name: || text!("Pipeline stage split", "流水线 stage 划分"),
    test: || {
        format!(
            "In a pipeline job, exposed traffic between stages (in graph mode, `Receive` alone) is over {} of computation plus exposed \
             communication, as a mean over ranks; or a rank's step time without exposed communication lies more than {} \
             from the mean. The time at stake is the waiting, or the longest stage's excess over the mean. It has no \
             saving: `pipeline-bubble` and `stage-imbalance` estimate those.",
            format_percent(MAX_EXPOSED_SHARE),
            format_percent(MAX_STAGE_SPREAD)
        )
    },
    why: "A stage that waits for its neighbour does no work.",
    example: "The first stage spends 30% of its time in `Receive`.",
    nature: Nature::Threshold,
    run,
};

const RECEIVE: Measure = |row| row.receive_ns;
const STAGE: Measure = |row| Some(row.stage_ns);

fn run(job: &Job) -> Outcome {
    if_applies(
        job,
        |strategy| strategy.mode == Mode::Pipeline,
        |_| {
            let receive = mean_ratio(&job.ranks, RECEIVE, BUSY)?;
            let mean_stage = mean_per_step(&job.ranks, STAGE);
            let excesses = job.ranks.iter().filter_map(|rank| Some((rank.id, per_step(rank, STAGE)? - mean_stage)));
            let excesses: Vec<(u32, f64)> = excesses.collect();
            let spread = ratio(excesses.iter().map(|(_, excess)| excess.abs()).fold(0.0, f64::max), mean_stage)?;

            let figures = figures([("receive_ratio", receive), ("stage_spread_ratio", spread)]);
            let (share, apart) = (format_percent(receive), format_percent(spread));
            let (title, time_ns) = if receive > MAX_EXPOSED_SHARE {
                let title = text!(
                    "Pipeline stages wait for each other for {share} of busy time",
                    "流水线各 stage 相互等待的时间占设备忙碌时间的 {share}"
                );
                (title, mean_per_step(&job.ranks, RECEIVE))
            } else if spread > MAX_STAGE_SPREAD {
                let title =
                    text!("Stage times lie up to {apart} from their mean", "各 stage 耗时与均值最多相差 {apart}");
                (title, excesses.iter().map(|&(_, excess)| excess).fold(0.0, f64::max))
            } else {
                let reason = text!(
                    "The stages are even: they wait for {share} of busy time and lie within {apart} of their mean.",
                    "stage 划分均衡：等待占设备忙碌时间的 {share}，耗时与均值相差不超过 {apart}。"
                );
                return Some(Outcome::passed(reason, figures));
            };
            let finding = Finding {
                ranks: excesses.iter().filter(|&&(_, excess)| excess >= 0.0).map(|&(rank, _)| rank).collect(),
                figures,
                title,
                advice: advice::actions(
                    job,
                    &[advice::MOVE_LAYERS, advice::MORE_MICRO_BATCHES, advice::INTERLEAVE_STAGES],
                ),
                evidence: evidence(
                    &["computation_us", "stage_us", "receive_us"],
                    "ROUND(SUM(receive_us) / SUM(pure_comm_us + computation_us), 3) AS receive_ratio",
                ),
                lines: [Line::of_parts(&[StepPart::Waiting]), vec![Line::Transfer(Dimension::Pipeline)]].concat(),
                ..Finding::default()
            };
            Some(match job.is_split(&[Dimension::Pipeline]) {
                true => Outcome::unpriced(job, time_ns, finding),
                false => without_finding(finding, may_be_waiting()),
            })
        },
    )
}
