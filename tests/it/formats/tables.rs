//! CSV files and the communication files, as the profiler writes them and as people save them again.

use npulens::Session;
use npulens::model::Step;

use super::samples::*;
use crate::support::*;

/// As a German spreadsheet saves it.
fn with_semicolons(table: &str) -> String {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(table.as_bytes());
    let mut writer = csv::WriterBuilder::new().delimiter(b';').from_writer(Vec::new());
    for record in reader.records() {
        writer.write_record(record.unwrap().iter().map(|cell| cell.replace('.', ","))).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn saved_again(table: &str) -> Vec<String> {
    let (header, rows) = table.split_once('\n').unwrap();
    vec![
        format!("\u{feff}{table}"),
        table.replace('\n', "\r\n"),
        table.replace('\n', "\r"),
        table.trim_end().to_owned(),
        with_semicolons(table),
        // A time that ends in a tab is text to a spreadsheet, and keeps its point.
        with_semicolons(table).replace(",001\t", ".001\t").replace(",003\t", ".003\t").replace(",007\t", ".007\t"),
        format!("Run of Tuesday, rank 0\n\n{table}"),
        format!("{}\n,,,\n\n{rows},,,\n", header.to_uppercase()),
        format!("\u{feff}sep=;\r\nKernels;;;\r\n{}", with_semicolons(table).replace('\n', "\r\n")),
        table.replace("1500.250", "\"1,500.250\"").replace("1520.75", "\"1,520.75\""),
    ]
}

#[test]
fn a_table_saved_again_by_a_spreadsheet_gives_the_same_result() {
    for (kernel_table, step_table) in saved_again(KERNEL_TABLE).into_iter().zip(saved_again(STEP_TABLE)) {
        let session = open_files([file("kernel_details.csv", &kernel_table), file("step_trace_time.csv", &step_table)]);
        assert_eq!((kernels(&session, 0), file_notices(&session)), (sample_kernels(), vec![]), "{kernel_table}");
        let (rank, detail) = (&session.job().ranks[0], session.detail(0).unwrap());
        let counter = detail.counters.position("aic_mac_ratio").unwrap();
        assert_eq!(detail.counters.get(counter, detail.kernels.counter_row[0]), Some(0.5));
        assert_eq!(&rank.strings[detail.kernels.input_shapes[0]], "64,128;128,256");
        let Step { step, span_ns, compute_ns, .. } = rank.steps.get(0);
        assert_eq!((step, span_ns, compute_ns), (Some(7), 2_000_131, 1_520_750), "{step_table}");
    }
}

#[test]
fn rounded_times_get_a_message_that_says_so() {
    let rounded = "Name,Start Time(us),Duration(us)\nAdd,1.69512E+15,3.5\nMul,1.69512E+15,2\n";
    assert!(refusal([file("kernel_details.csv", rounded)]).contains("rounded to values like 1.69512E+15"));
    let session =
        open_files([file("kernel_details.csv", with_semicolons(rounded)), file("step_trace_time.csv", STEP_TABLE)]);
    assert_eq!((notice(&session, "rounded-times").unwrap().count, kernels(&session, 0).len()), (2, 0));

    let exact = rounded.replace("1.69512E+15", "1.695115378710248125e15");
    assert_eq!(kernels(&open_files([file("op_summary.csv", exact)]), 0)[0].2, 1_695_115_378_710_248_125);
}

#[test]
fn a_bad_cell_is_named_by_line_and_column() {
    for bad in ["fast", "\"20,5\"", "-1", "1e300"] {
        let session = open_files([file("kernel_details.csv", KERNEL_TABLE.replace("20.5", bad))]);
        let message = &notice(&session, "bad-record").unwrap().message.en;
        assert!(
            message.contains(&format!("line 3 has \"{}\" under \"Duration(us)\"", bad.trim_matches('"'))),
            "{message}"
        );
        assert_eq!(kernels(&session, 0), sample_kernels()[..1]);
    }
}

#[test]
fn a_number_that_could_be_read_two_ways_is_not_guessed() {
    let table = "Name;Start Time(us);Duration(us);Task ID\nAdd;1767225600000100,5;1.234;11.051\nMul;1767225600000200;7;11.052\n";
    let session = open_files([file("kernel_details.csv", table)]);
    assert!(notice(&session, "bad-record").unwrap().message.en.contains("line 2 has \"1.234\""));
    assert_eq!(session.detail(0).unwrap().kernels.task, [Some(11_052)]);

    let counter = "Name;Start Time(us);Duration(us);aic_mac_time(us)\nAdd;1767225600000100,5;7;1.234\n";
    let session = open_files([file("kernel_details.csv", counter)]);
    assert_eq!((kernels(&session, 0).len(), file_notices(&session)), (1, vec!["bad-record"]));
}

#[test]
fn a_row_of_totals_is_not_a_step() {
    let table =
        "Device_id,Step,Computing,Communication(Not Overlapped),Overlapped,Free\n0,3,9,0,-0.002,1\nTotal,3,9,0,0,1\n";
    assert_eq!(open_files([file("step_trace_time.csv", table)]).job().ranks[0].steps.span_ns, [10 * US]);
}

#[test]
fn a_missing_column_is_named() {
    let message = refusal([file("kernel_details.csv", KERNEL_TABLE.replace("Duration(us)", "Duration(ms)"))]);
    assert!(message.contains("kernel_details.csv") && message.contains("\"Duration(us)\""), "{message}");
}

#[test]
fn a_collective_in_two_files_is_one_row_with_the_exact_time() {
    let session = open_files([file("kernel_details.csv", KERNEL_TABLE), file("communication.json", COMMUNICATION)]);
    let rank = &session.job().ranks[0];
    assert_eq!(rank.collectives.start_ns, [1_767_225_600_001_800_007, 1_767_225_600_002_200_000]);
    let row = rank.collectives.get(0);
    assert_eq!(
        (row.step, row.group_id, &rank.strings[row.op_type]),
        (Some(7), Some(3_985_310_405_473_756_128), "allReduce")
    );
    assert_eq!([row.sdma_bytes, row.sdma_ns, row.rdma_bytes, row.rdma_ns], [4_000_000, 200_000, 1, 50_000].map(Some));
    assert_eq!((&rank.packets.bytes[..], &rank.packets.transfers[..]), (&[2_000_000, 1][..], &[2, 1][..]));
    assert_eq!(rank.collectives.sdma_bytes[1], None);
}

#[test]
fn a_cut_off_json_file_keeps_its_complete_entries_and_everything_else() {
    let cut = file("communication.json", &COMMUNICATION[..COMMUNICATION.find("0.1}}").unwrap()]);
    let session = open_files([file("kernel_details.csv", KERNEL_TABLE), cut]);
    assert_eq!((kernels(&session, 0), file_notices(&session)), (sample_kernels(), vec!["truncated-file"]));
    assert_eq!(session.job().ranks[0].collectives.sdma_bytes, [Some(4_000_000)]);
}

#[test]
fn the_matrix_sums_totals_over_steps_and_leaves_out_single_picks() {
    let link = r#"{"1-2": {"Transport Type": "HCCS", "Transit Size(MB)": 2.0, "Transit Time(ms)": 0.1}}"#;
    let step =
        format!(r#"{{"collective": {{"reduce-top1@9": {link}, "reduce-total@9": {link}, "Total Op Info": {link}}}}}"#);
    let session = open_files([file("communication_matrix.json", format!(r#"{{"step1": {step}, "step2": {step}}}"#))]);
    let rank = &session.job().ranks[0];
    let link = rank.links.get(0);
    assert_eq!((rank.links.len(), link.peer_position, link.bytes, link.gbps), (1, 2, 4_000_000, Some(20.0)));
    assert_eq!((rank.groups[0].id, rank.groups[0].position), (9, Some(1)));
}

#[test]
fn metadata_gives_groups_sizes_and_environment() {
    let metadata = r#"{"distributed_args": {"pipeline_model_parallel_size": 2, "rank": 2, "world_size": 4},
        "ENV_VARIABLES": {"HCCL_ALGO": "level0:NA"},
        "parallel_group_info": {"group_name_19": {"group_name": "pp", "group_rank": 1, "global_ranks": [0, 2]}}}"#;
    let session = open_files([file("kernel_details.csv", KERNEL_TABLE), file("profiler_metadata.json", metadata)]);
    let rank = &session.job().ranks[0];
    let sizes = rank.meta.parallel_sizes.unwrap();
    assert_eq!((rank.id, sizes.pipeline, sizes.tensor, sizes.world), (2, 2, 1, Some(4)));
    assert_eq!(rank.meta.environment["HCCL_ALGO"], "level0:NA");
    assert_eq!((rank.groups[0].size, rank.collectives.group_id[0]), (Some(2), Some(3_985_310_405_473_756_128)));
}

#[test]
fn a_kernel_that_carries_a_collective_is_not_counted_again() {
    let carrier = "7,5,allreduceAicpuKernel,allreduceAicpuKernel,AI_CPU,1767225600001790.000,320,N/A,N/A\n";
    let session = open_files([file("kernel_details.csv", format!("{KERNEL_TABLE}{carrier}"))]);
    assert_eq!((kernels(&session, 0), collectives(&session, 0).len()), (sample_kernels(), 1));
}

fn memory_file(path: &str, microseconds: u32, device: u32) -> npulens::files::File {
    let row = |component| format!("{component},17672256000{microseconds:05}.000,1.5,2,NPU:{device}\n");
    let header = "Component,Timestamp(us),Total Allocated(MB),Total Reserved(MB),Device Type";
    file(path, format!("{header}\n{}{}", row("PTA"), row("PTA+GE")))
}

fn sample_times(session: &Session, rank: u32) -> Vec<i64> {
    session.detail(rank).unwrap().memory.start_ns.iter().map(|ns| ns % 100_000_000 / US).collect()
}

#[test]
fn all_slices_of_the_newest_export_are_merged() {
    let slices = [
        ("slice_0_20260101100000", 90),
        ("slice_1_20260101100001", 91),
        ("slice_11_20260101100002", 92),
        ("slice_0_20260102100000", 1),
        ("slice_10_20260102100004", 3),
        ("slice_2_20260102100003", 2),
    ];
    let session = open_files(slices.map(|(name, time)| memory_file(&format!("out/memory_record_{name}.csv"), time, 0)));
    assert_eq!(sample_times(&session, 0), [1, 2, 3]);
    assert_eq!(notice(&session, "missing-file").unwrap().count, 8);
    assert_eq!(session.detail(0).unwrap().memory.allocated_bytes[0], Some(1_572_864));
    assert_eq!(session.files().filter(|file| file.note.en.contains("newer export")).count(), 3);
}

#[test]
fn memory_with_a_wrong_device_id_stays_with_its_rank() {
    let rank = |rank: u32, device: u32| {
        let table = format!("Device_id,Name,Start Time(us),Duration(us)\n{device},Add,1767225600000100,2\n");
        [
            file(&format!("{rank}/kernel_details.csv"), table),
            memory_file(&format!("{rank}/memory_record.csv"), rank + 1, 4),
        ]
    };
    let session = open_files([rank(0, 4), rank(1, 5)].concat());
    assert_eq!([sample_times(&session, 0), sample_times(&session, 1)], [[1], [2]]);
    assert_eq!(session.job().ranks[1].meta.device, Some(5));
}

#[test]
fn each_device_of_one_process_is_a_rank() {
    let table =
        "Device_id,Op Name,Task Start Time(us),Task Duration(us)\n3,B,1767225600000100,2\n1,A,1767225600000100,5\n";
    let session = open_files([file("op_summary_20260101000000.csv", table), memory_file("memory_record.csv", 8, 3)]);
    let devices: Vec<_> = session.job().ranks.iter().map(|rank| rank.meta.device).collect();
    assert_eq!(devices, [Some(1), Some(3)]);
    assert_eq!([&kernels(&session, 0)[0].0, &kernels(&session, 1)[0].0], ["A", "B"]);
    assert_eq!([sample_times(&session, 0), sample_times(&session, 1)], [vec![], vec![8]]);
}

#[test]
fn the_profilers_own_totals_open_without_any_other_file() {
    let session = open_files([
        file("op_statistic.csv", "OP Type,Core Type,Count,Total Time(us),Max Time(us)\nMul,AI_CORE,3,9.5,4\n"),
        file("api_statistic.csv", "Level,API Name,Time(us),Count,Max(us)\nacl,aclnnMul,30,3,12\n"),
        file(
            "operator_details.csv",
            "Name,Call Stack,Host Total Duration(us)\naten::mul,\"a;\r\nb\",7\naten::mul,,5\n",
        ),
    ]);
    let (strings, detail) = (&session.job().ranks[0].strings, session.detail(0).unwrap());
    let rows = detail
        .statistics
        .iter()
        .map(|row| (&strings[row.kind], &strings[row.name], row.runs, row.total_ns, row.max_ns));
    let expected = [
        ("kernel", "Mul", Some(3), 9_500, Some(4_000)),
        ("api", "aclnnMul", Some(3), 30_000, Some(12_000)),
        ("operator", "aten::mul", Some(2), 12_000, Some(7_000)),
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
}
