//! What a device did at each moment, in one row: the lane that stands for a folded rank.

use itertools::Itertools;

use super::{Lane, LaneKind, Shade, Slice, Source, Track};
use crate::analysis::intervals::Union;
use crate::model::{Collective, Kernel, Kernels, Ns, Rank, Sym};

pub const OVERLAP_KEY: &str = "overlap";

/// Tells the kernels that communicate, whose time is transfer and waiting.
pub(super) fn communicating(rank: &Rank) -> impl Fn(&Kernel) -> bool + use<> {
    let types = rank.digest.work.fused.op_type.iter().copied().unique().collect_vec();
    move |kernel| types.contains(if kernel.op_type.is_none() { &kernel.name } else { &kernel.op_type })
}

/// How long the kernel that communicates from `start_ns` waited for other ranks.
pub(super) fn fused_wait(rank: &Rank, start_ns: Ns) -> Option<Ns> {
    let row = rank.digest.work.fused.start_ns.binary_search(&start_ns).ok()?;
    rank.joined.fused.get(row).map(|split| split.wait_ns)
}

/// Without kernels nothing is known to be idle or hidden, so the lane then has the collectives only.
pub fn overlap(rank: &Rank, kernels: &Kernels) -> Lane {
    let parts = |part: fn(Collective) -> Option<(Ns, Ns)>| rank.collectives.iter().filter_map(part).collect::<Union>();
    let (fused, communicates) = (&rank.digest.work.fused, communicating(rank));
    let computing = kernels.iter().filter(|kernel| !communicates(kernel));
    let compute: Union = computing.map(|kernel| (kernel.start_ns, kernel.start_ns + kernel.dur_ns)).collect();
    let comm = Union::of_columns(&rank.collectives.start_ns, &rank.collectives.dur_ns)
        .with(&Union::of_columns(&fused.start_ns, &fused.dur_ns));
    let moving =
        fused.iter().zip(&rank.joined.fused).map(|(it, split)| (it.start_ns + split.wait_ns, it.start_ns + it.dur_ns));
    let transfer = parts(|op| Some((op.start_ns + op.wait_ns?, op.start_ns + op.dur_ns))).with(&moving.collect());
    let unsplit = parts(|op| op.wait_ns.is_none().then_some((op.start_ns, op.start_ns + op.dur_ns)));

    let exposed = comm.without(&compute);
    let (not_moving, alone) = (exposed.without(&transfer), compute.without(&comm));
    let waiting = not_moving.without(&unsplit);
    let busy = compute.with(&comm);
    let idle = busy.extent().filter(|_| !kernels.is_empty()).into_iter().flat_map(|(from, to)| busy.gaps(from, to));
    let shaded = [
        (Shade::Overlapped, compute.without(&alone)),
        (Shade::Compute, alone),
        (Shade::Transfer, exposed.without(&not_moving)),
        (Shade::Unsplit, not_moving.without(&waiting)),
        (Shade::Waiting, waiting),
        (Shade::Idle, idle.collect()),
    ];
    let spans = shaded.iter().map(|(shade, union)| union.spans().iter().map(move |&span| (span, *shade))).kmerge();
    let slices = spans
        .enumerate()
        .map(|(row, ((start, end), shade))| Slice::new(Source::Overlap, row, Sym::NONE, shade, start, end - start));
    Lane::new(LaneKind::Overlap, OVERLAP_KEY.into(), String::new(), vec![Track::new(slices.collect())])
}
