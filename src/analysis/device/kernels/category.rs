//! What a kernel computes, from one table of the stems of operator types and GPU kernel names.

use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::operator::Operator;
use crate::model::Category::{self, *};
use crate::model::fused_role;

/// Stems are in lower case, without separators. The first line with a stem of the type decides, so a fused operator
/// counts as its heaviest part: `GroupedMatmulSwigluQuant` is no activation, and `AddRmsNorm` is no addition.
const STEMS: &[(Category, &str)] = &[
    (Elementwise, "argmaxwithvalue"),
    (Communication, "hcom hccl nccl rccl msccl aicpukernel crossdevicereduce deepep"),
    (
        Attention,
        "attention attn fmha sdpa flashfwd flashbwd scaledmaskedsoftmax scaleduppertriang nsa mla ringmla \
         lightningindexer compressor gateddeltarule causalconv1d batchdecode batchprefill",
    ),
    (KvCache, "kvcache kcache reshapeandcache pagedcache ropecache slotmapping storekvblock"),
    (Experts, "groupedmatmul groupedgemm groupedmm gmm fusedmoe"),
    (Routing, "moe dispatchlayout topksoftmax topkgating groupedtopk"),
    (Convolution, "conv conv1d conv2d conv3d convolution maxpool avgpool pooling winograd igemm fprop dgrad wgrad"),
    (Matmul, "matmul gemm sgemm hgemm dgemm gemv mm addmm bmm baddbmm cijk nvjet mmad splitkreduce marlin"),
    (
        Optimizer,
        "adam adamw adamax adagrad adadelta rmsprop applymomentum lamb sgd foreach lpnorm vectornorm multitensorapply \
         gradientdescent",
    ),
    (Loss, "loss nllloss logsoftmax crossentropy"),
    (Rope, "rope rotary"),
    (Norm, "norm rmsnorm layernorm batchnorm groupnorm instancenorm bntraining bninfer bnfw bnbw lnfwd lnbwd"),
    (Sampling, "argmax topk topp sample sampling multinomial rejection"),
    (Embedding, "embedding gatherv2 indexselect"),
    (
        Activation,
        "swiglu geglu glu swish silu gelu relu elu sigmoid softmax tanh mish softplus threshold clampmin actandmul",
    ),
    (Quantisation, "quant quantize dequant dequantize antiquant"),
    (
        Layout,
        "cast transpose transdata slice stridedslice asstrided concat cat split broadcastto tile tensormove index \
         scatter gather pack unpack pad repeat copy clone contiguous identity reverse flip roll",
    ),
    (
        Elementwise,
        "add sub rsub mul div mod neg pow square sqrt rsqrt exp log cos sin abs erf sign floor ceil round axpy addcmul \
         addcdiv lerp reciprocal equal less greater eq ne lt le gt ge logical bitwise reduce sum mean max min maximum \
         minimum all any fill zero one memset eye range arange triu tril dropout bitmask select where masked clip clamp \
         cumsum nonzero sort isfinite uniform normal bernoulli elementwise assign",
    ),
];

/// A longer stem may end within a word, as `crossentropy` does in `crossentropyloss`.
const MAX_WHOLE_WORD_STEM: usize = 6;
const MAX_STEM_BYTES: usize = 20;
/// The rest of a GPU kernel's name is template arguments.
const MAX_NAME_BYTES: usize = 160;

static LINE_OF_STEM: LazyLock<FxHashMap<&[u8], usize>> = LazyLock::new(|| {
    let lines = STEMS.iter().enumerate();
    lines.flat_map(|(line, (_, stems))| stems.split_whitespace().map(move |stem| (stem.as_bytes(), line))).collect()
});

/// The category of an operator's type, or of a GPU kernel's name.
pub fn category_of(op_type: &str) -> Category {
    if fused_role(op_type).is_some() { Communication } else { Words::of(op_type).category() }
}

/// Whether kernels of these types are one layer of a model rather than a step: they attend once, and have nothing
/// of a model's two ends.
pub(in crate::analysis) fn is_single_layer<'a>(types: impl Iterator<Item = &'a str>) -> bool {
    let operators = types.counts().into_iter().map(|(op_type, runs)| (Operator::of(op_type, None), runs)).collect_vec();
    let is_end = |operator: &Operator| {
        operator.is_gradient || matches!(operator.category, Embedding | Sampling | Loss | Optimizer)
    };
    let attending = operators.iter().filter(|(operator, _)| operator.attention.is_some());
    attending.map(|(_, runs)| runs).sum::<usize>() == 1 && !operators.iter().any(|(operator, _)| is_end(operator))
}

/// A name without case and separators, which remembers where its words began.
pub(in crate::analysis) struct Words {
    letters: Vec<u8>,
    /// For each letter, and for the end.
    begins_word: Vec<bool>,
}

impl Words {
    pub fn of(name: &str) -> Words {
        let name = name.replace("(anonymous namespace)", "");
        let bytes = name.split('(').next().unwrap_or_default().as_bytes();
        let mut words = Words { letters: Vec::new(), begins_word: Vec::new() };
        for (at, &letter) in bytes.iter().enumerate().take(MAX_NAME_BYTES) {
            let before = at.checked_sub(1).map_or(b' ', |before| bytes[before]);
            // As `L` does in `NLLLoss`, and `V` in `TopKV2`.
            let ends_acronym = bytes
                .get(at + 1)
                .is_some_and(|next| next.is_ascii_lowercase() || letter == b'V' && next.is_ascii_digit());
            if letter.is_ascii_alphanumeric() {
                words.letters.push(letter.to_ascii_lowercase());
                words.begins_word.push(
                    !before.is_ascii_alphanumeric()
                        || before.is_ascii_digit() != letter.is_ascii_digit()
                        || letter.is_ascii_uppercase() && (before.is_ascii_lowercase() || ends_acronym),
                );
            }
        }
        words.begins_word.push(true);
        words
    }

    /// Every run of letters that could be a stem. A plural counts as its singular.
    fn stems(&self) -> impl Iterator<Item = &[u8]> {
        let length = self.letters.len();
        (0..length).filter(|&start| self.begins_word[start]).flat_map(move |start| {
            let ends_word =
                move |end: usize| self.begins_word[end] || self.letters[end] == b's' && self.begins_word[end + 1];
            let ends = start + 1..=length.min(start + MAX_STEM_BYTES);
            let ends = ends.filter(move |&end| end - start > MAX_WHOLE_WORD_STEM || ends_word(end));
            ends.map(move |end| &self.letters[start..end])
        })
    }

    pub fn has_any(&self, stems: &[&str]) -> bool {
        self.stems().any(|own| stems.iter().any(|stem| stem.as_bytes() == own))
    }

    pub fn category(&self) -> Category {
        self.stems().filter_map(|stem| LINE_OF_STEM.get(stem)).min().map_or(Other, |&line| STEMS[line].0)
    }
}
