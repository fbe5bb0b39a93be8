//! The arithmetic in a kernel, from its shapes, and the most that the device can do.

use super::role::Role;
use crate::analysis::stats;
use crate::model::{Chip, Detail, Kernel, Strings};

/// A cube unit multiplies and adds a 16 × 16 × 16 block of 16-bit values in each cycle.
const OPERATIONS_PER_CYCLE: f64 = 2.0 * 4096.0;
/// Rows that are a multiple of this many bytes are read at full speed.
pub const ROW_ALIGNMENT_BYTES: u64 = 512;
/// The side of the compressed mask that attention takes in its causal modes.
const CAUSAL_MASK_SIDE: u64 = 2048;
/// How many kernels are asked for the device's cores and clock.
const CLOCK_WITNESSES: usize = 64;

/// A tensor's dimensions; empty for a scalar, an absent tensor or one of unknown size.
type Shape = Vec<u64>;

/// The work of one matrix multiplication or attention.
#[derive(Clone, Copy)]
pub(super) struct Arithmetic {
    pub operations: f64,
    /// Operations per element read or written; low values mean that memory sets the pace.
    pub intensity: f64,
    /// Whether the inputs' rows are a multiple of [`ROW_ALIGNMENT_BYTES`].
    pub aligned: bool,
    /// The data type's speed relative to 16-bit values, where known.
    pub speed: Option<f64>,
}

pub(super) fn shapes(text: &str) -> Vec<Shape> {
    let dimensions = |tensor: &str| tensor.split(',').map(|size| size.trim().parse().ok()).collect::<Option<Shape>>();
    text.trim_matches('"').split(';').map(|tensor| dimensions(tensor).unwrap_or_default()).collect()
}

pub(super) fn elements(shape: &[u64]) -> f64 {
    shape.iter().map(|&size| size as f64).product()
}

pub(super) fn arithmetic(role: Role, kernel: &Kernel, strings: &Strings) -> Option<Arithmetic> {
    if !matches!(role, Role::MatMul | Role::Attention | Role::AttentionGrad) {
        return None;
    }
    let (inputs, outputs) = (shapes(&strings[kernel.input_shapes]), shapes(&strings[kernel.output_shapes]));
    let is_tiled = |formats, index| strings[formats].split(';').nth(index).is_some_and(|it| it.contains("FRACTAL"));
    let tiled =
        [is_tiled(kernel.input_formats, 0), is_tiled(kernel.input_formats, 1), is_tiled(kernel.output_formats, 0)];
    let operations = match role {
        Role::Attention => attention(&inputs, outputs.first()?)?,
        // Five matrix products where the forward pass has two.
        Role::AttentionGrad => {
            2.5 * attention(&inputs, inputs.iter().skip(4).find(|it| matches!(it[..], [_, _, _, 8]))?)?
        }
        _ => {
            let grouped = strings[kernel.op_type].starts_with("Grouped");
            matmul([inputs.first()?, inputs.get(1)?, outputs.first()?], tiled, grouped)?
        }
    };
    let (bytes, speed) = data_type(strings[kernel.input_dtypes].split(';').next()?, kernel.hf32).unzip();
    let row_is_aligned = |(shape, tiled): (&Shape, bool)| {
        tiled
            || shape
                .last()
                .zip(bytes)
                .is_none_or(|(row, bytes)| row.wrapping_mul(bytes).is_multiple_of(ROW_ALIGNMENT_BYTES))
    };
    let moved: f64 = inputs.iter().take(2).chain(outputs.first()).map(|shape| elements(shape)).sum();
    let aligned = inputs.iter().zip(tiled).take(2).all(row_is_aligned);
    (operations > 0.0 && operations.is_finite()).then_some(Arithmetic {
        operations,
        intensity: operations / moved,
        aligned,
        speed,
    })
}

/// Transposition is not recorded, but the matrices' areas give the shared dimension: (m·k)(k·n) / (m·n) = k².
fn matmul(tensors: [&Shape; 3], tiled: [bool; 3], grouped: bool) -> Option<f64> {
    let area = |index: usize| {
        let first = tensors[index].len().checked_sub(if tiled[index] { 4 } else { 2 })?;
        Some(elements(&tensors[index][first..]))
    };
    let shared = (area(0)? * area(1)? / area(2)?).sqrt();
    let is_a_side = tensors[0].iter().rev().take(2).any(|&side| (side as f64 - shared).abs() < 0.5);
    // The groups of a grouped multiplication share its rows between them.
    let results = if grouped { area(2)? } else { elements(tensors[2]) };
    (is_a_side || tiled.contains(&true)).then_some(2.0 * results * shared)
}

/// The softmax statistics have the shape (batch, heads, sequence, 8), which tells the layout of query and key.
fn attention(inputs: &[Shape], statistics: &[u64]) -> Option<f64> {
    let &[batch, heads, sequence, _] = statistics else { return None };
    let (query, key) = (inputs.first()?, inputs.get(1)?);
    let sequence_axis = match query[..] {
        [s, b, _] if (s, b) == (sequence, batch) => 0,
        [b, s, _] if (b, s) == (batch, sequence) => 1,
        [_, n, s, _] if (n, s) == (heads, sequence) => 2,
        [_, s, n, _] if (s, n) == (sequence, heads) => 1,
        _ => return None,
    };
    let keys = *key.get(sequence_axis)?;
    let causal = keys == sequence && inputs.iter().any(|shape| shape[..] == [CAUSAL_MASK_SIDE; 2]);
    Some(4.0 * elements(query) * keys as f64 * if causal { 0.5 } else { 1.0 })
}

/// Bytes per element, and the cube unit's speed relative to 16-bit values.
fn data_type(name: &str, hf32: Option<bool>) -> Option<(u64, f64)> {
    match name.trim_start_matches("DT_") {
        "FLOAT16" | "BF16" | "BFLOAT16" => Some((2, 1.0)),
        "FLOAT" | "FLOAT32" => Some((4, if hf32 == Some(true) { 0.5 } else { 0.25 })),
        "INT8" => Some((1, 2.0)),
        _ => None,
    }
}

/// The peak for 16-bit values, in operations per nanosecond.
pub(super) fn peak_rate(chip: &Chip, detail: &Detail) -> Option<f64> {
    let recorded = chip.cube_cores.zip(chip.mhz).map(|(cores, mhz)| f64::from(cores) * f64::from(mhz) / 1e3);
    let cycles_per_ns = recorded.or_else(|| cycles_from_counters(detail))?;
    (cycles_per_ns > 0.0).then_some(cycles_per_ns * OPERATIONS_PER_CYCLE)
}

/// Cube utilisation is 100 · cycles / (cores · clock · duration), so it records cores · clock too.
fn cycles_from_counters(detail: &Detail) -> Option<f64> {
    let counters = &detail.counters;
    let (cycles, percent) = (counters.position("aic_total_cycles")?, counters.position("cube_utilization")?);
    let witness = |kernel: Kernel| {
        let percent = counters.get(percent, kernel.counter_row).filter(|percent| (10.0..=100.0).contains(percent))?;
        stats::ratio(100.0 * counters.get(cycles, kernel.counter_row)?, percent * kernel.dur_ns as f64)
    };
    stats::median(detail.kernels.iter().filter_map(witness).take(CLOCK_WITNESSES))
}
