//! What an operator does, from its type.

/// The kinds of operator that the analysis tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    MatMul,
    Attention,
    AttentionGrad,
    /// Changes a tensor's layout.
    Format,
    Cast,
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
    /// Any other single pass over a tensor.
    Pass,
    Slice,
    Concat,
    Softmax,
    Dropout,
    LayerNorm,
    GroupNorm,
    /// Touches a few elements of a tensor, however large.
    Index,
    Other,
}

impl Role {
    pub fn of(op_type: &str) -> Role {
        let lower = op_type.to_ascii_lowercase();
        let versionless = lower.rsplit_once('v').filter(|(_, version)| version.parse::<u8>().is_ok());
        match versionless.map_or(lower.as_str(), |(name, _)| name) {
            "flashattentionscore" => Role::Attention,
            "flashattentionscoregrad" => Role::AttentionGrad,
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
            "reducesum" | "reducesumd" => Role::Sum,
            "reducemean" | "reducemeand" => Role::Mean,
            "swish" | "silu" => Role::Silu,
            "gelu" | "fastgelu" => Role::Gelu,
            "maskedfill" | "select" => Role::Mask,
            "lerp" => Role::Lerp,
            "addcmul" => Role::Addcmul,
            "addcdiv" => Role::Addcdiv,
            "sub" | "subs" | "log" | "tanh" | "sigmoid" | "relu" | "erf" | "abs" | "sin" | "cos" | "maximum"
            | "minimum" | "reciprocal" | "clipbyvalue" | "reducemax" | "argmaxwithvalue" => Role::Pass,
            "slice" | "stridedslice" | "stridedsliced" | "split" | "splitd" | "splitv" | "splitvd" => Role::Slice,
            "concat" | "concatd" => Role::Concat,
            "softmax" => Role::Softmax,
            "layernorm" => Role::LayerNorm,
            "groupnorm" => Role::GroupNorm,
            "index" | "indexput" => Role::Index,
            "gemm" => Role::MatMul,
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
            || matches!(self, Lerp | Addcmul | Addcdiv | Pass)
    }
}

/// The type within a kernel's name: `aclnnMuls_MulAiCore_Mul`, `trans_TransData_6`, `Default/net/Mul-op12`.
pub(super) fn type_in_name(name: &str) -> &str {
    let last = name.rsplit('/').next().unwrap_or(name);
    if let Some((op_type, _)) = last.split_once("-op") {
        return op_type;
    }
    let generated = last.starts_with("aclnn") || last.starts_with("trans_");
    let word = last.rsplit('_').find(|word| word.starts_with(|letter: char| letter.is_ascii_alphabetic()));
    word.filter(|_| generated).unwrap_or(last)
}
