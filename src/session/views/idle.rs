//! Idle time by cause, for the Operators view.

use serde::{Deserialize, Serialize};

use super::micros;
use crate::Session;
use crate::model::{IdleCause, Text};

/// The part of a step's idle time that has one cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
pub struct IdleShare {
    pub cause: IdleCause,
    pub label: Text,
    /// The mean per step.
    pub idle_us: f64,
}

impl Session {
    /// The idle time of a rank, or the mean of all ranks, by falling size. It adds up to the mean `free_us`.
    pub fn idle_split(&self, rank: Option<u32>) -> Vec<IdleShare> {
        let ranks = self.scoped_job().ranks.iter().filter(|each| rank.is_none_or(|id| id == each.id));
        let steps: usize = ranks.clone().map(|rank| rank.steps.len()).sum();
        let share = |&cause: &IdleCause| {
            let rows = ranks.clone().flat_map(|rank| rank.digest.device.idle.iter());
            let total: f64 = rows.filter(|row| row.cause == cause).map(|row| micros(row.idle_ns)).sum();
            IdleShare { cause, label: cause.label(), idle_us: total / steps.max(1) as f64 }
        };
        let mut shares: Vec<IdleShare> = IdleCause::ALL.iter().map(share).filter(|part| part.idle_us > 0.0).collect();
        shares.sort_by(|left, right| right.idle_us.total_cmp(&left.idle_us));
        shares
    }
}
