use super::shared::price::{Loss, weigh};
use crate::analysis::{Job, stats};
use crate::model::{
    Figures, Finding, Focus, Line, Rank, Step, StepKind, StepPart, figures, format_duration, format_percent,
};
use crate::rules::{Nature, Outcome, Rule, advice};
use crate::text;

/// A step runs eagerly if its replayed share is below this part of the highest of any step.
const MAX_EAGER_SHARE: f64 = 0.5;
/// A graph of fewer of a step's kernels is no graph of the model.
const MIN_GRAPH_RATIO: f64 = 0.25;

pub const RULE: Rule = Rule {
    id: "eager-fallback",
    name: || text!("Steps outside the graph", "回退到 eager 的 step"),
    test: || {
        format!(
            "Some steps of the kind replay at least {} of their kernels from a graph, and others less than {} of that \
             share. The saving is the idle time that the latter have beyond the median of the former; their larger batches \
             would still have to be computed.",
            format_percent(MIN_GRAPH_RATIO),
            format_percent(MAX_EAGER_SHARE)
        )
    },
    why: "A batch that no captured graph fits is launched kernel by kernel, and the device waits for the host.",
    example: "Graphs were captured up to 32 requests, and the decode steps with 48 take 21 ms instead of 9.",
    nature: Nature::Cause,
    run,
};

/// A rank's steps, by whether they were replayed.
struct Replays {
    replayed: Vec<Step>,
    eager: Vec<Step>,
}

impl Replays {
    /// `None` where the capture does not say which kernels were replayed.
    fn of(rank: &Rank) -> Option<Replays> {
        let highest = rank.steps.graph_ratio.iter().flatten().copied().reduce(f64::max)?;
        let known = rank.steps.iter().filter(|step| step.graph_ratio.is_some() && step.kind != Some(StepKind::WarmUp));
        let is_eager = |step: &Step| highest >= MIN_GRAPH_RATIO && step.graph_ratio < Some(MAX_EAGER_SHARE * highest);
        let (eager, replayed) = known.partition(is_eager);
        Some(Replays { replayed, eager })
    }

    /// Over all eager steps.
    fn extra_idle_ns(&self) -> f64 {
        let usual_ns = median(&self.replayed, |step| step.free_ns as f64);
        self.eager.iter().map(|step| step.free_ns as f64 - usual_ns).sum::<f64>().max(0.0)
    }
}

fn median(steps: &[Step], figure: fn(&Step) -> f64) -> f64 {
    stats::median(steps.iter().map(figure)).unwrap_or(0.0)
}

fn run(job: &Job) -> Outcome {
    let Some(loss) = weigh(job, |rank| Some(Replays::of(rank)?.extra_idle_ns())) else {
        return Outcome::skipped(text!(
            "The capture does not say which kernels were replayed from a graph. Capture with profiler_level Level1, or \
             keep trace_view.json.",
            "采集数据未记录哪些算子由图回放。请以 profiler_level Level1 采集，或保留 trace_view.json。"
        ));
    };
    if job.ranks.iter().filter_map(Replays::of).all(|replays| replays.eager.is_empty()) {
        let reason = text!("No step falls out of a graph that others replay.", "没有 step 从图模式回退到 eager。");
        return Outcome::passed(reason, Figures::new());
    }
    loss.conclude(describe)
}

fn describe(loss: &Loss) -> Finding {
    let Some(Replays { replayed, eager }) = Replays::of(loss.worst) else { return Finding::default() };
    let (count, all) = (eager.len(), eager.len() + replayed.len());
    let [eager_ns, replayed_ns] = [&eager, &replayed].map(|steps| median(steps, |step| step.span_ns as f64));
    let (slow, fast) = (format_duration(eager_ns), format_duration(replayed_ns));
    let most_tokens = |steps: &[Step]| steps.iter().filter_map(|step| step.tokens).max();
    let sizes = most_tokens(&replayed).zip(most_tokens(&eager)).filter(|(captured, needed)| needed > captured);
    let seen = match sizes {
        Some((captured, needed)) => text!(
            "The replayed steps have up to {captured} tokens, and the eager ones up to {needed}.",
            "图回放的 step 最多 {captured} 个 token，eager 的 step 最多 {needed} 个。"
        ),
        None => text!(
            "A batch runs eagerly when it is larger than the largest captured graph, or has a request that no graph serves.",
            "batch 超过已捕获图的最大尺寸，或含有图不支持的请求时，就会以 eager 方式执行。"
        ),
    };
    let worst = eager.iter().max_by_key(|step| step.free_ns);
    Finding {
        lines: Line::of_parts(&[StepPart::Idle]),
        figures: figures([
            ("eager_steps", count as f64),
            ("eager_step_us", eager_ns / 1e3),
            ("replayed_step_us", replayed_ns / 1e3),
        ]),
        title: text!(
            "{count} of {all} steps fall out of the graph and run eagerly, in {slow} instead of {fast}",
            "{all} 个 step 中有 {count} 个未命中图而以 eager 方式执行，耗时 {slow}（图回放为 {fast}）"
        ),
        advice: seen.then(loss.advise(&[advice::CAPTURE_LARGER_GRAPHS])),
        evidence: format!(
            "SELECT rank, step, kind, tokens, graph_ratio, span_us, free_us\nFROM steps\nWHERE rank = {}\n\
             ORDER BY graph_ratio, step",
            loss.worst.id
        ),
        focus: worst.and_then(|step| {
            let start_ns = step.start_ns?;
            Some(Focus { ranks: vec![loss.worst.id], start_ns, end_ns: start_ns.saturating_add(step.span_ns) })
        }),
        ..Finding::default()
    }
}
