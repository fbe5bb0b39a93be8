//! The kernels of a transformer layer whose attention and MLP run side by side, as in PaLM and Falcon.

use itertools::Itertools;

pub const HIDDEN: u64 = 12_288;
pub const TOKENS: u64 = 2_048;
/// A server decodes for this many requests a replica, or prefills one prompt of that length.
pub const REQUESTS: u64 = 32;
pub const PROMPT_TOKENS: u64 = 1_024;
pub const ELEMENT_BYTES: u64 = 2;
pub const CUBE_CORES: u32 = 20;
pub const VECTOR_CORES: u32 = 40;
pub const CLOCK_MHZ: u32 = 1_800;
const HEAD: u64 = 128;
const MLP_WIDTHS: u64 = 4;
const CACHED_TOKENS: u64 = 4_096;
const CACHE_BLOCK: u64 = 128;
const CACHE_BLOCKS: u64 = 4_096;
pub const HEADS_PER_KEY: u64 = 4;
const LOCAL_EXPERTS: u64 = 4;
const EXPERTS: u64 = 256;
const VOCABULARY: u64 = 65_536;
/// Matrix widths are padded to this many elements, as the cube unit likes them.
const ALIGNMENT: u64 = 256;
/// Only this part of the weights is trained, so that a few micro-batches can hide the gradient traffic.
const TRAINED_PART: u64 = 32;

const MATMUL_FLOPS_PER_NS: f64 = 260_000.0;
const ATTENTION_FLOPS_PER_NS: f64 = 170_000.0;
const MEMORY_BYTES_PER_NS: f64 = 1_300.0;
const START_UP_NS: f64 = 4_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Core {
    Cube,
    Vector,
    Mixed,
}

impl Core {
    pub fn name(self) -> &'static str {
        match self {
            Core::Cube => "AI_CORE",
            Core::Vector => "AI_VECTOR_CORE",
            Core::Mixed => "MIX_AIC",
        }
    }
}

/// One operator by its names at each layer of the stack.
#[derive(Clone, Copy)]
pub struct Operator {
    pub framework: &'static str,
    pub api: &'static str,
    pub op_type: &'static str,
    pub core: Core,
}

impl Operator {
    pub fn kernel_name(self) -> String {
        format!("{}_{1}_{1}", self.api, self.op_type)
    }
}

/// A weight matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Weight {
    Qkv,
    Projection,
    Up,
    Down,
    /// Planted on a heavy stage; this many columns.
    Vocabulary(u64),
    /// Planted on a rank with more work; this many columns.
    Extra(u64),
}

/// One kind of kernel in the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ModelKernel {
    Forward(Weight),
    InputGradient(Weight),
    WeightGradient(Weight),
    Attention,
    AttentionGradient,
    Norm,
    NormGradient,
    Rotary,
    RotaryGradient,
    Gate,
    GateGradient,
    Add,
    Embedding,
    Loss,
    ZeroGradients,
    GradientNorm,
    Optimizer,
    /// Attention over a server's cache.
    PagedAttention,
    Router,
    /// One multiplication by all of a rank's experts, at the mean load.
    Experts(Weight),
    Dispatch,
    Combine,
    Sample,
}

impl ModelKernel {
    /// One of each operator.
    pub const ALL: [ModelKernel; 19] = [
        ModelKernel::Forward(Weight::Qkv),
        ModelKernel::Attention,
        ModelKernel::AttentionGradient,
        ModelKernel::Norm,
        ModelKernel::NormGradient,
        ModelKernel::Rotary,
        ModelKernel::RotaryGradient,
        ModelKernel::Gate,
        ModelKernel::GateGradient,
        ModelKernel::Add,
        ModelKernel::Embedding,
        ModelKernel::Loss,
        ModelKernel::ZeroGradients,
        ModelKernel::GradientNorm,
        ModelKernel::Optimizer,
        ModelKernel::PagedAttention,
        ModelKernel::Router,
        ModelKernel::Experts(Weight::Up),
        ModelKernel::Sample,
    ];

    pub fn operator(self) -> Operator {
        use Core::{Cube, Mixed, Vector};
        let (framework, api, op_type, core) = match self {
            ModelKernel::Forward(_) | ModelKernel::InputGradient(_) | ModelKernel::WeightGradient(_) => {
                ("aten::matmul", "aclnnMatmul", "MatMulV3", Cube)
            }
            ModelKernel::Attention => {
                ("npu::npu_fusion_attention", "aclnnFlashAttentionScore", "FlashAttentionScore", Mixed)
            }
            ModelKernel::AttentionGradient => {
                ("npu::npu_fusion_attention_grad", "aclnnFlashAttentionScoreGrad", "FlashAttentionScoreGrad", Mixed)
            }
            ModelKernel::Norm => ("npu::npu_rms_norm", "aclnnRmsNorm", "RmsNorm", Vector),
            ModelKernel::NormGradient => ("npu::npu_rms_norm_backward", "aclnnRmsNormGrad", "RmsNormGrad", Vector),
            ModelKernel::Rotary => {
                ("npu::npu_rotary_mul", "aclnnRotaryPositionEmbedding", "RotaryPositionEmbedding", Vector)
            }
            ModelKernel::RotaryGradient => (
                "npu::npu_rotary_mul_backward",
                "aclnnRotaryPositionEmbeddingGrad",
                "RotaryPositionEmbeddingGrad",
                Vector,
            ),
            ModelKernel::Gate => ("npu::npu_swiglu", "aclnnSwiGlu", "SwiGlu", Vector),
            ModelKernel::GateGradient => ("npu::npu_swiglu_backward", "aclnnSwiGluGrad", "SwiGluGrad", Vector),
            ModelKernel::Add => ("aten::add", "aclnnAdd", "Add", Vector),
            ModelKernel::Embedding => ("aten::embedding", "aclnnEmbedding", "GatherV2", Vector),
            ModelKernel::Loss => ("npu::npu_cross_entropy_loss", "aclnnCrossEntropyLoss", "CrossEntropyLoss", Vector),
            ModelKernel::ZeroGradients => ("aten::zero_", "aclnnInplaceZero", "ZerosLike", Vector),
            ModelKernel::GradientNorm => ("aten::linalg_vector_norm", "aclnnLinalgVectorNorm", "LpNormV2", Vector),
            ModelKernel::Optimizer => ("npu::npu_apply_adam_w", "aclnnApplyAdamWV2", "ApplyAdamWV2", Vector),
            ModelKernel::PagedAttention => (
                "npu::npu_fused_infer_attention_score",
                "aclnnFusedInferAttentionScoreV3",
                "FusedInferAttentionScore",
                Mixed,
            ),
            ModelKernel::Router => ("npu::npu_moe_gating_top_k", "aclnnMoeGatingTopK", "MoeGatingTopK", Vector),
            ModelKernel::Experts(_) => ("npu::npu_grouped_matmul", "aclnnGroupedMatmulV4", "GroupedMatmul", Cube),
            ModelKernel::Dispatch => (
                "npu::npu_moe_distribute_dispatch_v2",
                "aclnnMoeDistributeDispatchV2",
                "MoeDistributeDispatchV2",
                Vector,
            ),
            ModelKernel::Combine => {
                ("npu::npu_moe_distribute_combine_v2", "aclnnMoeDistributeCombineV2", "MoeDistributeCombineV2", Vector)
            }
            ModelKernel::Sample => ("aten::argmax", "aclnnArgMax", "ArgMaxV2", Vector),
        };
        Operator { framework, api, op_type, core }
    }
}

type Tensors = Vec<Vec<u64>>;

/// A kernel's tensors and healthy time.
pub struct Shaped {
    pub inputs: Tensors,
    pub outputs: Tensors,
    pub ns: f64,
}

pub fn shapes_text(tensors: &Tensors) -> String {
    tensors.iter().map(|dimensions| dimensions.iter().join(",")).join(";")
}

/// One tensor-parallel rank's part of the model.
#[derive(Clone, Copy)]
pub struct Shard {
    /// Its part of the hidden size.
    pub width: u64,
}

impl Shard {
    pub fn new(tensor_size: u32) -> Shard {
        Shard { width: HIDDEN.div_ceil(tensor_size.into()).next_multiple_of(ALIGNMENT) }
    }

    /// The number of trained elements in one layer.
    pub fn trained_elements(self) -> u64 {
        let weights = [Weight::Qkv, Weight::Projection, Weight::Up, Weight::Down];
        weights.into_iter().map(|weight| self.matrix(weight)).map(|(from, to)| from * to).sum::<u64>() / TRAINED_PART
    }

    /// The columns of a weight that a healthy rank takes `ns` to multiply one micro-batch by.
    pub fn columns_for(ns: f64) -> u64 {
        let columns = ns * MATMUL_FLOPS_PER_NS / (2 * TOKENS * HIDDEN) as f64;
        ((columns / ALIGNMENT as f64).round() as u64).max(1) * ALIGNMENT
    }

    fn matrix(self, weight: Weight) -> (u64, u64) {
        match weight {
            Weight::Qkv => (HIDDEN, 3 * self.width),
            Weight::Projection => (self.width, HIDDEN),
            Weight::Up => (HIDDEN, 2 * MLP_WIDTHS * self.width),
            Weight::Down => (MLP_WIDTHS * self.width, HIDDEN),
            Weight::Vocabulary(columns) | Weight::Extra(columns) => (HIDDEN, columns),
        }
    }

    pub fn shaped(self, work: ModelKernel, tokens: u64) -> Shaped {
        let hidden = || vec![tokens, 1, HIDDEN];
        let heads = || vec![tokens, 1, self.width / HEAD, HEAD];
        let mlp = |parts: u64| vec![tokens, parts * MLP_WIDTHS * self.width];
        let trained = || vec![self.trained_elements()];
        match work {
            ModelKernel::Forward(weight) => {
                let (from, to) = self.matrix(weight);
                matmul([tokens, from], [to, from], [tokens, to], from)
            }
            ModelKernel::InputGradient(weight) => {
                let (from, to) = self.matrix(weight);
                matmul([tokens, to], [to, from], [tokens, from], to)
            }
            ModelKernel::WeightGradient(weight) => {
                let (from, to) = self.matrix(weight);
                matmul([tokens, to], [tokens, from], [to, from], tokens)
            }
            ModelKernel::Attention => self.attention(tokens, 3, 1, 2),
            ModelKernel::AttentionGradient => self.attention(tokens, 4, 3, 5),
            ModelKernel::Norm => elementwise(vec![hidden(), vec![HIDDEN]], vec![hidden()]),
            ModelKernel::NormGradient => {
                elementwise(vec![hidden(), hidden(), vec![HIDDEN]], vec![hidden(), vec![HIDDEN]])
            }
            ModelKernel::Rotary | ModelKernel::RotaryGradient => {
                let angles = vec![tokens, 1, 1, HEAD];
                elementwise(vec![heads(), angles.clone(), angles], vec![heads()])
            }
            ModelKernel::Gate => elementwise(vec![mlp(2)], vec![mlp(1)]),
            ModelKernel::GateGradient => elementwise(vec![mlp(1), mlp(2)], vec![mlp(2)]),
            ModelKernel::Add => elementwise(vec![hidden(), hidden()], vec![hidden()]),
            ModelKernel::Embedding => {
                let inputs = vec![vec![VOCABULARY, HIDDEN], vec![1, tokens]];
                Shaped { inputs, ..elementwise(vec![hidden()], vec![hidden()]) }
            }
            ModelKernel::Loss => elementwise(vec![vec![tokens, HIDDEN], vec![tokens]], vec![vec![tokens, HIDDEN]]),
            ModelKernel::ZeroGradients => elementwise(vec![trained()], vec![trained()]),
            ModelKernel::GradientNorm => elementwise(vec![trained()], vec![vec![1]]),
            ModelKernel::Optimizer => elementwise(vec![trained(); 4], vec![trained()]),
            ModelKernel::PagedAttention => self.paged_attention(tokens),
            ModelKernel::Router => elementwise(vec![vec![tokens, EXPERTS]], vec![vec![tokens, LOCAL_EXPERTS]]),
            ModelKernel::Experts(weight) => {
                let ((from, to), rows) = (self.matrix(weight), tokens * LOCAL_EXPERTS);
                let inputs = vec![vec![rows, from], vec![LOCAL_EXPERTS, from, to / LOCAL_EXPERTS]];
                Shaped {
                    inputs,
                    outputs: vec![vec![rows, to / LOCAL_EXPERTS]],
                    ..self.shaped(ModelKernel::Forward(weight), tokens)
                }
            }
            ModelKernel::Dispatch | ModelKernel::Combine => {
                elementwise(vec![vec![tokens, HIDDEN]], vec![vec![tokens, HIDDEN]])
            }
            ModelKernel::Sample => elementwise(vec![vec![tokens, VOCABULARY]], vec![vec![tokens]]),
        }
    }

    /// Its keys and values are the whole cache, so its shapes do not show how long the requests are.
    fn paged_attention(self, tokens: u64) -> Shaped {
        let (is_prefill, key_width) = (tokens == PROMPT_TOKENS, self.width / HEADS_PER_KEY);
        let (query, cache) = (vec![tokens, self.width / HEAD, HEAD], vec![CACHE_BLOCKS, CACHE_BLOCK, key_width]);
        let lengths = vec![if is_prefill { 1 } else { tokens }];
        let inputs = vec![query.clone(), cache.clone(), cache, vec![1], vec![TOKENS, TOKENS], lengths.clone(), lengths];
        let read_ns = (2 * tokens * CACHED_TOKENS * key_width * ELEMENT_BYTES) as f64 / MEMORY_BYTES_PER_NS;
        let ns = if is_prefill { self.attention(tokens, 3, 1, 2).ns } else { START_UP_NS + read_ns };
        Shaped { inputs, outputs: vec![query], ns }
    }

    fn attention(self, tokens: u64, inputs: usize, outputs: usize, matmuls: u64) -> Shaped {
        let tensor = vec![tokens, 1, self.width];
        let flops = matmuls * 2 * tokens * tokens * self.width;
        let ns = START_UP_NS + flops as f64 / ATTENTION_FLOPS_PER_NS;
        Shaped { inputs: vec![tensor.clone(); inputs], outputs: vec![tensor; outputs], ns }
    }
}

fn matmul(left: [u64; 2], right: [u64; 2], output: [u64; 2], inner: u64) -> Shaped {
    let flops = 2.0 * (output[0] * output[1]) as f64 * inner as f64;
    let weight_bytes = (right[0] * right[1] * ELEMENT_BYTES) as f64;
    let ns = START_UP_NS + (flops / MATMUL_FLOPS_PER_NS).max(weight_bytes / MEMORY_BYTES_PER_NS);
    Shaped { inputs: vec![left.into(), right.into()], outputs: vec![output.into()], ns }
}

fn elementwise(inputs: Tensors, outputs: Tensors) -> Shaped {
    let elements: u64 = inputs.iter().chain(&outputs).map(|dimensions| dimensions.iter().product::<u64>()).sum();
    Shaped { inputs, outputs, ns: START_UP_NS + (elements * ELEMENT_BYTES) as f64 / MEMORY_BYTES_PER_NS }
}
