//! Threshold verdicts on the parallel strategy, at the vendor's thresholds. Each dimension of a layout has its own.

mod data_parallel;
mod pipeline_stages;
mod sharding;

use super::{Outcome, Rule};
use crate::analysis::Job;
use crate::analysis::parallel::{Mode, Strategy};
use crate::analysis::transit::transit;
use crate::model::{Check, Dimension, Finding, Line, Severity, Status, StepPart, Text};
use crate::text;

pub const RULES: &[Rule] =
    &[sharding::MODEL_PARALLEL, data_parallel::RULE, sharding::PIPELINE_SHARDING, pipeline_stages::RULE];

/// The share of busy time above which exposed communication is too much.
const MAX_EXPOSED_SHARE: f64 = 0.1;

/// Runs `test` if the rule `applies` to the job's strategy, and otherwise says why it does not.
fn if_applies(job: &Job, applies: fn(Strategy) -> bool, test: impl FnOnce(Strategy) -> Option<Outcome>) -> Outcome {
    let Some(strategy) = job.strategy else {
        return Outcome::skipped(text!(
            "The capture records no parallel layout. In PyTorch, call prof.add_metadata_json(\"distributed_args\", …) \
             with the parallel sizes; in MindSpore graph mode, profile with parallel_strategy=True. Or state the layout.",
            "数据中没有并行策略信息。PyTorch 请调用 prof.add_metadata_json(\"distributed_args\", …) 写入各并行度；\
             MindSpore 图模式请设置 parallel_strategy=True。也可以手动填写并行策略。"
        ));
    };
    if !applies(strategy) {
        let actual = match strategy.mode {
            Mode::Single => text!("runs on one device", "为单卡运行"),
            Mode::Data => text!("is data parallel only", "仅使用数据并行"),
            Mode::Model if strategy.replicated => text!("is model and data parallel", "为模型并行加数据并行"),
            Mode::Model => text!("is model parallel", "为模型并行"),
            Mode::Pipeline if strategy.sharded => {
                text!("is a pipeline of sharded stages", "为流水线并行，且 stage 内有算子切分")
            }
            Mode::Pipeline => text!("is a pipeline whose operators are not sharded", "为流水线并行，且没有算子切分"),
        };
        return Outcome::skipped(text!(
            "Does not apply: the job {actual}.",
            "不适用：该任务{actual}。",
            actual = actual
        ));
    }
    test(strategy).unwrap_or_else(|| {
        Outcome::skipped(text!(
            "No step has both computation and this dimension's collectives. Capture whole steps with \
             profiler_level=Level1, and keep profiler_metadata.json.",
            "没有同时包含计算和该并行维度通信算子的 step。请使用 profiler_level=Level1 采集完整的 step，\
             并保留 profiler_metadata.json。"
        ))
    })
}

/// Concludes a finding whose measure is beyond its limit. The measure includes waiting, which no better split would
/// save, so the finding is about the transfers of `dimensions` alone, and is made only if they are `enough`.
fn about_transfers(job: &Job, dimensions: &[Dimension], enough: impl Fn(f64) -> bool, finding: Finding) -> Outcome {
    let mut lines: Vec<Line> = dimensions.iter().map(|&dimension| Line::Transfer(dimension)).collect();
    let transfer_ns = job.budget.job.of_lines(&lines);
    if job.is_split(dimensions) {
        let finding = Finding { lines, time_us: Some(transfer_ns / 1e3), ..finding };
        let outcome = Outcome::priced(job, transfer_ns.min(job.compute_to_hide_under_ns()), finding.clone());
        let exposed_ns = job.exposed_ns(dimensions);
        let matters = job.step_ns.is_some_and(|step_ns| Severity::of_share(exposed_ns / step_ns).is_some());
        let is_waiting = matters && transfer_ns < exposed_ns / 2.0;
        return match outcome.findings.is_empty() || !enough(transfer_ns) {
            true if is_waiting => {
                without_finding(finding, text!("most of that is waiting for late ranks", "其中大部分是在等待其他 Rank"))
            }
            _ => outcome,
        };
    }
    let unsplit_ns = (job.exposed_ns(dimensions) - transfer_ns).max(0.0);
    let moving =
        transit(job, dimensions).filter(|transit| transit.is_measured() && transit.is_mostly_transfer(unsplit_ns));
    let Some(ns) = moving.map(|moving| transfer_ns + unsplit_ns - moving.waiting_ns()).filter(|&ns| enough(ns)) else {
        return without_finding(finding, may_be_waiting());
    };
    lines.push(Line::Communication);
    let caveat = text!(
        "Not all ranks were captured, but the transit times show that most of it is transfer.",
        "虽然没有采集全部 Rank，但传输耗时表明其中大部分是传输。"
    );
    Outcome::unpriced(job, ns, Finding { lines, confirmed: false, advice: caveat.then(finding.advice), ..finding })
}

fn may_be_waiting() -> Text {
    text!("that may be waiting for ranks that were not captured", "这可能是在等待未采集的 Rank")
}

/// A check that is beyond the vendor's limit, `but` for a cause that is not its own.
fn without_finding(Finding { variant, figures, title, .. }: Finding, but: Text) -> Outcome {
    let reason = text!("{title}, but {but}.", "{title}，但{but}。", title = title, but = but);
    Outcome {
        check: Check { status: Status::Fired, variant, figures, reason, ..Check::default() },
        lies_in: Line::of_parts(&[StepPart::Waiting, StepPart::Communication]),
        ..Outcome::default()
    }
}

/// Per rank, the sum of each of `columns` and the ratio that the verdict rests on.
fn evidence(columns: &[&str], ratio: &str) -> String {
    let sums: String = columns.iter().map(|column| format!("ROUND(SUM({column}), 1) AS total_{column}, ")).collect();
    format!("SELECT rank, {sums}\n  {ratio}\nFROM parallel_steps GROUP BY rank ORDER BY rank")
}

/// The same for a mixed layout, whose dimensions only the groups' roles tell apart.
const BY_ROLE: &str = "SELECT g.role, c.op_type, COUNT(*) AS calls, ROUND(SUM(c.dur_us) / 1000, 2) AS total_ms,\n  \
    ROUND(SUM(c.transfer_us) / 1000, 2) AS transfer_ms\nFROM collectives c\n\
    LEFT JOIN comm_groups g ON g.rank = c.rank AND g.group_id = c.group_id\nGROUP BY g.role, c.op_type\nORDER BY total_ms DESC";
