//! A bundle holds what its release derived from the detail. Where that is outdated, it is derived again.

use crate::analysis::device::kernels::category_of;
use crate::analysis::summarise;
use crate::import::Log;
use crate::import::bundle::PackedRank;
use crate::model::{Detail, Profile, Rank, Switches, Text};

/// A rank of a bundle, with its detail if that had to be read.
pub(in crate::session) fn unpack(packed: &PackedRank, log: &mut Log) -> Option<(Rank, Option<Detail>)> {
    let rank = packed.summary(log)?;
    // With a damaged detail the summary still opens, and a query for the rest says why it fails.
    let renewed = packed.is_outdated().then(|| renewed(packed, &rank, log).ok()).flatten();
    Some(renewed.map_or_else(|| (with_categories(rank), None), |Profile { rank, detail }| (rank, Some(detail))))
}

/// The detail that belongs to the `rank` which [`unpack`] gave.
pub(in crate::session) fn unpack_detail(packed: &PackedRank, rank: &Rank) -> Result<Detail, Text> {
    let log = &mut Log::default();
    match packed.is_outdated().then(|| packed.summary(log)).flatten() {
        Some(original) => Ok(renewed(packed, &Rank { id: rank.id, ..original }, log)?.detail),
        None => packed.detail(rank),
    }
}

/// A summary of the first release has the kernels' types, from which their categories follow.
fn with_categories(mut rank: Rank) -> Rank {
    let groups = &mut rank.digest.device.kernel_groups;
    for (category, &op_type) in groups.category.iter_mut().zip(&groups.op_type) {
        category.get_or_insert_with(|| category_of(&rank.strings[op_type]));
    }
    rank
}

fn renewed(packed: &PackedRank, rank: &Rank, log: &mut Log) -> Result<Profile, Text> {
    let mut profile = packed.profile(rank, log)?;
    let digest = std::mem::take(&mut profile.rank.digest);
    profile.rank.meta.stage = digest.work.recorded_stage;
    summarise(&mut profile);
    // The first release shared what the environment's switches meant, and not their values.
    if digest.device.switches != Switches::default() {
        profile.rank.digest.device.switches = digest.device.switches;
    }
    Ok(profile)
}
