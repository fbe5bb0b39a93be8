//! Gives each counter record to its kernel.

use crate::import::raw::chip::Scheduler;
use crate::import::raw::device::{DeviceRecords, TaskIds};
use crate::import::raw::host::HostFolder;
use crate::import::raw::kinds::Kind;
use crate::import::raw::notices::Anomaly;
use crate::import::raw::records::{AiCorePmu, FftsPmu, FftsPmuV6, func};
use crate::import::raw::search::{SearchHint, with_key};
use crate::model::{Kernels, Ns};

pub const CUBE: usize = 0;
pub const VECTOR: usize = 1;
pub const MAX_COUNTERS: usize = 10;

const FFTS_CUBE_ONLY: u16 = 0;
const FFTS_PLUS: u16 = 4;
const SUBTASK_AIC: u16 = 0;
const SUBTASK_MIX_AIC: u16 = 6;
const SUBTASK_MIX_AIV: u16 = 7;
/// The task types of the cube and the vector core in `hwts` logs.
const CORE_TASK_TYPES: [u8; 2] = [0, 2];
/// A core may stamp its record just after the scheduler has logged the end.
const LATE_STAMP: Ns = 10_000;

/// What the cores of one type counted for one kernel.
#[derive(Clone, Copy, Default)]
pub struct CounterReading {
    pub cycles: u64,
    pub counters: [u64; MAX_COUNTERS],
    /// This is the other core type of a MIX kernel.
    pub is_secondary: bool,
    /// Summed from the records of single blocks.
    is_from_blocks: bool,
}

impl CounterReading {
    fn new(cycles: u64, values: &[u64]) -> CounterReading {
        let mut reading = CounterReading { cycles, ..CounterReading::default() };
        reading.counters[..values.len()].copy_from_slice(values);
        reading
    }
}

pub struct Readings {
    /// For each kernel and core type, a position in `readings`.
    slots: Vec<[Option<u32>; 2]>,
    readings: Vec<CounterReading>,
    /// Kernel rows by ids, context and start.
    by_ids: Vec<((TaskIds, Option<u32>), u32)>,
    hint: SearchHint,
    overflows: u64,
}

impl Readings {
    pub fn read(source: &mut HostFolder, device: &DeviceRecords, kernels: &Kernels) -> Readings {
        let ids = |row: usize| {
            (device.recorded_ids(kernels.stream[row], kernels.task[row].unwrap_or(0)), kernels.context[row])
        };
        let mut by_ids: Vec<_> = (0..kernels.len()).map(|row| (ids(row), row as u32)).collect();
        by_ids.sort();
        let mut readings = Readings {
            slots: vec![[None; 2]; kernels.len()],
            readings: Vec::new(),
            by_ids,
            hint: SearchHint::default(),
            overflows: 0,
        };
        match source.platform.scheduler {
            Scheduler::Hwts => readings.read_untimed(source, device, kernels),
            Scheduler::Stars => readings.read_stars(source, device, kernels),
            Scheduler::WideStars => readings.read_wide(source, device, kernels),
        }
        Anomaly::CounterOverflow.report(readings.overflows, source.folder.first_file(Kind::FftsCounters), source.log);
        readings
    }

    pub fn is_empty(&self) -> bool {
        self.readings.is_empty()
    }

    /// By core type.
    pub fn of(&self, row: usize) -> [Option<&CounterReading>; 2] {
        self.slots[row].map(|slot| Some(&self.readings[slot? as usize]))
    }

    /// The kernel with these ids that was running at `time`.
    fn kernel_at(&self, ids: TaskIds, context: Option<u32>, time: Ns, kernels: &Kernels) -> Option<usize> {
        let running = |context| {
            let rows = self.hint.with_key(&self.by_ids, (ids, context), |item| item.0);
            let row = rows[..rows.partition_point(|item| kernels.start_ns[item.1 as usize] <= time)].last()?.1 as usize;
            (time <= kernels.start_ns[row] + kernels.dur_ns[row] + LATE_STAMP).then_some(row)
        };
        running(context).or_else(|| context.and_then(|_| running(None)))
    }

    /// A task's record outranks those of its blocks, which add up.
    fn add(&mut self, row: usize, core: usize, reading: CounterReading) {
        let Some(slot) = self.slots[row][core] else {
            self.slots[row][core] = Some(self.readings.len() as u32);
            return self.readings.push(reading);
        };
        let known = &mut self.readings[slot as usize];
        if !reading.is_from_blocks {
            *known = reading;
        } else if known.is_from_blocks {
            known.cycles = known.cycles.saturating_add(reading.cycles);
            known.counters.iter_mut().zip(reading.counters).for_each(|(sum, value)| *sum = sum.saturating_add(value));
        }
    }

    fn read_stars(&mut self, source: &mut HostFolder, device: &DeviceRecords, kernels: &Kernels) {
        for series in source.folder.series(Kind::FftsCounters) {
            series.records(source.log, |record: FftsPmu| {
                let (ffts_type, subtask) = (record.ffts_bits >> 13, record.subtask_bits & 0xFF);
                let is_cube = ffts_type == FFTS_CUBE_ONLY
                    || ffts_type == FFTS_PLUS && matches!(subtask, SUBTASK_AIC | SUBTASK_MIX_AIC);
                let main = if is_cube || !source.platform.has_split_cores { CUBE } else { VECTOR };
                let is_mix = source.platform.has_split_cores && matches!(subtask, SUBTASK_MIX_AIC | SUBTASK_MIX_AIV);
                let core = match record.head.func() {
                    func::TASK_PMU => main,
                    func::BLOCK_PMU if is_mix && usize::from(record.ffts_bits & 1) != main => 1 - main,
                    _ => return,
                };
                let ids = device.form.unscramble(record.head.stream, record.head.task, 0);
                let context = (ffts_type == FFTS_PLUS).then_some(record.subtask_id.into());
                if let Some(row) = self.kernel_at(ids, context, source.clock.ns(record.end), kernels) {
                    self.overflows += u64::from(core == main && record.subtask_bits >> 10 & 1 == 1);
                    let reading = CounterReading::new(record.total_cycles, &record.counters);
                    self.add(
                        row,
                        core,
                        CounterReading { is_secondary: core != main, is_from_blocks: core != main, ..reading },
                    );
                }
            });
        }
    }

    fn read_wide(&mut self, source: &mut HostFolder, device: &DeviceRecords, kernels: &Kernels) {
        for series in source.folder.series(Kind::FftsCounters) {
            series.records(source.log, |record: FftsPmuV6| {
                let [is_master, is_mix, has_overflowed] = [0, 1, 2].map(|bit| record.flags >> bit & 1 == 1);
                let is_secondary = is_mix && !is_master;
                let is_from_blocks = match record.head.func() {
                    func::TASK_PMU_V6 => false,
                    func::BLOCK_PMU if is_mix => true,
                    _ => return,
                };
                let ids = device.form.unscramble(record.head.stream, record.head.task, 0);
                if let Some(row) = self.kernel_at(ids, None, source.clock.ns(record.end), kernels) {
                    self.overflows += u64::from(has_overflowed);
                    let reading = CounterReading {
                        is_secondary,
                        is_from_blocks,
                        ..CounterReading::new(record.total_cycles, &record.counters)
                    };
                    self.add(row, usize::from(record.core_type & 1), reading);
                }
            });
        }
    }

    /// Records without a time pair in order with the runs that have their ids.
    fn read_untimed(&mut self, source: &mut HostFolder, device: &DeviceRecords, kernels: &Kernels) {
        for (kind, core) in [(Kind::CubeCounters, CUBE), (Kind::VectorCounters, VECTOR)] {
            let mut records: Vec<(TaskIds, CounterReading)> = source.collect(kind, |record: AiCorePmu, _, _| {
                Some((
                    (Some(record.stream & 0x7FF), record.task.into()),
                    CounterReading::new(record.total_cycles, &record.counters),
                ))
            });
            records.sort_by_key(|record| record.0);
            // Runs that are no kernels have records too, so the order is counted among all runs on the cores.
            let on_cores = device.runs.iter().filter(|run| CORE_TASK_TYPES.contains(&run.device_type));
            let mut runs: Vec<(TaskIds, Ns)> = on_cores.map(|run| ((run.stream, run.task), run.start)).collect();
            runs.sort();
            for records in records.chunk_by(|left, right| left.0 == right.0) {
                for (&(ids, start), &(_, reading)) in with_key(&runs, records[0].0, |run| run.0).iter().zip(records) {
                    if let Some(row) = self.kernel_at(ids, None, start, kernels) {
                        self.add(row, core, reading);
                    }
                }
            }
        }
    }
}
