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
    if gaps.is_empty() {
        return;
    }
    trim_waiting_for_the_last(scene, lanes, &mut gaps);
    trim_released_together(scene, &mut gaps);
    for gap in gaps {
        let (lane, waited) = (&mut lanes[gap.rank], gap.length - gap.kept);
        lane.untraced += waited;
        let work = &mut lane.stretches[gap.stretch].work;
        work.gap = (work.gap - waited).max(0.0);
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
        let shortest = together.iter().map(|gap| gap.kept).fold(f64::INFINITY, f64::min);
        together.iter_mut().for_each(|gap| gap.kept = shortest);
        gaps = rest;
    }
}

/// Where ranks may wait for each other unrecorded: just before one meeting, or at one place in a stage's program.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Gate<'a> {
    Meeting(usize),
    Place { stage: Option<u32>, component: usize, step: usize, role: Option<&'a str>, kind: usize, ordinal: u32 },
}

/// The stretches that lead to an exchange, each with its gates.
fn gates<'a>(scene: &'a Scene, lanes: &'a [Lane]) -> impl Iterator<Item = ((usize, usize), Gate<'a>)> + 'a {
    lanes.iter().enumerate().flat_map(move |(rank, lane)| {
        let (stage, component) = (scene.ranks[rank].meta.stage, scene.clocks.components.of(rank));
        let mut step = 0;
        let arrivals = lane.stretches.iter().enumerate().filter_map(move |(index, stretch)| {
            step += usize::from(matches!(stretch.point, Point::EndStep));
            let Point::Arrive(arrival) = stretch.point else { return None };
            let op = &scene.ops.by_rank[rank][arrival.op];
            let role = op.group.and_then(|group| scene.groups[group].role.as_deref());
            let place = Gate::Place { stage, component, step, role, kind: op.kind, ordinal: op.ordinal };
            Some(op.meeting.map(Gate::Meeting).into_iter().chain([place]).map(move |gate| ((rank, index), gate)))
        });
        arrivals.flatten()
    })
}

/// A gap that ends at a gate just as the last rank gets there was waiting for that rank.
fn trim_waiting_for_the_last(scene: &Scene, lanes: &[Lane], gaps: &mut [Gap]) {
    let gap_at: FxHashMap<_, usize> = gaps.iter().map(|gap| (gap.rank, gap.stretch)).zip(0..).collect();
    let arrival = |(rank, stretch): (usize, usize)| lanes[rank].stretches[stretch].span.1 - scene.clocks.offsets[rank];
    let idle = gates(scene, lanes).filter_map(|(at, gate)| Some((*gap_at.get(&at)?, at, gate))).collect_vec();
    let mut last_ready: FxHashMap<Gate, Ns> = idle.iter().map(|&(.., gate)| (gate, Ns::MIN)).collect();
    for (at, gate) in gates(scene, lanes) {
        if let Some(last) = last_ready.get_mut(&gate) {
            *last = (*last).max(arrival(at) - gap_at.get(&at).map_or(0, |&gap| gaps[gap].length as Ns));
        }
    }
    for (gap, at, gate) in idle {
        let (gap, after_the_last) = (&mut gaps[gap], arrival(at) - last_ready[&gate]);
        if after_the_last.abs().max(arrival(at) - gap.end) as f64 <= COINCIDENCE * gap.length {
            gap.kept = gap.kept.min(after_the_last.max(0) as f64);
        }
    }
}
