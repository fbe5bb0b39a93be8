//! Searches in sorted records.

use std::cell::Cell;

/// The items of a sorted slice whose key is `wanted`.
pub fn with_key<T, K: Ord>(sorted: &[T], wanted: K, key: impl Fn(&T) -> K) -> &[T] {
    leading(&sorted[sorted.partition_point(|item| key(item) < wanted)..], wanted, key)
}

fn leading<T, K: Ord>(sorted: &[T], wanted: K, key: impl Fn(&T) -> K) -> &[T] {
    // Most keys have few items, so the end is looked for nearby first.
    let near = sorted.get(..4).filter(|near| key(&near[3]) > wanted).unwrap_or(sorted);
    &near[..near.partition_point(|item| key(item) == wanted)]
}

/// Where the last search in one slice ended. Records come nearly in order, so the next one mostly ends close by.
#[derive(Default)]
pub struct SearchHint(Cell<usize>);

impl SearchHint {
    const REACH: usize = 4;

    pub fn partition_point<T>(&self, sorted: &[T], is_before: impl Fn(&T) -> bool) -> usize {
        let last = self.0.get().min(sorted.len());
        let (from, to) = (last.saturating_sub(Self::REACH), (last + Self::REACH).min(sorted.len()));
        let is_near = sorted[..from].last().is_none_or(&is_before) && !sorted.get(to).is_some_and(&is_before);
        let (from, to) = if is_near { (from, to) } else { (0, sorted.len()) };
        self.0.set(from + sorted[from..to].partition_point(is_before));
        self.0.get()
    }

    /// As [`with_key`].
    pub fn with_key<'a, T, K: Ord>(&self, sorted: &'a [T], wanted: K, key: impl Fn(&T) -> K) -> &'a [T] {
        leading(&sorted[self.partition_point(sorted, |item| key(item) < wanted)..], wanted, key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finger_finds_what_a_scan_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..100 {
            let mut sorted: Vec<u8> = (0..count).map(|_| random.u8(..30)).collect();
            sorted.sort_unstable();
            let hint = SearchHint::default();
            for wanted in (0..31).chain((0..60).map(|_| random.u8(..31))) {
                let scanned: Vec<u8> = sorted.iter().copied().filter(|&item| item == wanted).collect();
                assert_eq!(hint.with_key(&sorted, wanted, |&item| item), scanned);
            }
        }
    }
}
