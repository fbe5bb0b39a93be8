use super::*;
use crate::support::assert_close;

/// 24 cores at 1,800 MHz.
const PEAK_TFLOPS: f64 = 353.8944;

fn table(types: &str, dur_ns: Ns) -> Table {
    let mut table = Table::new();
    table.profile.rank.meta.chip = Chip { cube_cores: Some(24), mhz: Some(1800), ..Chip::default() };
    (table.template.input_dtypes, table.template.dur_ns) = (table.sym(types), dur_ns);
    table.template.output_dtypes = table.sym("DT_BF16");
    table
}

fn group(session: &Session, op_type: &str) -> KernelGroup {
    let rank = &session.job().ranks[0];
    rank.digest.device.kernel_groups.iter().find(|group| &rank.strings[group.op_type] == op_type).unwrap()
}

fn only_group(kernel: &str, types: &str, dur_ns: Ns) -> KernelGroup {
    group(&table(types, dur_ns).run(kernel).open(), kernel.split(':').next().unwrap())
}

#[test]
fn bytes_count_what_is_moved_rather_than_what_is_named() {
    let cases = [
        ("Add:1000,8;1000,8>1000,8", "DT_BF16;DT_BF16", Some(48_000)),
        ("GatherV2:151936,1024;8;1>8,1024", "DT_BF16;INT64;INT64", Some(2 * 16_384)),
        ("ZerosLike:1000,8>1000,8", "DT_BF16", Some(16_000)),
        ("ScatterPaKvCache:12,512;999,128,512;12,512;999,128,512>999,128,512", "DT_BF16", Some(4 * 12_288)),
        ("WeightQuantBatchMatmulV2:8,1024;1024,512>8,512", "DT_BF16;INT4", Some(16_384 + 262_144 + 8_192)),
        ("FusedInferAttentionScore:12,32,128;999,128,512>12,32,128", "DT_BF16", None),
    ];
    for (kernel, types, bytes) in cases {
        assert_eq!(only_group(kernel, types, 10 * US).bytes, bytes, "{kernel}");
    }
}

#[test]
fn narrow_types_have_higher_peaks() {
    let operations = 2.0 * 8192_f64.powi(3);
    for (types, speed) in
        [("DT_BF16", 1.0), ("INT8", 2.0), ("DT_FLOAT8_E4M3FN", 2.0), ("FLOAT4_E2M1", 4.0), ("INT4", 4.0)]
    {
        let group = only_group("QuantBatchMatmulV3:8192,8192;8192,8192>8192,8192", types, 5_000 * US);
        assert_eq!(group.bound, Some(Bound::Compute));
        assert_close(group.floor_ns.unwrap() as f64, operations / (speed * PEAK_TFLOPS * 1e3), 2.0);
    }
}

#[test]
fn the_memory_roof_holds_only_beyond_the_cache_and_can_be_stated() {
    let floor_us = |session: &Session| group(session, "Relu").floor_ns.unwrap() as f64 / 1e3;
    let mut large = table("DT_BF16", 2_000 * US).run("Relu:175000,1000>175000,1000").open();
    assert_close(floor_us(&large), 700e6 / 1_750e3, 0.1);
    large.set_hints(Hints { memory_gbps: Some(700.0), ..Hints::default() });
    assert_close(floor_us(&large), 1_000.0, 0.1);

    let cached = table("DT_BF16", 25 * US).run("Relu:17500,1000>17500,1000").open();
    assert!(floor_us(&cached) < 25.0 && group(&cached, "Relu").gbps > Some(1_750.0));
    assert_eq!(only_group("Relu:12,128>12,128", "DT_BF16", 4 * US).bound, Some(Bound::Latency));
}

#[test]
fn a_decode_is_bound_by_its_weights_and_told_what_helps() {
    let layer = "RmsNorm MatMulV2:12,2048;5120,2048>12,5120 IncreFlashAttention MatMulV3 SwiGlu MatMulV3";
    let session = table("DT_BF16", 23 * US).repeat(3, &[layer]).open();
    let projection = group(&session, "MatMulV2");
    assert_eq!((projection.bytes, projection.bound), (Some(21_143_552), Some(Bound::Memory)));
    assert_close(projection.floor_ns.unwrap() as f64, 3.0 * 21_143_552.0 / 1_750.0, 2.0);
    assert!(session.operators_view(None).unwrap().memory_bound_remark.unwrap().en.contains("more requests"));
}

#[test]
fn experts_after_a_dispatch_have_no_rate() {
    let experts = "GroupedMatmul:768,2048;16,2048,1536>768,1536";
    let rate = |before: &str| group(&table("DT_BF16", 81 * US).run(before).run(experts).open(), "GroupedMatmul").tflops;
    assert_eq!(rate("MoeDistributeDispatchV2"), None);
    assert_close(rate("MoeTokenPermute").unwrap(), 2.0 * 768.0 * 2048.0 * 1536.0 / 81e6, 1e-6);
}

#[test]
fn the_waterfall_leads_from_the_peak_to_the_mfu() {
    let mut table = table("DT_BF16", 1_000 * US);
    table.gap_ns = 2_000 * US;
    let session = table.run("MatMulV3:4096,4096;4096,4096>4096,4096 Relu").open();
    let utilisation = session.model_view(None).unwrap().utilisation.unwrap();
    let mfu = 2.0 * 4096_f64.powi(3) / (4e-3 * PEAK_TFLOPS * 1e12);
    assert_close(session.report().mfu_ratio.unwrap(), mfu, 1e-6);
    let expected = [("idle", 0.5), ("other-kernels", 0.25), ("matrix-efficiency", 0.25 - mfu)];
    for (loss, (name, ratio)) in utilisation.losses.iter().zip_eq(expected) {
        assert_eq!(loss.name, name);
        assert_close(loss.ratio, ratio, 1e-6);
    }
}
