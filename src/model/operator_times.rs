//! Device time by the framework operator that asked for it, which has the same name on every vendor's device.

use super::{Category, Ns, StepKind, Sym, table};

table! {
    /// The calls of one outermost framework operator with one set of shapes, in one class of module.
    OperatorTime in OperatorTimes {
        /// The kind of step, as this rank alone shows it.
        step_kind: Option<StepKind>,
        /// Such as `aten::linear`.
        name: Sym as Name,
        /// The shapes of the inputs that are tensors; NULL if they are not recorded, or for the cheapest shapes together.
        input_shapes: Sym as Term,
        /// The class of the innermost module, such as `Linear`.
        module: Sym as Name,
        /// The category that takes most of its time.
        category: Category,
        /// The number of calls that gave the device work.
        runs: u32,
        /// The mean number of kernels and copies in one.
        kernels_per_run: f64,
        /// Their time.
        total_ns: Ns => total_us / 1e3,
        /// The costliest of them, one a line.
        kernel_names: Sym as Name,
    }
}
