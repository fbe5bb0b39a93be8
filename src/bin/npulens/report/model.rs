//! The part of the text report that describes the model.

use std::io::{Result, Write};

use itertools::Itertools;
use npulens::model::{Lang, Report, Text, format_duration, format_percent, format_ranks};
use npulens::session::views::{LayerStack, ModelView, TreeRow};
use npulens::{Session, text};

use super::tables::write_table;
use crate::terminal::plain;

const MAX_MODULES: usize = 5;

fn duration(us: f64) -> String {
    format_duration(us * 1e3)
}

/// How the capture's time divides among the kinds of step, where it has several or pauses.
pub fn kinds(out: &mut impl Write, session: &Session, lang: Lang) -> Result<()> {
    let Report { step_kind, step_kinds, .. } = session.report();
    let pauses = session.job().ranks.iter().map(|rank| rank.steps.pause_ns.iter().flatten().sum::<i64>());
    let pause_us = pauses.max().unwrap_or(0) as f64 / 1e3;
    if step_kinds.len() < 2 && pause_us == 0.0 {
        return Ok(());
    }
    let all_us: f64 = step_kinds.iter().map(|total| total.total_us).sum();
    let mut rows = Vec::new();
    for total in step_kinds {
        let is_reported = step_kinds.len() > 1 && Some(total.kind) == *step_kind;
        let remark = if is_reported {
            text!("this report; --kind names another", "本报告；可用 --kind 切换")
        } else {
            Text::default()
        };
        let (label, share) = (total.kind.label().get(lang).into(), format_percent(total.total_us / all_us));
        let times = [total.median_us, total.p99_us, total.total_us].map(duration);
        rows.push(
            [label, total.steps.to_string()].into_iter().chain(times).chain([share, remark.get(lang).into()]).collect(),
        );
    }
    if pause_us > 0.0 {
        let (label, remark) = (text!("no request", "无请求"), text!("part of no step", "不计入任何 step"));
        rows.push([label.get(lang), "", "", "", &duration(pause_us), "", remark.get(lang)].map(str::to_owned).into());
    }
    write_table(
        out,
        text!("Kind of step|steps|median|p99|total|share|", "Step 类型|个数|中位数|p99|总耗时|占比|").get(lang),
        1..6,
        rows,
    )
}

/// Of the first rank that has kernels.
pub fn structure(out: &mut impl Write, session: &Session, lang: Lang) -> Result<()> {
    let Some(view) = session.model_view(None) else { return Ok(()) };
    let remark = session.operators_view(Some(view.rank)).and_then(|view| view.memory_bound_remark);
    let lines = [layers(&view), phases(&view.tree), modules(&view.tree), utilisation(&view), remark];
    if lines.iter().any(Option::is_some) {
        let rank = view.rank;
        writeln!(out, "\n{}", text!("Model, per step on rank {rank}", "模型（Rank {rank}，每个 step）").get(lang))?;
    }
    lines.iter().flatten().try_for_each(|line| writeln!(out, "   {}", plain(line.get(lang))))
}

fn listed(items: impl Iterator<Item = (Text, String)>) -> Option<Text> {
    let items = items.collect_vec();
    let list =
        |lang, separator| items.iter().map(|(name, value)| format!("{} {value}", name.get(lang))).join(separator);
    (!items.is_empty()).then(|| Text { en: list(Lang::En, ", "), zh: list(Lang::Zh, "，") })
}

fn layers(view: &ModelView) -> Option<Text> {
    let &LayerStack { layers, micro_batches, head_us, layers_us, tail_us } = view.layer_stack.as_ref()?;
    let [head, within, tail] = [head_us, layers_us, tail_us].map(duration);
    let forward = &view.passes.first()?.layers;
    let kernels = forward.iter().find(|layer| layer.variant == 0)?.kernels;
    let passes =
        (micro_batches > 1).then(|| text!("Micro-batches: {micro_batches}.", "Micro-batch 数：{micro_batches}。"));
    let tokens = view.tokens.map(|tokens| text!("Tokens: {tokens:.0}.", "Token 数：{tokens:.0}。"));
    let replayed = view.graph_ratio.filter(|&ratio| ratio > 0.0).map(format_percent);
    let replayed = replayed.map(|share| text!("Replayed from a graph: {share}.", "图回放占比：{share}。"));
    let unlike = forward.iter().filter(|layer| layer.variant > 0).map(|layer| layer.layer).collect_vec();
    let unlike = (!unlike.is_empty()).then(|| format_ranks(&unlike));
    let unlike = unlike.map(|list| text!("Layers with other kernels: {list}.", "算子构成不同的层：{list}。"));
    let stack = text!(
        "{layers} layers of {kernels} kernels take {within}, with {head} before and {tail} after them.",
        "{layers} 层（每层 {kernels} 个算子）耗时 {within}，之前 {head}，之后 {tail}。"
    );
    Some([unlike, passes, tokens, replayed].into_iter().flatten().fold(stack, Text::then))
}

fn phases(tree: &[TreeRow]) -> Option<Text> {
    let phases = tree.iter().filter(|row| row.depth == 0 && row.phase.is_some()).collect_vec();
    let list =
        listed(phases.iter().map(|row| (row.name.clone(), duration(row.total_us)))).filter(|_| phases.len() > 1)?;
    Some(text!("Phases: {list}.", "阶段：{list}。", list = list))
}

/// By class, since a model has many instances of each.
fn modules(tree: &[TreeRow]) -> Option<Text> {
    let class = |name: &str| name.rsplit_once('_').map_or(name, |(class, _)| class).to_owned();
    let times = tree.iter().filter(|row| row.depth > 0).map(|row| (class(&row.name.en), row.self_us));
    let costliest = times.into_grouping_map().sum().into_iter();
    let costliest = costliest.sorted_by(|left, right| right.1.total_cmp(&left.1).then(left.0.cmp(&right.0)));
    let list = listed(costliest.take(MAX_MODULES).map(|(name, us)| (text!("{name}", "{name}"), duration(us))))?;
    Some(text!("Modules, by their own kernels: {list}.", "模块（按自身算子耗时）：{list}。", list = list))
}

fn utilisation(view: &ModelView) -> Option<Text> {
    let utilisation = view.utilisation.as_ref()?;
    let (mfu, peak) = (format_percent(utilisation.mfu_ratio), utilisation.peak_tflops);
    let losses = listed(utilisation.losses.iter().map(|loss| (loss.label.clone(), format_percent(loss.ratio))))?;
    Some(text!(
        "MFU {mfu} of {peak:.0} TFLOPS. The rest: {losses}.",
        "MFU {mfu}（峰值 {peak:.0} TFLOPS）。其余：{losses}。",
        losses = losses
    ))
}
