//! Records of `aicpu.data`. The header's type selects the layout, times are device cycles and ids are scrambled.

use binrw::{BinRead, BinWrite};

use super::{HOST_MAGIC, HcclInfo, HcclOp, Header, records};

records!(256, HOST_MAGIC => Header, AicpuKernel, AicpuSingleTask, AicpuOp, AicpuFlip, AicpuBoundary, AicpuTaskPair);

/// The header's type.
pub mod aicpu_kind {
    pub const KERNEL: u32 = 0;
    pub const SINGLE_TASK: u32 = 6;
    pub const OP: u32 = 10;
    pub const FLIP: u32 = 11;
    pub const BOUNDARY: u32 = 12;
    pub const TASK_PAIR: u32 = 13;
}

/// The run of an AI CPU kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct AicpuKernel {
    pub header: Header,
    pub stream: u16,
    pub task: u16,
    #[brw(pad_before = 12)]
    pub start: u64,
    #[brw(pad_before = 32)]
    pub end: u64,
}

/// One task of a collective.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct AicpuSingleTask {
    pub info: HcclInfo,
    pub task: u32,
    pub stream: u16,
}

/// One collective; the ids are those of its AI CPU kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct AicpuOp {
    pub op: HcclOp,
    pub rank_size: u32,
    pub stream: u16,
    pub task: u32,
}

/// A communication stream's task ids wrapped around.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct AicpuFlip {
    pub header: Header,
    pub stream: u16,
    pub task: u16,
    pub number: u32,
}

/// The first or last task that an AI CPU kernel put on its group's master stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct AicpuBoundary {
    pub header: Header,
    pub kernel_stream: u16,
    pub kernel_task: u16,
    pub stream: u16,
    pub task: u16,
    /// 0 first, 1 last.
    pub kind: u16,
}

/// Up to two tasks of collectives.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct AicpuTaskPair {
    pub header: Header,
    pub tasks: [AicpuTask; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct AicpuTask {
    /// A key: the task's name.
    pub item_id: u64,
    /// A key.
    pub ccl_tag: u64,
    /// A key; 0 marks an empty entry.
    pub group: u64,
    pub local_rank: u32,
    pub remote_rank: u32,
    pub rank_size: u32,
    pub stage: u32,
    pub notify_id: u64,
    pub timestamp: u64,
    pub estimated_us: f64,
    pub src_addr: u64,
    pub dst_addr: u64,
    pub size: u64,
    pub task: u32,
    #[brw(pad_before = 4)]
    pub stream: u16,
    pub plane: u16,
    pub op_type: u8,
    pub data_type: u8,
    pub link: u8,
    pub transport: u8,
    pub rdma_type: u8,
    pub role: u8,
    #[brw(pad_after = 9)]
    pub work_flow_mode: u8,
}
