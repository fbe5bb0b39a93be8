//! What cross-rank analysis takes from each rank and from the user.

use serde::{Deserialize, Serialize};

/// A rank's work between its collectives, and its kernel totals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkDigest {}

/// What the user states about the job where the capture does not say, or says wrongly.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hints {}
