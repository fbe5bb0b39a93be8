//! Gives each kernel the category of what it is part of, which its type alone may not show.

use crate::analysis::device::kernels::{Grouped, Role, Sequence};
use crate::model::{Category, Kernels};

/// By row. An unfused sequence counts as what it computes.
pub(super) fn with_sequences(grouped: &Grouped, rows: usize) -> Vec<Category> {
    let mut categories: Vec<Category> = (0..rows).map(|row| grouped.of_row(row).operator.category).collect();
    for (sequence, members) in grouped.sequences() {
        if let Some(category) = sequence.category() {
            members.iter().for_each(|&row| categories[row] = category);
        }
    }
    // The gate of an MLP whose two projections are apart: activation, the other projection, product.
    for (row, category) in categories.iter_mut().enumerate().skip(2) {
        let roles = [row - 2, row - 1, row].map(|row| grouped.of_row(row).role);
        if matches!(roles, [Role::Silu | Role::Gelu, Role::MatMul, Role::Mul]) && *category == Category::Elementwise {
            *category = Category::Activation;
        }
    }
    categories
}

/// Writes the categories, with what the layers add. A softmax of single passes is a loss only outside them, and
/// there the other passes over the logits belong to it, forward and backward. Within a layer a top-k is a router's,
/// and a lookup only moves data.
pub(super) fn annotate(mut categories: Vec<Category>, grouped: &Grouped, kernels: &mut Kernels) {
    let mut logits_size = None;
    for (_, members) in grouped.sequences().filter(|(sequence, _)| *sequence == Sequence::SoftmaxLoss) {
        match kernels.layer[members[0]] {
            Some(_) => members.iter().for_each(|&row| categories[row] = Category::Activation),
            None => logits_size = Some(grouped.of_row(members[0]).elements),
        }
    }
    let over_logits = |row: usize| kernels.layer[row].is_none() && Some(grouped.of_row(row).elements) == logits_size;
    let category = |(row, own)| match (own, kernels.layer[row]) {
        _ if over_logits(row) => Some(Category::Loss),
        (Category::Sampling, Some(_)) => Some(Category::Routing),
        (Category::Embedding, Some(_)) => Some(Category::Layout),
        _ => Some(own),
    };
    kernels.category = categories.into_iter().enumerate().map(category).collect();
}
