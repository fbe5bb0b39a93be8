//! One profile out of a capture's sources, each table from the first source that has all of it.

mod complete;
mod work;

use std::collections::BTreeSet;
use std::mem::take;

use itertools::Itertools;

use super::damage;
use super::find::kind::Kind;
use super::find::layout;
use super::reading::Reading;
use crate::files::File;
use crate::model::{DataKind, Detail, Layer, Meta, Profile, Rank, Strings, Text};
use crate::text;

/// The tables of one source, and the files that they came from.
struct Part<'a> {
    tables: Profile,
    kind: Kind,
    files: Vec<&'a File>,
}

#[derive(Default)]
pub struct Combined<'a> {
    profile: Profile,
    has_raw: bool,
    /// The raw records' tables that exports have too, until it is their turn.
    raw: Option<Profile>,
    /// Damaged sources, which only fill what the whole ones lack.
    last_resort: Vec<Part<'a>>,
    /// The sources that were whole and gave something.
    taken: Vec<(Kind, String)>,
}

impl<'a> Combined<'a> {
    /// Starts with the tables that only raw records have, and gives the strings that all other sources must extend.
    pub fn starting_from(raw: Option<Profile>) -> (Self, Strings) {
        let Some(mut profile) = raw else { return Default::default() };
        let rank = &mut profile.rank;
        let is_static = |(kind, _): &(DataKind, String)| *kind == DataKind::StaticMemory;
        let (kept, sources) = take(&mut rank.meta.sources).into_iter().partition(is_static);
        rank.meta.sources = kept;
        let shared = Rank {
            meta: Meta { sources, ..Meta::default() },
            steps: take(&mut rank.steps),
            step_marks: take(&mut rank.step_marks),
            collectives: take(&mut rank.collectives),
            packets: take(&mut rank.packets),
            links: take(&mut rank.links),
            ..Rank::default()
        };
        let strings = take(&mut rank.strings);
        let raw = Some(Profile { rank: shared, detail: take(&mut profile.detail) });
        (Combined { profile, has_raw: true, raw, ..Combined::default() }, strings)
    }

    /// It is the raw records' turn, unless they are damaged, or lack the device's side or the operators that a
    /// framework's trace has.
    pub fn offer_raw(&mut self, is_whole: bool, has_framework_trace: bool) {
        let Some(tables) = self.raw.take() else { return };
        let has_operators = tables.detail.host_calls.layer.contains(&Layer::Framework);
        let is_complete = is_whole && !tables.detail.kernels.is_empty() && (has_operators || !has_framework_trace);
        let part = Part { tables, kind: Kind::RawData, files: Vec::new() };
        if is_complete {
            self.merge(part, false);
        } else {
            self.last_resort.push(part);
        }
    }

    pub fn offer(&mut self, tables: Profile, kind: Kind, files: Vec<&'a File>, reading: &mut Reading) {
        let is_incomplete = files.iter().any(|file| reading.log.is_incomplete(file));
        let part = Part { tables, kind, files };
        if is_incomplete {
            self.last_resort.push(part);
        } else {
            self.take_from(part, reading);
        }
    }

    /// The name of a source that has already given all that a source of this kind could.
    pub fn source_covering(&self, kind: Kind) -> Option<String> {
        let Profile { rank, detail } = &self.profile;
        let source = |kind| rank.meta.sources.get(&kind).map(|path| layout::split(path).1.to_owned());
        let taken = |kind| self.taken.iter().find(|taken| taken.0 == kind).map(|(_, name)| name.clone());
        let has_samples = |of_modules| detail.memory.is_module.contains(&of_modules);
        match kind {
            Kind::FrameworkTrace | Kind::Database | Kind::Trace | Kind::TraceLayer | Kind::TaskTable => {
                source(DataKind::Tasks)
            }
            Kind::FrameworkTotals if detail.host_calls.layer.contains(&Layer::Framework) => source(DataKind::HostCalls),
            Kind::IterationTable if !rank.step_marks.is_empty() => source(DataKind::Steps),
            Kind::AnalysisDatabase => taken(Kind::StepTable).and(taken(Kind::Matrix)).and(taken(Kind::Operators)),
            Kind::ModuleMemory if has_samples(true) => source(DataKind::Memory),
            Kind::Allocations => source(DataKind::Allocations),
            Kind::StaticMemory => source(DataKind::StaticMemory),
            _ => None,
        }
    }

    /// The profile, if any source gave anything. `describe` adds the capture's metadata.
    pub fn finish(mut self, reading: &mut Reading, describe: impl FnOnce(&mut Rank, &mut Reading)) -> Option<Profile> {
        for part in take(&mut self.last_resort) {
            self.take_from(part, reading);
        }
        if !self.has_raw && self.taken.is_empty() {
            return None;
        }
        let mut profile = self.profile;
        describe(&mut profile.rank, reading);
        profile.rank.strings = take(&mut reading.strings);
        complete::complete(&mut profile);
        Some(profile)
    }

    fn take_from(&mut self, part: Part, reading: &mut Reading) {
        let (files, kind) = (part.files.clone(), part.kind);
        let Profile { rank, detail } = &part.tables;
        if let (Some(first), false) = (files.first(), detail.statistics.is_empty()) {
            detail.statistics.iter().for_each(|row| self.profile.detail.statistics.push(row));
            self.taken.push((kind, first.name().to_owned()));
            let what = text!("Read for the statistics table.", "已读入 statistics 表。");
            return files.iter().for_each(|file| reading.log.read(file, what.clone()));
        }
        let held = !rank.collectives.is_empty() || !rank.links.is_empty() || !rank.steps.is_empty();
        let held = held || !rank.step_marks.is_empty() || detail.heap_bytes() > 0;
        let given = self.merge(part, reading.devices.several());
        if let Some(first) = files.first().filter(|_| !given.is_empty()) {
            self.taken.push((kind, first.name().to_owned()));
        }
        // Other files may be empty in a healthy capture, and these for one device of several.
        let needs_rows = matches!(kind, Kind::KernelTable | Kind::StepTable | Kind::FrameworkDatabase | Kind::Database)
            && !reading.devices.several();
        for file in files {
            match (given.is_empty(), held) {
                (true, false) if needs_rows && !reading.log.is_incomplete(file) => {
                    reading.log.damaged(file, damage::without_rows(file));
                }
                (false, _) => reading.log.read(file, describe(&given)),
                (true, true) => {
                    reading.log.ignored(file, text!("Other files have the same data.", "其他文件已有相同的数据。"))
                }
                (true, false) => reading
                    .log
                    .ignored(file, text!("It has no rows or events that can be used.", "其中没有可用的数据行或事件。")),
            }
        }
    }

    /// Takes what is still missing from `part`, and says what that was.
    fn merge(&mut self, part: Part, several_devices: bool) -> BTreeSet<DataKind> {
        let Part { tables: mut from, kind, files } = part;
        let into = &mut self.profile;
        let mut given = BTreeSet::new();
        let mut note = |data: DataKind, was_taken: bool| given.extend(was_taken.then_some(data));
        // The analysis of communication names no device, so with several only its matching operators are usable.
        let is_analysis = matches!(kind, Kind::Operators | Kind::Matrix | Kind::AnalysisDatabase);
        let is_usable = !(is_analysis && several_devices);

        let takes_host_calls = fill(&mut into.detail.host_calls, &mut from.detail.host_calls, |table| table.is_empty());
        if !takes_host_calls {
            work::forget_launches(&mut from);
        }
        note(DataKind::HostCalls, takes_host_calls);
        // A table of tasks names too few of them to tell which are operators, so it never adds to other kernels.
        let has_kernels = kind != Kind::TaskTable || into.detail.kernels.is_empty();
        note(DataKind::Kernels, has_kernels && work::merge_kernels(into, &mut from.detail));
        let adds = is_usable && (is_analysis || into.rank.collectives.is_empty());
        note(DataKind::Collectives, work::merge_collectives(&mut into.rank, &from.rank, adds));
        note(DataKind::Memory, merge_memory(&mut into.detail, &from.detail));
        macro_rules! fill_table {
            ($($field:ident).+) => {
                fill(&mut into.$($field).+, &mut from.$($field).+, |table| table.is_empty())
            };
        }
        note(DataKind::Tasks, fill_table!(detail.tasks));
        note(DataKind::CommTasks, fill_table!(detail.comm_tasks));
        note(DataKind::Allocations, fill_table!(detail.allocations));
        note(DataKind::StaticMemory, fill_table!(rank.static_memory));
        let takes_steps = fill_table!(rank.steps);
        note(DataKind::Steps, fill_table!(rank.step_marks) || takes_steps);
        fill_table!(detail.frequency);
        if is_usable {
            note(DataKind::Links, fill_table!(rank.links));
            fill_table!(rank.packets);
            into.rank.groups.append(&mut from.rank.groups);
        }

        for &data in &given {
            let source = files.first().map(|file| &file.path).or(from.rank.meta.sources.get(&data));
            let is_new = !into.rank.meta.sources.contains_key(&data) || data == DataKind::Steps && takes_steps;
            into.rank.meta.sources.extend(source.filter(|_| is_new).map(|path| (data, path.clone())));
        }
        merge_meta(&mut into.rank.meta, from.rank.meta);
        given
    }
}

/// Moves `from` into `into` if only `from` has rows, and says whether it did.
fn fill<T: Default>(into: &mut T, from: &mut T, is_empty: impl Fn(&T) -> bool) -> bool {
    let fills = is_empty(into) && !is_empty(from);
    if fills {
        *into = take(from);
    }
    fills
}

/// Each component's samples come from the first source that has any.
fn merge_memory(into: &mut Detail, from: &Detail) -> bool {
    let known: BTreeSet<_> = into.memory.iter().map(|sample| (sample.is_module, sample.component)).dedup().collect();
    let before = into.memory.len();
    let new = from.memory.iter().filter(|sample| !known.contains(&(sample.is_module, sample.component)));
    new.for_each(|sample| into.memory.push(sample));
    into.memory.len() > before
}

fn merge_meta(into: &mut Meta, from: Meta) {
    into.recorded_rank = into.recorded_rank.or(from.recorded_rank);
    into.device = into.device.or(from.device);
    into.host = into.host.take().or(from.host);
    into.chip.name = into.chip.name.take().or(from.chip.name);
    into.framework = into.framework.or(from.framework);
    into.parallel_sizes = into.parallel_sizes.or(from.parallel_sizes);
    into.environment.extend(from.environment);
}

/// What a file gave, for the list of files.
pub fn describe(given: &BTreeSet<DataKind>) -> Text {
    let names = given.iter().map(|kind| match kind {
        DataKind::Steps => ("steps", "Step"),
        DataKind::Kernels => ("kernels", "算子"),
        DataKind::Tasks => ("tasks", "Device 任务"),
        DataKind::HostCalls => ("host calls", "Host 调用"),
        DataKind::Collectives => ("collectives", "通信算子"),
        DataKind::CommTasks => ("communication tasks", "通信任务"),
        DataKind::Links => ("links", "链路"),
        DataKind::Memory => ("memory samples", "内存采样"),
        DataKind::Allocations => ("allocations", "内存申请"),
        DataKind::StaticMemory => ("static memory", "静态图内存"),
    });
    let (english, chinese) = (names.clone().map(|name| name.0).join(", "), names.map(|name| name.1).join("、"));
    text!("Read for {english}.", "已读取：{chinese}。")
}
