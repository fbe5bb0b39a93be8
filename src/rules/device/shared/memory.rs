//! The common parts of the findings about memory. They have no price in time.

use crate::analysis::Job;
use crate::model::{Finding, Pool, Rank, Severity, Text, figures, format_bytes};
use crate::rules::Outcome;
use crate::text;

/// Less memory than this is not worth a change, on devices that have 32 to 64 GB.
pub const MIN_BYTES: f64 = 2e9;

/// The memory that one fault takes on one rank.
#[derive(Clone, Copy)]
pub struct Excess {
    pub bytes: f64,
    /// What it is a part of.
    pub whole_bytes: f64,
}

impl Excess {
    pub fn share(self) -> f64 {
        if self.whole_bytes > 0.0 { self.bytes / self.whole_bytes } else { 0.0 }
    }
}

pub fn no_memory() -> Text {
    text!(
        "There are no memory records. Capture with profile_memory=True.",
        "没有内存数据。请设置 profile_memory=True 后采集。"
    )
}

/// One finding for all ranks whose excess `matters`, described from the worst of them. `amount` names the excess.
pub fn judge(
    job: &Job,
    amount: Text,
    measure: impl Fn(&Rank, Pool) -> Option<Excess>,
    matters: impl Fn(Excess) -> bool,
    describe: impl FnOnce(&Job, &Rank, Pool, Excess) -> Finding,
) -> Option<Outcome> {
    let measured = job.ranks.iter().filter_map(|rank| {
        let pool = rank.digest.device.memory.pool?;
        Some((rank, pool, measure(rank, pool)?))
    });
    let measured: Vec<_> = measured.collect();
    let order = |excess: Excess| (matters(excess), excess.bytes as i64);
    let &(worst, pool, excess) = measured.iter().rev().max_by_key(|&&(_, _, excess)| order(excess))?;
    let figures = figures([
        ("excess_bytes", excess.bytes),
        ("excess_ratio", excess.share()),
        ("peak_bytes", pool.peak_allocated_bytes as f64),
    ]);
    if !matters(excess) {
        let size = format_bytes(excess.bytes);
        return Some(Outcome::passed(
            text!("{amount}: at most {size}.", "{amount}：最多 {size}。", amount = amount),
            figures,
        ));
    }
    let ranks = measured.iter().filter(|&&(_, _, excess)| matters(excess)).map(|(rank, ..)| rank.id).collect();
    Some(Outcome::fired(Finding { ranks, figures, ..describe(job, worst, pool, excess) }))
}

/// A finding whose evidence is the peaks of a rank's components.
pub fn on_components(rank: &Rank, severity: Severity) -> Finding {
    let evidence = format!(
        "SELECT rank, component, is_module, allocated_mb, reserved_mb\nFROM memory_components\nWHERE rank = {}\n\
         ORDER BY is_module, reserved_mb DESC",
        rank.id
    );
    Finding { severity, evidence, ..Finding::default() }
}
