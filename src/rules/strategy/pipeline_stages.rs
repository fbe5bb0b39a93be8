use super::{EXPOSED_LIMIT, evidence, in_mode, is_mindspore};
use crate::analysis::Job;
use crate::analysis::parallel::{BUSY, Measure, Mode, mean_per_step, mean_ratio, per_step};
use crate::analysis::stats::ratio;
use crate::model::{Finding, Line, StepPart, figures, format_percent};
use crate::rules::{Nature, Outcome, Rule};
use crate::text;

/// How far a rank's stage time may lie from the mean.
const STAGE_TOLERANCE: f64 = 0.2;

pub const RULE: Rule = Rule {
    id: "pipeline-stages",
    name: || text!("Pipeline stage split", "流水线 stage 划分"),
    test: || {
        format!(
            "In a pipeline job, exposed traffic between stages (in graph mode, `Receive` alone) is over {} of computation plus exposed \
             communication, as a mean over ranks; or a rank's step time without exposed communication lies more than {} \
             from the mean. The cost is the waiting, or the longest stage's excess over the mean.",
            format_percent(EXPOSED_LIMIT),
            format_percent(STAGE_TOLERANCE)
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
    in_mode(job, Mode::Pipeline, |strategy| {
        let receive = mean_ratio(&job.ranks, RECEIVE, BUSY)?;
        let mean_stage = mean_per_step(&job.ranks, STAGE);
        let excesses = job.ranks.iter().filter_map(|rank| Some((rank.id, per_step(rank, STAGE)? - mean_stage)));
        let excesses: Vec<(u32, f64)> = excesses.collect();
        let spread = ratio(excesses.iter().map(|(_, excess)| excess.abs()).fold(0.0, f64::max), mean_stage)?;

        let figures = figures([("receive_ratio", receive), ("stage_spread_ratio", spread)]);
        let (share, apart) = (format_percent(receive), format_percent(spread));
        let (title, cost_ns) = if receive > EXPOSED_LIMIT {
            let title = text!(
                "Pipeline stages wait for each other for {share} of busy time",
                "流水线各 stage 相互等待的时间占设备忙碌时间的 {share}"
            );
            (title, mean_per_step(&job.ranks, RECEIVE))
        } else if spread > STAGE_TOLERANCE {
            let title = text!("Stage times lie up to {apart} from their mean", "各 stage 耗时与均值最多相差 {apart}");
            (title, excesses.iter().map(|&(_, excess)| excess).fold(0.0, f64::max))
        } else {
            let reason = text!(
                "The stages are even: they wait for {share} of busy time and lie within {apart} of their mean.",
                "stage 划分均衡：等待占设备忙碌时间的 {share}，耗时与均值相差不超过 {apart}。"
            );
            return Some(Outcome::passed(reason, figures));
        };
        let advice = if is_mindspore(job, strategy) {
            text!(
                "Move layers off the longest stage by changing each cell's pipeline_stage, and raise micro_size so that \
                 the pipeline spends less of the step filling and draining. If memory allows, lower pipeline_stages.",
                "调整各 Cell 的 pipeline_stage，把层从耗时最长的 stage 移走；增大 micro_size 以缩小流水线空泡。\
                 显存允许时可减少 pipeline_stages。"
            )
        } else {
            text!(
                "Give the longest stage fewer layers (--num-layer-list, or --decoder-first-pipeline-num-layers and \
                 --decoder-last-pipeline-num-layers). Shrink the bubble with more micro-batches per step \
                 (--global-batch-size) or with --num-layers-per-virtual-pipeline-stage.",
                "减少耗时最长 stage 的层数（--num-layer-list，或 --decoder-first-pipeline-num-layers 与 \
                 --decoder-last-pipeline-num-layers）。增加每个 step 的 micro-batch 数（--global-batch-size）或设置 \
                 --num-layers-per-virtual-pipeline-stage 以缩小空泡。"
            )
        };
        let finding = Finding {
            ranks: excesses.iter().filter(|&&(_, excess)| excess >= 0.0).map(|&(rank, _)| rank).collect(),
            figures,
            title,
            advice,
            evidence: evidence(
                &["computation_us", "stage_us", "receive_us"],
                "ROUND(SUM(receive_us) / SUM(pure_comm_us + computation_us), 3) AS receive_ratio",
            ),
            lines: Line::of_parts(&[StepPart::Waiting, StepPart::Communication]),
            ..Finding::default()
        };
        Some(Outcome::priced(job, cost_ns, finding))
    })
}
