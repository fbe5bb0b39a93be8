//! Kernels and their counters.

use itertools::Itertools;

use super::host::CallNames;
use super::{COMPUTE_STREAM, Recorder};
use crate::model::{Kernel, Ns, Strings, Task};
use crate::simulate::kernels::{CLOCK_MHZ, CUBE_CORES, Core, VECTOR_CORES, shapes_text};
use crate::simulate::program::{Load, Planned};
use crate::simulate::runner::Span;

pub const COUNTER_HEADERS: [&str; 25] = [
    "aicore_time(us)",
    "aic_total_cycles",
    "aic_mac_time(us)",
    "aic_mac_ratio",
    "aic_scalar_time(us)",
    "aic_scalar_ratio",
    "aic_mte1_time(us)",
    "aic_mte1_ratio",
    "aic_mte2_time(us)",
    "aic_mte2_ratio",
    "aic_fixpipe_time(us)",
    "aic_fixpipe_ratio",
    "aic_icache_miss_rate",
    "aiv_time(us)",
    "aiv_total_cycles",
    "aiv_vec_time(us)",
    "aiv_vec_ratio",
    "aiv_scalar_time(us)",
    "aiv_scalar_ratio",
    "aiv_mte2_time(us)",
    "aiv_mte2_ratio",
    "aiv_mte3_time(us)",
    "aiv_mte3_ratio",
    "aiv_icache_miss_rate",
    "cube_utilization(%)",
];
/// The part of a kernel's time in which its cores are running.
const BUSY_PART: f64 = 0.98;
const GRAPH_MODEL_ID: u32 = 48;
const ICACHE_MISS_RATE: f64 = 0.002;

/// What all runs of one kind of kernel share.
#[derive(Clone, Copy)]
pub struct Template {
    kernel: Kernel,
    calls: CallNames,
}

impl Template {
    fn new(planned: &Planned, load: Load, in_graph: bool, strings: &mut Strings) -> Template {
        let operator = planned.work.operator();
        let shaped = &planned.sizes[load as usize];
        let mut each = |word: &str, count: usize| strings.intern(&std::iter::repeat_n(word, count).join(";"));
        let (inputs, outputs) = (shaped.inputs.len(), shaped.outputs.len());
        let kernel = Kernel {
            input_dtypes: each("DT_BF16", inputs),
            input_formats: each("ND", inputs),
            output_dtypes: each("DT_BF16", outputs),
            output_formats: each("ND", outputs),
            name: strings.intern(&operator.kernel_name()),
            op_type: strings.intern(operator.op_type),
            core: strings.intern(operator.core.name()),
            stream: Some(COMPUTE_STREAM),
            blocks: Some(if operator.core == Core::Vector { VECTOR_CORES } else { CUBE_CORES }),
            mix_blocks: Some(if operator.core == Core::Mixed { VECTOR_CORES } else { 0 }),
            context: (operator.core == Core::Mixed).then_some(0),
            input_shapes: strings.intern(&shapes_text(&shaped.inputs)),
            output_shapes: strings.intern(&shapes_text(&shaped.outputs)),
            state: strings.intern(if in_graph { "static" } else { "dynamic" }),
            model_id: in_graph.then_some(GRAPH_MODEL_ID),
            hf32: Some(false),
            ..Kernel::default()
        };
        Template { calls: CallNames::new(operator.framework, operator.api, kernel.input_shapes, strings), kernel }
    }
}

impl Recorder<'_> {
    pub(super) fn kernel(&mut self, work: usize, load: Load, call: Span, run: Span) {
        let planned = &self.plan.works[work];
        let Template { kernel, calls } = *self.templates[work][load as usize]
            .get_or_insert_with(|| Template::new(planned, load, self.plan.spec.graph, &mut self.profile.rank.strings));
        let (operator_id, launch_id) = self.launch(calls, call).unzip();
        let (start_ns, dur_ns) = (self.origin_ns + run.0, run.1 - run.0);
        let task = Some(self.task_ids.next(COMPUTE_STREAM));
        let detail = &mut self.profile.detail;
        let counter_row = detail.counters.push(counters(planned.work.operator().core, dur_ns));
        detail.kernels.push(Kernel { task, start_ns, dur_ns, launch_id, operator_id, counter_row, ..kernel });
        let Kernel { name, core: task_type, stream, .. } = kernel;
        detail.tasks.push(Task { name, task_type, stream, task, start_ns, dur_ns, launch_id, ..Task::default() });
    }
}

/// In the order of [`COUNTER_HEADERS`]: well-tuned kernels, each bound by the pipe that it should be bound by.
fn counters(core: Core, dur_ns: Ns) -> impl Iterator<Item = f64> {
    let (cube, vector) = match core {
        Core::Cube => (Some([0.9, 0.25, 0.6, 0.85, 0.1]), None),
        Core::Vector => (None, Some([0.35, 0.05, 0.9, 0.3])),
        Core::Mixed => (Some([0.6, 0.3, 0.4, 0.82, 0.5]), Some([0.8, 0.3, 0.45, 0.2])),
    };
    let utilization = if cube.is_some() { 100.0 * BUSY_PART } else { 0.0 };
    core_counters(cube, CUBE_CORES, dur_ns).chain(core_counters(vector, VECTOR_CORES, dur_ns)).chain([utilization])
}

/// The time and cycles of one type of core, each pipe's time and ratio, and the miss rate; all 0 if it is unused.
fn core_counters<const PIPES: usize>(
    ratios: Option<[f64; PIPES]>,
    cores: u32,
    dur_ns: Ns,
) -> impl Iterator<Item = f64> {
    let (busy_us, miss_rate) = ratios.map_or((0.0, 0.0), |_| (BUSY_PART * dur_ns as f64 / 1e3, ICACHE_MISS_RATE));
    let cycles = (busy_us * f64::from(CLOCK_MHZ * cores)).round();
    let pipes = ratios.unwrap_or([0.0; PIPES]).into_iter().flat_map(move |ratio| [ratio * busy_us, ratio]);
    [busy_us, cycles].into_iter().chain(pipes).chain([miss_rate])
}
