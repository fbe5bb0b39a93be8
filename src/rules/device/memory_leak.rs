use itertools::Itertools;

use super::shared::memory::{self, Excess};
use crate::analysis::Job;
use crate::analysis::stats;
use crate::model::{Finding, Pool, Rank, Severity, Text, format_bytes, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

const MIN_STEPS: usize = 3;
const MIN_RISE_BYTES: f64 = 1e6;
/// Shares of the peak, per step.
const MIN_SHARE: f64 = 0.001;
const URGENT_SHARE: f64 = 0.01;

pub const RULE: Rule = Rule {
    id: "memory-leak",
    name: || text!("Memory leaks", "内存泄漏"),
    test: || {
        format!(
            "Over at least {MIN_STEPS} steps, the least that tensors hold in a step never falls, rises in most steps, and the \
             median rise is at least {} and {} of the peak. Medium; high from {} of the peak a step.",
            format_bytes(MIN_RISE_BYTES),
            format_percent(MIN_SHARE),
            format_percent(URGENT_SHARE)
        )
    },
    why: "Memory that grows with each step ends the job, often hours later.",
    example: "`losses.append(loss)` keeps each step's graph alive.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let matters = |excess: Excess| excess.bytes >= MIN_RISE_BYTES && excess.share() >= MIN_SHARE;
    let amount = text!("Steady growth per step", "每个 step 的持续增长量");
    memory::judge(job, amount, measure, matters, describe).unwrap_or_else(|| Outcome::skipped(missing()))
}

/// A single rise, such as the optimiser's state in the first step, is not growth.
fn measure(rank: &Rank, pool: Pool) -> Option<Excess> {
    let floors = &rank.digest.device.memory.steps.floor_bytes;
    let rises = floors.iter().tuple_windows().map(|(&before, &after)| after as f64 - before as f64).collect_vec();
    let rising = rises.iter().copied().filter(|&rise| rise > 0.0);
    let steady = rises.iter().all(|&rise| rise >= 0.0) && rising.count() * 2 > rises.len();
    let bytes = stats::median(rises).filter(|_| steady).unwrap_or(0.0);
    (floors.len() >= MIN_STEPS).then_some(Excess { bytes, whole_bytes: pool.peak_allocated_bytes as f64 })
}

fn missing() -> Text {
    text!(
        "A leak shows only over several steps. Capture at least {MIN_STEPS} with profile_memory=True.",
        "内存泄漏需要多个 step 才能看出。请设置 profile_memory=True 并至少采集 {MIN_STEPS} 个 step。"
    )
}

fn describe(job: &Job, rank: &Rank, _: Pool, excess: Excess) -> Finding {
    let rise = format_bytes(excess.bytes);
    Finding {
        severity: if excess.share() >= URGENT_SHARE { Severity::High } else { Severity::Medium },
        title: text!("Allocated memory grows by {rise} with every step", "已分配内存每个 step 增长 {rise}"),
        advice: text!(
            "Unless this is a KV cache filling up, the job will run out of memory.",
            "若不是 KV Cache 的正常增长，任务最终会 OOM。"
        )
        .then(advice::actions(job, &[advice::RELEASE_KEPT_TENSORS, advice::RECORD_SNAPSHOT])),
        evidence: format!(
            "SELECT rank, step, floor_mb, peak_mb, reserved_mb\nFROM memory_steps\nWHERE rank = {}\nORDER BY step",
            rank.id
        ),
        ..Finding::default()
    }
}
