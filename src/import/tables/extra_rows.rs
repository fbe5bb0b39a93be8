//! Rows that people add to a table and that are no data: totals, and copies of other rows.

use std::collections::HashSet;
use std::hash::BuildHasher;

use csv::ByteRecord;
use foldhash::quality::FixedState;
use rustc_hash::FxBuildHasher;

/// What a table may hold by its nature.
#[derive(Clone, Copy, PartialEq)]
pub enum RowPattern {
    /// Each row has a time or a name of its own.
    Distinct,
    /// Two rows may be alike.
    Repeating,
}

pub enum ExtraRow {
    Header,
    Total,
    Copy,
}

pub struct ExtraRows {
    seen: HashSet<u64, FxBuildHasher>,
    first: Option<u64>,
    /// Whether a row that was seen before is a copy. In a repeating table that is so once it has begun again.
    expects_distinct: bool,
}

impl ExtraRows {
    pub fn new(pattern: RowPattern) -> ExtraRows {
        ExtraRows { seen: HashSet::default(), first: None, expects_distinct: pattern == RowPattern::Distinct }
    }

    pub fn classify(&mut self, record: &ByteRecord, headers: &[String]) -> Option<ExtraRow> {
        if record.len() > 1
            && record.iter().zip(headers).skip(1).all(|(cell, name)| cell.trim_ascii() == name.as_bytes())
        {
            self.expects_distinct = true;
            return Some(ExtraRow::Header);
        }
        if is_total(record) {
            return Some(ExtraRow::Total);
        }
        // On WebAssembly the usual hasher has 32 bits, too few for a million rows.
        let hash = FixedState::default().hash_one(record.as_slice());
        self.expects_distinct |= *self.first.get_or_insert(hash) == hash && self.seen.len() > 1;
        (!self.seen.insert(hash) && self.expects_distinct).then_some(ExtraRow::Copy)
    }
}

/// `Sum` and `Mean` are operators too, but their rows have no empty cells. `TOTAL` is a row of the profiler's own.
fn is_total(record: &ByteRecord) -> bool {
    const TOTALS: [&str; 8] = ["total", "totals", "grand total", "subtotal", "合计", "总计", "小计", "汇总"];
    const FUNCTIONS: [&str; 6] = ["sum", "mean", "average", "avg", "总和", "平均值"];
    let Some(label) = record.iter().map(<[u8]>::trim_ascii).find(|cell| !cell.is_empty()) else { return false };
    let label = label.strip_suffix(b":").unwrap_or(label);
    let is_among = |words: &[&str]| words.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(label));
    let has_gaps = || record.iter().any(<[u8]>::is_empty);
    is_among(&TOTALS) && (label != b"TOTAL" || has_gaps()) || is_among(&FUNCTIONS) && has_gaps()
}
