//! What the analyses take for granted about a rank's tables together.

use crate::model::{Detail, Rank, Stored};

fn ensure(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(otherwise)
}

fn check_symbols(rank: &Rank, highest_symbol: u64) -> Result<(), &'static str> {
    let symbol = Stored::unpack(highest_symbol.cast_signed());
    let exists = highest_symbol == 0 || symbol.is_some_and(|symbol| rank.strings.get(symbol).is_some());
    ensure(exists, "a column names a text that is not there")
}

pub(super) fn check_summary(rank: &Rank, highest_symbol: u64) -> Result<(), &'static str> {
    check_symbols(rank, highest_symbol)?;
    ensure(rank.collectives.start_ns.is_sorted(), "its collectives are out of order")?;
    let overlaps = rank.digest.overlaps.len();
    ensure(overlaps == 0 || overlaps == rank.collectives.len(), "its digest does not fit its collectives")
}

pub(super) fn check_detail(rank: &Rank, detail: &Detail, highest_symbol: u64) -> Result<(), &'static str> {
    let Detail { kernels, counters, tasks, host_calls, .. } = detail;
    check_symbols(rank, highest_symbol)?;
    ensure(kernels.len() as u64 == rank.digest.kernel_count, "it does not fit the summary")?;
    ensure(kernels.start_ns.is_sorted(), "its kernels are out of order")?;
    ensure(host_calls.id.iter().copied().eq(0..host_calls.len() as u32), "its host calls are misnumbered")?;

    let collectives = &rank.collectives;
    let call_ids =
        [&kernels.launch_id, &kernels.operator_id, &tasks.launch_id, &collectives.launch_id, &collectives.operator_id];
    let is_a_call = |id: &u32| (*id as usize) < host_calls.len();
    ensure(call_ids.into_iter().flatten().flatten().all(is_a_call), "it names a host call that is not there")?;

    let rows = counters.values.first().map_or(0, Vec::len);
    let is_square = counters.values.len() == counters.headers.len()
        && counters.values.iter().all(|column| column.len() == rows)
        && kernels.counter_row.iter().flatten().all(|&row| (row as usize) < rows);
    ensure(is_square, "its counters do not fit its kernels")
}
