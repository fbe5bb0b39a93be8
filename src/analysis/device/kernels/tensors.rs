//! A kernel's tensors, from the texts of its shapes and data types, and the bytes that it has to move.

use super::operator::Operator;
use super::role::Role;
use crate::model::{Category, Kernel, Strings, Sym};

/// No device holds a larger tensor, so such shapes are damaged.
const MAX_BYTES: f64 = 1e12;

/// A tensor's dimensions; empty for a scalar, an absent tensor or one of unknown size.
pub(in crate::analysis) type Shape = Vec<u64>;

pub(in crate::analysis) fn shapes(text: &str) -> Vec<Shape> {
    let dimensions = |tensor: &str| tensor.split(',').map(|size| size.trim().parse().ok()).collect::<Option<Shape>>();
    text.trim_matches('"').split(';').map(|tensor| dimensions(tensor).unwrap_or_default()).collect()
}

pub(in crate::analysis) fn elements(shape: &[u64]) -> f64 {
    shape.iter().map(|&size| size as f64).product()
}

pub(super) fn element_bytes(data_type: &str) -> Option<f64> {
    Some(match data_type.trim().trim_start_matches("DT_") {
        "DOUBLE" | "INT64" | "UINT64" | "COMPLEX64" => 8.0,
        "FLOAT" | "FLOAT32" | "INT32" | "UINT32" => 4.0,
        "FLOAT16" | "BF16" | "BFLOAT16" | "INT16" | "UINT16" => 2.0,
        "INT8" | "UINT8" | "BOOL" | "HIFLOAT8" => 1.0,
        "INT4" => 0.5,
        name if name.starts_with("FLOAT8") => 1.0,
        name if name.starts_with("FLOAT4") => 0.5,
        _ => return None,
    })
}

/// The size of each tensor. One without a recorded type has the type `usual`.
fn sizes(shapes_text: Sym, types: Sym, usual: &str, strings: &Strings) -> Option<Vec<f64>> {
    let types = strings[types].split(';').chain(std::iter::repeat(""));
    let size = |(shape, data_type): (Shape, &str)| match (shape.is_empty(), data_type) {
        (true, _) => Some(0.0),
        (false, "") => Some(elements(&shape) * element_bytes(usual)?),
        (false, _) => Some(elements(&shape) * element_bytes(data_type)?),
    };
    shapes(&strings[shapes_text]).into_iter().zip(types).map(size).collect()
}

/// The least that one run reads and writes. A table, a cache or a source that is only picked from does not count.
pub(super) fn moved_bytes(operator: Operator, kernel: &Kernel, strings: &Strings) -> Option<f64> {
    let usual = strings[kernel.input_dtypes].split(';').next()?;
    let inputs = sizes(kernel.input_shapes, kernel.input_dtypes, usual, strings)?;
    let outputs = sizes(kernel.output_shapes, kernel.output_dtypes, usual, strings)?;
    let (read, written) = (inputs.iter().sum::<f64>(), outputs.iter().sum::<f64>());
    let bytes = match (operator.category, operator.role) {
        (Category::Communication | Category::Other, _) | (_, Role::Scatter) => return None,
        (Category::Attention, Role::ServingAttention | Role::Other) => return None,
        (Category::KvCache, _) if written > 0.0 && inputs[0] > read / 2.0 && inputs.len() > 1 => return None,
        (Category::KvCache, _) => 2.0 * inputs.iter().filter(|&&size| size <= inputs[0]).sum::<f64>(),
        (_, Role::IndexPut) => 2.0 * inputs.get(1)?,
        (_, Role::Index | Role::Lookup | Role::Slice) => 2.0 * written,
        (_, Role::Fill) if written > 0.0 => written,
        (_, Role::Fill) => inputs[0],
        _ if written > 0.0 => read + written,
        // A GPU trace has no outputs.
        (_, Role::MatMul) => read + product_elements(&shapes(&strings[kernel.input_shapes]))? * element_bytes(usual)?,
        (_, Role::Attention) => read + inputs[0],
        (_, Role::Sum | Role::Mean | Role::Copy) => read,
        (_, role) if role.is_single_pass() => read + inputs.iter().copied().fold(0.0, f64::max),
        _ => return None,
    };
    (bytes > 0.0 && bytes < MAX_BYTES).then_some(bytes)
}

/// The factors of a multiplication as PyTorch records them: the last two matrices, after any bias.
pub(in crate::analysis) fn factors(inputs: &[Shape]) -> Option<(&Shape, &Shape)> {
    let mut matrices = inputs.iter().rev().filter(|shape| shape.len() >= 2);
    let (right, left) = (matrices.next()?, matrices.next()?);
    (left[left.len() - 1] == right[right.len() - 2]).then_some((left, right))
}

/// The size of the product of the [`factors`].
pub(super) fn product_elements(inputs: &[Shape]) -> Option<f64> {
    let (left, right) = factors(inputs)?;
    Some(elements(&left[..left.len() - 1]) * right[right.len() - 1] as f64)
}
