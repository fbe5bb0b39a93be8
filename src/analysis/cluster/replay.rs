//! Runs the captured steps again as a dependency graph, with any durations.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Scene;
use super::lanes::{self, Lane, Point, Work};
use super::peers::{self, Class, Works};
use super::untraced;
use crate::analysis::stats::{mean, ratio};

/// The job as a graph: stream order within a rank, and each meeting as a barrier followed by one transfer time.
pub(super) struct Model<'a> {
    pub scene: &'a Scene<'a>,
    pub lanes: Vec<Lane>,
    pub classes: Vec<Class>,
    /// As recorded.
    pub works: Works,
    /// As recorded, by meeting.
    pub transfers: Vec<f64>,
    /// The number of steps, and their mean recorded length.
    pub steps: usize,
    pub step_ns: f64,
    /// By meeting: whether all its arrivals lie within those steps. The others keep their recorded durations.
    is_barrier: Vec<bool>,
}

impl<'a> Model<'a> {
    /// `None` if no step has timed work on all ranks.
    pub fn new(scene: &'a Scene<'a>) -> Option<Model<'a>> {
        let mut lanes = lanes::build(scene);
        let steps = lanes.iter().map(|lane| lane.steps.len()).max().filter(|&steps| steps > 0)?;
        let step_ns = mean(lanes.iter().flat_map(|lane| &lane.steps).map(|step| step.1)).filter(|&ns| ns > 0.0)?;
        untraced::drop_waits(scene, &mut lanes, step_ns);
        let (classes, works) = peers::classify(scene, &mut lanes);
        let mut in_lane = scene.ops.by_rank.iter().map(|ops| vec![false; ops.len()]).collect_vec();
        for (lane, in_lane) in lanes.iter().zip(&mut in_lane) {
            for stretch in &lane.stretches {
                if let Point::Arrive(arrival) = stretch.point {
                    in_lane[arrival.op] = true;
                }
            }
        }
        let is_barrier = scene.meetings.iter().map(|meeting| meeting.arrivals().all(|at| in_lane[at.rank][at.op]));
        let transfers = scene.meetings.iter().map(|meeting| meeting.transfer).collect();
        Some(Model { scene, lanes, classes, works, transfers, steps, step_ns, is_barrier: is_barrier.collect() })
    }

    /// The mean step time with these durations.
    pub fn step_time(&self, works: &Works, transfers: &[f64]) -> f64 {
        mean(Run::new(self, works, transfers).step_lengths().into_iter().flatten()).unwrap_or(0.0)
    }

    /// How much shorter the step is with `after` than with `before`, transfers being as recorded.
    pub fn saving(&self, before: &Works, after: &Works) -> f64 {
        (self.step_time(before, &self.transfers) - self.step_time(after, &self.transfers)).max(0.0)
    }

    /// How much shorter the step is with these transfers, work being as recorded.
    pub fn transfer_saving(&self, transfers: &[f64]) -> f64 {
        (self.step_time(&self.works, &self.transfers) - self.step_time(&self.works, transfers)).max(0.0)
    }

    /// How far the replay of the unchanged job lies from the record, as a share of each rank's steps.
    pub fn error(&self) -> f64 {
        let replayed = Run::new(self, &self.works, &self.transfers).step_lengths();
        let recorded = self.lanes.iter().flat_map(|lane| &lane.steps).map(|step| step.1);
        let errors =
            replayed.into_iter().flatten().zip(recorded).map(|(replayed, recorded)| (replayed - recorded).abs());
        mean(errors).unwrap_or(0.0) / self.step_ns
    }

    /// One rank's mean work per step.
    pub fn per_step(&self, works: &Works, rank: usize) -> Work {
        Work::sum(works[rank].iter().copied()).times(1.0 / self.steps as f64)
    }
}

struct Runner {
    next: usize,
    time: f64,
    step_start: f64,
    step_lengths: Vec<f64>,
    /// By exchange, once known.
    ends: Vec<Option<f64>>,
    /// The exchange whose end it is waiting for.
    stuck_on: Option<usize>,
}

struct Run<'a> {
    model: &'a Model<'a>,
    works: &'a Works,
    transfers: &'a [f64],
    runners: Vec<Runner>,
    /// By meeting: how many have yet to arrive, and the latest arrival so far.
    pending: Vec<(usize, f64)>,
    /// By rank and exchange: the meetings that wait for it without its being a member.
    awaited: FxHashMap<(usize, usize), Vec<usize>>,
    ready: Vec<usize>,
}

impl<'a> Run<'a> {
    fn new(model: &'a Model<'a>, works: &'a Works, transfers: &'a [f64]) -> Self {
        let runners = model.lanes.iter().zip(&model.scene.ops.by_rank).map(|(lane, ops)| Runner {
            next: 0,
            time: lane.start,
            step_start: lane.start,
            step_lengths: Vec::new(),
            ends: vec![None; ops.len()],
            stuck_on: None,
        });
        let meetings = model.scene.meetings;
        let pending = meetings.iter().map(|meeting| (meeting.arrivals().count(), f64::NEG_INFINITY)).collect();
        let awaited = meetings.iter().enumerate().filter_map(|(index, meeting)| Some((meeting.awaits?, index)));
        let awaited = awaited.map(|(at, index)| ((at.rank, at.op), index)).into_group_map().into_iter().collect();
        let ready = (0..model.lanes.len()).collect();
        Run { model, works, transfers, runners: runners.collect(), pending, awaited, ready }
    }

    /// By rank and step.
    fn step_lengths(mut self) -> Vec<Vec<f64>> {
        loop {
            while let Some(rank) = self.ready.pop() {
                self.advance(rank);
            }
            // Wrongly matched exchanges can wait for each other. The earliest then ends without the others.
            let stuck = self.runners.iter().enumerate().filter_map(|(rank, runner)| Some((rank, runner.stuck_on?)));
            let time = |rank: usize| self.runners[rank].time;
            let Some((rank, op)) = stuck.min_by(|left, right| time(left.0).total_cmp(&time(right.0))) else {
                return self.runners.into_iter().map(|runner| runner.step_lengths).collect();
            };
            let end = time(rank) + self.model.scene.ops.by_rank[rank][op].duration() as f64;
            self.finish(rank, op, end);
        }
    }

    fn advance(&mut self, rank: usize) {
        let stretches = &self.model.lanes[rank].stretches;
        while let Some(stretch) = stretches.get(self.runners[rank].next) {
            let work = self.duration(rank, self.runners[rank].next);
            let runner = &mut self.runners[rank];
            let needed = match stretch.point {
                Point::Arrive(arrival) => arrival.after,
                Point::Join(op) => Some(op),
                Point::EndStep => None,
            };
            let Some(needed_end) = needed.map_or(Some(f64::NEG_INFINITY), |op| runner.ends[op]) else {
                runner.stuck_on = needed;
                return;
            };
            runner.next += 1;
            runner.time += work + stretch.fixed;
            match stretch.point {
                Point::Join(_) => runner.time = runner.time.max(needed_end),
                Point::EndStep => {
                    runner.step_lengths.push(runner.time - std::mem::replace(&mut runner.step_start, runner.time));
                }
                Point::Arrive(arrival) => {
                    let time = if arrival.queued { needed_end } else { runner.time.max(needed_end) };
                    self.arrive(rank, arrival.op, time);
                }
            }
        }
    }

    /// A stretch takes its recorded share of its slot's work; work that is new to a slot goes at its end.
    fn duration(&self, rank: usize, index: usize) -> f64 {
        let stretches = &self.model.lanes[rank].stretches;
        let (own, slot) = (stretches[index].work, stretches[index].slot);
        let (recorded, wanted) = (self.model.works[rank][slot], self.works[rank][slot]);
        let is_last = stretches.get(index + 1).is_none_or(|next| next.slot != slot);
        let share = |own: f64, recorded: f64| ratio(own, recorded).unwrap_or(f64::from(u8::from(is_last)));
        wanted.compute * share(own.compute, recorded.compute) + wanted.gap * share(own.gap, recorded.gap)
    }

    fn arrive(&mut self, rank: usize, index: usize, time: f64) {
        let op = &self.model.scene.ops.by_rank[rank][index];
        let own = op.meeting.filter(|&meeting| self.model.is_barrier[meeting]);
        if own.is_none() {
            self.finish(rank, index, time + op.duration() as f64);
        }
        for meeting in own.into_iter().chain(self.awaited.remove(&(rank, index)).unwrap_or_default()) {
            let (missing, latest) = &mut self.pending[meeting];
            *missing -= 1;
            *latest = latest.max(time);
            if *missing == 0 {
                let end = *latest + self.transfers[meeting];
                self.model.scene.meetings[meeting].members.iter().for_each(|at| self.finish(at.rank, at.op, end));
            }
        }
    }

    fn finish(&mut self, rank: usize, op: usize, end: f64) {
        let runner = &mut self.runners[rank];
        runner.ends[op].get_or_insert(end);
        if runner.stuck_on.take_if(|stuck_on| *stuck_on == op).is_some() {
            self.ready.push(rank);
        }
    }
}
