//! The metric groups: which columns each has, and which hardware events make them.

use Formula::{Bandwidth, Busy, Count, Quotient, Ratio, VectorOps, Weighted};
use Unit::{Both, Cube, Vector};
use itertools::Itertools;

use crate::import::raw::chip::Platform;

type Events = &'static [u16];

#[derive(Clone, Copy)]
enum Formula {
    /// The events' share of all cycles.
    Ratio(Events),
    /// Two columns, a pipe's `_time(us)` and its `_ratio`.
    Busy(Events),
    /// Each event moves this many bits.
    Bandwidth(Events, f64),
    Quotient(u16, u16),
    Count(u16),
    Weighted(&'static [(u16, f64)]),
    /// Weighted by the chip's vector widths.
    VectorOps,
}

/// The core that has a metric, on chips whose cube and vector cores are separate.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Cube,
    Vector,
    Both,
}

/// Where a name repeats, the first formula whose events were collected applies.
type Group = &'static [(&'static str, Unit, Formula)];

const PIPES: Group = &[
    ("vec", Vector, Busy(&[0x8])),
    ("mac", Cube, Busy(&[0xa])),
    ("mac", Cube, Busy(&[0x416, 0x417])),
    ("mac", Cube, Busy(&[0x49, 0x4a])),
    ("scalar", Both, Busy(&[0x9])),
    ("mte1", Cube, Busy(&[0xb])),
    ("mte1", Cube, Busy(&[0x302])),
    ("mte2", Both, Busy(&[0xc])),
    ("mte3", Both, Busy(&[0xd])),
    ("fixpipe", Cube, Busy(&[0x303])),
    ("icache_miss_rate", Both, Quotient(0x55, 0x54)),
];
const PIPE_EXECUTION: Group = &[
    ("vec_exe", Vector, Busy(&[0x12c])),
    ("mac_exe", Cube, Busy(&[0x49, 0x4a])),
    ("scalar_exe", Both, Busy(&[0x9])),
    ("mte1_exe", Cube, Busy(&[0x302])),
    ("mte2_exe", Both, Busy(&[0xc])),
    ("mte3_exe", Both, Busy(&[0xd])),
    ("fixpipe_exe", Cube, Busy(&[0x303])),
];
const ARITHMETIC: Group = &[
    ("mac_fp16_ratio", Cube, Ratio(&[0x49])),
    ("mac_int8_ratio", Cube, Ratio(&[0x4a])),
    ("vec_fp32_ratio", Vector, Ratio(&[0x4b])),
    ("vec_fp16_ratio", Vector, Ratio(&[0x4c, 0x4d])),
    ("vec_int32_ratio", Vector, Ratio(&[0x4e])),
    ("vec_misc_ratio", Vector, Ratio(&[0x4f])),
    ("cube_fops", Cube, Weighted(&[(0x49, 8192.0), (0x4a, 16384.0)])),
    ("vector_fops", Vector, VectorOps),
];
const MEMORY: Group = &[
    ("ub_read_bw(GB/s)", Vector, Bandwidth(&[0x15], 1024.0)),
    ("ub_write_bw(GB/s)", Vector, Bandwidth(&[0x16], 1024.0)),
    ("l1_read_bw(GB/s)", Cube, Bandwidth(&[0x31], 4096.0)),
    ("l1_write_bw(GB/s)", Cube, Bandwidth(&[0x32], 1024.0)),
    ("main_mem_read_bw(GB/s)", Both, Bandwidth(&[0x12], 64.0)),
    ("main_mem_write_bw(GB/s)", Both, Bandwidth(&[0x13], 64.0)),
    ("l2_read_bw(GB/s)", Both, Bandwidth(&[0xf], 2048.0)),
    ("l2_write_bw(GB/s)", Both, Bandwidth(&[0x10], 2048.0)),
];
const MEMORY_L0: Group = &[
    ("l0a_read_bw(GB/s)", Cube, Bandwidth(&[0x1b], 4096.0)),
    ("l0a_write_bw(GB/s)", Cube, Bandwidth(&[0x1c], 4096.0)),
    ("l0b_read_bw(GB/s)", Cube, Bandwidth(&[0x21], 4096.0)),
    ("l0b_write_bw(GB/s)", Cube, Bandwidth(&[0x22], 2048.0)),
    ("l0c_read_bw(GB/s)", Vector, Bandwidth(&[0x27], 2048.0)),
    ("l0c_write_bw(GB/s)", Vector, Bandwidth(&[0x29], 2048.0)),
    ("l0c_read_bw_cube(GB/s)", Cube, Bandwidth(&[0x28], 8192.0)),
    ("l0c_write_bw_cube(GB/s)", Cube, Bandwidth(&[0x2a], 8192.0)),
];
const MEMORY_UB: Group = &[
    ("ub_read_bw_mte(GB/s)", Vector, Bandwidth(&[0x3d], 128.0)),
    ("ub_read_bw_mte(GB/s)", Vector, Bandwidth(&[0x1a5], 128.0)),
    ("ub_write_bw_mte(GB/s)", Vector, Bandwidth(&[0x3e], 128.0)),
    ("ub_write_bw_mte(GB/s)", Vector, Bandwidth(&[0x1a6], 128.0)),
    ("ub_read_bw_vector(GB/s)", Vector, Bandwidth(&[0x43], 256.0)),
    ("ub_read_bw_vector(GB/s)", Vector, Bandwidth(&[0x17f, 0x180], 256.0)),
    ("ub_write_bw_vector(GB/s)", Vector, Bandwidth(&[0x44], 256.0)),
    ("ub_write_bw_vector(GB/s)", Vector, Bandwidth(&[0x191], 256.0)),
    ("ub_read_bw_scalar(GB/s)", Both, Bandwidth(&[0x37], 128.0)),
    ("ub_write_bw_scalar(GB/s)", Both, Bandwidth(&[0x38], 128.0)),
];
const MEMORY_ACCESS: Group = &[
    ("read_main_memory_datas(KB)", Both, Weighted(&[(0x50d, 0.125), (0x50e, 0.125)])),
    ("write_main_memory_datas(KB)", Both, Weighted(&[(0x50c, 0.125)])),
    ("GM_to_L1_datas(KB)", Cube, Weighted(&[(0x32, 0.25), (0x206, -0.25)])),
    ("L0C_to_L1_datas(KB)", Cube, Weighted(&[(0x206, 0.125)])),
    ("L0C_to_GM_datas(KB)", Cube, Weighted(&[(0x20c, 0.125), (0x206, -0.125)])),
    ("GM_to_UB_datas(KB)", Vector, Weighted(&[(0x3e, 0.125)])),
    ("UB_to_GM_datas(KB)", Vector, Weighted(&[(0x3d, 0.125)])),
];
const CONFLICTS: Group = &[
    ("vec_bankgroup_cflt_ratio", Vector, Ratio(&[0x64])),
    ("vec_bank_cflt_ratio", Vector, Ratio(&[0x65])),
    ("vec_resc_cflt_ratio", Vector, Ratio(&[0x66])),
];
const L2_CACHE: Group = &[
    ("write_cache_hit", Both, Count(0x500)),
    ("write_cache_miss_allocate", Both, Count(0x502)),
    ("r0_read_cache_hit", Both, Count(0x504)),
    ("r0_read_cache_miss_allocate", Both, Count(0x506)),
    ("r1_read_cache_hit", Both, Count(0x508)),
    ("r1_read_cache_miss_allocate", Both, Count(0x50a)),
];

const WIDE_PIPES: Group = &[
    ("vec", Vector, Busy(&[0x501])),
    ("mac", Cube, Busy(&[0x301])),
    ("scalar", Both, Busy(&[0x1])),
    ("mte1", Cube, Busy(&[0x701])),
    ("mte2", Both, Busy(&[0x202])),
    ("mte3", Both, Busy(&[0x203])),
    ("fixpipe", Cube, Busy(&[0x714])),
    ("icache_miss_rate", Both, Quotient(0x35, 0x34)),
];
const WIDE_ARITHMETIC: Group = &[
    ("mac_fp16_ratio", Cube, Ratio(&[0x323])),
    ("mac_int8_ratio", Cube, Ratio(&[0x324])),
    ("cube_fops", Cube, Weighted(&[(0x323, 8192.0), (0x324, 16384.0)])),
];
const WIDE_MEMORY: Group = &[
    ("ub_read_bw(GB/s)", Vector, Bandwidth(&[0x56f], 1024.0)),
    ("ub_write_bw(GB/s)", Vector, Bandwidth(&[0x570], 1024.0)),
    ("l1_read_bw(GB/s)", Cube, Bandwidth(&[0x707], 4096.0)),
    ("l1_write_bw(GB/s)", Cube, Bandwidth(&[0x709], 2048.0)),
    ("main_mem_read_bw(GB/s)", Both, Bandwidth(&[0x400], 64.0)),
    ("main_mem_write_bw(GB/s)", Both, Bandwidth(&[0x401], 64.0)),
];
const WIDE_MEMORY_L0: Group = &[
    ("l0a_read_bw(GB/s)", Cube, Bandwidth(&[0x304], 4096.0)),
    ("l0a_write_bw(GB/s)", Cube, Bandwidth(&[0x703], 4096.0)),
    ("l0b_read_bw(GB/s)", Cube, Bandwidth(&[0x306], 2048.0)),
    ("l0b_write_bw(GB/s)", Cube, Bandwidth(&[0x705], 2048.0)),
    ("l0c_read_bw(GB/s)", Both, Bandwidth(&[0x712], 2048.0)),
    ("l0c_read_bw_cube(GB/s)", Cube, Bandwidth(&[0x30a], 2048.0)),
    ("l0c_write_bw_cube(GB/s)", Cube, Bandwidth(&[0x308], 2048.0)),
];
const WIDE_MEMORY_UB: Group = &[
    ("ub_read_bw_mte(GB/s)", Vector, Bandwidth(&[0x204], 128.0)),
    ("ub_write_bw_mte(GB/s)", Vector, Bandwidth(&[0x206], 128.0)),
    ("ub_read_bw_vector(GB/s)", Vector, Bandwidth(&[0x571], 256.0)),
    ("ub_write_bw_vector(GB/s)", Vector, Bandwidth(&[0x572], 256.0)),
    ("ub_read_bw_scalar(GB/s)", Both, Bandwidth(&[0x3], 128.0)),
    ("ub_write_bw_scalar(GB/s)", Both, Bandwidth(&[0x5], 128.0)),
    ("fixp2ub_write_bw(GB/s)", Cube, Bandwidth(&[0x70c], 2048.0)),
];
const WIDE_CONFLICTS: Group = &[
    ("vec_bank_cflt_ratio", Vector, Ratio(&[0x540, 0x556])),
    ("vec_bank_cflt_ratio", Vector, Ratio(&[0x540])),
    ("vec_resc_cflt_ratio", Vector, Quotient(0x528, 0x502)),
];
const WIDE_L2_CACHE: Group = &[
    ("read_local_l2_hit", Both, Count(0x424)),
    ("read_local_l2_miss", Both, Count(0x425)),
    ("read_local_l2_victim", Both, Count(0x426)),
    ("write_local_l2_hit", Both, Count(0x42a)),
    ("write_local_l2_miss", Both, Count(0x42b)),
    ("write_local_l2_victim", Both, Count(0x42c)),
];

fn group(name: &str, platform: Platform) -> Option<Group> {
    let (narrow, wide) = match name {
        "PipeUtilization" | "PipeUtilizationExct" => (PIPES, WIDE_PIPES),
        "PipelineExecuteUtilization" => (PIPE_EXECUTION, WIDE_PIPES),
        "ArithmeticUtilization" => (ARITHMETIC, WIDE_ARITHMETIC),
        "Memory" => (MEMORY, WIDE_MEMORY),
        "MemoryL0" => (MEMORY_L0, WIDE_MEMORY_L0),
        "MemoryUB" => (MEMORY_UB, WIDE_MEMORY_UB),
        "MemoryAccess" if !platform.has_wide_ids() => (MEMORY_ACCESS, MEMORY_ACCESS),
        "ResourceConflictRatio" => (CONFLICTS, WIDE_CONFLICTS),
        "L2Cache" => (L2_CACHE, WIDE_L2_CACHE),
        _ => return None,
    };
    Some(if platform.has_wide_ids() { wide } else { narrow })
}

/// What a weighted sum of counters is then divided by or turned into.
#[derive(Clone, Copy)]
pub enum Scale {
    None,
    PerCycle,
    /// The share of cycles times the core's time.
    Time,
    /// Bits, as GiB per second.
    PerSecond,
    /// Divided by the counter at this position.
    Per(usize),
}

/// One column as it is computed from a record's counters.
pub struct Metric {
    pub name: String,
    /// Counter positions and their weights.
    pub terms: Vec<(usize, f64)>,
    pub scale: Scale,
}

/// The columns of `unit` for a metric group, given the `events` that the counters were set to in their order. A custom
/// or unknown group gives each counter as it is.
pub fn metrics(group_name: &str, events: &[u16], unit: Unit, platform: Platform) -> Vec<Metric> {
    let Some(group) = group(group_name, platform) else {
        let plain = |(position, event)| Metric {
            name: format!("r{event:x}"),
            terms: vec![(position, 1.0)],
            scale: Scale::None,
        };
        return events.iter().enumerate().map(plain).collect();
    };
    let position = |event: u16| events.iter().position(|&collected| collected == event);
    let columns = |&(name, _, formula): &(&str, Unit, Formula)| -> Option<Vec<Metric>> {
        let each = |events: Events, weight: f64| events.iter().map(|&event| (event, weight)).collect::<Vec<_>>();
        let (int32, misc) = platform.vector_widths;
        let (weights, outputs) = match formula {
            Ratio(events) => (each(events, 1.0), vec![("", Scale::PerCycle)]),
            Busy(events) => (each(events, 1.0), vec![("_time(us)", Scale::Time), ("_ratio", Scale::PerCycle)]),
            Bandwidth(events, bits) => (each(events, bits), vec![("", Scale::PerSecond)]),
            Quotient(event, divisor) => (vec![(event, 1.0)], vec![("", Scale::Per(position(divisor)?))]),
            Count(event) => (vec![(event, 1.0)], vec![("", Scale::None)]),
            Weighted(weights) => (weights.to_vec(), vec![("", Scale::None)]),
            VectorOps => {
                (vec![(0x4c, 128.0), (0x4d, 64.0), (0x4b, 64.0), (0x4e, int32), (0x4f, misc)], vec![("", Scale::None)])
            }
        };
        let terms: Vec<(usize, f64)> =
            weights.into_iter().map(|(event, weight)| Some((position(event)?, weight))).collect::<Option<_>>()?;
        let metric = |(suffix, scale)| Metric { name: format!("{name}{suffix}"), terms: terms.clone(), scale };
        Some(outputs.into_iter().map(metric).collect())
    };
    let of_unit = group.iter().filter(|(_, own, _)| unit == Both || *own == Both || *own == unit);
    of_unit.filter_map(columns).flatten().unique_by(|metric| metric.name.clone()).collect()
}
