//! What changed between a baseline and a new run. All times are means per step and rank.

mod changes;
mod totals;
mod waterfall;

use serde::Serialize;

pub use changes::{Change, Fate, FindingChange, MemoryChange};
pub use totals::Totals;
pub use waterfall::Part;

use crate::model::{Text, format_duration, format_percent, ranks_text};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Slower,
    Faster,
    WithinNoise,
    Unchanged,
    /// A run has no step time.
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub verdict: Verdict,
    pub headline: Text,
    /// What makes the runs hard to compare, and what could not be compared.
    pub notes: Vec<Text>,
    pub step: Option<Part>,
    /// Their changes add up to the step's.
    pub parts: Vec<Part>,
    /// This and the following tables hold what differs, by falling size of change.
    pub kernel_types: Vec<Change>,
    pub kernel_shapes: Vec<Change>,
    pub collectives: Vec<Change>,
    pub host_calls: Vec<Change>,
    pub memory: Vec<MemoryChange>,
    pub findings: Vec<FindingChange>,
}

pub fn compare(base: &Totals, new: &Totals) -> Comparison {
    let step = waterfall::step(base, new);
    let kernel_types = changes::kernel_types(base, new);
    let verdict = step.as_ref().map_or(Verdict::Unknown, verdict);
    Comparison {
        verdict,
        headline: headline(verdict, step.as_ref()),
        notes: notes(base, new),
        parts: if step.is_some() { waterfall::parts(base, new, &kernel_types) } else { Vec::new() },
        step,
        kernel_types,
        kernel_shapes: changes::kernel_shapes(base, new),
        collectives: changes::collectives(base, new),
        host_calls: changes::host_calls(base, new),
        memory: changes::memory(base, new),
        findings: changes::findings(base, new),
    }
}

fn verdict(step: &Part) -> Verdict {
    match step.change_us {
        0.0 => Verdict::Unchanged,
        change if step.noise_us.is_some_and(|noise| change.abs() <= noise) => Verdict::WithinNoise,
        change if change > 0.0 => Verdict::Slower,
        _ => Verdict::Faster,
    }
}

fn headline(verdict: Verdict, step: Option<&Part>) -> Text {
    let Some(step) = step else {
        return text!(
            "The step times cannot be compared: a run has none.",
            "无法比较 step 耗时：有一次运行没有 step 数据。"
        );
    };
    let duration = |us: f64| format_duration(us.abs() * 1e3);
    let (base, new, mut change) = (duration(step.base_us), duration(step.new_us), duration(step.change_us));
    if step.base_us > 0.0 {
        change = format!("{change} ({})", format_percent(step.change_us.abs() / step.base_us));
    }
    let moved = if step.change_us > 0.0 {
        text!("A step takes {change} longer: {base} → {new}.", "每个 step 变慢 {change}：{base} → {new}。")
    } else {
        text!("A step takes {change} less: {base} → {new}.", "每个 step 变快 {change}：{base} → {new}。")
    };
    match (verdict, step.noise_us.map(duration)) {
        (Verdict::Unchanged, _) => text!("No change: a step takes {new}.", "没有变化：每个 step 耗时 {new}。"),
        (Verdict::WithinNoise, Some(noise)) => text!(
            "No clear change: {base} → {new} is within the step-to-step noise of ±{noise}.",
            "没有明显变化：{base} → {new}，在 step 间波动（±{noise}）范围之内。"
        ),
        (_, Some(noise)) => {
            moved.then(text!("That is beyond the step-to-step noise of ±{noise}.", "超出了 step 间波动（±{noise}）。"))
        }
        (_, None) => moved.then(text!(
            "With one step in each run the noise is unknown; capture three or more to tell.",
            "两次运行各只有一个 step，无法估计波动；请采集三个以上 step。"
        )),
    }
}

fn notes(base: &Totals, new: &Totals) -> Vec<Text> {
    let mut notes = Vec::new();
    if base.ranks != new.ranks {
        notes.push(text!(
            "The baseline has {before} and the new run {after}. The means are over different ranks.",
            "基线包含 {before}，新运行包含 {after}，两者的均值基于不同的 Rank。",
            before = ranks_text(&base.ranks),
            after = ranks_text(&new.ranks),
        ));
    }
    if [base, new].iter().any(|run| run.is_one_span && !run.steps.is_empty()) {
        notes.push(text!(
            "A capture without steps counts as one step, so its length matters.",
            "没有 step 标记的数据整体计为一个 step，因此采集时长会影响结果。"
        ));
    }
    let tables = [
        (text!("Kernels", "算子"), &base.kernel_types, &new.kernel_types),
        (text!("Shapes", "Shape"), &base.kernel_shapes, &new.kernel_shapes),
        (text!("Collectives", "通信算子"), &base.collectives, &new.collectives),
        (text!("Host calls", "Host 调用"), &base.host_calls, &new.host_calls),
    ];
    for (what, before, after) in tables.into_iter().filter(|(_, before, after)| before.is_empty() != after.is_empty()) {
        let run = if before.len() > after.len() { text!("baseline", "基线") } else { text!("new run", "新运行") };
        notes.push(text!(
            "{what} are not compared: only the {run} has them.",
            "{what}：未比较，只有{run}包含这类数据。",
            what = what,
            run = run,
        ));
    }
    notes
}
