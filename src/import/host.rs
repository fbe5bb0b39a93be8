//! What traces and databases have in common on the host's side: layers, stacks, and the steps that the host marks.

use itertools::Itertools;

use crate::model::{HostCalls, Layer, Ns, Profile, STEP_PREFIX, StepMark, Strings};

/// The layer of one of CANN's API levels.
pub fn layer_of_level(level: &str) -> Layer {
    match level {
        "acl" => Layer::Acl,
        "model" => Layer::Model,
        "node" => Layer::Node,
        "hccl" | "communication" => Layer::Communication,
        "runtime" => Layer::Runtime,
        _ => Layer::Other,
    }
}

/// `launch` from `Node@launch`.
pub fn without_layer(name: &str) -> &str {
    name.bytes().position(|byte| byte == b'@').map_or(name, |at| &name[at + 1..])
}

/// The profiler's list of tensors or of frames, which breaks the line after each `;`, with another separator.
pub fn relist(list: &str, separator: &str) -> String {
    let is_blank = list.bytes().all(|byte| byte == b';' || byte.is_ascii_whitespace());
    if is_blank { String::new() } else { list.split(';').map(str::trim_ascii).join(separator) }
}

/// A step as the host went through it.
#[derive(Clone, Copy)]
pub struct HostStep {
    pub step: i32,
    pub start_ns: Ns,
    pub end_ns: Ns,
}

pub fn marked_steps(calls: &HostCalls, strings: &Strings) -> Vec<HostStep> {
    let operators = calls.iter().filter(|call| call.layer == Layer::Framework);
    let steps = operators.filter_map(|call| {
        let step = strings[call.name].strip_prefix(STEP_PREFIX)?.parse().ok()?;
        Some(HostStep { step, start_ns: call.start_ns, end_ns: call.start_ns + call.dur_ns })
    });
    steps.collect()
}

/// The device runs behind the host, so work belongs to the step in which the host asked for it. That is known best
/// from its operator, less well from its launch, and at worst guessed from its start.
pub fn mark_steps(Profile { rank, detail }: &mut Profile, mut steps: Vec<HostStep>, task_operators: &[Option<u32>]) {
    steps.sort_by_key(|step| step.start_ns);
    let asked_at = |operator: Option<u32>, launch: Option<u32>, start: Ns| {
        let began = |call: Option<u32>| detail.host_calls.start_ns.get(call? as usize).copied();
        began(operator).map(|ns| (0, ns)).or(began(launch).map(|ns| (1, ns))).unwrap_or((2, start))
    };
    let kernels = detail.kernels.iter().map(|row| (row.operator_id, row.launch_id, row.start_ns, row.dur_ns));
    let collectives = rank.collectives.iter().map(|row| (row.operator_id, row.launch_id, row.start_ns, row.dur_ns));
    let tasks = detail.tasks.iter().zip(task_operators).filter(|(_, operator)| operator.is_some());
    let tasks = tasks.map(|(row, &operator)| (operator, row.launch_id, row.start_ns, row.dur_ns));
    // For each step, its first work among the best known, and the end of all of it.
    let mut bounds: Vec<Option<((u8, Ns), Ns)>> = vec![None; steps.len()];
    let mut place = |(operator, launch, start, duration): (_, _, Ns, Ns)| {
        let (doubt, time) = asked_at(operator, launch, start);
        let index = steps.partition_point(|step| step.start_ns <= time).checked_sub(1)?;
        (time <= steps[index].end_ns).then_some(())?;
        let (first, end) = bounds[index].get_or_insert(((doubt, start), start));
        (*first, *end) = ((*first).min((doubt, start)), (*end).max(start + duration));
        operator.map(|_| steps[index].step)
    };
    let (kernel_steps, collective_steps) = (kernels.map(&mut place).collect(), collectives.map(&mut place).collect());
    tasks.for_each(|task| _ = place(task));
    (detail.kernels.step, rank.collectives.step) = (kernel_steps, collective_steps);

    let has_work = bounds.iter().any(Option::is_some);
    let marks = steps.iter().zip(bounds).filter_map(|(step, bounds)| {
        let on_host = (!has_work).then_some((step.start_ns, step.end_ns));
        let (start_ns, end_ns) = bounds.map(|((_, start), end)| (start, end)).or(on_host)?;
        Some(StepMark { step: step.step, start_ns, end_ns, host_start_ns: Some(step.start_ns), ..StepMark::default() })
    });
    rank.step_marks = marks.collect();
    let marks = &mut rank.step_marks;
    for next in (1..marks.len()).filter(|&next| marks.step[next - 1].checked_add(1) == Some(marks.step[next])) {
        marks.end_ns[next - 1] = marks.end_ns[next - 1].max(marks.start_ns[next]);
    }
}
