use npulens::analysis::device::kernels::category_of;

use super::*;

fn layer_sizes(table: &Table) -> Vec<(usize, Option<u16>)> {
    runs(&table.open(), |kernel| kernel.layer)
}

#[test]
fn a_fused_operator_counts_as_its_heaviest_part() {
    let cases = [
        (Category::Attention, "FlashAttentionScoreGrad MlaPrologV2 RINGMLAPrefill CausalConv1d ScaledMaskedSoftmax"),
        (Category::Attention, "SparseAttnSharedkv LightningIndexer mla_preprocess aten::_flash_attention_forward"),
        (Category::Matmul, "MatMulV3 WeightQuantBatchMatmulV2 TransposeBatchMatMul volta_sgemm_128x32_nn aten::addmm"),
        (Category::Convolution, "Conv2DBackpropFilter QuantConv2D MaxPoolWithArgmaxV1 aten::cudnn_convolution"),
        (Category::Experts, "GroupedMatmulSwigluQuant GroupedMatmulFinalizeRouting MoeGroupedMatmul"),
        (Category::Routing, "MoeGatingTopKSoftmax MoeInitRoutingV2 MoeTokenUnpermute DispatchLayout"),
        (Category::Norm, "AddRmsNormDynamicQuant InplaceAddRmsNorm BNTrainingUpdate add_rmsnorm_bias_kernel"),
        (Category::Rope, "split_qkv_rmsnorm_rope_kernel ApplyRotaryPosEmb RopeWithSinCosCache _triton_rope"),
        (Category::Activation, "SwiGlu FastGelu DequantSwigluQuant SiluGrad SoftmaxV2"),
        (Category::Elementwise, "Muls RealDiv Pows ArgMaxWithValue ZerosLike DSAGenBitMask ReduceSumD Triu"),
        (Category::KvCache, "ScatterPaKvCache KvRmsNormRopeCache TransposeKvCacheByBlock _compute_slot_mapping_kernel"),
        (Category::Quantisation, "DynamicMxQuant AscendAntiQuant DequantBias"),
        (Category::Layout, "Cast TransData StridedSliceD ConcatD IndexPutV2 GatherV3 ScatterNdUpdate"),
        (Category::Embedding, "GatherV2 EmbeddingDenseGradV2"),
        (Category::Sampling, "ArgMaxV2 TopKV2 ApplyTopKTopPWithSorted sample_recovered_tokens_kernel"),
        (Category::Loss, "NLLLossGrad LogSoftmaxV2 SoftmaxCrossEntropyWithLogits"),
        (Category::Optimizer, "ApplyAdamWV2 ForeachAddcdivList LpNormV2 SGD"),
        (Category::Communication, "MatmulAllReduce AlltoAllvGroupedMatMul MoeDistributeCombineAddRmsNorm"),
        (Category::Other, "HammingDistance Property Network Summary"),
    ];
    for (category, types) in cases {
        types.split(' ').for_each(|op_type| assert_eq!(category_of(op_type), category, "{op_type}"));
    }
}

#[test]
fn layers_lie_between_the_head_and_the_tail() {
    let mut table = Table::new();
    table.run("GatherV2 Cos Sin").repeat(3, &[ATTENTION, MLP]).run("RmsNorm MatMulV2 ArgMaxV2");
    assert_eq!(layer_sizes(&table), [(3, None), (11, Some(0)), (11, Some(1)), (11, Some(2)), (3, None)]);
}

#[test]
fn dense_layers_before_expert_layers_are_unlike_them() {
    let latent = "RmsNorm MatMulV2 RmsNorm MatMulV2 LightningIndexer SparseFlashAttention BatchMatMulV2 MatMulV2 Add";
    let experts =
        "RmsNorm MatMulV2 TopKV2 MoeDistributeDispatchV2 GroupedMatmul SwiGlu GroupedMatmul MoeDistributeCombineV2 Add";
    let mut table = Table::new();
    table.run("GatherV2").repeat(2, &[latent, MLP]).repeat(4, &[latent, experts]).run("RmsNorm MatMulV2 ArgMaxV2");
    let session = table.open();
    let layers = &structure(&session).layers;
    assert_eq!((&layers.kernels[..], &layers.variant[..]), (&[14, 14, 18, 18, 18, 18][..], &[1, 1, 0, 0, 0, 0][..]));
    let differing = session.model_view(None).unwrap().passes[0].layers.iter().map(|layer| layer.differs).collect_vec();
    assert_eq!(differing, [true, true, false, false, false, false]);
}

#[test]
fn linear_and_full_attention_alternate_in_one_stack() {
    let linear = "RmsNorm MatMulV2 MatMulV2 CausalConv1d Slice RecurrentGatedDeltaRule MatMulV2 Add";
    let mut table = Table::new();
    table.run("GatherV2").repeat(2, &[linear, MLP, linear, MLP, SERVING_ATTENTION, MLP]).run("RmsNorm MatMulV2");
    assert_eq!(structure(&table.open()).layers.kernels, [13, 13, 11, 13, 13, 11]);
}

#[test]
fn a_lookup_or_a_router_in_a_few_layers_ends_no_pass() {
    let looks_up = "RmsNorm MatMulV2 GatherV2 RotaryMul FlashAttentionScore MatMulV2 Add";
    let experts = "RmsNorm MatMulV2 TopKV2 GatherV2 GroupedMatmul SwiGlu GroupedMatmul Add";
    for fourth in [[looks_up, MLP], [ATTENTION, experts]] {
        let block = [ATTENTION, MLP, fourth[0], fourth[1], ATTENTION, MLP, ATTENTION, MLP];
        let session = Table::new().run("GatherV2").repeat(3, &block).open();
        assert_eq!(structure(&session).model_steps.layers, [Some(12)], "{fourth:?}");
        assert_eq!(number(&session, "SELECT COUNT(*) FROM kernels WHERE category IN ('embedding', 'sampling')"), 1.0);
    }
}

#[test]
fn cross_attention_and_ring_attention_make_no_further_layers() {
    let ring =
        "RmsNorm MatMulV2 transfer FlashAttentionScore transfer FlashAttentionScore RingAttentionUpdate MatMulV2 Add";
    for layer in [&[ATTENTION, ATTENTION, MLP][..], &[ring, MLP]] {
        let session = Table::new().run("GatherV2").repeat(4, layer).open();
        let step = structure(&session).model_steps.get(0);
        assert_eq!((step.layers, step.micro_batches), (Some(4), Some(1)), "{layer:?}");
    }
}

#[test]
fn a_draft_layer_is_no_micro_batch() {
    let mut table = Table::new();
    table.run("GatherV2").repeat(6, &[SERVING_ATTENTION, MLP]).run("RmsNorm MatMulV2 ArgMaxV2 GatherV2");
    let session = table.repeat(1, &[SERVING_ATTENTION, MLP]).run("MatMulV2 ArgMaxV2").open();
    let step = structure(&session).model_steps.get(0);
    assert_eq!((step.layers, step.micro_batches), (Some(6), Some(1)));
}

#[test]
fn benchmarks_and_convolutional_nets_have_no_layers() {
    for kernels in ["FlashAttentionScore", "MatMulV2 FlashAttentionScore", "Conv2D BatchNorm Relu", "MatMulV2 Gelu"] {
        assert_eq!(runs(&Table::new().repeat(40, &[kernels]).open(), |kernel| kernel.layer).len(), 1, "{kernels}");
    }
}

#[test]
fn a_gap_counts_from_the_last_kernel_or_collective() {
    let mut table = Table::new();
    table.gap_ns = 7 * US;
    let session = table.run("Add transfer Add").open();
    assert_eq!(session.detail(0).unwrap().kernels.gap_ns, [None, Some(7 * US)]);
}

#[test]
fn any_order_of_kernels_gives_tables_that_add_up() {
    let words =
        [ATTENTION, SERVING_ATTENTION, MLP, BACKWARD_LAYER, "transfer GatherV2 Fill ApplyAdamW SoftmaxV2 ArgMaxV2"];
    let words = words.iter().flat_map(|part| part.split_whitespace()).collect_vec();
    for seed in 0..300 {
        let (mut random, mut table) = (fastrand::Rng::with_seed(seed), Table::new());
        for _ in 0..random.usize(1..120) {
            table.run(words[random.usize(..words.len())]);
        }
        let session = table.run("Add").open();
        let (step, categories) = (structure(&session).model_steps.get(0), &structure(&session).step_categories);
        assert_eq!(categories.time_ns.iter().sum::<Ns>(), step.kernel_ns, "seed {seed}");
        assert_eq!(structure(&session).layers.total_ns.iter().sum::<Ns>(), step.layers_ns.unwrap_or(0), "seed {seed}");
        assert!(session.model_view(None).is_some());
    }
}
