//! Threshold verdicts on the parallel strategy, at the vendor's thresholds.

mod data_parallel;
mod model_parallel;
mod pipeline_sharding;
mod pipeline_stages;

use super::{Outcome, Rule};
use crate::analysis::Job;
use crate::analysis::parallel::{Measure, Mode, Strategy, mean_collective_wait, mean_per_step};
use crate::model::{Finding, Framework, Line, StepPart, Text};
use crate::text;

pub const RULES: &[Rule] = &[model_parallel::RULE, data_parallel::RULE, pipeline_sharding::RULE, pipeline_stages::RULE];

/// The share of busy time above which exposed communication is too much.
const EXPOSED_LIMIT: f64 = 0.1;

/// Runs `test` if the job is split in this `mode`, and otherwise says why the check does not apply.
fn in_mode(job: &Job, mode: Mode, test: impl FnOnce(Strategy) -> Option<Outcome>) -> Outcome {
    let Some(strategy) = job.strategy else {
        return Outcome::skipped(text!(
            "The capture records no parallel layout. In PyTorch, call prof.add_metadata_json(\"distributed_args\", …) \
             with the parallel sizes; in MindSpore graph mode, profile with parallel_strategy=True.",
            "数据中没有并行策略信息。PyTorch 请调用 prof.add_metadata_json(\"distributed_args\", …) 写入各并行度；\
             MindSpore 图模式请设置 parallel_strategy=True。"
        ));
    };
    if strategy.mode != mode {
        let actual = match strategy.mode {
            Mode::Single => text!("runs on one device", "为单卡运行"),
            Mode::Data => text!("is data parallel", "为数据并行"),
            Mode::Model => text!("is model parallel", "为模型并行"),
            Mode::Pipeline => text!("is pipeline parallel", "为流水线并行"),
        };
        return Outcome::skipped(text!(
            "Does not apply: the job {actual}.",
            "不适用：该任务{actual}。",
            actual = actual
        ));
    }
    test(strategy).unwrap_or_else(|| {
        Outcome::skipped(text!(
            "No step has both computation and communication operators. Capture whole steps with profiler_level=Level1.",
            "没有同时包含计算和通信算子的 step。请使用 profiler_level=Level1 采集完整的 step。"
        ))
    })
}

/// Prices `finding` by the exposed time that a better split could save, which leaves out waiting for late ranks. If
/// that waiting is all there is, the check stays fired at its threshold but makes no finding.
fn priced_without_waiting(job: &Job, exposed: Measure, finding: Finding) -> Outcome {
    let exposed_ns = mean_per_step(&job.ranks, exposed);
    let finding = Finding { lines: Line::of_parts(&[StepPart::Transfer, StepPart::Communication]), ..finding };
    let mut at_threshold = Outcome::priced(job, exposed_ns, finding.clone());
    let saving = Outcome::priced(job, exposed_ns - mean_collective_wait(&job.ranks), finding);
    if at_threshold.findings.is_empty() || !saving.findings.is_empty() {
        return saving;
    }
    at_threshold.findings.clear();
    at_threshold.check.reason = text!(
        "{title}, but nearly all of that is waiting for late ranks.",
        "{title}，但其中几乎都是在等待其他 Rank。",
        title = at_threshold.check.reason
    );
    at_threshold
}

/// Whether advice should name MindSpore's settings rather than Megatron's.
fn is_mindspore(job: &Job, strategy: Strategy) -> bool {
    strategy.graph_mode || job.ranks.iter().any(|rank| rank.meta.framework == Some(Framework::MindSpore))
}

fn sharding_advice(job: &Job, strategy: Strategy) -> Text {
    if strategy.automatic {
        text!(
            "The automatic search chose a sharding that keeps redistributing tensors. In set_auto_parallel_context, \
             turn on enable_alltoall, then try another search_mode. If the share stays high, switch to \
             semi_auto_parallel and shard the largest operators by hand.",
            "自动搜索出的切分策略带来了大量张量重排。请在 set_auto_parallel_context 中开启 enable_alltoall，再尝试其他 \
             search_mode；若占比仍高，改用 semi_auto_parallel 并手动切分最大的算子。"
        )
    } else if is_mindspore(job, strategy) {
        text!(
            "Give neighbouring operators matching shard() strategies, so that fewer tensors are redistributed between \
             them, and turn on enable_alltoall in set_auto_parallel_context.",
            "让相邻算子使用一致的 shard() 策略以减少张量重排，并在 set_auto_parallel_context 中开启 enable_alltoall。"
        )
    } else {
        text!(
            "Lower --tensor-model-parallel-size or --expert-model-parallel-size as far as memory allows, and keep those \
             groups inside one host. Hide what remains under computation: --sequence-parallel with MindSpeed's \
             --use-ascend-mc2 or --use-ascend-coc, and --moe-alltoall-overlap-comm for experts.",
            "在显存允许的范围内降低 --tensor-model-parallel-size 或 --expert-model-parallel-size，并让这些通信域留在单机内。\
             其余通信可用计算掩盖：--sequence-parallel 配合 MindSpeed 的 --use-ascend-mc2 或 --use-ascend-coc，\
             专家并行可用 --moe-alltoall-overlap-comm。"
        )
    }
}

/// Per rank, the sum of each of `columns` and the ratio that the verdict rests on.
fn evidence(columns: &[&str], ratio: &str) -> String {
    let sums: String = columns.iter().map(|column| format!("ROUND(SUM({column}), 1) AS total_{column}, ")).collect();
    format!("SELECT rank, {sums}\n  {ratio}\nFROM parallel_steps GROUP BY rank ORDER BY rank")
}
