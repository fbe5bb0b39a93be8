//! Kernels by type, shape and data type, and the time that they could save.

mod flops;
mod fusion;
mod groups;
mod ledger;
mod role;
mod waste;

use itertools::Itertools;

pub use flops::ROW_ALIGNMENT_BYTES;
pub use fusion::{CHAIN_OPERATORS, Sequence};
pub use waste::{
    AI_CPU_SAVING, ALIGNED_PEAK_RATIO, BOUND_RATIO, COMPUTE_BOUND_INTENSITY, FAST_ENOUGH_RATIO, FETCH_NS,
    PARTIAL_SAVING, TUNABLE_NS, UNDERUSED_RATIO, falls_back,
};

use crate::analysis::intervals::Union;
use crate::model::{Detail, DeviceDigest, KernelSaving, Layer, Ns, Rank, Strings, Sym, Waste};
use groups::Grouped;
use ledger::Ledger;
use role::Role;

/// A clock within this share of its rating is not throttled.
pub const CLOCK_TOLERANCE: f64 = 0.05;

pub(super) fn explain(rank: &mut Rank, detail: &Detail, digest: &mut DeviceDigest) {
    let kernels = Grouped::new(detail, &mut rank.strings, flops::peak_rate(&rank.meta.chip, detail));
    let mut ledger = Ledger::new(&detail.kernels);
    bill_sequences(&kernels, &mut rank.strings, &mut ledger);
    bill_single_kernels(&kernels, rank, &mut ledger);
    bill_clock(&kernels, rank, &mut ledger);
    bill_sync_batch_norm(detail, rank, &mut ledger);
    digest.savings = ledger.finish();
    digest.kernel_groups = kernels.table();

    let (seen, groups, chip) = (&mut digest.seen, &digest.kernel_groups, &rank.meta.chip);
    seen.core_types = groups.core.iter().any(|core| !core.is_none());
    seen.shapes = groups.input_shapes.iter().any(|shapes| !shapes.is_none());
    seen.pipe_ratios = groups.pipe.iter().any(Option::is_some);
    seen.blocks = seen.core_types && chip.cube_cores.is_some() && detail.kernels.blocks.iter().any(|&it| it > Some(0));
    seen.clock = !detail.frequency.is_empty() && !groups.is_empty();
}

/// One run of the kernel at `row`, with no saving yet.
fn run_of(kernels: &Grouped, row: usize, kind: Waste) -> KernelSaving {
    let (group, table) = (&kernels.of_row(row).summary, &kernels.detail.kernels);
    KernelSaving {
        kind,
        op_type: group.op_type,
        input_shapes: group.input_shapes,
        input_dtypes: group.input_dtypes,
        runs: 1,
        total_ns: table.dur_ns[row],
        start_ns: table.start_ns[row],
        dur_ns: table.dur_ns[row],
        ..KernelSaving::default()
    }
}

/// A fused kernel keeps the matrix multiplications, and is no faster than the longest kernel that it replaces.
fn bill_sequences(kernels: &Grouped, strings: &mut Strings, ledger: &mut Ledger) {
    let table = &kernels.detail.kernels;
    let on_cores = (0..table.len()).filter(|&row| !waste::is_ai_cpu(&strings[table.core[row]]));
    let order = on_cores.sorted_by_key(|&row| table.stream[row]).collect_vec();
    let mut bill = |sequence: Sequence, rows: &[usize]| {
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else { return };
        let total_ns = rows.iter().map(|&row| table.dur_ns[row]).fold(0, Ns::saturating_add);
        let replaced = rows.iter().copied().filter(|&row| kernels.of_row(row).role != Role::MatMul);
        let Some(longest) = replaced.clone().max_by_key(|&row| table.dur_ns[row]) else { return };
        let share = PARTIAL_SAVING.min(1.0 - table.dur_ns[longest] as f64 / total_ns.max(1) as f64);
        let saving_ns = replaced.map(|row| ledger.claim(row, share)).fold(0, Ns::saturating_add);
        ledger.add(KernelSaving {
            op_type: strings.intern(sequence.word()),
            total_ns,
            saving_ns,
            measured: Some(rows.len() as f64),
            start_ns: table.start_ns[first],
            dur_ns: table.start_ns[last].saturating_add(table.dur_ns[last]).saturating_sub(table.start_ns[first]),
            ..run_of(kernels, longest, Waste::Unfused)
        });
    };
    for stream in order.chunk_by(|&left, &right| table.stream[left] == table.stream[right]) {
        fusion::find(kernels, stream, &mut bill);
    }
}

fn bill_single_kernels(kernels: &Grouped, rank: &Rank, ledger: &mut Ledger) {
    let examiner = waste::Examiner { chip: &rank.meta.chip, aligned_tflops: waste::aligned_tflops(kernels) };
    for (row, kernel) in kernels.detail.kernels.iter().enumerate() {
        let diagnosis = examiner.diagnose(&kernel, kernels.of_row(row), &rank.strings);
        if let Some(diagnosis) = diagnosis.filter(|_| !ledger.is_claimed(row)) {
            let (saving_ns, (measured, expected)) = (ledger.claim(row, diagnosis.share), diagnosis.measured.unzip());
            ledger.add(KernelSaving { saving_ns, measured, expected, ..run_of(kernels, row, diagnosis.kind) });
        }
    }
}

/// The clock rests while the device is idle, so only its value in the middle of a kernel counts.
fn bill_clock(kernels: &Grouped, rank: &Rank, ledger: &mut Ledger) {
    let samples = kernels.detail.frequency.iter().filter(|sample| sample.mhz > 0);
    let samples = samples.sorted_by_key(|sample| sample.start_ns).collect_vec();
    let Some(highest) = samples.iter().map(|sample| sample.mhz).max() else { return };
    let rated = f64::from(rank.meta.chip.mhz.unwrap_or(highest));
    for (row, kernel) in kernels.detail.kernels.iter().enumerate() {
        let middle = kernel.start_ns.saturating_add(kernel.dur_ns / 2);
        let Some(sample) = samples[..samples.partition_point(|it| it.start_ns <= middle)].last() else { continue };
        let mhz = f64::from(sample.mhz);
        if mhz <= rated * (1.0 - CLOCK_TOLERANCE) && !waste::is_ai_cpu(&rank.strings[kernel.core]) {
            let saving_ns = ledger.claim(row, 1.0 - mhz / rated);
            let run =
                KernelSaving { input_shapes: Sym::NONE, input_dtypes: Sym::NONE, ..run_of(kernels, row, Waste::Clock) };
            ledger.add(KernelSaving { saving_ns, measured: Some(mhz), expected: Some(rated), ..run });
        }
    }
}

/// Plain batch normalisation would save the exposed time of the collectives that the synchronised one asks for.
fn bill_sync_batch_norm(detail: &Detail, rank: &Rank, ledger: &mut Ledger) {
    let calls = &detail.host_calls;
    let is_named = |name: &str| name.starts_with("SyncBatchNorm");
    let names = rank.strings.iter().filter(|(_, name)| is_named(name)).map(|(sym, _)| sym).collect_vec();
    if names.is_empty() {
        return;
    }
    let norms = calls.iter().filter(|call| call.layer == Layer::Framework && names.binary_search(&call.name).is_ok());
    let norms: Union = norms.map(|call| (call.start_ns, call.start_ns.saturating_add(call.dur_ns))).collect();
    let computing = Union::of_columns(&detail.kernels.start_ns, &detail.kernels.dur_ns);
    for collective in rank.collectives.iter() {
        let asked = collective.operator_id.or(collective.launch_id).and_then(|id| calls.start_ns.get(id as usize));
        if asked.is_some_and(|&time| norms.within(time, time.saturating_add(1)) > 0) {
            let (start_ns, dur_ns) = (collective.start_ns, collective.dur_ns);
            ledger.add(KernelSaving {
                kind: Waste::SyncBatchNorm,
                op_type: collective.op_type,
                runs: 1,
                total_ns: dur_ns,
                saving_ns: dur_ns - computing.within(start_ns, start_ns.saturating_add(dur_ns)),
                start_ns,
                dur_ns,
                ..KernelSaving::default()
            });
        }
    }
}
