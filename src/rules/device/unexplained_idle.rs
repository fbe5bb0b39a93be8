use super::shared::idle;
use super::shared::price::{Loss, judge, weigh};
use crate::analysis::Job;
use crate::model::{Figures, Finding, IdleCause, Line, Rank, StepPart, Text, format_percent};
use crate::rules::{Nature, Outcome, Rule};
use crate::text;

/// Well-run jobs are idle for less than this share of the step.
const ORDINARY_SHARE: f64 = 0.1;

pub const RULE: Rule = Rule {
    id: "unexplained-idle",
    name: || text!("Idle time without detail", "原因未知的空闲"),
    test: || {
        format!(
            "The job has step tables but no kernels, and its devices are idle for at least {} of the step. The cost is \
         the idle time beyond that share.",
            format_percent(ORDINARY_SHARE)
        )
    },
    why: "Idle time is lost whatever its cause, and the files that would name the cause are missing.",
    example: "A cluster result alone shows devices idle for 25% of the step.",
    nature: Nature::Threshold,
    run,
};

fn run(job: &Job) -> Outcome {
    if job.ranks.iter().any(idle::has_kernels) {
        let reason = text!(
            "The job has kernels, so its idle time is judged by cause.",
            "已有算子数据，空闲时间按具体原因分别检查。"
        );
        return Outcome::passed(reason, Figures::new());
    }
    let measure = |rank: &Rank| {
        let (free_ns, span_ns) = totals(rank);
        Some((free_ns - ORDINARY_SHARE * span_ns).max(0.0))
    };
    judge(weigh(job, measure), missing, describe)
}

fn totals(rank: &Rank) -> (f64, f64) {
    rank.steps.iter().fold((0.0, 0.0), |(free, span), step| (free + step.free_ns as f64, span + step.span_ns as f64))
}

fn missing() -> Text {
    text!(
        "There are no steps. Capture NPU activity for at least one step.",
        "没有 step 数据。请至少采集一个 step 的 NPU 数据。"
    )
}

fn describe(loss: &Loss) -> Finding {
    let (free_ns, span_ns) = totals(loss.worst);
    let share = format_percent(free_ns / span_ns);
    Finding {
        time_us: Some(loss.job.budget.of_rank(loss.worst.id, &Line::of_parts(&[StepPart::Idle])) / 1e3),
        title: text!("The device is idle for up to {share} of the step", "Device 空闲时间最高占 step 的 {share}"),
        advice: text!(
            "The step table alone does not say why. Add each rank's kernel_details.csv and trace_view.json, or its \
             profiler database, to get the causes.",
            "仅凭 step 汇总表无法判断原因。请补充各卡的 kernel_details.csv 和 trace_view.json，或 profiler 数据库。"
        ),
        evidence:
            "SELECT rank, step, span_us, free_us\nFROM steps\nWHERE pause_us IS NULL\nORDER BY free_us DESC\nLIMIT 100"
                .into(),
        lines: Line::of_idle(IdleCause::Unknown),
        confirmed: false,
        ..Finding::default()
    }
}
