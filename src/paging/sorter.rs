//! Sorting rows that are read one rank at a time.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::RowAddress;
use crate::model::Cell;

/// Sorts the rows of one column by integers that stand for its values, so that no part has to stay in memory.
#[derive(Default)]
pub(super) struct Sorter {
    keyed: Vec<(i64, RowAddress)>,
    texts: IndexSet<Box<str>, FxBuildHasher>,
}

impl Sorter {
    pub fn push(&mut self, value: Cell, address: RowAddress) {
        let key = match value {
            Cell::Null => i64::MIN,
            Cell::Int(value) => value,
            Cell::Bool(value) => value.into(),
            // The bits of negative floats run backwards.
            Cell::Float(value) if value < 0.0 => -(value.abs().to_bits() as i64),
            Cell::Float(value) => value.abs().to_bits() as i64,
            Cell::Text(text) => {
                self.texts.get_index_of(&*text).unwrap_or_else(|| self.texts.insert_full(text.into()).0) as i64
            }
        };
        self.keyed.push((key, address));
    }

    pub fn sorted(mut self, descending: bool) -> impl Iterator<Item = RowAddress> {
        let mut text_order = vec![0; self.texts.len()];
        for (index, position) in (0..self.texts.len()).sorted_unstable_by_key(|&index| &self.texts[index]).zip(0..) {
            text_order[index] = position;
        }
        for (key, _) in &mut self.keyed {
            let ascending = if text_order.is_empty() { *key } else { text_order[*key as usize] };
            *key = if descending { !ascending } else { ascending };
        }
        self.keyed.sort_unstable();
        self.keyed.into_iter().map(|(_, address)| address)
    }
}
