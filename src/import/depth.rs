//! The passes in which a large capture is read, so that the cheap files give the first answers.

use super::Capture;
use super::find::kind::{Input, Kind};
use crate::model::words;

words! {
    /// How much of a capture to read.
    Depth {
        /// Step totals and collectives: enough to name the rank that holds the job up.
        Steps = "steps",
        /// Also the kernel table.
        Tables = "tables",
        Full = "full",
    }
}

impl Depth {
    /// The first pass that reads this kind of file.
    pub(super) fn of(kind: Kind) -> Depth {
        match kind {
            Kind::StepTable | Kind::Operators | Kind::Matrix => Depth::Steps,
            Kind::KernelTable
            | Kind::IterationTable
            | Kind::AnalysisDatabase
            | Kind::StaticMemory
            | Kind::KernelTotals
            | Kind::CollectiveTotals
            | Kind::ApiTotals => Depth::Tables,
            _ => Depth::Full,
        }
    }

    /// The files without which a pass would say nothing of use.
    fn needs(self) -> &'static [Kind] {
        match self {
            Depth::Steps => &[Kind::StepTable, Kind::Operators, Kind::KernelTable],
            Depth::Tables => &[Kind::KernelTable],
            Depth::Full => &[],
        }
    }
}

impl Capture {
    /// How far a pass that asks for `wanted` goes: further if this capture lacks the cheap files, or has no others.
    pub(super) fn depth(&self, wanted: Depth) -> Depth {
        let can_stop = |&depth: &Depth| {
            depth >= wanted && depth.needs().iter().all(|&kind| self.has(kind)) && self.bytes_beyond(depth) > 0
        };
        Depth::ALL.iter().copied().find(can_stop).unwrap_or(Depth::Full)
    }

    /// The size of the files that a pass covers.
    pub fn bytes_at(&self, wanted: Depth) -> u64 {
        let all = self.files.iter().map(|file| file.size).fold(0, u64::saturating_add);
        all.saturating_sub(self.bytes_beyond(self.depth(wanted)))
    }

    pub(super) fn beyond(&self, depth: Depth) -> impl Iterator<Item = &Input> {
        let sources = self.inputs.iter().filter(|input| super::capture::SOURCES.contains(&input.kind));
        sources.filter(move |input| Depth::of(input.kind) > depth)
    }

    fn bytes_beyond(&self, depth: Depth) -> u64 {
        self.beyond(depth).map(|input| input.file.size).fold(0, u64::saturating_add)
    }
}
