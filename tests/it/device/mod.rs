//! Tests: device.
