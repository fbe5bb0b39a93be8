//! One rank going through its program: a host that runs ahead, and device streams that run in order.

use super::kernels::{ModelKernel, PROMPT_TOKENS, REQUESTS};
use super::layout::{Dimension, Team};
use super::network::{Exchange, Pattern, RING_RECEIVE_STREAM};
use super::noise::{Purpose, Site, ticks};
use super::program::{Action, Load, Op, Plan};
use super::{Fault, Stall};
use crate::model::Ns;

const OPERATOR_NS: f64 = 24_000.0;
const BETWEEN_OPERATORS_NS: Ns = 8_000;
/// From the end of a framework operator to the end of its launch, on the launch thread.
pub const LAUNCH_NS: Ns = 12_000;
const LAUNCH_TO_START_NS: Ns = 4_000;
const BETWEEN_TASKS_NS: Ns = 1_500;
const STEP_PROLOGUE_NS: Ns = 100_000;
/// From the device's last work to the host's return from synchronising.
const SYNCHRONIZE_NS: Ns = 20_000;
const STEP_EPILOGUE_NS: Ns = 40_000;
const BETWEEN_STEPS_NS: Ns = 2_000;
/// A server prepares each step's inputs for this long.
const PREPARATION_NS: Ns = 300_000;
/// The part of the experts' time that does not depend on their tokens.
const FIXED_EXPERT_PART: f64 = 0.25;
/// A kernel in the tail takes between these many times as long.
const TAIL_FACTORS: (f64, f64) = (2.0, 6.0);

/// A start and an end.
pub type Span = (Ns, Ns);

/// A rank has reached a collective.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub exchange: Exchange,
    pub site: Site,
    pub load: Load,
    /// The framework operator on the host.
    pub call: Span,
    pub at_ns: Ns,
    /// What a retry adds, if this rank causes one.
    pub retry_ns: Ns,
}

/// How a collective went, for all its members.
#[derive(Clone, Copy)]
pub struct Completion {
    /// When data began to move.
    pub transfer_ns: Ns,
    pub end_ns: Ns,
    pub retried: bool,
}

/// What a rank does, in the order in which its host asks for it.
pub enum Event {
    Kernel { work: usize, load: Load, call: Span, run: Span },
    Replay { span: Span },
    Stall { cause: Stall, span: Span },
    Keep { micro_batch: u32, at_ns: Ns },
    Release { micro_batch: u32, at_ns: Ns },
    Step { step: u32, span: Span, synchronize: Span },
}

pub struct Runner<'a> {
    plan: &'a Plan,
    rank: u32,
    program: &'a [Op],
    /// How much slower than healthy each kind of kernel is here.
    slowdowns: Vec<f64>,
    step: u32,
    next_op: usize,
    step_start_ns: Ns,
    load: Load,
    layer: u32,
    /// The host's time for one operator.
    operator_ns: f64,
    exchanged_in_step: bool,
    host_ns: Ns,
    /// When the compute stream, and each group's stream, is next free.
    compute_ns: Ns,
    streams_ns: [Ns; RING_RECEIVE_STREAM + 1],
}

impl<'a> Runner<'a> {
    pub fn new(plan: &'a Plan, rank: u32) -> Self {
        let slowdown = |kind: &str| {
            let factors = plan.spec.faults.iter().map(|fault| match fault {
                Fault::SlowKernels { rank: slow, share } if *slow == rank => 1.0 + share,
                Fault::SlowKernelType { op_type, factor } if op_type == kind => *factor,
                _ => 1.0,
            });
            let card = plan.noise.uniform(Purpose::Card, Site { rank, ..Site::default() });
            factors.product::<f64>() * (1.0 + plan.spec.card_spread * card)
        };
        let program = &plan.programs[plan.spec.stage_of(rank) as usize];
        let kernels = program.iter().filter(|op| matches!(op.action, Action::Kernel { .. })).count();
        let slow_launch = plan.spec.faults.iter().find_map(|fault| match *fault {
            Fault::SlowLaunches { rank: slow, factor } if slow == rank => {
                Some(factor * plan.compute_ns / kernels as f64)
            }
            _ => None,
        });
        Runner {
            plan,
            rank,
            program,
            slowdowns: plan.works.iter().map(|planned| slowdown(planned.work.operator().op_type)).collect(),
            step: 1,
            next_op: 0,
            step_start_ns: 0,
            load: plan.load(rank, 1),
            layer: 0,
            operator_ns: slow_launch.unwrap_or(0.0).max(OPERATOR_NS),
            exchanged_in_step: false,
            host_ns: prologue_ns(plan),
            compute_ns: 0,
            streams_ns: Default::default(),
        }
    }

    /// Runs up to the next collective, which must be [`Runner::leave`]d before going on; `None` at the job's end.
    pub fn advance(&mut self, mut observe: impl FnMut(Event)) -> Option<Arrival> {
        while self.step <= self.plan.spec.steps {
            let Op { slot, action } = self.program[self.next_op];
            let site = Site { rank: self.rank, step: self.step, slot };
            self.next_op += 1;
            match action {
                Action::Kernel { only_on: Some(other), .. } if other != self.rank => {}
                Action::Kernel { work, .. } => observe(self.kernel(work, site)),
                Action::Exchange(exchange) => return Some(self.arrive(exchange, site)),
                Action::Join(dimension) => {
                    let received =
                        if dimension == Dimension::Context { self.streams_ns[RING_RECEIVE_STREAM] } else { 0 };
                    self.compute_ns = self.compute_ns.max(self.streams_ns[dimension as usize]).max(received);
                }
                Action::BeginLayer(layer) => self.begin_layer(layer, site, &mut observe),
                Action::Replay => observe(Event::Replay { span: self.host_call(site) }),
                Action::BeginMicroBatch(micro_batch) => self.stall(micro_batch, &mut observe),
                Action::Keep(micro_batch) => observe(Event::Keep { micro_batch, at_ns: self.within_last_call() }),
                Action::Release(micro_batch) => observe(Event::Release { micro_batch, at_ns: self.within_last_call() }),
                Action::EndStep => observe(self.end_step()),
            }
        }
        None
    }

    /// Returns when the collective ended on this rank.
    pub fn leave(&mut self, arrival: &Arrival, completion: Completion) -> Ns {
        let end_ns = completion.end_ns
            + ticks(self.plan.spec.end_skew_ns as f64 * self.plan.noise.uniform(Purpose::Finish, arrival.site));
        self.streams_ns[arrival.exchange.stream()] = end_ns;
        if !arrival.exchange.beside {
            self.compute_ns = end_ns;
        }
        end_ns
    }

    fn kernel(&mut self, work: usize, site: Site) -> Event {
        let call = self.call(site);
        let start_ns = start_after(call, self.compute_ns);
        let healthy_ns = self.plan.works[work].sizes[self.load as usize].ns;
        let factor = self.slowdowns[work] * self.by_faults(self.plan.works[work].work) * self.by_tail(site);
        self.compute_ns = start_ns + ticks(healthy_ns * factor * self.plan.noise.factor(Purpose::Kernel, site));
        Event::Kernel { work, load: self.load, call, run: (start_ns, self.compute_ns) }
    }

    /// What the faults that change with the step or the layer make of a kernel's time.
    fn by_faults(&self, work: ModelKernel) -> f64 {
        let spec = &self.plan.spec;
        // One of `count` gets `factor` times what each other does, of a fixed total.
        let part = |count: u32, factor: f64, is_hot: bool| {
            (if is_hot { factor } else { 1.0 }) * f64::from(count) / (f64::from(count) - 1.0 + factor)
        };
        let factors = spec.faults.iter().map(|fault| match (fault, work) {
            (&Fault::SlowSteps { rank, period, share }, _) if rank == self.rank && self.step.is_multiple_of(period) => {
                1.0 + share
            }
            (&Fault::HotExperts { rank, factor }, ModelKernel::Experts(_)) => {
                let group = Team::of(spec, Dimension::Expert, self.rank);
                let site = Site { rank: group.first, step: self.step, slot: self.layer };
                let hot = rank.unwrap_or_else(|| self.plan.any_of(group, Purpose::Routing, site));
                let is_in_group = Team::of(spec, Dimension::Expert, hot) == group;
                let tokens = if is_in_group { part(group.size, factor, hot == self.rank) } else { 1.0 };
                FIXED_EXPERT_PART + (1.0 - FIXED_EXPERT_PART) * tokens
            }
            (
                &Fault::PackedSequences { factor },
                ModelKernel::Attention | ModelKernel::AttentionGradient | ModelKernel::PagedAttention,
            ) => part(spec.data, factor, self.plan.has_long_sequences(self.rank, self.step)),
            _ => 1.0,
        });
        factors.product()
    }

    fn by_tail(&self, site: Site) -> f64 {
        let tails = self.plan.spec.tails;
        let draw = if tails > 0.0 { self.plan.noise.uniform(Purpose::Tail, site) } else { 1.0 };
        if draw < tails { TAIL_FACTORS.0 + (TAIL_FACTORS.1 - TAIL_FACTORS.0) * draw / tails } else { 1.0 }
    }

    fn begin_layer(&mut self, layer: u32, site: Site, observe: &mut impl FnMut(Event)) {
        self.layer = layer;
        let spec = &self.plan.spec;
        let size = spec.ranks_per_stage();
        let stage = Team { dimension: Dimension::World, first: self.rank / size * size, stride: 1, size };
        let chances = if spec.graph { 1 } else { self.plan.layers * spec.micro_batch_count() * spec.virtual_stages };
        for fault in spec.faults.iter().filter(|_| layer == 0 || !spec.graph) {
            if let Fault::HostJitter { share } = *fault
                && self.plan.any_of(stage, Purpose::Jitter, Site { rank: stage.first, ..site }) == self.rank
            {
                self.leave_idle(share / f64::from(chances), Stall::Unexplained, observe);
            }
        }
    }

    fn arrive(&mut self, mut exchange: Exchange, site: Site) -> Arrival {
        if let Pattern::Ring { sends } = &mut exchange.pattern {
            // Every other member receives first, so that none waits for a neighbour that waits for it.
            *sends ^= Team::of(&self.plan.spec, exchange.dimension, self.rank).position(self.rank) % 2 == 1;
        }
        if self.load == Load::Prefill {
            exchange.bytes *= PROMPT_TOKENS / REQUESTS;
        }
        let call = self.call(site);
        let at_ns = start_after(call, self.compute_ns.max(self.streams_ns[exchange.stream()]));
        let is_first = !std::mem::replace(&mut self.exchanged_in_step, true);
        let retries = self.plan.spec.faults.iter().map(|fault| match *fault {
            Fault::Retry { rank, step, share } if is_first && (rank, step) == (self.rank, self.step) => share,
            _ => 0.0,
        });
        Arrival {
            exchange,
            site,
            load: self.load,
            call,
            at_ns,
            retry_ns: ticks(retries.sum::<f64>() * self.plan.compute_ns),
        }
    }

    /// The tasks of a graph have no call of their own.
    fn call(&mut self, site: Site) -> Span {
        if self.plan.spec.graph { (self.host_ns, self.host_ns) } else { self.host_call(site) }
    }

    fn host_call(&mut self, site: Site) -> Span {
        let start_ns = self.host_ns;
        let end_ns = start_ns + ticks(self.operator_ns * self.plan.noise.factor(Purpose::Host, site));
        self.host_ns = end_ns + BETWEEN_OPERATORS_NS;
        (start_ns, end_ns)
    }

    fn within_last_call(&self) -> Ns {
        self.host_ns - BETWEEN_OPERATORS_NS - ticks(OPERATOR_NS / 5.0)
    }

    fn stall(&mut self, micro_batch: u32, observe: &mut impl FnMut(Event)) {
        let micro_batches = self.plan.spec.micro_batch_count();
        for fault in &self.plan.spec.faults {
            let (share, cause) = match *fault {
                Fault::HostStalls { rank, share, cause } if rank == self.rank => {
                    (share / f64::from(micro_batches), cause)
                }
                Fault::GiantStall { rank, step, share }
                    if (rank, step, micro_batch) == (self.rank, self.step, micro_batches / 2) =>
                {
                    (share, Stall::Unexplained)
                }
                _ => continue,
            };
            self.leave_idle(share, cause, observe);
        }
    }

    /// A stall lasts until the device has run dry and then for the fault's share, so that its size is what it costs.
    fn leave_idle(&mut self, share: f64, cause: Stall, observe: &mut impl FnMut(Event)) {
        let end_ns = self.host_ns.max(self.compute_ns) + ticks(share * self.plan.compute_ns);
        observe(Event::Stall { cause, span: (self.host_ns, end_ns) });
        self.host_ns = end_ns + BETWEEN_OPERATORS_NS;
    }

    fn end_step(&mut self) -> Event {
        let synchronize = (self.host_ns, self.host_ns.max(self.compute_ns) + SYNCHRONIZE_NS);
        let span = (self.step_start_ns, synchronize.1 + STEP_EPILOGUE_NS);
        let event = Event::Step { step: self.step, span, synchronize };
        let pause_ns = if self.step == self.plan.spec.steps / 2 { self.plan.pause_ns() } else { 0 };
        self.step += 1;
        self.next_op = 0;
        self.step_start_ns = span.1 + BETWEEN_STEPS_NS + pause_ns;
        self.host_ns = self.step_start_ns + prologue_ns(self.plan);
        self.load = self.plan.load(self.rank, self.step);
        self.exchanged_in_step = false;
        event
    }
}

fn prologue_ns(plan: &Plan) -> Ns {
    if plan.spec.serves() { PREPARATION_NS } else { STEP_PROLOGUE_NS }
}

/// When a task starts that `call` launches on a stream which is busy until `free_ns`.
fn start_after(call: Span, free_ns: Ns) -> Ns {
    (call.1 + LAUNCH_NS + LAUNCH_TO_START_NS).max(free_ns + BETWEEN_TASKS_NS)
}
