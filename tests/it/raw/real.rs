//! Real captures against what the vendor's tools made of them.

use std::collections::BTreeMap;

use npulens::files::File;
use npulens::model::{Detail, Ns};

use super::{Read, Row, assert_near, cell, corpus_files, expected_file, expected_rows, ns};
use crate::support::{assert_close, bytes_of};

const DURATION_TOLERANCE: Ns = 10;
const MATMUL: &str = "raw-910b-matmul-2026";
const MIX: &str = "raw-910b-mul-mix-2026";
const EYE: &str = "raw-910b-eye-2025";
const ADDCMUL: &str = "raw-310b-addcmul-2024";
const SPENCE: &str = "raw-310b-spence-no-op-info-2024";

fn start_tolerance(folder: &str) -> Ns {
    if folder.ends_with("2024") { 6_000 } else { 250 }
}

/// Returns the rows for further checks.
fn assert_operators(folder: &str, read: &Read) -> Vec<Row> {
    let (kernels, rows) = (&read.profile().detail.kernels, expected_rows(folder, "op_summary"));
    assert_eq!(kernels.len(), rows.len());
    for (kernel, row) in kernels.iter().zip(&rows) {
        let texts = [
            (kernel.name, "Op Name"),
            (kernel.op_type, "OP Type"),
            (kernel.state, "OP State"),
            (kernel.core, "Task Type"),
            (kernel.input_shapes, "Input Shapes"),
            (kernel.input_dtypes, "Input Data Types"),
            (kernel.input_formats, "Input Formats"),
            (kernel.output_shapes, "Output Shapes"),
            (kernel.output_dtypes, "Output Data Types"),
            (kernel.output_formats, "Output Formats"),
        ];
        for (sym, header) in texts {
            // Deliberate: the format that older exports call FORMAT_ND has its current name.
            assert_eq!(read.text(sym), cell(row, header).replace("FORMAT_ND", "ND"), "{header}");
        }
        for (id, header) in [(kernel.stream, "Stream ID"), (kernel.task, "Task ID"), (kernel.context, "Context ID")] {
            assert_eq!(id, cell(row, header).parse().ok(), "{header}");
        }
        // Deliberate: a block count that was not captured is unknown, where the vendor prints 0.
        let blocks = row.get("Block Num").unwrap_or_else(|| &row["Block Dim"]);
        assert_eq!(kernel.blocks, blocks.parse().ok().filter(|&blocks| blocks > 0));
        assert_near(kernel.start_ns, ns(&row["Task Start Time(us)"]), start_tolerance(folder));
        assert_near(kernel.dur_ns, ns(&row["Task Duration(us)"]), DURATION_TOLERANCE);
        let launch = read.profile().detail.host_calls.get(kernel.launch_id.unwrap() as usize);
        assert_eq!(read.text(launch.name), "launch");
    }
    rows
}

fn assert_counters(read: &Read, rows: &[Row], is_compared: impl Fn(&str) -> bool) {
    let headers = &read.profile().detail.counters.headers;
    assert_eq!(headers.len(), rows[0].len() - 21, "every column after Context ID is a counter");
    for (index, row) in rows.iter().enumerate() {
        for header in headers.iter().filter(|header| is_compared(header)) {
            let (ours, theirs) = (read.counter(index, header), row[header].parse::<f64>().ok());
            assert_eq!(ours.is_some(), theirs.is_some(), "{header} of row {index}");
            // The vendor rounds the core's time to 0.01 µs first, and divides rounded ratios for memory_bound.
            let tolerance = if header.ends_with("(us)") || header == "memory_bound" { 0.015 } else { 0.001 };
            let tolerance = if header.ends_with("(%)") { 0.02 } else { tolerance };
            assert_close(ours.unwrap_or(0.0), theirs.unwrap_or(0.0), tolerance);
        }
    }
}

fn assert_tasks(folder: &str, read: &Read) {
    let (Detail { tasks, kernels, .. }, rows) = (&read.profile().detail, expected_rows(folder, "task_time"));
    assert_eq!(tasks.len(), rows.len());
    let rows: BTreeMap<(u32, u32), &Row> =
        rows.iter().map(|row| ((row["stream_id"].parse().unwrap(), row["task_id"].parse().unwrap()), row)).collect();
    for task in tasks.iter() {
        let row = rows[&(task.stream.unwrap(), task.task.unwrap())];
        let kernel = kernels.iter().find(|kernel| (kernel.stream, kernel.task) == (task.stream, task.task));
        // Deliberate: an operator's task has the operator's name where the vendor has none.
        let name = Some(cell(row, "kernel_name")).filter(|name| !name.is_empty());
        assert_eq!(read.text(task.name), name.or(kernel.map(|kernel| read.text(kernel.name))).unwrap_or(""));
        // Deliberate: it has the operator's type, as in current exports; older ones give the runtime's.
        let core = kernel.map(|kernel| read.text(kernel.core)).filter(|core| !core.is_empty());
        assert_eq!(read.text(task.task_type), core.unwrap_or(&row["kernel_type"]));
        assert_near(task.start_ns, ns(&row["task_start(us)"]), start_tolerance(folder));
        assert_near(task.dur_ns, ns(&row["task_time(us)"]), DURATION_TOLERANCE);
    }
}

/// Count and time by layer and name.
fn api_totals(read: &Read) -> BTreeMap<(String, String), (i64, Ns)> {
    let mut totals: BTreeMap<_, (i64, Ns)> = BTreeMap::new();
    for call in read.profile().detail.host_calls.iter() {
        let total = totals.entry((call.layer.word().to_owned(), read.text(call.name).to_owned())).or_default();
        *total = (total.0 + 1, total.1 + call.dur_ns);
    }
    totals
}

fn assert_api_totals(folder: &str, read: &Read) {
    let (totals, mut rows) = (api_totals(read), expected_rows(folder, "api_statistic"));
    // Deliberate: a call that begins at time 0 is set aside with a notice, where 2024 exports let it last for days.
    let set_aside = rows.extract_if(.., |row| ns(&row["Time(us)"]) > 3_600_000_000_000).count();
    assert!(set_aside <= 1 && (set_aside == 0 || read.notice("untimed-call").is_some()));
    assert_eq!(totals.len(), rows.len());
    for row in rows {
        let (count, time) = totals[&(row["Level"].clone(), row["API Name"].clone())];
        assert_eq!(count.to_string(), row["Count"]);
        assert_near(time, ns(&row["Time(us)"]), DURATION_TOLERANCE + count / 10);
    }
}

fn read_and_compare(folder: &str) -> (Read, Vec<Row>) {
    let read = Read::new(&corpus_files(folder));
    assert_tasks(folder, &read);
    assert_api_totals(folder, &read);
    let rows = assert_operators(folder, &read);
    (read, rows)
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn level_0_kernels_with_expanded_ids_equal_the_vendors() {
    let (read, rows) = read_and_compare(MATMUL);
    assert_counters(&read, &rows, |header| !(header.starts_with("aic") && header.ends_with("time(us)")));
    // Deliberate: core times need the block count, so at level 0 they are unknown where the vendor prints 0.
    assert_eq!((read.counter(0, "aicore_time(us)"), &*rows[0]["aicore_time(us)"]), (None, "0.0"));
    assert_eq!(read.notice_kinds(), [""; 0]);
    let meta = &read.profile().rank.meta;
    assert_eq!(
        (meta.chip.name.as_deref(), meta.settings.level, meta.recorded_rank),
        (Some("Ascend910B"), Some(0), None)
    );
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn mix_kernels_equal_the_vendors() {
    let (read, rows) = read_and_compare(MIX);
    assert_counters(&read, &rows, |header| !header.starts_with("aiv") && !header.ends_with("time(us)"));
    // Deliberate: the 40 vector blocks are summed at level 0 too; the vendor drops their records and prints 0.
    assert!(read.counter(2, "aiv_total_cycles") > Some(40.0 * 300_000.0) && rows[2]["aiv_total_cycles"] == "0");
    assert_eq!(read.notice_kinds(), [""; 0]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn shapes_and_single_set_counters_equal_the_vendors() {
    let (read, rows) = read_and_compare(ADDCMUL);
    assert_counters(&read, &rows, |_| true);
    assert_eq!(read.notice_kinds(), ["untimed-call"]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn an_impossible_cycle_count_loses_only_the_counters() {
    let (read, rows) = read_and_compare(EYE);
    // Deliberate: 115 s of core time in a kernel of 218 µs is left out, with a notice.
    assert_eq!((read.counter(0, "aiv_time(us)"), &*rows[0]["aiv_time(us)"]), (None, "115350428.592"));
    assert!(read.notice("bad-record").unwrap().file.as_ref().unwrap().contains("ffts_profile"));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn placeholders_are_tasks() {
    let read = Read::new(&corpus_files(SPENCE));
    assert_tasks(SPENCE, &read);
    assert_api_totals(SPENCE, &read);
    // Deliberate: placeholder tasks are no kernels, though this export lists them as operators.
    assert!(read.profile().detail.kernels.is_empty());
    assert!(expected_rows(SPENCE, "op_summary").iter().all(|row| row["Task Type"] == "PLACE_HOLDER_SQE"));
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn an_unfinished_run_gives_its_host_calls() {
    const FOLDER: &str = "raw-310b-host-only-2024";
    let (read, row) = (Read::new(&corpus_files(FOLDER)), &expected_rows(FOLDER, "api_statistic")[0]);
    let calls = &read.profile().detail.host_calls;
    // Deliberate: calls go by their type numbers where the vendor calls them all 0, and the longest began at time 0.
    assert_eq!((calls.len() + 1).to_string(), row["Count"]);
    assert_near(calls.dur_ns.iter().sum(), ns(&row["Time(us)"]) - ns(&row["Max(us)"]), DURATION_TOLERANCE);
    assert_eq!(read.notice_kinds(), ["unfinished-capture", "untimed-call", "missing-dictionary"]);
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn a_level_1_capture_equals_the_vendors_database() {
    const FOLDER: &str = "raw-910b-div-2026";
    let read = Read::new(&corpus_files(FOLDER));
    let Detail { kernels, tasks, frequency, .. } = &read.profile().detail;
    let uri = format!("file:{}?immutable=1", expected_file(FOLDER, "msprof", ".db").unwrap().display());
    let database = rusqlite::Connection::open_with_flags(
        uri,
        rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY | rusqlite::OpenFlags::SQLITE_OPEN_URI,
    )
    .unwrap();
    let query = |sql: &str| -> Vec<(String, i64, i64)> {
        let mut statement = database.prepare(sql).unwrap();
        statement.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
    };
    let assert_same = |ours: Vec<(String, Ns, Ns)>, sql: &str| {
        let theirs = query(sql);
        assert_eq!(ours.len(), theirs.len());
        for (ours, theirs) in ours.iter().zip(theirs) {
            assert_eq!(ours.0, theirs.0);
            assert_near(ours.1, theirs.1, start_tolerance(FOLDER));
            assert_near(ours.2, theirs.2, DURATION_TOLERANCE);
        }
    };
    let ids = |stream: Option<u32>, task: Option<u32>| format!("{}/{}", stream.unwrap(), task.unwrap());
    assert_same(
        tasks.iter().map(|task| (ids(task.stream, task.task), task.start_ns, task.dur_ns)).collect(),
        "SELECT streamId || '/' || taskId, startNs, endNs - startNs FROM TASK ORDER BY startNs",
    );
    let label = |kernel: npulens::model::Kernel| {
        format!("{} {} {}", read.text(kernel.name), read.text(kernel.core), kernel.blocks.unwrap())
    };
    assert_same(
        kernels.iter().map(|kernel| (label(kernel), kernel.start_ns, kernel.dur_ns)).collect(),
        "SELECT n.value || ' ' || c.value || ' ' || blockNum, startNs, endNs - startNs FROM TASK
         JOIN COMPUTE_TASK_INFO i USING (globalTaskId) JOIN STRING_IDS n ON n.id = i.name
         JOIN STRING_IDS c ON c.id = i.taskType ORDER BY startNs",
    );
    let counters = query(
        "SELECT s.value, DENSE_RANK() OVER (ORDER BY startNs) - 1, CAST(p.value * 1e6 AS INTEGER) FROM TASK_PMU_INFO p
         JOIN TASK USING (globalTaskId) JOIN STRING_IDS s ON s.id = p.name
         WHERE (s.value LIKE '%ratio' OR s.value LIKE '%rate')
         AND s.value NOT IN ('aiv_mac_ratio', 'aiv_mte1_ratio')",
    );
    assert_eq!(counters.len(), 510 * 11);
    for (header, kernel, millionths) in counters {
        assert_close(read.counter(kernel as usize, &header).unwrap(), millionths as f64 / 1e6, 0.001);
    }
    let totals = api_totals(&read);
    let expected =
        query("SELECT value, COUNT(*), SUM(endNs - startNs) FROM CANN_API JOIN STRING_IDS ON id = name GROUP BY 1");
    assert_eq!(totals.len(), expected.len());
    for (name, count, time) in expected {
        let ours = totals.iter().find(|(key, _)| key.1 == name).unwrap().1;
        assert_eq!(ours.0, count);
        assert_near(ours.1, time, DURATION_TOLERANCE + count);
    }
    // Deliberate: the vendor repeats the one reading at both ends of the capture.
    assert_same(
        frequency.iter().map(|sample| (sample.mhz.to_string(), sample.start_ns, 0)).collect(),
        "SELECT CAST(freq AS TEXT), timestampNs, 0 FROM AICORE_FREQ LIMIT 1 OFFSET 1",
    );
}

fn binary_series(files: &[File]) -> impl Iterator<Item = usize> {
    (0..files.len()).filter(|&index| files[index].path.ends_with(".slice_0") && !files[index].path.contains("_dic"))
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn cutting_ten_bytes_loses_at_most_one_record() {
    let files = corpus_files(MATMUL);
    let rows = |read: &Read| {
        let Detail { kernels, tasks, host_calls, .. } = &read.profile().detail;
        [kernels.len(), tasks.len(), host_calls.len(), kernels.counter_row.iter().flatten().count()]
    };
    let whole = rows(&Read::new(&files));
    assert_eq!(binary_series(&files).count(), 7);
    for index in binary_series(&files) {
        let (path, original) = (&files[index].path, bytes_of(&files[index]));
        for at in [original.len() - 10, 0, original.len() / 2 + 5] {
            let (mut damaged, mut cut) = (files.clone(), original.clone());
            cut.drain(at..at + 10);
            damaged[index] = File::in_memory(path, cut);
            let read = Read::new(&damaged);
            assert_eq!(
                read.notice("truncated-file").and_then(|notice| notice.file.as_ref()),
                Some(path),
                "cut at {at}"
            );
            assert!(
                rows(&read).iter().zip(whole).all(|(&left, whole)| left == whole || left + 1 == whole),
                "{path} cut at {at}"
            );
        }
    }
}

#[test]
#[cfg_attr(not(corpus), ignore = "needs NPULENS_CORPUS")]
fn slicing_a_series_anywhere_changes_nothing() {
    let files = corpus_files(MATMUL);
    let whole = format!("{:?}", Read::new(&files).profiles);
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..3 {
        let mut sliced = Vec::new();
        // The markers give the sizes of the slices as they were.
        for file in files.iter().filter(|file| !file.path.ends_with(".done")) {
            let Some(series) = file.path.strip_suffix("slice_0").filter(|series| !series.contains("type_info_dic"))
            else {
                sliced.push(file.clone());
                continue;
            };
            let bytes = bytes_of(file);
            let mut cuts: Vec<usize> = (0..12).map(|_| random.usize(..=bytes.len())).chain([0, bytes.len()]).collect();
            cuts.sort_unstable();
            let slice = |(number, ends): (usize, &[usize])| {
                File::in_memory(format!("{series}slice_{number}"), &bytes[ends[0]..ends[1]])
            };
            sliced.extend(cuts.windows(2).enumerate().map(slice));
        }
        let read = Read::new(&sliced);
        assert!(format!("{:?}", read.profiles) == whole && read.log.notices.is_empty());
    }
}
