//! Our files against those that the vendor's tools wrote from the same input.

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

use super::exported;
use crate::support::{corpus, open_corpus};

type Row = BTreeMap<String, String>;

/// The vendor's parsers hold Unix time in an `f64`.
const START_TOLERANCE_US: f64 = 0.25;
const TIME_TOLERANCE_US: f64 = 0.011;

fn table(bytes: &[u8]) -> (Vec<String>, Vec<Row>) {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(bytes);
    // Releases before 2026 say "Dim".
    let headers = reader.headers().unwrap().iter().map(|header| header.replace("Block Dim", "Block Num")).collect_vec();
    let row = |record: csv::StringRecord| headers.iter().cloned().zip(record.iter().map(String::from)).collect();
    let rows = reader.records().map(|record| row(record.unwrap())).collect();
    (headers, rows)
}

/// The vendor's file of that kind in `folder`, whatever time is in its name.
fn vendor_file(folder: &Path, name: &str) -> Vec<u8> {
    let (stem, extension) = name.rsplit_once('.').unwrap();
    let is_it = |known: &str| known == name || known.starts_with(&format!("{stem}_2")) && known.ends_with(extension);
    let mut paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    std::fs::read(paths.find(|path| is_it(path.file_name().unwrap().to_str().unwrap())).unwrap()).unwrap()
}

fn cells_agree(header: &str, ours: &str, theirs: &str) -> bool {
    let tolerance = match header {
        "Task Start Time(us)" | "Task Wait Time(us)" | "task_start(us)" | "task_stop(us)" => 2.0 * START_TOLERANCE_US,
        "Variance" => 0.002 * theirs.parse().unwrap_or(0.0) + TIME_TOLERANCE_US,
        // A nanosecond more or less in a short kernel.
        "cube_utilization(%)" => 0.01,
        _ if header.ends_with("(us)") => TIME_TOLERANCE_US,
        _ => 0.0011,
    };
    let numbers = ours.parse::<f64>().ok().zip(theirs.parse::<f64>().ok());
    // Without a block count the time of a core is unknown, for which the vendor writes 0.
    let is_unknown_time = header.ends_with("time(us)") && (ours, theirs) == ("N/A", "0.0");
    ours == theirs || is_unknown_time || numbers.is_some_and(|(ours, theirs)| (ours - theirs).abs() <= tolerance)
}

/// Same headers in the same order, and the same rows once sorted by the `keys`.
#[track_caller]
fn assert_same_csv(ours: &[u8], theirs: &[u8], keys: &[&str], skipped: &[&str]) {
    let [(our_headers, ours), (their_headers, theirs)] = [ours, theirs].map(table);
    assert_eq!(our_headers, their_headers);
    assert_eq!(ours.len(), theirs.len());
    let sorted =
        |rows: Vec<Row>| rows.into_iter().sorted_by_key(|row| keys.iter().map(|&key| row[key].clone()).collect_vec());
    for (ours, theirs) in sorted(ours).zip(sorted(theirs)) {
        for header in our_headers.iter().filter(|header| !skipped.contains(&header.as_str())) {
            assert!(cells_agree(header, &ours[header], &theirs[header]), "{header}:\n{ours:?}\n{theirs:?}");
        }
    }
}

/// Every number and word of a JSON file, by its path.
fn leaves(bytes: &[u8]) -> BTreeMap<String, Value> {
    let (mut leaves, mut pending) = (BTreeMap::new(), vec![(String::new(), serde_json::from_slice(bytes).unwrap())]);
    while let Some((path, value)) = pending.pop() {
        match value {
            Value::Object(entries) => pending.extend(entries.into_iter().map(|(key, value)| {
                // Sizes are keys, and Python spells small ones with an exponent.
                let key = key.parse::<f64>().map_or(key, |size| size.to_string());
                (format!("{path}/{key}"), value)
            })),
            Value::Array(items) => {
                pending.extend(items.into_iter().zip(0..).map(|(item, index)| (format!("{path}/{index}"), item)))
            }
            leaf => drop(leaves.insert(path, leaf)),
        }
    }
    leaves
}

#[track_caller]
fn assert_same_json(ours: &[u8], theirs: &[u8], is_compared: impl Fn(&str) -> bool) {
    let [ours, theirs] =
        [ours, theirs].map(|bytes| leaves(bytes).into_iter().filter(|(path, _)| is_compared(path)).collect_vec());
    assert!(!theirs.is_empty());
    for pair in ours.iter().zip_longest(&theirs) {
        let ((path, ours), (their_path, theirs)) = pair.clone().both().unwrap_or_else(|| panic!("{pair:?}"));
        assert_eq!(path, their_path);
        let tolerance = match path {
            _ if path.ends_with("Timestamp(us)") => 2.0 * START_TOLERANCE_US,
            // A trace's durations have parts of a nanosecond, and ours do not.
            _ if path.ends_with("(GB/s)") => 0.01,
            _ => 0.00011,
        };
        let close = ours.as_f64().zip(theirs.as_f64()).is_some_and(|(ours, theirs)| (ours - theirs).abs() <= tolerance);
        assert!(close || ours == theirs, "{path}: {ours} is not {theirs}");
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn real_raw_captures_export_as_the_vendor_exports_them() {
    // At level 0 the vendor drops the vector blocks of a MIX kernel and prints 0, and does not name its task.
    let vector = ["total_cycles", "vec_ratio", "scalar_ratio", "mte2_ratio", "mte3_ratio", "icache_miss_rate"];
    let vector = vector.map(|counter| format!("aiv_{counter}"));
    let mixed = vector.iter().map(String::as_str).chain(["kernel_name", "OP Type"]).collect_vec();
    // Nor does it take types from names.
    for (folder, skipped) in [("raw-910b-matmul-2026", &["OP Type"][..]), ("raw-910b-mul-mix-2026", &mixed[..])] {
        let (files, expected) = (exported(&open_corpus(folder)), corpus(folder).join("expected"));
        for (name, keys) in [
            ("op_summary.csv", &["Stream ID", "Task ID"][..]),
            ("task_time.csv", &["stream_id", "task_id"]),
            ("api_statistic.csv", &["Level", "API Name"]),
        ] {
            assert_same_csv(files.get(&format!("rank0/{name}")), &vendor_file(&expected, name), keys, skipped);
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_job_with_collectives_exports_as_the_vendor_exports_it() {
    let files = exported(&open_corpus("made-hccl-4rank"));
    for rank in 0..4 {
        let ours = |name: &str| files.get(&format!("rank{rank}/{name}"));
        let theirs = |name: &str| vendor_file(&corpus(&format!("made-hccl-4rank/expected/rank{rank}")), name);
        for (name, keys, skipped) in [
            ("op_summary.csv", &["Task Start Time(us)"][..], &[][..]),
            ("op_statistic.csv", &[], &[]),
            ("step_trace.csv", &[], &[]),
            ("communication_statistic.csv", &[], &[]),
            // The vendor's shipped parser says `host`, as we do; its Python one names a device.
            ("api_statistic.csv", &[], &["Device_id"]),
        ] {
            assert_same_csv(ours(name), &theirs(name), keys, skipped);
        }
        // The vendor reads plane 0 only, and so finds no transit or wait in these two types, nor in their total.
        let has_empty_plane =
            |path: &str| ["allGather", "reduceScatter", "Total"].iter().any(|name| path.contains(name));
        let is_compared =
            |path: &str| !(has_empty_plane(path) && path.contains("Time Info")) || path.contains("Elapse");
        assert_same_json(ours("communication.json"), &theirs("communication.json"), is_compared);
        // Its total files the sub-group traffic of ranks 2 and 3 under ranks 0 and 1.
        let is_compared = |path: &str| rank < 2 || !path.contains("Total");
        assert_same_json(ours("communication_matrix.json"), &theirs("communication_matrix.json"), is_compared);
    }
    let total = leaves(files.get("rank3/communication_matrix.json")).into_keys().filter(|path| path.contains("Total"));
    assert_eq!(
        total.map(|path| path.split('/').nth(2).unwrap().to_owned()).dedup().collect_vec(),
        ["3-1", "3-2", "3-3"]
    );
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn the_trace_has_the_vendors_collectives_and_overlap() {
    let slices = |bytes: &[u8]| {
        let lanes = ["Computing", "Communication", "Communication(Not Overlapped)", "Free"];
        let events: Vec<Value> = serde_json::from_slice(bytes).unwrap();
        let named =
            events.iter().filter(|event| event["ph"] == "X").map(|event| (event["name"].as_str().unwrap(), event));
        let wanted = named.filter(|(name, event)| lanes.contains(name) || event["args"]["rank_size"].is_number());
        let totals =
            wanted.map(|(name, event)| (name.to_owned(), event["dur"].as_f64().unwrap())).into_grouping_map().sum();
        totals.into_iter().map(|(name, total_us)| (name, total_us.round())).collect::<BTreeMap<_, _>>()
    };
    let theirs = std::fs::read(corpus("made-hccl-4rank/expected/rank1/timeline_ops_and_overlap.json")).unwrap();
    assert_eq!(slices(exported(&open_corpus("made-hccl-4rank")).get("rank1/trace.json")), slices(&theirs));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn static_memory_exports_as_the_vendor_exports_it() {
    let theirs = vendor_file(&corpus("made-static-mem/expected"), "static_op_mem.csv");
    assert_same_csv(exported(&open_corpus("made-static-mem")).get("rank0/static_op_mem.csv"), &theirs, &[], &[]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_framework_export_keeps_its_layout() {
    let original = corpus("torch-dp-text-level1/input/rank0_ascend_pt/ASCEND_PROFILER_OUTPUT");
    let files = exported(&open_corpus("torch-dp-text-level1"));
    // This release has no SIO links yet, and a total of ours has two more figures.
    let is_compared = |path: &str| {
        !path.contains("/SIO/") && !(path.contains("Total") && (path.contains("Ratio") || path.contains("GB/s")))
    };
    assert_same_json(files.get("rank0/communication.json"), &vendor_file(&original, "communication.json"), is_compared);
    let is_total = |path: &str| path.contains("-total@") && !path.ends_with("Op Name");
    let name = "communication_matrix.json";
    assert_same_json(files.get(&format!("rank0/{name}")), &vendor_file(&original, name), is_total);
}
