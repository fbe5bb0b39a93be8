use super::shared::memory::{self, Excess, MIN_BYTES};
use crate::analysis::Job;
use crate::model::{Finding, Pool, Rank, Severity, format_bytes, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

const MIN_SHARE: f64 = 0.2;
/// The modules under which the pools' own memory is listed.
const POOL_MODULES: [&str; 2] = ["APP", "GE"];

pub const RULE: Rule = Rule {
    id: "memory-outside-pool",
    name: || text!("Memory outside the pool", "内存池之外的占用"),
    test: || {
        format!(
            "The process holds at least {} beyond its pools, and that is at least {} of all that it holds. Always low.",
            format_bytes(MIN_BYTES),
            format_percent(MIN_SHARE)
        )
    },
    why: "The framework's own figures do not show this memory, yet tensors cannot use it.",
    example: "Twenty communication groups each hold their own HCCL buffers.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let measure = |rank: &Rank, pool: Pool| {
        Some(Excess { bytes: pool.outside_bytes? as f64, whole_bytes: rank.digest.device.memory.process_bytes? as f64 })
    };
    let matters = |excess: Excess| excess.bytes >= MIN_BYTES && excess.share() >= MIN_SHARE;
    let amount = text!("Held outside the pools", "内存池之外的占用");
    memory::judge(job, amount, measure, matters, describe).unwrap_or_else(|| Outcome::skipped(memory::no_memory()))
}

fn describe(job: &Job, rank: &Rank, _: Pool, excess: Excess) -> Finding {
    let (outside, process) = (format_bytes(excess.bytes), format_bytes(excess.whole_bytes));
    let modules = rank.digest.device.memory.components.iter().filter(|row| row.is_module);
    let mut modules = modules.map(|row| (&rank.strings[row.component], row.reserved_bytes.unwrap_or(0) as f64));
    let advice = match modules
        .find(|(name, _)| !POOL_MODULES.contains(name))
        .map(|(name, bytes)| (name, format_bytes(bytes)))
    {
        Some((name, size)) if name != "HCCL" => text!(
            "CANN's {name} module holds the most, {size}. The framework cannot reuse it, so leave that much room when you \
             size the batch or the KV cache.",
            "占用最多的是 CANN 的 {name} 模块（{size}）。框架无法复用这部分内存，设置 batch 或 KV Cache 大小时请为其留出余量。"
        ),
        Some((_, size)) => text!(
            "HCCL holds {size}, as each communication group has buffers of its own.",
            "HCCL 占用 {size}，每个通信域都有独立的缓冲区。"
        )
        .then(advice::actions(job, &[advice::SMALLER_HCCL_BUFFERS])),
        None => text!(
            "Communication buffers are the usual cause; npu_module_mem.csv would name the module.",
            "常见原因是通信缓冲区；补充 npu_module_mem.csv 可确定具体模块。"
        )
        .then(advice::actions(job, &[advice::SMALLER_HCCL_BUFFERS])),
    };
    Finding {
        title: text!(
            "{outside} of the process's {process} is outside the memory pool",
            "进程占用的 {process} 中，有 {outside} 在内存池之外"
        ),
        advice,
        ..memory::on_components(rank, Severity::Low)
    }
}
