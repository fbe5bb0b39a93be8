//! What a file is, from its name or else from its first bytes.

use std::io::Read;
use std::sync::LazyLock;

use regex::Regex;

use crate::files::File;
use crate::import::comm::json::{TIME_INFO, TRANSPORT_TYPE};
use crate::import::raw;
use crate::import::tables::{Dialect, Names, kernels, memory, steps};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    KernelTable,
    TaskTable,
    StepTable,
    IterationTable,
    Operators,
    Matrix,
    MemoryRecord,
    DeviceMemory,
    ModuleMemory,
    Allocations,
    StaticMemory,
    KernelTotals,
    CollectiveTotals,
    ApiTotals,
    FrameworkTotals,
    FrameworkTrace,
    Trace,
    /// One layer of a trace, which old versions write beside the whole.
    TraceLayer,
    GpuTrace,
    FrameworkDatabase,
    Database,
    AnalysisDatabase,
    RawData,
    ClusterSteps,
    ClusterOperators,
    ClusterMatrix,
    ClusterGroups,
    ClusterDatabase,
    ProfilerInfo,
    ProfilerMetadata,
    RawMetadata,
    WriteAheadLog,
}

impl Kind {
    /// Whether it holds measurements, rather than describing or completing a file that does.
    pub fn is_data(self) -> bool {
        use Kind::*;
        !matches!(self, ProfilerInfo | ProfilerMetadata | RawMetadata | WriteAheadLog | ClusterGroups)
    }

    pub fn is_cluster(self) -> bool {
        use Kind::*;
        matches!(self, ClusterSteps | ClusterOperators | ClusterMatrix | ClusterGroups | ClusterDatabase)
    }
}

/// The profiler's file names, without the numbers that it adds.
const NAMES: &[(&str, &str, Kind)] = &[
    ("kernel_details", "csv", Kind::KernelTable),
    ("op_summary", "csv", Kind::KernelTable),
    ("task_time", "csv", Kind::TaskTable),
    ("step_trace_time", "csv", Kind::StepTable),
    ("step_trace", "csv", Kind::IterationTable),
    ("communication", "json", Kind::Operators),
    ("communication_matrix", "json", Kind::Matrix),
    ("memory_record", "csv", Kind::MemoryRecord),
    ("npu_mem", "csv", Kind::DeviceMemory),
    ("npu_module_mem", "csv", Kind::ModuleMemory),
    ("operator_memory", "csv", Kind::Allocations),
    ("static_op_mem", "csv", Kind::StaticMemory),
    ("op_statistic", "csv", Kind::KernelTotals),
    ("communication_statistic", "csv", Kind::CollectiveTotals),
    ("hccl_statistic", "csv", Kind::CollectiveTotals),
    ("api_statistic", "csv", Kind::ApiTotals),
    ("operator_details", "csv", Kind::FrameworkTotals),
    ("trace_view", "json", Kind::FrameworkTrace),
    ("msprof", "json", Kind::Trace),
    ("trace", "json", Kind::Trace),
    ("hccl", "json", Kind::TraceLayer),
    ("task_time", "json", Kind::TraceLayer),
    ("step_trace", "json", Kind::TraceLayer),
    ("msprof_tx", "json", Kind::TraceLayer),
    ("ascend_pytorch_profiler", "db", Kind::FrameworkDatabase),
    ("ascend_mindspore_profiler", "db", Kind::FrameworkDatabase),
    ("msprof", "db", Kind::Database),
    ("analysis", "db", Kind::AnalysisDatabase),
    ("communication_analyzer", "db", Kind::AnalysisDatabase),
    ("cluster_step_trace_time", "csv", Kind::ClusterSteps),
    ("cluster_communication", "json", Kind::ClusterOperators),
    ("cluster_communication_matrix", "json", Kind::ClusterMatrix),
    ("communication_group", "json", Kind::ClusterGroups),
    ("cluster_analysis", "db", Kind::ClusterDatabase),
    ("profiler_info", "json", Kind::ProfilerInfo),
    ("profiler_metadata", "json", Kind::ProfilerMetadata),
];

const HEADERS: &[(&[Names], Kind)] = &[
    (kernels::REQUIRED, Kind::KernelTable),
    (kernels::TASKS_REQUIRED, Kind::TaskTable),
    (steps::CLUSTER_REQUIRED, Kind::ClusterSteps),
    (steps::REQUIRED, Kind::StepTable),
    (memory::STATIC_REQUIRED, Kind::StaticMemory),
    (memory::ALLOCATIONS_REQUIRED, Kind::Allocations),
    (memory::RECORD_REQUIRED, Kind::MemoryRecord),
];

const JSON_KEYS: &[(&str, Kind)] =
    &[(TIME_INFO, Kind::Operators), (TRANSPORT_TYPE, Kind::Matrix), ("\"ph\"", Kind::Trace)];

const DATABASE_TABLES: &[(&str, Kind)] = &[
    ("ClusterStepTraceTime", Kind::ClusterDatabase),
    ("StepTraceTime", Kind::AnalysisDatabase),
    ("CommAnalyzer", Kind::AnalysisDatabase),
    ("STRING_IDS", Kind::Database),
    ("ENUM_API_TYPE", Kind::Database),
];

/// A file of a known kind.
#[derive(Clone)]
pub struct Input {
    pub file: File,
    pub kind: Kind,
    /// The name's word for the kind; empty for a file that was renamed.
    pub word: &'static str,
    /// The device, model and iteration in the name of a partial export.
    pub numbers: Vec<u32>,
    pub slice: Option<u32>,
    /// The time of the export, as `YYYYMMDDhhmmss`.
    pub stamp: Option<u64>,
    /// The rank in the name.
    pub rank: Option<u32>,
}

impl Input {
    pub fn of(file: &File) -> Option<Input> {
        let name = file.name().to_lowercase();
        let plain = |kind| Input {
            file: file.clone(),
            kind,
            word: "",
            numbers: Vec::new(),
            slice: None,
            stamp: None,
            rank: None,
        };
        if raw::recognises(&file.path) {
            return Some(plain(if raw::is_data(&file.path) { Kind::RawData } else { Kind::RawMetadata }));
        }
        let (stem, extension) = name.rsplit_once('.')?;
        if extension == "db-wal" {
            return Some(plain(Kind::WriteAheadLog));
        }
        if extension == "json" && crate::import::kineto::is_kineto(file) {
            return Some(Input { rank: rank_in(stem), ..plain(Kind::GpuTrace) });
        }
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^([a-z_]+?)((?:_-?[0-9]{1,10})*)(?:_slice_([0-9]+))?(?:_([0-9]{14})[0-9]{0,3})?$")
                .expect("valid")
        });
        let named = NAME.captures(stem).and_then(|parts| {
            let &(word, _, kind) = NAMES.iter().find(|known| (known.0, known.1) == (&parts[1], extension))?;
            let mut numbers: Vec<u32> = parts[2].split('_').filter_map(|number| number.parse().ok()).collect();
            let is_numbered_by_rank = matches!(kind, Kind::ProfilerInfo | Kind::FrameworkDatabase);
            let rank = if is_numbered_by_rank { numbers.pop() } else { None };
            let slice = parts.get(3).and_then(|slice| slice.as_str().parse().ok());
            let stamp = parts.get(4).and_then(|stamp| stamp.as_str().parse().ok());
            Some(Input { word, numbers, slice, stamp, rank, ..plain(kind) })
        });
        named.or_else(|| Some(Input { rank: rank_in(stem), ..plain(sniff(file, extension)?) }))
    }
}

fn rank_in(stem: &str) -> Option<u32> {
    let after = stem.rsplit_once("rank")?.1.trim_start_matches(['_', '-', ' ']);
    after.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

/// The kind of a file that was renamed.
fn sniff(file: &File, extension: &str) -> Option<Kind> {
    const HEAD_BYTES: u64 = 1 << 16;
    if !matches!(extension, "csv" | "tsv" | "json" | "db") || is_by_product(file) {
        return None;
    }
    let mut head = Vec::new();
    file.open().ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    let by_word = |words: &[(&str, Kind)]| {
        words.iter().find(|(word, _)| memchr::memmem::find(&head, word.as_bytes()).is_some()).map(|(_, kind)| *kind)
    };
    match extension {
        "json" => by_word(JSON_KEYS),
        "db" => by_word(DATABASE_TABLES),
        _ => HEADERS.iter().find(|(required, _)| Dialect::detect(&head, required).is_ok()).map(|(_, kind)| *kind),
    }
}

/// Whether the profiler or its viewer left `file` behind: a log, a marker, or a table that nothing here uses.
pub fn is_by_product(file: &File) -> bool {
    const FOLDERS: &[&str] = &[
        "ASCEND_PROFILER_OUTPUT",
        "mindstudio_profiler_output",
        "mindstudio_profiler_log",
        "cluster_analysis_output",
        "sqlite",
        "log",
        "logs",
    ];
    const ENDINGS: &[&str] = &[".done", ".complete", ".log", "-shm", "mindstudio_insight_data.db"];
    let folder = file.folder().rsplit('/').next().unwrap_or_default();
    FOLDERS.contains(&folder) || ENDINGS.iter().any(|ending| file.path.ends_with(ending))
}

/// Whether an operating system or an editor left `file` behind.
pub fn is_clutter(file: &File) -> bool {
    let name = file.name();
    name.starts_with('.')
        || name.starts_with("~$")
        || matches!(name, "Thumbs.db" | "desktop.ini")
        || file.path.split('/').any(|part| matches!(part, "__MACOSX" | ".ipynb_checkpoints" | ".git"))
}
