//! Periodic readings in `device_<N>/data`.

use binrw::{BinRead, BinWrite};

use super::records;

records!(32, None => NpuMem);
records!(24, None => NpuModuleMem);
records!(888, None => LpmInfo);

/// `npu_mem.data` and `npu_mem.app`: memory in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct NpuMem {
    /// The sample time in µs, in captures of version 1.0.
    pub short_time: u32,
    /// 0 the process, 1 the device.
    pub event: u32,
    /// The sample time in µs, in captures of version 2.0.
    pub time: u64,
    pub ddr: u64,
    pub hbm: u64,
}

/// `npu_module_mem.data`: memory reserved by one CANN module.
#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct NpuModuleMem {
    pub module: u32,
    /// Host ticks.
    #[brw(pad_before = 4)]
    pub timestamp: u64,
    pub reserved: u64,
}

/// `lpmFreqConv.data` and `lpmInfoConv.data`: changes of the clock or of a voltage.
#[derive(Clone, Copy, Debug, PartialEq, BinRead, BinWrite)]
pub struct LpmInfo {
    pub count: u32,
    /// 0 the AI Core clock in MHz, 1 and 2 voltages.
    pub kind: u32,
    pub entries: [LpmEntry; 55],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, BinRead, BinWrite)]
pub struct LpmEntry {
    pub cycles: u64,
    #[brw(pad_after = 4)]
    pub value: u32,
}
