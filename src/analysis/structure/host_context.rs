//! Phases, modules and source lines from the host calls around each kernel's launch.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Detail, HostCalls, Kernels, Layer, Ns, Phase, Strings, Sym};

/// Frames in these packages and files are PyTorch's or Python's own, so nobody would change them.
const FRAMEWORK_FOLDERS: [&str; 6] = ["torch", "torch_npu", "triton", "multiprocessing", "concurrent", "asyncio"];
const WRAPPER_FILES: [&str; 4] = ["threading.py", "contextlib.py", "functools.py", "runpy.py"];

/// The module that first called each module, in order of first call.
pub(in crate::analysis) type ModuleParents = IndexMap<Sym, Sym>;

/// What a call's name says.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    /// The engine evaluating one node of the backward graph.
    Evaluation,
    /// Such a node. Old versions record it without the evaluation around it.
    Node,
    /// The node of a checkpoint, which runs its block's forward pass again.
    CheckpointNode,
    Recomputation,
    Optimizer,
    Module(Sym),
    Frame(Sym),
    Other,
}

/// Where a call is made.
#[derive(Clone, Copy, Default)]
struct CallContext {
    phase: Option<Phase>,
    module: Sym,
    source: Sym,
    /// The call that evaluates the innermost backward node around it.
    evaluation: Option<u32>,
    /// The innermost operator around it that has a sequence number.
    numbered: Option<u32>,
}

#[derive(Default)]
pub(super) struct HostContext {
    /// For each call, its position in `places`; empty without framework calls.
    place_of_call: Vec<u32>,
    /// The default, and then those of the operators. Python's frames are too many to keep.
    places: Vec<CallContext>,
    /// For each evaluation, the forward operator that made its node.
    forward_of: FxHashMap<u32, u32>,
    differentiated: FxHashSet<u32>,
    has_backward: bool,
    pub parents: ModuleParents,
}

impl HostContext {
    pub fn of(detail: &Detail, strings: &mut Strings) -> HostContext {
        let calls = &detail.host_calls;
        let mut context = HostContext::default();
        if detail.kernels.operator_id.iter().all(Option::is_none) {
            return context;
        }
        (context.place_of_call, context.places) = (vec![0; calls.len()], vec![CallContext::default()]);
        let has_frames = calls.layer.contains(&Layer::Python);
        let mut order =
            (0..calls.len()).filter(|&row| matches!(calls.layer[row], Layer::Framework | Layer::Python)).collect_vec();
        order.sort_by_key(|&row| (calls.thread[row], calls.start_ns[row], Reverse(calls.dur_ns[row])));

        let (mut meanings, mut lines) = (FxHashMap::default(), FxHashMap::default());
        let (mut nodes, mut forwards) = (Vec::new(), Vec::new());
        let mut open: Vec<(usize, Meaning, CallContext)> = Vec::new();
        for row in order {
            let call = calls.get(row);
            let is_over = |outer: usize| {
                calls.thread[outer] != call.thread || calls.start_ns[outer] + calls.dur_ns[outer] <= call.start_ns
            };
            while open.pop_if(|(outer, ..)| is_over(*outer)).is_some() {}
            let meaning =
                *meanings.entry((call.layer, call.name)).or_insert_with(|| meaning(call.layer, call.name, strings));
            let outer = open.last().map(|&(.., place)| place).unwrap_or_default();
            let operator_around = || open.iter().rev().find(|(outer, ..)| calls.layer[*outer] == Layer::Framework);
            let is_evaluated = matches!(meaning, Meaning::Node | Meaning::CheckpointNode)
                && operator_around().is_some_and(|&(_, outer, _)| outer == Meaning::Evaluation);
            let mut place = context.enter(outer, meaning, call.id, is_evaluated);

            if let Some(sequence) = call.sequence.filter(|&sequence| sequence >= 0) {
                match meaning {
                    Meaning::Evaluation | Meaning::Node | Meaning::CheckpointNode => {
                        nodes.extend(place.evaluation.map(|evaluation| (evaluation, sequence)));
                    }
                    // Without frames, only its number shows that an operator within a node records gradients again.
                    _ if place.phase == Some(Phase::Backward) && (has_frames || sequence == 0) => {}
                    _ => {
                        place.phase =
                            place.phase.map(|phase| if phase == Phase::Backward { Phase::Recompute } else { phase });
                        place.numbered = Some(call.id);
                        forwards.push((sequence, place.phase == Some(Phase::Recompute), call.start_ns, call.id));
                    }
                }
            }
            // A frame names the line on which its function begins, but a stack names the line that is running.
            if !call.stack.is_none() {
                let line = *lines.entry(call.stack).or_insert_with(|| source_in(call.stack, strings));
                place.source = if line.is_none() { place.source } else { line };
            }
            if call.layer == Layer::Framework {
                context.place_of_call[row] = context.places.len() as u32;
                context.places.push(place);
            }
            open.push((row, meaning, place));
        }
        context.link(calls, nodes, forwards);
        context
    }

    fn place(&self, call: u32) -> CallContext {
        self.places[self.place_of_call[call as usize] as usize]
    }

    fn enter(&mut self, outer: CallContext, meaning: Meaning, id: u32, is_evaluated: bool) -> CallContext {
        let evaluating = CallContext { phase: Some(Phase::Backward), evaluation: Some(id), ..CallContext::default() };
        self.has_backward |= matches!(meaning, Meaning::Evaluation | Meaning::Node);
        match meaning {
            Meaning::Evaluation => evaluating,
            Meaning::Node if is_evaluated || outer.phase == Some(Phase::Backward) => outer,
            Meaning::Node => evaluating,
            Meaning::CheckpointNode if !is_evaluated => CallContext { phase: Some(Phase::Recompute), ..evaluating },
            Meaning::CheckpointNode | Meaning::Recomputation => CallContext { phase: Some(Phase::Recompute), ..outer },
            Meaning::Optimizer => CallContext { phase: Some(Phase::Optimizer), ..outer },
            Meaning::Module(module) => {
                // A parent is always known before its child, so the modules form a tree.
                self.parents.entry(module).or_insert(outer.module);
                let phase = match outer.phase {
                    None => Phase::Forward,
                    Some(Phase::Backward) => Phase::Recompute,
                    Some(phase) => phase,
                };
                CallContext { phase: Some(phase), module, ..outer }
            }
            Meaning::Frame(source) => CallContext { source, ..outer },
            Meaning::Other => outer,
        }
    }

    /// Several operators share a node's number, and the latest made it. Each thread counts for itself, so a node
    /// within a checkpoint's is looked for among the recomputed operators.
    fn link(&mut self, calls: &HostCalls, nodes: Vec<(u32, i64)>, mut forwards: Vec<(i64, bool, Ns, u32)>) {
        forwards.sort_unstable();
        for (evaluation, sequence) in nodes {
            let evaluated_ns = calls.start_ns[evaluation as usize];
            let latest = |is_recomputed: bool| {
                let end = forwards.partition_point(|&forward| forward < (sequence, is_recomputed, evaluated_ns, 0));
                forwards[..end].last().filter(|forward| (forward.0, forward.1) == (sequence, is_recomputed))
            };
            let is_nested = |&&(.., id): &&(i64, bool, Ns, u32)| {
                let around = self.place(id).evaluation.map(|outer| calls.get(outer as usize));
                around.is_some_and(|outer| evaluated_ns < outer.start_ns + outer.dur_ns)
            };
            if let Some(&(.., id)) = latest(true).filter(is_nested).or_else(|| latest(false)) {
                self.forward_of.insert(evaluation, id);
                self.differentiated.insert(id);
            }
        }
    }

    /// Overrides the phases that the order of kernels gave, wherever the host knows better.
    pub fn annotate(&self, rows: &[usize], kernels: &mut Kernels, calls: &HostCalls) {
        let mut backward_thread = None;
        for &row in rows {
            let operator = kernels.operator_id[row].filter(|&id| (id as usize) < self.place_of_call.len());
            let Some(operator) = operator else {
                // It was launched before the capture began, in a step of which only the end is there.
                if self.has_backward && kernels.launch_id[row].is_none() && kernels.step[row].is_none() {
                    kernels.phase[row] = None;
                }
                continue;
            };
            let (place, thread) = (self.place(operator), calls.thread[operator as usize]);
            let forward = place.evaluation.and_then(|evaluation| self.forward_of.get(&evaluation));
            let origin = forward.filter(|_| place.module.is_none()).map_or(place, |&id| self.place(id));
            (kernels.module[row], kernels.source[row]) = (origin.module, origin.source);

            let is_differentiated = place.numbered.is_some_and(|id| self.differentiated.contains(&id));
            let guess = match kernels.phase[row] {
                _ if is_differentiated => Some(Phase::Forward),
                guess if !self.has_backward => guess,
                Some(Phase::Forward) if !self.parents.is_empty() => None,
                Some(Phase::Backward | Phase::Recompute) => {
                    (backward_thread == Some(thread)).then_some(Phase::Backward)
                }
                guess => guess,
            };
            kernels.phase[row] = place.phase.or(guess);
            if place.phase == Some(Phase::Backward) {
                backward_thread = Some(thread);
            }
        }
    }
}

fn meaning(layer: Layer, name: Sym, strings: &mut Strings) -> Meaning {
    let text = strings[name].to_owned();
    if layer == Layer::Python {
        return match text.strip_prefix("nn.Module: ") {
            Some(module) => Meaning::Module(strings.intern(module)),
            None if text.contains("checkpoint.py") && text.ends_with(": recompute_fn") => Meaning::Recomputation,
            None if text.contains("clip_grad") => Meaning::Optimizer,
            None => {
                Some(source_in(name, strings)).filter(|line| !line.is_none()).map_or(Meaning::Other, Meaning::Frame)
            }
        };
    }
    let is_node = text.trim_end_matches(|letter: char| letter.is_ascii_digit()).ends_with("Backward");
    match &text[..] {
        _ if text.starts_with("autograd::engine::evaluate_function") => Meaning::Evaluation,
        _ if text.starts_with("Optimizer.") => Meaning::Optimizer,
        _ if text.starts_with("aclnn") => Meaning::Other,
        _ if is_node && text.starts_with("Checkpoint") && !text.contains("WithoutOutput") => Meaning::CheckpointNode,
        _ if is_node || text.starts_with("torch::autograd::") => Meaning::Node,
        _ => Meaning::Other,
    }
}

/// `modeling.py(88): forward` from the innermost of these frames that is the model's code. The folder is left out, as
/// it may name the user.
fn source_in(frames: Sym, strings: &mut Strings) -> Sym {
    let line = strings[frames].lines().find_map(|frame| {
        let frame = frame.trim().trim_end_matches(';');
        let (path, _) = frame.split_once(".py(")?;
        let installed = ["site-packages/", "dist-packages/"].iter().find_map(|folder| path.rsplit_once(folder));
        let is_standard = installed.is_none() && path.contains("lib/python");
        let below = installed.map_or(path, |(_, below)| below);
        let is_framework = below.split_once('/').is_some_and(|(top, _)| FRAMEWORK_FOLDERS.contains(&top));
        let line = &frame[path.rfind(['/', '\\']).map_or(0, |slash| slash + 1)..];
        let is_wrapper = WRAPPER_FILES.iter().any(|file| line.starts_with(file));
        (!is_standard && !is_framework && !is_wrapper).then(|| line.to_owned())
    });
    strings.intern(&line.unwrap_or_default())
}
