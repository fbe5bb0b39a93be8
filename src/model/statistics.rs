//! Totals that the profiler worked out itself.

use super::{Ns, Sym, table};

table! {
    /// One row of the profiler's own totals over the whole capture. They repeat what `kernels`, `collectives` and
    /// `host_calls` hold, and are there when the files behind those tables are not.
    Statistic in Statistics {
        /// What is summed: `kernel`, `collective`, `api` (CANN calls) or `operator` (framework operators).
        kind: Sym as Term,
        /// A kernel's core, or an API's level. Levels and operators nest, so do not sum across them.
        category: Sym as Term,
        /// The operator's type, or the name of the call.
        name: Sym as Name,
        /// How often it ran.
        runs: Option<i64>,
        /// Its total time; on the host for `api` and `operator`.
        total_ns: Ns => total_us / 1e3,
        /// Its shortest run.
        min_ns: Option<Ns> => min_us / 1e3,
        /// Its longest run.
        max_ns: Option<Ns> => max_us / 1e3,
        /// An operator's host time without that of the operators within it.
        self_ns: Option<Ns> => self_us / 1e3,
        /// The device time of the kernels that an operator launched itself.
        device_ns: Option<Ns> => device_us / 1e3,
    }
}
