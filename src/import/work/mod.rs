//! Tells computation from communication and control among a device's tasks.

mod carriers;
mod complete;
mod task_types;

pub use carriers::add_lone_carriers;
pub use complete::complete;
pub use task_types::TaskPurpose;

use super::number::known;
use crate::model::{Kernel, Strings, Sym, Task};

/// What a row of a kernel table is.
#[derive(PartialEq)]
pub enum RowRole {
    Kernel,
    Collective,
    /// A vector-core or AI CPU kernel that carries out a collective, which usually has a row of its own. `is_booked`
    /// says that the profiler knew it for communication.
    Carrier {
        is_booked: bool,
    },
    /// An unnamed task that does not compute, which old versions list when they have no operator records.
    Control,
}

pub fn role(name: &str, core: &str, stream: Option<u32>) -> RowRole {
    let is_booked = ["HCCL", "COMMUNICATION"].iter().any(|word| word.eq_ignore_ascii_case(core));
    // A collective's own name goes on with its group and number, as in `hcom_allReduce__586_0_1`.
    let is_numbered = || name.rsplit('_').next().is_some_and(|last| last.parse::<u32>().is_ok());
    let is_collective = if name.starts_with("hcom_") { is_numbered() } else { is_booked };
    let computes = || matches!(TaskPurpose::of(known(core)), TaskPurpose::Computes(_) | TaskPurpose::Unknown);
    match stream {
        None if is_collective => RowRole::Collective,
        _ if is_booked || is_carrier(name) => RowRole::Carrier { is_booked },
        _ if known(name).is_empty() && !known(core).is_empty() && !computes() => RowRole::Control,
        _ => RowRole::Kernel,
    }
}

fn is_carrier(name: &str) -> bool {
    name.starts_with("hcom_") || name.ends_with("AicpuKernel") || name == "AivKernel"
}

/// The kernel that `task` is, if it runs an operator. An unnamed AI CPU task outside any graph is the runtime's own.
pub fn operator_kernel_of(task: Task, model_id: Option<u32>, strings: &mut Strings) -> Option<Kernel> {
    let kernel = kernel_of(task, model_id, strings)?;
    (!kernel.name.is_none() || model_id.is_some() || &strings[kernel.core] != "AI_CPU").then_some(kernel)
}

/// The kernel that `task` is, if it computes. The kernels of a replayed graph may have neither a name nor a type.
pub fn kernel_of(task: Task, model_id: Option<u32>, strings: &mut Strings) -> Option<Kernel> {
    let (name, task_type) = (&strings[task.name], &strings[task.task_type]);
    let is_unnamed = name.is_empty() || name == task_type || TaskPurpose::of(name).core().is_some();
    let core = match TaskPurpose::of(task_type) {
        TaskPurpose::Computes(core) => core,
        TaskPurpose::Unrecorded if model_id.is_some() || !is_unnamed => "",
        TaskPurpose::Unknown => "",
        TaskPurpose::Unrecorded | TaskPurpose::Controls => return None,
    };
    (role(name, "", task.stream) == RowRole::Kernel).then(|| Kernel {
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
    let is_type_word = || name.bytes().all(|letter| letter.is_ascii_uppercase() || b"_0123456789".contains(&letter));
    let is_vague = match TaskPurpose::of(task_type) {
        TaskPurpose::Unrecorded => true,
        TaskPurpose::Controls => task_type.ends_with("_SQE"),
        TaskPurpose::Computes(_) | TaskPurpose::Unknown => false,
    };
    let names_type =
        is_vague && is_type_word() && (name.contains('_') || TaskPurpose::of(name) == TaskPurpose::Controls);
    // FFTS+ contexts have types like `Notify Wait`.
    let names_context = is_vague && name.contains(' ') && TaskPurpose::of(name) == TaskPurpose::Controls;
    if name == task_type || names_type || names_context { ("", name) } else { (name, task_type) }
}

/// The kernel table's word for the core that runs a type of task.
pub fn core(task_type: Sym, strings: &mut Strings) -> Sym {
    strings.intern(TaskPurpose::of(&strings[task_type]).core().unwrap_or_default())
}

pub fn yes_or_no(word: &str) -> Option<bool> {
    [("YES", true), ("NO", false)].into_iter().find(|(known, _)| known.eq_ignore_ascii_case(word)).map(|(_, yes)| yes)
}
