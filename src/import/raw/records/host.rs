//! Records in `host/data`. Times are host ticks.

use binrw::{BinRead, BinWrite};

use super::records;

pub const HOST_MAGIC: Option<(usize, u16)> = Some((0, 0x5A5A));

/// The layers that report records. With a record's type, the level is a key of the type dictionary.
pub mod level {
    pub const PYTORCH: u16 = 30000;
    pub const PTA: u16 = 25000;
    pub const MSPROFTX: u16 = 20500;
    pub const ACL: u16 = 20000;
    pub const MODEL: u16 = 15000;
    pub const NODE: u16 = 10000;
    pub const AICPU: u16 = 6000;
    pub const COMMUNICATION: u16 = 5500;
    pub const RUNTIME: u16 = 5000;
}

records!(40, HOST_MAGIC => ApiEvent);
records!(64, HOST_MAGIC => TaskTrack, TaskTrackV2, NodeBasicInfo, HcclOp, LegacyHcclOp, DpuTrack);
records!(64, HOST_MAGIC => ExpandStreamSpec, CaptureStreamInfo, CaptureStreamInfoV2);
records!(36, HOST_MAGIC => TensorInfoHead);
records!(44, None => Tensor);
records!(256, HOST_MAGIC => TensorInfo, ContextIdInfo, HcclInfo, DpuHcclInfo, StaticOpMem, Mc2CommInfo);
records!(256, HOST_MAGIC => TaskMemoryInfo, CaptureOpInfo, Msproftx);

/// The first 24 bytes of compact and additional records.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
#[brw(magic = 0x5A5Au16)]
pub struct Header {
    pub level: u16,
    pub kind: u32,
    pub thread: u32,
    /// Unreliable, except in records of variable size.
    pub data_len: u32,
    pub timestamp: u64,
}

impl Header {
    pub const SIZE: usize = 24;
}

/// `api_event.data`: a whole call, or one of the two events around one.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
#[brw(magic = 0x5A5Au16)]
pub struct ApiEvent {
    pub level: u16,
    pub kind: u32,
    pub thread: u32,
    /// Events only.
    pub request_id: u32,
    /// An event's only time.
    pub begin: u64,
    /// [`ApiEvent::EVENT`] marks an event.
    pub end: u64,
    /// A key; at model level the model id.
    pub item_id: u64,
}

impl ApiEvent {
    pub const EVENT: u64 = u64::MAX;
}

/// A device id in bits 0-11 and the kind of device in bits 12-15.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct DeviceField(pub u16);

impl DeviceField {
    pub fn dpu(id: u16) -> Self {
        DeviceField(1 << 12 | id)
    }

    pub fn id(self) -> u16 {
        self.0 & 0xFFF
    }

    pub fn is_dpu(self) -> bool {
        self.0 >> 12 == 1
    }
}

/// `compact.task_track`: the runtime sent a task to a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct TaskTrack {
    pub header: Header,
    pub device: DeviceField,
    pub stream: u16,
    pub task: u16,
    /// The flip number in a flip, and the high half of the task id on chips with 32-bit ids.
    pub batch: u16,
    /// A runtime-level type of the type dictionary.
    pub task_type: u64,
    /// A key; 0 in old data.
    pub kernel_name: u64,
    pub blocks: u16,
    /// In bits 0-2.
    #[brw(pad_before = 2)]
    pub mix_ratio: u8,
}

/// `compact.task_track_v2`: a [`TaskTrack`] with 32-bit ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct TaskTrackV2 {
    pub header: Header,
    pub device: DeviceField,
    #[brw(pad_before = 2)]
    pub stream: u32,
    pub task: u32,
    pub task_type: u32,
    pub kernel_name: u64,
}

/// `compact.node_basic_info`: what an operator is.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct NodeBasicInfo {
    pub header: Header,
    /// A key.
    pub op_name: u64,
    pub task_type: u32,
    /// A key.
    pub op_type: u64,
    /// The block count in the low half; in the high half, the other core type's blocks per block.
    pub blocks: u32,
    /// Non-zero: HF32 may be used.
    pub op_flag: u32,
}

/// `compact.hccl_op_info`: one collective call.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct HcclOp {
    pub header: Header,
    /// [`HcclOp::RELAY`] and [`HcclOp::RETRY`].
    pub flags: u8,
    pub data_type: u8,
    /// A key.
    pub algorithm: u64,
    pub count: u64,
    /// A key.
    pub group: u64,
}

impl HcclOp {
    pub const RELAY: u8 = 1;
    pub const RETRY: u8 = 2;
}

/// `compact.hccl_op_info` as older collectors wrote it.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct LegacyHcclOp {
    pub header: Header,
    pub flags: u8,
    pub data_type: u8,
    /// Up to four phases of 4 bits, the first one lowest.
    pub algorithm: u16,
    pub count: u64,
    pub group: u64,
}

/// `compact.dpu_track`: a kernel on a DPU, which ends at the header's time.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct DpuTrack {
    pub header: Header,
    pub device: DeviceField,
    pub stream: u16,
    pub task: u32,
    pub task_type: u32,
    #[brw(pad_before = 4)]
    pub start: u64,
}

/// `compact.expand_stream_spec`: status 1 means that device logs use expanded stream ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct ExpandStreamSpec {
    pub header: Header,
    pub status: u8,
}

/// `compact.capture_stream_info`: a stream of a captured graph starts (status 0), or the graph is destroyed (1).
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct CaptureStreamInfo {
    pub header: Header,
    pub status: u16,
    pub model_stream: u16,
    pub original_stream: u16,
    pub model_id: u16,
    pub device: u16,
}

/// `compact.capture_stream_info_v2`: a [`CaptureStreamInfo`] with 32-bit ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct CaptureStreamInfoV2 {
    pub header: Header,
    pub device: u16,
    pub status: u8,
    #[brw(pad_before = 1)]
    pub model_stream: u32,
    pub original_stream: u32,
    pub model_id: u32,
}

/// One input or output of an operator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, BinRead, BinWrite)]
pub struct Tensor {
    /// 0 input, 1 output.
    pub kind: u32,
    pub format: u32,
    pub dtype: u32,
    /// Padded with zeros.
    pub dims: [i32; 8],
}

/// `additional.tensor_info`. More tensors continue in records with the same thread, time and name.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct TensorInfo {
    pub head: TensorInfoHead,
    pub tensors: [Tensor; 5],
}

/// What precedes the tensors of a [`TensorInfo`].
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct TensorInfoHead {
    pub header: Header,
    /// A key.
    pub op_name: u64,
    pub count: u32,
}

/// `additional.context_id_info`: a list of FFTS+ contexts at node level, an inclusive range at communication level.
#[derive(Clone, Copy, Debug, PartialEq, BinRead, BinWrite)]
pub struct ContextIdInfo {
    pub header: Header,
    /// A key.
    pub op_name: u64,
    pub count: u32,
    pub ids: [u32; 55],
}

/// `additional.hccl_info`: one task of a collective.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct HcclInfo {
    pub header: Header,
    /// A key: the task's name.
    pub item_id: u64,
    /// A key.
    pub ccl_tag: u64,
    /// A key.
    pub group: u64,
    pub local_rank: u32,
    pub remote_rank: u32,
    pub rank_size: u32,
    pub work_flow_mode: u32,
    pub plane: u32,
    pub context: u32,
    pub notify_id: u64,
    pub stage: u32,
    pub role: u32,
    pub estimated_us: f64,
    pub src_addr: u64,
    pub dst_addr: u64,
    pub size: u64,
    pub op_type: u32,
    pub data_type: u32,
    pub link: u32,
    pub transport: u32,
    pub rdma_type: u32,
}

/// `additional.dpu_hccl_info`: a communication task on a DPU, which ends at the header's time.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct DpuHcclInfo {
    pub header: Header,
    /// A key: the task's name.
    pub item_id: u64,
    /// A key.
    pub ccl_tag: u64,
    /// A key.
    pub group: u64,
    pub local_rank: u32,
    pub remote_rank: u32,
    pub rank_size: u32,
    pub stage: u32,
    pub notify_id: u64,
    pub start: u64,
    pub estimated_us: f64,
    pub src_addr: u64,
    pub dst_addr: u64,
    pub size: u64,
    pub task: u32,
    pub aicpu_task: u32,
    pub stream: u16,
    pub plane: u16,
    pub npu_device: u16,
    pub dpu_device: DeviceField,
    pub op_type: u8,
    pub data_type: u8,
    pub link: u8,
    pub transport: u8,
    pub rdma_type: u8,
    pub role: u8,
    pub work_flow_mode: u8,
}

/// `additional.static_op_mem`: a memory block of a static graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct StaticOpMem {
    pub header: Header,
    pub size: i64,
    /// A key; 0 marks the graph's total.
    pub op_name: u64,
    pub life_start: u64,
    pub life_end: u64,
    pub total_allocated: u64,
    /// A key: the subgraph's root node, or 0.
    pub dyn_op_name: u64,
    pub graph_id: u32,
}

/// `additional.mc2_comm_info`: the streams of a group whose collectives the AI CPU drives.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct Mc2CommInfo {
    pub header: Header,
    /// A key.
    pub group: u64,
    pub rank_size: u32,
    pub rank_id: u32,
    pub user_rank_id: u32,
    pub kernel_stream: u32,
    pub count: u32,
    pub streams: [u32; 8],
}

/// `additional.task_memory_info`: an allocation (positive size) or release by the graph engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct TaskMemoryInfo {
    pub header: Header,
    pub address: u64,
    pub size: i64,
    /// A key.
    pub op_name: u64,
    pub total_allocated: u64,
    pub total_reserved: u64,
    pub device: u32,
    pub device_type: u32,
}

/// `capture_op_info`: an operator of a captured graph. `count` [`Tensor`]s follow at [`CaptureOpInfo::TENSORS_AT`].
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct CaptureOpInfo {
    pub header: Header,
    pub model_id: u32,
    pub device: u32,
    pub stream: u32,
    pub task: u32,
    pub task_type: u32,
    /// As in [`NodeBasicInfo`].
    pub blocks: u32,
    /// A key.
    pub op_name: u64,
    /// A key.
    pub op_type: u64,
    /// A key.
    pub attributes: u64,
    #[brw(pad_before = 8)]
    pub op_flag: u32,
    pub count: u32,
}

impl CaptureOpInfo {
    pub const TENSORS_AT: usize = 88;
}

/// `additional.msproftx`: a user's mark or range, or one segment of its message.
#[derive(Clone, Copy, Debug, PartialEq, BinRead, BinWrite)]
pub struct Msproftx {
    pub header: Header,
    /// 0 plain, 1 extended.
    pub info_type: u16,
    pub segment: u16,
    #[brw(pad_before = 8)]
    pub pid: u32,
    pub thread: u32,
    pub category: u32,
    /// 0 marker, 1 push and pop, 2 start and end, 3 marker with a device time.
    pub event_type: u32,
    pub payload_type: i32,
    pub payload: u64,
    pub start: u64,
    pub end: u64,
    pub mark_id: u64,
    /// A key.
    pub domain: u64,
    pub message_type: i32,
    /// Ends at a NUL.
    pub message: [u8; 156],
}
