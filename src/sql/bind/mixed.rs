//! Floats that SQLite would keep as integers in some rows, such as `COALESCE(dur_us, 1)`.
//!
//! Here a column has one type. The two agree on every value until it is divided by an integer, becomes text or
//! meets an integer that no float holds.

use crate::model::{Cell, Kind};
use crate::sql::error::{QueryError, Result, refusal};
use crate::sql::tree::{Arithmetic, Expr, Integers};

fn integers(value: &Expr) -> Integers {
    match value.kind {
        Some(Kind::Int) if value.as_constant() == Some(&Cell::Int(0)) => Integers::OnlyZero,
        Some(Kind::Int | Kind::Bool) => Integers::Any,
        _ => value.integers,
    }
}

/// For a value that is one of these, or their sum.
pub(super) fn among<'a>(values: impl IntoIterator<Item = &'a Expr>) -> Integers {
    values.into_iter().map(integers).max().unwrap_or_default()
}

pub(super) fn after(operator: Arithmetic, left: &Expr, right: &Expr) -> Result<Integers> {
    let is_float = [left, right].iter().any(|side| side.kind == Some(Kind::Float));
    let (left, right) = (integers(left), integers(right));
    match operator {
        _ if !is_float || left.min(right) == Integers::Never => Ok(Integers::Never),
        Arithmetic::Add | Arithmetic::Subtract => Ok(left.max(right)),
        Arithmetic::Divide if left.min(right) == Integers::Any => Err(ambiguous()),
        _ => Ok(left.min(right)),
    }
}

pub(super) fn ambiguous() -> QueryError {
    refusal!(
        "A value is an integer in some rows and a float in others. Multiply it by 1.0, or write 1.0 for 1.",
        "某个值在部分行中是整数，在其他行中是浮点数。请先乘以 1.0，或把 1 写成 1.0。"
    )
}
