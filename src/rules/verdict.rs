//! The report in a sentence or two: the largest loss, and any faulty rank or link.

use super::Nature;
use crate::model::*;
use crate::text;

const MAX_NAMED_FAULTS: usize = 3;
const BETWEEN_STAGES: [Line; 2] = [Line::Waiting(WaitCause::PipelineBubble), Line::Waiting(WaitCause::HeavyStage)];

/// The verdict on a report. `whole` is what its `step_us` measures: a step, or a capture that has none.
pub fn verdict(report: &Report, whole: Whole) -> Text {
    let lead = report.findings.iter().filter(|finding| loss_us(finding).is_some()).rev();
    let lead = lead.max_by(|left, right| loss_us(left).unwrap_or(0.0).total_cmp(&loss_us(right).unwrap_or(0.0)));
    let Some(step_us) = report.step_us else {
        let unknown = text!("The files give no step time.", "这些文件中没有 step 耗时。");
        return report
            .findings
            .first()
            .map(|first| full_stop(first.title.clone()))
            .into_iter()
            .fold(unknown, Text::then);
    };
    let step = duration(step_us);
    let of_step = match (whole, report.step_kind) {
        (Whole::Step, Some(kind)) if kind.is_serving() => {
            text!("Of the {step} {kind} step", "在 {step} 的 {kind} step 中", kind = kind.label())
        }
        (Whole::Step, _) => text!("Of the {step} step", "在 {step} 的 step 中"),
        (Whole::Capture, _) => {
            text!("Of the {step} captured, which count as one step", "在采集到的 {step}（视为一个 step）中")
        }
    };
    let loss = lead.map_or_else(|| without_loss(report), |lead| largest_loss(report, lead));
    let first = text!("{of_step}, {loss}.", "{of_step}，{loss}。", of_step = of_step, loss = loss);
    first.then(faults(report, lead))
}

/// What a report's `step_us` measures.
#[derive(Clone, Copy)]
pub enum Whole {
    Step,
    /// The time from the first work to the last.
    Capture,
}

fn duration(us: f64) -> String {
    format_duration(us * 1e3)
}

fn full_stop(clause: Text) -> Text {
    text!("{clause}.", "{clause}。", clause = clause)
}

/// Kernels do useful work, so of their time only what a fix would save is lost.
fn loss_us(finding: &Finding) -> Option<f64> {
    let computes = finding.lines.iter().any(|line| line.part() == StepPart::Compute);
    if computes { finding.weight_us() } else { finding.time_us.or(finding.cost_us) }
}

fn time_us(report: &Report, is_wanted: impl Fn(Line) -> bool) -> f64 {
    report.budget.iter().filter(|row| is_wanted(row.line)).map(|row| row.time_us).sum()
}

fn without_loss(report: &Report) -> Text {
    let part_us = |part| time_us(report, |line| line.part() == part);
    let (compute, unrecorded) = (part_us(StepPart::Compute), part_us(StepPart::Unrecorded));
    let (time, missing) = (duration(compute), duration(unrecorded));
    match () {
        _ if report.budget.is_empty() => text!("no loss was found", "未发现时间损失"),
        _ if unrecorded > 0.0 => text!(
            "{missing} is not in the files, so no loss can be named",
            "有 {missing} 未被文件覆盖，无法判断损失所在"
        ),
        _ => text!("{time} is compute, and no loss stands out", "计算占 {time}，没有明显的时间损失"),
    }
}

fn largest_loss(report: &Report, lead: &Finding) -> Text {
    let own_lines = report.budget.iter().filter(|row| lead.lines.contains(&row.line));
    let main_line = own_lines.max_by(|left, right| left.time_us.total_cmp(&right.time_us)).map(|row| row.line);
    let time = duration(loss_us(lead).unwrap_or(0.0));
    let what = match main_line {
        _ if is_fault(lead) => {
            return text!("{time} is lost because {fault}", "有 {time} 的损失是因为 {fault}", fault = fault(lead));
        }
        Some(line) if BETWEEN_STAGES.contains(&line) => return between_stages(report),
        Some(Line::Communication | Line::Waiting(WaitCause::AbsentRanks)) if lead.rule == "exposed-communication" => {
            unsplit(lead, main_line)
        }
        Some(Line::Transfer(dimension)) if nature(lead) > Some(Nature::Cause) => exposed(dimension),
        Some(Line::Waiting(WaitCause::UnevenLoad)) => {
            text!("lost to uneven load among the ranks", "各 Rank 负载不均造成的等待")
        }
        Some(Line::Waiting(WaitCause::ExpertImbalance)) if lead.ranks.is_empty() => {
            text!("lost waiting for busy experts", "等待热点专家")
        }
        Some(Line::Waiting(WaitCause::ExpertImbalance)) => {
            text!(
                "lost waiting for the busy experts of {who}",
                "等待 {who} 上的热点专家",
                who = ranks_text(&lead.ranks)
            )
        }
        Some(Line::Waiting(WaitCause::HostJitter)) => {
            text!("lost waiting for a late host, another one each time", "等待迟到的 Host，且每次不是同一个")
        }
        Some(Line::Waiting(WaitCause::Other)) if nature(lead) > Some(Nature::Cause) => {
            text!("ranks waiting for each other, with no steady cause", "各 Rank 相互等待，且没有固定的原因")
        }
        Some(Line::Idle(IdleCause::Unknown) | Line::BetweenSteps) if lead.rule == "launch-bound" => {
            text!(
                "idle time in short gaps, most likely waiting for the host",
                "短空隙中的 Device 空闲，很可能是在等待 Host"
            )
        }
        Some(Line::Idle(IdleCause::Unknown)) => {
            text!("idle time whose cause these files do not show", " Device 空闲，现有文件看不出原因")
        }
        Some(Line::BetweenSteps) => {
            text!(
                "idle time between steps, whose cause these files do not show",
                " step 之间的空闲，现有文件看不出原因"
            )
        }
        Some(Line::Idle(cause)) => idle(cause),
        _ => {
            let title = lead.title.clone().in_sentence();
            return match lead.cost_us.map(duration) {
                Some(saving) => {
                    text!("about {saving} could be saved: {title}", "约有 {saving} 可以节省：{title}", title = title)
                }
                None => text!("{time} is at stake: {title}", "有 {time} 值得优化：{title}", title = title),
            };
        }
    };
    text!("{time} is {what}", "有 {time} 是{what}", what = what)
}

fn between_stages(report: &Report) -> Text {
    let time = duration(time_us(report, |line| BETWEEN_STAGES.contains(&line)));
    let of_line = |line: Line| report.findings.iter().find(|finding| finding.lines.first() == Some(&line));
    let bubble = of_line(BETWEEN_STAGES[0]).map(|bubble| match bubble.figures.get("micro_batches") {
        Some(1.0) => text!("there is only one micro-batch", "只有 1 个 micro-batch"),
        Some(count) => text!("there are only {count} micro-batches", "只有 {count} 个 micro-batch"),
        None => text!("the pipeline has to fill and drain", "流水线需要填充和排空"),
    });
    let heavy = of_line(BETWEEN_STAGES[1]).and_then(|heavy| heavy.figures.get("stage"));
    let heavy = heavy.map(|stage| text!("stage {stage} is heavier", "stage {stage} 的负载更重"));
    let why = bubble.into_iter().chain(heavy).reduce(and).map(|why| text!(": {why}", "：{why}", why = why));
    text!(
        "{time} is stages waiting for each other{why}",
        "有 {time} 是各 stage 相互等待{why}",
        why = why.unwrap_or_default()
    )
}

fn and(first: Text, second: Text) -> Text {
    text!("{first}, and {second}", "{first}，且 {second}", first = first, second = second)
}

fn unsplit(lead: &Finding, line: Option<Line>) -> Text {
    let figure = |name: &str| lead.figures.get(name).copied();
    match figure("moving_us").zip(figure("collectives_us")) {
        _ if line != Some(Line::Communication) => {
            text!(
                "kernels that exchange data, probably waiting for ranks that were not captured",
                "通算融合算子，很可能在等待未采集的 Rank"
            )
        }
        Some((moving, total)) if moving < total / 2.0 => {
            let moving = duration(moving);
            text!(
                "communication in which data moves for only {moving}: probably waiting for a rank that was not captured",
                "通信，其中数据传输仅 {moving}：很可能是在等待未采集的 Rank"
            )
        }
        Some(_) => text!("communication that nothing hides, most of it transfer", "未掩盖的通信，其中大部分是传输"),
        None => match figure("longest_call_us").filter(|&longest| Some(longest * 2.0) > lead.time_us).map(duration) {
            Some(longest) => text!(
                "communication that nothing hides, with one call of {longest}; it may be waiting for a rank that was not captured",
                "未掩盖的通信，其中一次调用就耗时 {longest}，可能是在等待未采集的 Rank"
            ),
            None => text!(
                "communication that nothing hides; these files do not tell its transfer from waiting",
                "未掩盖的通信；现有文件无法区分其中的传输与等待"
            ),
        },
    }
}

fn exposed(dimension: Dimension) -> Text {
    match dimension {
        Dimension::Other => text!("transfers that no compute hides", "未被计算掩盖的传输"),
        Dimension::Pipeline => text!("transfers between pipeline stages", "流水线各 stage 之间的传输"),
        _ => text!(
            "{name} transfers that no compute hides",
            "未被计算掩盖的{name}传输",
            name = dimension.label().in_sentence()
        ),
    }
}

fn idle(cause: IdleCause) -> Text {
    match cause {
        IdleCause::Launch => text!("the device waiting for the host to launch kernels", " Device 在等待 Host 下发算子"),
        IdleCause::Data => text!("the device waiting for input data", " Device 在等待输入数据"),
        IdleCause::Compile => text!("the device waiting while operators compile", " Device 在等待算子编译"),
        IdleCause::Queued => text!("gaps before kernels that were already launched", "已下发算子执行前的空隙"),
        _ => text!("idle time ({cause})", " Device 空闲（{cause}）", cause = cause.label().in_sentence()),
    }
}

fn nature(finding: &Finding) -> Option<Nature> {
    super::all().find(|rule| rule.id == finding.rule).map(|rule| rule.nature)
}

fn is_fault(finding: &Finding) -> bool {
    nature(finding) == Some(Nature::Fault)
}

/// A fault as a clause.
fn fault(finding: &Finding) -> Text {
    match finding.confirmed {
        true => plain_fault(finding),
        false => text!("probably {fault}", "{fault}（推测）", fault = plain_fault(finding)),
    }
}

fn plain_fault(finding: &Finding) -> Text {
    let (who, is) = (ranks_text(&finding.ranks), if finding.ranks.len() == 1 { "is" } else { "are" });
    let more_work = finding.figures.get("more_work_us") > finding.figures.get("slower_kernels_us");
    match (finding.rule.as_str(), finding.variant.as_deref()) {
        ("slow-rank", Some("host")) => text!("{who} {is} held up by the host", "{who} 的 Host 侧慢", who = who),
        ("slow-rank", Some("kernels")) if more_work => {
            text!("{who} {is} given more work", "{who} 的计算量更大", who = who)
        }
        ("slow-rank", Some("kernels")) => text!("{who} {is} slow in its kernels", "{who} 的算子执行慢", who = who),
        ("slow-rank", _) => text!("{who} {is} slow", "{who} 是慢卡", who = who),
        ("rare-stall", _) => text!("{who} stalled in some steps", "{who} 在个别 step 中卡顿", who = who),
        ("slow-link", _) => text!("a link of {who} is slow", "{who} 有慢链路", who = who),
        ("collective-stall", _) => text!("a transfer stalled on {who}", "{who} 上有传输卡顿", who = who),
        ("rdma-retransmission", _) => text!("RDMA stalls on {who}", "{who} 的 RDMA 传输停顿", who = who),
        ("collective-retry", _) => text!("{who} had to repeat collectives", "{who} 的通信算子发生了重执行", who = who),
        ("collective-relay", _) => text!("a port of {who} is down", "{who} 有网口不可用", who = who),
        ("clock-drop", _) => text!("the clock drops on {who}", "{who} 发生了降频", who = who),
        _ => finding.title.clone().in_sentence(),
    }
}

/// The faults other than `lead`, or what is known of there being none.
fn faults(report: &Report, lead: Option<&Finding>) -> Text {
    let others = report.findings.iter().filter(|&finding| is_fault(finding) && Some(finding) != lead);
    let clauses = others.take(MAX_NAMED_FAULTS).map(|finding| match finding.cost_us.map(duration) {
        Some(cost) => text!("{fault} ({cost} a step)", "{fault}（每个 step {cost}）", fault = fault(finding)),
        None => fault(finding),
    });
    if let Some(clauses) = clauses.reduce(|all, one| text!("{all}; {one}", "{all}；{one}", all = all, one = one)) {
        return text!("Also, {clauses}.", "此外，{clauses}。", clauses = clauses);
    }
    let passed = |rule: &str| report.checks.iter().any(|check| check.rule == rule && check.status == Status::Passed);
    let is_partial = report
        .notices
        .iter()
        .map(|notice| notice.kind.as_str())
        .any(|kind| ["missing-ranks", "incomplete-table"].contains(&kind));
    match (passed("slow-rank"), passed("slow-link")) {
        _ if is_partial || lead.is_some_and(is_fault) => Text::default(),
        (true, true) => text!("No card or link is slow.", "没有慢卡或慢链路。"),
        (true, false) => text!("No card is slow.", "没有慢卡。"),
        _ => Text::default(),
    }
}
