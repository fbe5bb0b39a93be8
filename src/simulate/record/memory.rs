//! Device memory: weights that stay, and activations that live from a forward pass to its backward pass.

use std::collections::BTreeMap;

use super::Recorder;
use crate::model::{Allocation, MemorySample, Ns};
use crate::simulate::program::Plan;
use crate::simulate::script::interleaved_warm_up;

const MIB: i64 = 1 << 20;
const WEIGHT_BYTES: i64 = 24_576 * MIB;
/// Activations take this much where most micro-batches are in flight, however many layers share it.
const ACTIVATION_BYTES: i64 = 16_384 * MIB;
const SPARE_BYTES: i64 = 1_024 * MIB;
const MODULES: [(&str, i64); 2] = [("HCCL", 800 * MIB), ("RUNTIME", 200 * MIB)];
const ALLOCATION_UNIT: i64 = 1_024;

/// The framework's caching allocator.
pub struct Pool {
    layer_bytes: i64,
    allocated: i64,
    reserved: i64,
    /// For each micro-batch in flight, the rows of its allocations.
    live: BTreeMap<u32, Vec<usize>>,
}

impl Pool {
    pub fn new(plan: &Plan, rank: u32) -> Pool {
        let spec = &plan.spec;
        let in_flight = |stage: u32| match spec.virtual_stages {
            1 => (spec.pipeline - stage).min(spec.micro_batch_count()),
            _ => interleaved_warm_up(spec, stage) + 1,
        };
        let max_blocks = |stage: u32| i64::from(in_flight(stage) * plan.layers);
        let layer_bytes = (ACTIVATION_BYTES / max_blocks(0) / ALLOCATION_UNIT).max(1) * ALLOCATION_UNIT;
        let reserved = WEIGHT_BYTES + layer_bytes * max_blocks(spec.stage_of(rank)) + SPARE_BYTES;
        Pool { layer_bytes, allocated: WEIGHT_BYTES, reserved, live: BTreeMap::new() }
    }
}

impl Recorder<'_> {
    pub(super) fn keep(&mut self, micro_batch: u32, at_ns: Ns) {
        if !self.plan.spec.memory {
            return;
        }
        let allocations = &mut self.profile.detail.allocations;
        self.pool.allocated += self.pool.layer_bytes;
        self.pool.live.entry(micro_batch).or_default().push(allocations.len());
        allocations.push(Allocation {
            name: self.profile.rank.strings.intern("aten::add"),
            bytes: self.pool.layer_bytes,
            start_ns: Some(self.origin_ns + at_ns),
            end_ns: None,
            total_allocated_bytes: Some(self.pool.allocated),
            total_reserved_bytes: Some(self.pool.reserved),
        });
        self.sample_pool(at_ns, 0);
    }

    pub(super) fn release(&mut self, micro_batch: u32, at_ns: Ns) {
        if let Some(row) = self.pool.live.get_mut(&micro_batch).and_then(Vec::pop) {
            self.pool.allocated -= self.pool.layer_bytes;
            self.profile.detail.allocations.end_ns[row] = Some(self.origin_ns + at_ns);
            // A block is freed, and then ceases to be active.
            self.sample_pool(at_ns, self.pool.layer_bytes);
            self.sample_pool(at_ns, 0);
        }
    }

    /// The whole process and its modules are sampled on whole microseconds.
    pub(super) fn sample_process(&mut self, at_ns: Ns) {
        if !self.plan.spec.memory {
            return;
        }
        let start_ns = (self.origin_ns + at_ns) / 1_000 * 1_000;
        let process = self.pool.reserved + MODULES.iter().map(|(_, bytes)| bytes).sum::<i64>();
        let modules = MODULES.map(|(name, bytes)| (name, bytes, true));
        for (name, bytes, is_module) in [("APP", process, false)].into_iter().chain(modules) {
            let component = self.profile.rank.strings.intern(name);
            let reserved_bytes = Some(bytes);
            let sample = MemorySample { component, is_module, start_ns, reserved_bytes, ..MemorySample::default() };
            self.profile.detail.memory.push(sample);
        }
    }

    fn sample_pool(&mut self, at_ns: Ns, freed_but_active: i64) {
        self.profile.detail.memory.push(MemorySample {
            component: self.profile.rank.strings.intern("PTA"),
            is_module: false,
            start_ns: self.origin_ns + at_ns,
            allocated_bytes: Some(self.pool.allocated),
            reserved_bytes: Some(self.pool.reserved),
            active_bytes: Some(self.pool.allocated + freed_but_active),
        });
    }
}
