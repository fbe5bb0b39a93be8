//! The simulator.

pub mod formats;
mod job;
pub mod tables;
