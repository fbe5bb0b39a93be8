//! What bounds a kernel that `msprof op` measured core by core.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::stats;
use crate::model::{Counters, Detail, OpBound, OpBounds, OpCore, OpLimit, Strings, Text};
use crate::text;

/// A pipe that is busy for this share of the time sets the pace.
pub const SATURATED_RATIO: f64 = 0.8;
/// The scalar unit only steers the others, so it is at fault from a lower share.
pub const SCALAR_RATIO: f64 = 0.5;
/// A path that moves less than this share of its limit while busy spends the time waiting for short transfers.
pub const MIN_BUSY_BANDWIDTH_RATIO: f64 = 0.25;

/// A unit of a core that works beside the others.
pub struct CorePipe {
    /// What its counters begin with.
    pub name: &'static str,
    pub label: fn() -> Text,
    limit: OpLimit,
    /// Its path to or from device memory.
    path: Option<&'static str>,
}

const fn pipe(name: &'static str, label: fn() -> Text, limit: OpLimit, path: Option<&'static str>) -> CorePipe {
    CorePipe { name, label, limit, path }
}

pub const CORE_PIPES: &[CorePipe] = &[
    pipe("aic_cube", || text!("the cube unit", "Cube 单元"), OpLimit::Compute, None),
    pipe("aic_vec", || text!("the vector unit", "Vector 单元"), OpLimit::Compute, None),
    pipe("aic_scalar", || text!("the cube core's scalar unit", "Cube 核的 Scalar 单元"), OpLimit::Scalar, None),
    pipe("aic_mte1", || text!("moving from L1 to L0", "L1 到 L0 的搬运（MTE1）"), OpLimit::Memory, None),
    pipe("aic_mte2", || text!("loading into L1", "搬入 L1（MTE2）"), OpLimit::Memory, Some("gm_to_l1")),
    pipe("aic_mte3", || text!("storing from L1", "从 L1 搬出（MTE3）"), OpLimit::Memory, None),
    pipe(
        "aic_fixpipe",
        || text!("writing matrix results", "矩阵结果搬出（FixPipe）"),
        OpLimit::Memory,
        Some("l0c_to_gm"),
    ),
    pipe("aiv_vec", || text!("the vector unit", "Vector 单元"), OpLimit::Compute, None),
    pipe("aiv_scalar", || text!("the scalar unit", "Scalar 单元"), OpLimit::Scalar, None),
    pipe("aiv_mte2", || text!("loading", "搬入（MTE2）"), OpLimit::Memory, Some("gm_to_ub")),
    pipe("aiv_mte3", || text!("storing", "搬出（MTE3）"), OpLimit::Memory, Some("ub_to_gm")),
];

/// The counters of a rank by their SQL names.
pub struct CoreCounters<'a> {
    counters: &'a Counters,
    positions: FxHashMap<String, usize>,
}

impl<'a> CoreCounters<'a> {
    pub fn new(counters: &'a Counters) -> Self {
        CoreCounters {
            counters,
            positions: counters.headers.iter().map(|it| Counters::column_name(it)).zip(0..).collect(),
        }
    }

    pub fn of_core(&self, core: &OpCore, name: &str) -> Option<f64> {
        self.counters.get(*self.positions.get(name)?, core.counter_row)
    }

    /// The values of the cores that have one: those of the other kind have none.
    pub fn values(&self, cores: &[OpCore], name: &str) -> Vec<f64> {
        cores.iter().filter_map(|core| self.of_core(core, name)).collect()
    }

    pub fn mean(&self, cores: &[OpCore], name: &str) -> Option<f64> {
        stats::mean(self.values(cores, name))
    }

    pub fn sum(&self, cores: &[OpCore], name: &str) -> Option<f64> {
        self.values(cores, name).into_iter().sum1()
    }

    /// The share of the L2 cache's accesses that hit, in the directions whose counters' names hold `direction`.
    pub fn l2_hit_ratio(&self, cores: &[OpCore], direction: &str) -> Option<f64> {
        let total = |ending: &str| -> f64 {
            let names = self.positions.keys().filter(|name| name.contains(direction) && name.ends_with(ending));
            names.sorted().filter_map(|name| self.sum(cores, name)).sum()
        };
        let (hits, misses) = (total("_cache_hit"), total("_cache_miss_allocate"));
        let side = if direction.is_empty() { "total" } else { direction };
        let recorded = ["aic", "aiv"].map(|kind| self.values(cores, &format!("{kind}_{side}_hit_rate")));
        stats::ratio(hits, hits + misses).or(stats::mean(recorded.concat()).map(|percent| percent / 100.0))
    }
}

pub(super) fn of(detail: &Detail, strings: &mut Strings) -> OpBounds {
    let (counters, cores) = (CoreCounters::new(&detail.counters), detail.op_cores.iter().collect_vec());
    cores.chunk_by(|left, right| left.run == right.run).filter_map(|cores| bound(cores, &counters, strings)).collect()
}

fn bound(cores: &[OpCore], counters: &CoreCounters, strings: &mut Strings) -> Option<OpBound> {
    // Other tables repeat the ratios of some pipes, which cannot show the busiest of all.
    ["aic_scalar_ratio", "aiv_scalar_ratio"].iter().find_map(|name| counters.mean(cores, name))?;
    let ratios =
        CORE_PIPES.iter().filter_map(|pipe| Some((pipe, counters.mean(cores, &format!("{}_ratio", pipe.name))?)));
    let (pipe, pipe_ratio) = ratios.max_by(|left, right| left.1.total_cmp(&right.1))?;
    let usage = |path| counters.mean(cores, &format!("{path}_bw_usage_rate"));
    let bandwidth_ratio = pipe.path.and_then(usage).map(|percent| percent / 100.0);
    let is_saturated = pipe_ratio >= if pipe.limit == OpLimit::Scalar { SCALAR_RATIO } else { SATURATED_RATIO };
    let moves_little = bandwidth_ratio.is_some_and(|ratio| ratio < MIN_BUSY_BANDWIDTH_RATIO * pipe_ratio);
    let times = counters.values(cores, &format!("{}_time_us", &pipe.name[..3]));
    let slowest = times.iter().copied().reduce(f64::max).filter(|_| times.len() > 1);
    Some(OpBound {
        run: cores[0].run,
        name: cores[0].name,
        cores: cores.len() as u32,
        bound: if is_saturated && !moves_little { pipe.limit } else { OpLimit::Latency },
        pipe: strings.intern(pipe.name),
        pipe_ratio,
        bandwidth_ratio,
        imbalance_ratio: slowest.zip(stats::mean(times)).and_then(|(slowest, mean)| stats::ratio(slowest, mean)),
        l2_hit_ratio: counters.l2_hit_ratio(cores, ""),
        conflict_ratio: counters.mean(cores, "aiv_vec_total_cflt_ratio"),
    })
}

/// `runs on 1 core; loading is busy 55% of the time at 1.5% of its bandwidth, so it is latency-bound`.
pub fn describe(bound: &OpBound, strings: &Strings) -> Text {
    let (cores, plural) = (bound.cores, if bound.cores == 1 { "" } else { "s" });
    let known = CORE_PIPES.iter().find(|pipe| pipe.name == &strings[bound.pipe]);
    let pipe = known.map_or_else(|| text!("the busiest pipe", "最忙的流水"), |pipe| (pipe.label)());
    let bandwidth = bound.bandwidth_ratio.map(|ratio| {
        let percent = ratio * 100.0;
        text!(" at {percent:.1}% of its bandwidth", "，带宽利用率 {percent:.1}%")
    });
    let limit = match bound.bound {
        OpLimit::Latency => text!("latency-bound", "受时延限制"),
        OpLimit::Compute => text!("compute-bound", "受算力限制"),
        OpLimit::Memory => text!("memory-bound", "受搬运带宽限制"),
        OpLimit::Scalar => text!("scalar-bound", "受 Scalar 单元限制"),
    };
    let busy = bound.pipe_ratio * 100.0;
    text!(
        "runs on {cores} core{plural}; {pipe} is busy {busy:.0}% of the time{bandwidth}, so it is {limit}",
        "运行在 {cores} 个核上；{pipe}的忙碌时间占 {busy:.0}%{bandwidth}，因此{limit}",
        pipe = pipe,
        bandwidth = bandwidth.unwrap_or_default(),
        limit = limit
    )
}
