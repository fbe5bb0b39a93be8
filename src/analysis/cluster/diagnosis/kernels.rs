//! Why some ranks compute for longer than others: the same kernels running slower, or more work.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::Rank;

/// More ranks on a side add time and no accuracy.
const MAX_COMPARED: usize = 8;
/// A type is named if it adds this share of what the worst one adds.
const MIN_NAMED: f64 = 0.05;
/// A tensor dimension explains a difference if the other side has at most this share of the time with it, and it
/// covers at least that share of the difference.
const MAX_SHARED: f64 = 0.25;
const MIN_EXPLAINED: f64 = 0.5;
/// Of dimensions that explain nearly as much as the best, the largest says most.
const NEARLY: f64 = 0.9;

/// The extra compute time of some ranks over others, in nanoseconds per step.
#[derive(Clone, Debug, Default)]
pub struct KernelDifference {
    /// By type, largest first: the same shapes taking longer.
    pub slower: Vec<(String, f64)>,
    /// By type, largest first: more runs or other shapes.
    pub more: Vec<(String, f64)>,
    pub slower_ns: f64,
    pub more_ns: f64,
    /// A tensor dimension that marks the extra work, such as the vocabulary size, and the time that it explains.
    pub dimension: Option<(u64, f64)>,
    /// Without shapes, larger inputs look like slower kernels.
    pub knows_shapes: bool,
}

/// Runs and time per step, by type, input shapes and output shapes.
type Totals<'a> = BTreeMap<[&'a str; 3], (f64, f64)>;

fn totals<'a>(ranks: impl Iterator<Item = &'a Rank>) -> Option<Totals<'a>> {
    let ranks = ranks.filter(|rank| !rank.digest.work.kernels.is_empty()).take(MAX_COMPARED).collect_vec();
    let mut totals = Totals::new();
    for rank in &ranks {
        let weight = 1.0
            / (rank.digest.work.totalled_steps.map_or(rank.digest.work.windows.len(), |steps| steps as usize).max(1)
                * ranks.len()) as f64;
        for kernel in rank.digest.work.kernels.iter() {
            let key = [kernel.kind, kernel.input_shapes, kernel.output_shapes].map(|sym| &rank.strings[sym]);
            let (runs, time) = totals.entry(key).or_default();
            *runs += weight * f64::from(kernel.runs);
            *time += weight * kernel.total_ns as f64;
        }
    }
    (!totals.is_empty()).then_some(totals)
}

/// `None` unless both sides have a kernel table.
pub(super) fn compare(all: &[Rank], ours: &[usize], theirs: &[usize]) -> Option<KernelDifference> {
    let side = |indices: &[usize]| totals(indices.iter().map(|&index| &all[index]));
    let (ours, theirs) = (side(ours)?, side(theirs)?);
    let (mut slower, mut more) = (BTreeMap::<&str, f64>::new(), BTreeMap::<&str, f64>::new());
    for key in ours.keys().merge(theirs.keys()).dedup() {
        let [(our_runs, our_time), (their_runs, their_time)] =
            [&ours, &theirs].map(|side| side.get(key).copied().unwrap_or_default());
        let shared = our_runs > 0.0 && their_runs > 0.0;
        let by_speed = if shared { our_time - our_runs * their_time / their_runs } else { 0.0 };
        *slower.entry(key[0]).or_default() += by_speed;
        *more.entry(key[0]).or_default() += our_time - their_time - by_speed;
    }
    let (slower_ns, more_ns) = (slower.values().sum(), more.values().sum());
    Some(KernelDifference {
        slower: largest_first(slower),
        more: largest_first(more),
        slower_ns,
        more_ns,
        dimension: telling_dimension(&ours, &theirs, slower_ns + more_ns),
        knows_shapes: ours.keys().any(|key| !key[1].is_empty()),
    })
}

fn largest_first(by_type: BTreeMap<&str, f64>) -> Vec<(String, f64)> {
    let least = MIN_NAMED * by_type.values().copied().fold(0.0, f64::max);
    let extra = by_type.into_iter().filter(|&(_, ns)| ns > least).map(|(kind, ns)| (kind.to_owned(), ns));
    extra.sorted_by(|left, right| right.1.total_cmp(&left.1)).collect()
}

fn time_by_dimension(totals: &Totals) -> BTreeMap<u64, f64> {
    let mut times = BTreeMap::new();
    for (key, &(_, time)) in totals {
        let numbers = key[1..].iter().flat_map(|shapes| shapes.split(|letter: char| !letter.is_ascii_digit()));
        for dimension in numbers.filter_map(|number| number.parse().ok()).unique() {
            *times.entry(dimension).or_default() += time;
        }
    }
    times
}

fn telling_dimension(ours: &Totals, theirs: &Totals, difference: f64) -> Option<(u64, f64)> {
    let theirs = time_by_dimension(theirs);
    let telling = time_by_dimension(ours).into_iter().filter_map(|(dimension, time)| {
        let shared = theirs.get(&dimension).copied().unwrap_or(0.0);
        let explained = time - shared;
        // A dimension that explains far more than the difference merely replaces another.
        let fits = (MIN_EXPLAINED * difference..=difference / MIN_EXPLAINED).contains(&explained);
        (shared <= MAX_SHARED * time && fits).then_some((dimension, explained))
    });
    let telling = telling.collect_vec();
    let best = telling.iter().map(|&(_, explained)| explained).fold(0.0, f64::max);
    telling.into_iter().rfind(|&(_, explained)| explained >= NEARLY * best)
}
