//! Hardware counters and the core clock. The chip has 2 cube and 4 vector cores rated at 1000 MHz.

use npulens::import::raw::records::*;
use serde_json::json;

use super::capture::*;
use crate::support::assert_close;

const IDS: (u16, u32) = (1, 1);
const COUNTS: [u64; 8] = [1000, 2000, 3000, 4000, 5000, 6000, 7000, 8000];

/// One kernel of two blocks that runs from 20 to 30 µs.
fn one_kernel(platform: u32, group: &str, events: &str) -> Capture {
    let mut capture = Capture::new(platform);
    let sample = json!({"ai_core_metrics": group, "ai_core_profiling_events": events, "aiv_metrics": group, "aiv_profiling_events": events});
    capture.write("device_0/sample.json", sample.to_string());
    capture.operator(10, IDS, "kernel");
    capture.run(IDS, (20, 30));
    capture
}

fn task_record(capture: &Capture, total_cycles: u64) -> FftsPmu {
    FftsPmu {
        head: capture.head(func::TASK_PMU, 0, IDS),
        total_cycles,
        counters: COUNTS,
        end: cycles(29),
        ..FftsPmu::default()
    }
}

#[test]
fn each_metric_group_has_its_columns() {
    // Bits per event, as GiB/s at one event in ten cycles.
    let bandwidth = |bits: f64| bits * 1e8 / 8.0 / f64::from(1 << 30);
    let cases = [
        (
            "PipeUtilization",
            "0x55,0x54,0xd,0xc,0xb,0x9,0xa,0x8",
            vec![("mac_ratio", 0.7), ("mac_time(us)", 3.5), ("icache_miss_rate", 0.5), ("memory_bound", 0.5)],
        ),
        (
            "ArithmeticUtilization",
            "0x49,0x4a,0x4b,0x4c,0x4d,0x4e,0x4f",
            vec![("vec_fp16_ratio", 0.9), ("cube_fops", 40_960_000.0), ("vector_fops", 1_632_000.0)],
        ),
        (
            "Memory",
            "0x15,0x16,0x31,0x32,0xf,0x10,0x12,0x13",
            vec![("ub_read_bw(GB/s)", bandwidth(1024.0)), ("main_mem_write_bw(GB/s)", 8.0 * bandwidth(64.0))],
        ),
        ("MemoryL0", "0x1b,0x1c,0x21,0x22,0x27,0x29,0x28,0x2a", vec![("l0a_read_bw(GB/s)", bandwidth(4096.0))]),
        ("MemoryUB", "0x17f,0x180,0x191,0x37,0x38", vec![("ub_read_bw_vector(GB/s)", 3.0 * bandwidth(256.0))]),
        (
            "MemoryAccess",
            "0x206,0x32,0x20c,0x50c,0x50d,0x50e",
            vec![("GM_to_L1_datas(KB)", 250.0), ("read_main_memory_datas(KB)", 1375.0)],
        ),
        ("ResourceConflictRatio", "0x64,0x65,0x66", vec![("vec_resc_cflt_ratio", 0.3)]),
        ("L2Cache", "0x500,0x502,0x504,0x506,0x508,0x50a", vec![("r1_read_cache_hit", 5000.0)]),
        ("Custom:0x8,0x4f", "0x8,0x4f", vec![("r4f", 2000.0), ("total_cycles", 10_000.0), ("aicore_time(us)", 5.0)]),
    ];
    for (group, events, columns) in cases {
        let mut capture = one_kernel(7, group, events);
        capture.on_device("ffts_profile.data", task_record(&capture, 10_000));
        let read = capture.read();
        columns.into_iter().for_each(|(header, value)| assert_close(read.counter(0, header).unwrap(), value, 1e-9));
    }
}

#[test]
fn a_mix_kernel_sums_the_blocks_of_its_other_core_at_the_measured_clock() {
    let mut capture = one_kernel(5, "PipeUtilization", "0x8,0xa");
    capture.basics(11, "kernel", "Type", "MIX_AIC", 2 << 16 | 2);
    capture.contexts(level::NODE, 11, "kernel", &[0]);
    capture.run_context(IDS, 0, (21, 29));
    let task = FftsPmu { subtask_bits: 6 | 1 << 10, ffts_bits: 4 << 13, ..task_record(&capture, 8000) };
    capture.on_device("ffts_profile.data", task);
    for is_vector in [0, 0, 1, 1, 1, 1] {
        let head = capture.head(func::BLOCK_PMU, 0, IDS);
        capture.on_device(
            "ffts_profile.data",
            FftsPmu { head, ffts_bits: task.ffts_bits | is_vector, total_cycles: 2000, ..task },
        );
    }
    let mut lpm = LpmInfo { count: 3, kind: 0, entries: [LpmEntry::default(); 55] };
    lpm.entries[..3]
        .copy_from_slice(&[(-5, 900), (25, 800), (40, 700)].map(|(at, value)| LpmEntry { cycles: cycles(at), value }));
    capture.on_device("lpmInfoConv.data", lpm);
    capture.on_device("lpmInfoConv.data", LpmInfo { kind: 1, ..lpm });
    capture.on_device("lpmInfoConv.data", LpmInfo { count: 56, ..lpm });
    let read = capture.read();
    let headers = [
        "aicore_time(us)",
        "aic_mac_ratio",
        "aiv_total_cycles",
        "aiv_time(us)",
        "aiv_vec_ratio",
        "cube_utilization(%)",
    ];
    assert_eq!(headers.map(|header| read.counter(0, header).unwrap()), [5.0, 0.25, 8000.0, 2.5, 0.5, 50.0]);
    assert_eq!(read.profile().detail.frequency.mhz, [900, 800, 700]);
    assert_eq!(read.notice_kinds(), ["bad-record", "counter-overflow"]);
}

#[test]
fn wide_chips_have_their_own_events_and_records() {
    let mut capture = one_kernel(15, "PipeUtilization", "0x501,0x301,0x1,0x701,0x202,0x203,0x714,0x2,0x34,0x35");
    let head = capture.head(func::TASK_PMU_V6, 0, IDS);
    let counters = [500, 0, 0, 0, 0, 0, 0, 0, 40, 10];
    capture.on_device(
        "ffts_profile.data",
        FftsPmuV6 { head, total_cycles: 2000, core_type: 1, counters, end: cycles(30), ..FftsPmuV6::default() },
    );
    let read = capture.read();
    assert_eq!(
        ["aiv_vec_ratio", "aiv_icache_miss_rate", "aic_total_cycles"].map(|header| read.counter(0, header).unwrap()),
        [0.25, 0.25, 0.0]
    );
}

#[test]
fn untimed_records_pair_with_runs_in_order() {
    let mut capture = one_kernel(1, "PipeUtilization", "0x8");
    capture.run(IDS, (40, 50));
    for total_cycles in [2000, 4000] {
        capture.on_device(
            "aicore.data",
            AiCorePmu { bits: 0, task: 1, total_cycles, counters: COUNTS, stream: 0x800 | 1 },
        );
    }
    let read = capture.read();
    assert_eq!([0, 1].map(|row| read.counter(row, "vec_ratio").unwrap()), [0.5, 0.25]);
    capture.edit_json("device_0/sample.json", |sample| sample["ai_core_profiling_mode"] = json!("sample-based"));
    assert!(capture.read().profile().detail.counters.headers.is_empty());
}

#[test]
fn an_impossible_count_costs_one_kernel_its_counters() {
    let mut capture = one_kernel(5, "PipeUtilization", "0x8,0xa");
    capture.run(IDS, (40, 50));
    capture.on_device("ffts_profile.data", task_record(&capture, 1 << 40));
    capture.on_device("ffts_profile.data", FftsPmu { end: cycles(50), ..task_record(&capture, 20_000) });
    let read = capture.read();
    assert_eq!(
        ([0, 1].map(|row| read.counter(row, "aic_mac_ratio")), read.notice_kinds()),
        ([None, Some(0.1)], vec!["bad-record"])
    );
}
