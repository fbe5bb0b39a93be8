//! Finding slices by name and by time.

use serde::{Deserialize, Serialize};

use super::{Place, Shown, SliceId, Source, containing};
use crate::model::Ns;

/// A duration comes back from a table as microseconds in a float.
const ROUNDING_NS: u64 = 1;

/// The next or previous slice whose name holds a text, in any letter case.
#[derive(Debug, Deserialize)]
pub struct Search {
    pub text: String,
    /// Where to search from: a time, and the slice that starts then if one is selected.
    pub time: f64,
    pub slice: Option<SliceId>,
    pub backward: bool,
}

/// The matches so far, of the ranks that were searched.
#[derive(Debug, Default)]
pub struct Found {
    pub total: usize,
    /// How many lie before the place searched from, and whether that place is itself one.
    before: usize,
    is_on_match: bool,
    nearest: Option<Place>,
    /// Where the search goes on when it has reached the end.
    wrapped: Option<Place>,
}

#[derive(Debug, Serialize)]
pub struct Match {
    pub place: Place,
    /// From 1, in time order.
    pub position: usize,
    pub total: usize,
}

impl Search {
    pub fn look_in(&self, shown: Shown, found: &mut Found) {
        let names = containing(&shown.rank.strings, &[&self.text.to_lowercase()]);
        let cursor = (self.time, self.slice);
        let precedes = |left: (f64, Option<SliceId>), right| if self.backward { left > right } else { left < right };
        for (lane, depth, track) in shown.tracks() {
            for slice in track.slices().iter().filter(|slice| names.contains(&slice.name)) {
                let id = SliceId { rank: shown.rank.id, source: slice.source, row: slice.row };
                let here = (shown.clock.shown(slice.start), Some(id));
                found.total += 1;
                found.before += usize::from(here < cursor);
                found.is_on_match |= here == cursor;
                let best = if precedes(cursor, here) { &mut found.nearest } else { &mut found.wrapped };
                if best.as_ref().is_none_or(|best| precedes(here, (best.start, Some(best.id)))) {
                    *best = Some(shown.place(lane, depth, slice));
                }
            }
        }
    }

    pub fn conclude(&self, found: Found) -> Option<Match> {
        let position = match (found.nearest.is_some(), self.backward) {
            (true, false) => found.before + usize::from(found.is_on_match) + 1,
            (true, true) => found.before,
            (false, false) => 1,
            (false, true) => found.total,
        };
        Some(Match { place: found.nearest.or(found.wrapped)?, position, total: found.total })
    }
}

/// The slice that a table row or a finding means by `from..to`: the one with those times, or else the collective that
/// ends then, for which others have waited since `from`.
pub fn locate(shown: Shown, from: Ns, to: Ns) -> Option<Place> {
    let exact = shown.tracks().filter_map(|(lane, depth, track)| {
        let slice = track.at(from).filter(|slice| slice.start == from && slice.end.abs_diff(to) <= ROUNDING_NS)?;
        Some(shown.place(lane, depth, slice))
    });
    exact.min_by_key(|place| place.id.source).or_else(|| {
        let mut collectives = shown.rank.collectives.iter().zip(0..);
        let (op, row) = collectives.find(|(op, _)| op.start_ns >= from && op.start_ns + op.dur_ns == to)?;
        shown.find(Source::Collective, row, op.start_ns)
    })
}
