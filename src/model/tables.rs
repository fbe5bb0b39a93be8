//! The list of recorded tables. A line gives a table its field, its merging, its bounds, its size and its place in SQL.

use serde::{Deserialize, Serialize};

use super::*;

/// What becomes of a table that several of a capture's sources have.
#[derive(Clone, Copy, PartialEq)]
pub enum Merge {
    /// The first source that has rows gives all of them.
    First,
    /// Each source adds its rows.
    Append,
    /// The first source gives the rows, and later ones fill in what those lack.
    Kernels,
    /// The same, but the analysis of communication also adds rows.
    Collectives,
    /// Each component's samples come from the first source that has any.
    ByComponent,
}

/// The half of a profile that holds a table.
#[derive(Clone, Copy)]
pub enum Holder {
    Rank(fn(&Rank) -> &dyn Columns),
    Detail(fn(&Detail) -> &dyn Columns),
}

/// A table that importers fill.
pub struct RecordedTable {
    /// Its field, and its name in SQL.
    pub name: &'static str,
    pub doc: &'static str,
    pub columns: &'static [Column],
    pub merge: Merge,
    /// What the Files view calls it.
    pub kind: Option<DataKind>,
    pub is_in_sql: bool,
    pub holder: Holder,
    pub of: fn(&mut Profile) -> &mut dyn AnyTable,
}

impl RecordedTable {
    pub fn has_rows(&self, profile: &Profile) -> bool {
        match self.holder {
            Holder::Rank(table) => table(&profile.rank).rows() > 0,
            Holder::Detail(table) => table(&profile.detail).rows() > 0,
        }
    }
}

macro_rules! recorded_tables {
    (
        Rank { $($(#[doc = $doc:literal])* $small:ident: $small_type:ident => $($small_facts:expr),+;)+ }
        Detail { $($(#[doc = $large_doc:literal])* $large:ident: $large_type:ident => $($large_facts:expr),+;)+ }
    ) => {
        /// The summary of a rank. Cross-rank analysis and the rules read nothing else.
        #[macro_rules_derive(shareable)]
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Rank {
            /// The job's rank, or a number given in folder order where none is recorded.
            pub id: u32,
            pub meta: Meta,
            /// The texts of both the summary and the detail.
            pub strings: Strings,
            $($(#[doc = $doc])* pub $small: $small_type,)+
            pub groups: Vec<Group>,
            /// What the analyses need from the detail.
            pub digest: Digest,
            /// What the other ranks tell about this one.
            #[serde(skip)]
            pub joined: Joined,
        }

        /// The large tables of a rank. Their symbols are in the rank's [`Strings`].
        #[macro_rules_derive(shareable)]
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Detail {
            $($(#[doc = $large_doc])* pub $large: $large_type,)+
            pub counters: Counters,
        }

        impl Detail {
            pub fn heap_bytes(&self) -> usize {
                self.counters.heap_bytes() $(+ self.$large.heap_bytes())+
            }
        }

        pub static RECORDED_TABLES: &[RecordedTable] = {
            use Merge::{Append, ByComponent, First};
            &[
                $(recorded_tables!(@entry Detail detail.$large, $large_type, $($large_facts),+),)+
                $(recorded_tables!(@entry Rank rank.$small, $small_type, $($small_facts),+),)+
            ]
        };
    };
    (@entry $holder:ident $half:ident.$field:ident, $type:ident, $merge:expr, $kind:expr, $is_in_sql:expr) => {
        RecordedTable {
            name: stringify!($field),
            doc: $type::DOC,
            columns: $type::COLUMNS,
            merge: $merge,
            kind: $kind,
            is_in_sql: $is_in_sql,
            holder: Holder::$holder(|half| &half.$field),
            of: |profile| &mut profile.$half.$field,
        }
    };
}

const IN_SQL: bool = true;
const INTERNAL: bool = false;

recorded_tables! {
    Rank {
        steps: Steps => First, Some(DataKind::Steps), IN_SQL;
        step_marks: StepMarks => First, Some(DataKind::Steps), INTERNAL;
        /// By start time.
        collectives: Collectives => Merge::Collectives, Some(DataKind::Collectives), IN_SQL;
        packets: Packets => First, None, IN_SQL;
        links: Links => First, Some(DataKind::Links), IN_SQL;
        graph_comms: GraphComms => First, None, INTERNAL;
        parallel_steps: ParallelSteps => First, None, IN_SQL;
        hccl_op_info: HcclOpInfos => First, None, IN_SQL;
        dpu_hccl_tasks: DpuHcclTasks => First, None, IN_SQL;
        dpu_tasks: DpuTasks => First, None, IN_SQL;
        static_memory: StaticBlocks => First, Some(DataKind::StaticMemory), IN_SQL;
        snapshots: SnapshotTotals => First, None, IN_SQL;
        snapshot_failures: SnapshotFailures => First, None, IN_SQL;
        /// By falling size, like the lines.
        snapshot_owners: SnapshotOwners => First, None, IN_SQL;
        snapshot_lines: SnapshotLines => First, None, IN_SQL;
        snapshot_stacks: SnapshotStacks => First, None, IN_SQL;
        snapshot_curve: SnapshotPoints => First, None, INTERNAL;
        op_runs: OpRuns => First, None, IN_SQL;
    }
    Detail {
        /// By start time.
        kernels: Kernels => Merge::Kernels, Some(DataKind::Kernels), IN_SQL;
        tasks: Tasks => First, Some(DataKind::Tasks), IN_SQL;
        host_calls: HostCalls => First, Some(DataKind::HostCalls), IN_SQL;
        comm_tasks: CommTasks => First, Some(DataKind::CommTasks), IN_SQL;
        memory: MemorySamples => ByComponent, Some(DataKind::Memory), IN_SQL;
        allocations: Allocations => First, Some(DataKind::Allocations), IN_SQL;
        frequency: FrequencySamples => First, None, IN_SQL;
        statistics: Statistics => Append, None, IN_SQL;
        /// By run. A rank that has them has their counters in place of its kernels'.
        op_cores: OpCores => First, None, IN_SQL;
    }
}
