//! The arithmetic in a kernel, from its shapes.

use itertools::Itertools;

use super::role::Role;
use super::tensors::{self, Shape, element_bytes, elements, shapes};
use crate::model::{Kernel, Strings};

/// Rows that are a multiple of this many bytes are read at full speed.
pub const ROW_ALIGNMENT_BYTES: u64 = 512;
/// The side of the compressed mask that attention takes in its causal modes.
const CAUSAL_MASK_SIDE: u64 = 2048;
/// The backward pass of attention has five matrix products where the forward pass has two.
const ATTENTION_GRADIENT_FACTOR: f64 = 2.5;
/// The inputs of `FusedInferAttentionScore` that list each request's length, and its blocks of the cache.
pub(in crate::analysis) const KEY_LENGTHS_INPUT: usize = 6;
pub(in crate::analysis) const BLOCK_TABLE_INPUT: usize = 14;

/// The work of one matrix multiplication, convolution or attention.
#[derive(Clone, Copy)]
pub(in crate::analysis) struct Arithmetic {
    pub operations: f64,
    /// Operations per element read or written; low values mean that memory sets the pace.
    pub intensity: f64,
    /// Whether the inputs' rows are a multiple of [`ROW_ALIGNMENT_BYTES`], or need not be.
    pub aligned: bool,
    /// The data type's speed relative to 16-bit values, where known.
    pub speed: Option<f64>,
}

pub(super) fn on_npu(role: Role, kernel: &Kernel, strings: &Strings) -> Option<Arithmetic> {
    let (inputs, outputs) = (shapes(&strings[kernel.input_shapes]), shapes(&strings[kernel.output_shapes]));
    let format = |formats, index| strings[formats].split(';').nth(index).unwrap_or("");
    let tiled = [(kernel.input_formats, 0), (kernel.input_formats, 1), (kernel.output_formats, 0)]
        .map(|(formats, index)| format(formats, index).contains("FRACTAL"));
    let (op_type, output) = (&strings[kernel.op_type], outputs.first()?);
    let operations = match role {
        Role::Attention => attention(&inputs, Some(output))?,
        Role::AttentionGrad => {
            let statistics = inputs.iter().skip(4).find(|it| matches!(it[..], [_, _, _, 8]));
            ATTENTION_GRADIENT_FACTOR * attention(&inputs, statistics)?
        }
        Role::ServingAttention => single_prompt(&inputs)?,
        Role::Convolution if op_type.contains("BackpropFilter") => {
            convolution(output, inputs.get(2)?, format(kernel.input_formats, 2))?
        }
        Role::Convolution if op_type.contains("BackpropInput") => {
            convolution(inputs.get(1)?, inputs.get(2)?, format(kernel.input_formats, 2))?
        }
        Role::Convolution => convolution(inputs.get(1)?, output, format(kernel.output_formats, 0))?,
        Role::MatMul if op_type.contains("Quant") && format(kernel.input_dtypes, 1).ends_with("INT32") => {
            // Eight 4-bit weights are packed into each element, so only the first input shows the shared dimension.
            by_first_input(inputs.first()?, output)?
        }
        Role::MatMul => matmul([inputs.first()?, inputs.get(1)?, output], tiled, op_type.contains("Grouped"))?,
        Role::MatMulWithCollective => by_first_input(inputs.first()?, output)?,
        _ => return None,
    };
    let data_type = format(kernel.input_dtypes, if op_type.contains("BackpropInput") { 1 } else { 0 });
    let row_is_aligned = |(shape, tiled): (&Shape, bool)| {
        let row_bytes = shape.last().zip(element_bytes(data_type)).map(|(&row, bytes)| (row as f64 * bytes) as u64);
        tiled || row_bytes.is_none_or(|bytes| bytes.is_multiple_of(ROW_ALIGNMENT_BYTES))
    };
    let speed = match data_type.trim_start_matches("DT_") {
        "FLOAT" | "FLOAT32" => Some(if kernel.hf32 == Some(true) { 0.5 } else { 0.25 }),
        _ => narrow_speed(data_type),
    };
    let moved = inputs.iter().take(2).chain([output]).map(|shape| elements(shape)).sum();
    checked(operations, moved, inputs.iter().zip(tiled).take(2).all(row_is_aligned), speed)
}

/// From the inputs of the framework operator. `values` are its arguments that are no tensors.
pub(super) fn on_gpu(role: Role, kernel: &Kernel, values: &str, strings: &Strings) -> Option<Arithmetic> {
    let inputs = shapes(&strings[kernel.input_shapes]);
    let flash = |query: &Shape, key: &Shape| {
        let keys = *key.get(1).filter(|_| key.len() == 4)?;
        let causal = values.split(';').find(|value| matches!(*value, "True" | "False")) == Some("True");
        Some(4.0 * elements(query) * keys as f64 * if causal && query.get(1) == Some(&keys) { 0.5 } else { 1.0 })
    };
    let operations = match role {
        Role::MatMul => 2.0 * tensors::product_elements(&inputs)? * *tensors::factors(&inputs)?.0.last()? as f64,
        Role::Attention => flash(inputs.first()?, inputs.get(1)?)?,
        Role::AttentionGrad => ATTENTION_GRADIENT_FACTOR * flash(inputs.get(1)?, inputs.get(2)?)?,
        Role::Convolution if strings[kernel.op_type].ends_with("backward") => {
            // The last argument says which gradients are wanted: the input's, the filter's and the bias's.
            let wanted = values.rsplit(';').next()?.split(',').take(2).filter(|flag| flag.contains("True")).count();
            wanted as f64 * convolution(inputs.get(2)?, inputs.first()?, "")?
        }
        Role::Convolution => 2.0 * output_positions(inputs.first()?, inputs.get(1)?, values)? * elements(&inputs[1]),
        _ => return None,
    };
    // Whether 32-bit values go through the tensor cores is not recorded.
    let speed = narrow_speed(strings[kernel.input_dtypes].split(';').next()?);
    checked(operations, inputs.iter().map(|shape| elements(shape)).sum(), true, speed)
}

fn checked(operations: f64, moved_elements: f64, aligned: bool, speed: Option<f64>) -> Option<Arithmetic> {
    let arithmetic = Arithmetic { operations, intensity: operations / moved_elements, aligned, speed };
    (operations > 0.0 && operations.is_finite()).then_some(arithmetic)
}

/// From 16 bits down, values of half the width are multiplied twice as fast.
fn narrow_speed(data_type: &str) -> Option<f64> {
    element_bytes(data_type).filter(|&bytes| bytes <= 2.0).map(|bytes| 2.0 / bytes)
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

/// Rows are gathered before the multiplication or scattered after it, so it has the larger number of them.
fn by_first_input(input: &[u64], output: &[u64]) -> Option<f64> {
    let ((&shared, input_rows), (&columns, output_rows)) = (input.split_last()?, output.split_last()?);
    Some(2.0 * elements(input_rows).max(elements(output_rows)) * shared as f64 * columns as f64)
}

/// The whole filter is applied at each position of the forward output.
fn convolution(filter: &[u64], output: &[u64], output_format: &str) -> Option<f64> {
    let channels = match (output_format, output) {
        ("NC1HWC0", &[_, outer, _, _, inner]) | ("NDC1HWC0", &[_, _, outer, _, _, inner]) => {
            outer as f64 * inner as f64
        }
        ("NHWC" | "NDHWC", &[.., channels]) | (_, &[_, channels, _, ..]) => channels as f64,
        _ => return None,
    };
    (filter.len() > 2).then(|| 2.0 * elements(output) / channels * elements(filter))
}

/// The first three lists among a cuDNN or MIOpen convolution's arguments are padding, stride and dilation.
fn output_positions(input: &[u64], filter: &[u64], values: &str) -> Option<f64> {
    let lists = values.split(';').filter_map(|value| shapes(value.strip_prefix('[')?.strip_suffix(']')?).pop());
    let (padding, stride, dilation) = lists.take(3).collect_tuple()?;
    let side = |(axis, (&size, &window)): (usize, (&u64, &u64))| {
        let reach = *dilation.get(axis)? as f64 * (window as f64 - 1.0) + 1.0;
        Some(((size as f64 + 2.0 * *padding.get(axis)? as f64 - reach) / *stride.get(axis)? as f64).floor() + 1.0)
    };
    let positions: Option<f64> = input.get(2..)?.iter().zip(filter.get(2..)?).enumerate().map(side).product();
    Some(input[0] as f64 * positions?)
}

/// The softmax statistics have the shape (batch, heads, sequence, 8), which tells the layout of query and key.
fn attention(inputs: &[Shape], statistics: Option<&Shape>) -> Option<f64> {
    let (query, key) = (inputs.first()?, inputs.get(1)?);
    let sequence_axis = match (&query[..], statistics.map(Vec::as_slice)) {
        (&[s, b, _], Some(&[batch, _, sequence, _])) if (s, b) == (sequence, batch) => 0,
        (&[b, s, _], Some(&[batch, _, sequence, _])) if (b, s) == (batch, sequence) => 1,
        (&[_, n, s, _], Some(&[_, heads, sequence, _])) if (n, s) == (heads, sequence) => 2,
        (&[_, s, n, _], Some(&[_, heads, sequence, _])) if (s, n) == (sequence, heads) => 1,
        (_, Some(&[_, _, _, 8])) => return None,
        // With a batch of one the layout does not matter.
        (&[_, 1, _], _) => 0,
        (&[1, _, _], _) => 1,
        _ => return None,
    };
    let keys = *key.get(sequence_axis)?;
    let causal = keys == query[sequence_axis] && inputs.iter().any(|shape| shape[..] == [CAUSAL_MASK_SIDE; 2]);
    Some(4.0 * elements(query) * keys as f64 * if causal { 0.5 } else { 1.0 })
}

/// The lengths of a server's requests are not recorded, so its work is known only for one prompt without a cache.
fn single_prompt(inputs: &[Shape]) -> Option<f64> {
    let (query, key) = (inputs.first()?, inputs.get(1)?);
    let is_single = inputs.get(KEY_LENGTHS_INPUT)?[..] == [1] && inputs.get(BLOCK_TABLE_INPUT)?.is_empty();
    (is_single && query.len() == 3 && key.first() == query.first()).then(|| 2.0 * elements(query) * query[0] as f64)
}
