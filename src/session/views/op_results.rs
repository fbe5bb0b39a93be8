//! The results of `msprof op`: every run, and one of them core by core.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::micros;
use crate::Session;
use crate::analysis::op_bounds::{self, CORE_PIPES, CoreCounters};
use crate::model::{OpCore, OpLimit, Rank, Text};
use crate::text;

/// The tool's KB and GB are powers of two.
const KIB: f64 = 1024.0;
const GIB_IN_GB: f64 = KIB * KIB * KIB / 1e9;

/// A path's label, and what the names of its counters of bytes and of bandwidth begin with.
const PATHS: &[(&str, &str, &[&str])] = &[
    ("GM → UB", "gm_to_ub", &["aiv_gm_to_ub_bw"]),
    ("UB → GM", "ub_to_gm", &["aiv_ub_to_gm_bw"]),
    ("GM → L1", "gm_to_l1", &[]),
    ("L1 → GM", "l1_to_gm", &[]),
    ("L0C → L1", "l0c_to_l1", &[]),
    ("L0C → GM", "l0c_to_gm", &[]),
    ("L1 → L0A", "", &["aic_l0a_write_bw"]),
    ("L1 → L0B", "", &["aic_l0b_write_bw"]),
    ("L0A → Cube", "", &["aic_l0a_read_bw"]),
    ("L0B → Cube", "", &["aic_l0b_read_bw"]),
    ("Cube → L0C", "", &["aic_l0c_write_bw_cube"]),
    ("UB → Vector", "", &["aiv_ub_read_bw_vector", "aic_ub_read_bw_vector"]),
    ("Vector → UB", "", &["aiv_ub_write_bw_vector", "aic_ub_write_bw_vector"]),
];

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct OpResultsView<'a> {
    pub runs: Vec<OpRunRow<'a>>,
    /// The run that is shown core by core.
    pub run: u32,
    pub verdict: Option<Text>,
    /// None where the run has no counters, or they did not come with a shared summary.
    pub cores: Option<OpCoresView<'a>>,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct OpRunRow<'a> {
    pub run: u32,
    pub round: u32,
    pub folder: &'a str,
    pub name: Option<&'a str>,
    pub failed: bool,
    pub dur_us: Option<f64>,
    /// Against the same launch of the kernel in the last earlier round that has it.
    pub change_ratio: Option<f64>,
    pub cores: Option<u32>,
    pub bound: Option<OpLimit>,
    pub pipe: Option<&'a str>,
    pub pipe_ratio: Option<f64>,
    pub bandwidth_ratio: Option<f64>,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct OpCoresView<'a> {
    /// The pipes that any core has, such as `aiv_mte2`.
    pub pipes: Vec<&'static str>,
    pub rows: Vec<CorePipes<'a>>,
    pub paths: Vec<PathTraffic>,
    /// L2 hits, then conflicts and waits, as shares.
    pub cache: Vec<(Text, f64)>,
    pub stalls: Vec<(Text, f64)>,
}

#[derive(Debug, Serialize, ts_rs::TS)]
pub struct CorePipes<'a> {
    pub block: u32,
    pub core: &'a str,
    pub time_us: Option<f64>,
    /// One for each of the view's pipes.
    pub ratios: Vec<Option<f64>>,
}

/// All cores together.
#[derive(Debug, Serialize, ts_rs::TS)]
pub struct PathTraffic {
    pub path: &'static str,
    pub bytes: Option<f64>,
    pub gbps: Option<f64>,
    /// A core's bandwidth over its limit.
    pub usage_ratio: Option<f64>,
}

impl Session {
    /// Shows `run`, or else the longest kernel of the latest round that has counters.
    pub fn op_results_view(&self, rank: Option<u32>, run: Option<u32>) -> Option<OpResultsView<'_>> {
        let rank = self.shown_rank(rank, |rank| !rank.op_runs.is_empty())?;
        let runs = runs(rank);
        let merit = |row: &&OpRunRow| {
            (Some(row.run) == run, row.bound.is_some(), !row.failed, row.round, row.dur_us.map(|us| us as i64))
        };
        let shown = runs.iter().max_by_key(merit)?;
        let bound = rank.digest.op_bounds.iter().find(|bound| bound.run == shown.run);
        let verdict =
            bound.map(|bound| text!("It {what}.", "该算子{what}。", what = op_bounds::describe(&bound, &rank.strings)));
        let cores = self.detail(rank.id).ok().and_then(|detail| {
            let cores = detail.op_cores.iter().filter(|core| core.run == shown.run).collect_vec();
            (!cores.is_empty()).then(|| cores_view(rank, &cores, &CoreCounters::new(&detail.counters)))
        });
        Some(OpResultsView { run: shown.run, runs, verdict, cores })
    }
}

fn runs(rank: &Rank) -> Vec<OpRunRow<'_>> {
    let bounds: FxHashMap<_, _> = rank.digest.op_bounds.iter().map(|bound| (bound.run, bound)).collect();
    let (mut launches, mut earlier) = (FxHashMap::<_, u32>::default(), FxHashMap::default());
    let rows = rank.op_runs.iter().map(|run| {
        let launch = *launches.entry((run.round, run.name)).and_modify(|count| *count += 1).or_default();
        let before =
            run.dur_ns.and_then(|dur_ns| earlier.insert((run.name, launch), dur_ns)).filter(|&before| before > 0);
        let bound = bounds.get(&run.run);
        OpRunRow {
            run: run.run,
            round: run.round,
            folder: &rank.strings[run.folder],
            name: rank.strings.get(run.name),
            failed: run.failed,
            dur_us: run.dur_ns.map(micros),
            change_ratio: run.dur_ns.zip(before).map(|(now, before)| now as f64 / before as f64 - 1.0),
            cores: bound.map(|bound| bound.cores),
            bound: bound.map(|bound| bound.bound),
            pipe: bound.map(|bound| &rank.strings[bound.pipe]),
            pipe_ratio: bound.map(|bound| bound.pipe_ratio),
            bandwidth_ratio: bound.and_then(|bound| bound.bandwidth_ratio),
        }
    });
    rows.collect()
}

fn core_time_us(core: &OpCore, counters: &CoreCounters) -> Option<f64> {
    counters.of_core(core, "aic_time_us").or(counters.of_core(core, "aiv_time_us"))
}

fn cores_view<'a>(rank: &'a Rank, cores: &[OpCore], counters: &CoreCounters) -> OpCoresView<'a> {
    let ratio_of = |pipe: &str| format!("{pipe}_ratio");
    let pipes = CORE_PIPES
        .iter()
        .map(|pipe| pipe.name)
        .filter(|pipe| counters.mean(cores, &ratio_of(pipe)).is_some())
        .collect_vec();
    let rows = cores.iter().map(|core| CorePipes {
        block: core.block,
        core: &rank.strings[core.core],
        time_us: core_time_us(core, counters),
        ratios: pipes.iter().map(|pipe| counters.of_core(core, &ratio_of(pipe))).collect(),
    });
    let cache =
        [(text!("All accesses", "全部访问"), ""), (text!("Reads", "读"), "read"), (text!("Writes", "写"), "write")];
    let stalls = [
        (text!("Vector: bank group conflicts", "Vector：bank group 冲突"), "aiv_vec_bankgroup_cflt_ratio"),
        (text!("Vector: bank conflicts", "Vector：bank 冲突"), "aiv_vec_bank_cflt_ratio"),
        (text!("Vector: unit conflicts", "Vector：执行单元冲突"), "aiv_vec_resc_cflt_ratio"),
        (text!("Vector: conflicts with transfers", "Vector：与搬运冲突"), "aiv_vec_mte_cflt_ratio"),
        (text!("Vector waits", "Vector 等待"), "aiv_vec_wait_ratio"),
        (text!("Loading waits (vector core)", "MTE2 等待（Vector 核）"), "aiv_mte2_wait_ratio"),
        (text!("Storing waits (vector core)", "MTE3 等待（Vector 核）"), "aiv_mte3_wait_ratio"),
        (text!("Cube waits", "Cube 等待"), "aic_cube_wait_ratio"),
        (text!("L1 → L0 waits", "MTE1 等待"), "aic_mte1_wait_ratio"),
        (text!("Loading waits (cube core)", "MTE2 等待（Cube 核）"), "aic_mte2_wait_ratio"),
    ];
    OpCoresView {
        rows: rows.collect(),
        paths: paths(cores, counters),
        cache: cache
            .into_iter()
            .filter_map(|(label, side)| Some((label, counters.l2_hit_ratio(cores, side)?)))
            .collect(),
        stalls: stalls.into_iter().filter_map(|(label, name)| Some((label, counters.mean(cores, name)?))).collect(),
        pipes,
    }
}

fn paths(cores: &[OpCore], counters: &CoreCounters) -> Vec<PathTraffic> {
    let paths = PATHS.iter().map(|&(path, stem, rates)| {
        let named = |ending: &str| [format!("{stem}_{ending}"), format!("{stem}_{ending}_estimate")];
        let bytes_of =
            |core: &OpCore| Some(named("datas_kb").iter().find_map(|name| counters.of_core(core, name))? * KIB);
        let recorded = rates.iter().find_map(|rate| counters.sum(cores, &format!("{rate}_gbps")));
        let from_bytes = cores
            .iter()
            .filter_map(|core| Some(bytes_of(core)? / core_time_us(core, counters).filter(|&us| us > 0.0)? / 1e3));
        PathTraffic {
            path,
            bytes: cores.iter().filter_map(bytes_of).sum1(),
            gbps: recorded.map(|rate| rate * GIB_IN_GB).or(from_bytes.sum1()),
            usage_ratio: named("bw_usage_rate")
                .iter()
                .find_map(|name| counters.mean(cores, name))
                .map(|percent| percent / 100.0),
        }
    });
    paths.filter(|path| path.bytes.or(path.gbps).is_some()).collect()
}
