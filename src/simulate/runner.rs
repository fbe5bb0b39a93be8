//! One rank going through its program: a host that runs ahead, and device streams that run in order.

use super::layout::Dimension;
use super::network::Exchange;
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
/// Members leave a collective within this time of each other.
const FINISH_SPREAD_NS: f64 = 1_000.0;

/// A start and an end.
pub type Span = (Ns, Ns);

/// A rank has reached a collective.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub exchange: Exchange,
    pub site: Site,
    /// The framework operator on the host.
    pub call: Span,
    pub at_ns: Ns,
    /// What a retry adds, if this rank causes one.
    pub retry_ns: Ns,
}

/// How a collective went, for all its members.
#[derive(Clone, Copy)]
pub struct Meeting {
    /// When data began to move.
    pub transfer_ns: Ns,
    pub end_ns: Ns,
    pub retried: bool,
}

/// What a rank does, in the order in which its host asks for it.
pub enum Event {
    Kernel { work: usize, load: Load, call: Span, run: Span },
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
    exchanged_in_step: bool,
    host_ns: Ns,
    /// When the compute stream, and each group's stream, is next free.
    compute_ns: Ns,
    streams_ns: [Ns; Dimension::ALL.len()],
}

impl<'a> Runner<'a> {
    pub fn new(plan: &'a Plan, rank: u32) -> Self {
        let slowdown = |kind: &str| {
            let factors = plan.spec.faults.iter().map(|fault| match fault {
                Fault::SlowKernels { rank: slow, share } if *slow == rank => 1.0 + share,
                Fault::SlowKernelType { op_type, factor } if op_type == kind => *factor,
                _ => 1.0,
            });
            factors.product()
        };
        Runner {
            plan,
            rank,
            program: &plan.programs[plan.spec.stage_of(rank) as usize],
            slowdowns: plan.works.iter().map(|planned| slowdown(planned.work.operator().op_type)).collect(),
            step: 1,
            next_op: 0,
            step_start_ns: 0,
            load: plan.load(rank, 1),
            exchanged_in_step: false,
            host_ns: STEP_PROLOGUE_NS,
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
                Action::Join(dimension) => self.compute_ns = self.compute_ns.max(self.streams_ns[dimension as usize]),
                Action::BeginMicroBatch(micro_batch) => self.stall(micro_batch, &mut observe),
                Action::Keep(micro_batch) => observe(Event::Keep { micro_batch, at_ns: self.within_last_call() }),
                Action::Release(micro_batch) => observe(Event::Release { micro_batch, at_ns: self.within_last_call() }),
                Action::EndStep => observe(self.end_step()),
            }
        }
        None
    }

    /// Returns when the collective ended on this rank.
    pub fn leave(&mut self, arrival: &Arrival, meeting: Meeting) -> Ns {
        let end_ns = meeting.end_ns + ticks(FINISH_SPREAD_NS * self.plan.noise.uniform(Purpose::Finish, arrival.site));
        self.streams_ns[arrival.exchange.dimension as usize] = end_ns;
        if !arrival.exchange.beside {
            self.compute_ns = end_ns;
        }
        end_ns
    }

    fn kernel(&mut self, work: usize, site: Site) -> Event {
        let call = self.call(site);
        let start_ns = start_after(call, self.compute_ns);
        let healthy_ns = self.plan.works[work].sizes[self.load as usize].ns;
        self.compute_ns =
            start_ns + ticks(healthy_ns * self.slowdowns[work] * self.plan.noise.factor(Purpose::Kernel, site));
        Event::Kernel { work, load: self.load, call, run: (start_ns, self.compute_ns) }
    }

    fn arrive(&mut self, exchange: Exchange, site: Site) -> Arrival {
        let call = self.call(site);
        let at_ns = start_after(call, self.compute_ns.max(self.streams_ns[exchange.dimension as usize]));
        let is_first = !std::mem::replace(&mut self.exchanged_in_step, true);
        let retries = self.plan.spec.faults.iter().map(|fault| match *fault {
            Fault::Retry { rank, step, share } if is_first && (rank, step) == (self.rank, self.step) => share,
            _ => 0.0,
        });
        Arrival { exchange, site, call, at_ns, retry_ns: ticks(retries.sum::<f64>() * self.plan.compute_ns) }
    }

    fn call(&mut self, site: Site) -> Span {
        let start_ns = self.host_ns;
        let end_ns = start_ns + ticks(OPERATOR_NS * self.plan.noise.factor(Purpose::Host, site));
        self.host_ns = end_ns + BETWEEN_OPERATORS_NS;
        (start_ns, end_ns)
    }

    fn within_last_call(&self) -> Ns {
        self.host_ns - BETWEEN_OPERATORS_NS - ticks(OPERATOR_NS / 5.0)
    }

    /// A stall lasts until the device has run dry and then for the fault's share, so that its size is what it costs.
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
            let end_ns = self.host_ns.max(self.compute_ns) + ticks(share * self.plan.compute_ns);
            observe(Event::Stall { cause, span: (self.host_ns, end_ns) });
            self.host_ns = end_ns + BETWEEN_OPERATORS_NS;
        }
    }

    fn end_step(&mut self) -> Event {
        let synchronize = (self.host_ns, self.host_ns.max(self.compute_ns) + SYNCHRONIZE_NS);
        let span = (self.step_start_ns, synchronize.1 + STEP_EPILOGUE_NS);
        let event = Event::Step { step: self.step, span, synchronize };
        self.step += 1;
        self.next_op = 0;
        self.step_start_ns = span.1 + BETWEEN_STEPS_NS;
        self.host_ns = self.step_start_ns + STEP_PROLOGUE_NS;
        self.load = self.plan.load(self.rank, self.step);
        self.exchanged_in_step = false;
        event
    }
}

/// When a task starts that `call` launches on a stream which is busy until `free_ns`.
fn start_after(call: Span, free_ns: Ns) -> Ns {
    (call.1 + LAUNCH_NS + LAUNCH_TO_START_NS).max(free_ns + BETWEEN_TASKS_NS)
}
