//! Stable sorting through one shared copy of the standard algorithm.
//!
//! Each call of `sort_by` compiles to some 6 kB of its own, which adds up to a tenth of the WebAssembly. These methods
//! compare through a pointer instead, at about half the speed, so large tables that arrive out of order use `sort_by`.

use std::cmp::Ordering;
use std::vec::IntoIter;

/// As the `sort` methods of a slice.
pub(crate) trait Order<T> {
    fn order_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.order_by(|left, right| key(left).cmp(&key(right)));
    }

    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        let sources = sources(self.len(), &mut |left, right| compare(&self[left], &self[right]));
        rearrange(sources, &mut |left, right| self.swap(left, right));
    }
}

/// As the `sorted` methods of `Itertools`.
pub(crate) trait Ordered: Iterator + Sized {
    fn ordered_by(self, compare: impl FnMut(&Self::Item, &Self::Item) -> Ordering) -> IntoIter<Self::Item> {
        let mut items: Vec<_> = self.collect();
        items.order_by(compare);
        items.into_iter()
    }

    fn ordered_by_key<K: Ord>(self, mut key: impl FnMut(&Self::Item) -> K) -> IntoIter<Self::Item> {
        self.ordered_by(|left, right| key(left).cmp(&key(right)))
    }

    fn ordered(self) -> IntoIter<Self::Item>
    where
        Self::Item: Ord,
    {
        self.ordered_by(Ord::cmp)
    }
}

impl<I: Iterator> Ordered for I {}

/// For each place, the position of the item that belongs there; empty if all are in place.
#[inline(never)]
fn sources(count: usize, compare: &mut dyn FnMut(usize, usize) -> Ordering) -> Vec<usize> {
    if (1..count).all(|next| compare(next - 1, next).is_le()) {
        return Vec::new();
    }
    let mut sources: Vec<usize> = (0..count).collect();
    sources.sort_by(|&left, &right| compare(left, right));
    sources
}

#[inline(never)]
fn rearrange(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for first in 0..sources.len() {
        let mut place = first;
        while let source = std::mem::replace(&mut sources[place], place)
            && source != first
        {
            swap(place, source);
            place = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_the_standard_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..200 {
            let mut ours: Vec<(u8, usize)> = (0..count).map(|position| (random.u8(..20), position)).collect();
            let mut standard = ours.clone();
            standard.sort_by_key(|item| item.0);
            for _ in ["out of order", "in order"] {
                ours.order_by_key(|item| item.0);
                assert_eq!(ours, standard);
            }
        }
    }
}
