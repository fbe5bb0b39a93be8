//! What makes two runs hard to compare, and what is not compared for that reason.

use super::operators::share_with_other_shapes;
use super::totals::{Coverage, StepTotals};
use crate::model::{Category, Line, Platform, StepKind, Text, format_percent, ranks_text};
use crate::text;

/// Padding, and fusing attention, change the counted work by less than this.
const MAX_WORK_DIFFERENCE: f64 = 0.15;
/// With this share of the time in other shapes, the runs do not only differ in a layout here and there.
const MAX_SHARE_WITH_OTHER_SHAPES: f64 = 0.5;
/// A category that makes a model what it is, if it has this share of the step.
const MIN_DEFINING_SHARE: f64 = 0.05;

/// The sorts of data that the runs have for the same ranks, or else for all of theirs.
#[derive(Clone, Copy)]
pub(super) struct Comparable {
    pub kernels: bool,
    pub host_calls: bool,
    pub memory: bool,
}

type RanksWith = fn(&Coverage) -> &Vec<u32>;

/// Whether both runs have some of the data, but not for the same of their ranks. Ranks can differ by far more than
/// runs do, so means over different ones would show changes that are none.
fn is_uneven([base, new]: [&StepTotals; 2], ranks_with: RanksWith) -> bool {
    let (before, after) = (ranks_with(&base.coverage), ranks_with(&new.coverage));
    let is_whole = *before == base.ranks && *after == new.ranks;
    !before.is_empty() && !after.is_empty() && before != after && !is_whole
}

impl Comparable {
    pub fn of(runs: [&StepTotals; 2]) -> Comparable {
        Comparable {
            kernels: !is_uneven(runs, |it| &it.kernels),
            host_calls: !is_uneven(runs, |it| &it.host_calls),
            memory: !is_uneven(runs, |it| &it.memory),
        }
    }

    pub fn is_all(self) -> bool {
        self.kernels && self.host_calls && self.memory
    }
}

/// How the runs differ in what a rank computes in a step.
pub(super) fn differences_in_work(runs @ [base, new]: [&StepTotals; 2]) -> Vec<Text> {
    let mut differences = Vec::new();
    let named = |kind: Option<StepKind>| kind.filter(|&kind| kind != StepKind::Other);
    if let Some((before, after)) = named(base.kind).zip(named(new.kind)).filter(|(before, after)| before != after) {
        let (before, after) = (before.label(), after.label());
        differences.push(text!(
            "{before} against {after} steps",
            "{before} step 对 {after} step",
            before = before,
            after = after
        ));
    }
    if !Comparable::of(runs).kernels {
        return differences;
    }
    let apart = |before: Option<f64>, after: Option<f64>, margin: f64| {
        before.zip(after).filter(|(before, after)| (before - after).abs() > margin * before.max(*after))
    };
    if let Some((before, after)) = apart(base.workload.layers, new.workload.layers, 0.0) {
        differences.push(text!("{before:.0} against {after:.0} layers", "{before:.0} 层对 {after:.0} 层"));
    }
    if let Some((before, after)) = apart(base.workload.tokens, new.workload.tokens, MAX_WORK_DIFFERENCE) {
        differences.push(text!("{before:.0} against {after:.0} tokens", "{before:.0} 个 token 对 {after:.0} 个"));
    }
    if let Some((before, after)) = apart(base.workload.flops, new.workload.flops, MAX_WORK_DIFFERENCE) {
        let [before, after] = [before, after].map(|flops| flops / 1e9);
        differences.push(text!("{before:.1} against {after:.1} GFLOP", "{before:.1} GFLOP 对 {after:.1} GFLOP"));
    }
    let share = share_with_other_shapes([&base.operators, &new.operators]);
    if let Some(share) = share.filter(|&share| share > MAX_SHARE_WITH_OTHER_SHAPES).map(format_percent) {
        differences.push(text!("other shapes in {share} of the operators' time", "{share} 的算子耗时对应不同的 Shape"));
    }
    for category in [Category::Convolution, Category::Experts, Category::Optimizer] {
        let [before, after] = runs.map(|run| {
            let time = run.budget.get(&Line::Compute(Some(category))).copied().unwrap_or(0.0);
            (!run.kernel_types.is_empty()).then(|| time / run.budget.values().sum::<f64>())
        });
        if before
            .zip(after)
            .is_some_and(|(before, after)| before.min(after) == 0.0 && before.max(after) >= MIN_DEFINING_SHARE)
        {
            let (word, label) = (category.word(), category.label().zh);
            differences.push(text!("{word} kernels in one run only", "仅一次运行包含{label}算子"));
        }
    }
    differences
}

/// Whether both runs record any shapes that could show a difference in their work.
pub(super) fn shows_work([base, new]: [&StepTotals; 2]) -> bool {
    base.workload.flops.and(new.workload.flops).is_some()
        || share_with_other_shapes([&base.operators, &new.operators]).is_some()
        || base.platform == new.platform && !base.kernel_shapes.is_empty() && !new.kernel_shapes.is_empty()
}

pub(super) fn notes(runs @ [base, new]: [&StepTotals; 2], differences: &[Text]) -> Vec<Text> {
    let mut notes = Vec::new();
    if !differences.is_empty() {
        let list = |separator, of: fn(&Text) -> &str| differences.iter().map(of).collect::<Vec<_>>().join(separator);
        let (english, chinese) = (list("; ", |it| &it.en), list("；", |it| &it.zh));
        notes.push(text!(
            "The runs are not the same work. In a step of one rank: {english}.",
            "两次运行的工作量不同。单个 Rank 的一个 step 中：{chinese}。"
        ));
    }
    if base.platform != new.platform {
        let [before, after] = runs.map(|run| match run.platform {
            Platform::Ascend => "Ascend",
            Platform::Cuda => "CUDA",
            Platform::Rocm => "ROCm",
        });
        notes.push(text!(
            "The baseline ran on {before} and the new run on {after}, so kernels are matched by category, operator and module, not by name.",
            "基线运行在 {before} 上，新运行在 {after} 上，因此按类别、框架算子和模块对齐，不按 Kernel 名称对齐。"
        ));
    }
    if base.platform != new.platform && differences.is_empty() && !shows_work(runs) {
        notes.push(text!(
            "The runs may not be the same work: without shapes in both, that cannot be checked. Capture with record_shapes=True.",
            "两次运行的工作量可能不同：需要两者都记录 Shape 才能核对。请使用 record_shapes=True 采集。"
        ));
    }
    if base.ranks != new.ranks {
        notes.push(text!(
            "The baseline has {before} and the new run {after}. The means are over different ranks.",
            "基线包含 {before}，新运行包含 {after}，两者的均值基于不同的 Rank。",
            before = ranks_text(&base.ranks),
            after = ranks_text(&new.ranks),
        ));
    }
    if runs.iter().any(|run| run.is_one_span && !run.steps.is_empty()) {
        notes.push(text!(
            "A capture without steps counts as one step, so its length matters.",
            "没有 step 标记的数据整体计为一个 step，因此采集时长会影响结果。"
        ));
    }
    notes.extend(uneven_data(runs));
    notes.extend(data_of_one_run(runs));
    notes
}

fn uneven_data(runs @ [base, new]: [&StepTotals; 2]) -> impl Iterator<Item = Text> {
    let sorts: [(Text, RanksWith); 3] = [
        (text!("Kernels", "算子"), |it| &it.kernels),
        (text!("Host calls", "Host 调用"), |it| &it.host_calls),
        (text!("Memory peaks", "内存峰值"), |it| &it.memory),
    ];
    sorts.into_iter().filter(move |&(_, ranks_with)| is_uneven(runs, ranks_with)).map(|(what, ranks_with)| {
        text!(
            "{what} are not compared: the baseline has them for {before} and the new run for {after}, so the means would be over different ranks. Open the same ranks of both.",
            "{what}：未比较。基线中有此数据的是 {before}，新运行中是 {after}，均值会基于不同的 Rank。请在两次运行中打开相同的 Rank。",
            what = what,
            before = ranks_text(ranks_with(&base.coverage)),
            after = ranks_text(ranks_with(&new.coverage)),
        )
    })
}

fn data_of_one_run(runs @ [base, new]: [&StepTotals; 2]) -> impl Iterator<Item = Text> {
    let has = |test: fn(&StepTotals) -> bool| runs.map(test);
    let has_kernels = has(|run| !run.kernel_types.is_empty());
    let shows_shapes = base.platform == new.platform && has_kernels == [true; 2];
    let sorts = [
        (text!("Kernels", "算子"), has_kernels),
        (text!("Shapes", "Shape"), has(|run| !run.kernel_shapes.is_empty()).map(|has| has && shows_shapes)),
        (text!("Framework operators", "框架算子"), has(|run| !run.operators.is_empty())),
        (text!("Modules", "模块"), has(|run| run.operators.iter().any(|it| !it.module.is_empty()))),
        (text!("Collectives", "通信算子"), has(|run| !run.collectives.is_empty())),
        (text!("Host calls", "Host 调用"), has(|run| !run.host_calls.is_empty())),
    ];
    sorts.into_iter().filter(|(_, [before, after])| before != after).map(|(what, [before, _])| {
        let run = if before { text!("baseline", "基线") } else { text!("new run", "新运行") };
        text!(
            "{what} are not compared: only the {run} has them.",
            "{what}：未比较，只有{run}包含这类数据。",
            what = what,
            run = run
        )
    })
}
