//! The overview and the findings as a link, cut down until it fits.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::first_links::FirstLink;
use crate::analysis::stats::median;
use crate::export::link;
use crate::export::markdown::markdown;
use crate::model::{Lang, Notice, Report, Status, Text};
use crate::session::views::{Overview, RankTime};
use crate::{Session, text};

/// A whole address stays below this, which chat programs and proxies pass.
pub const MAX_LINK_CHARACTERS: usize = 8_000;
const MAX_STEPS: usize = 1 << 20;
/// A finding that names more ranks than this does not single any out.
const MAX_BLAMED_RANKS: usize = 8;

/// What a link shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Linked {
    pub overview: Overview,
    pub report: Report,
    /// In place of the steps' numbers, which nothing in a link can select.
    steps: usize,
    left_out: LeftOut,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct LeftOut {
    notices: usize,
    check_reasons: bool,
    checks: bool,
    advice: usize,
    findings: usize,
}

/// The cuts, least missed first. Each is repeated while it still removes something and the link is still too long.
const CUTS: &[fn(&mut Linked)] = &[
    |linked| linked.keep_notices(usize::MAX),
    |linked| linked.halve_ranks(16),
    |linked| linked.drop_reasons(Status::Skipped),
    |linked| linked.drop_reasons(Status::Passed),
    |linked| linked.halve_ranks(8),
    |linked| linked.keep_notices(linked.report.notices.len().saturating_sub(1).max(2)),
    Linked::drop_checks,
    Linked::drop_last_advice,
    |linked| linked.drop_last_findings(1),
    |linked| linked.keep_notices(0),
    |linked| linked.report.checks.clear(),
    |linked| linked.drop_last_findings(0),
    |linked| (linked.report.budget, linked.report.verdict) = Default::default(),
    |linked| linked.overview = Overview { ranks: linked.overview.ranks, ..Overview::default() },
];

impl Session {
    /// The text for a link's fragment, without identifiers, in at most `room` characters.
    pub fn link(&self, room: usize) -> String {
        let shared = self.as_shared();
        let mut linked = Linked { overview: shared.overview(None), report: shared.report, ..Linked::default() };
        linked.steps = std::mem::take(&mut linked.overview.steps).len();
        // These lead into the data, which a link does not have.
        for finding in &mut linked.report.findings {
            (finding.evidence, finding.focus) = (String::new(), None);
        }
        linked.fit(room)
    }
}

impl Linked {
    /// Opens the text that [`Session::link`] made. If anything was left out, a notice says so.
    pub fn open(link: &str) -> Result<Linked, Text> {
        let mut linked: Linked = link::decode(link)?;
        linked.overview.steps = (0..linked.steps.min(MAX_STEPS) as i32).collect();
        link::decode::<FirstLink>(link)?.complete(&mut linked);
        linked.report.notices.extend(linked.shortening());
        Ok(linked)
    }

    /// The findings as Markdown.
    pub fn markdown(&self, lang: Lang) -> String {
        markdown(&self.report, lang)
    }

    fn fit(mut self, room: usize) -> String {
        let mut cuts = CUTS.iter().peekable();
        loop {
            let text = link::encode(&self);
            if cuts.peek().is_none() || text.as_ref().is_some_and(|text| text.len() <= room) {
                return text.unwrap_or_default();
            }
            let before = self.clone();
            while let Some(cut) = cuts.peek() {
                cut(&mut self);
                if self != before {
                    break;
                }
                cuts.next();
            }
        }
    }

    /// One notice of each kind, and at most `most`.
    fn keep_notices(&mut self, most: usize) {
        let all = std::mem::take(&mut self.report.notices);
        self.report.notices = all.iter().unique_by(|notice| &notice.kind).take(most).cloned().collect();
        self.left_out.notices += all.len() - self.report.notices.len();
    }

    /// Keeps the ranks that findings single out, a typical one to compare with, and those furthest from the typical.
    fn halve_ranks(&mut self, least: usize) {
        let times = &mut self.overview.times;
        let blamed = self.report.findings.iter().filter(|finding| finding.ranks.len() <= MAX_BLAMED_RANKS);
        let blamed: BTreeSet<u32> = blamed.flat_map(|finding| finding.ranks.iter().copied()).collect();
        let distances = distances_from_typical(times);
        let typical = distances.iter().min_by(|left, right| left.1.total_cmp(right.1)).map(|(&rank, _)| rank);
        let priority = |time: &RankTime| {
            (blamed.contains(&time.rank), Some(time.rank) == typical, distances.get(&time.rank).copied())
        };
        times.sort_by(|left, right| priority(right).partial_cmp(&priority(left)).unwrap_or(std::cmp::Ordering::Equal));
        times.truncate((times.len() / 2).max(least));
        times.sort_by_key(|time| time.rank);
    }

    fn drop_reasons(&mut self, status: Status) {
        for check in self.report.checks.iter_mut().filter(|check| check.status == status) {
            check.reason = Text::default();
            self.left_out.check_reasons = true;
        }
    }

    /// Their names and outcomes stay.
    fn drop_checks(&mut self) {
        for check in &mut self.report.checks {
            (check.reason, check.figures) = Default::default();
            self.left_out.checks = true;
        }
    }

    /// From the cheapest findings up. The first keeps its advice for as long as it stays.
    fn drop_last_advice(&mut self) {
        let advised = self.report.findings.iter().rposition(|finding| finding.advice != Text::default());
        let advised = advised.map_or(0, |last| last + 1);
        for finding in self.report.findings.iter_mut().take(advised).skip(fewer(advised).max(1)) {
            finding.advice = Text::default();
            self.left_out.advice += 1;
        }
    }

    fn drop_last_findings(&mut self, min: usize) {
        let count = self.report.findings.len();
        let kept = fewer(count).max(min.min(count));
        self.report.findings.truncate(kept);
        for line in &mut self.report.budget {
            line.finding = line.finding.filter(|&place| place < kept);
        }
        self.left_out.findings += count - kept;
        self.left_out.advice = self.left_out.advice.min(kept.saturating_sub(1));
    }

    fn shortening(&self) -> Option<Notice> {
        let LeftOut { notices, check_reasons, checks, advice, findings } = self.left_out;
        let kept = self.overview.times.len();
        let parts = [
            (findings > 0, text!("the {findings} cheapest findings", "收益最小的 {findings} 条诊断")),
            (advice > 0, text!("the advice of the last {advice} findings", "最后 {advice} 条诊断的建议")),
            (
                kept < self.overview.ranks as usize,
                text!(
                    "all but {kept} ranks (the outliers and a typical one)",
                    "除 {kept} 个离群或典型 Rank 之外的 Rank"
                ),
            ),
            (checks, text!("the checks' figures and explanations", "检查项的数值和说明")),
            (check_reasons && !checks, text!("explanations of checks without a finding", "未发现问题的检查项的说明")),
            (notices > 0, text!("{notices} notices", "{notices} 条提示")),
        ];
        let parts: Vec<Text> = parts.into_iter().filter_map(|(applies, part)| applies.then_some(part)).collect();
        let list = Text {
            en: parts.iter().map(|part| &part.en).join("; "),
            zh: parts.iter().map(|part| &part.zh).join("；"),
        };
        let message = text!(
            "To stay short, this link leaves out {list}. A bundle has everything.",
            "为控制长度，此链接省略了{list}。完整内容请使用数据包。",
            list = list
        );
        (!parts.is_empty()).then(|| Notice::new("shortened-link", message))
    }
}

/// One less of a few, a quarter less of many.
fn fewer(count: usize) -> usize {
    const FEW: usize = 16;
    if count <= FEW { count.saturating_sub(1) } else { count * 3 / 4 }
}

/// For each rank with a step, how far its split lies from the median of its pipeline stage.
fn distances_from_typical(times: &[RankTime]) -> BTreeMap<u32, f64> {
    let split = |time: &RankTime| [time.compute_us, time.exposed_comm_us, time.free_us];
    let stages = times.iter().filter(|time| time.step_us.is_some()).into_group_map_by(|time| time.stage);
    let mut distances = BTreeMap::new();
    for peers in stages.into_values() {
        let typical = [0, 1, 2].map(|part| median(peers.iter().map(|time| split(time)[part])).unwrap_or(0.0));
        let distance = |time| split(time).iter().zip(typical).map(|(own, typical)| (own - typical).abs()).sum();
        distances.extend(peers.iter().map(|time| (time.rank, distance(time))));
    }
    distances
}
