//! Rules that compare ranks with each other.

use super::Rule;

pub const RULES: &[Rule] = &[];
