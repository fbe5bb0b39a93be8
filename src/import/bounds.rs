//! What holds for every profile that leaves an importer, so that no analysis overflows and one absurd value wrecks no
//! total.

use itertools::Itertools;

use super::Log;
use super::number::{LATEST_NS, LONGEST_NS, size};
use crate::model::{AnyTable, IntegerColumn, Merge, Notice, Ns, Profile, RECORDED_TABLES};
use crate::text;

/// Above the largest clusters.
pub const MAX_RANKS: usize = 65_536;
/// Above the devices of any host.
pub const MAX_DEVICES: usize = 64;
/// Far above the counters of any metric group.
pub const MAX_COUNTERS: usize = 128;
/// The most that a column of durations or sizes may add up to.
pub const MAX_AMOUNT: u64 = 1 << 61;

/// Whether the column of this name holds moments, rather than durations, sizes or counts.
pub fn is_time(column: &str) -> bool {
    column.ends_with("start_ns") || column.ends_with("end_ns")
}

/// Leaves out what cannot be true, with a notice: a value that may be unknown, and else its row.
pub fn enforce(profile: &mut Profile, log: &mut Log) {
    let calls_before = profile.detail.host_calls.len();
    // The modules' samples come from another file, and so possibly another clock.
    let of_modules = profile.detail.memory.is_module.clone();
    let mut count = 0;
    for table in RECORDED_TABLES {
        let second_clock = if table.merge == Merge::ByComponent { &of_modules[..] } else { &[] };
        count += sift((table.of)(profile), second_clock);
    }
    if profile.detail.host_calls.len() < calls_before {
        profile.renumber_host_calls();
    }
    log.notices.extend((count > 0).then(|| notice(count)));
}

/// Returns how many rows and values it left out.
fn sift(table: &mut dyn AnyTable, is_on_second_clock: &[bool]) -> usize {
    let (mut rows, mut forgotten) = (Sieve::default(), 0);
    table.each_integer_column(&mut |name, column| match (column, is_time(name)) {
        (IntegerColumn::Required(times), true) if is_on_second_clock.contains(&true) => {
            for clock in [false, true] {
                let own = times.iter().zip(is_on_second_clock).map(|(&time, &its)| (its == clock).then_some(time));
                rows.times(&own.collect_vec());
            }
        }
        (IntegerColumn::Required(times), true) => rows.times(times),
        (IntegerColumn::Optional(times), true) => rows.times(times),
        (IntegerColumn::Required(amounts), false) => rows.amounts(amounts),
        (IntegerColumn::Optional(amounts), false) => {
            let mut cells = Sieve::default();
            cells.amounts(amounts);
            forgotten += cells.refused.len();
            cells.refused.into_iter().for_each(|row| amounts[row] = None);
        }
    });
    let before = table.rows();
    rows.kept(before).into_iter().for_each(|kept| table.keep_rows(&kept));
    forgotten + before - table.rows()
}

fn notice(count: usize) -> Notice {
    let message = text!(
        "Entries left out because their size is impossible or their time is more than a day from all the rest: {count}.",
        "{count} 个条目的大小不可能成立，或其时间与其余条目相隔一天以上，已跳过。"
    );
    Notice::new("impossible-value", message).counted(count as u64)
}

/// Finds the rows of one table that must go.
#[derive(Default)]
struct Sieve {
    refused: Vec<usize>,
}

impl Sieve {
    /// Times are judged within their column, since two tables may be on different clocks.
    fn times<T: Copy + Into<Option<Ns>>>(&mut self, column: &[T]) {
        // What lasts a day must still end in time.
        let is_possible = |time: &Ns| (0..LATEST_NS - LONGEST_NS).contains(time);
        self.refuse(column, |time| !is_possible(&time));
        let known = || column.iter().filter_map(|&time| time.into()).filter(is_possible);
        let is_near = |earlier: &Ns, later: &Ns| earlier.abs_diff(*later) <= LONGEST_NS.unsigned_abs();
        if known().minmax().into_option().is_none_or(|(first, last)| is_near(&first, &last)) {
            return;
        }
        let sorted: Vec<Ns> = known().sorted_unstable().collect();
        let Some(main) = sorted.chunk_by(is_near).max_by_key(|times| times.len()) else { return };
        self.refuse(column, |time| !(main[0]..=main[main.len() - 1]).contains(&time));
    }

    fn amounts<T: Copy + Into<Option<i64>>>(&mut self, column: &[T]) {
        let mut room = MAX_AMOUNT;
        self.refuse(column, |amount| {
            let left = size(amount.saturating_abs()).and_then(|amount| room.checked_sub(amount.unsigned_abs()));
            room = left.unwrap_or(room);
            left.is_none()
        });
    }

    fn refuse<T: Copy + Into<Option<i64>>>(&mut self, column: &[T], mut is_absurd: impl FnMut(i64) -> bool) {
        self.refused.extend(column.iter().positions(|&cell| cell.into().is_some_and(&mut is_absurd)));
    }

    /// The rows that stay, unless all do.
    fn kept(mut self, rows: usize) -> Option<Vec<usize>> {
        self.refused.sort();
        let kept = (0..rows).filter(|row| self.refused.binary_search(row).is_err());
        (!self.refused.is_empty()).then(|| kept.collect())
    }
}
