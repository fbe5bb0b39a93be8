//! What the device rules have in common.

pub mod idle;
pub mod kernels;
pub mod memory;
pub mod price;
pub mod totals;

use crate::analysis::Job;
use crate::model::{Focus, Ns, Rank};
use crate::rules::Outcome;
use crate::text;

/// For rules about what only Ascend's cores, counters or software have.
pub fn on_ascend(job: &Job, run: impl FnOnce() -> Outcome) -> Outcome {
    if job.ranks.iter().any(|rank| rank.meta.is_gpu()) {
        return Outcome::skipped(text!("This check is for Ascend devices.", "此项检查仅适用于昇腾设备。"));
    }
    run()
}

fn focus(rank: &Rank, start_ns: Ns, dur_ns: Ns) -> Focus {
    Focus { ranks: vec![rank.id], start_ns, end_ns: start_ns.saturating_add(dur_ns) }
}
