use super::shared::idle;
use super::shared::on_ascend;
use super::shared::price::{Loss, judge, weigh};
use crate::analysis::Job;
use crate::model::{Finding, IdleCause, Rank, format_percent};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

const WARM_UP_SHARE: f64 = 0.9;

pub const RULE: Rule = Rule {
    id: "compilation",
    name: || text!("Operator compilation", "算子编译"),
    test: || {
        format!(
            "The device is idle while the host is in a compiling call such as `aclopCompileAndExecute`. Variants: \
         `every-step`; `warm-up` (the first of several steps has at least {} of it). With only the totals of CANN's \
         calls, idle time of unknown cause counts if their compiling covers at least half of it; that is not confirmed.",
            format_percent(WARM_UP_SHARE)
        )
    },
    why: "The device has nothing to run while the host compiles an operator.",
    example: "Sequence lengths vary with `jit_compile=True`, so each step compiles operators for new shapes.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let measure = |rank: &Rank| {
        let seen = rank.digest.device.seen;
        idle::lost(job, rank, IdleCause::Compile, seen.cann_calls || seen.cann_totals)
    };
    on_ascend(job, || judge(weigh(job, measure), idle::no_cann_calls, describe))
}

fn describe(loss: &Loss) -> Finding {
    let (rank, time) = (loss.worst, loss.time());
    let first_step = rank.steps.step.iter().copied().min().flatten();
    let in_first_step = idle::sum(rank, IdleCause::Compile, |row| if row.step == first_step { row.idle_ns } else { 0 });
    let warm_up =
        rank.steps.len() > 1 && in_first_step >= WARM_UP_SHARE * idle::sum(rank, IdleCause::Compile, |row| row.idle_ns);
    let confirmed = rank.digest.device.seen.cann_calls;
    let remedy = if warm_up {
        text!(
            "Nearly all of it is in the first step, so it is warm-up and inflates the mean.",
            "几乎全部发生在第一个 step，属于预热，会抬高平均耗时。"
        )
        .then(loss.advise(&[advice::SKIP_WARM_UP]))
    } else if confirmed {
        text!(
            "This path is slow to launch even when the compiled kernel is cached.",
            "即使编译结果已缓存，这条路径的下发也很慢。"
        )
        .then(loss.advise(&[advice::USE_PREBUILT_KERNELS, advice::PAD_TO_FIXED_SHAPES]))
    } else {
        text!(
            "The totals of CANN's calls show about as much compiling as there is idle time, but not when it happened.",
            "CANN 接口汇总中的编译耗时与空闲时间相当，但汇总数据无法说明发生的时刻。"
        )
        .then(loss.advise(&[advice::USE_PREBUILT_KERNELS, advice::PAD_TO_FIXED_SHAPES, advice::SKIP_WARM_UP]))
    };
    Finding {
        variant: Some(if warm_up { "warm-up" } else { "every-step" }.into()),
        confirmed,
        title: text!(
            "The device waits {time} a step for operators that go through the compiler",
            "Device 每个 step 等待走在线编译路径的算子 {time}"
        ),
        advice: idle::after_culprit(rank, IdleCause::Compile, remedy),
        ..idle::finding(rank, IdleCause::Compile)
    }
}
