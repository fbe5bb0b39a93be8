//! Tells computation from communication and control among a device's tasks.

use super::number::known;
use crate::model::{Collectives, Kernel, Ns, Strings, Sym, Task};

/// What a row of a kernel table is.
#[derive(PartialEq)]
pub enum Role {
    Kernel,
    Collective,
    /// A vector-core or AI CPU kernel that carries out a collective, which usually has a row of its own.
    Carrier,
    /// An unnamed task that does not compute, which old versions list when they have no operator records.
    Control,
}

pub fn role(name: &str, core: &str, stream: Option<u32>) -> Role {
    let communicates = ["HCCL", "COMMUNICATION"].iter().any(|word| word.eq_ignore_ascii_case(core));
    match (communicates || name.starts_with("hcom_"), stream) {
        (true, None) => Role::Collective,
        (true, Some(_)) => Role::Carrier,
        (false, _) if name.ends_with("AicpuKernel") || name == "AivKernel" => Role::Carrier,
        (false, _) if known(name).is_empty() && !known(core).is_empty() && core_of(core).is_none() => Role::Control,
        (false, _) => Role::Kernel,
    }
}

/// Adds the carriers that no collective's row accounts for.
pub fn add_lone_carriers(collectives: &mut Collectives, carriers: &Collectives) {
    let mut spans: Vec<(Ns, Ns)> = collectives.iter().map(|row| (row.start_ns, row.start_ns + row.dur_ns)).collect();
    spans.sort();
    let mut latest_end = Ns::MIN;
    for (_, end) in &mut spans {
        latest_end = latest_end.max(*end);
        *end = latest_end;
    }
    for carrier in carriers.iter() {
        let earlier = spans.partition_point(|&(start, _)| start <= carrier.start_ns + carrier.dur_ns);
        if spans[..earlier].last().is_none_or(|&(_, end)| end <= carrier.start_ns) {
            collectives.push(carrier);
        }
    }
}

/// The kernel that `task` is, if it runs an operator. An unnamed AI CPU task outside any graph is the runtime's own.
pub fn operator_kernel_of(task: Task, model_id: Option<u32>, strings: &mut Strings) -> Option<Kernel> {
    let kernel = kernel_of(task, model_id, strings)?;
    (!kernel.name.is_none() || model_id.is_some() || &strings[kernel.core] != "AI_CPU").then_some(kernel)
}

/// The kernel that `task` is, if it computes. The kernels of a replayed graph may have neither a name nor a type.
pub fn kernel_of(task: Task, model_id: Option<u32>, strings: &mut Strings) -> Option<Kernel> {
    let (name, task_type) = (&strings[task.name], &strings[task.task_type]);
    let is_unnamed = name.is_empty() || name == task_type || core_of(name).is_some();
    let core = match core_of(task_type) {
        Some(core) => core,
        None if matches!(task_type, "" | "UNKNOWN" | "STARS_COMMON") && (model_id.is_some() || !is_unnamed) => "",
        None => return None,
    };
    (role(name, "", task.stream) == Role::Kernel).then(|| Kernel {
        name: if is_unnamed { Sym::NONE } else { task.name },
        core: strings.intern(core),
        stream: task.stream,
        task: task.task,
        start_ns: task.start_ns,
        dur_ns: task.dur_ns,
        model_id,
        launch_id: task.launch_id,
        ..Kernel::default()
    })
}

/// A trace names a control task by its type, and in old versions gives the type of its queue entry beside that.
pub fn name_and_type<'a>(name: &'a str, task_type: &'a str) -> (&'a str, &'a str) {
    let is_type_word = name.contains('_') && name.bytes().all(|letter| letter.is_ascii_uppercase() || letter == b'_');
    let is_control = core_of(task_type).is_none() && (task_type.is_empty() || task_type.ends_with("_SQE"));
    if name == task_type || is_type_word && is_control { ("", name) } else { (name, task_type) }
}

pub fn core(task_type: Sym, strings: &mut Strings) -> Sym {
    strings.intern(core_of(&strings[task_type]).unwrap_or_default())
}

/// The kernel table's word for the core that runs a type of task.
fn core_of(task_type: &str) -> Option<&'static str> {
    Some(match task_type.strip_prefix("KERNEL_").unwrap_or(task_type) {
        "AI_CORE" | "AICORE" | "AIC" => "AI_CORE",
        "AI_VECTOR_CORE" | "AIVEC" | "AIV" | "AIV_SQE" => "AI_VECTOR_CORE",
        "AI_CPU" | "AICPU" => "AI_CPU",
        "MIX_AIC" => "MIX_AIC",
        "MIX_AIV" => "MIX_AIV",
        "DSA_SQE" | "DSA" => "DSA_SQE",
        _ => return None,
    })
}

pub fn yes_or_no(word: &str) -> Option<bool> {
    [("YES", true), ("NO", false)].into_iter().find(|(known, _)| known.eq_ignore_ascii_case(word)).map(|(_, yes)| yes)
}
