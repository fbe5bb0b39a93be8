//! Tests: simulate.
