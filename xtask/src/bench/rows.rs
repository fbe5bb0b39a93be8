//! What is measured, on which job, against which target.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::table::Unit::{self, Bytes, Seconds};
use super::table::{Line, fact, figure};
use super::{Bench, jobs};

/// Every job has this many steps, and a slow rank, so that there is a finding to wait for.
const STEPS: u32 = 5;
const SLOW_RANK_SHARE: f64 = 0.2;
const TENSOR_SIZE: u32 = 8;
/// With this many Python frames around each operator, 350,000 kernels give a trace of 2.5 GB.
const STACK_DEPTH: u32 = 19;
/// Both sort a million kernels by the same keys, and give one row.
const SORT_QUERY: &str = "SELECT MAX(start_ns) FROM (SELECT start_ns FROM kernels ORDER BY stream, dur_us)";
const LAG_QUERY: &str = "SELECT MAX(previous) FROM (SELECT LAG(start_ns) OVER (PARTITION BY stream ORDER BY dur_us) AS previous FROM kernels)";
const QUERIES: [(&str, &str); 3] = [
    ("filter", "SELECT COUNT(*) FROM kernels WHERE dur_us > 1000.0 AND core = 'AI_CORE'"),
    ("GROUP BY", "SELECT op_type, COUNT(*), SUM(dur_us) FROM kernels GROUP BY op_type"),
    ("top 100", "SELECT name, dur_us FROM kernels ORDER BY dur_us DESC LIMIT 100"),
];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Row {
    /// A raw rank of 200,000 kernels, against the vendor's parser
    Raw,
    /// A text export of 64 ranks, against msprof-analyze
    Text,
    /// A kernel table, against a bare pass
    Csv,
    /// A trace, against a bare pass
    Trace,
    /// A database, against a bare pass
    Sqlite,
    /// 8 ranks of 350,000 kernels, one with a 2.5 GB trace
    Deep,
    /// 1,024 ranks of 5,000 kernels
    Wide,
    /// Ten times the kernels, and ten times the ranks
    Scaling,
    /// Queries on a million kernels, against gluesql's MemoryStorage
    Sql,
    /// From input to drawn frame, with 3 million slices and with 30,000
    Timeline,
    /// The size of the first load
    Load,
}

impl Row {
    pub fn needs_baselines(self) -> bool {
        matches!(self, Row::Csv | Row::Trace | Row::Sqlite | Row::Deep | Row::Sql)
    }

    pub(super) fn measure(self, bench: &Bench) -> Result<Vec<Line>> {
        match self {
            Row::Raw => raw(bench),
            Row::Text => text(bench),
            Row::Csv => import(bench, "csv", Job::new(bench, 1, 350_000), "tables", "kernel_details"),
            Row::Trace => import(bench, "trace", Job::new(bench, 1, 200_000), "text", "trace_view"),
            Row::Sqlite => import(bench, "sqlite", Job::new(bench, 1, 200_000), "db", "ascend_pytorch_profiler"),
            Row::Deep => deep(bench),
            Row::Wide => wide(bench),
            Row::Scaling => scaling(bench),
            Row::Sql => sql(bench),
            Row::Timeline => timeline(bench),
            Row::Load => load(bench),
        }
    }
}

#[derive(Clone, Copy)]
struct Job {
    ranks: u32,
    /// Per rank.
    kernels: u32,
}

impl Job {
    /// Scaled. A job of more than one host shrinks by whole hosts.
    fn new(bench: &Bench, ranks: u32, kernels: u32) -> Job {
        let ranks = if ranks > TENSOR_SIZE { bench.scaled(ranks / TENSOR_SIZE) * TENSOR_SIZE } else { ranks };
        Job { ranks, kernels: bench.scaled(kernels) }
    }

    fn slow_rank(self) -> u32 {
        self.ranks * 2 / 3
    }

    fn options(self, format: &str) -> String {
        let tensor = self.ranks.min(TENSOR_SIZE);
        let (data, kernels, slow) = (self.ranks / tensor, self.kernels / STEPS, self.slow_rank());
        let sizes = format!("--tensor {tensor} --data {data} --steps {STEPS} --kernels {kernels}");
        format!("--format {format} {sizes} --fault host:{slow}:{SLOW_RANK_SHARE}")
    }

    fn folder(self, bench: &Bench, name: &str, format: &str) -> Result<PathBuf> {
        bench.job(name, &[self.options(format)])
    }

    fn describe(self, input: &Path) -> String {
        format!("{} × {} kernels, {}", self.ranks, self.kernels, Bytes.show(jobs::bytes_in(input)))
    }
}

fn raw(bench: &Bench) -> Result<Vec<Line>> {
    const PEER: &str = "the vendor's Python parser";
    let job = Job::new(bench, 1, 200_000);
    let capture = jobs::find(&job.folder(bench, "raw", "raw")?, "PROF_")?;
    let (page, ours, theirs) = (bench.open(&capture, &[])?, bench.report(&capture)?, bench.vendor_parser(&capture)?);
    let (their_seconds, their_bytes) = theirs.map(|usage| (usage.seconds, usage.bytes)).unzip();
    let what = format!("{}: page", job.describe(&capture));
    Ok(vec![
        figure(what, Seconds, page.findings_seconds).beats(PEER, their_seconds, 50.0),
        figure("command line", Seconds, ours.seconds).beats(PEER, their_seconds, 150.0),
        figure("wasm memory", Bytes, page.wasm_bytes).beats(PEER, their_bytes, 4.0),
        figure("command line, peak memory", Bytes, ours.bytes).beats(PEER, their_bytes, 4.0),
    ])
}

fn text(bench: &Bench) -> Result<Vec<Line>> {
    let job = Job::new(bench, 64, 5_000);
    let folder = job.folder(bench, "text", "text")?;
    let (page, ours, theirs) = (bench.open(&folder, &[])?, bench.report(&folder)?, bench.msprof_analyze(&folder)?);
    let what = format!("{}: page", job.describe(&folder));
    Ok(vec![
        figure(what, Seconds, page.findings_seconds).beats("msprof-analyze", theirs, 30.0),
        figure("page, all loaded", Seconds, page.loaded_seconds).alone(),
        figure("command line", Seconds, ours.seconds).alone(),
    ])
}

/// One file dropped alone, against the bare `pass` over it.
fn import(bench: &Bench, pass: &str, job: Job, format: &str, file_name: &str) -> Result<Vec<Line>> {
    let file = jobs::find(&job.folder(bench, pass, format)?, file_name)?;
    let (page, bare) = (bench.open(&file, &[])?, bench.bare_pass(pass, &[&file])?);
    let what = format!("{}: page, all loaded", job.describe(&file));
    Ok(vec![figure(what, Seconds, page.loaded_seconds).within("bare pass", bare, 2.0)])
}

fn deep(bench: &Bench) -> Result<Vec<Line>> {
    let job = Job::new(bench, 8, 350_000);
    let traced = format!("{} --stack-depth {STACK_DEPTH} --only 0", job.options("text"));
    let folder = bench.job("deep", &[traced, format!("{} --only 1,2,3,4,5,6,7", job.options("tables"))])?;
    let tables = std::fs::read_dir(&folder)?.map(|rank| jobs::find(&rank?.path(), "kernel_details"));
    let tables = tables.collect::<Result<Vec<_>>>()?;
    let bare = bench.bare_pass("csv", &tables.iter().map(PathBuf::as_path).collect::<Vec<_>>())?;
    let (page, ours) = (bench.open(&folder, &[])?, bench.report(&folder)?);
    let trace = Bytes.show(jobs::bytes_in(&jobs::find(&folder, "trace_view")?));
    let what = format!("{}, one trace of {trace}: first findings", job.describe(&folder));
    Ok(vec![
        figure(what, Seconds, page.findings_seconds).within("bare CSV pass", bare, 1.0),
        figure("page, all loaded", Seconds, page.loaded_seconds).alone(),
        figure("wasm memory", Bytes, page.wasm_bytes).under(2e9),
        figure("command line", Seconds, ours.seconds).alone(),
        figure("command line, peak memory", Bytes, ours.bytes).alone(),
    ])
}

fn wide(bench: &Bench) -> Result<Vec<Line>> {
    let job = Job::new(bench, 1_024, 5_000);
    let folder = job.folder(bench, "wide", "tables")?;
    let (page, ours) = (bench.open(&folder, &[])?, bench.report(&folder)?);
    let (slow, first) = (job.slow_rank(), page.findings.first());
    let title = first.map_or("none", |finding| &finding.title);
    // The first number in the title is the rank to act on.
    let named = title.split(|letter: char| !letter.is_ascii_digit()).find_map(|number| number.parse().ok());
    let is_named = first.is_some_and(|finding| finding.rule == "slow-rank") && named == Some(slow);
    Ok(vec![
        figure(format!("{}: page", job.describe(&folder)), Seconds, page.findings_seconds).alone(),
        fact("first finding", title, format!("names rank {slow}"), is_named),
        figure("wasm memory", Bytes, page.wasm_bytes).alone(),
        figure("command line", Seconds, ours.seconds).alone(),
        figure("command line, peak memory", Bytes, ours.bytes).alone(),
    ])
}

fn scaling(bench: &Bench) -> Result<Vec<Line>> {
    const MEASURES: [(&str, Unit, f64); 4] = [
        ("page", Seconds, 12.0),
        ("wasm memory", Bytes, 10.0),
        ("command line", Seconds, 12.0),
        ("command line, peak memory", Bytes, 10.0),
    ];
    let measure = |name: &str, job: Job| -> Result<[f64; 4]> {
        let folder = job.folder(bench, &format!("scaling-{name}"), "tables")?;
        let (page, ours) = (bench.open(&folder, &[])?, bench.report(&folder)?);
        Ok([page.loaded_seconds, page.wasm_bytes, ours.seconds, ours.bytes])
    };
    let base = Job::new(bench, 16, 20_000);
    let (baseline, base_name) = (measure("base", base)?, format!("{} × {} kernels", base.ranks, base.kernels));
    let larger =
        [("kernels", Job { kernels: 10 * base.kernels, ..base }), ("ranks", Job { ranks: 10 * base.ranks, ..base })];
    let mut lines = Vec::new();
    for (name, job) in larger {
        for (((what, unit, times), value), small) in MEASURES.into_iter().zip(measure(name, job)?).zip(baseline) {
            lines.push(figure(format!("10× the {name}: {what}"), unit, value).within(&base_name, small, times));
        }
    }
    Ok(lines)
}

fn sql(bench: &Bench) -> Result<Vec<Line>> {
    const PEER: &str = "MemoryStorage";
    let job = Job::new(bench, 1, 1_000_000);
    let folder = bench.job("sql", &[format!("{} --without counters,host-calls", job.options("tables"))])?;
    let (table, queries) = (jobs::find(&folder, "kernel_details")?, QUERIES.map(|(_, query)| query));
    let (ours, theirs) = (bench.open(&table, &queries)?, bench.memory_storage(&table, &queries)?);
    let times = QUERIES.into_iter().zip(ours.query_seconds).zip(theirs.query_seconds);
    let times = times.map(|(((name, _), ours), theirs)| figure(name, Seconds, ours).beats(PEER, Some(theirs), 1.0));
    let memory = figure(format!("{}: wasm memory", job.describe(&table)), Bytes, ours.wasm_bytes);
    // The peer has no window functions, and these queries are not to count towards the memory.
    let sorts = bench.open(&table, &[SORT_QUERY, LAG_QUERY])?.query_seconds;
    let lag = figure("LAG", Seconds, sorts[1]).within("ORDER BY", sorts[0], 3.0);
    Ok([memory.beats(PEER, Some(theirs.wasm_bytes), 5.0)].into_iter().chain(times).chain([lag]).collect())
}

fn timeline(bench: &Bench) -> Result<Vec<Line>> {
    /// A simulated kernel in raw records comes with five host calls.
    const SLICES_PER_KERNEL: u32 = 6;
    let measure = |name: &str, slices: u32| {
        // A little more, because the simulator rounds to whole layers.
        let kernels = bench.scaled(slices + slices / 100) / SLICES_PER_KERNEL / STEPS;
        bench.navigate(&bench.job(name, &[format!("--format raw --data 1 --steps {STEPS} --kernels {kernels}")])?)
    };
    let (small, large) = (measure("timeline-small", 30_000)?, measure("timeline-large", 3_000_000)?);
    let what =
        format!("{} slices: input to frame, 95th percentile at the worst of {} zooms", large.slices, large.zooms);
    let baseline = format!("{} slices", small.slices);
    Ok(vec![
        figure(what, Seconds, large.worst_seconds).under(0.05),
        figure("the same", Seconds, large.worst_seconds).within(&baseline, small.worst_seconds, 2.0),
        figure("first frame, with the indexing", Seconds, large.first_frame_seconds).alone(),
    ])
}

fn load(bench: &Bench) -> Result<Vec<Line>> {
    let sizes = bench.first_load()?;
    Ok(vec![
        figure("until the landing screen works, gzipped", Bytes, sizes.landing_bytes).under(100e3),
        figure("wasm, gzipped", Bytes, sizes.wasm_bytes).under(2.5e6),
    ])
}
