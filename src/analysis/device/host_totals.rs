//! The host calls that take the most time.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::{HostCalls, HostTotal, HostTotals, Layer, Sym};

const MAX_ROWS: usize = 300;

pub(super) fn of(calls: &HostCalls) -> HostTotals {
    let mut totals: FxHashMap<(Layer, Sym), HostTotal> = FxHashMap::default();
    for call in calls.iter().filter(|call| call.layer != Layer::Python) {
        let (layer, name) = (call.layer, call.name);
        let total = totals.entry((layer, name)).or_insert(HostTotal { layer, name, ..HostTotal::default() });
        total.calls += 1;
        total.total_ns = total.total_ns.saturating_add(call.dur_ns);
    }
    totals.into_values().sorted_by_key(|row| (Reverse(row.total_ns), row.layer, row.name)).take(MAX_ROWS).collect()
}
