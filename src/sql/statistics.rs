//! Aggregates that gluesql lacks, or computes by a formula that loses every digit on large values.

use itertools::Itertools;

use super::error::Result;
use super::functions::{float, text};
use super::limits::MAX_TEXT_BYTES;
use crate::analysis::stats::quantile;
use crate::model::Cell;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Statistic {
    /// Its parameter is the fraction, from 0 to 1.
    Quantile,
    Variance {
        sample: bool,
    },
    Deviation {
        sample: bool,
    },
    /// Its parameter is the separator.
    Concatenation,
}

impl Statistic {
    /// The statistic of one group's values, of which none is NULL.
    pub fn of(self, values: &[Cell], parameter: &Cell) -> Result<Cell<'static>> {
        let numbers = || values.iter().filter_map(|value| if let Cell::Float(it) = value { Some(*it) } else { None });
        match (self, parameter) {
            _ if values.is_empty() => Ok(Cell::Null),
            (Statistic::Quantile, Cell::Float(fraction)) => {
                quantile(numbers(), *fraction).map_or(Ok(Cell::Null), float)
            }
            (Statistic::Variance { sample }, _) => float(variance(&numbers().collect_vec(), sample)),
            (Statistic::Deviation { sample }, _) => float(variance(&numbers().collect_vec(), sample).sqrt()),
            (Statistic::Concatenation, Cell::Text(separator)) => {
                let texts = values.iter().filter_map(|value| if let Cell::Text(it) = value { Some(it) } else { None });
                let joined = Itertools::intersperse(texts, separator).flat_map(|piece| piece.chars());
                text(joined.take(MAX_TEXT_BYTES + 1).collect::<String>())
            }
            _ => Ok(Cell::Null),
        }
    }
}

fn variance(values: &[f64], sample: bool) -> f64 {
    let count = values.len() as f64;
    let offsets = || values.iter().map(|value| value - values[0]);
    let mean = offsets().sum::<f64>() / count;
    offsets().map(|offset| (offset - mean).powi(2)).sum::<f64>() / if sample { count - 1.0 } else { count }
}
