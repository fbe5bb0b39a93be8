//! Collectives as the AI CPU drives them: the host launches one kernel, which issues the tasks and reports them.

use indexmap::IndexMap;

use super::{Clock, Series};
use crate::import::raw::records::*;
use crate::model::{Collective, GroupId};

const REPORTS: &str = "aicpu.data";
/// Above the streams of all planes.
const FIRST_KERNEL_STREAM: u16 = 1_000;

/// The kernel that drives one collective. The task on which the host's stream waits for it has the next stream.
#[derive(Clone, Copy, Default)]
pub struct Driver {
    pub stream: u16,
    pub task: u16,
}

/// Each group's latest driver.
#[derive(Default)]
pub struct Drivers(IndexMap<GroupId, Driver>);

impl Drivers {
    /// The driver of the task at `index` of `op`; collectives come in the order of their launches.
    pub fn of(&mut self, op: &Collective, index: u32) -> Driver {
        let stream = FIRST_KERNEL_STREAM + 2 * self.0.len() as u16;
        let driver = self.0.entry(op.group_id.unwrap_or(0)).or_insert(Driver { stream, task: 0 });
        driver.task = driver.task.wrapping_add((index == 0).into());
        *driver
    }
}

/// What the kernel reports about one task of its collective.
pub struct Reporter<'a> {
    series: &'a mut Series,
    driver: Driver,
    /// The time of the next report.
    cycles: u64,
}

impl<'a> Reporter<'a> {
    pub fn new(series: &'a mut Series, driver: Driver, (op, index): (&Collective, u32), clock: Clock) -> Self {
        Reporter { series, driver, cycles: clock.cycles(op.start_ns) + 1 + 2 * u64::from(index) }
    }

    /// A flip comes at `tick` 0, before its task.
    fn header(&self, kind: u32, tick: u64) -> Header {
        Header { level: level::AICPU, kind, timestamp: self.cycles + tick, ..Header::default() }
    }

    pub fn op(&mut self, op: HcclOp, rank_size: u32) {
        let (op, Driver { stream, task }) = (HcclOp { header: self.header(aicpu_kind::OP, 1), ..op }, self.driver);
        self.series.add(REPORTS, &AicpuOp { op, rank_size, stream, task: task.into() });
    }

    pub fn flip(&mut self, stream: u16, number: u16) {
        let header = self.header(aicpu_kind::FLIP, 0);
        self.series.add(REPORTS, &AicpuFlip { header, stream, task: 0, number: number.into() });
    }

    pub fn boundary(&mut self, (stream, task): (u16, u16), is_last: bool) {
        let header = self.header(aicpu_kind::BOUNDARY, 1);
        let (kernel_stream, kernel_task) = (self.driver.stream, self.driver.task);
        let boundary = AicpuBoundary { header, kernel_stream, kernel_task, stream, task, kind: is_last.into() };
        self.series.add(REPORTS, &boundary);
    }

    pub fn task(&mut self, (stream, task): (u16, u16), info: &HcclInfo) {
        let header = self.header(aicpu_kind::TASK_PAIR, 1);
        let HcclInfo { item_id, ccl_tag, group, local_rank, remote_rank, rank_size, estimated_us, size, .. } = *info;
        let entry = AicpuTask {
            item_id,
            ccl_tag,
            group,
            local_rank,
            remote_rank,
            rank_size,
            timestamp: header.timestamp,
            estimated_us,
            size,
            task: task.into(),
            stream,
            plane: info.plane as u16,
            data_type: info.data_type as u8,
            link: info.link as u8,
            transport: info.transport as u8,
            rdma_type: info.rdma_type as u8,
            ..AicpuTask::default()
        };
        self.series.add(REPORTS, &AicpuTaskPair { header, tasks: [entry, AicpuTask::default()] });
    }
}
