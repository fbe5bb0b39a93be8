//! Puts two sources of one device on one clock. A trace may count its times from its own start.

use itertools::Itertools;

use super::work::{Timed, pair_in_order};
use crate::files::File;
use crate::import::bounds::is_time;
use crate::model::{Notice, Ns, Profile, RECORDED_TABLES, Strings};
use crate::text;

/// Sources that are less far apart are on one clock.
const MIN_APART_NS: Ns = 1_000_000_000;
/// How well the starts of one kernel agree once the offset is known.
const TOLERANCE_NS: u64 = 100_000;
/// Ten years. An earlier time is not Unix time.
const MAX_RELATIVE_NS: Ns = 315_360_000 * 1_000_000_000;

/// Shifts one of the two if they hold the same work at other times. False if their kernels have nothing in common.
pub fn align(ours: &mut Profile, theirs: &mut Profile, strings: &Strings) -> bool {
    let by_kernels = !ours.detail.kernels.is_empty() && !theirs.detail.kernels.is_empty();
    let (our_work, their_work) = (timed(ours, by_kernels), timed(theirs, by_kernels));
    let range = |work: Timed| work.starts.iter().copied().minmax().into_option();
    let Some((our_range, their_range)) = range(our_work).zip(range(their_work)) else { return true };
    if our_range.0.max(their_range.0) - our_range.1.min(their_range.1) < MIN_APART_NS {
        return true;
    }
    let pairs = pair_in_order(our_work, their_work, strings);
    let offsets = pairs.iter().map(|&(our, their)| our_work.starts[our] - their_work.starts[their]);
    let offsets = offsets.sorted_unstable().collect_vec();
    let agreeing = |median: &Ns| offsets.iter().filter(|offset| offset.abs_diff(*median) <= TOLERANCE_NS).count();
    match offsets.get(offsets.len() / 2).filter(|median| agreeing(median) * 10 >= offsets.len() * 9) {
        Some(&offset) if our_range.1 < MAX_RELATIVE_NS && offset < 0 => shift(ours, -offset),
        Some(&offset) => shift(theirs, offset),
        None => return !by_kernels,
    }
    true
}

fn timed(profile: &Profile, by_kernels: bool) -> Timed<'_> {
    if by_kernels { Timed::kernels(&profile.detail.kernels) } else { Timed::collectives(&profile.rank.collectives) }
}

fn shift(profile: &mut Profile, offset: Ns) {
    for table in RECORDED_TABLES {
        (table.of)(profile).each_integer_column(&mut |name, mut column| {
            if is_time(name) {
                column.update(|time| time.saturating_add(offset));
            }
        });
    }
}

pub fn mismatch(file: &File) -> Notice {
    let name = file.name();
    let message = text!(
        "{name} was left out: its kernels ran at other times than those of the files beside it, and no one offset \
         explains that. It may be from another run; open it alone to see it.",
        "已跳过 {name}：其中算子的时间与同目录的其他文件不一致，且无法用一个固定的偏移解释。它可能来自另一次采集，可单独打开查看。"
    );
    Notice::new("other-clock", message)
}
