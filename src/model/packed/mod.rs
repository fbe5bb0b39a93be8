//! The one serialised form of the model, for the hand-over between workers and for bundles.
//!
//! A value is MessagePack with named fields. A table is a map from column names to [`column`] bytes. Readers ignore
//! fields and columns that they do not know, and take those that are missing as unknown. So a column that is added
//! after a release must be able to be unknown: an `Option`, a `Sym` or an `f64`.

mod column;
mod stored;
mod table;

pub use column::{Class, PackedColumn};
pub use stored::Stored;
pub(crate) use table::{PackedTable, float_columns};

use std::io::{self, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Bytes that are not a value of the model.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(pub String);

/// A rank, its detail or any other part of the model as bytes, uncompressed.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("the model's types serialise")
}

/// As [`encode`], for a value that is too large to be held twice.
pub fn encode_into(mut out: impl Write, value: &impl Serialize) -> io::Result<()> {
    rmp_serde::encode::write_named(&mut out, value).map_err(io::Error::other)
}

/// The reverse of [`encode`]. It checks each table's shape, not its values: bytes from elsewhere are audited first.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    rmp_serde::from_slice(bytes).map_err(|error| DecodeError(error.to_string()))
}
