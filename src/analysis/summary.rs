//! Completes a freshly imported rank and digests its detail.

use super::{cluster, device};
use crate::model::{Counters, Profile};

pub fn summarise(profile: &mut Profile) {
    let Profile { rank, detail } = profile;
    rank.digest.kernel_count = detail.kernels.len() as u64;
    rank.digest.counter_columns = detail.counters.headers.iter().map(|header| Counters::column_name(header)).collect();
    rank.digest.work = cluster::digest(rank, detail);
    rank.digest.device = device::digest(rank, detail);
}
