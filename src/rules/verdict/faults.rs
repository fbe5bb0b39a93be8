//! What the verdict says of ranks and links that hold the others up.

use super::{duration, main_line, nature};
use crate::model::*;
use crate::rules::Nature;
use crate::text;

const MAX_NAMED: usize = 3;

pub(super) fn is_fault(finding: &Finding) -> bool {
    nature(finding) == Some(Nature::Fault)
}

/// Faults, and those causes of waiting that are as easily taken for a slow card.
pub(super) fn holds_others_up(finding: &Finding) -> bool {
    is_fault(finding) || ["expert-imbalance", "host-jitter", "load-imbalance"].contains(&finding.rule.as_str())
}

/// Such a finding as a clause.
pub(super) fn clause(report: &Report, finding: &Finding) -> Text {
    let (who, is) = (ranks_text(&finding.ranks), if finding.ranks.len() == 1 { "is" } else { "are" });
    let more_work = finding.figures.get("more_work_us") > finding.figures.get("slower_kernels_us");
    let starts_late =
        main_line(report, finding, |line| line.part() == StepPart::Idle) == Some(Line::Idle(IdleCause::Queued));
    let clause = match (finding.rule.as_str(), finding.variant.as_deref()) {
        ("slow-rank", Some("host")) if starts_late => {
            text!("launched kernels start late on {who}", "{who} 上已下发的算子迟迟不执行", who = who)
        }
        ("slow-rank", Some("host")) => text!("{who} {is} held up by the host", "{who} 的 Host 侧慢", who = who),
        ("slow-rank", Some("kernels")) if more_work => {
            text!("{who} {is} given more work", "{who} 的计算量更大", who = who)
        }
        ("slow-rank", Some("kernels")) => text!("kernels run slower on {who}", "{who} 的算子执行慢", who = who),
        ("slow-rank", _) => text!("{who} {is} slow", "{who} 是慢卡", who = who),
        ("rare-stall", _) => text!("{who} stalled in some steps", "{who} 在个别 step 中卡顿", who = who),
        ("slow-link", _) => text!("a link of {who} is slow", "{who} 有慢链路", who = who),
        ("collective-stall", _) => text!("a transfer stalled on {who}", "{who} 上有传输卡顿", who = who),
        ("rdma-retransmission", _) => text!("RDMA stalls on {who}", "{who} 的 RDMA 传输停顿", who = who),
        ("collective-retry", _) => text!("{who} had to repeat collectives", "{who} 的通信算子发生了重执行", who = who),
        ("collective-relay", _) => text!("a port of {who} is down", "{who} 有网口不可用", who = who),
        ("clock-drop", _) => text!("the clock drops on {who}", "{who} 发生了降频", who = who),
        ("expert-imbalance", _) if finding.ranks.is_empty() => {
            text!("some experts get more tokens than others", "各专家的 token 数不均")
        }
        ("expert-imbalance", _) => {
            text!("the experts of {who} get more tokens", "{who} 上的专家分到的 token 更多", who = who)
        }
        ("host-jitter", _) => text!("a host is late, another one each time", "总有一个 Host 迟到，且每次不是同一个"),
        ("load-imbalance", _) => text!("the load is uneven among the ranks", "各 Rank 负载不均"),
        _ => finding.title.clone().in_sentence(),
    };
    if finding.confirmed {
        clause
    } else {
        text!("{clause} (not confirmed)", "{clause}（未确认）", clause = clause)
    }
}

/// The sentence on those other than `lead`, or on what is known of there being none.
pub(super) fn sentence(report: &Report, lead: Option<&Finding>) -> Text {
    let others = report.findings.iter().filter(|&finding| holds_others_up(finding) && Some(finding) != lead);
    let clauses = others.take(MAX_NAMED).map(|finding| match finding.cost_us.map(duration) {
        Some(cost) => text!("{what}, which costs {cost}", "{what}，损失 {cost}", what = clause(report, finding)),
        None => clause(report, finding),
    });
    if let Some(clauses) = clauses.reduce(|all, one| text!("{all}; {one}", "{all}；{one}", all = all, one = one)) {
        return text!("Also, {clauses}.", "此外，{clauses}。", clauses = clauses);
    }
    let passed = |rule: &str| report.checks.iter().any(|check| check.rule == rule && check.status == Status::Passed);
    let is_partial = report.notices.iter().any(|it| ["missing-ranks", "incomplete-table"].contains(&it.kind.as_str()));
    match (passed("slow-rank"), passed("slow-link")) {
        _ if is_partial || lead.is_some_and(is_fault) => Text::default(),
        (true, true) => text!("No card or link is slow.", "没有慢卡或慢链路。"),
        (true, false) => text!("No card is slow.", "没有慢卡。"),
        _ => Text::default(),
    }
}
