//! Task logs and counters in `device_<N>/data`. Times are device cycles.

use binrw::{BinRead, BinWrite};

use super::records;

pub const DEVICE_MAGIC: Option<(usize, u16)> = Some((2, 0x6BD3));

records!(64, DEVICE_MAGIC => StarsLog, HwtsLog);
records!(32, DEVICE_MAGIC => StarsLogV6);
records!(128, DEVICE_MAGIC => FftsPmu, FftsPmuV6);
records!(128, None => AiCorePmu);
// The record's own size stands in for a magic.
records!(40, Some((2, 40)) => TsHead, TsStep, TsStepV6, TsTaskState, TsFlip, TsBlocks);

/// What a STARS record is.
pub mod func {
    pub const TASK_START: u8 = 0;
    pub const TASK_END: u8 = 1;
    pub const CONTEXT_START: u8 = 34;
    pub const CONTEXT_END: u8 = 35;
    pub const TASK_PMU: u8 = 40;
    pub const BLOCK_PMU: u8 = 41;
    pub const TASK_PMU_V6: u8 = 42;
}

/// The first 8 bytes of STARS records.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct StarsHead {
    /// Bits 0-5 the [`func`], 6-9 a counter modulo 16, 10-15 the SQE type.
    pub bits: u16,
    /// Scrambled with `task`; the low half of the task id on chips with 32-bit ids.
    #[brw(magic = 0x6BD3u16)]
    pub stream: u16,
    pub task: u16,
}

impl StarsHead {
    /// `sequence` is the record's number in its file.
    pub fn new(func: u8, sequence: usize, sqe_type: u8, stream: u16, task: u16) -> Self {
        StarsHead { bits: u16::from(func) | (sequence as u16 & 0xF) << 6 | u16::from(sqe_type) << 10, stream, task }
    }

    pub fn func(self) -> u8 {
        (self.bits & 0x3F) as u8
    }

    pub fn counter(self) -> u8 {
        (self.bits >> 6 & 0xF) as u8
    }

    pub fn sqe_type(self) -> u8 {
        (self.bits >> 10) as u8
    }
}

/// `stars_soc.data`: a task or one of its FFTS+ contexts starts or ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct StarsLog {
    pub head: StarsHead,
    pub cycles: u64,
    pub subtask_type: u8,
    /// The context; in a task's record, the accelerator and queue.
    #[brw(pad_before = 1)]
    pub subtask_id: u16,
    /// The FFTS type in bits 13-15.
    pub ffts_bits: u16,
    pub thread: u16,
}

/// `stars_soc.data` on platforms 15 and 16.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct StarsLogV6(pub StarsLog);

/// `ffts_profile.data`: the counters of a task, or of one block.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct FftsPmu {
    pub head: StarsHead,
    /// Bits 0-7 the subtask type, bit 10 overflow.
    #[brw(pad_before = 8)]
    pub subtask_bits: u16,
    pub subtask_id: u16,
    /// Bits 13-15 the FFTS type. For a block, bit 0 is set on a vector core and bits 1-7 are the core.
    pub ffts_bits: u16,
    #[brw(pad_before = 6)]
    pub sub_block: u16,
    pub block: u16,
    pub total_cycles: u64,
    #[brw(pad_before = 8)]
    pub counters: [u64; 8],
    pub start: u64,
    pub end: u64,
}

/// `ffts_profile.data` on platforms 15 and 16.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct FftsPmuV6 {
    pub head: StarsHead,
    pub total_cycles: u64,
    /// Bit 0 master, bit 1 mix, bit 2 overflow.
    #[brw(pad_before = 1)]
    pub flags: u8,
    /// Bit 0 is set on a vector core.
    #[brw(pad_before = 2)]
    pub core_type: u8,
    pub core: u8,
    #[brw(pad_before = 2)]
    pub sub_block: u16,
    pub block: u16,
    #[brw(pad_before = 4)]
    pub counters: [u64; 10],
    pub start: u64,
    pub end: u64,
}

/// `hwts.data`: a task starts or ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct HwtsLog {
    /// Bits 0-2 are 0 for a start and 1 for an end; bits 4-7 count modulo 16.
    pub bits: u8,
    pub task_type: u8,
    #[brw(magic = 0x6BD3u16)]
    pub reserved: u16,
    pub task: u16,
    pub cycles: u64,
    /// In the low 11 bits.
    pub stream: u32,
}

/// `aicore.data` and `aiVectorCore.data`: the counters of a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct AiCorePmu {
    /// Bits 4-7 count modulo 16.
    pub bits: u8,
    #[brw(pad_before = 5)]
    pub task: u16,
    #[brw(pad_before = 8)]
    pub total_cycles: u64,
    #[brw(pad_before = 8)]
    pub counters: [u64; 8],
    /// In the low 11 bits.
    pub stream: u32,
}

/// What a `ts_track.data` record is.
pub mod ts_tag {
    pub const STEP: u8 = 10;
    pub const TASK_STATE: u8 = 12;
    pub const FLIP: u8 = 14;
    pub const BLOCKS: u8 = 15;
}

/// The first 16 bytes of every `ts_track.data` record.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct TsHead {
    pub mode: u8,
    /// A [`ts_tag`].
    pub tag: u8,
    #[brw(magic = 40u16)]
    pub reserved: u32,
    pub cycles: u64,
}

/// What a step-trace mark means.
pub mod step_tag {
    pub const MODEL_START: u16 = 0;
    pub const MODEL_END: u16 = 1;
    pub const ITERATION_END: u16 = 4;
    pub const USER_MARK: u16 = 11;
    pub const USER_RANGE: u16 = 12;
    /// Even tags open a communication operator and odd ones close it.
    pub const COMMUNICATION: std::ops::Range<u16> = 10000..20000;
    pub const STEP_START: u16 = 60000;
    pub const STEP_END: u16 = 60001;
}

/// A step-trace mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct TsStep {
    pub head: TsHead,
    pub index_id: u64,
    pub model_id: u64,
    pub stream: u16,
    pub task: u16,
    /// A [`step_tag`].
    pub tag_id: u16,
}

/// A step-trace mark on platforms 15 and 16.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct TsStepV6 {
    pub head: TsHead,
    pub index_id: u64,
    pub model_id: u64,
    pub tag_id: u16,
    pub stream: u16,
    pub task: u32,
}

/// A task starts (state 1) or finishes (2). Task type 1 is the AI CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct TsTaskState {
    pub head: TsHead,
    pub stream: u16,
    pub task: u16,
    pub task_type: u16,
    pub state: u8,
}

/// A stream's task ids wrapped around, or the stream was destroyed (number 65535).
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct TsFlip {
    pub head: TsHead,
    pub stream: u16,
    pub number: u16,
    #[brw(pad_before = 2)]
    pub task: u16,
}

/// A task's block count, where the device decided it.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct TsBlocks {
    pub head: TsHead,
    pub stream: u16,
    pub task: u16,
    pub blocks: u32,
}
