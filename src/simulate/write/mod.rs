//! A simulated job as the folders that the PyTorch profiler leaves.

mod database;
mod launches;
mod raw;

use std::io;

use serde_json::{Value, json};

use super::record::process_id;
use super::spec::require;
use super::{Simulation, Spec, SpecError};
use crate::analysis::summarise;
use crate::export::vendor::{RankFiles, Sink};
use crate::model::Profile;
use raw::Clock;

/// When every simulated job begins, as it shows in folder names.
const START_STAMP: &str = "20260101000000000";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// CSV and JSON files, with a trace.
    Text,
    /// The same without the trace.
    Tables,
    /// The binary records of an unparsed capture.
    Raw,
    /// The same with collectives that the AI CPU drives, as on the Atlas A3.
    RawAicpu,
    /// The profiler's SQLite file, with device work, host calls and steps.
    Database,
}

impl Format {
    pub fn accepts(self, spec: &Spec) -> Result<(), SpecError> {
        require(
            matches!(self, Format::Text | Format::Tables) || (spec.host_calls && spec.comm_tasks),
            "host calls and communication tasks can be left out of text exports only",
        )?;
        require(matches!(self, Format::Text | Format::Tables) || !spec.graph, "graphs are written in text exports only")
    }
}

impl Simulation {
    /// Writes one `*_ascend_pt` folder for each rank, holding one rank in memory at a time.
    pub fn write(&self, format: Format, sink: &mut dyn Sink) -> io::Result<()> {
        (0..self.spec().ranks()).try_for_each(|rank| self.write_rank(rank, format, sink))
    }

    /// Ranks may be written in different formats.
    pub fn write_rank(&self, rank: u32, format: Format, sink: &mut dyn Sink) -> io::Result<()> {
        let spec = self.spec();
        format.accepts(spec).map_err(io::Error::other)?;
        let mut profile = self.profile(rank);
        let clock = Clock::new(self.clock_offset_ns(rank), self.schedule.end_ns);
        let host = profile.rank.meta.host.as_deref().unwrap_or_default();
        let folder = format!("{host}_{}_{START_STAMP}_ascend_pt", process_id(spec, rank));
        write_json(sink, &format!("{folder}/profiler_info_{rank}.json"), &profiler_info(spec, rank, format, clock))?;
        files(&profile).write_metadata(&folder, sink)?;
        match format {
            Format::Raw | Format::RawAicpu => raw::write(spec, &profile, (clock, format), &folder, sink),
            Format::Database => database::write(spec, &profile, &folder, sink),
            Format::Text | Format::Tables => {
                summarise(&mut profile);
                files(&profile).write_framework_output(&folder, format == Format::Text, sink)
            }
        }
    }
}

fn files(profile: &Profile) -> RankFiles<'_> {
    RankFiles { rank: &profile.rank, detail: &profile.detail }
}

fn write_json(sink: &mut dyn Sink, path: &str, value: &Value) -> io::Result<()> {
    sink.add(path, &mut |out| Ok(serde_json::to_writer(out, value)?))
}

fn profiler_info(spec: &Spec, rank: u32, format: Format, clock: Clock) -> Value {
    let schedule = json!({"wait": 0, "active": spec.steps, "warmup": 1, "repeat": 1, "skip_first": 0});
    json!({
        "config": {
            "common_config": {
                "activities": ["ProfilerActivity.CPU", "ProfilerActivity.NPU"],
                "schedule": if spec.step_marks { schedule } else { json!({}) },
                "record_shapes": true,
                "profile_memory": spec.memory,
                "with_stack": spec.stack_depth > 0,
                "with_flops": false,
                "with_modules": false,
            },
            "experimental_config": {
                "_profiler_level": "Level1",
                "_aic_metrics": if spec.counters { "ACL_AICORE_PIPE_UTILIZATION" } else { "ACL_AICORE_NONE" },
                "_l2_cache": false,
                "_data_simplification": true,
                "_export_type": if format == Format::Database { "db" } else { "text" },
            },
        },
        "start_info": {
            "syscnt_enable": true,
            "freq": Clock::HOST_MHZ,
            "start_cnt": clock.host_ticks(clock.begin_ns),
            "start_monotonic": clock.monotonic_ns(clock.begin_ns),
        },
        "end_info": {"collectionTimeEnd": clock.end_ns, "MonotonicTimeEnd": clock.monotonic_ns(clock.end_ns)},
        "rank_id": rank,
    })
}
