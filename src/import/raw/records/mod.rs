//! The byte layouts of raw records, as plain structs that both read and write. Everything is little-endian.
//!
//! A field whose doc says "key" is a key of the hash dictionary. Bytes between and after the fields are padding.

mod aicpu;
mod device;
mod framework;
mod host;
pub mod names;
mod samples;

use std::io::Cursor;

use binrw::{BinRead, BinWrite};

pub use aicpu::*;
pub use device::*;
pub use framework::*;
pub use host::*;
pub use samples::*;

/// "No value" in a 32-bit field.
pub const NONE: u32 = u32::MAX;

/// A field that may be [`NONE`].
pub fn known(field: u32) -> Option<u32> {
    (field != NONE).then_some(field)
}

/// A size or count as the model holds it.
pub fn signed(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// A record of fixed size.
pub trait Record: Sized + for<'a> BinRead<Args<'a> = ()> + for<'a> BinWrite<Args<'a> = ()> {
    /// Its size in a file, padding included.
    const SIZE: usize;
    /// The offset and value of 16 bits that every record of the kind has.
    const MAGIC: Option<(usize, u16)> = None;

    /// `None` if the bytes are too few or the magic is wrong.
    fn decode(bytes: &[u8]) -> Option<Self> {
        Self::read_le(&mut Cursor::new(bytes)).ok()
    }

    /// Adds the record's [`SIZE`](Self::SIZE) bytes to `file`.
    fn append_to(&self, file: &mut Vec<u8>) {
        let start = file.len();
        file.resize(start + Self::SIZE, 0);
        self.write_le(&mut Cursor::new(&mut file[start..])).expect("a record's fields fit its size");
    }
}

macro_rules! records {
    ($size:expr, $magic:expr => $($record:ty),+) => {$(
        impl $crate::import::raw::records::Record for $record {
            const SIZE: usize = $size;
            const MAGIC: Option<(usize, u16)> = $magic;
        }
    )+};
}
use records;
