//! Takes the pauses in which a server has no request out of its steps.

use itertools::Itertools;

use crate::analysis::intervals::Union;
use crate::analysis::stats;
use crate::model::{Detail, Layer, Ns, Rank};

/// No scheduler needs this long between two steps,
const MIN_PAUSE_NS: f64 = 50e6;
/// nor this many times as long as a usual step.
const MIN_PAUSE_FACTOR: f64 = 3.0;

/// Shortens each step that a pause follows. It keeps the usual time between two steps.
pub(super) fn remove(rank: &mut Rank, detail: &Detail) {
    let steps = &rank.steps;
    let usual_ns = stats::lower_median(steps.span_ns.iter().map(|&span| span as f64)).unwrap_or(0.0);
    let min_pause_ns = MIN_PAUSE_NS.max(MIN_PAUSE_FACTOR * usual_ns) as Ns;
    let starts = steps.start_ns.iter().tuple_windows().map(|(own, next)| own.zip(*next)).collect_vec();
    if !starts.iter().flatten().any(|(own, next)| next - own >= min_pause_ns) {
        return;
    }
    let (kernels, collectives) = (&detail.kernels, &rank.collectives);
    let busy = Union::of_columns(&kernels.start_ns, &kernels.dur_ns)
        .with(&Union::of_columns(&collectives.start_ns, &collectives.dur_ns));
    let collections = detail.host_calls.iter().filter(|call| call.layer == Layer::Gc);
    let collecting: Union = collections.map(|call| (call.start_ns, call.start_ns + call.dur_ns)).collect();
    // The gap with which each step ends.
    let last_gap =
        |&(own, next): &(Ns, Ns)| busy.gaps(own, next).last().filter(|gap| gap.1 == next).unwrap_or((next, next));
    let gaps = starts.iter().map(|starts| starts.as_ref().map(last_gap)).collect_vec();
    let lengths = gaps.iter().flatten().map(|(start, end)| end - start);
    let usual_gap_ns =
        stats::median(lengths.filter(|&gap| gap < min_pause_ns).map(|gap| gap as f64)).unwrap_or(0.0) as Ns;

    let steps = &mut rank.steps;
    for (row, gap) in gaps.into_iter().enumerate() {
        let Some((start, end)) = gap.filter(|(start, end)| end - start >= min_pause_ns) else { continue };
        if 2 * collecting.within(start, end) > end - start {
            continue;
        }
        let resumed = start + usual_gap_ns;
        let span_end = steps.start_ns[row].unwrap_or(start) + steps.span_ns[row];
        let within_span = (span_end - resumed).clamp(0, steps.free_ns[row].max(0));
        steps.span_ns[row] -= within_span;
        steps.free_ns[row] -= within_span;
        steps.paused_in_span_ns[row] = Some(within_span);
        steps.pause_ns[row] = Some(end - resumed);
    }
}
