//! What an operator does, from its type.

/// The kinds of operator that the analysis tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::analysis) enum Role {
    MatMul,
    MatMulWithCollective,
    Convolution,
    Attention,
    AttentionGrad,
    /// Attention over a server's requests and cache.
    ServingAttention,
    /// Changes a tensor's layout.
    Format,
    Cast,
    /// A copy on a GPU, which may cast or change the layout.
    Copy,
    /// Waits for the input pipeline.
    NextBatch,
    /// Drives a collective from the AI CPU.
    Communication,
    Add,
    Mul,
    Div,
    Square,
    Sqrt,
    Rsqrt,
    Neg,
    Exp,
    Sum,
    Mean,
    Silu,
    Gelu,
    Mask,
    Lerp,
    Addcmul,
    Addcdiv,
    /// A sigmoid or a tanh.
    Squash,
    /// Any other single pass over a tensor.
    Pass,
    Slice,
    Concat,
    Softmax,
    SoftmaxGrad,
    Dropout,
    LayerNorm,
    GroupNorm,
    /// Touches a few elements of a tensor, however large.
    Index,
    IndexPut,
    /// Picks rows from a table.
    Lookup,
    Scatter,
    /// Writes a constant.
    Fill,
    /// Builds a causal mask.
    Triangle,
    VectorNorm,
    Other,
}

impl Role {
    pub fn of(op_type: &str) -> Role {
        let lower = op_type.trim_start_matches("aten::").replace('_', "").to_ascii_lowercase();
        let versionless = lower.rsplit_once('v').filter(|(_, version)| version.parse::<u8>().is_ok());
        match versionless.map_or(lower.as_str(), |(name, _)| name) {
            "flashattentionscore" | "flashattentionforward" => Role::Attention,
            "flashattentionscoregrad" | "flashattentionbackward" => Role::AttentionGrad,
            "fusedinferattentionscore" => Role::ServingAttention,
            "copy" | "tocopy" => Role::Copy,
            "transdata" | "transpose" | "transposed" => Role::Format,
            "cast" => Role::Cast,
            "getnext" => Role::NextBatch,
            "add" | "adds" | "axpy" => Role::Add,
            "mul" | "muls" => Role::Mul,
            "realdiv" | "div" | "divs" => Role::Div,
            "pow" | "pows" | "square" => Role::Square,
            "sqrt" => Role::Sqrt,
            "rsqrt" => Role::Rsqrt,
            "neg" => Role::Neg,
            "exp" => Role::Exp,
            "reducesum" | "reducesumd" | "sum" => Role::Sum,
            "reducemean" | "reducemeand" | "mean" => Role::Mean,
            "swish" | "silu" => Role::Silu,
            "gelu" | "fastgelu" => Role::Gelu,
            "maskedfill" | "select" | "where" => Role::Mask,
            "lerp" => Role::Lerp,
            "addcmul" => Role::Addcmul,
            "addcdiv" => Role::Addcdiv,
            "tanh" | "sigmoid" => Role::Squash,
            "sub" | "subs" | "log" | "relu" | "erf" | "abs" | "sin" | "cos" | "maximum" | "minimum" | "reciprocal"
            | "clipbyvalue" | "reducemax" | "argmaxwithvalue" => Role::Pass,
            "slice" | "stridedslice" | "stridedsliced" | "split" | "splitd" | "splitv" | "splitvd" | "asstrided" => {
                Role::Slice
            }
            "concat" | "concatd" | "cat" => Role::Concat,
            "softmax" => Role::Softmax,
            "softmaxgrad" | "softmaxbackwarddata" => Role::SoftmaxGrad,
            "layernorm" => Role::LayerNorm,
            "groupnorm" => Role::GroupNorm,
            "index" => Role::Index,
            "indexput" => Role::IndexPut,
            "gather" | "gatherelements" | "gathernd" | "embedding" | "indexselect" => Role::Lookup,
            "scatter" | "scatterelements" | "scatterndupdate" | "scatterupdate" => Role::Scatter,
            "fill" | "fills" | "zeroslike" | "oneslike" | "zero" | "memset" => Role::Fill,
            "triu" | "tril" => Role::Triangle,
            "lpnorm" | "lpnormreduce" | "lpnormupdate" | "linalgvectornorm" => Role::VectorNorm,
            "gemm" | "mm" | "addmm" | "bmm" | "baddbmm" | "scaledmm" => Role::MatMul,
            "allgathermatmul" | "matmulreducescatter" | "matmulallreduce" => Role::MatMulWithCollective,
            "conv2d" | "conv3d" | "cudnnconvolution" | "miopenconvolution" | "convolutionbackward" => Role::Convolution,
            name if name.starts_with("conv") && name.contains("dbackprop") => Role::Convolution,
            name if name.ends_with("matmul") => Role::MatMul,
            name if name.starts_with("dropout") => Role::Dropout,
            name if name.starts_with("hcom") || name.starts_with("hccl") || name.ends_with("aicpukernel") => {
                Role::Communication
            }
            _ => Role::Other,
        }
    }

    /// Whether it streams over its input once, so that neighbours of the same size could share the trip to memory.
    pub fn is_single_pass(self) -> bool {
        use Role::*;
        matches!(self, Cast | Add | Mul | Div | Square | Sqrt | Rsqrt | Neg | Exp | Sum | Mean | Silu | Gelu | Mask)
            || matches!(self, Lerp | Addcmul | Addcdiv | Squash | Pass)
    }
}
