use super::*;
use crate::support::{assert_close, check};

fn with(ops: impl IntoIterator<Item = Op>) -> Session {
    let mut script = Script::healthy();
    ops.into_iter().for_each(|op| script.run(op));
    script.open()
}

fn only_group(op: Op) -> KernelGroup {
    let mut script = Script::empty();
    script.run(op);
    digest(&script.open()).kernel_groups.get(0)
}

#[test]
fn a_healthy_device_passes_every_kernel_rule() {
    let session = with([MATMUL, vector("RmsNorm", 5 * MS), vector("Add", 5 * MS), vector("Cast", 100 * US)]);
    assert_quiet(&session);
    let rules = "ai-cpu unfused-sequence format-conversion type-casts unaligned-shapes block-count underused-cores \
                 clock-drop sync-batch-norm";
    for rule in rules.split(' ') {
        assert_eq!(check(&session, rule).status, Status::Passed, "{rule}");
    }
}

#[test]
fn groups_have_percentiles_and_their_busiest_pipe() {
    let session = with((1..=101).map(|index| vector("Gelu", index * US)));
    let group = digest(&session).kernel_groups.get(1);
    assert_eq!((group.runs, group.total_ns, group.p50_ns, group.p99_ns), (101, 5151 * US, 51 * US, 100 * US));
    assert_eq!((group.pipe, group.tflops), (Some(Pipe::Cube), None));
    assert_eq!(only_group(Op { busy: 0.05, ..MATMUL }).pipe, Some(Pipe::Mte2));
}

#[test]
fn rare_shapes_are_folded_without_losing_time() {
    let mut script = Script::empty();
    for size in 0..1000 {
        script.run(vector("Gelu", US));
        script.profile.detail.kernels.input_shapes[size] = script.sym(&size.to_string());
    }
    let session = script.open();
    let groups = &digest(&session).kernel_groups;
    assert_eq!((groups.len(), groups.total_ns.iter().sum::<Ns>()), (401, 1000 * US));
    assert_eq!((groups.other_shapes[0], groups.runs[0]), (true, 600));
}

#[test]
fn operations_follow_from_the_shapes() {
    let product = 2.0 * 64.0 * 128.0 * 256.0;
    let attention = 4.0 * 2.0 * 16.0 * 512.0 * 512.0 * 128.0;
    let cases = [
        ("MatMulV2", "64,128;128,256", "64,256", "ND;ND", product),
        ("MatMulV3", "128,64;256,128;256", "64,256", "ND;ND", product),
        ("MatMulV2", "8,4,16,16;16,8,16,16", "16,4,16,16", "FRACTAL_NZ;FRACTAL_NZ", product),
        ("BatchMatMulV2", "3,64,128;3,128,256", "3,64,256", "ND;ND", 3.0 * product),
        ("GroupedMatmul", "64,128;8,128,256", "64,256", "ND;ND", product),
        ("FlashAttentionScore", "512,2,2048;512,2,1024", "2,16,512,8", "ND", attention),
        ("FlashAttentionScore", "2,16,512,128;2,16,1024,128", "2,16,512,8", "ND", 2.0 * attention),
        ("FlashAttentionScore", "2,512,2048;2,512,2048;;2048,2048", "2,16,512,8", "ND", attention / 2.0),
        ("FlashAttentionScoreGrad", "512,2,2048;512,2,2048;;;;2,16,512,8", "", "ND", 2.5 * attention),
    ];
    for (op_type, inputs, outputs, formats, operations) in cases {
        let group = only_group(Op { op_type, inputs, outputs, formats, dur_ns: US, ..MATMUL });
        assert_close(group.tflops.unwrap_or_else(|| panic!("{op_type} {inputs}")), operations / 1e6, 1e-6);
    }
    for inputs in ["", "-1,128;128,256", "0,0;0,0", "64,100;128,256", "18446744073709551615,2;x"] {
        assert_eq!(only_group(Op { inputs, outputs: "64,256", ..MATMUL }).tflops, None, "{inputs}");
    }
    assert_close(only_group(MATMUL).peak_ratio.unwrap(), 200e12 / (20.0 * 1650e6 * 8192.0), 1e-4);
}

#[test]
fn each_kind_of_waste_fires_its_rule_alone() {
    let odd = Op { inputs: "4096,4100;4100,4096", dur_ns: 10 * MS, ..MATMUL };
    let cases = [
        (Op { core: "AI_CPU", ..vector("Cast", 10 * MS) }, "ai-cpu", 8 * MS),
        (Op { core: "AI_CPU", ..vector("GetNext", 10 * MS) }, "data-loading", 9 * MS),
        (vector("TransData", 10 * MS), "format-conversion", 5 * MS),
        (vector("Cast", 10 * MS), "type-casts", 5 * MS),
        (Op { blocks: 21, busy: 0.2, ..odd }, "unaligned-shapes", 10 * MS - MATMUL.dur_ns),
        (Op { blocks: 10, ..vector("Gelu", 16 * MS) }, "block-count", 6 * MS),
        (Op { blocks: 44, ..vector("Gelu", 20 * MS) }, "block-count", 4500 * US),
        (Op { busy: 0.2, ..vector("Gelu", 16 * MS) }, "underused-cores", 6 * MS),
    ];
    for (op, rule, cost_ns) in cases {
        assert_costs(only(&with([op]), rule), cost_ns);
    }
}

#[test]
fn unaligned_shapes_that_run_well_or_are_bound_by_memory_are_left_alone() {
    assert_quiet(&with([Op { inputs: "4096,4100;4100,4096", ..MATMUL }; 50]));
    assert_quiet(&with([Op { inputs: "1,4100;4100,4096", outputs: "1,4096", ..MATMUL }; 50]));
}

#[test]
fn a_length_that_runs_well_in_another_multiplication_is_not_blamed() {
    let fast = Op { inputs: "4096,4096;4100,4096", outputs: "4096,4100", ..MATMUL };
    assert_quiet(&with([fast, Op { inputs: "4096,4100;4100,4096", dur_ns: 10 * MS, ..MATMUL }]));
}

#[test]
fn a_type_that_dominates_is_named_unless_it_is_matrix_work_or_waits() {
    let session = with([vector("Sort", 50 * MS); 2]);
    let finding = only(&session, "dominant-kernel");
    assert_eq!((finding.time_us, finding.cost_us), (Some(100_000.0), None));
    assert_quiet(&with([vector("Sort", 10 * MS); 2]));
    for op_type in ["FlashAttentionScore", "Conv2D", "MoeDistributeDispatchV2"] {
        assert_quiet(&with([vector(op_type, 50 * MS); 2]));
    }
    only(&with([vector("TransData", 50 * MS); 2]), "format-conversion");
}

#[test]
fn equal_calls_that_differ_many_times_over_are_erratic() {
    let calls =
        |op_type, slow: usize| [vec![vector(op_type, 100 * US); 20], vec![vector(op_type, 5 * MS); slow]].concat();
    let session = with(calls("Sort", 3));
    let finding = only(&session, "erratic-kernel");
    assert_eq!((finding.cost_us, finding.confirmed), (None, false));
    assert_close(finding.time_us.unwrap(), 3.0 * 4900.0, 1.0);
    assert_quiet(&with(calls("Sort", 1)));
    assert_quiet(&with(calls("FusedInferAttentionScore", 3)));
}

#[test]
fn short_kernels_on_one_block_count_if_they_have_work_to_divide() {
    let slice = Op { blocks: 1, ..vector("StridedSliceD", 25 * US) };
    only(&with([slice; 200]), "block-count");
    assert_quiet(&with([Op { inputs: "12,64", outputs: "12,32", ..slice }; 200]));
}

#[test]
fn fetching_a_batch_that_is_ready_is_no_wait() {
    assert_quiet(&with([Op { core: "AI_CPU", ..vector("GetNext", 200 * US) }; 50]));
}

#[test]
fn an_ai_cpu_kernel_beside_other_work_costs_nothing() {
    let mut script = Script::healthy();
    script.now -= 50 * MS;
    script.run(Op { core: "AI_CPU", ..vector("Index", 20 * MS) });
    assert_quiet(&script.open());
}

#[test]
fn sequences_are_named_and_counted_without_overlap() {
    let cases = [
        ("Cast Pows ReduceMean Add Rsqrt Mul Cast Mul", "rms-norm"),
        ("Mul Slice Slice Neg ConcatD Mul Add", "rotary"),
        ("SplitVD Swish Mul", "swiglu"),
        ("Slice Gelu Slice Mul", "geglu"),
        ("Muls MaskedFill SoftmaxV2", "masked-softmax"),
        ("Add LayerNormV3", "add-layer-norm"),
        ("GroupNorm Swish", "group-norm-silu"),
        ("Mul Lerp Mul Addcmul Sqrt RealDiv Add Addcdiv", "adam"),
        ("Sub Exp ReduceSum RealDiv", "softmax-loss"),
        ("Mul Tanh Add Mul", "elementwise"),
    ];
    for (types, variant) in cases {
        let once = types.split(' ').map(|op_type| vector(op_type, MS)).chain([vector("Gather", MS)]);
        let session = with(once.clone().chain(once));
        let finding = only(&session, "unfused-sequence");
        assert_eq!(finding.variant.as_deref(), Some(variant));
        assert_costs(finding, types.split(' ').count() as Ns * MS);
    }
}

#[test]
fn fused_attention_keeps_its_multiplications() {
    let session = with([MATMUL, vector("Muls", 2 * MS), vector("Add", 2 * MS), vector("SoftmaxV2", 4 * MS), MATMUL]);
    let finding = only(&session, "unfused-sequence");
    assert_eq!(finding.variant.as_deref(), Some("attention"));
    assert_costs(finding, 4 * MS);
}

#[test]
fn the_same_operator_over_many_tensors_is_no_sequence() {
    assert_quiet(&with([vector("Add", MS); 30]));
}

#[test]
fn a_type_is_read_from_the_name_where_none_is_recorded() {
    for name in ["trans_TransData_6", "aclnnMatmul_TransData_TransData", "Default/network/TransData-op12"] {
        let mut script = Script::healthy();
        script.run(vector(name, 10 * MS));
        script.profile.detail.kernels.op_type[1] = Sym::NONE;
        only(&script.open(), "format-conversion");
    }
}

#[test]
fn a_low_clock_counts_under_load_but_not_at_rest() {
    let open = |low_from: Ns| {
        let mut script = Script::healthy();
        script.profile.detail.frequency.push(FrequencySample { start_ns: script.now + low_from, mhz: 825, die: None });
        script.run(vector("Gelu", 20 * MS));
        script.open()
    };
    assert_costs(only(&open(0), "clock-drop"), 10 * MS);
    assert_quiet(&open(20 * MS));
}

#[test]
fn sync_batch_norm_costs_its_collectives() {
    let open = |caller: &str| {
        let mut script = Script::healthy();
        script.host(Layer::Framework, caller, -5 * MS, MS);
        let collective = Collective {
            step: Some(1),
            op_type: script.sym("allGather"),
            start_ns: script.now,
            dur_ns: 7 * MS,
            operator_id: Some(script.host(Layer::Framework, "c10d::allgather_", -5 * MS + US, US)),
            ..Collective::default()
        };
        script.profile.rank.collectives.push(collective);
        script.open()
    };
    assert_costs(only(&open("SyncBatchNorm"), "sync-batch-norm"), 7 * MS);
    assert_quiet(&open("DistributedDataParallel.forward"));
}
