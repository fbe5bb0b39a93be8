use super::shared::memory::{self, Excess, MIN_BYTES};
use crate::analysis::Job;
use crate::model::{Finding, Focus, Ns, Pool, Rank, Severity, Text, format_bytes, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

const MIN_SHARE: f64 = 0.2;
/// How much of the timeline is shown on either side of the peak.
const AROUND_PEAK_NS: Ns = 1_000_000;

pub const RULE: Rule = Rule {
    id: "memory-spike",
    name: || text!("Memory spikes", "内存尖峰"),
    test: || {
        format!(
            "The allocated peak stands at least {} and {} of itself above the level that holds for nine tenths of the \
             time and of the samples. Always low.",
            format_bytes(MIN_BYTES),
            format_percent(MIN_SHARE)
        )
    },
    why: "The peak decides what fits, however briefly it lasts.",
    example: "The logits and their float32 copy add 12 GB for a few milliseconds.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let measure = |_: &Rank, pool: Pool| {
        let whole_bytes = pool.peak_allocated_bytes as f64;
        Some(Excess { bytes: whole_bytes - pool.usual_allocated_bytes as f64, whole_bytes })
    };
    let matters = |excess: Excess| excess.bytes >= MIN_BYTES && excess.share() >= MIN_SHARE;
    let amount = text!("The peak above the usual level", "峰值高出常态的部分");
    memory::judge(job, amount, measure, matters, describe).unwrap_or_else(|| Outcome::skipped(memory::no_memory()))
}

fn describe(job: &Job, rank: &Rank, pool: Pool, excess: Excess) -> Finding {
    let (spike, peak) = (format_bytes(excess.bytes), format_bytes(excess.whole_bytes));
    let owners = &rank.digest.device.memory.owners;
    let largest = owners.iter().find(|owner| !owner.name.is_none()).map(|owner| {
        let (name, size) = (&rank.strings[owner.name], format_bytes(owner.bytes as f64));
        text!(
            "Of the operators, {name} holds the most at that moment, {size}.",
            "峰值时刻占用最多的算子是 {name}（{size}）。"
        )
    });
    let remedy = text!("This matters if memory limits the batch size.", "若显存限制了 batch size，则值得处理。")
        .then(advice::actions(job, &[advice::SHRINK_PEAK_OPERATORS]));
    let mut finding = memory::on_components(rank, Severity::Low);
    if !owners.is_empty() {
        finding.evidence = format!(
            "SELECT rank, name, allocations, size_mb\nFROM memory_owners\nWHERE rank = {}\nORDER BY size_mb DESC",
            rank.id
        );
    }
    let (start_ns, end_ns) = (pool.peak_ns.saturating_sub(AROUND_PEAK_NS), pool.peak_ns.saturating_add(AROUND_PEAK_NS));
    Finding {
        title: text!(
            "A brief spike adds {spike} to the memory peak of {peak}",
            "短暂的尖峰使内存峰值增加了 {spike}，达到 {peak}"
        ),
        advice: largest.into_iter().chain([remedy]).reduce(Text::then).unwrap_or_default(),
        focus: Some(Focus { ranks: vec![rank.id], start_ns, end_ns }),
        ..finding
    }
}
