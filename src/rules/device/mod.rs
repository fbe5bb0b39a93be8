//! Rules about one device: idle time, kernels and memory.

mod ai_cpu;
mod allocation_stalls;
mod block_count;
mod clock_drop;
mod compilation;
mod data_loading;
mod dominant_kernel;
mod eager_fallback;
mod erratic_kernel;
mod format_conversion;
mod garbage_collection;
mod host_communication;
mod host_pause;
mod host_sync;
mod launch_bound;
mod memory_copies;
mod memory_fragmentation;
mod memory_leak;
mod memory_outside_pool;
mod memory_spike;
mod profiler_overhead;
mod queued_gaps;
mod recomputation;
mod shared;
mod sync_batch_norm;
mod type_casts;
mod unaligned_shapes;
mod underused_cores;
mod unexplained_idle;
mod unfused_sequence;

pub(super) use profiler_overhead::mention_profiler_overhead;

use super::Rule;

pub const RULES: &[Rule] = &[
    eager_fallback::RULE,
    launch_bound::RULE,
    host_sync::RULE,
    compilation::RULE,
    garbage_collection::RULE,
    data_loading::RULE,
    allocation_stalls::RULE,
    host_communication::RULE,
    host_pause::RULE,
    memory_copies::RULE,
    queued_gaps::RULE,
    unexplained_idle::RULE,
    ai_cpu::RULE,
    unfused_sequence::RULE,
    format_conversion::RULE,
    type_casts::RULE,
    unaligned_shapes::RULE,
    block_count::RULE,
    underused_cores::RULE,
    erratic_kernel::RULE,
    dominant_kernel::RULE,
    clock_drop::RULE,
    recomputation::RULE,
    sync_batch_norm::RULE,
    memory_leak::RULE,
    memory_fragmentation::RULE,
    memory_spike::RULE,
    memory_outside_pool::RULE,
];

/// The rule whose finding only says that the kernels are missing.
pub const ASKS_FOR_KERNELS: &str = unexplained_idle::RULE.id;
