//! The part of a digest that explains one device.

use serde::{Deserialize, Serialize};

/// What explains one device: idle time, kernels and memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceDigest {}
