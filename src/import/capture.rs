//! The files of one process, and the order in which they are read.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::bounds::{self, MOST_DEVICES};
use super::bundle::PackedRank;
use super::combine::Combined;
use super::find::kind::{Input, Kind};
use super::find::layout;
use super::reading::{Devices, Reading};
use super::tables::{kernels, memory, statistics, steps};
use super::{Depth, Log, cluster, comm, damage, json, metadata, raw, sqlite, trace};
use crate::files::File;
use crate::model::{Framework, Profile, Rank};
use crate::text;

/// The files of one profiled process, or the profiler's own summary of a cluster. Captures are read independently of
/// each other, so also in parallel and again.
#[derive(Clone)]
pub struct Capture {
    pub folder: String,
    /// All of its files, whether they are needed or not.
    pub files: Vec<File>,
    pub(super) inputs: Vec<Input>,
    /// Set for a rank of a bundle, which is read through this and not by [`Capture::read`].
    pub packed: Option<PackedRank>,
}

/// The sources of a capture's tables, best first. One is read only if it may hold something that is still missing.
pub(super) const SOURCES: &[Kind] = &[
    Kind::KernelTable,
    Kind::FrameworkDatabase,
    Kind::RawData,
    Kind::FrameworkTrace,
    Kind::Database,
    Kind::Trace,
    Kind::TraceLayer,
    Kind::TaskTable,
    Kind::StepTable,
    Kind::IterationTable,
    Kind::Operators,
    Kind::Matrix,
    Kind::AnalysisDatabase,
    Kind::StaticMemory,
    Kind::MemoryRecord,
    Kind::DeviceMemory,
    Kind::ModuleMemory,
    Kind::Allocations,
    Kind::KernelTotals,
    Kind::CollectiveTotals,
    Kind::ApiTotals,
    Kind::FrameworkTotals,
];

impl Capture {
    /// One profile per device. Reading the same files again gives the same profiles, symbol for symbol.
    pub fn read(&self, depth: Depth, log: &mut Log) -> Vec<Profile> {
        let depth = self.depth(depth);
        let mut profiles = match self.inputs_of(Kind::GpuTrace).next() {
            Some(trace) => super::kineto::read(&trace.file, log),
            None if self.is_cluster_result() => cluster::read(self, log),
            None => self.read_devices(depth, log),
        };
        profiles.iter_mut().for_each(|profile| super::work::complete(profile, log));
        profiles.iter_mut().for_each(|profile| bounds::enforce(profile, log));
        for input in self.beyond(depth) {
            log.ignored(&input.file, text!("Reading stopped before this file.", "读取在此文件之前中止。"));
        }
        for file in &self.files {
            log.ignored(file, text!("Nothing in it is needed.", "其中没有需要的数据。"));
        }
        profiles
    }

    pub(super) fn is_cluster_result(&self) -> bool {
        self.inputs.iter().any(|input| input.kind.is_cluster())
    }

    pub(super) fn inputs_of(&self, kind: Kind) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(move |input| input.kind == kind)
    }

    pub(super) fn has(&self, kind: Kind) -> bool {
        self.inputs_of(kind).next().is_some()
    }

    /// The rank in the names of its files.
    pub(super) fn named_rank(&self) -> Option<u32> {
        let of_data = self.inputs.iter().filter(|input| input.kind.is_data()).find_map(|input| input.rank);
        of_data.or_else(|| self.inputs.iter().filter_map(|input| input.rank).all_equal_value().ok())
    }

    fn read_devices(&self, depth: Depth, log: &mut Log) -> Vec<Profile> {
        let reads_raw = depth == Depth::Full && self.has(Kind::RawData);
        let mut raw_profiles = if reads_raw { raw::read(&self.folder, &self.files, log) } else { Vec::new() };
        let mut known: BTreeSet<u32> =
            self.inputs.iter().filter(|input| input.kind.is_data()).filter_map(layout::device_of).collect();
        known.extend(raw_profiles.iter().filter_map(|profile| profile.rank.meta.device));
        if known.len() == 1 {
            known.clear();
        }
        // The files name their devices row by row, so reading the first device shows which others there are.
        let mut devices = Devices { chosen: known.pop_first(), others: known };
        let mut raw_of = |device: Option<u32>| {
            let index = raw_profiles.iter().position(|raw| device.is_none() || raw.rank.meta.device == device)?;
            Some(raw_profiles.remove(index))
        };
        let mut profiles = Vec::from_iter(self.read_device(raw_of(devices.chosen), &mut devices, depth, log));
        if devices.others.len() >= MOST_DEVICES {
            log.notices.push(damage::too_many_devices());
            return Vec::new();
        }
        for &device in &devices.others {
            let others = devices.others.iter().copied().chain(devices.chosen).filter(|&other| other != device);
            let mut devices = Devices { chosen: Some(device), others: others.collect() };
            let mut again = Log::default();
            profiles.extend(self.read_device(raw_of(Some(device)), &mut devices, depth, &mut again));
            log.add_new(again);
        }
        profiles.append(&mut raw_profiles);
        profiles.sort_by_key(|profile| profile.rank.meta.device);
        profiles
    }

    fn read_device(&self, raw: Option<Profile>, devices: &mut Devices, depth: Depth, log: &mut Log) -> Option<Profile> {
        let (mut combined, strings) = Combined::starting_from(raw);
        let mut reading = Reading { strings, log, devices: std::mem::take(devices) };
        for &kind in SOURCES.iter().filter(|&&kind| Depth::of(kind) <= depth) {
            let files = self.files_of(kind, &reading.devices);
            if kind == Kind::RawData {
                let is_whole = !files.iter().any(|file| reading.log.is_incomplete(file));
                combined.offer_raw(is_whole, self.has(Kind::FrameworkTrace));
                continue;
            }
            // Text files of one kind are slices of a whole, while each database stands alone.
            let is_database = matches!(kind, Kind::FrameworkDatabase | Kind::Database | Kind::AnalysisDatabase);
            for files in files.chunks(if is_database { 1 } else { usize::MAX }) {
                match combined.source_covering(kind) {
                    Some(source) => files.iter().for_each(|file| reading.log.repeats(file, &source)),
                    None => {
                        combined.offer(self.read_own(kind, files, &mut reading), kind, files.to_vec(), &mut reading)
                    }
                }
            }
        }
        let mut profile = combined.finish(&mut reading, |rank, reading| self.describe(rank, reading));
        *devices = reading.devices;
        if let Some(profile) = &mut profile {
            profile.rank.meta.device = devices.chosen.or(profile.rank.meta.device);
        }
        profile
    }

    fn files_of(&self, kind: Kind, devices: &Devices) -> Vec<&File> {
        self.inputs_of(kind).filter(|input| devices.owns(layout::device_of(input))).map(|input| &input.file).collect()
    }

    /// Sources can disagree on the id of a process's only device, which does not make it two.
    fn read_own(&self, kind: Kind, files: &[&File], reading: &mut Reading) -> Profile {
        let (chosen, had_several) = (reading.devices.chosen, reading.devices.several());
        let part = self.read_source(kind, files, reading);
        let has_work = !part.detail.tasks.is_empty() || !part.rank.steps.is_empty();
        if had_several || has_work || reading.devices.others.len() != 1 || kind == Kind::KernelTable {
            return part;
        }
        reading.devices.chosen = reading.devices.others.pop_first();
        let part = self.read_source(kind, files, reading);
        reading.devices.chosen = chosen;
        part
    }

    fn read_source(&self, kind: Kind, files: &[&File], reading: &mut Reading) -> Profile {
        match kind {
            Kind::KernelTable => kernels::read(files, reading),
            Kind::TaskTable => kernels::read_tasks(files, reading),
            Kind::StepTable => steps::read(files, reading),
            Kind::IterationTable => steps::read_marks(files, reading),
            Kind::Operators => comm::json::read_operators(files, reading),
            Kind::Matrix => comm::json::read_links(files, reading),
            Kind::StaticMemory => memory::read_static(files, reading),
            Kind::MemoryRecord | Kind::DeviceMemory => memory::read_samples(files, false, reading),
            Kind::ModuleMemory => memory::read_samples(files, true, reading),
            Kind::Allocations => memory::read_allocations(files, reading),
            Kind::FrameworkTrace | Kind::Trace | Kind::TraceLayer => trace::read(files, reading),
            Kind::FrameworkDatabase | Kind::Database => sqlite::read(files[0], &self.files, reading),
            Kind::AnalysisDatabase => sqlite::analysis::read(files[0], &self.files, reading),
            Kind::KernelTotals => statistics::read(files, "kernel", reading),
            Kind::CollectiveTotals => statistics::read(files, "collective", reading),
            Kind::ApiTotals => statistics::read(files, "api", reading),
            Kind::FrameworkTotals => statistics::read_operators(files, reading),
            _ => Profile::default(),
        }
    }

    /// Adds what the names and the small files say about the rank.
    fn describe(&self, rank: &mut Rank, reading: &mut Reading) {
        let described = text!("Rank, device and capture settings.", "Rank、设备与采集配置。");
        let log = &mut *reading.log;
        let mut document =
            |input: &Input| json::document(&input.file, log).inspect(|_| log.read(&input.file, described.clone()));
        if !reading.devices.several() {
            rank.meta.recorded_rank = self.named_rank().or(rank.meta.recorded_rank);
        }
        let own_rank = rank.meta.recorded_rank;
        let infos = self.inputs_of(Kind::ProfilerInfo).filter(|input| input.rank.is_none() || input.rank == own_rank);
        infos.filter_map(&mut document).for_each(|info| metadata::read_profiler_info(&info, &mut rank.meta));
        for entries in self.inputs_of(Kind::ProfilerMetadata).filter_map(&mut document) {
            entries.as_object().into_iter().flatten().for_each(|(key, value)| metadata::read_entry(key, value, rank));
        }
        let infos = self
            .inputs_of(Kind::RawMetadata)
            .filter(|input| input.file.name().starts_with("info.json") && !input.file.path.ends_with(".done"));
        for input in infos.filter(|input| reading.devices.owns(layout::device_of(input))) {
            rank.meta.device = rank.meta.device.or(layout::device_of(input));
            document(input).into_iter().for_each(|info| metadata::read_device_info(&info, &mut rank.meta));
        }
        let is_alone = !reading.devices.several();
        rank.meta.recorded_rank = rank.meta.recorded_rank.or(layout::rank_of_folder(&self.folder).filter(|_| is_alone));
        rank.meta.folder = self.folder.clone();
        rank.meta.framework = self.framework().or(rank.meta.framework);
    }

    fn framework(&self) -> Option<Framework> {
        let has_word = |word: &str| self.inputs.iter().any(|input| input.word == word);
        if self.folder.contains("_ascend_ms") || has_word("ascend_mindspore_profiler") {
            return Some(Framework::MindSpore);
        }
        let words = ["ascend_pytorch_profiler", "kernel_details", "trace_view", "step_trace_time", "profiler_info"];
        (self.folder.contains("_ascend_pt") || words.into_iter().any(has_word)).then_some(Framework::PyTorch)
    }
}
