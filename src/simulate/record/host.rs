//! Host calls: the framework's thread, and the thread that launches for it.

use itertools::Itertools;

use super::Recorder;
use crate::model::{HostCall, Layer, Ns, Strings, Sym};
use crate::simulate::noise::TICK_NS;
use crate::simulate::runner::{LAUNCH_NS, Span};
use crate::simulate::{Spec, Stall};

const FIRST_PROCESS_ID: u32 = 10_000;
const THREADS_PER_PROCESS: u32 = 100;
const ENQUEUE_NS: Ns = 2_000;
/// How far each nested call lies within its caller, at both ends.
const NESTING_NS: Ns = 1_000;
const PART_NS: Ns = 160;
const PART_INTERVAL_NS: Ns = 200;
const MODULES: [&str; 4] = ["model/transformer.py", "model/layer.py", "parallel/schedules.py", "training/loop.py"];

/// The names under which one operator shows at each layer.
#[derive(Clone, Copy)]
pub struct CallNames {
    framework: Sym,
    api: Sym,
    launch: Sym,
    input_shapes: Sym,
}

impl CallNames {
    pub fn new(framework: &str, api: &str, input_shapes: Sym, strings: &mut Strings) -> CallNames {
        let [framework, api, launch] = [framework, api, "launch"].map(|name| strings.intern(name));
        CallNames { framework, api, launch, input_shapes }
    }
}

/// The Python frames around every operator, innermost first.
pub struct Frames {
    names: Vec<Sym>,
    stack: Sym,
}

impl Frames {
    pub fn new(depth: u32, strings: &mut Strings) -> Frames {
        let frame = |(level, module): (u32, &str)| format!("pretrain/{module}({}): forward", 100 + 17 * level);
        let frames: Vec<String> = (0..depth).zip(MODULES.into_iter().cycle()).map(frame).collect();
        Frames {
            stack: strings.intern(&frames.iter().join("\n")),
            names: frames.iter().map(|frame| strings.intern(frame)).collect(),
        }
    }
}

/// Also the id of the main thread.
pub fn process_id(spec: &Spec, rank: u32) -> u32 {
    FIRST_PROCESS_ID + THREADS_PER_PROCESS * (rank % spec.ranks_per_host)
}

fn inside(span: Span, by_ns: Ns) -> Span {
    (span.0 + by_ns, span.1 - by_ns)
}

impl Recorder<'_> {
    /// Records an operator from the framework down to its launch, and returns the ids of those two.
    pub(super) fn launch(&mut self, names: CallNames, call: Span) -> Option<(u32, u32)> {
        if !self.plan.spec.host_calls || self.plan.spec.graph {
            return None;
        }
        let (main, launcher) = (self.main_thread(), self.main_thread() + 1);
        for level in (0..self.frames.names.len()).rev() {
            let around = inside(call, -TICK_NS * (level as Ns + 1));
            self.add_call(main, Layer::Python, self.frames.names[level], around);
        }
        let operator_id = self.add_call(main, Layer::Framework, names.framework, call);
        let calls = &mut self.profile.detail.host_calls;
        calls.input_shapes[operator_id as usize] = names.input_shapes;
        calls.stack[operator_id as usize] = self.frames.stack;
        self.add_call(main, Layer::Enqueue, names.api, (call.1 - NESTING_NS - ENQUEUE_NS, call.1 - NESTING_NS));
        let dequeue = (call.1, call.1 + LAUNCH_NS);
        self.add_call(launcher, Layer::Dequeue, names.api, dequeue);
        self.add_call(launcher, Layer::Acl, names.api, inside(dequeue, NESTING_NS));
        Some((operator_id, self.add_call(launcher, Layer::Node, names.launch, inside(dequeue, 2 * NESTING_NS))))
    }

    pub(super) fn stall(&mut self, cause: Stall, span: Span) {
        match cause {
            Stall::Unexplained => {}
            Stall::DataLoader => {
                self.call_on_main(Layer::Framework, "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", span)
            }
            Stall::GarbageCollection => self.call_on_main(Layer::Gc, "GC", span),
        }
    }

    pub(super) fn replay(&mut self, span: Span) {
        self.call_on_main(Layer::Acl, "aclmdlRIExecuteAsync", span);
    }

    pub(super) fn synchronize(&mut self, span: Span) {
        self.call_on_main(Layer::Framework, "aten::item", span);
        self.call_on_main(Layer::Acl, "aclrtSynchronizeStream", inside(span, NESTING_NS));
    }

    pub(super) fn mark_step(&mut self, step: u32, span: Span) {
        self.call_on_main(Layer::Framework, &format!("ProfilerStep#{step}"), span);
    }

    fn call_on_main(&mut self, layer: Layer, name: &str, span: Span) {
        if self.plan.spec.host_calls {
            let name = self.profile.rank.strings.intern(name);
            self.add_call(self.main_thread(), layer, name, span);
        }
    }

    /// HCCL sends a collective's tasks one after the other, from within the call `launch_id`.
    pub(super) fn launch_part(&mut self, launch_id: u32, name: Sym) {
        let calls = &mut self.profile.detail.host_calls;
        let launch = calls.get(launch_id as usize);
        let start_ns = launch.start_ns + PART_INTERVAL_NS * Ns::from(calls.len() as u32 - launch_id);
        calls.add(HostCall { layer: Layer::Communication, name, start_ns, dur_ns: PART_NS, ..launch });
    }

    fn main_thread(&self) -> u32 {
        process_id(&self.plan.spec, self.rank)
    }

    fn add_call(&mut self, thread: u32, layer: Layer, name: Sym, span: Span) -> u32 {
        let (start_ns, dur_ns) = (self.origin_ns + span.0, span.1 - span.0);
        self.profile.detail.host_calls.add(HostCall { thread, layer, name, start_ns, dur_ns, ..HostCall::default() })
    }
}
