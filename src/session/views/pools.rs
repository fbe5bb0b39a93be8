//! One rank's memory pools over time. Times are µs and sizes MB (10^6 bytes), as floats.

use serde::Serialize;

use super::micros;
use crate::analysis::Job;
use crate::model::{Ns, Rank, Status, Sym, Text};
use crate::{Session, rules, text, timeline};

/// The ids of the rules that judge a rank's memory start with this.
const MEMORY_RULES: &str = "memory-";

/// One rank's memory.
#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct MemoryView {
    pub curves: Vec<MemoryCurve>,
    /// The pool's peak, as a point of its allocated curve.
    pub peak: Option<(f64, f64)>,
    /// Where the timeline has the peak, in ns from the job's origin; none if the samples are on another clock.
    pub peak_ns: Option<f64>,
    /// Who held the peak; the parts add up to it.
    pub owners: Vec<MemoryPart>,
    /// The most that each CANN module held, or without modules each pool.
    pub components: Vec<MemoryPart>,
    /// The rules that find something on this rank.
    pub verdict_rules: Vec<String>,
    /// Their titles, or that nothing is wrong; `None` where nothing could be judged.
    pub verdict: Option<Text>,
}

/// A value that holds from each point to the next.
#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct MemoryCurve {
    pub label: Text,
    /// µs on the timeline's clock, and MB.
    pub points: Vec<(f64, f64)>,
}

/// A named amount of memory.
#[derive(Clone, Debug, Serialize, ts_rs::TS)]
pub struct MemoryPart {
    pub label: Text,
    pub size_mb: f64,
}

impl Session {
    /// `None` for a rank without memory samples.
    pub fn memory_view(&self, rank: u32) -> Option<MemoryView> {
        let rank = self.job().rank(rank)?;
        let memory = &rank.digest.device.memory;
        if memory.curves.is_empty() && memory.components.is_empty() {
            return None;
        }
        let is_on_timeline = timeline::memory_extent(rank).is_some();
        let first_sample = memory.curves.start_ns.iter().copied().min().unwrap_or(0);
        let origin =
            if is_on_timeline { self.origin_ns().saturating_add(self.clock_offset_ns(rank.id)) } else { first_sample };
        let part = |name: Sym, bytes: i64| {
            let label = match rank.strings.get(name) {
                // As a module, this is the framework's pool and not the whole process.
                Some("APP") => text!("Framework pool (APP)", "框架内存池（APP）"),
                Some(name) => text!("{name}", "{name}"),
                None => text!("Allocated before the capture, and others", "采集前已分配及其他"),
            };
            MemoryPart { label, size_mb: megabytes(bytes) }
        };
        let has_modules = memory.components.is_module.contains(&true);
        let components = memory.components.iter().filter(|row| row.is_module == has_modules);
        let (verdict_rules, verdict) = self.memory_verdict(rank);
        Some(MemoryView {
            curves: curves(rank, origin),
            peak: memory.pool.map(|pool| point(pool.peak_ns, origin, pool.peak_allocated_bytes)),
            peak_ns: memory
                .pool
                .filter(|_| is_on_timeline)
                .map(|pool| pool.peak_ns.saturating_sub(self.origin_ns()) as f64),
            owners: memory.owners.iter().map(|owner| part(owner.name, owner.bytes)).collect(),
            components: components.filter_map(|row| Some(part(row.component, row.reserved_bytes?))).collect(),
            verdict_rules,
            verdict: verdict.filter(|_| memory.pool.is_some()),
        })
    }

    /// The report words a finding from its worst rank, so the rules are asked again of this one alone.
    fn memory_verdict(&self, rank: &Rank) -> (Vec<String>, Option<Text>) {
        let alone = Job::join(vec![rank.clone()], self.hints());
        let judges = rules::all().filter(|rule| rule.id.starts_with(MEMORY_RULES));
        let outcomes: Vec<_> = judges.map(|rule| (rule.id, (rule.run)(&alone))).collect();
        let found = outcomes.iter().filter_map(|(rule, outcome)| Some((rule, outcome.findings.first()?)));
        let judged = outcomes.iter().any(|(_, outcome)| outcome.check.status != Status::Skipped);
        let healthy =
            judged.then(|| text!("The memory checks found nothing to change.", "内存检查未发现需要调整之处。"));
        let sentences = found.clone().map(|(_, finding)| text!("{title}.", "{title}。", title = finding.title));
        (found.map(|(rule, _)| rule.to_string()).collect(), sentences.reduce(Text::then).or(healthy))
    }
}

fn curves(rank: &Rank, origin: Ns) -> Vec<MemoryCurve> {
    let samples: Vec<_> = rank.digest.device.memory.curves.iter().collect();
    let mut curves = Vec::new();
    for samples in samples.chunk_by(|left, right| left.component == right.component) {
        let name = &rank.strings[samples[0].component];
        let reserved_label = match name {
            "APP" => text!("Whole process", "整个进程"),
            _ => text!("{name} reserved", "{name} 已预留"),
        };
        let allocated = samples.iter().filter_map(|it| Some(point(it.start_ns, origin, it.allocated_bytes?)));
        let reserved = samples.iter().filter_map(|it| Some(point(it.start_ns, origin, it.reserved_bytes?)));
        curves.push(MemoryCurve { label: text!("{name} allocated", "{name} 已分配"), points: allocated.collect() });
        curves.push(MemoryCurve { label: reserved_label, points: reserved.collect() });
    }
    curves.retain(|curve| !curve.points.is_empty());
    curves
}

fn point(time: Ns, origin: Ns, bytes: i64) -> (f64, f64) {
    (micros(time.saturating_sub(origin)), megabytes(bytes))
}

fn megabytes(bytes: i64) -> f64 {
    bytes as f64 / 1e6
}
