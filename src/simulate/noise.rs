//! Random draws that depend only on the seed and on what they are for, so that a fault changes no other draw.

use crate::model::Ns;

/// The period of the device's counter. All times are multiples of it, so raw records hold them exactly.
pub const TICK_NS: Ns = 20;

pub fn ticks(ns: f64) -> Ns {
    (ns / TICK_NS as f64).round() as Ns * TICK_NS
}

#[derive(Clone, Copy)]
pub enum Purpose {
    Kernel,
    Host,
    Link,
    Finish,
    Clock,
    Load,
    Tail,
    Card,
    Drift,
    Routing,
    Jitter,
}

/// One operation of one rank in one step.
#[derive(Clone, Copy, Default)]
pub struct Site {
    pub rank: u32,
    pub step: u32,
    pub slot: u32,
}

pub struct Noise {
    pub seed: u64,
    pub deviation: f64,
}

impl Noise {
    /// A factor around 1: a bell curve with the job's deviation, cut off at three deviations.
    pub fn factor(&self, purpose: Purpose, site: Site) -> f64 {
        let mut random = self.generator(purpose, site);
        let bell = 2.0 * (random.f64() + random.f64() + random.f64()) - 3.0;
        1.0 + self.deviation * bell
    }

    /// Uniform in `0..1`.
    pub fn uniform(&self, purpose: Purpose, site: Site) -> f64 {
        self.generator(purpose, site).f64()
    }

    pub fn clock_offset(&self, host: u32, most_ns: Ns) -> Ns {
        ticks((2.0 * self.uniform(Purpose::Clock, Site { rank: host, ..Site::default() }) - 1.0) * most_ns as f64)
    }

    fn generator(&self, purpose: Purpose, site: Site) -> fastrand::Rng {
        let parts = [purpose as u32, site.rank, site.step, site.slot];
        let mix = |state: u64, part: u32| fastrand::Rng::with_seed(state).u64(..) ^ u64::from(part);
        let key = parts.into_iter().fold(self.seed, mix);
        fastrand::Rng::with_seed(mix(key, 0))
    }
}
