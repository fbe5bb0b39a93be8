//! One device on its own: idle time, kernels and memory.

mod host_totals;
pub mod idle;
pub mod kernels;
mod memory;

use std::cmp::Reverse;

use itertools::Itertools;

use crate::analysis::stats;
use crate::model::{Detail, DeviceDigest, IdleCause, Layer, Rank, Seen, Statistics, Switches};

const DEFAULT_OPERATOR_CACHE: u32 = 10_000;
const ALLOCATOR_VARIABLES: [&str; 3] = ["PYTORCH_NPU_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF"];

pub(super) fn digest(rank: &mut Rank, kernels: kernels::KnownKernels) -> DeviceDigest {
    let detail = kernels.detail;
    let mut digest = DeviceDigest {
        seen: seen_on_host(rank, detail),
        switches: switches(rank),
        host_totals: host_totals::of(&detail.host_calls),
        totals: kernel_totals(rank, detail),
        memory: memory::digest(rank, detail),
        ..DeviceDigest::default()
    };
    idle::explain(rank, detail, &mut digest);
    kernels::explain(rank, kernels, &mut digest);
    digest
}

fn kernel_totals(rank: &Rank, detail: &Detail) -> Statistics {
    let rows = detail.statistics.iter().filter(|row| detail.kernels.is_empty() && &rank.strings[row.kind] == "kernel");
    rows.sorted_by_key(|row| Reverse(row.total_ns)).collect()
}

fn seen_on_host(rank: &Rank, detail: &Detail) -> Seen {
    let has = |layers: &[Layer]| detail.host_calls.layer.iter().any(|layer| layers.contains(layer));
    let (kernels, collectives) = (&detail.kernels, &rank.collectives);
    let links = [&kernels.launch_id, &kernels.operator_id, &collectives.launch_id, &collectives.operator_id];
    Seen {
        framework_calls: has(&[Layer::Framework, Layer::Python, Layer::Mark]),
        cann_calls: has(&[Layer::Acl, Layer::Runtime, Layer::Model, Layer::Node]),
        python_calls: has(&[Layer::Python]),
        gc_pauses: has(&[Layer::Gc]),
        launches: !detail.host_calls.is_empty() && links.into_iter().flatten().any(Option::is_some),
        ..Seen::default()
    }
}

fn switches(Rank { meta, snapshots, .. }: &Rank) -> Switches {
    let value = |name: &str| meta.environment.get(name).map_or("", |value| value.trim());
    Switches {
        launch_blocking: value("ASCEND_LAUNCH_BLOCKING") == "1",
        verbose_log: matches!(value("ASCEND_GLOBAL_LOG_LEVEL"), "0" | "1"),
        small_operator_cache: value("ACLNN_CACHE_LIMIT").parse().is_ok_and(|limit: u32| limit < DEFAULT_OPERATOR_CACHE),
        expandable_segments: ALLOCATOR_VARIABLES
            .iter()
            .any(|name| value(name).replace(' ', "").split(',').any(|option| option == "expandable_segments:True"))
            || snapshots.expandable.contains(&true),
    }
}

/// The known cause that accounts for at least half of the idle time that `rank` has beyond its peers.
pub fn main_idle_cause<'a>(rank: &Rank, peers: impl Iterator<Item = &'a Rank> + Clone) -> Option<IdleCause> {
    let excess = |cause: IdleCause| {
        let per_step = |rank: &Rank| {
            let rows = rank.digest.device.all_idle().filter(|row| row.cause == cause);
            rows.map(|row| row.idle_ns as f64).sum::<f64>() / rank.steps.len().max(1) as f64
        };
        (per_step(rank) - stats::median(peers.clone().map(per_step)).unwrap_or(0.0)).max(0.0)
    };
    let excesses: Vec<(IdleCause, f64)> = IdleCause::ALL.iter().map(|&cause| (cause, excess(cause))).collect();
    let total: f64 = excesses.iter().map(|(_, excess)| excess).sum();
    let main = excesses.into_iter().find(|&(cause, excess)| cause != IdleCause::Unknown && excess > total / 2.0);
    main.map(|(cause, _)| cause)
}
