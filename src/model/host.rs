//! What ran on the host.

use super::{Ns, Sym, table, words};

/// The name of the framework call that spans a step is this and the step's number.
pub const STEP_PREFIX: &str = "ProfilerStep#";

words! {
    /// Where in the software stack a host call was made, from the top down.
    Layer {
        /// A user's mark or range (mstx).
        Mark = "mark",
        /// A Python function or module call.
        Python = "python",
        /// A pause of Python's garbage collector.
        Gc = "gc",
        /// A framework operator or annotation, such as `aten::mm` or `ProfilerStep#3`.
        Framework = "framework",
        /// The framework handing an operator to its launch thread.
        Enqueue = "enqueue",
        /// The launch thread working on an operator.
        Dequeue = "dequeue",
        Acl = "acl",
        Model = "model",
        Node = "node",
        Communication = "communication",
        Runtime = "runtime",
        Other = "other",
    }
}

table! {
    /// One API call, framework operator or mark on the host.
    HostCall in HostCalls {
        /// Its number within the rank, from 0; device work names it in `launch_id` and `operator_id`.
        id: u32,
        /// The thread id.
        thread: u32,
        /// From the top down: `mark`, `python`, `gc`, `framework`, `enqueue`, `dequeue`, `acl`, `model`, `node`,
        /// `communication`, `runtime`. Layers nest, so do not sum across them.
        layer: Layer,
        /// The call's name, without a layer prefix.
        name: Sym as Name,
        /// When it began.
        start_ns: Ns,
        /// How long it took, nested calls included.
        dur_ns: Ns => dur_us / 1e3,
        /// A framework operator's input shapes.
        input_shapes: Sym as Term,
        /// The Python call stack, one frame a line, innermost first.
        stack: Sym as Frames,
        /// The type of each input, where the operator records it.
        input_dtypes: Sym as Term,
        /// The arguments that are no tensors, such as strides, by position and split by `;`.
        input_values: Sym as Name,
        /// The autograd sequence number, which a forward operator shares with its backward one.
        sequence: Option<i64>,
    }
}

impl HostCalls {
    /// Adds a call and returns its id, which is its row: host calls are never reordered.
    pub fn add(&mut self, call: HostCall) -> u32 {
        /// A trace with Python frames has ten million calls. In WebAssembly, room that is only reserved counts in full.
        const MAX_ROWS_TO_DOUBLE: usize = 1 << 20;
        if self.len() == self.id.capacity() && self.len() > MAX_ROWS_TO_DOUBLE {
            self.reserve(self.len() / 4);
        }
        let id = self.len() as u32;
        self.push(HostCall { id, ..call });
        id
    }
}
