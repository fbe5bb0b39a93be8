//! Words that several of these rules share.

use itertools::Itertools;

use crate::analysis::Job;
use crate::analysis::cluster::diagnosis::KernelDifference;
use crate::model::{IdleCause, Text, format_duration};
use crate::rules::{advice, sql_list, sql_literal};
use crate::text;

const MAX_NAMED_KERNELS: usize = 3;
const MAX_SELECTED_KERNELS: usize = 8;
/// An evidence query reads the kernels of at most this many ranks on either side.
const MAX_QUERIED_RANKS: usize = 4;

fn main_types(kernels: &KernelDifference) -> &[(String, f64)] {
    if kernels.is_more_work() { &kernels.more } else { &kernels.slower }
}

/// The kernels that explain a difference, as a clause.
pub fn kernel_clause(kernels: &KernelDifference) -> Text {
    let named = main_types(kernels).iter().take(MAX_NAMED_KERNELS);
    let list = named.map(|(kind, ns)| format!("{kind} +{}", format_duration(*ns))).join(", ");
    match kernels.dimension.filter(|_| kernels.is_more_work()) {
        Some((dimension, ns)) => {
            let time = format_duration(ns);
            text!(
                "kernels with {dimension} in their shapes add {time} ({list})",
                "shape 中含 {dimension} 的算子多出 {time}（{list}）"
            )
        }
        None if kernels.is_more_work() => text!("it has more work ({list})", "计算量更大（{list}）"),
        None if kernels.knows_shapes => text!("the same kernels run slower ({list})", "相同算子执行更慢（{list}）"),
        None => text!("its kernels take longer ({list})", "算子耗时更长（{list}）"),
    }
}

/// The kernels behind a difference, on a few ranks of either side.
pub fn kernel_evidence(kernels: &KernelDifference, ours: &[u32], theirs: &[u32]) -> String {
    let ranks = [ours, theirs].into_iter().flat_map(|side| side.iter().copied().take(MAX_QUERIED_RANKS));
    let (columns, test) = match kernels.dimension.filter(|_| kernels.is_more_work()) {
        Some((dimension, _)) => (
            "op_type, input_shapes",
            format!("(input_shapes LIKE '%{dimension}%' OR output_shapes LIKE '%{dimension}%')"),
        ),
        None => {
            let kinds = main_types(kernels).iter().take(MAX_SELECTED_KERNELS).map(|(kind, _)| sql_literal(kind));
            ("COALESCE(op_type, name)", format!("COALESCE(op_type, name) IN ({})", kinds.format(", ")))
        }
    };
    format!(
        "SELECT rank, {columns}, COUNT(*) AS runs, ROUND(AVG(dur_us), 1) AS mean_us,\n  \
         ROUND(SUM(dur_us) / 1000, 2) AS total_ms\nFROM kernels\nWHERE rank IN ({}) AND {test}\n\
         GROUP BY rank, {columns}\nORDER BY total_ms DESC LIMIT 100",
        sql_list(&ranks.collect_vec())
    )
}

/// Rows of the `blame` table, with those first that exceed their peers the most.
pub fn blame_evidence() -> String {
    "SELECT rank, step, caused_wait_us, host_gap_us, peer_host_gap_us, compute_us, peer_compute_us\nFROM blame\n\
     ORDER BY COALESCE(host_gap_us + compute_us - peer_host_gap_us - peer_compute_us, caused_wait_us) DESC LIMIT 100"
        .to_owned()
}

/// What to do about a host that leaves its device idle.
pub fn host_advice(job: &Job, cause: Option<IdleCause>) -> Text {
    use advice::*;
    let (seen, wanted): (Text, &[Action]) = match cause {
        Some(IdleCause::Gc) => (
            text!("Python's garbage collector is running.", "原因是 Python 垃圾回收。"),
            &[COLLECT_IN_STEP, FREEZE_GARBAGE],
        ),
        Some(IdleCause::Data) => (
            text!(
                "It is waiting for data, so check that host's storage and its share of the data.",
                "原因是等待数据，请检查该节点的存储及其数据分片。"
            ),
            &[MORE_LOADER_WORKERS, READ_LOCAL_DATA],
        ),
        Some(IdleCause::Compile) => {
            (text!("It is compiling operators.", "原因是在线编译算子。"), &[USE_PREBUILT_KERNELS, PAD_TO_FIXED_SHAPES])
        }
        Some(IdleCause::Allocate) => (
            text!(
                "It is allocating and freeing device memory, so it may be nearly out of it.",
                "原因是申请和释放显存，该卡的显存可能将近用满。"
            ),
            &[EXPANDABLE_SEGMENTS, KEEP_CACHE],
        ),
        Some(IdleCause::Sync) => (
            text!(
                "It synchronises with the device more than its peers, so look for logging that only this rank does.",
                "该 Rank 与 Device 同步的次数多于其他 Rank，请查找只在该 Rank 上执行的打印或日志。"
            ),
            &[KEEP_VALUES_ON_DEVICE, DROP_SYNCHRONISE_CALLS],
        ),
        // The work had been launched, and the device did not run it.
        Some(IdleCause::Queued) => (
            text!(
                "Its kernels were launched in time, and then waited on the device.",
                "算子已及时下发，但在 Device 上排队等待。"
            ),
            &[CHECK_CARD_SHARING, DROP_STREAM_WAITS],
        ),
        _ => (
            text!(
                "Look for work that only this rank's host does, such as logging, checkpoints or loading data.",
                "请排查只在该 Rank 的 Host 上执行的操作，例如日志、保存权重或数据加载。"
            ),
            &[CHECK_HOST_LOAD, BIND_CPU_CORES, CAPTURE_HOST_CALLS],
        ),
    };
    seen.then(actions(job, wanted))
}

/// What evens out the work between ranks; the catalogue keeps the one for training or for serving.
pub fn balance_advice(job: &Job) -> Text {
    advice::actions(job, &[advice::BALANCE_REQUESTS, advice::BALANCE_SEQUENCES])
}

/// The particular cause of idle time in brackets, if it is known.
pub fn host_cause(cause: Option<IdleCause>) -> Text {
    cause.map_or_else(Text::default, |cause| {
        let Text { en, zh } = cause.label();
        Text { en: format!(" ({})", en.to_lowercase()), zh: format!("（{zh}）") }
    })
}
