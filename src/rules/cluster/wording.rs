//! Words that several of these rules share.

use itertools::Itertools;

use crate::analysis::cluster::diagnosis::KernelDifference;
use crate::model::{IdleCause, Text, format_duration};
use crate::rules::{sql_list, sql_literal};
use crate::text;

const MAX_NAMED_KERNELS: usize = 3;
const MAX_SELECTED_KERNELS: usize = 8;
/// An evidence query reads the kernels of at most this many ranks on either side.
const MAX_QUERIED_RANKS: usize = 4;

pub fn is_more_work(kernels: &KernelDifference) -> bool {
    kernels.more_ns > kernels.slower_ns
}

fn main_types(kernels: &KernelDifference) -> &[(String, f64)] {
    if is_more_work(kernels) { &kernels.more } else { &kernels.slower }
}

/// The kernels that explain a difference, as a clause.
pub fn kernel_clause(kernels: &KernelDifference) -> Text {
    let named = main_types(kernels).iter().take(MAX_NAMED_KERNELS);
    let list = named.map(|(kind, ns)| format!("{kind} +{}", format_duration(*ns))).join(", ");
    match kernels.dimension.filter(|_| is_more_work(kernels)) {
        Some((dimension, ns)) => {
            let time = format_duration(ns);
            text!(
                "kernels with {dimension} in their shapes add {time} ({list})",
                "shape 中含 {dimension} 的算子多出 {time}（{list}）"
            )
        }
        None if is_more_work(kernels) => text!("it has more work ({list})", "计算量更大（{list}）"),
        None if kernels.knows_shapes => text!("the same kernels run slower ({list})", "相同算子执行更慢（{list}）"),
        None => text!("its kernels take longer ({list})", "算子耗时更长（{list}）"),
    }
}

/// The kernels behind a difference, on a few ranks of either side.
pub fn kernel_evidence(kernels: &KernelDifference, ours: &[u32], theirs: &[u32]) -> String {
    let ranks = [ours, theirs].into_iter().flat_map(|side| side.iter().copied().take(MAX_QUERIED_RANKS));
    let (columns, test) = match kernels.dimension.filter(|_| is_more_work(kernels)) {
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
pub fn host_advice(cause: Option<IdleCause>) -> Text {
    match cause {
        Some(IdleCause::Gc) => text!(
            "Python's garbage collector is running. Turn it off and collect on all ranks at the same step (--manual-gc).",
            "原因是 Python 垃圾回收。请关闭自动回收，改为所有 Rank 在同一 step 手动回收（--manual-gc）。"
        ),
        Some(IdleCause::Data) => text!(
            "It is waiting for data. Check that host's storage and its share of the data, and raise num_workers and \
             prefetch_factor.",
            "原因是等待数据。请检查该节点的存储及其数据分片，并增大 num_workers 和 prefetch_factor。"
        ),
        Some(IdleCause::Compile) => text!(
            "It is compiling operators. Call torch.npu.set_compile_mode(jit_compile=False).",
            "原因是在线编译算子。请调用 torch.npu.set_compile_mode(jit_compile=False)。"
        ),
        Some(IdleCause::Allocate) => text!(
            "It is allocating and freeing device memory, so it may be nearly out of it. Set \
             PYTORCH_NPU_ALLOC_CONF=expandable_segments:True and remove calls to empty_cache.",
            "原因是申请和释放显存，该卡的显存可能将近用满。请设置 PYTORCH_NPU_ALLOC_CONF=expandable_segments:True，\
             并去掉 empty_cache 调用。"
        ),
        Some(IdleCause::Sync) => text!(
            "It synchronises with the device more than its peers. Look for .item(), printing or logging that only this \
             rank does.",
            "该 Rank 与 Device 同步的次数多于其他 Rank。请查找只在该 Rank 上执行的 .item()、打印或日志。"
        ),
        _ => text!(
            "Look for work that only this rank does (logging, checkpoints, data loading) and for other processes on its \
             cores, and bind it to cores of its own (CPU_AFFINITY_CONF=1). A capture with with_stack=True shows the call.",
            "请排查只在该 Rank 上执行的操作（日志、保存权重、数据加载）以及占用其 CPU 的其他进程，并为其绑核\
             （CPU_AFFINITY_CONF=1）。用 with_stack=True 采集可看到具体调用。"
        ),
    }
}

/// The particular cause of idle time in brackets, if it is known.
pub fn host_cause(cause: Option<IdleCause>) -> Text {
    cause.map_or_else(Text::default, |cause| {
        let Text { en, zh } = cause.label();
        Text { en: format!(" ({})", en.to_lowercase()), zh: format!("（{zh}）") }
    })
}
