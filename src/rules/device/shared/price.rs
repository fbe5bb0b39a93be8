//! From each rank's lost time to one cost per step for the job.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::analysis::{Job, stats};
use crate::model::{
    Check, Finding, IdleCause, Line, Rank, Status, Text, WaitCause, figures, format_duration, format_percent,
    ranks_text,
};
use crate::rules::Outcome;
use crate::rules::advice::{self, Action};
use crate::text;

/// The share of the step from which a loss is a finding.
pub const MIN_SHARE: f64 = 0.01;
/// The same for losses of which every job has a little.
pub const MIN_COMMON_SHARE: f64 = 0.03;
/// Ranks that lose at least this share of the most that any loses set the job's pace.
const PACE_SETTING_SHARE: f64 = 0.5;

/// Time that ranks lose to one cause.
pub struct Loss<'a> {
    pub job: &'a Job,
    /// The rank that loses the most.
    pub worst: &'a Rank,
    /// The saving per step.
    pub ns: f64,
    /// Each rank that has the data, with what it loses per step. Slow ranks are apart, as their loss is billed already.
    ranks: Vec<(&'a Rank, f64)>,
    slow_ranks: Vec<(&'a Rank, f64)>,
    min_share: f64,
    /// Whether the loss includes waiting for ranks that lose it in other steps.
    with_waiting: bool,
    is_priced: bool,
}

/// `measure` gives a rank's loss over all its steps in nanoseconds, or `None` if it lacks the data.
pub fn weigh<'a>(job: &'a Job, measure: impl Fn(&Rank) -> Option<f64>) -> Option<Loss<'a>> {
    let blamed = [job.cluster.blamed_ranks(), job.cluster.stalled_ranks()].concat();
    let per_step = |rank: &'a Rank| Some((rank, stats::ratio(measure(rank)?, rank.steps.len() as f64)?));
    let measured = job.ranks.iter().filter_map(per_step);
    let (slow_ranks, ranks): (Vec<_>, Vec<_>) = measured.partition(|(rank, _)| blamed.contains(&rank.id));
    let most = ranks.iter().rev().max_by(|left, right| left.1.total_cmp(&right.1)).copied();
    let (worst, most) = most.or(slow_ranks.first().map(|&(rank, _)| (rank, 0.0)))?;
    let pace_setting = ranks.iter().map(|&(_, ns)| ns).filter(|&ns| ns >= most * PACE_SETTING_SHARE);
    let ns = stats::mean(pace_setting).unwrap_or(0.0);
    Some(Loss { job, worst, ns, ranks, slow_ranks, min_share: MIN_SHARE, with_waiting: false, is_priced: true })
}

impl Loss<'_> {
    /// For a loss of which every job has a little.
    pub fn common(self) -> Self {
        Loss { min_share: MIN_COMMON_SHARE, ..self }
    }

    /// For time that is at stake, where nobody can say how much of it a fix would save.
    pub fn unpriced(self) -> Self {
        Loss { is_priced: false, ..self }
    }

    /// For stalls that strike ranks in different steps: each step waits for the rank that stalls longest in it.
    pub fn in_turns(self, cause: IdleCause) -> Self {
        let mut longest: BTreeMap<Option<i32>, f64> = BTreeMap::new();
        // Ranks without collectives do not wait for each other.
        for (rank, _) in self.ranks.iter().filter(|(rank, _)| !rank.collectives.is_empty()) {
            let rows = rank.digest.device.all_idle().filter(|row| row.cause == cause);
            let stalls = rows.map(|row| (row.step, row.idle_ns as f64)).into_grouping_map().sum();
            for (step, stall) in stalls.into_iter().chain(rank.steps.step.iter().map(|&step| (step, 0.0))) {
                let longest = longest.entry(step).or_default();
                *longest = longest.max(stall);
            }
        }
        let in_turns = stats::mean(longest.into_values()).unwrap_or(0.0);
        Loss { ns: self.ns.max(in_turns), with_waiting: in_turns > self.ns, ..self }
    }

    /// Those of the actions that this job can take.
    pub fn advise(&self, wanted: &[Action]) -> Text {
        advice::actions(self.job, wanted)
    }

    /// The saving per step, for a title.
    pub fn time(&self) -> String {
        format_duration(self.ns)
    }

    /// The ranks that lose enough to act on, ascending.
    pub fn affected(&self) -> Vec<u32> {
        let most = self.ranks.iter().map(|&(_, ns)| ns).fold(0.0, f64::max);
        let least = (most * PACE_SETTING_SHARE).min(self.job.step_ns.unwrap_or(0.0) * MIN_SHARE);
        let all = self.ranks.iter().chain(&self.slow_ranks);
        all.filter(|&&(_, ns)| ns > 0.0 && ns >= least).map(|(rank, _)| rank.id).sorted().collect()
    }

    /// Fires with the finding that `describe` makes, or passes with the figure.
    pub fn conclude(&self, describe: impl FnOnce(&Self) -> Finding) -> Outcome {
        let Some(step_ns) = self.job.step_ns else { return Outcome::priced(self.job, self.ns, Finding::default()) };
        let share = self.ns / step_ns;
        if share >= self.min_share {
            let mut finding = Finding { ranks: self.affected(), ..describe(self) };
            finding.lines.extend(self.with_waiting.then_some(Line::Waiting(WaitCause::Other)));
            finding.figures.insert("step_ratio".into(), share.min(1.0));
            finding.advice = self.unmeasured().into_iter().fold(finding.advice, Text::then);
            let outcome = if self.is_priced { Outcome::priced } else { Outcome::unpriced };
            return outcome(self.job, self.ns, finding);
        }
        let slow = self.slow_ranks.iter().filter(|(_, ns)| ns / step_ns >= MIN_COMMON_SHARE).collect_vec();
        let Some(slow_ns) = stats::mean(slow.iter().map(|(_, ns)| *ns)) else {
            let percent = format_percent(share);
            let reason = text!("Costs {percent} of the step.", "占 step 耗时的 {percent}。");
            return Outcome::passed(reason, figures([("cost_us", self.ns / 1e3), ("step_ratio", share)]));
        };
        let (time, slow) = (format_duration(slow_ns), slow.iter().map(|(rank, _)| rank.id).collect_vec());
        let is_steady = self.job.cluster.blamed_ranks().iter().any(|rank| slow.contains(rank));
        let rule = if is_steady { "slow-rank" } else { "rare-stall" };
        let check = Check {
            status: Status::Fired,
            figures: figures([("cost_us", slow_ns / 1e3)]),
            reason: text!(
                "Costs {time} a step on {who} alone, which is part of the {rule} finding.",
                "仅在 {who} 上每个 step 耗时 {time}，已计入 {rule} 的结论。",
                who = ranks_text(&slow)
            ),
            explained_by: Some(rule.into()),
            ..Check::default()
        };
        Outcome { check, ..Outcome::default() }
    }

    /// Keeps a finding on some ranks from reading as a clean bill for the others.
    fn unmeasured(&self) -> Option<Text> {
        let measured = self.ranks.iter().chain(&self.slow_ranks).map(|(rank, _)| rank.id).sorted().collect_vec();
        let others = self.job.ranks.iter().map(|rank| rank.id).filter(|id| measured.binary_search(id).is_err());
        let others = others.collect_vec();
        (!others.is_empty()).then(|| {
            text!(
                "The data to check this is missing for {who}.",
                "{who} 缺少此项检查所需的数据。",
                who = ranks_text(&others)
            )
        })
    }
}

/// Concludes `loss`, or skips with `missing` where no rank had the data.
pub fn judge(loss: Option<Loss>, missing: fn() -> Text, describe: impl FnOnce(&Loss) -> Finding) -> Outcome {
    loss.map_or_else(|| Outcome::skipped(missing()), |loss| loss.conclude(describe))
}
