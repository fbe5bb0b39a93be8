//! The model behind the kernels: what they compute, and the layers, phases, modules and kinds of step that they form.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::shared::*;
use super::{Ns, Sym, Text, table, words};
use crate::text;

words! {
    /// What a kernel computes.
    Category {
        Other = "other",
        Attention = "attention",
        Matmul = "matmul",
        Convolution = "convolution",
        Experts = "experts",
        Routing = "routing",
        Norm = "norm",
        Rope = "rope",
        Activation = "activation",
        Elementwise = "elementwise",
        KvCache = "kv-cache",
        Quantisation = "quantisation",
        Layout = "layout",
        Embedding = "embedding",
        Sampling = "sampling",
        Loss = "loss",
        Optimizer = "optimizer",
        /// A kernel that exchanges data with other ranks, such as a dispatch to experts.
        Communication = "communication",
    }
}

impl Category {
    /// The work that a model is made of, and that is expected to take most of its time.
    pub fn multiplies_matrices(self) -> bool {
        matches!(self, Category::Matmul | Category::Attention | Category::Convolution | Category::Experts)
    }

    pub fn label(self) -> Text {
        match self {
            Category::Other => text!("Other kernels", "其他算子"),
            Category::Attention => text!("Attention", "注意力"),
            Category::Matmul => text!("Matrix multiplication", "矩阵乘"),
            Category::Convolution => text!("Convolution and pooling", "卷积与池化"),
            Category::Experts => text!("Experts", "专家计算"),
            Category::Routing => text!("Routing to experts", "专家路由"),
            Category::Norm => text!("Normalisation", "归一化"),
            Category::Rope => text!("Rotary embedding", "旋转位置编码"),
            Category::Activation => text!("Activation", "激活函数"),
            Category::Elementwise => text!("Element-wise", "逐元素运算"),
            Category::KvCache => text!("KV cache", "KV Cache"),
            Category::Quantisation => text!("Quantisation", "量化"),
            Category::Layout => text!("Layout and casts", "格式与类型转换"),
            Category::Embedding => text!("Embedding", "Embedding"),
            Category::Sampling => text!("Sampling", "采样"),
            Category::Loss => text!("Loss", "损失函数"),
            Category::Optimizer => text!("Optimizer", "优化器"),
            Category::Communication => text!("Kernels that communicate", "通算融合算子"),
        }
    }
}

words! {
    /// The part of a training step that a kernel belongs to. Inference is all forward.
    Phase { Forward = "forward", Backward = "backward", Recompute = "recompute", Optimizer = "optimizer", }
}

impl Phase {
    pub fn label(self) -> Text {
        match self {
            Phase::Forward => text!("Forward", "前向"),
            Phase::Backward => text!("Backward", "反向"),
            Phase::Recompute => text!("Recomputation", "重计算"),
            Phase::Optimizer => text!("Optimizer", "优化器"),
        }
    }
}

words! {
    /// What a step does. Steps of different kinds are never averaged.
    StepKind {
        Other = "other",
        Train = "train",
        Prefill = "prefill",
        Decode = "decode",
        /// Prefill and decode in one step, on one rank or on ranks that wait for each other.
        Mixed = "mixed",
        WarmUp = "warm-up",
    }
}

impl StepKind {
    pub fn label(self) -> Text {
        match self {
            StepKind::Other => text!("other", "其他"),
            StepKind::Train => text!("train", "训练"),
            StepKind::Prefill => text!("prefill", "Prefill"),
            StepKind::Decode => text!("decode", "Decode"),
            StepKind::Mixed => text!("mixed", "混合"),
            StepKind::WarmUp => text!("warm-up", "预热"),
        }
    }

    /// Whether a server makes such steps, and so waits for requests between them.
    pub fn is_serving(self) -> bool {
        matches!(self, StepKind::Prefill | StepKind::Decode | StepKind::Mixed)
    }
}

words! {
    /// What sets the least time of a kernel.
    Bound { Compute = "compute", Memory = "memory", Latency = "latency", }
}

/// The steps that a report is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(default)]
pub struct StepScope {
    /// `None` is the most frequent kind among `steps`.
    pub kind: Option<StepKind>,
    /// Step numbers; empty is all of them.
    pub steps: Vec<RangeInclusive<i32>>,
}

impl StepScope {
    pub fn has_step(&self, step: Option<i32>) -> bool {
        self.steps.is_empty() || step.is_some_and(|step| self.steps.iter().any(|range| range.contains(&step)))
    }
}

/// The steps of one kind, with each step's time as the mean over the ranks.
#[macro_rules_derive(shareable)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(default)]
pub struct KindTotal {
    pub kind: StepKind,
    pub steps: u32,
    pub median_us: f64,
    pub p99_us: f64,
    pub total_us: f64,
}

/// What a rank's kernels tell about the model.
#[macro_rules_derive(shareable)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StructureDigest {
    pub roofs: Roofs,
    pub step_categories: StepCategories,
    pub model_steps: ModelSteps,
    pub layers: ModelLayers,
    /// In the order in which they run.
    pub layer_kernels: LayerKernels,
    /// Each after its parent.
    pub modules: ModuleTimes,
    pub operators: super::OperatorTimes,
}

/// The most that the device can do.
#[macro_rules_derive(shareable)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ts_rs::TS)]
#[serde(default)]
pub struct Roofs {
    /// For 16-bit values.
    pub peak_tflops: Option<f64>,
    /// No capture records the memory's bandwidth, so this is assumed from the chip.
    pub memory_gbps: Option<f64>,
    /// Assumed likewise.
    pub l2_mb: Option<f64>,
}

table! {
    /// The kernels of one category in one step.
    StepCategory in StepCategories {
        /// The step.
        step: Option<i32>,
        /// As in `kernels`.
        category: Category,
        /// The number of kernels.
        runs: u32,
        /// Their time. Where kernels overlap it goes to the one that started first, so a step's rows add up to the
        /// time in which any ran.
        time_ns: Ns => time_us / 1e3,
    }
}

table! {
    /// One step as the model went through it. Times are sums of kernel durations.
    ModelStep in ModelSteps {
        /// The step.
        step: Option<i32>,
        /// The number of kernels.
        kernels: u32,
        /// Their time.
        kernel_ns: Ns => kernel_us / 1e3,
        /// The number of forward passes through the layers; NULL without layers.
        micro_batches: Option<u32>,
        /// The number of layers in one pass.
        layers: Option<u32>,
        /// The time before the first layer.
        head_ns: Option<Ns> => head_us / 1e3,
        /// The time within layers.
        layers_ns: Option<Ns> => layers_us / 1e3,
        /// The rest: the vocabulary, the loss or sampling, and the optimizer.
        tail_ns: Option<Ns> => tail_us / 1e3,
        /// The forward phase; NULL, like the other phases, where no kernel of the step has one.
        forward_ns: Option<Ns> => forward_us / 1e3,
        /// The backward phase.
        backward_ns: Option<Ns> => backward_us / 1e3,
        /// Forward work that is done again for the backward phase.
        recompute_ns: Option<Ns> => recompute_us / 1e3,
        /// The optimizer, with gradient norms and clipping.
        optimizer_ns: Option<Ns> => optimizer_us / 1e3,
        /// The operations of matrix, convolution and attention kernels, without recomputation; NULL without shapes.
        flops: Option<f64>,
        /// The time of the kernels that `flops` counts, but for those that communicate.
        matrix_ns: Option<Ns> => matrix_us / 1e3,
        /// The time of multiplications and convolutions whose shapes do not tell their work, such as padded experts.
        uncounted_ns: Option<Ns> => uncounted_us / 1e3,
        /// `flops` over the step's time × the peak for 16-bit values; NULL where `uncounted_us` exceeds `matrix_us`.
        mfu_ratio: Option<f64>,
    }
}

table! {
    /// All passes through one layer, in one phase of one kind of step.
    ModelLayer in ModelLayers {
        /// The kind of step, as this rank alone shows it.
        step_kind: Option<StepKind>,
        /// `forward`, `backward` or `recompute`.
        phase: Option<Phase>,
        /// As in `kernels`.
        layer: u32,
        /// Layers with the same types of kernel share a number; 0 is the typical layer.
        variant: u32,
        /// The number of passes.
        runs: u32,
        /// The usual number of kernels in one.
        kernels: u32,
        /// The time of all their kernels.
        total_ns: Ns => total_us / 1e3,
        /// The median over the passes.
        p50_ns: Ns => p50_us / 1e3,
        /// The time that 99% of the passes stay within.
        p99_ns: Ns => p99_us / 1e3,
    }
}

table! {
    /// One kernel of a layer, over all layers of one variant.
    LayerKernel in LayerKernels {
        /// As in `layers`.
        step_kind: Option<StepKind>,
        /// As in `layers`.
        phase: Option<Phase>,
        /// As in `layers`.
        variant: u32,
        /// Its place in the layer, from 0.
        position: u32,
        /// The operator's type.
        op_type: Sym as Name,
        /// As in `kernels`.
        category: Category,
        /// The input shapes of its first run.
        input_shapes: Sym as Term,
        /// The number of runs.
        runs: u32,
        /// Their time.
        total_ns: Ns => total_us / 1e3,
        /// The duration that 99% of them stay within.
        p99_ns: Ns => p99_us / 1e3,
    }
}

table! {
    /// The kernels of one `nn.Module`, in one phase of one kind of step. A backward kernel counts for the module of
    /// its forward operator.
    ModuleTime in ModuleTimes {
        /// The kind of step, as this rank alone shows it.
        step_kind: Option<StepKind>,
        /// As in `kernels`.
        phase: Option<Phase>,
        /// The class and the number of its instance, such as `Linear_3`.
        module: Sym as Name,
        /// The module that first called it.
        parent: Sym as Name,
        /// The number of kernels, its children's too.
        runs: u32,
        /// The time of its own kernels.
        self_ns: Ns => self_us / 1e3,
        /// That, and its children's.
        total_ns: Ns => total_us / 1e3,
    }
}
