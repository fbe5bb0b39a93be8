//! The simulator.

mod job;
