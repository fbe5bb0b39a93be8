//! A table as named columns. The `table!` macro serialises through this.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Class, DecodeError, PackedColumn, Stored, column};

/// The most memory that one table may unpack to.
const MAX_TABLE_BYTES: usize = 1 << 30;

#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct PackedTable(IndexMap<String, ByteBuf>);

/// A column that SQL shows in another unit is a duration or a size.
fn class_of<T: Stored>(has_unit: bool) -> Class {
    if has_unit && T::CLASS == Class::Integer { Class::Amount } else { T::CLASS }
}

impl PackedTable {
    pub fn put<T: Stored>(&mut self, name: &str, cells: &[T], has_unit: bool) {
        if !cells.is_empty() {
            self.0.insert(name.to_owned(), column::pack(cells, class_of::<T>(has_unit)).into());
        }
    }

    /// The length that all columns share, for a table whose rows take `row_bytes` in memory.
    pub fn rows(&self, row_bytes: usize) -> Result<usize, DecodeError> {
        let mut shared = None;
        for (name, bytes) in &self.0 {
            let rows = PackedColumn::parse(bytes)?.rows;
            if *shared.get_or_insert(rows) != rows {
                return Err(DecodeError(format!("column {name:?} differs in length from the others")));
            }
        }
        match shared.unwrap_or(0) {
            rows if rows.saturating_mul(row_bytes) <= MAX_TABLE_BYTES => Ok(rows),
            rows => Err(DecodeError(format!("a table of {rows} rows is too large"))),
        }
    }

    pub fn take<T: Stored>(&self, name: &str, rows: usize, has_unit: bool) -> Result<Vec<T>, DecodeError> {
        let cells = match (self.0.get(name), T::UNKNOWN) {
            (Some(bytes), _) => PackedColumn::parse(bytes).and_then(|packed| packed.unpack(class_of::<T>(has_unit))),
            (None, Some(unknown)) => Ok(vec![unknown; rows]),
            (None, None) if rows == 0 => Ok(Vec::new()),
            (None, None) => Err(DecodeError("it is missing".into())),
        };
        cells.map_err(|cause| DecodeError(format!("column {name}: {cause}")))
    }
}

/// For `#[serde(with)]` on a list of float columns.
pub(crate) mod float_columns {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{ByteBuf, Class, PackedColumn, column};

    pub fn serialize<S: Serializer>(columns: &[Vec<f64>], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(columns.iter().map(|cells| ByteBuf::from(column::pack(cells, Class::Float))))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Vec<f64>>, D::Error> {
        let columns = Vec::<ByteBuf>::deserialize(deserializer)?;
        let unpacked = columns.iter().map(|bytes| PackedColumn::parse(bytes)?.unpack(Class::Float));
        unpacked.collect::<Result<_, _>>().map_err(D::Error::custom)
    }
}
