//! Writes down what one pipeline stage does in a step, for each workload and schedule.

use indexmap::IndexSet;

use super::kernels::ModelKernel::{self, *};
use super::kernels::Weight::{Down, Projection, Qkv, Up};
use super::kernels::{ELEMENT_BYTES, HEADS_PER_KEY, HIDDEN, REQUESTS, Shard, TOKENS, Weight};
use super::layout::{Dimension, Team};
use super::network::{Exchange, Halves, Pattern, Side};
use super::program::{Action, Op};
use super::{Fault, Spec};

const FORWARD: &[ModelKernel] =
    &[Norm, Forward(Qkv), Rotary, Rotary, Attention, Forward(Projection), Forward(Up), Gate, Forward(Down), Add];
const AFTER_FORWARD: &[ModelKernel] = &[Add];
const MLP_BACKWARD: &[ModelKernel] =
    &[InputGradient(Down), WeightGradient(Down), GateGradient, InputGradient(Up), WeightGradient(Up)];
const ATTENTION_BACKWARD: &[ModelKernel] = &[
    InputGradient(Projection),
    WeightGradient(Projection),
    AttentionGradient,
    RotaryGradient,
    RotaryGradient,
    InputGradient(Qkv),
    Add,
];
/// Needs no result of the backward all-reduce, so it can hide it.
const BESIDE_BACKWARD: &[ModelKernel] = &[WeightGradient(Qkv)];
const AFTER_BACKWARD: &[ModelKernel] = &[NormGradient, Add];
pub const LAYER: [&[ModelKernel]; 6] =
    [FORWARD, AFTER_FORWARD, MLP_BACKWARD, ATTENTION_BACKWARD, BESIDE_BACKWARD, AFTER_BACKWARD];
pub const KERNELS_PER_LAYER: u32 = (FORWARD.len()
    + AFTER_FORWARD.len()
    + MLP_BACKWARD.len()
    + ATTENTION_BACKWARD.len()
    + BESIDE_BACKWARD.len()
    + AFTER_BACKWARD.len()) as u32;

const ACTIVATION_BYTES: u64 = TOKENS * HIDDEN * ELEMENT_BYTES;
/// The last gradients have nothing to hide under, so their bucket is this part of a layer's.
const LAST_BUCKET_PART: u64 = 8;
const GRADIENT_NORM_BYTES: u64 = 4;
/// A server's layer, with the two all-reduces between these parts.
const SERVING_ATTENTION: &[ModelKernel] = &[Norm, Forward(Qkv), Rotary, PagedAttention, Forward(Projection)];
const SERVING_MLP: &[ModelKernel] = &[Add, Norm, Forward(Up), Gate, Forward(Down)];
pub const SERVING_LAYER: [&[ModelKernel]; 3] = [SERVING_ATTENTION, SERVING_MLP, &[Add]];
const SERVING_HEAD: &[ModelKernel] = &[Norm, Forward(Weight::Vocabulary(8_192)), Sample];
const DECODE_BYTES: u64 = REQUESTS * HIDDEN * ELEMENT_BYTES;
/// Marks the slots of planted operations, which must not shift those of the others.
const PLANTED: u32 = 1 << 31;

pub struct StepWriter<'a> {
    spec: &'a Spec,
    shard: Shard,
    layers: u32,
    /// The healthy compute time of one micro-batch, forward and backward.
    pass_ns: f64,
    stage: u32,
    works: &'a mut IndexSet<ModelKernel>,
    ops: Vec<Op>,
    /// The next slot of a usual and of a planted operation.
    slots: [u32; 2],
}

impl<'a> StepWriter<'a> {
    pub fn new(
        spec: &'a Spec,
        shard: Shard,
        layers: u32,
        pass_ns: f64,
        stage: u32,
        works: &'a mut IndexSet<ModelKernel>,
    ) -> Self {
        StepWriter { spec, shard, layers, pass_ns, stage, works, ops: Vec::new(), slots: [0; 2] }
    }

    pub fn step(mut self) -> Vec<Op> {
        if self.spec.serves() {
            self.serve();
        } else {
            self.train();
        }
        self.push(Action::EndStep);
        self.ops
    }

    fn serve(&mut self) {
        self.push(Action::BeginMicroBatch(0));
        self.begin_layer(0);
        if self.spec.graph {
            self.push(Action::Replay);
        }
        self.kernels(&[Embedding]);
        for layer in 0..self.layers {
            if layer > 0 {
                self.begin_layer(layer);
            }
            self.kernels(SERVING_ATTENTION);
            self.all_reduce(Dimension::Tensor, DECODE_BYTES, false);
            self.kernels(SERVING_MLP);
            if self.spec.expert == 1 {
                self.all_reduce(Dimension::Tensor, DECODE_BYTES, false);
            }
            self.kernels(&[Add]);
        }
        self.kernels(SERVING_HEAD);
    }

    fn train(&mut self) {
        self.kernels(&[ZeroGradients]);
        if self.spec.virtual_stages > 1 {
            self.interleaved();
        } else {
            self.one_forward_one_backward();
        }
        let last_bucket = self.shard.trained_elements() * ELEMENT_BYTES / LAST_BUCKET_PART;
        self.all_reduce(Dimension::Data, last_bucket, false);
        self.kernels(&[GradientNorm]);
        self.all_reduce(Dimension::World, GRADIENT_NORM_BYTES, false);
        (0..self.layers).for_each(|_| self.kernels(&[Optimizer]));
    }

    /// Megatron's schedule without interleaving.
    fn one_forward_one_backward(&mut self) {
        let count = self.spec.micro_batch_count();
        let warm_up = (self.spec.pipeline - self.stage - 1).min(count);
        for micro_batch in 0..warm_up {
            self.pass(Side::Previous, false, true);
            self.forward(micro_batch, 0);
            self.pass(Side::Next, true, false);
        }
        if warm_up < count {
            self.pass(Side::Previous, false, true);
        }
        for micro_batch in warm_up..count {
            self.forward(micro_batch, 0);
            self.pass(Side::Next, true, true);
            self.backward(micro_batch - warm_up);
            self.pass(Side::Previous, true, micro_batch + 1 < count);
        }
        for micro_batch in count - warm_up..count {
            self.pass(Side::Next, false, true);
            self.backward(micro_batch);
            self.pass(Side::Previous, true, false);
        }
    }

    /// Megatron's interleaved schedule. After each turn, one batch sends its results and receives what the next needs.
    fn interleaved(&mut self) {
        let Spec { pipeline: stages, virtual_stages: chunks, .. } = *self.spec;
        let (total, warm_up) = (self.spec.micro_batch_count() * chunks, interleaved_warm_up(self.spec, self.stage));
        let micro_batch = |pass: u32| pass / (stages * chunks) * stages + pass % stages;
        // In the order in which that direction visits them, as are the stages.
        let chunk = |pass: u32| pass / stages % chunks;
        let halves = |place: u32, done: Option<u32>, next: Option<u32>| Halves {
            sends: done.is_some_and(|pass| place + 1 < stages || chunk(pass) + 1 < chunks),
            receives: next.is_some_and(|pass| place > 0 || chunk(pass) > 0),
        };
        let forward_in = |turn: u32| Some(turn).filter(|&pass| pass < total);
        let backward_in = |turn: u32| turn.checked_sub(warm_up).filter(|&pass| pass < total);
        for turn in 0..=total + warm_up {
            let before = turn.checked_sub(1);
            let forwards = halves(self.stage, before.and_then(forward_in), forward_in(turn));
            let backwards = halves(stages - 1 - self.stage, before.and_then(backward_in), backward_in(turn));
            if [forwards, backwards] != [Halves::default(); 2] {
                let bytes = TOKENS * self.shard.width * ELEMENT_BYTES;
                self.exchange(Dimension::Pipeline, Pattern::Batch { forwards, backwards }, bytes, false);
            }
            forward_in(turn).into_iter().for_each(|pass| self.forward(micro_batch(pass), chunk(pass)));
            backward_in(turn).into_iter().for_each(|pass| self.backward(micro_batch(pass)));
        }
    }

    fn forward(&mut self, micro_batch: u32, chunk: u32) {
        if chunk == 0 {
            self.push(Action::BeginMicroBatch(micro_batch));
        }
        if (self.stage, chunk) == (0, 0) {
            self.kernels(&[Embedding]);
        }
        for layer in 0..self.layers {
            self.begin_layer(layer);
            self.gather_weights(layer);
            self.kernels(FORWARD);
            self.push(Action::Keep(micro_batch));
            self.all_reduce(Dimension::Tensor, ACTIVATION_BYTES, false);
            self.kernels(AFTER_FORWARD);
        }
        self.plant(&[Forward]);
        if (self.stage + 1, chunk + 1) == (self.spec.pipeline, self.spec.virtual_stages) {
            self.kernels(&[Loss]);
        }
    }

    fn backward(&mut self, micro_batch: u32) {
        let overlap = self.spec.overlap;
        self.plant(&[InputGradient, WeightGradient]);
        for layer in 0..self.layers {
            self.gather_weights(layer);
            self.kernels(MLP_BACKWARD);
            if self.spec.sharded {
                self.exchange(Dimension::Data, Pattern::ReduceScatter, self.layer_bytes(), overlap);
            } else if micro_batch + 1 == self.spec.micro_batch_count() {
                self.all_reduce(Dimension::Data, self.layer_bytes(), overlap);
            }
            self.kernels(ATTENTION_BACKWARD);
            self.all_reduce(Dimension::Tensor, ACTIVATION_BYTES, overlap);
            self.kernels(BESIDE_BACKWARD);
            self.push(Action::Join(Dimension::Tensor));
            self.kernels(AFTER_BACKWARD);
            self.push(Action::Release(micro_batch));
        }
    }

    fn layer_bytes(&self) -> u64 {
        self.shard.trained_elements() * ELEMENT_BYTES
    }

    /// Waits for the weights of the layer at this place in a pass, and fetches the next one's beside it.
    fn gather_weights(&mut self, place: u32) {
        if !self.spec.sharded {
            return;
        }
        if place == 0 {
            self.exchange(Dimension::Data, Pattern::AllGather, self.layer_bytes(), false);
        }
        self.push(Action::Join(Dimension::Data));
        if place + 1 < self.layers {
            self.exchange(Dimension::Data, Pattern::AllGather, self.layer_bytes(), self.spec.overlap);
        }
    }

    fn begin_layer(&mut self, layer: u32) {
        // Only planted faults act on it, and it takes no slot from them either.
        self.ops.push(Op { slot: self.slots[0], action: Action::BeginLayer(layer) });
    }

    /// Adds these of the three multiplications by each weight that a fault gives this stage.
    fn plant(&mut self, multiplications: &[fn(Weight) -> ModelKernel]) {
        for fault in &self.spec.faults {
            let columns = |share: f64| Shard::columns_for(share * self.pass_ns / 3.0);
            let (weight, only_on) = match *fault {
                Fault::HeavyStage { stage, share } if stage == self.stage => (Weight::Vocabulary(columns(share)), None),
                Fault::MoreWork { rank, share } => (Weight::Extra(columns(share)), Some(rank)),
                _ => continue,
            };
            for multiplication in multiplications {
                let work = self.works.insert_full(multiplication(weight)).0;
                self.ops.push(Op { slot: PLANTED | self.slots[1], action: Action::Kernel { work, only_on } });
                self.slots[1] += 1;
            }
        }
    }

    /// Pipeline traffic with a neighbour. Activations go before gradients on both sides, so neither blocks the other.
    fn pass(&mut self, side: Side, sends: bool, receives: bool) {
        let exists = match side {
            Side::Previous => self.stage > 0,
            Side::Next => self.stage + 1 < self.spec.pipeline,
        };
        // Each tensor-parallel rank passes its own share.
        let bytes = TOKENS * self.shard.width * ELEMENT_BYTES;
        let parts = match side {
            _ if self.spec.batched_p2p => [(sends, receives), (false, false)],
            Side::Next => [(sends, false), (false, receives)],
            Side::Previous => [(false, receives), (sends, false)],
        };
        for (sends, _) in parts.into_iter().filter(|&(sends, receives)| exists && (sends || receives)) {
            let pattern = Pattern::Pass { side, sends, batched: self.spec.batched_p2p };
            let dimension = Dimension::Pipeline;
            self.push(Action::Exchange(Exchange { dimension, pattern, bytes, beside: false }));
        }
    }

    fn all_reduce(&mut self, dimension: Dimension, bytes: u64, beside: bool) {
        self.exchange(dimension, Pattern::AllReduce, bytes, beside);
    }

    fn exchange(&mut self, dimension: Dimension, pattern: Pattern, bytes: u64, beside: bool) {
        if Team::of(self.spec, dimension, 0).size > 1 {
            self.push(Action::Exchange(Exchange { dimension, pattern, bytes, beside }));
        }
    }

    /// Runs a dense layer's kernels, with experts for its MLP and a ring round its attention where the job has them.
    fn kernels(&mut self, works: &[ModelKernel]) {
        for &work in works {
            match work {
                Attention | AttentionGradient => self.ring_attention(work),
                Forward(weight @ (Up | Down))
                | InputGradient(weight @ (Up | Down))
                | WeightGradient(weight @ (Up | Down))
                    if self.spec.expert > 1 =>
                {
                    if work == Forward(Up) {
                        self.kernel(Router);
                    }
                    if matches!(work, Forward(Up) | InputGradient(Down)) {
                        self.exchange_tokens(Dispatch);
                    }
                    self.kernel(Experts(weight));
                    if matches!(work, Forward(Down) | WeightGradient(Up)) {
                        self.exchange_tokens(Combine);
                    }
                }
                _ => self.kernel(work),
            }
        }
    }

    /// Each block of keys and values is passed on while attention runs on it.
    fn ring_attention(&mut self, work: ModelKernel) {
        let bytes = TOKENS * self.shard.width / HEADS_PER_KEY * ELEMENT_BYTES;
        for _ in 1..self.spec.context {
            for sends in [true, false] {
                self.exchange(Dimension::Context, Pattern::Ring { sends }, bytes, true);
            }
            self.kernel(work);
            self.push(Action::Join(Dimension::Context));
        }
        self.kernel(work);
    }

    fn exchange_tokens(&mut self, kernel: ModelKernel) {
        let (pattern, bytes) = match self.spec.serves() {
            true => (Pattern::Fused { work: self.works.insert_full(kernel).0 }, DECODE_BYTES),
            false => (Pattern::AllToAll, ACTIVATION_BYTES),
        };
        self.exchange(Dimension::Expert, pattern, bytes, false);
    }

    fn kernel(&mut self, work: ModelKernel) {
        let work = self.works.insert_full(work).0;
        self.push(Action::Kernel { work, only_on: None });
    }

    fn push(&mut self, action: Action) {
        self.ops.push(Op { slot: self.slots[0], action });
        self.slots[0] += 1;
    }
}

/// How many forward passes an interleaved stage runs before its first backward pass.
pub fn interleaved_warm_up(spec: &Spec, stage: u32) -> u32 {
    let (count, chunks) = (spec.micro_batch_count(), spec.virtual_stages);
    let ahead = 2 * (spec.pipeline - stage - 1) + (chunks - 1) * spec.pipeline;
    if count == spec.pipeline { count * chunks } else { ahead.min(count * chunks) }
}
