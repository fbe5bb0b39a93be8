//! All that a kernel's type and name say about it.

use super::category::Words;
use super::role::Role;
use crate::model::{Category, FusedRole, fused_role};

/// Which requests an attention kernel serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::analysis) enum AttentionUse {
    /// Over whole sequences, in training or in a plain forward pass.
    Dense,
    /// A server's kernel for any mix of requests.
    Serving,
    Prefill,
    Decode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::analysis) struct Operator {
    /// Of the kernel alone; in an unfused sequence it counts as what the sequence computes.
    pub category: Category,
    pub role: Role,
    /// Whether it can only be part of a backward pass.
    pub is_gradient: bool,
    /// For the kernel that attends, but not for those that prepare its input or merge its results.
    pub attention: Option<AttentionUse>,
    pub fused: Option<FusedRole>,
}

impl Operator {
    /// `gpu_name` is the name of a GPU kernel, whose type is that of the framework operator around it.
    pub fn of(op_type: &str, gpu_name: Option<&str>) -> Operator {
        // A custom operator may launch kernels of any kind, but one of PyTorch's own says more than their names do.
        let names = match gpu_name {
            Some(name) if !op_type.starts_with("aten::") => [Some(name), Some(op_type)],
            _ => [Some(op_type), gpu_name],
        };
        let telling = names.into_iter().flatten().map(Words::of).find(|words| words.category() != Category::Other);
        let (of_type, words) = (Words::of(op_type), telling.unwrap_or_else(|| Words::of(op_type)));
        let fused = fused_role(op_type);
        let category = if fused.is_some() { Category::Communication } else { words.category() };
        let says_gradient = |words: &Words| words.has_any(&["grad", "backward", "backprop", "bwd", "dgrad", "wgrad"]);
        Operator {
            category,
            role: Role::of(op_type),
            is_gradient: category != Category::Optimizer && (says_gradient(&words) || says_gradient(&of_type)),
            attention: attention_use(&words).filter(|_| category == Category::Attention),
            fused,
        }
    }
}

/// Whether the name shows that a kernel of any type runs for a backward operator.
pub(super) fn is_named_gradient(name: &str) -> bool {
    let call = name.strip_prefix("aclnn").and_then(|rest| rest.split('_').next());
    call.is_some_and(|call| call.contains("Backward") || call.ends_with("Grad")) || name.starts_with("Gradients/")
}

fn attention_use(words: &Words) -> Option<AttentionUse> {
    if words.has_any(&["prolog", "preprocess", "indexer", "compressor", "conv1d", "update", "metadata", "merge"]) {
        None
    } else if words.has_any(&["incre", "paged", "decode", "recurrent", "splitkv"]) {
        Some(AttentionUse::Decode)
    } else if words.has_any(&["prompt", "unpad", "prefill", "chunk"]) {
        Some(AttentionUse::Prefill)
    } else if words.has_any(&["infer", "sparse", "mla", "unified", "kvcache"]) {
        Some(AttentionUse::Serving)
    } else {
        Some(AttentionUse::Dense)
    }
}
