//! Options of the profiler that slow the host, and so inflate the idle time that it measures.

use itertools::Itertools;

use crate::analysis::Job;
use crate::model::{Finding, Rank, StepPart};
use crate::text;

/// Says it once, in the largest finding about idle time.
pub fn mention_profiler_overhead(job: &Job, findings: &mut [Finding]) {
    let options = job.ranks.iter().flat_map(slow_options).unique().join(", ");
    let is_idle = |finding: &&mut Finding| finding.lines.first().is_some_and(|line| line.part() == StepPart::Idle);
    if let Some(finding) = findings.iter_mut().find(is_idle).filter(|_| !options.is_empty()) {
        finding.advice = std::mem::take(&mut finding.advice).then(text!(
            "Profiling with {options} slows the host, so a normal run has less idle time than this capture.",
            "采集时开启的 {options} 会拖慢 Host，正常运行时的空闲时间比本次采集更少。"
        ));
    }
}

fn slow_options(rank: &Rank) -> impl Iterator<Item = &'static str> {
    let settings = &rank.meta.settings;
    let options = [
        ("with_stack", settings.with_stack.unwrap_or(rank.digest.device.seen.python_calls)),
        ("with_modules", settings.with_modules == Some(true)),
        ("record_shapes", settings.record_shapes == Some(true)),
        ("profile_memory", settings.profile_memory == Some(true)),
        ("Level2", settings.level == Some(2)),
    ];
    options.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name)
}
