//! What is said about damage and gaps in a raw capture.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::files::File;
use crate::import::Log;
use crate::model::{Notice, Text};
use crate::text;

/// Records lost while reading, by file.
#[derive(Default)]
pub struct Damage<'a> {
    bad: BTreeMap<&'a str, (&'a File, u64)>,
    cut: BTreeMap<&'a str, (&'a File, u64)>,
}

impl<'a> Damage<'a> {
    pub fn bad(&mut self, file: &'a File, records: u64) {
        if records > 0 {
            self.bad.entry(&file.path).or_insert((file, 0)).1 += records;
        }
    }

    pub fn cut(&mut self, file: &'a File) {
        self.cut.entry(&file.path).or_insert((file, 0)).1 += 1;
    }

    pub fn report(self, log: &mut Log) {
        for (file, count) in self.cut.into_values() {
            let message = text!(
                "Records cut short and left out: {count}. The run was killed or the file was not copied whole.",
                "{count} 条记录不完整，已跳过。进程可能被强制终止，或文件未完整拷贝。"
            );
            log.damaged(file, Notice::new("truncated-file", message).counted(count));
        }
        for (file, count) in self.bad.into_values() {
            let message = text!("Damaged records left out: {count}.", "{count} 条记录已损坏，已跳过。");
            log.damaged(file, Notice::new("bad-record", message).counted(count));
        }
    }
}

pub fn unreadable(error: &dyn Display) -> Notice {
    Notice::new("unreadable-file", text!("The file could not be read: {error}.", "无法读取文件：{error}。"))
}

pub fn missing_slices(count: u64, are_the_first: bool) -> Notice {
    let message = if are_the_first {
        text!(
            "Earlier slices are gone: {count}. The collector deletes the oldest ones when it reaches its storage limit.",
            "缺少最早的 {count} 个分片。达到存储上限时，采集工具会删除最早的分片。"
        )
    } else {
        text!("Slices missing before this one: {count}.", "此分片之前缺少 {count} 个分片。")
    };
    Notice::new("missing-slices", message).counted(count)
}

/// Something wrong that shows only once records are put together.
#[derive(Clone, Copy)]
pub enum Anomaly {
    UntimedCall,
    UnpairedEvent,
    UnpairedTask,
    ImpossibleTime,
    LostRecords,
    UnnamedKernel,
    CounterOverflow,
    MissingDictionary,
    MissingClock,
    Unfinished,
}

impl Anomaly {
    /// Adds a notice unless `count` is 0.
    pub fn report(self, count: u64, file: Option<&File>, log: &mut Log) {
        if count > 0 {
            let (kind, message) = self.describe(count);
            log.notices
                .push(Notice { file: file.map(|file| file.path.clone()), ..Notice::new(kind, message).counted(count) });
        }
    }

    fn describe(self, count: u64) -> (&'static str, Text) {
        match self {
            Anomaly::UntimedCall => (
                "untimed-call",
                text!(
                    "Host calls left out for want of a valid start or end: {count}. The call that starts profiling is often one.",
                    "{count} 个 Host 调用没有有效的起止时间，已跳过。启动采集的那次调用常常如此。"
                ),
            ),
            Anomaly::UnpairedEvent => (
                "unpaired-event",
                text!("Host events with only a start or an end: {count}.", "{count} 个 Host 事件只有开始或只有结束。"),
            ),
            Anomaly::UnpairedTask => (
                "unpaired-task",
                text!(
                    "Device tasks left out because only their start or their end was logged: {count}.",
                    "{count} 个 Device 任务只记录了开始或结束，已跳过。"
                ),
            ),
            Anomaly::ImpossibleTime => (
                "bad-record",
                text!(
                    "Tasks or marks left out for an impossible time: {count}.",
                    "{count} 个任务或打点的时间不可能成立，已跳过。"
                ),
            ),
            Anomaly::LostRecords => (
                "lost-records",
                text!(
                    "Gaps in the numbering of the device's task log: {count}. Some tasks are missing.",
                    "Device 任务日志的序号有 {count} 处中断，部分任务缺失。"
                ),
            ),
            Anomaly::UnnamedKernel => (
                "unmatched-task",
                text!(
                    "Core tasks whose launch is not in the host's records: {count}. They count as kernels without a name.",
                    "{count} 个计算任务在 Host 记录中没有对应的下发。它们按没有名称的算子计入。"
                ),
            ),
            Anomaly::CounterOverflow => (
                "counter-overflow",
                text!(
                    "Counter records that overflowed: {count}. Their values are shown and may be too low.",
                    "{count} 条计数器记录发生溢出。数值照常显示，但可能偏小。"
                ),
            ),
            Anomaly::MissingDictionary => (
                "missing-dictionary",
                text!(
                    "Names shown as numbers because the dictionary (hash_dic or type_info_dic) is missing: {count}.",
                    "缺少字典文件（hash_dic 或 type_info_dic），{count} 个名称以数字显示。"
                ),
            ),
            Anomaly::MissingClock => (
                "missing-metadata",
                text!(
                    "The clock is not fully described (info.json, start_info and the start logs), so times may be shifted or wrongly scaled. Open the whole PROF folder.",
                    "缺少时钟信息（info.json、start_info 及 start 日志），时间可能有偏移或比例不准。请打开完整的 PROF 目录。"
                ),
            ),
            Anomaly::Unfinished => (
                "unfinished-capture",
                text!(
                    "The capture has no end_info: it did not stop cleanly, and its last records may be missing.",
                    "缺少 end_info：采集未正常结束，末尾的记录可能缺失。"
                ),
            ),
        }
    }
}
