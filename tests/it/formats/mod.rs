//! Every form in which a profile arrives.

mod agreement;
mod archives;
mod cluster;
pub mod databases;
mod folders;
pub mod samples;
mod tables;
mod text;
pub mod traces;
