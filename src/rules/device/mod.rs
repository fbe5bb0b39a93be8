//! Rules about one device: idle time, kernels, memory and environment.

use super::Rule;

pub const RULES: &[Rule] = &[];
