//! Runs of kernels that one fused kernel could replace. No kernel is in two of them.

use itertools::Itertools;

use super::groups::Grouped;
use super::role::Role::{self, *};
use crate::model::{Category, words};

/// A chain without a known name counts from this many different kinds of operator, casts aside.
pub const CHAIN_OPERATORS: usize = 3;
/// A kernel on a tensor this many times smaller, such as a row's sum, does not break a chain.
const SIDE_WORK_FACTOR: f64 = 64.0;
/// Conversions that may sit before any member of a pattern.
const MAX_CONVERSIONS_BETWEEN: usize = 2;

words! {
    /// What a run of kernels computes.
    Sequence {
        /// Passes over tensors of one size.
        Elementwise = "elementwise",
        /// A softmax, and perhaps the loss after it, from single passes.
        SoftmaxLoss = "softmax_loss",
        Attention = "attention",
        MaskedSoftmax = "masked_softmax",
        RmsNorm = "rms_norm",
        Rotary = "rotary",
        SwiGlu = "swiglu",
        GeGlu = "geglu",
        AddLayerNorm = "add_layer_norm",
        GroupNormSilu = "group_norm_silu",
        Adam = "adam",
    }
}

impl Sequence {
    /// What all its kernels count as; `None` where each is what its type says.
    pub fn category(self) -> Option<Category> {
        match self {
            Sequence::Elementwise | Sequence::AddLayerNorm | Sequence::GroupNormSilu => None,
            Sequence::SoftmaxLoss => Some(Category::Loss),
            Sequence::Attention | Sequence::MaskedSoftmax => Some(Category::Attention),
            Sequence::RmsNorm => Some(Category::Norm),
            Sequence::Rotary => Some(Category::Rope),
            Sequence::SwiGlu | Sequence::GeGlu => Some(Category::Activation),
            Sequence::Adam => Some(Category::Optimizer),
        }
    }

    /// Whether a kernel only prepares the input of the next member. Heads and sequence are swapped around the rotary
    /// embedding and attention, so their members each transpose what they read.
    fn is_prepared_by(self, role: Role) -> bool {
        matches!(role, Cast | Copy) || role == Format && matches!(self, Sequence::Rotary | Sequence::Attention)
    }
}

/// From `.1` to `.2` kernels, each with one of the roles in `.0`.
type Member = (&'static [Role], usize, usize);

const fn one(roles: &'static [Role]) -> Member {
    (roles, 1, 1)
}

/// Longer patterns come before those that they contain.
const PATTERNS: &[(Sequence, &[Member])] = &[
    (
        Sequence::Attention,
        &[
            one(&[MatMul]),
            (&[Mul, Div, Add, Mask, Slice], 0, 5),
            one(&[Softmax]),
            (&[Dropout, Format, Slice], 0, 3),
            one(&[MatMul]),
        ],
    ),
    (Sequence::MaskedSoftmax, &[(&[Mul, Div], 0, 1), one(&[Mask]), one(&[Softmax])]),
    (Sequence::MaskedSoftmax, &[one(&[Mul, Div]), one(&[Add]), one(&[Softmax])]),
    (Sequence::RmsNorm, &[one(&[Square, Mul]), one(&[Mean]), one(&[Add]), one(&[Rsqrt]), (&[Mul], 1, 2)]),
    (
        Sequence::Rotary,
        &[(&[Mul], 0, 1), (&[Slice], 0, 2), one(&[Neg]), (&[Slice], 0, 1), one(&[Concat]), (&[Mul], 1, 2), one(&[Add])],
    ),
    (Sequence::SwiGlu, &[(&[Slice], 1, 2), one(&[Silu]), (&[Slice], 0, 1), one(&[Mul])]),
    (Sequence::GeGlu, &[(&[Slice], 1, 2), one(&[Gelu]), (&[Slice], 0, 1), one(&[Mul])]),
    (Sequence::AddLayerNorm, &[one(&[Add]), one(&[LayerNorm])]),
    (Sequence::GroupNormSilu, &[one(&[GroupNorm]), one(&[Silu])]),
    (
        Sequence::Adam,
        &[(&[Mul, Add, Lerp], 1, 4), one(&[Addcmul]), one(&[Sqrt]), (&[Div, Mul, Add], 1, 3), one(&[Addcdiv])],
    ),
];

/// Calls `found` with each sequence among `rows`, which are one stream's kernels in time order.
pub(super) fn find(kernels: &Grouped, rows: &[usize], mut found: impl FnMut(Sequence, &[usize])) {
    let roles: Vec<Role> = rows.iter().map(|&row| kernels.of_row(row).role).collect();
    let (mut unmatched_from, mut at) = (0, 0);
    while at < rows.len() {
        let matches =
            |&(sequence, members): &(Sequence, &[Member])| Some((sequence, length(sequence, members, &roles[at..])?));
        // Most kernels can begin no pattern.
        let may_begin = roles[at].is_single_pass() || matches!(roles[at], MatMul | Copy | Format | Slice | GroupNorm);
        match may_begin.then(|| PATTERNS.iter().find_map(matches)).flatten() {
            Some((sequence, length)) => {
                chains(kernels, &rows[unmatched_from..at], &mut found);
                found(sequence, &rows[at..at + length]);
                at += length;
                unmatched_from = at;
            }
            None => at += 1,
        }
    }
    chains(kernels, &rows[unmatched_from..], &mut found);
}

/// How many of the first `roles` the pattern covers.
fn length(sequence: Sequence, members: &[Member], roles: &[Role]) -> Option<usize> {
    let mut length = 0;
    for &(allowed, least, most) in members {
        for taken in 0..most {
            let next = roles[length..].iter().take(MAX_CONVERSIONS_BETWEEN);
            let conversions = next.take_while(|&&role| sequence.is_prepared_by(role)).count();
            match roles.get(length + conversions) {
                Some(role) if allowed.contains(role) => length += conversions + 1,
                _ if taken < least => return None,
                _ => break,
            }
        }
    }
    Some(length)
}

fn chains(kernels: &Grouped, mut rows: &[usize], found: &mut impl FnMut(Sequence, &[usize])) {
    let mut chain = Vec::new();
    while let Some(&first) = rows.first() {
        let size = kernels.of_row(first).elements;
        let is_member = |row: usize| size > 1.0 && kernels.of_row(row).elements == size;
        let is_side_work = |row: usize| {
            let (group, first) = (kernels.of_row(row), kernels.of_row(first));
            let small = group.role.is_single_pass() && group.elements * SIDE_WORK_FACTOR <= size;
            let brief = group.summary.p50_ns as f64 * SIDE_WORK_FACTOR <= first.summary.p50_ns as f64;
            size > 1.0 && (small || brief || matches!(group.role, Index | IndexPut))
        };
        let length = rows.iter().take_while(|&&row| is_member(row) || is_side_work(row)).count().max(1);
        chain.clear();
        chain.extend(rows[..length].iter().copied().filter(|&row| is_member(row)));
        rows = &rows[length..];

        let roles = chain.iter().map(|&row| kernels.of_row(row).role).filter(|&role| role != Cast);
        if chain.len() >= CHAIN_OPERATORS && roles.clone().unique().count() >= CHAIN_OPERATORS {
            let is_softmax = [Exp, Sum, Div].iter().all(|needed| roles.clone().contains(needed));
            found(if is_softmax { Sequence::SoftmaxLoss } else { Sequence::Elementwise }, &chain);
        }
    }
}
