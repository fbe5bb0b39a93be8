//! The lanes of the model's phases and layers, which are runs of kernels.

use itertools::Itertools;

use super::{Details, Lane, LaneKind, Shade, Shown, Slice, Source, Value, nest};
use crate::model::{Detail, Kernels, Phase, Rank, Sym};

pub(super) fn lanes(_: &Rank, detail: &Detail) -> Vec<Lane> {
    let kernels = &detail.kernels;
    let phases = runs(kernels, Source::Phase, |row| Some((kernels.phase[row]? as u16, kernels.phase[row], None)));
    let layers =
        runs(kernels, Source::Layer, |row| Some((kernels.layer[row]?, kernels.phase[row], kernels.micro_batch[row])));
    // Inference is all forward, which a lane need not say.
    let has_phases = phases.iter().any(|slice| slice.number != Phase::Forward as u16);
    let lanes = [(LaneKind::Phases, "phases", phases, has_phases), (LaneKind::Layers, "layers", layers, true)];
    let shown = lanes.into_iter().filter(|(_, _, slices, is_telling)| *is_telling && !slices.is_empty());
    shown.map(|(kind, key, slices, _)| Lane::new(kind, key.into(), String::new(), nest(slices))).collect()
}

/// One slice for each run of kernels with the same number, phase and pass. Its row is that of its first kernel.
fn runs(
    kernels: &Kernels,
    source: Source,
    key: impl Fn(usize) -> Option<(u16, Option<Phase>, Option<u16>)>,
) -> Vec<Slice> {
    let mut slices: Vec<Slice> = Vec::new();
    let keyed = (0..kernels.len()).filter_map(|row| Some(((key(row)?, kernels.step[row]), row)));
    for (((number, ..), _), rows) in &keyed.chunk_by(|&(key, _)| key) {
        let own = rows.map(|(_, row)| {
            Slice::new(source, row, Sym::NONE, Shade::Other, kernels.start_ns[row], kernels.dur_ns[row])
        });
        let Some(run) = own.reduce(|run, next| Slice { end: run.end.max(next.end), ..run }) else { continue };
        // A kernel on another stream may outlast its layer, which would put the next one into a second row.
        if let Some(before) = slices.last_mut() {
            before.end = before.end.min(run.start);
        }
        slices.push(Slice { number, ..run });
    }
    slices
}

pub(super) fn label(slice: &Slice) -> String {
    match slice.source {
        Source::Phase => Phase::ALL[usize::from(slice.number)].word().to_owned(),
        _ => format!("Layer {}", slice.number),
    }
}

pub(super) fn details(shown: Shown, detail: &Detail, source: Source, row: u32) -> Option<Details> {
    let first = detail.kernels.iter().nth(row as usize)?;
    let place = shown.find(source, row, first.start_ns)?;
    let of_layer = |number: Option<u16>| number.filter(|_| source == Source::Layer).map(|it| Value::Number(it.into()));
    let fields = [
        ("step", first.step.map(|step| Value::Number(step.into()))),
        ("phase", first.phase.map(|phase| Value::Text(phase.word().into()))),
        ("layer", of_layer(first.layer)),
        ("micro_batch", of_layer(first.micro_batch)),
    ];
    let fields = fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
    let (stack, launched_by, launched, peers) = Default::default();
    Some(Details { place, fields, stack, launched_by, launched, peers })
}
