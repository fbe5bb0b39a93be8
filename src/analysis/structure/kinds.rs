//! The kind of each step, its tokens and the share that was replayed from a graph.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::StepKernels;
use crate::analysis::device::kernels::{
    AttentionUse, BLOCK_TABLE_INPUT, KEY_LENGTHS_INPUT, Role, Shape, elements, factors, shapes,
};
use crate::analysis::stats;
use crate::model::{Category, Detail, Kernels, Ns, Phase, Rank, StepKind, Strings};

/// Speculative decoding checks up to this many tokens of a request in one step.
const MAX_DECODE_TOKENS_PER_REQUEST: u64 = 8;
/// Where the number of requests is not recorded, more tokens than this are no decode.
const MAX_DECODE_TOKENS: u64 = 1_024;
/// A decode's multiplications only read their weights, so their time hardly depends on the batch. A step whose
/// multiplications take this many times as long as those of the lighter steps has prompts in it.
const MIN_PREFILL_FACTOR: f64 = 2.0;
/// The weights of one multiplication are read within this time.
const MAX_DECODE_MATMUL_NS: f64 = 250_000.0;
/// A first step that takes this many times as long as the others of its kind is a warm-up.
const MIN_WARM_UP_FACTOR: f64 = 2.0;
const MIN_STEPS_AFTER_WARM_UP: usize = 2;

/// What one step's kernels show by themselves.
pub(super) struct StepTraits {
    step: Option<i32>,
    /// Where types or shapes decide it.
    kind: Option<StepKind>,
    /// The use of its attention kernels, if it has layers.
    attention: Option<AttentionUse>,
    /// One token attends to all before it, so only a prompt needs a causal mask.
    builds_causal_mask: bool,
    mean_matmul_ns: Option<f64>,
    tokens: Option<u32>,
    graph_ratio: f64,
}

impl StepTraits {
    pub fn of(step: &StepKernels, kernels: &Kernels, strings: &Strings) -> StepTraits {
        let in_layers = || step.rows.iter().copied().filter(|&row| kernels.layer[row].is_some());
        let trains = step.rows.iter().any(|&row| kernels.phase[row].is_some_and(|phase| phase != Phase::Forward));
        let attending = in_layers().filter_map(|row| match step.operator(row) {
            operator if operator.role == Role::Softmax && step.categories[row] == Category::Attention => {
                Some((row, AttentionUse::Dense))
            }
            operator => Some((row, operator.attention?)),
        });
        let attending = attending.unique_by(|&(row, _)| step.grouped.group_index(row)).collect_vec();
        let kind_of = |&(row, usage): &(usize, AttentionUse)| {
            let inputs = shapes(&strings[kernels.input_shapes[row]]);
            let is_token_major = strings[kernels.op_type[row]].starts_with("aten::_flash");
            requests_of(usage, step.operator(row).role, &inputs, is_token_major)
        };
        let served =
            attending.iter().filter_map(kind_of).reduce(|all, one| if all == one { all } else { StepKind::Mixed });
        let matmuls = in_layers().filter(|&row| step.categories[row] == Category::Matmul);
        StepTraits {
            step: step.step,
            kind: trains.then_some(StepKind::Train).or(served),
            attention: attending.first().map(|&(_, usage)| usage),
            builds_causal_mask: in_layers().any(|row| step.operator(row).role == Role::Triangle),
            mean_matmul_ns: stats::mean(matmuls.map(|row| kernels.dur_ns[row] as f64)),
            tokens: tokens(step, kernels, strings),
            graph_ratio: graph_ratio(&step.rows, kernels),
        }
    }
}

/// The kind of step that one attention kernel shows.
fn requests_of(usage: AttentionUse, role: Role, inputs: &[Shape], is_token_major: bool) -> Option<StepKind> {
    let decode_if = |is_decode| Some(if is_decode { StepKind::Decode } else { StepKind::Prefill });
    let first_side = |input: usize| inputs.get(input)?.first().copied();
    match (usage, &inputs[0][..]) {
        (AttentionUse::Decode | AttentionUse::Prefill, _) => decode_if(usage == AttentionUse::Decode),
        (_, []) => None,
        // The input of a softmax has a row for each query.
        (_, &[.., queries, _]) if role == Role::Softmax => decode_if(queries == 1),
        (_, &[_, queries, _, _]) if is_token_major => decode_if(queries == 1),
        // Either of the middle sides may be the sequence, and no model has a single head.
        (_, &[_, one, other, _]) => decode_if(one.min(other) == 1),
        (AttentionUse::Dense, query) => decode_if(inputs.get(1)?.get(..2) != query.get(..2) && query.contains(&1)),
        (_, &[tokens, ..]) => {
            let blocks = first_side(BLOCK_TABLE_INPUT).filter(|_| role == Role::ServingAttention);
            let has_cache = blocks.is_some() || first_side(1).is_some_and(|keys| keys != tokens);
            match first_side(KEY_LENGTHS_INPUT).filter(|_| role == Role::ServingAttention).or(blocks) {
                _ if !has_cache && inputs.len() > 1 => Some(StepKind::Prefill),
                None => decode_if(tokens <= MAX_DECODE_TOKENS),
                Some(requests) if tokens <= requests.saturating_mul(MAX_DECODE_TOKENS_PER_REQUEST) => {
                    Some(StepKind::Decode)
                }
                Some(1) => Some(StepKind::Prefill),
                Some(_) => Some(StepKind::Mixed),
            }
        }
    }
}

/// The rows of the first multiplication of each forward pass, padding included.
fn tokens(step: &StepKernels, kernels: &Kernels, strings: &Strings) -> Option<u32> {
    let opens_pass = |&row: &usize| {
        kernels.layer[row] == Some(0)
            && kernels.phase[row] == Some(Phase::Forward)
            && matches!(step.operator(row).role, Role::MatMul | Role::MatMulWithCollective)
            && !kernels.input_shapes[row].is_none()
    };
    let rows_of = |row: usize| {
        let (inputs, outputs) =
            (shapes(&strings[kernels.input_shapes[row]]), shapes(&strings[kernels.output_shapes[row]]));
        let is_tiled = strings[kernels.output_formats[row]].starts_with("FRACTAL");
        match &outputs[0][..] {
            [.., _, blocks, side, _] if is_tiled => Some(*blocks as f64 * *side as f64),
            [rows @ .., _] => Some(elements(rows)),
            [] => factors(&inputs).map(|(left, _)| elements(&left[..left.len() - 1])),
        }
    };
    let firsts = step
        .rows
        .iter()
        .copied()
        .filter(opens_pass)
        .dedup_by(|&one, &next| kernels.micro_batch[one] == kernels.micro_batch[next]);
    let mut rows = firsts.filter_map(rows_of);
    // A server's later passes are those of a draft model, over the same tokens.
    let trains = step.rows.iter().any(|&row| kernels.phase[row] == Some(Phase::Backward));
    let tokens = if trains { rows.reduce(|all, one| all + one) } else { rows.next() };
    tokens.map(|tokens| tokens as u32)
}

/// A Triton kernel within a graph may name none, so a kernel between two replayed ones of its stream counts too.
fn graph_ratio(rows: &[usize], kernels: &Kernels) -> f64 {
    let is_replayed = |row: usize| kernels.model_id[row].is_some();
    let is_between = |&(before, own, after): &(usize, usize, usize)| {
        !is_replayed(own)
            && is_replayed(before)
            && is_replayed(after)
            && kernels.stream[before] == kernels.stream[own]
            && kernels.stream[after] == kernels.stream[own]
    };
    let named = rows.iter().filter(|&&row| is_replayed(row)).count();
    let unnamed = if named == 0 { 0 } else { rows.iter().copied().tuple_windows().filter(is_between).count() };
    (named + unnamed) as f64 / rows.len() as f64
}

/// Writes the kinds, with what only the steps together can tell.
pub(super) fn annotate(rank: &mut Rank, detail: &Detail, traits: &[StepTraits]) {
    let kernels = &detail.kernels;
    // A kernel table of level 0 does not say whether a kernel was replayed.
    let knows_graphs = rank.meta.is_gpu()
        || kernels.model_id.iter().any(Option::is_some)
        || kernels.launch_id.iter().any(Option::is_some)
        || kernels.input_shapes.iter().any(|shapes| !shapes.is_none());
    let trains = traits.iter().any(|step| step.kind == Some(StepKind::Train));
    let matmuls = traits.iter().filter_map(|step| step.mean_matmul_ns);
    let light_ns = stats::quantile(matmuls.clone(), 0.1).unwrap_or(0.0);
    let is_heavy = |matmul_ns: f64| matmul_ns >= MIN_PREFILL_FACTOR * light_ns;
    let has_prefills = matmuls.clone().any(is_heavy) || traits.iter().any(|step| step.builds_causal_mask);
    let kind_of = |step: &StepTraits| match (step.kind, step.attention) {
        // An evaluation among training steps serves nobody.
        (Some(StepKind::Prefill) | None, Some(AttentionUse::Dense)) if trains => StepKind::Other,
        (Some(kind), _) => kind,
        (None, None) => StepKind::Other,
        _ if step.builds_causal_mask || step.mean_matmul_ns.is_some_and(is_heavy) => StepKind::Prefill,
        _ if has_prefills => StepKind::Decode,
        (None, Some(AttentionUse::Serving)) if light_ns <= MAX_DECODE_MATMUL_NS => StepKind::Decode,
        _ => StepKind::Other,
    };

    let by_step: FxHashMap<Option<i32>, &StepTraits> = traits.iter().map(|step| (step.step, step)).collect();
    let only = traits.iter().exactly_one().ok().filter(|_| rank.steps.len() == 1);
    let steps = &mut rank.steps;
    for row in 0..steps.len() {
        let Some(own) = by_step.get(&steps.step[row]).copied().or(only) else { continue };
        (steps.kind[row], steps.tokens[row]) = (Some(kind_of(own)), own.tokens);
        steps.graph_ratio[row] = knows_graphs.then_some(own.graph_ratio);
    }
    if is_warm_up(rank, kernels) {
        rank.steps.kind[0] = Some(StepKind::WarmUp);
    }
    rank.steps.own_kind = rank.steps.kind.clone();
}

/// Plain forward passes may be those of an evaluation, whose gaps are its data loader's.
pub(super) fn is_server(rank: &Rank, traits: &[StepTraits]) -> bool {
    let has = |kind| rank.steps.kind.contains(&Some(kind));
    let attends_for_requests =
        traits.iter().filter_map(|step| step.attention).any(|usage| usage != AttentionUse::Dense);
    (attends_for_requests || has(StepKind::Decode)) && !has(StepKind::Train)
}

/// Whether the first step is slow for the work that it does. A pause after it does not count.
fn is_warm_up(rank: &Rank, kernels: &Kernels) -> bool {
    let Some(first) = rank.steps.iter().next().filter(|step| step.kind.is_some() && step.step.is_some()) else {
        return false;
    };
    let alike = rank.steps.iter().skip(1).filter(|step| (step.kind, step.tokens) == (first.kind, first.tokens));
    let spans = alike.map(|step| step.span_ns as f64).collect_vec();
    let own = || kernels.iter().filter(|kernel| kernel.step == first.step);
    let worked_ns = |end: Ns| (end - first.start_ns.unwrap_or(end)).min(first.span_ns) as f64;
    // Prompts of unknown length may simply differ.
    let may_differ = first.tokens.is_none() && matches!(first.kind, Some(StepKind::Prefill | StepKind::Mixed));
    let Some(usual_ns) = stats::median(spans.iter().copied()).filter(|_| spans.len() >= MIN_STEPS_AFTER_WARM_UP) else {
        return false;
    };
    let is_slow = |ns: f64| ns >= MIN_WARM_UP_FACTOR * usual_ns;
    // A step that is as slow later on shows that the first was no warm-up.
    !may_differ
        && is_slow(first.span_ns as f64)
        && !spans.iter().any(|&span| is_slow(span) && span < 2.0 * first.span_ns as f64)
        && own().map(|kernel| kernel.start_ns + kernel.dur_ns).max().is_some_and(|end| is_slow(worked_ns(end)))
}
