//! All integration tests, in one binary so that they link once.

mod budget;
mod cli;
mod cluster;
mod damage;
mod device;
mod export;
mod formats;
mod layers;
mod opening;
mod other_inputs;
mod raw;
mod rules;
mod share;
mod simulate;
mod sql;
mod structure;
pub mod support;
mod timeline;
mod views;
