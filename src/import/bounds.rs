//! What holds for every profile that leaves an importer, so that no analysis overflows and one absurd value wrecks no
//! total.

use itertools::Itertools;

use super::Log;
use super::number::{LATEST_NS, LONGEST_NS, size};
use crate::model::{HostCalls, Notice, Ns, Profile};
use crate::text;

/// Above the largest clusters.
pub const MOST_RANKS: usize = 65_536;
/// Above the devices of any host. A capture's files are read once for each.
pub const MOST_DEVICES: usize = 64;
/// Far above the counters of any metric group.
pub const MOST_COUNTERS: usize = 128;
/// The most that a column of durations or sizes may add up to.
pub const MOST_AMOUNT: u64 = 1 << 61;

/// Leaves out the rows whose time, duration or size cannot be true, with a notice.
pub fn enforce(profile: &mut Profile, log: &mut Log) {
    let mut count = sift_host_calls(profile);
    let Profile { rank, detail } = profile;
    macro_rules! sift {
        ($table:expr, $($columns:tt)*) => {
            sift!(Sieve::default() => $table, $($columns)*);
        };
        ($sieve:expr => $table:expr, times: [$($time:ident),*], amounts: [$($amount:ident),*]) => {
            let mut sieve = $sieve;
            $(sieve.times(&$table.$time);)*
            $(sieve.amounts(&$table.$amount);)*
            if let Some(kept) = sieve.kept($table.len()) {
                count += $table.len() - kept.len();
                $table.select(&kept);
            }
        };
    }
    sift!(detail.kernels, times: [start_ns], amounts: [dur_ns]);
    sift!(detail.tasks, times: [start_ns], amounts: [dur_ns]);
    sift!(detail.comm_tasks, times: [start_ns], amounts: [dur_ns, bytes]);
    // The modules' samples come from another file, and so possibly another clock.
    let mut sieve = Sieve::default();
    for of_modules in [false, true] {
        let samples = detail.memory.iter();
        sieve.times(&samples.map(|it| (it.is_module == of_modules).then_some(it.start_ns)).collect_vec());
    }
    sift!(sieve => detail.memory, times: [], amounts: [allocated_bytes, reserved_bytes, active_bytes]);
    sift!(detail.allocations, times: [start_ns, end_ns], amounts: [bytes, total_allocated_bytes, total_reserved_bytes]);
    sift!(detail.statistics, times: [], amounts: [runs, total_ns, min_ns, max_ns, self_ns, device_ns]);
    sift!(detail.frequency, times: [start_ns], amounts: []);
    sift!(rank.steps, times: [start_ns], amounts: [span_ns, compute_ns, comm_ns, exposed_comm_ns, free_ns]);
    sift!(rank.step_marks, times: [start_ns, end_ns, host_start_ns], amounts: []);
    sift!(rank.graph_comms, times: [start_ns, end_ns], amounts: []);
    sift!(rank.collectives, times: [start_ns], amounts: [dur_ns]);
    sift!(rank.packets, times: [], amounts: [bytes, time_ns]);
    sift!(rank.links, times: [], amounts: [bytes, time_ns]);
    sift!(rank.hccl_op_info, times: [start_ns], amounts: []);
    sift!(rank.dpu_hccl_tasks, times: [start_ns], amounts: [dur_ns, bytes]);
    sift!(rank.dpu_tasks, times: [start_ns], amounts: [dur_ns]);
    sift!(rank.static_memory, times: [], amounts: [bytes, total_bytes]);

    // A collective's time stays true whatever is wrong with its traffic.
    let ops = &mut rank.collectives;
    let traffic = [&mut ops.sdma_bytes, &mut ops.sdma_ns, &mut ops.rdma_bytes, &mut ops.rdma_ns, &mut ops.elements];
    for column in traffic.into_iter().chain([&mut ops.plane_transit_ns, &mut ops.plane_wait_ns, &mut ops.plane_sync_ns])
    {
        let mut sieve = Sieve::default();
        sieve.amounts(column);
        count += sieve.refused.len();
        sieve.refused.into_iter().for_each(|row| column[row] = None);
    }
    log.notices.extend((count > 0).then(|| notice(count)));
}

fn notice(count: usize) -> Notice {
    let message = text!(
        "Entries left out because their size is impossible or their time is more than a day from all the rest: {count}.",
        "{count} 个条目的大小不可能成立，或其时间与其余条目相隔一天以上，已跳过。"
    );
    Notice::new("impossible-value", message).counted(count as u64)
}

/// Other tables name host calls by their rows. Returns how many were left out.
fn sift_host_calls(profile: &mut Profile) -> usize {
    let (calls, mut sieve) = (&profile.detail.host_calls, Sieve::default());
    sieve.times(&calls.start_ns);
    sieve.amounts(&calls.dur_ns);
    let Some(rows) = sieve.kept(calls.len()) else { return 0 };
    let (mut kept, mut new_ids) = (HostCalls::default(), vec![None; calls.len()]);
    rows.iter().for_each(|&row| new_ids[row] = Some(kept.add(calls.get(row))));
    profile.detail.host_calls = kept;
    profile.call_references().for_each(|id| *id = id.and_then(|id| *new_ids.get(id as usize)?));
    new_ids.len() - rows.len()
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
        let mut room = MOST_AMOUNT;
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
