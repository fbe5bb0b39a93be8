//! The tables of SQL: the recorded ones, and each derived one by a line in [`DERIVED`].

use std::sync::LazyLock;

use itertools::Itertools;
use serde::Serialize;

use super::error::{Result, refusal};
use super::rows::Row;
use super::{Database, built};
use crate::model::*;

#[derive(Clone, Copy)]
pub(crate) struct Table {
    pub name: &'static str,
    pub doc: &'static str,
    /// Without the leading `rank` of a table that is read rank by rank.
    pub columns: &'static [Column],
    pub read: Read,
}

/// Where a table's rows are.
#[derive(Clone, Copy)]
pub(crate) enum Read {
    Summary(fn(&Rank) -> &dyn Columns),
    Detail(fn(&Detail) -> &dyn Columns),
    /// With the vendor's figures.
    Steps,
    /// The kernels, followed by whatever counters the job has.
    Kernels,
    /// The same for the cores of `msprof op`.
    OpCores,
    BuiltPerRank(fn(&Rank) -> Vec<Row>),
    BuiltFromReport(fn(&Report) -> Vec<Row>),
}

/// `entry!("name", TableType, Summary.field)` for a table that lies within [`Rank`].
macro_rules! entry {
    ($name:literal, $table:ident, $holder:ident $(.$field:ident)+) => {
        Table { name: $name, doc: $table::DOC, columns: $table::COLUMNS, read: Read::$holder(|it| &it$(.$field)+) }
    };
}

pub(super) static TABLES: LazyLock<Vec<Table>> = LazyLock::new(|| {
    let recorded = RECORDED_TABLES.iter().filter(|table| table.is_in_sql).map(|table| {
        let read = match table.holder {
            _ if table.merge == Merge::Kernels => Read::Kernels,
            _ if table.name == "steps" => Read::Steps,
            _ if table.name == "op_cores" => Read::OpCores,
            Holder::Rank(read) => Read::Summary(read),
            Holder::Detail(read) => Read::Detail(read),
        };
        Table { name: table.name, doc: table.doc, columns: table.columns, read }
    });
    [built::RANKS].into_iter().chain(recorded).chain(DERIVED.iter().copied()).collect()
});

const DERIVED: &[Table] = &[
    built::COMM_GROUPS,
    entry!("blame", BlameSteps, Summary.joined.blame),
    entry!("expert_load", ExpertLoads, Summary.joined.expert_load),
    entry!("clocks", Clocks, Summary.joined.clock),
    entry!("idle_time", IdleTimes, Summary.digest.device.idle),
    entry!("idle_before_steps", IdleTimes, Summary.digest.device.idle_before_steps),
    entry!("idle_gaps", IdleGaps, Summary.digest.device.idle_gaps),
    entry!("idle_calls", IdleCalls, Summary.digest.device.idle_calls),
    entry!("host_totals", HostTotals, Summary.digest.device.host_totals),
    entry!("kernel_groups", KernelGroups, Summary.digest.device.kernel_groups),
    entry!("kernel_savings", KernelSavings, Summary.digest.device.savings),
    entry!("step_categories", StepCategories, Summary.digest.structure.step_categories),
    entry!("model_steps", ModelSteps, Summary.digest.structure.model_steps),
    entry!("layers", ModelLayers, Summary.digest.structure.layers),
    entry!("layer_kernels", LayerKernels, Summary.digest.structure.layer_kernels),
    entry!("modules", ModuleTimes, Summary.digest.structure.modules),
    entry!("memory_steps", MemorySteps, Summary.digest.device.memory.steps),
    entry!("memory_owners", MemoryOwners, Summary.digest.device.memory.owners),
    entry!("memory_components", MemoryComponents, Summary.digest.device.memory.components),
    entry!("op_bounds", OpBounds, Summary.digest.op_bounds),
    built::BUDGET,
    built::FINDINGS,
    built::CHECKS,
    built::NOTICES,
];

const RANK: Column = Column { name: "rank", kind: Kind::Int, doc: "The rank.", is_interned: false };

/// The pipe-utilisation counters. They are always columns, so that a saved query runs on any capture.
const COMMON_COUNTERS: &[(&str, &str)] = &[
    ("aicore_time_us", "Time on the cube cores."),
    ("aic_total_cycles", "Cycles on the cube cores."),
    ("aic_mac_time_us", "Time in matrix instructions."),
    ("aic_mac_ratio", "Their share of the cube cores' cycles."),
    ("aic_scalar_time_us", "Time in scalar instructions on the cube cores."),
    ("aic_scalar_ratio", "Their share of the cycles."),
    ("aic_mte1_time_us", "Time moving data from L1 to L0."),
    ("aic_mte1_ratio", "Its share of the cycles."),
    ("aic_mte2_time_us", "Time loading from device memory into the cube cores."),
    ("aic_mte2_ratio", "Its share of the cycles."),
    ("aic_fixpipe_time_us", "Time writing matrix results out."),
    ("aic_fixpipe_ratio", "Its share of the cycles."),
    ("aic_icache_miss_rate", "Instruction cache misses on the cube cores."),
    ("aiv_time_us", "Time on the vector cores."),
    ("aiv_total_cycles", "Cycles on the vector cores."),
    ("aiv_vec_time_us", "Time in vector instructions."),
    ("aiv_vec_ratio", "Their share of the vector cores' cycles."),
    ("aiv_scalar_time_us", "Time in scalar instructions on the vector cores."),
    ("aiv_scalar_ratio", "Their share of the cycles."),
    ("aiv_mte2_time_us", "Time loading from device memory into the vector cores."),
    ("aiv_mte2_ratio", "Its share of the cycles."),
    ("aiv_mte3_time_us", "Time storing to device memory."),
    ("aiv_mte3_ratio", "Its share of the cycles."),
    ("aiv_icache_miss_rate", "Instruction cache misses on the vector cores."),
    ("cube_utilization", "How busy the cube cores were, in percent."),
];
const OTHER_COUNTER_DOC: &str = "A hardware counter of this capture.";

/// A table as the schema browser and the reference show it.
#[derive(Clone, Debug, PartialEq, Serialize, ts_rs::TS)]
pub struct TableInfo {
    pub name: &'static str,
    pub doc: String,
    /// `None` where counting would mean reading every rank's large tables.
    pub rows: Option<usize>,
    pub columns: Vec<ColumnInfo>,
}

/// A column's name, type and meaning.
#[derive(Clone, Debug, PartialEq, Serialize, ts_rs::TS)]
pub struct ColumnInfo {
    pub name: String,
    pub kind: Kind,
    pub doc: String,
}

impl ColumnInfo {
    fn new(name: &str, kind: Kind, doc: &str) -> Self {
        ColumnInfo { name: name.to_owned(), kind, doc: doc.trim().to_owned() }
    }
}

impl Table {
    pub fn named(name: &str) -> Result<&'static Table> {
        TABLES.iter().find(|table| table.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = TABLES.iter().map(|table| table.name).join(", ");
            refusal!("There is no table `{name}`. The tables are {known}.", "没有表 `{name}`。可用的表：{known}。")
        })
    }

    pub fn is_per_rank(&self) -> bool {
        !matches!(self.read, Read::BuiltFromReport(_))
    }

    pub fn describe_columns(&self, ranks: &[Rank]) -> Vec<ColumnInfo> {
        let fixed = self.is_per_rank().then_some(&RANK).into_iter().chain(self.columns);
        let mut columns: Vec<_> = fixed.map(|column| ColumnInfo::new(column.name, column.kind, column.doc)).collect();
        if matches!(self.read, Read::Kernels | Read::OpCores) {
            let of_cores = matches!(self.read, Read::OpCores);
            let common = if of_cores { &[] } else { COMMON_COUNTERS };
            let captured = ranks
                .iter()
                .filter(|rank| rank.op_runs.is_empty() != of_cores)
                .flat_map(|rank| &rank.digest.counter_columns);
            let captured = captured.filter(|name| !columns.iter().any(|column| column.name == **name));
            let counters = common.iter().copied().chain(captured.map(|name| (&**name, OTHER_COUNTER_DOC)));
            let counters = counters.unique_by(|(name, _)| *name);
            let counters = counters.map(|(name, doc)| ColumnInfo::new(name, Kind::Float, doc)).collect_vec();
            columns.extend(counters);
        }
        columns
    }

    /// The number of rows, where the summaries tell it.
    pub fn count(&self, database: &dyn Database) -> Option<usize> {
        let ranks = database.ranks().iter();
        match self.read {
            Read::Summary(read) => Some(ranks.map(|rank| read(rank).rows()).sum()),
            Read::Steps => Some(ranks.map(|rank| rank.steps.len()).sum()),
            Read::Detail(_) => None,
            Read::OpCores => ranks.clone().all(|rank| rank.op_runs.is_empty()).then_some(0),
            Read::Kernels => Some(ranks.map(|rank| rank.digest.kernel_count as usize).fold(0, usize::saturating_add)),
            Read::BuiltPerRank(build) => Some(ranks.map(|rank| build(rank).len()).sum()),
            Read::BuiltFromReport(build) => Some(build(database.report()).len()),
        }
    }
}

/// Every table with its columns.
pub fn schema(database: &dyn Database) -> Vec<TableInfo> {
    let describe = |table: &Table| TableInfo {
        name: table.name,
        doc: table.doc.trim().to_owned(),
        rows: table.count(database),
        columns: table.describe_columns(database.ranks()),
    };
    TABLES.iter().map(describe).collect()
}
