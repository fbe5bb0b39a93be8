//! The report in a sentence or two: the largest loss, and any faulty rank or link.

mod faults;

use super::Nature;
use crate::model::*;
use crate::text;

/// Up to this many micro-batches are few for any pipeline.
const MAX_FEW_MICRO_BATCHES: f64 = 8.0;
const BETWEEN_STAGES: [Line; 2] = [Line::Waiting(WaitCause::PipelineBubble), Line::Waiting(WaitCause::HeavyStage)];

/// The verdict on a report. `whole` is what its `step_us` measures: a step, or a capture that has none.
pub fn verdict(report: &Report, whole: Whole) -> Text {
    let lead = report.findings.iter().filter(|finding| loss_us(finding).is_some()).rev();
    let lead = lead.max_by(|left, right| loss_us(left).unwrap_or(0.0).total_cmp(&loss_us(right).unwrap_or(0.0)));
    let Some(step_us) = report.step_us else {
        let unknown = match report.notices.iter().any(|notice| notice.kind == "no-device-data") {
            true => text!(
                "No kernel was recorded on the device, so there is no step time.",
                "没有记录到 Device 上执行的算子，因此没有 step 耗时。"
            ),
            false => text!("The files give no step time.", "这些文件中没有 step 耗时。"),
        };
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
            text!("Of the {step} captured (taken as one step)", "在采集到的 {step}（视为一个 step）中")
        }
    };
    let loss = lead.map_or_else(|| without_loss(report), |lead| largest_loss(report, lead));
    let first = text!("{of_step}, {loss}.", "{of_step}，{loss}。", of_step = of_step, loss = loss);
    first.then(faults::sentence(report, lead))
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

/// The largest of the finding's lines that are wanted.
fn main_line(report: &Report, finding: &Finding, is_wanted: fn(Line) -> bool) -> Option<Line> {
    let own = report.budget.iter().filter(|row| is_wanted(row.line) && finding.lines.contains(&row.line));
    own.max_by(|left, right| left.time_us.total_cmp(&right.time_us)).map(|row| row.line)
}

fn nature(finding: &Finding) -> Option<Nature> {
    super::all().find(|rule| rule.id == finding.rule).map(|rule| rule.nature)
}

fn largest_loss(report: &Report, lead: &Finding) -> Text {
    let main_line = main_line(report, lead, |_| true);
    let time = duration(loss_us(lead).unwrap_or(0.0));
    let what = match main_line {
        _ if faults::holds_others_up(lead) => {
            let why = faults::clause(report, lead);
            return match lead.cost_us {
                Some(_) => text!("{time} is lost because {why}", "损失了 {time}，原因是：{why}", why = why),
                None => text!("{time} is at stake because {why}", "有 {time} 受到影响，原因是：{why}", why = why),
            };
        }
        Some(line) if BETWEEN_STAGES.contains(&line) => return between_stages(report),
        Some(Line::Communication | Line::Waiting(WaitCause::AbsentRanks)) if lead.rule == "exposed-communication" => {
            unsplit(lead, main_line)
        }
        Some(Line::Transfer(dimension)) if nature(lead) > Some(Nature::Cause) => exposed(dimension),
        Some(Line::Waiting(WaitCause::Other)) if nature(lead) > Some(Nature::Cause) => {
            text!("ranks waiting for each other, with no steady cause", "各 Rank 相互等待，且没有固定的原因")
        }
        _ if lead.variant.as_deref() == Some("between-replays") => {
            text!(
                "the device waiting for input preparation between replays of a graph",
                "两次图重放之间 Device 在等待输入准备"
            )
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
        Some(&count) if count > MAX_FEW_MICRO_BATCHES => text!(
            "the pipeline has to fill and drain, even with {count} micro-batches",
            "即使有 {count} 个 micro-batch，流水线仍需填充和排空"
        ),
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
    // A call that is partly hidden can be longer than all the exposed time, which would read as a contradiction.
    let is_most_of_it = |us: f64| lead.time_us.is_some_and(|time_us| (0.5..1.01).contains(&(us / time_us)));
    match figure("moving_us").zip(figure("collectives_us")) {
        _ if line != Some(Line::Communication) => {
            text!(
                "kernels that exchange data, probably waiting for ranks that were not captured",
                "通算融合算子，很可能在等待未采集的 Rank"
            )
        }
        Some((moving, _)) if Some(2.0 * moving) < lead.time_us => {
            let moving = duration(moving);
            text!(
                "communication in which data moves for only {moving}: probably waiting for a rank that was not captured",
                "通信，其中数据传输仅 {moving}：很可能是在等待未采集的 Rank"
            )
        }
        Some((moving, total)) if Some(2.0 * (total - moving)) >= lead.time_us => text!(
            "communication that is probably held up by a rank that was not captured",
            "未掩盖的通信，很可能是被未采集的 Rank 拖延"
        ),
        Some(_) => text!("communication that nothing hides, most of it transfer", "未掩盖的通信，其中大部分是传输"),
        None => match figure("longest_call_us").filter(|&longest| is_most_of_it(longest)).map(duration) {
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
