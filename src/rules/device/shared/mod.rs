//! What the device rules have in common.

pub mod idle;
pub mod kernels;
pub mod memory;
pub mod price;

use crate::model::{Focus, Ns, Rank};

fn focus(rank: &Rank, start_ns: Ns, dur_ns: Ns) -> Focus {
    Focus { ranks: vec![rank.id], start_ns, end_ns: start_ns.saturating_add(dur_ns) }
}
