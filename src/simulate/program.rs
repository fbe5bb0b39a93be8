//! What each pipeline stage does in one step.

use indexmap::IndexSet;

use super::kernels::Weight::{Down, Projection, Qkv, Up};
use super::kernels::Work::{self, *};
use super::kernels::{ELEMENT_BYTES, HIDDEN, Shaped, Shard, TOKENS, Weight};
use super::layout::{Dimension, Team};
use super::network::{Exchange, Pattern, Side};
use super::noise::{Noise, Purpose, Site};
use super::{Fault, Spec};

const FORWARD: &[Work] =
    &[Norm, Forward(Qkv), Rotary, Rotary, Attention, Forward(Projection), Forward(Up), Gate, Forward(Down), Add];
const AFTER_FORWARD: &[Work] = &[Add];
const MLP_BACKWARD: &[Work] =
    &[InputGradient(Down), WeightGradient(Down), GateGradient, InputGradient(Up), WeightGradient(Up)];
const ATTENTION_BACKWARD: &[Work] = &[
    InputGradient(Projection),
    WeightGradient(Projection),
    AttentionGradient,
    RotaryGradient,
    RotaryGradient,
    InputGradient(Qkv),
    Add,
];
/// Needs no result of the backward all-reduce, so it can hide it.
const BESIDE_BACKWARD: &[Work] = &[WeightGradient(Qkv)];
const AFTER_BACKWARD: &[Work] = &[NormGradient, Add];
const LAYER: [&[Work]; 6] = [FORWARD, AFTER_FORWARD, MLP_BACKWARD, ATTENTION_BACKWARD, BESIDE_BACKWARD, AFTER_BACKWARD];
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
/// Sequences are padded to a multiple of this many tokens.
const TOKEN_PADDING: f64 = 16.0;
/// Marks the slots of planted operations, which must not shift those of the others.
const PLANTED: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub enum Action {
    /// Runs the kernel at this position in [`Plan::works`], on all ranks or on just one.
    Kernel {
        work: usize,
        only_on: Option<u32>,
    },
    Exchange(Exchange),
    /// Compute waits for the exchanges that ran beside it.
    Join(Dimension),
    /// Where a slow host falls behind.
    BeginMicroBatch(u32),
    /// A layer keeps its activations for the backward pass of this micro-batch.
    Keep(u32),
    Release(u32),
    /// The host waits for the device, to read the loss.
    EndStep,
}

#[derive(Clone, Copy)]
pub struct Op {
    /// Names the operation's random draws.
    pub slot: u32,
    pub action: Action,
}

/// How long a replica's sequences are in one step.
#[derive(Clone, Copy)]
pub enum Load {
    Usual,
    Heavy,
}

/// A kind of kernel, by [`Load`].
pub struct Planned {
    pub work: Work,
    pub sizes: [Shaped; 2],
}

/// Everything about a job that is known before it runs.
pub struct Plan {
    pub spec: Spec,
    pub noise: Noise,
    pub layers: u32,
    /// One rank's healthy compute time per step.
    pub compute_ns: f64,
    pub works: Vec<Planned>,
    /// By stage.
    pub programs: Vec<Vec<Op>>,
}

impl Plan {
    pub fn new(spec: Spec) -> Plan {
        let shard = Shard::new(spec.tensor);
        let micro_batches = spec.micro_batch_count();
        let per_layer = micro_batches * KERNELS_PER_LAYER + 1;
        let layers = ((spec.kernels_per_step + per_layer / 2) / per_layer).max(1);
        let layer_ns: f64 = LAYER.concat().into_iter().map(|work| shard.shaped(work, TOKENS).ns).sum();
        let pass_ns = layer_ns * f64::from(layers);
        let mut works = IndexSet::new();
        let programs = (0..spec.pipeline)
            .map(|stage| {
                let ops = Vec::new();
                Writer { spec: &spec, shard, layers, pass_ns, stage, works: &mut works, ops, slots: [0; 2] }.step()
            })
            .collect();
        let tokens = tokens_by_load(&spec);
        let plan_work = |work| Planned { work, sizes: tokens.map(|tokens| shard.shaped(work, tokens)) };
        Plan {
            noise: Noise { seed: spec.seed, deviation: spec.noise },
            layers,
            compute_ns: pass_ns * f64::from(micro_batches),
            works: works.into_iter().map(plan_work).collect(),
            programs,
            spec,
        }
    }

    /// Without a [`Fault::MovingLoad`] the two loads are the same.
    pub fn load(&self, rank: u32, step: u32) -> Load {
        let first = self.noise.uniform(Purpose::Load, Site::default()) * f64::from(self.spec.data);
        if (first as u32 + step) % self.spec.data == self.spec.replica_of(rank) { Load::Heavy } else { Load::Usual }
    }
}

/// Moving load keeps the total number of tokens.
fn tokens_by_load(spec: &Spec) -> [u64; 2] {
    let moved = spec.faults.iter().find_map(|fault| match *fault {
        Fault::MovingLoad { share } => Some([1.0 - share / f64::from(spec.data - 1), 1.0 + share]),
        _ => None,
    });
    let padded = |scale: f64| ((TOKENS as f64 * scale / TOKEN_PADDING).round().max(1.0) * TOKEN_PADDING) as u64;
    moved.unwrap_or([1.0; 2]).map(padded)
}

struct Writer<'a> {
    spec: &'a Spec,
    shard: Shard,
    layers: u32,
    /// The healthy compute time of one micro-batch, forward and backward.
    pass_ns: f64,
    stage: u32,
    works: &'a mut IndexSet<Work>,
    ops: Vec<Op>,
    /// The next slot of a usual and of a planted operation.
    slots: [u32; 2],
}

impl Writer<'_> {
    fn step(mut self) -> Vec<Op> {
        self.kernels(&[ZeroGradients]);
        self.one_forward_one_backward();
        let last_bucket = self.shard.trained_elements() * ELEMENT_BYTES / LAST_BUCKET_PART;
        self.all_reduce(Dimension::Data, last_bucket, false);
        self.kernels(&[GradientNorm]);
        self.all_reduce(Dimension::World, GRADIENT_NORM_BYTES, false);
        (0..self.layers).for_each(|_| self.kernels(&[Optimizer]));
        self.push(Action::EndStep);
        self.ops
    }

    /// Megatron's schedule without interleaving.
    fn one_forward_one_backward(&mut self) {
        let count = self.spec.micro_batch_count();
        let warm_up = (self.spec.pipeline - self.stage - 1).min(count);
        for micro_batch in 0..warm_up {
            self.pass(Side::Previous, false, true);
            self.forward(micro_batch);
            self.pass(Side::Next, true, false);
        }
        if warm_up < count {
            self.pass(Side::Previous, false, true);
        }
        for micro_batch in warm_up..count {
            self.forward(micro_batch);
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

    fn forward(&mut self, micro_batch: u32) {
        self.push(Action::BeginMicroBatch(micro_batch));
        if self.stage == 0 {
            self.kernels(&[Embedding]);
        }
        for _ in 0..self.layers {
            self.kernels(FORWARD);
            self.push(Action::Keep(micro_batch));
            self.all_reduce(Dimension::Tensor, ACTIVATION_BYTES, false);
            self.kernels(AFTER_FORWARD);
        }
        self.plant(&[Forward]);
        if self.stage + 1 == self.spec.pipeline {
            self.kernels(&[Loss]);
        }
    }

    fn backward(&mut self, micro_batch: u32) {
        let overlap = self.spec.overlap;
        self.plant(&[InputGradient, WeightGradient]);
        for _ in 0..self.layers {
            self.kernels(MLP_BACKWARD);
            if micro_batch + 1 == self.spec.micro_batch_count() {
                self.all_reduce(Dimension::Data, self.shard.trained_elements() * ELEMENT_BYTES, overlap);
            }
            self.kernels(ATTENTION_BACKWARD);
            self.all_reduce(Dimension::Tensor, ACTIVATION_BYTES, overlap);
            self.kernels(BESIDE_BACKWARD);
            self.push(Action::Join(Dimension::Tensor));
            self.kernels(AFTER_BACKWARD);
            self.push(Action::Release(micro_batch));
        }
    }

    /// Adds these of the three multiplications by each weight that a fault gives this stage.
    fn plant(&mut self, multiplications: &[fn(Weight) -> Work]) {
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
        if Team::of(self.spec, dimension, 0).size > 1 {
            self.push(Action::Exchange(Exchange { dimension, pattern: Pattern::AllReduce, bytes, beside }));
        }
    }

    fn kernels(&mut self, works: &[Work]) {
        for &work in works {
            let work = self.works.insert_full(work).0;
            self.push(Action::Kernel { work, only_on: None });
        }
    }

    fn push(&mut self, action: Action) {
        self.ops.push(Op { slot: self.slots[0], action });
        self.slots[0] += 1;
    }
}
