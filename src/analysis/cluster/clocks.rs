//! Clock offsets between ranks. The members of a collective leave it together, so the offset is the shift that makes
//! the most ends coincide. Names and step numbers only suggest shifts to try.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::components::Components;
use super::groups::JobGroup;
use super::ops::{Form, OpRef, Ops, Series};
use super::pairing::partners;
use crate::analysis::stats::median;
use crate::model::{Ns, Rank};

/// How many ends a shift is tried on.
const SAMPLE: usize = 48;
/// Ends this close are as good as equal, and those further apart than `UNRELATED_NS` do not belong together.
const COINCIDENT_NS: f64 = 10e3;
const UNRELATED_NS: Ns = 1_000_000;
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

pub(super) struct Alignment {
    /// By rank: how far its clock is ahead of that of the lowest rank in its component.
    pub offsets: Vec<Ns>,
    /// The ranks whose clocks can be compared.
    pub components: Components,
}

impl Alignment {
    /// An exchange's start and end on the common clock.
    pub fn span(&self, ops: &Ops, at: OpRef) -> (Ns, Ns) {
        (ops[at].start - self.offsets[at.rank], ops[at].end - self.offsets[at.rank])
    }

    fn link(&mut self, ranks: &[Rank], ops: &Ops, left: &Series, right: &Series) {
        let (left_set, right_set) = (self.components.of(left.rank), self.components.of(right.rank));
        if left_set == right_set {
            return;
        }
        let Some(ahead) = right_ahead(&ends(ranks, ops, left), &ends(ranks, ops, right)) else { return };
        let shift = self.offsets[left.rank] + ahead - self.offsets[right.rank];
        let (moved, shift) = if left_set < right_set { (right.rank, shift) } else { (left.rank, -shift) };
        self.components.members(moved).iter().for_each(|&rank| self.offsets[rank] += shift);
        self.components.join(left.rank, right.rank);
    }

    /// Links the members of each channel, starting with the channels that have the most to go by.
    fn link_channels(&mut self, ranks: &[Rank], ops: &Ops, wanted: Form) {
        let channels = ops.series(|_, op| (op.form == wanted).then_some(op.group));
        let fewest = |members: &Vec<Series>| members.iter().map(|series| series.ops.len()).min();
        for members in channels.into_values().sorted_by_key(|members| Reverse(fewest(members))) {
            if let Some(fullest) = members.iter().min_by_key(|series| Reverse(series.ops.len())) {
                members.iter().for_each(|member| self.link(ranks, ops, fullest, member));
            }
        }
    }
}

pub(super) fn align(ranks: &[Rank], groups: &[JobGroup], ops: &Ops) -> Alignment {
    let mut alignment = Alignment { offsets: vec![0; ranks.len()], components: Components::new(ranks.len()) };
    alignment.link_channels(ranks, ops, Form::Symmetric);
    for (group, members) in ops.series(|_, op| op.group.filter(|_| op.form.is_point_to_point())) {
        for (left, right) in partners(ranks, ops, &groups[group], &members) {
            alignment.link(ranks, ops, &members[left], &members[right]);
        }
    }
    alignment.link_channels(ranks, ops, Form::Rooted);
    alignment.link_channels(ranks, ops, Form::Fused);
    alignment
}

struct End<'a> {
    at: Ns,
    /// `None` for a send or receive, whose partner has another type.
    kind: Option<usize>,
    name: &'a str,
}

fn ends<'a>(ranks: &'a [Rank], ops: &Ops, series: &Series) -> Vec<End<'a>> {
    let rank = &ranks[series.rank];
    let ends = series.refs().map(|at| ops[at]).map(|op| End {
        at: op.end,
        kind: (!op.form.is_point_to_point()).then_some(op.kind),
        name: op.row.map_or("", |row| &rank.strings[rank.collectives.name[row]]),
    });
    ends.sorted_by_key(|end| end.at).collect()
}

/// How far the clock of `right` is ahead of that of `left`.
fn right_ahead(left: &[End], right: &[End]) -> Option<Ns> {
    if left.len() > right.len() {
        return right_ahead(right, left).map(|ahead| -ahead);
    }
    let best_of = |shifts: Vec<(Ns, f64)>| {
        let scored = shifts.into_iter().map(|(shift, bonus)| {
            let same_clock = if shift.abs() < UNRELATED_NS { SAME_CLOCK_BONUS } else { 0.0 };
            let misfit = misfit(left, right, shift);
            (misfit - bonus.max(same_clock), misfit, shift)
        });
        scored.min_by(|one, other| one.0.total_cmp(&other.0))
    };
    let mut best = best_of(likely_shifts(left, right));
    if best.is_none_or(|(_, misfit, _)| misfit > GOOD_MISFIT) {
        let found = best_of(searched_shifts(left, right));
        best = best.into_iter().chain(found).min_by(|one, other| one.0.total_cmp(&other.0));
    }
    let (.., shift) = best?;
    let related = errors(left, right, shift).filter(|error| error.abs() < UNRELATED_NS);
    Some(shift + median(related.map(|error| error as f64)).unwrap_or(0.0) as Ns)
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

/// For a sample of `left`, the distance to the nearest end of its kind in `right`, up to `UNRELATED_NS`.
fn errors<'a>(left: &'a [End], right: &'a [End], shift: Ns) -> impl Iterator<Item = Ns> + 'a {
    left.iter().step_by(left.len().div_ceil(SAMPLE).max(1)).map(move |end| {
        let expected = end.at + shift;
        let next = right.partition_point(|other| other.at < expected);
        let around = right[next.saturating_sub(2)..].iter().take(4).filter(|other| other.kind == end.kind);
        let nearest = around.map(|other| other.at - expected).min_by_key(|error| error.abs());
        nearest.unwrap_or(UNRELATED_NS).clamp(-UNRELATED_NS, UNRELATED_NS)
    })
}

/// On a logarithmic scale, so that exact coincidences count for more than near ones.
fn misfit(left: &[End], right: &[End], shift: Ns) -> f64 {
    let misfits = errors(left, right, shift).map(|error| (error.abs() as f64 / COINCIDENT_NS).ln_1p());
    crate::analysis::stats::mean(misfits).unwrap_or(f64::INFINITY)
}
