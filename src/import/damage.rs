//! The notices for what can be wrong with a file, in one wording for all formats.

use std::fmt::Display;

use super::bounds::{MAX_DEVICES, MAX_RANKS};
use crate::files::File;
use crate::model::{Notice, Text, format_bytes};
use crate::text;

pub const EMPTY: &str = "empty-file";

pub fn empty(file: &File) -> Notice {
    let name = file.name();
    Notice::new(EMPTY, text!("{name} is empty (0 bytes).", "{name} 是空文件（0 字节）。"))
}

pub fn without_rows(file: &File) -> Notice {
    let name = file.name();
    Notice::new("empty-table", text!("{name} has no rows that can be used.", "{name} 中没有可用的数据行。"))
}

pub fn unreadable(file: &File, cause: impl Display) -> Notice {
    let name = file.name();
    Notice::new("unreadable-file", text!("{name} could not be read: {cause}.", "无法读取 {name}：{cause}。"))
}

/// The file is not what its name says.
pub fn wrong_content(file: &File, why: Text) -> Notice {
    let name = file.name();
    Notice::new("unreadable-file", text!("{name} could not be read: {why}", "无法读取 {name}：{why}", why = why))
}

pub fn too_large(file: &File, limit: u64) -> Notice {
    let (name, limit) = (file.name(), format_bytes(limit as f64));
    let message = text!(
        "{name} is larger than {limit}, the limit for a file of its kind.",
        "{name} 超过了此类文件 {limit} 的大小上限。"
    );
    Notice::new("over-limit", message)
}

pub fn too_many_ranks() -> Notice {
    let message = text!(
        "There are more than {MAX_RANKS} ranks, which is the limit. Open a part of them.",
        "Rank 数超过了 {MAX_RANKS} 的上限，请只打开其中一部分。"
    );
    Notice::new("over-limit", message)
}

pub fn too_many_devices() -> Notice {
    let message = text!(
        "The capture names more than {MAX_DEVICES} devices, which is the limit for one process.",
        "这份采集数据涉及的 Device 超过了单个进程 {MAX_DEVICES} 个的上限。"
    );
    Notice::new("over-limit", message)
}

pub fn truncated(file: &File, offset: u64) -> Notice {
    let name = file.name();
    let message = text!(
        "{name} is cut off at byte {offset}; only the complete entries before that can be used. Copy or export it again.",
        "{name} 在第 {offset} 字节处被截断，只有此前的完整条目可用。请重新拷贝或导出。"
    );
    Notice::new("truncated-file", message)
}

pub fn impossible_counters(count: u64) -> Notice {
    let message = text!(
        "Kernels that report more cycles than their cores could run: {count}. Their counters are left out.",
        "{count} 个算子上报的 cycle 数超出硬件上限，已忽略其计数器。"
    );
    Notice::new("bad-record", message).counted(count)
}

/// The first few of `names`, to quote.
pub fn some_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MAX_NAMES: usize = 5;
    let mut names = names.into_iter();
    let first: Vec<String> = names.by_ref().take(MAX_NAMES).map(|name| excerpt(name.as_ref())).collect();
    first.join(", ") + if names.next().is_some() { ", …" } else { "" }
}

/// Counts the entries of a file that were set aside, and remembers the first.
#[derive(Default)]
pub struct SetAside {
    count: u64,
    first: Option<Text>,
}

impl SetAside {
    /// `describe` says where the entry is and what is wrong with it.
    pub fn add(&mut self, describe: impl FnOnce() -> Text) {
        self.count += 1;
        self.first.get_or_insert_with(describe);
    }

    pub fn notice(self, file: &File) -> Option<Notice> {
        let (name, count) = (file.name(), self.count);
        let entries = if count == 1 { "entry was" } else { "entries were" };
        let message = text!(
            "{name}: {count} {entries} set aside. The first: {first}.",
            "{name}：{count} 个条目未被采用。第一个：{first}。",
            first = self.first?
        );
        Some(Notice::new("bad-record", message).counted(count))
    }
}

/// The start of a value, short enough to quote.
pub fn excerpt(value: &str) -> String {
    const MAX_LETTERS: usize = 40;
    value.chars().take(MAX_LETTERS).collect()
}
