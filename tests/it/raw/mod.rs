//! Tests: raw.
