//! One device on its own: idle time, kernels and memory.

use crate::model::{Detail, DeviceDigest, Rank};

pub(super) fn digest(_rank: &mut Rank, _detail: &Detail) -> DeviceDigest {
    DeviceDigest::default()
}
