//! Single inputs that once gave a panic, a hang or a wrong total.

use itertools::Itertools;
use npulens::Session;
use npulens::simulate::Format;

use super::edit::tree;
use super::{exercise, jobs};
use crate::formats::samples::*;
use crate::formats::traces;
use crate::support::notice;

const KERNEL_HEADER: &str = "Device_id,Name,Accelerator Core,Start Time(us),Duration(us)";

fn kernel_table(rows: impl IntoIterator<Item = (u32, i64)>) -> npulens::files::File {
    let mut rows = rows.into_iter().map(|(device, start_us)| format!("{device},Add,AI_CORE,{start_us},5\n"));
    file("kernel_details.csv", format!("{KERNEL_HEADER}\n{}", rows.join("")))
}

const START_US: i64 = 1_767_225_600_000_000;
const HOUR_US: i64 = 3_600_000_000;

#[test]
fn a_time_far_from_the_rest_does_not_stretch_the_step() {
    let starts = [17, START_US, START_US + 10, START_US + 20, 2 * START_US];
    let session = open_files([kernel_table(starts.map(|start| (0, start)))]);
    assert_eq!(session.job().ranks[0].steps.span_ns, [25_000]);
    assert_eq!(notice(&session, "impossible-value").unwrap().count, 2);
}

#[test]
fn a_capture_of_several_days_is_whole() {
    let session = open_files([kernel_table((0..10).map(|row| (0, START_US + 20 * HOUR_US * row)))]);
    assert_eq!((kernels(&session, 0).len(), notice(&session, "impossible-value")), (10, None));
}

#[test]
fn kernels_keep_their_operators_when_a_host_call_is_left_out() {
    let text = String::from_utf8(bytes_of(&traces::sample())).unwrap();
    let call = |name, ts| format!(r#"{{"ph":"X","name":"{name}","pid":1,"tid":1,"ts":{ts},"dur":2,"cat":"cpu_op"}},"#);
    let calls = format!("[{}{}", call("stray", 5), call("aten::mm", START_US + 10));
    let session = open_files([file("trace_view.json", text.replacen('[', &calls, 1))]);
    let (detail, strings) = (session.detail(0).unwrap(), &session.job().ranks[0].strings);
    let operator = detail.host_calls.get(detail.kernels.operator_id[0].unwrap() as usize);
    assert_eq!((&strings[operator.name], detail.host_calls.len()), ("aten::mm", 2));
}

#[test]
fn a_device_for_every_row_is_refused() {
    let table = |devices| kernel_table((0..devices).map(|device| (device, START_US)));
    assert_eq!(open_files([table(64)]).job().ranks.len(), 64);
    assert!(refusal([table(65)]).contains("more than 64 devices"));
}

#[test]
fn a_cluster_result_of_too_many_ranks_is_refused() {
    let rows = (0..=65_536).map(|rank| format!("rank,{rank},1,1,0,1\n")).join("");
    let table = format!("Type,Index,Computing,Communication(Not Overlapped),Overlapped,Free\n{rows}");
    assert!(refusal([file("cluster_step_trace_time.csv", table)]).contains("more than 65536 ranks"));
}

#[test]
fn a_header_cannot_claim_a_column_of_memory_for_each_of_its_words() {
    let counters = (0..1_000).map(|index| format!("aic_{index}_ratio")).join(",");
    let table = format!("{KERNEL_HEADER},{counters}\n0,Add,AI_CORE,{START_US},5\n\n");
    let session = open_files([file("kernel_details.csv", table)]);
    assert_eq!(session.detail(0).unwrap().counters.headers.len(), 128);
}

#[test]
fn a_stray_bracket_does_not_end_a_trace_in_silence() {
    let text = String::from_utf8(bytes_of(&traces::sample())).unwrap();
    for text in [text.clone(), format!(r#"{{"traceEvents": {text}, "displayTimeUnit": "ns"}}"#)] {
        assert_eq!(notice(&open_files([file("trace_view.json", &text)]), "truncated-file"), None);
        let session = open_files([file("trace_view.json", text.replacen("}},{", "}}]{", 1))]);
        assert!(notice(&session, "truncated-file").is_some());
    }
}

#[test]
fn a_kernel_table_cut_after_its_header_has_a_notice() {
    let session = open_files([kernel_table([]), file("step_trace_time.csv", STEP_TABLE)]);
    assert_eq!(notice(&session, "empty-table").unwrap().file.as_deref(), Some("kernel_details.csv"));
}

#[test]
fn what_opens_with_the_latest_possible_time_can_be_shared() {
    let mut files = jobs::simulated(jobs::tiny(), Format::Raw, 1);
    let (_, calls) = files.iter_mut().find(|(path, _)| path.contains("api_event.data")).unwrap();
    // The first call's begin and end.
    calls[16..32].copy_from_slice(&[0xfe; 16]);
    let session = Session::open(&tree(files)).unwrap();
    assert_eq!(notice(&session, "impossible-value").unwrap().count, 1);
    exercise::hand_on(&session);
}

#[test]
fn a_slice_cut_between_two_records_has_a_notice() {
    let mut files = jobs::simulated(jobs::tiny(), Format::Raw, 1);
    let (path, bytes) = files.iter_mut().find(|(path, _)| path.ends_with("stars_soc.data.0.slice_0")).unwrap();
    bytes.truncate(10 * 64);
    let path = path.clone();
    let session = Session::open(&tree(files)).unwrap();
    assert_eq!(notice(&session, "truncated-file").unwrap().file, Some(path));
    exercise::look_at(&session);
}

#[test]
fn memory_files_on_different_clocks_both_stay() {
    let pool = format!("Component,Timestamp(us),Total Allocated(MB),Total Reserved(MB)\nPTA,{START_US},1,2\n");
    let modules = "Component,Timestamp(us),Total Reserved(MB)\nHCCL,1000,3\nHCCL,2000,4\n";
    let files = [kernel_table([(0, START_US)]), file("memory_record.csv", pool), file("npu_module_mem.csv", modules)];
    assert_eq!(open_files(files).detail(0).unwrap().memory.len(), 3);
}

#[test]
fn a_small_cluster_result_cannot_ask_for_gigabytes_of_member_lists() {
    let ranks = 0..20_000;
    let rows = ranks.clone().map(|rank| format!("1,rank,{rank},5,1,0,1,1\n")).join("");
    let steps =
        format!("Step,Type,Index,Computing,Communication(Not Overlapped),Overlapped,Communication,Free\n{rows}");
    let group = serde_json::json!({"group_name": "7", "group_id": "world", "rank_set": ranks.collect_vec()});
    let groups = serde_json::json!({"comm_group_parallel_info": [group]}).to_string();
    let said = refusal([file("cluster_step_trace_time.csv", steps), file("communication_group.json", groups)]);
    assert!(said.contains("too many or too large"), "{said}");
}
