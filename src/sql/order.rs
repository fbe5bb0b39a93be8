//! The one order of values: NULL, then numbers (booleans as 0 and 1), then text by its bytes.

use std::cmp::Ordering;

use crate::model::Cell;

pub(super) fn compare(left: &Cell, right: &Cell) -> Ordering {
    match (left, right) {
        (Cell::Int(left), Cell::Int(right)) => left.cmp(right),
        (Cell::Float(left), Cell::Float(right)) => compare_floats(*left, *right),
        (Cell::Text(left), Cell::Text(right)) => left.cmp(right),
        (Cell::Null, Cell::Null) => Ordering::Equal,
        (Cell::Null, _) | (_, Cell::Text(_)) => Ordering::Less,
        (_, Cell::Null) | (Cell::Text(_), _) => Ordering::Greater,
        (Cell::Bool(left), _) => compare(&Cell::Int((*left).into()), right),
        (_, Cell::Bool(right)) => compare(left, &Cell::Int((*right).into())),
        // An epoch-sized integer does not survive the conversion, so a tie is settled between integers.
        (Cell::Int(left), Cell::Float(right)) => {
            compare_floats(*left as f64, *right).then_with(|| i128::from(*left).cmp(&(*right as i128)))
        }
        (Cell::Float(_), Cell::Int(_)) => compare(right, left).reverse(),
    }
}

/// Adding zero turns -0.0 into 0.0.
fn compare_floats(left: f64, right: f64) -> Ordering {
    (left + 0.0).total_cmp(&(right + 0.0))
}

/// Which way one sort key runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

impl Direction {
    pub const ASCENDING: Direction = Direction { descending: false, nulls_first: true };

    pub fn compare(self, left: &Cell, right: &Cell) -> Ordering {
        let any_null = matches!(left, Cell::Null) || matches!(right, Cell::Null);
        let reversed = if any_null { !self.nulls_first } else { self.descending };
        if reversed { compare(right, left) } else { compare(left, right) }
    }
}

/// The first difference among several keys.
pub(super) fn first_difference(mut orderings: impl Iterator<Item = Ordering>) -> Ordering {
    orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

/// Two rows by some of their columns.
pub(super) fn by_columns(keys: &[(usize, Direction)], left: &[Cell], right: &[Cell]) -> Ordering {
    first_difference(keys.iter().map(|&(column, direction)| direction.compare(&left[column], &right[column])))
}

/// A row as the key of a set or map.
#[derive(Clone, Default)]
pub(super) struct RowKey(pub Vec<Cell<'static>>);

impl Ord for RowKey {
    fn cmp(&self, other: &Self) -> Ordering {
        first_difference(self.0.iter().zip(&other.0).map(|(left, right)| compare(left, right)))
    }
}

impl PartialOrd for RowKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for RowKey {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for RowKey {}
