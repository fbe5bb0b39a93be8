//! The ranks' large tables.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use crate::analysis::Job;
use crate::import::bundle::PackedRank;
use crate::model::{Detail, Text};
use crate::text;

/// Why a rank's large tables cannot be had.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DetailError(pub Text);

/// Where one rank's detail is.
enum Place {
    Held(Arc<Detail>),
    /// In a bundle, and in memory once it has been asked for.
    Packed(PackedRank, OnceLock<Arc<Detail>>),
}

#[derive(Default)]
pub(super) struct Details {
    places: BTreeMap<u32, Place>,
}

impl Details {
    pub fn insert(&mut self, rank: u32, detail: Detail) {
        self.places.insert(rank, Place::Held(Arc::new(detail)));
    }

    pub fn insert_packed(&mut self, rank: u32, packed: PackedRank) {
        self.places.insert(rank, Place::Packed(packed, OnceLock::new()));
    }

    pub fn get(&self, rank: u32, job: &Job) -> Result<Arc<Detail>, DetailError> {
        match self.places.get(&rank).zip(job.rank(rank)) {
            Some((Place::Held(detail), _)) => Ok(detail.clone()),
            Some((Place::Packed(packed, read), summary)) => match read.get() {
                Some(detail) => Ok(detail.clone()),
                None => {
                    let detail = packed.detail(summary).map_err(DetailError)?;
                    Ok(read.get_or_init(|| Arc::new(detail)).clone())
                }
            },
            None => Err(DetailError(text!("There is no rank {rank}.", "没有 Rank {rank}。"))),
        }
    }
}
