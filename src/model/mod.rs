//! One rank's profile as typed columns, and the types in which results are told. It knows no input format.
//!
//! Times are `i64` nanoseconds (Unix time as recorded), sizes are bytes, and text is interned per rank as [`Sym`].

mod budget;
mod cluster;
mod comm;
mod coverage;
mod device;
mod device_digest;
mod digest;
mod host;
mod kernel_names;
mod memory;
mod notice;
mod op_results;
mod operator_times;
mod outside;
mod packed;
mod rank;
mod report;
mod shared;
mod snapshot;
mod statistics;
mod steps;
mod strings;
mod structure;
mod table;
mod tables;
mod text;
mod traffic;

pub use budget::*;
pub use cluster::*;
pub use comm::*;
pub use coverage::*;
pub use device::*;
pub use device_digest::*;
pub use digest::*;
pub use host::*;
pub use kernel_names::*;
pub use memory::*;
pub use notice::*;
pub use op_results::*;
pub use operator_times::*;
pub use outside::*;
pub use packed::{Class, DecodeError, PackedColumn, Stored, decode, encode, encode_into};
pub use rank::*;
pub use report::*;
pub use shared::*;
pub use snapshot::*;
pub use statistics::*;
pub use steps::*;
pub use strings::*;
pub use structure::*;
pub use table::{AnyTable, Cell, Column, Columns, Field, IntegerColumn, Kind};
pub use tables::*;
pub use text::*;
pub use traffic::*;

pub(crate) use packed::PackedTable;
pub(crate) use table::{table, words};

/// A time or a duration in nanoseconds. An `f64` steps by 0.25 µs at today's epoch, so times never pass through one.
pub type Ns = i64;
