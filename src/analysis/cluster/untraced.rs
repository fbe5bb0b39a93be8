//! Gaps that end when another rank arrives. They are waiting that the profiler did not record (a barrier on the host),
//! so they are neither the host's fault nor part of the replay.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Scene;
use super::lanes::{Lane, Point};
use crate::model::Ns;

/// Shorter gaps, as a share of the step, end together by chance.
const LEAST_GAP_SHARE: f64 = 0.01;
/// Two moments coincide if they lie within this share of the gap's length.
const COINCIDENCE: f64 = 0.02;

struct Gap {
    rank: usize,
    stretch: usize,
    /// On the common clock.
    end: Ns,
    length: f64,
    /// How much of it is the rank's own.
    kept: f64,
}

pub(super) fn drop_waits(scene: &Scene, lanes: &mut [Lane], step_ns: f64) {
    let mut gaps = long_gaps(scene, lanes, LEAST_GAP_SHARE * step_ns);
    trim_released_together(scene, &mut gaps);
    trim_arriving_together(scene, lanes, &mut gaps);
    for gap in gaps {
        let work = &mut lanes[gap.rank].stretches[gap.stretch].work;
        work.gap = (work.gap - (gap.length - gap.kept)).max(0.0);
    }
}

fn long_gaps(scene: &Scene, lanes: &[Lane], least: f64) -> Vec<Gap> {
    let gaps = lanes.iter().enumerate().flat_map(|(rank, lane)| {
        let idle = lane.stretches.iter().enumerate().filter(move |(_, stretch)| stretch.work.gap >= least);
        idle.filter_map(move |(index, stretch)| {
            let (start, end) = scene.activities[rank].longest_gap(stretch.span.0, stretch.span.1)?;
            let length = (end - start) as f64;
            Some(Gap { rank, stretch: index, end: end - scene.clocks.offsets[rank], length, kept: length })
        })
    });
    let component = |gap: &Gap| scene.clocks.components.of(gap.rank);
    gaps.filter(|gap| gap.length >= least).sorted_by_key(|gap| (component(gap), gap.end)).collect()
}

/// Gaps that began apart and end together were all waiting for whoever came last.
fn trim_released_together(scene: &Scene, mut gaps: &mut [Gap]) {
    while let Some(first) = gaps.first() {
        let coincides = |gap: &&Gap| {
            scene.clocks.components.of(gap.rank) == scene.clocks.components.of(first.rank)
                && (gap.end - first.end) as f64 <= COINCIDENCE * gap.length.min(first.length)
        };
        let count = gaps.iter().take_while(coincides).count().max(1);
        let (together, rest) = gaps.split_at_mut(count);
        let shortest = together.iter().map(|gap| gap.length).fold(f64::INFINITY, f64::min);
        together.iter_mut().for_each(|gap| gap.kept = shortest);
        gaps = rest;
    }
}

/// A gap that ends just as all others reach the same collective, some of them without a gap, was waiting for those.
fn trim_arriving_together(scene: &Scene, lanes: &[Lane], gaps: &mut [Gap]) {
    let meeting_of = |gap: &Gap| match lanes[gap.rank].stretches[gap.stretch].point {
        Point::Arrive(arrival) => scene.ops.by_rank[gap.rank][arrival.op].meeting,
        _ => None,
    };
    let mut by_meeting: FxHashMap<usize, Vec<&mut Gap>> = FxHashMap::default();
    for gap in gaps {
        if let Some(meeting) = meeting_of(gap) {
            by_meeting.entry(meeting).or_default().push(gap);
        }
    }
    for (meeting, before) in by_meeting {
        let meeting = &scene.meetings[meeting];
        if before.len() < meeting.members.len() {
            let longest_wait = meeting.members.iter().map(|&at| scene.ops[at].wait).max().unwrap_or(0);
            let last_arrival = scene.clocks.span(scene.ops, meeting.last).0;
            for gap in before {
                if longest_wait.max(last_arrival - gap.end) as f64 <= COINCIDENCE * gap.length {
                    gap.kept = 0.0;
                }
            }
        }
    }
}
