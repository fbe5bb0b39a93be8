//! Shares out what a process recorded once among its devices, so that nothing is counted twice.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::host::Host;
use crate::model::{Allocations, HostCalls, MemorySamples, Profile};

/// The position of the device's profile; what belongs to none goes to the first.
fn owner(profiles: &[Profile], device: u32) -> usize {
    profiles.iter().position(|profile| profile.rank.meta.device == Some(device)).unwrap_or(0)
}

/// The host's records that have tables of their own.
pub fn give_records(profiles: &mut [Profile], host: &Host) {
    let mut op_devices = vec![None; host.hccl_op_info.len()];
    for launch in &host.launches.all {
        if let Some(row) = launch.collective.and_then(|call| host.launches.collectives[call as usize].info) {
            op_devices[row as usize] = Some(launch.track.device.id());
        }
    }
    for (op, device) in host.hccl_op_info.iter().zip(op_devices) {
        profiles[device.map_or(0, |device| owner(profiles, device.into()))].rank.hccl_op_info.push(op);
    }
    for task in host.dpu_hccl_tasks.iter() {
        profiles[owner(profiles, task.npu_device.into())].rank.dpu_hccl_tasks.push(task);
    }
    profiles[0].rank.dpu_tasks = host.dpu_tasks.clone();
    profiles[0].rank.static_memory = host.static_memory.clone();
}

/// Adds memory records by device, and puts all samples in time order.
pub fn give_memory(profiles: &mut [Profile], sources: [BTreeMap<u32, (Allocations, MemorySamples)>; 2]) {
    for (device, (allocations, samples)) in sources.into_iter().flatten() {
        let detail = &mut profiles[owner(profiles, device)].detail;
        allocations.iter().for_each(|allocation| detail.allocations.push(allocation));
        samples.iter().for_each(|sample| detail.memory.push(sample));
    }
    for memory in profiles.iter_mut().map(|profile| &mut profile.detail.memory) {
        let mut order: Vec<usize> = (0..memory.len()).collect();
        order.sort_by_key(|&row| memory.start_ns[row]);
        memory.select(&order);
    }
}

/// Each device gets the calls of the threads that gave it work; the first also gets those of idle threads.
pub fn give_calls(profiles: &mut [Profile], calls: HostCalls) {
    if let [only] = profiles {
        only.detail.host_calls = calls;
        return;
    }
    let threads_of =
        |profile: &mut Profile| profile.call_references().flatten().map(|&mut id| calls.thread[id as usize]).collect();
    let threads: Vec<FxHashSet<u32>> = profiles.iter_mut().map(threads_of).collect();
    let busy: FxHashSet<u32> = threads.iter().flatten().copied().collect();
    for (position, (profile, own)) in profiles.iter_mut().zip(&threads).enumerate() {
        let mut new_ids = vec![0; calls.len()];
        for call in
            calls.iter().filter(|call| own.contains(&call.thread) || position == 0 && !busy.contains(&call.thread))
        {
            new_ids[call.id as usize] = profile.detail.host_calls.add(call);
        }
        profile.call_references().flatten().for_each(|id| *id = new_ids[*id as usize]);
    }
}

/// A process has one recorded rank, which only one of its devices can take.
pub fn keep_ranks_distinct(profiles: &mut [Profile]) {
    let mut taken = BTreeSet::new();
    for meta in profiles.iter_mut().map(|profile| &mut profile.rank.meta) {
        meta.recorded_rank = meta.recorded_rank.filter(|&rank| taken.insert(rank));
    }
}
