use super::shared::memory::{self, Excess, MIN_BYTES};
use crate::analysis::Job;
use crate::model::{Finding, Pool, Rank, Severity, format_bytes, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

const MIN_SHARE: f64 = 0.25;

pub const RULE: Rule = Rule {
    id: "memory-fragmentation",
    name: || text!("Memory fragmentation", "内存碎片"),
    test: || {
        format!(
            "The pool's reserved peak exceeds its allocated peak by at least {} and {} of the reserved peak. Low; medium if \
             the pool still grew during the capture.",
            format_bytes(MIN_BYTES),
            format_percent(MIN_SHARE)
        )
    },
    why: "Memory that the pool holds in pieces too small to reuse is lost to tensors.",
    example: "Tensors peak at 40 GB while the pool has reserved 58.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let measure = |_: &Rank, pool: Pool| {
        let whole_bytes = pool.peak_reserved_bytes? as f64;
        Some(Excess { bytes: (whole_bytes - pool.peak_allocated_bytes as f64).max(0.0), whole_bytes })
    };
    let matters = |excess: Excess| excess.bytes >= MIN_BYTES && excess.share() >= MIN_SHARE;
    let amount = text!("Reserved beyond the allocated peak", "预留量超出分配峰值的部分");
    memory::judge(job, amount, measure, matters, describe).unwrap_or_else(|| Outcome::skipped(memory::no_memory()))
}

fn describe(job: &Job, rank: &Rank, pool: Pool, excess: Excess) -> Finding {
    let (unused, reserved) = (format_bytes(excess.bytes), format_bytes(excess.whole_bytes));
    let advice = if rank.digest.device.switches.expandable_segments {
        text!(
            "expandable_segments is already on, so the rest is likely left from an earlier peak or held for other streams.",
            "已开启 expandable_segments，多出的部分很可能来自更早的峰值或被其他流占用。"
        )
        .then(advice::actions(job, &[advice::RELEASE_CACHE_ONCE, advice::RECORD_SNAPSHOT]))
    } else {
        text!(
            "Free blocks of the wrong sizes cannot be joined, so the job can run out of memory with room to spare.",
            "大小不合适的空闲块无法合并，任务可能在仍有余量时 OOM。"
        )
        .then(advice::actions(job, &[advice::EXPANDABLE_SEGMENTS, advice::PAD_TO_FIXED_SHAPES]))
    };
    Finding {
        title: text!(
            "{unused} of the pool's {reserved} stays unused even at the peak",
            "内存池预留的 {reserved} 中，有 {unused} 在峰值时也未被使用"
        ),
        advice,
        ..memory::on_components(rank, if pool.reserved_growth_bytes > 0 { Severity::Medium } else { Severity::Low })
    }
}
