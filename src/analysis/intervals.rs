//! Unions of time intervals.

use crate::model::Ns;

/// Disjoint `(start, end)` intervals in time order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Union {
    spans: Vec<(Ns, Ns)>,
    /// The total length up to and including each span.
    running: Vec<Ns>,
}

impl FromIterator<(Ns, Ns)> for Union {
    fn from_iter<I: IntoIterator<Item = (Ns, Ns)>>(intervals: I) -> Self {
        let mut spans: Vec<(Ns, Ns)> = intervals.into_iter().filter(|(start, end)| start < end).collect();
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1;
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        let running = spans.iter().scan(0, |sum, (start, end)| {
            *sum += end - start;
            Some(*sum)
        });
        Union { running: running.collect(), spans }
    }
}

impl Union {
    /// The union of a table's `start_ns` and `dur_ns` columns.
    pub fn of_columns(starts: &[Ns], durations: &[Ns]) -> Union {
        starts.iter().zip(durations).map(|(&start, &duration)| (start, start + duration)).collect()
    }

    pub fn spans(&self) -> &[(Ns, Ns)] {
        &self.spans
    }

    pub fn total(&self) -> Ns {
        self.running.last().copied().unwrap_or(0)
    }

    /// The first start and the last end.
    pub fn extent(&self) -> Option<(Ns, Ns)> {
        Some((self.spans.first()?.0, self.spans.last()?.1))
    }

    /// How much of `start..end` is covered, in O(log n).
    pub fn within(&self, start: Ns, end: Ns) -> Ns {
        (self.before(end) - self.before(start)).max(0)
    }

    fn before(&self, time: Ns) -> Ns {
        match self.spans.partition_point(|&(start, _)| start < time).checked_sub(1) {
            Some(last) => self.running[last] - (self.spans[last].1 - time).max(0),
            None => 0,
        }
    }

    /// How much both cover.
    pub fn overlap(&self, other: &Union) -> Ns {
        self.spans.iter().map(|&(start, end)| other.within(start, end)).sum()
    }

    pub fn with(&self, other: &Union) -> Union {
        self.spans.iter().chain(&other.spans).copied().collect()
    }

    /// The uncovered parts of `start..end`.
    pub fn gaps(&self, start: Ns, end: Ns) -> impl Iterator<Item = (Ns, Ns)> + '_ {
        let first = self.spans.partition_point(|span| span.1 <= start);
        let inside = self.spans[first..].iter().copied().take_while(move |span| span.0 < end);
        let gaps =
            inside.chain([(end, end)]).scan(start, |from, (next, after)| Some((std::mem::replace(from, after), next)));
        gaps.filter(|(from, to)| from < to)
    }

    pub fn without(&self, other: &Union) -> Union {
        self.spans.iter().flat_map(|&(start, end)| other.gaps(start, end)).collect()
    }
}
