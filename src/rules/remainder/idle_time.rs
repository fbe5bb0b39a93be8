use super::{budget_evidence, large_lines};
use crate::analysis::Job;
use crate::analysis::budget::MIN_LARGE_SHARE;
use crate::model::{Finding, IdleCause, Line, StepPart, Text, figures, format_duration, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

pub const RULE: Rule = Rule {
    id: "idle-time",
    name: || text!("Other idle time", "其他空闲时间"),
    test: || {
        format!(
            "An idle line of the budget takes {} of the step, and other findings claim less than half of it. The \
             variant is the line's name. It has no saving.",
            format_percent(MIN_LARGE_SHARE)
        )
    },
    why: "Idle time is lost even where no rule knows a remedy for it.",
    example: "A replayed graph runs 2,000 kernels of 5 µs, and each starts 2 µs after the one before has ended.",
    nature: Nature::Remainder,
    run,
};

fn run(job: &Job) -> Outcome {
    let Some(step_ns) = job.step_ns else { return Outcome::without_step() };
    let outcomes =
        large_lines(job, StepPart::Idle).map(|(line, ns)| Outcome::unpriced(job, ns, describe(job, line, ns)));
    Outcome::of_all(outcomes).unwrap_or_else(|| {
        let share = job.budget.job.of_part(StepPart::Idle) / step_ns;
        let percent = format_percent(share);
        let reason = text!(
            "The device is idle for {percent} of the step, and no one cause is large.",
            "Device 空闲占 step 耗时的 {percent}，且没有占比大的单项原因。"
        );
        Outcome::passed(reason, figures([("step_ratio", share)]))
    })
}

fn describe(job: &Job, line: Line, ns: f64) -> Finding {
    let time = format_duration(ns);
    let has_launches = job.ranks.iter().any(|rank| rank.digest.device.seen.launches);
    let capture_more = || match has_launches {
        true => look_on_timeline(),
        false => text!(
            "The capture does not link this work to the host calls that launched it, so the cause is unknown.",
            "数据中没有这些任务与 Host 下发调用的对应关系，因此原因未知。"
        )
        .then(advice::actions(job, &[advice::CAPTURE_HOST_CALLS])),
    };
    let (title, advice) = match line {
        Line::BetweenSteps => (
            text!(
                "The device is idle for {time} between one step and the next",
                "相邻两个 step 之间 Device 空闲 {time}"
            ),
            capture_more(),
        ),
        Line::Idle(IdleCause::Unknown) => (
            text!(
                "The device is idle for {time} a step, for a cause that was not recorded",
                "Device 每个 step 空闲 {time}，原因未被记录"
            ),
            capture_more(),
        ),
        Line::Idle(IdleCause::Profiler) => (
            text!(
                "The profiler itself leaves the device idle for {time} a step",
                "Profiler 自身使 Device 每个 step 空闲 {time}"
            ),
            text!(
                "A run without the profiler does not lose this time, so there is nothing to tune.",
                "不开启 Profiler 时没有这部分开销，无需调优。"
            ),
        ),
        Line::Idle(IdleCause::Queued) => (
            text!(
                "Handing over from one launched kernel to the next takes {time} a step",
                "已下发算子之间的切换每个 step 耗时 {time}"
            ),
            text!(
                "Each gap is short, but the kernels are short too. Only fewer, larger kernels would help.",
                "每个空隙都很短，但算子本身也很短。只有减少算子数量、增大单个算子的计算量才有帮助。"
            )
            .then(advice::actions(job, &[advice::LARGER_MICRO_BATCH, advice::LARGER_BATCH])),
        ),
        _ => (
            text!(
                "The device is idle for {time} a step: {cause}",
                "Device 每个 step 空闲 {time}：{cause}",
                cause = line.label().in_sentence()
            ),
            look_on_timeline(),
        ),
    };
    Finding {
        variant: Some(line.name().into()),
        lines: vec![line],
        confirmed: !matches!(line, Line::BetweenSteps | Line::Idle(IdleCause::Unknown)),
        title,
        advice,
        evidence: budget_evidence(&format!("part = 'idle' AND line = '{}'", line.name())),
        ..Finding::default()
    }
}

fn look_on_timeline() -> Text {
    text!(
        "The idle_gaps table lists the longest gaps; look on the timeline at what the host does in them.",
        "idle_gaps 表列出了最长的空隙，请在时间线上查看这些时间里 Host 在做什么。"
    )
}
