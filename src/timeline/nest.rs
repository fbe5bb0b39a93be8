//! Gives each slice of a lane its row.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use super::{Slice, Track};
use crate::model::Ns;

/// Puts each slice on the first free row below the innermost slice that contains it. So calls nest, and slices that
/// overlap partly get rows of their own. Of two with the same times, the one listed first is above.
pub fn nest(mut slices: Vec<Slice>) -> Vec<Track> {
    slices.sort_by_key(|slice| (slice.start, Reverse(slice.end)));
    let mut rows: Vec<Vec<Slice>> = Vec::new();
    let mut enclosing: Vec<(Ns, usize)> = Vec::new();
    let mut taken_until: BinaryHeap<Reverse<(Ns, usize)>> = BinaryHeap::new();
    let mut free = BTreeSet::new();
    for slice in slices {
        while let Some(&Reverse((_, depth))) = taken_until.peek().filter(|until| until.0.0 <= slice.start) {
            taken_until.pop();
            free.insert(depth);
        }
        while enclosing.pop_if(|(end, _)| *end < slice.reach()).is_some() {}
        let highest = enclosing.last().map_or(0, |(_, depth)| depth + 1);
        let depth = free.range(highest..).next().copied().unwrap_or(rows.len());
        if !free.remove(&depth) {
            rows.push(Vec::new());
        }
        rows[depth].push(slice);
        enclosing.push((slice.reach(), depth));
        taken_until.push(Reverse((slice.reach(), depth)));
    }
    rows.into_iter().map(Track::new).collect()
}
