//! Reads Huawei Ascend NPU profiles and says where the step time goes, who is to blame and what to change.
//!
//! Data flows one way: [`files`] → [`import`] → [`model`] → [`analysis`] → [`rules`] → report. [`Session`] is the one
//! API over all of it, for the web page and the command line alike.

pub mod analysis;
pub mod export;
pub mod files;
pub mod import;
pub mod model;
pub mod rules;
pub mod session;
#[cfg(not(target_arch = "wasm32"))]
pub mod simulate;
pub mod sql;
pub mod timeline;
#[cfg(target_arch = "wasm32")]
mod wasm;

pub use session::Session;
