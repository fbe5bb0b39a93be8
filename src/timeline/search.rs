//! Finding slices by name and by time.

use serde::{Deserialize, Serialize};

use super::{LaneKind, Place, Shown, Slice, SliceId, Source, containing};
use crate::model::Ns;

/// A duration comes back from a table as microseconds in a float.
const ROUNDING_NS: u64 = 1;

/// The next or previous slice whose name holds a text, in any letter case.
#[derive(Debug, Deserialize, ts_rs::TS)]
pub struct Search {
    pub text: String,
    /// Where to search from: a time, and the slice that starts then if one is selected.
    pub time: f64,
    pub slice: Option<SliceId>,
    pub backward: bool,
}

/// The matches so far, of the ranks that were searched.
#[derive(Debug, Default)]
pub struct SearchTally {
    pub total: usize,
    /// How many lie before the place searched from, and whether that place is itself one.
    before: usize,
    is_on_match: bool,
    nearest: Option<Place>,
    /// Where the search goes on when it has reached the end.
    wrapped: Option<Place>,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct Match {
    pub place: Place,
    /// From 1, in time order.
    pub position: usize,
    pub total: usize,
}

impl Search {
    pub fn look_in(&self, shown: Shown, found: &mut SearchTally) {
        let wanted = self.text.to_lowercase();
        let names = containing(&shown.rank.strings, &[&wanted]);
        let is_match = |slice: &&Slice| match slice.source {
            Source::Step | Source::Phase | Source::Layer => slice.label(shown.rank).to_lowercase().contains(&wanted),
            _ => names.contains(&slice.name),
        };
        let cursor = (self.time, self.slice);
        let precedes = |left: (f64, Option<SliceId>), right| if self.backward { left > right } else { left < right };
        for (lane, depth, track) in shown.tracks() {
            for slice in track.slices().iter().filter(is_match) {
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

    pub fn conclude(&self, found: SearchTally) -> Option<Match> {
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

/// The host call whose time is most like `from..to`: the one that explains a gap of the device.
pub fn closest_host_call(shown: Shown, from: Ns, to: Ns) -> Option<Place> {
    let likeness = |slice: &Slice| {
        let shared = slice.end.min(to).saturating_sub(slice.start.max(from));
        shared as f64 / slice.reach().max(to).saturating_sub(slice.start.min(from)) as f64
    };
    let tracks = shown.tracks().filter(|(lane, ..)| lane.info.kind == LaneKind::Thread);
    let calls = tracks.flat_map(|(lane, depth, track)| track.within(from, to).iter().map(move |it| (lane, depth, it)));
    let (lane, depth, slice) = calls.max_by(|left, right| likeness(left.2).total_cmp(&likeness(right.2)))?;
    Some(shown.place(lane, depth, slice))
}

/// The slice just after or before `place` in its row, however small.
pub fn neighbour(shown: Shown, place: &Place, backward: bool) -> Option<Place> {
    let lane = shown.lane(&place.lane)?;
    let slices = lane.tracks.get(place.depth)?.slices();
    let own = slices.partition_point(|slice| shown.clock.shown(slice.start) < place.start);
    let next = if backward { own.checked_sub(1)? } else { own + 1 };
    Some(shown.place(lane, place.depth, slices.get(next)?))
}
