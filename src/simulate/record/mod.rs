//! One rank's run, taken down as a profiler would.

mod comm;
mod compute;
mod host;
mod memory;
mod meta;

pub use host::process_id;

use super::layout::Dimension;
use super::network::Pattern;
use super::noise::{Purpose, Site, ticks};
use super::program::{LOADS, Plan};
use super::runner::{Completion, Event, Runner, Span};
use crate::model::{CommTasks, Ns, Profile, StepMark, derive_traffic};

/// 2026-01-01 00:00:01 UTC, and a little, so that no time survives a detour through `f64`.
pub const JOB_START_NS: Ns = 1_767_225_601_000_000_020;
pub const COMPUTE_STREAM: u32 = 2;
/// Profiling begins in the middle of a run, so all but the shortest jobs see their task ids wrap.
const FIRST_TASK_ID: u32 = 65_000;
/// After this id comes the flip, which is task 0.
const LAST_TASK_ID: u32 = 65_534;

/// The last task id of each stream.
#[derive(Default)]
struct TaskIds(rustc_hash::FxHashMap<u32, u32>);

impl TaskIds {
    fn next(&mut self, stream: u32) -> u32 {
        *self.0.entry(stream).and_modify(|id| *id = *id % LAST_TASK_ID + 1).or_insert(FIRST_TASK_ID)
    }
}

struct Recorder<'a> {
    plan: &'a Plan,
    rank: u32,
    /// The rank's clock when the job began, and that with its drift so far.
    first_origin_ns: Ns,
    origin_ns: Ns,
    profile: Profile,
    task_ids: TaskIds,
    /// By position in the plan's works, then by load; made on first use.
    templates: Vec<[Option<compute::Template>; LOADS]>,
    /// The number of collectives so far in each group.
    sequences: [u32; Dimension::ALL.len()],
    frames: host::Frames,
    pool: memory::Pool,
}

pub fn record(plan: &Plan, completions: &[Completion], rank: u32, clock_offset_ns: Ns) -> Profile {
    let mut profile = meta::blank_profile(&plan.spec, rank);
    let mut recorder = Recorder {
        plan,
        rank,
        first_origin_ns: JOB_START_NS + clock_offset_ns,
        origin_ns: JOB_START_NS + clock_offset_ns,
        task_ids: TaskIds::default(),
        templates: plan.works.iter().map(|_| [None; LOADS]).collect(),
        sequences: Default::default(),
        frames: host::Frames::new(plan.spec.stack_depth, &mut profile.rank.strings),
        pool: memory::Pool::new(plan, rank),
        profile,
    };
    let mut runner = Runner::new(plan, rank);
    let mut completions = completions.iter();
    while let Some(arrival) = runner.advance(|event| recorder.observe(event)) {
        let completion = *completions.next().expect("the schedule has every collective");
        let end_ns = runner.leave(&arrival, completion);
        match arrival.exchange.pattern {
            Pattern::Fused { work } => recorder.kernel(work, arrival.load, arrival.call, (arrival.at_ns, end_ns)),
            _ => recorder.collective(&arrival, completion, end_ns),
        }
    }
    recorder.finish()
}

impl Recorder<'_> {
    fn observe(&mut self, event: Event) {
        match event {
            Event::Kernel { work, load, call, run } => self.kernel(work, load, call, run),
            Event::Replay { span } => self.replay(span),
            Event::Stall { cause, span } => self.stall(cause, span),
            Event::Keep { micro_batch, at_ns } => self.keep(micro_batch, at_ns),
            Event::Release { micro_batch, at_ns } => self.release(micro_batch, at_ns),
            Event::Step { step, span, synchronize } => self.step(step, span, synchronize),
        }
    }

    fn step(&mut self, step: u32, span: Span, synchronize: Span) {
        self.synchronize(synchronize);
        self.sample_process(span.1);
        if self.plan.spec.step_marks {
            self.mark_step(step, span);
            let (start_ns, end_ns) = (self.origin_ns + span.0, self.origin_ns + span.1);
            let mark =
                StepMark { step: step as i32, start_ns, end_ns, host_start_ns: Some(start_ns), ..StepMark::default() };
            self.profile.rank.step_marks.push(mark);
        }
        // The clock gains between steps, so that calls stay within their callers.
        let host = Site { rank: self.plan.spec.host_of(self.rank), ..Site::default() };
        let gain = self.plan.spec.drift_ppm / 1e6 * self.plan.noise.uniform(Purpose::Drift, host);
        self.origin_ns = self.first_origin_ns + ticks(gain * span.1 as f64);
    }

    fn finish(self) -> Profile {
        let mut profile = self.profile;
        derive_traffic(&mut profile.rank, &profile.detail.comm_tasks);
        if !self.plan.spec.comm_tasks {
            profile.detail.comm_tasks = CommTasks::default();
        }
        let collectives = &profile.rank.collectives;
        if !self.plan.spec.metadata {
            profile.rank.groups.retain(|group| collectives.group_id.contains(&Some(group.id)));
        }
        profile
    }
}
