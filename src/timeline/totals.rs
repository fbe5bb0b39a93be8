//! The time in a range of some lanes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Lane, LaneKind, Shade, Shown};
use crate::model::Ns;

const MAX_NAMES: usize = 1_000;

/// Of the parts of some slices that lie in the range, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ts_rs::TS)]
pub struct Total {
    pub count: usize,
    /// Time counts as often as there are slices in it.
    pub sum: f64,
    /// Time counts once.
    pub union: f64,
    #[serde(skip)]
    covered_until: Option<Ns>,
}

impl Total {
    /// Spans must come in the order of their starts.
    fn add(&mut self, start: Ns, end: Ns) {
        let covered = self.covered_until.map_or(start, |until| until.max(start));
        self.count += 1;
        self.sum += end.saturating_sub(start) as f64;
        self.union += end.saturating_sub(covered).max(0) as f64;
        self.covered_until = Some(covered.max(end));
    }
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct Totals {
    /// Steps, phases, layers and the overlap are derived from the other lanes, so they are left out of this and the next two.
    pub all: Total,
    /// With the rank and the lane's key.
    pub lanes: Vec<(u32, String, Total)>,
    /// Those with the largest sums, largest first.
    pub names: Vec<(String, Total)>,
    pub unlisted_names: usize,
    /// For each overlap lane, its rank and its time by shade.
    pub overlaps: Vec<(u32, Vec<(Shade, f64)>)>,
}

/// A slice's part in the range, from the range's start.
struct ClippedSlice {
    start: Ns,
    end: Ns,
    lane: u32,
    name: u32,
}

/// Collects lanes one at a time, so that their indexes need not be in memory together.
#[derive(Default)]
pub struct TotalsBuilder {
    parts: Vec<ClippedSlice>,
    lanes: Vec<(u32, String, Total)>,
    names: IndexSet<String>,
    overlaps: Vec<(u32, Vec<(Shade, f64)>)>,
}

impl TotalsBuilder {
    pub fn add(&mut self, shown: Shown, lane: &Lane, from: f64, to: f64) {
        let (from, to) = (shown.clock.recorded(from), shown.clock.recorded(to));
        let slices = lane.tracks.iter().flat_map(|track| track.within(from, to));
        let clipped =
            slices.map(|it| (it, it.start.max(from).saturating_sub(from), it.end.min(to).saturating_sub(from)));
        if lane.info.kind == LaneKind::Overlap {
            let mut times: BTreeMap<Shade, f64> = BTreeMap::new();
            clipped.for_each(|(slice, start, end)| *times.entry(slice.shade).or_default() += (end - start) as f64);
            self.overlaps.push((shown.rank.id, times.into_iter().collect()));
        } else if !lane.info.kind.is_grouping() && !lane.info.kind.is_counter() {
            let mut numbers = FxHashMap::default();
            for (slice, start, end) in clipped {
                let name =
                    numbers.entry(slice.name).or_insert_with(|| self.names.insert_full(slice.label(shown.rank)).0);
                self.parts.push(ClippedSlice { start, end, lane: self.lanes.len() as u32, name: *name as u32 });
            }
            self.lanes.push((shown.rank.id, lane.info.key.clone(), Total::default()));
        }
    }

    pub fn finish(self) -> Totals {
        let TotalsBuilder { mut parts, mut lanes, names, overlaps } = self;
        let mut names = names.into_iter().map(|name| (name, Total::default())).collect_vec();
        let mut all = Total::default();
        parts.sort_by_key(|part| part.start);
        for part in parts {
            for total in [&mut all, &mut lanes[part.lane as usize].2, &mut names[part.name as usize].1] {
                total.add(part.start, part.end);
            }
        }
        lanes.retain(|(.., total)| total.count > 0);
        names.sort_by_key(|(_, total)| Reverse(total.sum as Ns));
        let unlisted_names = names.len().saturating_sub(MAX_NAMES);
        names.truncate(MAX_NAMES);
        Totals { all, lanes, names, unlisted_names, overlaps }
    }
}
