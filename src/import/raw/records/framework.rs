//! Records of `FRAMEWORK/torch.*`. Most files are runs of tag, length and value; these are the values' fixed parts.

use binrw::{BinRead, BinWrite};

use super::records;

records!(6, None => TlvHead);
records!(56, None => OpRange);
records!(40, None => OpMark, MemoryUsage);
records!(24, None => GcRecord, PythonModuleCall);
records!(33, None => PythonEvent);
records!(25, None => PythonFuncCall);

/// What precedes a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct TlvHead {
    pub tag: u16,
    pub len: u32,
}

/// `torch.op_range`: a finished operator. One or two flag bytes and the inner fields follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct OpRange {
    pub start: i64,
    pub end: i64,
    pub sequence_number: i64,
    pub pid: u64,
    pub start_thread: u64,
    pub end_thread: u64,
    pub forward_thread: u64,
}

/// `torch.op_mark`: an operator enters or leaves the launch queue. Its name follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct OpMark {
    pub time: i64,
    /// 0 enqueue start, 1 enqueue end, 2 dequeue start, 3 dequeue end.
    pub category: u64,
    pub correlation_id: u64,
    pub thread: u64,
    pub pid: u64,
}

/// `torch.memory_usage`: the part that all versions share. The value's length tells the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct MemoryUsage {
    pub ptr: i64,
    pub time: i64,
    pub size: i64,
    pub total_allocated: i64,
    pub total_reserved: i64,
}

/// `torch.gc_record`: a pause of the garbage collector.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct GcRecord {
    pub pid: u64,
    pub start: u64,
    pub end: u64,
}

/// `torch.python_tracer_func`: a call (even `event`) or a return.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct PythonEvent {
    pub time: u64,
    pub thread: u64,
    pub pid: u64,
    /// A key of `torch.python_tracer_hash`.
    pub key: u64,
    pub event: u8,
}

/// `torch.python_func_call`: an older [`PythonEvent`]. Its name follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct PythonFuncCall {
    pub time: u64,
    pub thread: u64,
    pub pid: u64,
    pub event: u8,
}

/// `torch.python_module_call`: a [`PythonFuncCall`] was a module's. Its instance and class follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct PythonModuleCall {
    pub event_index: u64,
    pub thread: u64,
    pub pid: u64,
}
