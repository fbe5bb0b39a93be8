//! One real run gives the same kernels and collectives from each of its forms.

use npulens::Session;
use npulens::model::{DataKind, Layer, Ns};

use super::samples::*;
use crate::support::*;

fn open_form(folder: &str, wanted: impl Fn(&str) -> bool) -> Session {
    open_files(files_of(&corpus(folder), |name| wanted(name) || name.starts_with("profiler_info")))
}

#[track_caller]
fn assert_same_work(actual: &[Work], expected: &[Work], start_tolerance: Ns) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        let is_close = (actual.2 - expected.2).abs() <= start_tolerance && (actual.3 - expected.3).abs() <= 1;
        assert!(is_close && (&actual.0, actual.1) == (&expected.0, expected.1), "{actual:?} is not {expected:?}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn raw_records_table_trace_and_database_agree() {
    let form = |ending: &'static str| open_form("raw-910b-matmul-2026/expected", move |name| name.ends_with(ending));
    let table = kernels(&open_form("raw-910b-matmul-2026/expected", |name| name.starts_with("op_summary")), 0);
    assert_eq!(table.len(), 700);
    assert_eq!(
        table[0],
        ("aclnnMatmul_BatchMatMulNd_BatchMatMulV2".into(), Some(46), 1_784_217_893_103_462_145, 12_500)
    );
    let raw = files_of(&corpus("raw-910b-matmul-2026/input"), |_| true);
    let top = raw[0].path.split("/device_").next().unwrap().to_owned();
    let exports = files_of(&corpus("raw-910b-matmul-2026/expected"), |_| true).into_iter();
    let exports =
        exports.map(|export| file(&format!("{top}/mindstudio_profiler_output/{}", export.name()), bytes_of(&export)));
    let mixed = open_files(raw.iter().cloned().chain(exports));
    assert_eq!((mixed.job().ranks.len(), source(&mixed, 0, DataKind::Kernels)), (1, "op_summary_20260717000458.csv"));
    // The vendor converts the raw clock in floating point.
    for (session, tolerance) in
        [(form(".json"), 0), (form(".db"), 0), (form(""), 0), (mixed, 0), (open_files(raw), 250)]
    {
        assert_same_work(&kernels(&session, 0), &table, tolerance);
        let detail = session.detail(0).unwrap();
        assert_eq!((detail.tasks.len(), detail.host_calls.len()), (713, 2983));
        let launched_by_node = |id: &Option<u32>| detail.host_calls.layer[id.unwrap() as usize] == Layer::Node;
        assert!(detail.kernels.launch_id.iter().all(launched_by_node));
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn the_runtimes_own_tasks_are_not_kernels() {
    let forms: [&[&str]; 4] = [&["op_summary"], &[".json"], &[".db"], &["op_summary", "task_time"]];
    for (folder, count) in [("raw-910b-mul-mix-2026/expected", 300), ("raw-310b-spence-no-op-info-2024/expected", 0)] {
        for words in if count == 0 { &forms[3..] } else { &forms } {
            let session = open_form(folder, |name| words.iter().any(|word| name.contains(word)));
            assert_eq!(kernels(&session, 0).len(), count, "{folder} {words:?}");
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_trace_alone_gives_what_the_tables_give() {
    for folder in ["torch-dp-text-level0/input", "torch-dp-text-level1/input"] {
        let trace = open_form(folder, |name| name == "trace_view.json");
        let tables = open_form(folder, |name| name != "trace_view.json");
        for rank in 0..2 {
            let streams = |work: Vec<Work>| -> Vec<Work> {
                work.into_iter().map(|row| (row.0, row.1.filter(|_| folder.contains("level1")), row.2, row.3)).collect()
            };
            // The vendor rounds the two forms apart by a nanosecond.
            assert_same_work(&streams(kernels(&trace, rank)), &kernels(&tables, rank), 1);
            assert_same_work(&collectives(&trace, rank), &collectives(&tables, rank), 1);
            let (derived, recorded) = (trace.job().rank(rank).unwrap(), tables.job().rank(rank).unwrap());
            assert_eq!(derived.steps.step, [Some(50)]);
            assert_close(derived.steps.compute_ns[0] as f64, recorded.steps.compute_ns[0] as f64, 1e3);
            assert_close(derived.steps.comm_ns[0] as f64, recorded.steps.comm_ns[0] as f64, 1e3);
            if folder.contains("level1") {
                assert_eq!(derived.collectives.sdma_bytes, recorded.collectives.sdma_bytes);
            }
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn every_kernel_and_collective_leads_back_to_its_operator_and_launch() {
    let cases = [
        ("torch-dp-text-level0", Layer::Dequeue),
        ("torch-dp-text-level1", Layer::Node),
        ("torch-dp-db-level1", Layer::Node),
    ];
    for (folder, launch_layer) in cases {
        let session = open_corpus(folder);
        let (rank, detail) = (&session.job().ranks[0], session.detail(0).unwrap());
        let call = |id: Option<u32>| detail.host_calls.get(id.unwrap_or_else(|| panic!("{folder}")) as usize);
        let kernels = detail.kernels.iter().map(|row| (row.operator_id, row.launch_id, row.start_ns));
        let collectives = rank.collectives.iter().map(|row| (row.operator_id, row.launch_id, row.start_ns));
        for (operator, launch, start) in kernels.chain(collectives) {
            assert_eq!((call(operator).layer, call(launch).layer), (Layer::Framework, launch_layer), "{folder}");
            // The clocks of host and device are a few µs apart.
            assert!(call(operator).start_ns <= call(launch).start_ns && call(launch).start_ns <= start + 20 * US);
        }
        let first = call(detail.kernels.operator_id[0]);
        assert_eq!(&rank.strings[first.name], "Conv2D");
        assert!(rank.strings[first.stack].lines().next().unwrap().contains("conv.py"), "{folder}");
        assert_eq!(&rank.strings[call(rank.collectives.operator_id[0]).name], "HcclAllreduce");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_database_gives_the_vendors_kernel_table() {
    let session = open_corpus("torch-dp-db-level1");
    for rank in 0..2 {
        let rows = csv_rows(&corpus(&format!("torch-dp-db-level1/expected/rank{rank}_kernel_details.csv")));
        let (mut computing, mut communicating): (Vec<_>, Vec<_>) =
            rows.iter().partition(|row| !row["op_name"].starts_with("hcom_"));
        let work = |rows: &mut Vec<&std::collections::BTreeMap<String, String>>| -> Vec<Work> {
            rows.sort_by_key(|row| &row["task_start_time"]);
            let ns = |text: &str| (text.parse::<f64>().unwrap() * 1e3).round() as Ns;
            let stream = |text: &str| text.parse::<f64>().ok().map(|stream| stream as u32);
            let row = |row: &&std::collections::BTreeMap<String, String>| {
                (
                    row["op_name"].clone(),
                    stream(&row["stream_id"]),
                    ns(&row["task_start_time"]),
                    ns(&row["task_duration"]),
                )
            };
            rows.iter().map(row).collect()
        };
        // The vendor's starts went through floats.
        assert_same_work(&kernels(&session, rank), &work(&mut computing), 500);
        assert_same_work(&collectives(&session, rank), &work(&mut communicating), 500);
        let (strings, detail) = (&session.job().rank(rank).unwrap().strings, session.detail(rank).unwrap());
        let counter = detail.counters.position("aiv_time_us").unwrap();
        for (kernel, row) in detail.kernels.iter().zip(computing) {
            assert_eq!(&strings[kernel.op_type], row["op_type"]);
            assert_eq!(&strings[kernel.input_shapes], row["input_shapes"].trim_matches('"').replace("N/A", ""));
            if let Ok(expected) = row["aiv_time"].parse() {
                // The vendor writes 0 for a kernel without counters.
                assert_close(detail.counters.get(counter, kernel.counter_row).unwrap_or(0.0), expected, 1e-6);
            }
        }
        assert_eq!(source(&session, rank, DataKind::Steps), "analysis.db");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_run_that_was_exported_twice_counts_once() {
    let session = open_corpus("torch-single-2026");
    assert_eq!((session.job().ranks.len(), kernels(&session, 0).len()), (1, 35));
    assert_eq!(source(&session, 0, DataKind::Kernels), "kernel_details.csv");
    assert_eq!(source(&session, 0, DataKind::HostCalls), "trace_view.json");
    let repeat = session.files().find(|file| file.path.contains("op_summary")).unwrap();
    assert!(repeat.note.en.contains("kernel_details.csv"), "{repeat:?}");
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn per_iteration_files_give_three_steps() {
    let whole = open_corpus("mindspore-2023");
    let layers = open_form("mindspore-2023/input", |name| !name.starts_with("msprof"));
    for session in [whole, layers] {
        assert_eq!(session.job().ranks.len(), 2);
        let rank = &session.job().ranks[0];
        assert_eq!(rank.steps.step, [Some(1), Some(2), Some(3)]);
        assert_eq!(rank.steps.span_ns[..2], [47_587_810, 15_369_160]);
        assert_eq!((rank.digest.kernel_count, rank.collectives.len()), (3 * 139, 3));
        assert_eq!(&rank.strings[rank.collectives.op_type[0]], "allReduce");
        assert_eq!(session.detail(0).unwrap().comm_tasks.len(), 3 * 337);
    }
}
