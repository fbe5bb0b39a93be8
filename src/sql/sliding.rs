//! Aggregates over frames that only move forward. Nothing is ever subtracted, so a large value that has left a frame
//! leaves no rounding behind.

use std::ops::Range;

use itertools::Itertools;

use super::error::{Result, overflow};
use super::functions::float;
use super::limits::{MAX_HELD_TEXT_BYTES, too_many_rows};
use super::order::compare;
use super::statistics::Statistic;
use super::tree::Aggregate;
use crate::model::Cell;

type Value<'a> = &'a Cell<'static>;

/// `aggregate` of the `values` in each of `frames`.
pub(super) fn aggregate(
    aggregate: Aggregate,
    values: &[Value],
    parameter: &Cell,
    frames: &[Range<usize>],
    tick: &dyn Fn() -> Result<()>,
) -> Result<Vec<Cell<'static>>> {
    let known = |row: usize| Some(values[row]).filter(|value| **value != Cell::Null);
    let sums = || slide(frames, |row| known(row).map(Sum::of), Sum::plus);
    let moments = || slide(frames, |row| known(row).map(Moments::of), Moments::plus);
    let or_null = |cell: Option<Result<Cell<'static>>>| cell.unwrap_or(Ok(Cell::Null));
    let cells: Box<dyn Iterator<Item = Result<Cell<'static>>>> = match aggregate {
        Aggregate::Count => Box::new(sums().map(|sum| Ok(Cell::Int(sum.map_or(0, |sum| sum.count))))),
        Aggregate::Sum => Box::new(sums().map(|sum| or_null(sum.map(Sum::total)))),
        Aggregate::Avg => Box::new(sums().map(|sum| or_null(sum.map(Sum::mean)))),
        Aggregate::Min | Aggregate::Max => {
            let better = move |left, right| {
                let ordering = compare(right, left);
                let wins = if aggregate == Aggregate::Min { ordering.is_lt() } else { ordering.is_gt() };
                if wins { right } else { left }
            };
            Box::new(slide(frames, known, better).map(|best| Ok(best.cloned().unwrap_or(Cell::Null))))
        }
        Aggregate::Statistic(Statistic::Variance { sample }) => {
            Box::new(moments().map(move |all| or_null(all.map(|all| float(all.variance(sample))))))
        }
        Aggregate::Statistic(Statistic::Deviation { sample }) => {
            Box::new(moments().map(move |all| or_null(all.map(|all| float(all.variance(sample).sqrt())))))
        }
        Aggregate::Statistic(Statistic::Quantile) => Box::new(quantiles(values, frames, as_float(parameter))),
        Aggregate::Statistic(Statistic::Concatenation) => {
            let rows = (0..values.len()).filter(|&row| known(row).is_some()).collect_vec();
            let texts = rows.iter().map(|&row| values[row].clone()).collect_vec();
            let mut held_bytes = 0;
            Box::new(frames.iter().enumerate().map(move |(count, frame)| {
                let [start, end] = [frame.start, frame.end].map(|edge| rows.partition_point(|&row| row < edge));
                let joined = Statistic::Concatenation.of(&texts[start..end], parameter)?;
                held_bytes += if let Cell::Text(text) = &joined { text.len() } else { 0 };
                if held_bytes > MAX_HELD_TEXT_BYTES { Err(too_many_rows(count)) } else { Ok(joined) }
            }))
        }
    };
    cells.map(|cell| tick().and(cell)).collect()
}

/// A frame is its older rows, with the total from each of them to the last, and the total of its newer rows. When the
/// older ones run out the newer take their place, so each row is added at most twice.
fn slide<T: Copy>(
    frames: &[Range<usize>],
    of: impl Fn(usize) -> Option<T>,
    plus: impl Fn(T, T) -> T,
) -> impl Iterator<Item = Option<T>> {
    let plus = move |left: Option<T>, right: Option<T>| left.into_iter().chain(right).reduce(&plus);
    let (mut older, mut newer, mut border, mut end) = (Vec::new(), None, 0, 0);
    frames.iter().map(move |frame| {
        if frame.start >= border {
            older.clear();
            frame.clone().rev().for_each(|row| older.push(plus(of(row), older.last().copied().flatten())));
            (newer, border, end) = (None, frame.end, frame.end);
        }
        newer = (end..frame.end).map(&of).fold(newer, &plus);
        end = frame.end;
        plus((border - frame.start).checked_sub(1).and_then(|last| older[last]), newer)
    })
}

fn as_float(value: &Cell) -> f64 {
    if let Cell::Float(value) = value { *value } else { 0.0 }
}

/// Of integers or of floats, never both.
#[derive(Clone, Copy)]
struct Sum {
    count: i64,
    integers: i128,
    floats: Option<f64>,
}

impl Sum {
    fn of(value: Value) -> Sum {
        let integers = if let Cell::Int(value) = value { i128::from(*value) } else { 0 };
        Sum { count: 1, integers, floats: matches!(value, Cell::Float(_)).then(|| as_float(value)) }
    }

    fn plus(self, other: Sum) -> Sum {
        let floats = self.floats.zip(other.floats).map(|(left, right)| left + right);
        Sum { count: self.count + other.count, integers: self.integers + other.integers, floats }
    }

    fn total(self) -> Result<Cell<'static>> {
        self.floats.map_or_else(|| self.integers.try_into().map(Cell::Int).map_err(|_| overflow()), float)
    }

    fn mean(self) -> Result<Cell<'static>> {
        float(self.floats.unwrap_or(self.integers as f64) / self.count as f64)
    }
}

/// The mean is kept as an offset from the first value, so that large values lose no digits.
#[derive(Clone, Copy)]
struct Moments {
    count: f64,
    first: f64,
    mean_offset: f64,
    squared_deviations: f64,
}

impl Moments {
    fn of(value: Value) -> Moments {
        Moments { count: 1.0, first: as_float(value), mean_offset: 0.0, squared_deviations: 0.0 }
    }

    fn plus(self, other: Moments) -> Moments {
        let count = self.count + other.count;
        let apart = (other.first - self.first) + (other.mean_offset - self.mean_offset);
        let between = apart * apart * self.count * other.count / count;
        Moments {
            count,
            first: self.first,
            mean_offset: self.mean_offset + apart * other.count / count,
            squared_deviations: self.squared_deviations + other.squared_deviations + between,
        }
    }

    fn variance(self, sample: bool) -> f64 {
        self.squared_deviations / if sample { self.count - 1.0 } else { self.count }
    }
}

fn quantiles(values: &[Value], frames: &[Range<usize>], fraction: f64) -> impl Iterator<Item = Result<Cell<'static>>> {
    let known = (0..values.len()).filter(|&row| *values[row] != Cell::Null);
    let ascending = known.sorted_by(|&left, &right| compare(values[left], values[right])).collect_vec();
    let mut places = vec![None; values.len()];
    ascending.iter().enumerate().for_each(|(place, &row)| places[row] = Some(place));
    let (mut present, mut last) = (Presence::new(ascending.len()), 0..0);
    frames.iter().map(move |frame| {
        places[last.end..frame.end].iter().flatten().for_each(|&place| present.change(place, 1));
        places[last.start..frame.start].iter().flatten().for_each(|&place| present.change(place, -1));
        last = frame.clone();
        if present.count == 0 {
            return Ok(Cell::Null);
        }
        let position = f64::from(present.count - 1) * fraction;
        let [low, high] =
            [position.floor(), position.ceil()].map(|nth| as_float(values[ascending[present.nth(nth as i32)]]));
        float(low + (high - low) * position.fract())
    })
}

/// Which of some places are taken, as a Fenwick tree.
struct Presence {
    sums: Vec<i32>,
    count: i32,
}

impl Presence {
    fn new(places: usize) -> Presence {
        Presence { sums: vec![0; places.next_power_of_two() + 1], count: 0 }
    }

    fn change(&mut self, place: usize, by: i32) {
        self.count += by;
        let mut node = place + 1;
        while let Some(sum) = self.sums.get_mut(node) {
            *sum += by;
            node += node & node.wrapping_neg();
        }
    }

    /// The place that has `earlier` taken ones before it.
    fn nth(&self, mut earlier: i32) -> usize {
        let (mut place, mut step) = (0, (self.sums.len() - 1) / 2);
        while step > 0 {
            if self.sums[place + step] <= earlier {
                place += step;
                earlier -= self.sums[place];
            }
            step /= 2;
        }
        place
    }
}
