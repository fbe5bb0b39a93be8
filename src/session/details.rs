//! The ranks' large tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{Detail, Text};
use crate::text;

/// Why a rank's large tables cannot be had.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DetailError(pub Text);

#[derive(Default)]
pub(super) struct Details {
    held: BTreeMap<u32, Arc<Detail>>,
}

impl Details {
    pub fn insert(&mut self, rank: u32, detail: Detail) {
        self.held.insert(rank, Arc::new(detail));
    }

    pub fn get(&self, rank: u32) -> Result<Arc<Detail>, DetailError> {
        self.held
            .get(&rank)
            .cloned()
            .ok_or_else(|| DetailError(text!("There is no rank {rank}.", "没有 Rank {rank}。")))
    }
}
