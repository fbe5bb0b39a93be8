//! Every form in which a profile arrives.

mod agreement;
mod archives;
mod cluster;
pub mod databases;
mod edited;
mod folders;
mod lost_rows;
pub mod samples;
mod sources;
mod tables;
mod text;
pub mod traces;
mod vendor_totals;
