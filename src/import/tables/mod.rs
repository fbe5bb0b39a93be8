//! The CSV exports.

mod dialect;
pub mod kernels;
pub mod memory;
mod sheet;
pub mod statistics;
pub mod steps;

pub use dialect::{Dialect, Names};

const DEVICE: Names = &["Device_id"];
