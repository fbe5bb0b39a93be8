//! From Unix time back to the counters that records hold.

use crate::model::Ns;
use crate::simulate::noise::TICK_NS;
use crate::simulate::record::JOB_START_NS;

const MILLISECOND: Ns = 1_000_000;
/// How long the host and the device have been up when the collection begins.
const UPTIME_NS: Ns = 86_400_000_000_000;

/// The window of one rank's collection, on whole milliseconds of its own clock.
#[derive(Clone, Copy)]
pub struct Clock {
    pub begin_ns: Ns,
    pub end_ns: Ns,
}

impl Clock {
    pub const HOST_MHZ: Ns = 100;
    pub const DEVICE_MHZ: Ns = 1_000 / TICK_NS;

    pub fn new(offset_ns: Ns, job_ns: Ns) -> Clock {
        let first = (JOB_START_NS + offset_ns) / MILLISECOND;
        Clock { begin_ns: (first - 1) * MILLISECOND, end_ns: (first + job_ns / MILLISECOND + 3) * MILLISECOND }
    }

    pub fn monotonic_ns(self, unix_ns: Ns) -> u64 {
        (unix_ns - self.begin_ns + UPTIME_NS) as u64
    }

    pub fn host_ticks(self, unix_ns: Ns) -> u64 {
        self.monotonic_ns(unix_ns) / (1_000 / Clock::HOST_MHZ) as u64
    }

    pub fn cycles(self, unix_ns: Ns) -> u64 {
        self.monotonic_ns(unix_ns) / TICK_NS as u64
    }
}
