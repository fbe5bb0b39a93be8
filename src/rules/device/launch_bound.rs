use itertools::Itertools;

use super::shared::price::{LEAST_COMMON_SHARE, Loss, judge, weigh};
use super::shared::{idle, kernels};
use crate::analysis::Job;
use crate::analysis::device::idle::{LONG_GAP_NS, SHORT_GAP_NS};
use crate::model::{Finding, Framework, IdleCause, Rank, Text, figures, format_duration, format_percent};
use crate::rules::{Nature, Outcome, Rule};
use crate::text;

/// Only training has operators with these in their type.
const TRAINING_MARKS: [&str; 5] = ["Grad", "Backprop", "Backward", "Adam", "Apply"];

pub const RULE: Rule = Rule {
    id: "launch-bound",
    name: || text!("Slow launching", "下发瓶颈"),
    test: || {
        format!(
            "The device waits for kernels that the host has not launched yet, with no other cause in sight, for at least \
             {} of the step. Variants: `training`; `inference` (no backward or optimiser kernels); `unconfirmed` \
             (launches were not recorded, so all gaps from {} to {} count).",
            format_percent(LEAST_COMMON_SHARE),
            format_duration(SHORT_GAP_NS as f64),
            format_duration(LONG_GAP_NS as f64)
        )
    },
    why: "A kernel that is shorter than its launch leaves the device waiting for the host.",
    example: "An eager decode step launches 1,300 kernels of 8 µs, one every 20 µs.",
    nature: Nature::Cause,
    run,
};

fn run(job: &Job) -> Outcome {
    let measure = |rank: &Rank| idle::has_kernels(rank).then(|| gaps(rank).0);
    judge(weigh(job, measure).map(Loss::common), kernels::no_kernels, describe)
}

/// The time and the number of the gaps.
fn gaps(rank: &Rank) -> (f64, f64) {
    use IdleCause::{Launch, Unknown};
    if rank.digest.device.seen.launches {
        (idle::sum(rank, Launch, |row| row.idle_ns), idle::sum(rank, Launch, |row| row.gaps.into()))
    } else {
        (idle::sum(rank, Unknown, |row| row.short_ns), idle::sum(rank, Unknown, |row| row.short_gaps.into()))
    }
}

fn describe(loss: &Loss) -> Finding {
    let (rank, time) = (loss.worst, loss.time());
    let (idle_ns, count) = gaps(rank);
    let (per_step, mean) = (count / rank.steps.len() as f64, format_duration(idle_ns / count));
    let confirmed = rank.digest.device.seen.launches;
    let types = &rank.digest.device.kernel_groups.op_type;
    let trains = types.iter().any(|&op_type| TRAINING_MARKS.iter().any(|mark| rank.strings[op_type].contains(mark)));
    let measured = text!(
        "There are about {per_step:.0} such gaps a step, of {mean} on average.",
        "每个 step 约有 {per_step:.0} 个这样的空隙，平均 {mean}。"
    );
    let (variant, title, found) = if confirmed {
        let title = text!(
            "The device waits {time} a step for the host to launch kernels",
            "Device 每个 step 等待 Host 下发算子 {time}"
        );
        (if trains { "training" } else { "inference" }, title, idle::finding(rank, IdleCause::Launch))
    } else {
        let title = text!(
            "The device is idle for {time} a step in short gaps, most likely waiting for launches",
            "Device 每个 step 有 {time} 空闲在算子间的短空隙中，很可能是下发瓶颈"
        );
        let evidence = format!(
            "SELECT rank, step, idle_us, short_gaps, short_us\nFROM idle_time\nWHERE rank = {} AND cause = 'unknown'\nORDER BY step",
            rank.id
        );
        ("unconfirmed", title, Finding { evidence, ..idle::finding(rank, IdleCause::Unknown) })
    };
    let confirm = (!confirmed).then(|| {
        text!(
            "The capture has no launches to confirm it; trace_view.json or the profiler's database would.",
            "当前数据中没有下发记录，可用 trace_view.json 或 profiler 数据库确认。"
        )
    });
    let sentences =
        [confirm, profiling(rank)].into_iter().flatten().chain(settings(rank)).chain([remedy(rank, trains)]);
    Finding {
        variant: Some(variant.into()),
        figures: figures([("gaps_per_step", per_step), ("mean_gap_us", idle_ns / count / 1e3)]),
        title,
        advice: sentences.fold(measured, Text::then),
        ..found
    }
}

fn profiling(rank: &Rank) -> Option<Text> {
    let settings = &rank.meta.settings;
    let options = [
        ("with_stack", settings.with_stack.unwrap_or(rank.digest.device.seen.python_calls)),
        ("with_modules", settings.with_modules == Some(true)),
        ("record_shapes", settings.record_shapes == Some(true)),
        ("profile_memory", settings.profile_memory == Some(true)),
        ("Level2", settings.level == Some(2)),
    ];
    let heavy = options.iter().filter(|(_, on)| *on).map(|(name, _)| name).join(", ");
    (!heavy.is_empty()).then(|| {
        text!(
            "Profiling with {heavy} slows every launch and so inflates these gaps: measure again without, before you tune.",
            "采集时开启的 {heavy} 会拖慢每次下发，使空隙偏大：请先关闭后重新采集，再做调优。"
        )
    })
}

fn settings(rank: &Rank) -> impl Iterator<Item = Text> {
    let switches = rank.digest.device.switches;
    let sentences = [
        (
            switches.launch_blocking,
            text!(
                "ASCEND_LAUNCH_BLOCKING=1 keeps the host from running ahead: unset it.",
                "ASCEND_LAUNCH_BLOCKING=1 使 Host 无法提前下发：请取消该设置。"
            ),
        ),
        (
            switches.verbose_log,
            text!(
                "ASCEND_GLOBAL_LOG_LEVEL has CANN log every launch: set it to 3.",
                "当前的 ASCEND_GLOBAL_LOG_LEVEL 使 CANN 为每次下发写日志：请设为 3。"
            ),
        ),
        (
            switches.task_queue_off,
            text!(
                "TASK_QUEUE_ENABLE=0 turns the launch thread off: unset it.",
                "TASK_QUEUE_ENABLE=0 关闭了下发线程：请取消该设置。"
            ),
        ),
        (
            switches.small_operator_cache,
            text!("ACLNN_CACHE_LIMIT is below its default: unset it.", "ACLNN_CACHE_LIMIT 低于默认值：请取消该设置。"),
        ),
    ];
    sentences.into_iter().filter(|(applies, _)| *applies).map(|(_, sentence)| sentence)
}

fn remedy(rank: &Rank, trains: bool) -> Text {
    if rank.meta.framework == Some(Framework::MindSpore) {
        text!(
            "Compile the step into one graph with mindspore.jit or GRAPH_MODE, and turn on dataset_sink_mode.",
            "建议用 mindspore.jit 或 GRAPH_MODE 将整个 step 编译成图，并开启 dataset_sink_mode。"
        )
    } else if trains {
        text!(
            "Set TASK_QUEUE_ENABLE=2, bind each process to its own CPU cores (CPU_AFFINITY_CONF=1), and give each launch \
             more work with a larger micro-batch or fused operators.",
            "可设置 TASK_QUEUE_ENABLE=2，为各进程绑核（CPU_AFFINITY_CONF=1），并通过增大 micro-batch 或使用融合算子提高单次下发的计算量。"
        )
    } else {
        text!(
            "Run the model in graph mode, so that one launch starts all of it: torch.compile with the TorchAir backend, \
             or ACL graphs (in vLLM, leave enforce_eager off). A larger batch also helps.",
            "建议使用图模式，一次下发整个模型：torch.compile 配合 TorchAir 后端，或 ACL Graph（vLLM 中不要开启 enforce_eager）。增大 batch 也有帮助。"
        )
    }
}
