//! The offset between two ranks' clocks. The members of a collective leave it together, so it is the shift that makes
//! the most ends coincide. Names and order only suggest shifts to try.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::analysis::stats::{mean, median, quantile};
use crate::model::Ns;

/// How many ends a shift is tried on.
const SAMPLE: usize = 48;
const GOLDEN_SECTION: f64 = 0.618_033_988_749_895;
/// Ranks on one clock seem at most this far apart.
const ONE_HOST_NS: Ns = 50_000;
/// Ends this close are as good as equal.
const COINCIDENT_NS: f64 = 10e3;
/// Ends do not belong together if they are further apart than this, and than that share of the time between two.
const UNRELATED_NS: Ns = 1_000_000;
const UNRELATED_SHARE: f64 = 0.05;
/// A misfit below this needs no search: ends then lie within about 20 µs.
const GOOD_MISFIT: f64 = 1.1;
/// How many of the first ends on either side are tried as partners, and how many around the middle.
const FIRST_ENDS: usize = 3;
const NEARBY_ENDS: usize = 8;
const MIDDLE_ENDS: usize = 512;
/// In a perfectly regular job many shifts fit. These favour equal clocks, then equal names, then equal order.
const SAME_CLOCK_BONUS: f64 = 1.0;
const SAME_NAME_BONUS: f64 = 0.3;
const SAME_ORDER_BONUS: f64 = 0.15;
/// Fewer ends than this fit any shift.
const MIN_ENDS: usize = 3;
/// The share of the ends that must lie within the uncertainty. Of many sends, most may go to a third rank.
const COLLECTIVES_SHARE: f64 = 0.9;
const SENDS_SHARE: f64 = 0.25;
const MANY_ENDS: usize = 8;

/// The end of an exchange.
pub(super) struct End<'a> {
    pub at: Ns,
    /// `None` for a send or receive, whose partner has another type.
    pub kind: Option<usize>,
    pub name: &'a str,
}

pub(super) struct Estimate {
    pub right_ahead: Ns,
    pub uncertainty: Ns,
}

/// Both sides are in time order.
pub(super) fn estimate(left: &[End], right: &[End]) -> Option<Estimate> {
    if left.len() > right.len() {
        return estimate(right, left).map(|found| Estimate { right_ahead: -found.right_ahead, ..found });
    }
    let best_of = |shifts: Vec<(Ns, f64)>| {
        let scored = shifts.into_iter().map(|(shift, bonus)| {
            let same_clock = match shift.abs() {
                ..ONE_HOST_NS => SAME_CLOCK_BONUS + SAME_NAME_BONUS,
                ONE_HOST_NS..UNRELATED_NS => SAME_CLOCK_BONUS,
                _ => 0.0,
            };
            let misfit = misfit(left, right, shift);
            (misfit - bonus.max(same_clock), misfit, shift)
        });
        scored.min_by(|one, other| one.0.total_cmp(&other.0))
    };
    // A shift taken from one pair of ends is off by as much as those two left apart.
    let refined = |shift: Ns| {
        let related = errors(left, right, shift).filter(|error| error.abs() < unrelated(left));
        shift + median(related.map(|error| error as f64)).unwrap_or(0.0) as Ns
    };
    let mut best =
        best_of(likely_shifts(left, right).into_iter().map(|(shift, bonus)| (refined(shift), bonus)).collect());
    if best.is_none_or(|(_, misfit, _)| misfit > GOOD_MISFIT) {
        let found = best_of(searched_shifts(left, right));
        best = best.into_iter().chain(found).min_by(|one, other| one.0.total_cmp(&other.0));
    }
    let (_, misfit, shift) = best?;
    let right_ahead = refined(shift);
    let distances = errors(left, right, right_ahead).map(Ns::abs).filter(|&distance| distance < unrelated(left));
    let distances = distances.map(|distance| distance as f64).collect_vec();
    let share = if distances.len() >= MANY_ENDS && left[0].kind.is_none() { SENDS_SHARE } else { COLLECTIVES_SHARE };
    let spread = match distances.len() {
        ..MIN_ENDS => UNRELATED_NS as f64,
        _ => quantile(distances, share)?,
    };
    Some(Estimate { right_ahead, uncertainty: (spread + misfit * COINCIDENT_NS) as Ns })
}

fn unrelated(ends: &[End]) -> Ns {
    let extent = ends.first().zip(ends.last()).map_or(0, |(first, last)| last.at - first.at);
    UNRELATED_NS.max((UNRELATED_SHARE * extent as f64 / ends.len().max(1) as f64) as Ns)
}

fn shift_between(left: &End, right: &End) -> Option<Ns> {
    (left.kind == right.kind).then(|| right.at - left.at)
}

fn likely_shifts(left: &[End], right: &[End]) -> Vec<(Ns, f64)> {
    let by_name: FxHashMap<&str, &End> = right.iter().rev().map(|end| (end.name, end)).collect();
    let named = left.iter().filter_map(|end| shift_between(end, by_name.get(end.name)?)).take(FIRST_ENDS);
    let from_first = left.iter().zip(right).take(FIRST_ENDS);
    let from_last = left.iter().rev().zip(right.iter().rev()).take(1);
    let ordered = from_first.chain(from_last).filter_map(|(left, right)| shift_between(left, right));
    let near_zero = errors(left, right, 0).filter(|error| error.abs() < UNRELATED_NS).take(FIRST_ENDS);
    (named.map(|shift| (shift, SAME_NAME_BONUS)))
        .chain(ordered.map(|shift| (shift, SAME_ORDER_BONUS)))
        .chain(near_zero.map(|shift| (shift, SAME_CLOCK_BONUS)))
        .collect()
}

fn searched_shifts(left: &[End], right: &[End]) -> Vec<(Ns, f64)> {
    let early = (left.iter().take(FIRST_ENDS).cartesian_product(right.iter().take(NEARBY_ENDS)))
        .chain(left.iter().take(NEARBY_ENDS).cartesian_product(right.iter().take(FIRST_ENDS)));
    let around_middle = right.iter().skip(right.len().saturating_sub(MIDDLE_ENDS) / 2).take(MIDDLE_ENDS);
    let middle = left.get(left.len() / 2).into_iter().cartesian_product(around_middle);
    early.chain(middle).filter_map(|(left, right)| Some((shift_between(left, right)?, 0.0))).collect()
}

/// For a sample of `left`, the distance to the nearest end of its kind in `right`, up to that of unrelated ends.
fn errors<'a>(left: &'a [End], right: &'a [End], shift: Ns) -> impl Iterator<Item = Ns> + 'a {
    let limit = unrelated(left);
    // An even stride could pass over the same collectives of every step, which may be those that tell shifts apart.
    let place = move |index: usize| match left.len() > SAMPLE {
        true => ((index as f64 * GOLDEN_SECTION).fract() * left.len() as f64) as usize,
        false => index,
    };
    (0..left.len().min(SAMPLE)).map(move |index| &left[place(index)]).map(move |end| {
        let expected = end.at + shift;
        let next = right.partition_point(|other| other.at < expected);
        let around = right[next.saturating_sub(2)..].iter().take(4).filter(|other| other.kind == end.kind);
        let nearest = around.map(|other| other.at - expected).min_by_key(|error| error.abs());
        nearest.unwrap_or(limit).clamp(-limit, limit)
    })
}

/// On a logarithmic scale, so that exact coincidences count for more than near ones.
fn misfit(left: &[End], right: &[End], shift: Ns) -> f64 {
    let misfits = errors(left, right, shift).map(|error| (error.abs() as f64 / COINCIDENT_NS).ln_1p());
    mean(misfits).unwrap_or(f64::INFINITY)
}
