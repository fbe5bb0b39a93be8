//! Finds the captures in a tree of files and reads each into the model.
//!
//! [`find`] sorts files into [`Capture`]s, [`runs`] sorts those into runs, and [`Capture::read`] takes each table from
//! the best of a capture's files. Every file and every anomaly is accounted for in a [`Log`].

// A format that is missing from the table of formats is dead code.
#![deny(dead_code)]

mod bounds;
pub mod bundle;
mod capture;
mod cluster;
mod combine;
mod comm;
mod damage;
mod decode;
mod find;
mod formats;
mod host;
mod identity;
mod json;
mod kineto;
mod log;
mod metadata;
mod number;
mod op_results;
mod outcome;
mod plan;
pub mod raw;
mod reading;
mod snapshot;
mod sqlite;
mod tables;
mod trace;
mod work;

pub use capture::Capture;
pub use find::find;
#[cfg(not(target_arch = "wasm32"))]
pub use find::paths::from_disk;
pub use find::runs::{Run, runs};
pub use formats::Pass;
pub use identity::profiler_file_name;
pub use log::Log;
pub use plan::CapturePlan;
