//! Tables that are not columns in the model, but built from the ranks' metadata and the report.

use itertools::Itertools;

use super::catalogue::{Read, Table};
use crate::model::{Cell, Column, Figures, Kind, Rank, Report};

/// A [`Table`] over `$items`, with each column's name, type, meaning and value on one line.
macro_rules! built {
    ($name:literal, $doc:literal, $read:ident, |$holder:ident: $holder_type:ty| for $item:ident in $items:expr;
     $($column:literal $kind:ident $column_doc:literal => $value:expr,)+) => {
        Table {
            name: $name,
            doc: $doc,
            columns: &[$(Column { name: $column, kind: Kind::$kind, doc: $column_doc, is_interned: false }),+],
            read: Read::$read(|$holder: $holder_type| $items.into_iter().map(|$item| vec![$($value),+]).collect()),
        }
    };
}

pub(super) const RANKS: Table = built! {
    "ranks", "One device of one process.", BuiltPerRank, |rank: &Rank| for meta in [&rank.meta];
    "device" Int "The device's number on its host." => int(meta.device),
    "host" Text "The host's name or id." => optional(&meta.host),
    "chip" Text "Such as `Ascend910B`." => optional(&meta.chip.name),
    "stage" Int "The pipeline stage." => int(meta.stage),
    "folder" Text "The capture's folder within what was opened." => text(&meta.folder),
};

pub(super) const COMM_GROUPS: Table = built! {
    "comm_groups", "One member of a communication group.", BuiltPerRank, |rank: &Rank| for group in &rank.joined.memberships;
    "group_id" Text "The group's hash; only its last three digits where the capture has no more." => text(&group.id.to_string()),
    "role" Text "What the group is for: `dp`, `tp`, `pp`…" => optional(&group.role),
    "position" Int "This rank's position in the group." => int(group.position),
    "size" Int "The number of members, captured or not." => int(group.size),
    "name" Text "The name that the id is the hash of." => optional(&group.name),
    "complete" Bool "Whether all members were captured." => Cell::Bool(group.complete),
    "role_inferred" Bool "Whether the role was inferred rather than recorded." => Cell::Bool(group.role_inferred),
};

pub(super) const BUDGET: Table = built! {
    "budget", "One line of a rank's mean step of one kind. The lines add up to that step, from start to start.",
    BuiltPerRank, |rank: &Rank| for row in &rank.joined.budget;
    "kind" Text "The kind of step, as in `steps`." => text(row.kind.map_or("", |kind| kind.word())),
    "part" Text "`compute`, `transfer`, `waiting`, `communication`, `idle` or `unrecorded`." => text(row.line.part().word()),
    "line" Text "The category of kernel, the parallel dimension or the cause." => text(row.line.name()),
    "time_us" Float "The time per step." => Cell::Float(row.time_ns / 1e3),
};

pub(super) const FINDINGS: Table = built! {
    "findings", "One finding of the report.", BuiltFromReport, |report: &Report| for finding in &report.findings;
    "rule" Text "The rule that found it." => text(&finding.rule),
    "variant" Text "Which of the rule's cases it is." => optional(&finding.variant),
    "severity" Text "`high`, `medium` or `low`." => text(finding.severity.word()),
    "cost_us" Float "The estimated saving per step." => finding.cost_us.map_or(Cell::Null, Cell::Float),
    "ranks" Text "The ranks to act on, split by commas." => text(&finding.ranks.iter().join(",")),
    "figures" Text "The numbers behind it, as JSON." => json(&finding.figures),
    "title" Text "What was found." => text(&finding.title.en),
    "advice" Text "What to change." => text(&finding.advice.en),
    "evidence" Text "A query for the rows behind it." => text(&finding.evidence),
    "title_zh" Text "The title in Chinese." => text(&finding.title.zh),
    "advice_zh" Text "The advice in Chinese." => text(&finding.advice.zh),
    "time_us" Float "The time at stake per step." => finding.time_us.map_or(Cell::Null, Cell::Float),
    "confirmed" Bool "False where the capture only suggests the cause." => Cell::Bool(finding.confirmed),
};

pub(super) const CHECKS: Table = built! {
    "checks", "The result of one rule.", BuiltFromReport, |report: &Report| for check in &report.checks;
    "rule" Text "The rule." => text(&check.rule),
    "status" Text "`fired`, `passed` or `skipped`." => text(check.status.word()),
    "variant" Text "Which of the rule's cases applied." => optional(&check.variant),
    "figures" Text "What was measured, as JSON." => json(&check.figures),
    "reason" Text "Why it ended so." => text(&check.reason.en),
    "reason_zh" Text "The reason in Chinese." => text(&check.reason.zh),
    "explained_by" Text "For a fired check without a finding, the rule whose finding claims the same time." => optional(&check.explained_by),
};

pub(super) const NOTICES: Table = built! {
    "notices", "One kind of damage or gap in the input.", BuiltFromReport,
    |report: &Report| for notice in &report.notices;
    "rank" Int "The rank, if it is about one." => int(notice.rank),
    "kind" Text "Such as `truncated-file`." => text(&notice.kind),
    "file" Text "The file, if it is about one." => optional(&notice.file),
    "count" Int "How many records, rows or ranks it is about." => int(i64::try_from(notice.count).ok()),
    "message" Text "What happened." => text(&notice.message.en),
    "message_zh" Text "The message in Chinese." => text(&notice.message.zh),
};

fn int(value: Option<impl Into<i64>>) -> Cell<'static> {
    value.map_or(Cell::Null, |value| Cell::Int(value.into()))
}

fn text(value: &str) -> Cell<'static> {
    if value.is_empty() { Cell::Null } else { Cell::Text(value.to_owned().into()) }
}

fn optional(value: &Option<String>) -> Cell<'static> {
    value.as_deref().map_or(Cell::Null, text)
}

fn json(figures: &Figures) -> Cell<'static> {
    optional(&serde_json::to_string(figures).ok())
}
