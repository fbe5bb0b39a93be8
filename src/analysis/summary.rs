//! Completes a freshly imported rank and digests its detail.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::device::kernels::{self, Grouped, KnownKernels, roofline};
use super::intervals::Union;
use super::structure::{self, ModuleParents};
use super::{cluster, coverage, device, parallel, steps};
use crate::model::{CollectiveOverlap, Counters, Detail, Kernels, ModuleTimes, Ns, Profile, Rank, StepKind, Sym};

/// Sorts the rank's work, gives it steps and derives everything that later analyses need from the detail.
pub fn summarise(profile: &mut Profile) {
    let Profile { rank, detail } = profile;
    if let Some(order) = time_order(&detail.kernels.start_ns) {
        detail.kernels.select(&order);
    }
    if let Some(order) = time_order(&rank.collectives.start_ns) {
        rank.collectives.select(&order);
    }
    // The kernels that `msprof op` measured have no times, and so make no step.
    let is_timed = rank.op_runs.is_empty();
    if is_timed {
        cluster::infer_steps(rank, detail);
    }
    steps::assign(rank, detail);

    let compute = Union::of_columns(&detail.kernels.start_ns, &detail.kernels.dur_ns);
    if is_timed {
        steps::complete(rank, detail, &compute);
    }
    let grouped = Grouped::new(rank, detail);
    let parents = structure::annotate(rank, detail, &grouped);
    coverage::forget_kinds(rank);
    let comparable = coverage::comparable_detail(rank, detail);
    let compute = if comparable.kernels.is_empty() { Union::default() } else { compute };
    if rank.parallel_steps.is_empty() {
        rank.parallel_steps = parallel::split_steps(rank, &compute);
    }

    rank.digest.kernel_count = detail.kernels.len() as u64;
    rank.digest.host_call_count = detail.host_calls.len() as u64;
    rank.digest.task_count = detail.tasks.len() as u64;
    rank.digest.counter_columns = detail.counters.headers.iter().map(|header| Counters::column_name(header)).collect();
    rank.digest.op_bounds = super::op_bounds::of(detail, &mut rank.strings);
    rank.digest.extent = extent(rank, detail);
    rank.digest.overlaps = overlaps(rank, &comparable, &compute);
    rank.digest.work = cluster::digest(rank, &comparable);
    let kinds = kinds_by_row(rank, &detail.kernels);
    let known = KnownKernels { detail, grouped: &grouped, kinds: &kinds };
    rank.digest.device = device::digest(rank, known);
    digest_structure(rank, known, &parents);
    rank.digest.structure.roofs =
        roofline::assumed_roofs(&rank.meta, grouped.peak_rate, &rank.digest.device.kernel_groups);
    coverage::forget_conclusions(rank);
}

/// Adds up the kernels again, of only the steps that `rank` still has. `modules` are those of the whole rank.
pub(super) fn digest_kernels_of_steps(rank: &mut Rank, whole: &Detail, modules: &ModuleTimes) {
    let rows = kinds_by_row(rank, &whole.kernels).iter().positions(Option::is_some).collect_vec();
    if rows.is_empty() {
        return;
    }
    let mut detail = whole.clone();
    detail.kernels.select(&rows);
    let (grouped, kinds) = (Grouped::new(rank, &detail), kinds_by_row(rank, &detail.kernels));
    let known = KnownKernels { detail: &detail, grouped: &grouped, kinds: &kinds };
    let mut digest = std::mem::take(&mut rank.digest.device);
    kernels::explain(rank, known, &mut digest);
    rank.digest.device = digest;
    digest_structure(rank, known, &modules.iter().map(|row| (row.module, row.parent)).collect());
}

fn digest_structure(rank: &mut Rank, known: KnownKernels, parents: &ModuleParents) {
    let roofs = rank.digest.structure.roofs;
    rank.digest.structure = structure::digest(&known.detail.kernels, known.grouped, known.kinds, parents);
    rank.digest.structure.roofs = roofs;
    rank.digest.structure.operators = super::compare::operator_times(rank, known.detail, known.kinds);
}

/// The kind of each kernel's step.
fn kinds_by_row(rank: &Rank, kernels: &Kernels) -> Vec<Option<StepKind>> {
    let kinds: FxHashMap<_, _> = rank.steps.iter().map(|step| (step.step, step.own_kind)).collect();
    let runs = kernels.step.chunk_by(|left, right| left == right);
    runs.flat_map(|run| std::iter::repeat_n(kinds.get(&run[0]).copied().flatten(), run.len())).collect()
}

/// The rows by start time, unless they are in that order already.
fn time_order(starts: &[Ns]) -> Option<Vec<usize>> {
    (!starts.is_sorted()).then(|| {
        let mut order: Vec<usize> = (0..starts.len()).collect();
        order.sort_by_key(|&row| starts[row]);
        order
    })
}

fn extent(rank: &Rank, detail: &Detail) -> Option<(Ns, Ns)> {
    let timed = [
        (&detail.kernels.start_ns, &detail.kernels.dur_ns),
        (&detail.tasks.start_ns, &detail.tasks.dur_ns),
        (&detail.host_calls.start_ns, &detail.host_calls.dur_ns),
        (&rank.collectives.start_ns, &rank.collectives.dur_ns),
        (&rank.dpu_hccl_tasks.start_ns, &rank.dpu_hccl_tasks.dur_ns),
        (&rank.dpu_tasks.start_ns, &rank.dpu_tasks.dur_ns),
    ];
    let spans = timed.into_iter().flat_map(|(starts, durations)| starts.iter().zip(durations));
    spans.map(|(&start, &duration)| (start, start + duration)).reduce(|all, one| (all.0.min(one.0), all.1.max(one.1)))
}

fn overlaps(rank: &Rank, detail: &Detail, compute: &Union) -> Vec<CollectiveOverlap> {
    if detail.kernels.is_empty() || rank.collectives.is_empty() {
        return Vec::new();
    }
    let says_matmul = |text: &str| text.as_bytes().windows(6).any(|part| part.eq_ignore_ascii_case(b"matmul"));
    let names: Vec<Sym> = rank.strings.iter().filter(|(_, text)| says_matmul(text)).map(|(sym, _)| sym).collect();
    let is_matmul = |sym: Sym| names.binary_search(&sym).is_ok();
    let matmuls = detail.kernels.iter().filter(|kernel| is_matmul(kernel.name) || is_matmul(kernel.op_type));
    let matmuls: Union = matmuls.map(|kernel| (kernel.start_ns, kernel.start_ns + kernel.dur_ns)).collect();
    let overlap = rank.collectives.iter().map(|op| {
        let end = op.start_ns + op.dur_ns;
        // Waiting comes first in a collective, so its copies lie at the end.
        let copying = op.sdma_ns.unwrap_or(0).min(op.dur_ns);
        CollectiveOverlap {
            exposed_ns: op.dur_ns - compute.within(op.start_ns, end),
            under_matmul_ns: matmuls.within(end - copying, end),
        }
    });
    overlap.collect()
}
