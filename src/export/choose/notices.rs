//! The import's notices cannot be made again from the data, so each kind says what leaves of its message.

use super::free_text::PrivatePaths;
use crate::model::{Notice, Text};
use crate::text;

/// The kinds whose message holds only npulens's words, numbers, the vendor's terms and the name of its own file.
const PLAIN: &[&str] = &[
    "ambiguous-file",
    "bundles-far-apart",
    "counter-overflow",
    "empty-file",
    "empty-table",
    "failed-run",
    "impossible-value",
    "incomplete-table",
    "lost-records",
    "missing-bundles",
    "missing-dictionary",
    "missing-file",
    "missing-metadata",
    "missing-slices",
    "newer-version",
    "no-device-data",
    "other-clock",
    "other-device",
    "over-limit",
    "packed-apart",
    "rounded-times",
    "truncated-file",
    "unfinished-capture",
    "unknown-event",
    "unknown-table",
    "unknown-task",
    "unmatched-task",
    "unpaired-event",
    "unpaired-task",
    "unsupported-chip",
    "unsupported-file",
    "untimed-call",
];
/// In a `bad-record`, a quotation from the file may follow these.
const QUOTATION: (&str, &str) = (" The first: ", "第一个：");
const UNKNOWN_FILE: &str = "unknown-file";

/// The file that a notice is about.
#[derive(Clone, Copy)]
pub(super) struct SharedFile<'a> {
    pub original: &'a str,
    pub name: &'a str,
    /// Whether the original is none of the profiler's names.
    pub is_renamed: bool,
}

/// Files of no known kind leave only as a count.
pub(super) fn names_its_file(notice: &Notice) -> bool {
    notice.kind != UNKNOWN_FILE
}

pub(super) fn message(notice: &Notice, file: Option<SharedFile>, private: &PrivatePaths) -> Text {
    let (en, zh) = (notice.message.en.as_str(), notice.message.zh.as_str());
    let before = |text: &str, mark: &str| text.split(mark).next().unwrap_or_default().to_owned();
    let plain = match notice.kind.as_str() {
        "bad-record" => Some(Text { en: before(en, QUOTATION.0), zh: before(zh, QUOTATION.1) }),
        // One that is about no file may name a folder.
        "over-limit" if file.is_none() => None,
        kind => PLAIN.contains(&kind).then(|| notice.message.clone()),
    };
    let renamed = plain.and_then(|text| match file {
        // A name without an extension could be a word of the message, and one that is not found is spelled otherwise.
        Some(file) if file.is_renamed && !(file.original.contains('.') && text.en.contains(file.original)) => None,
        Some(SharedFile { original, name, .. }) if original != name => {
            Some(Text { en: text.en.replace(original, name), zh: text.zh.replace(original, name) })
        }
        _ => Some(text),
    });
    renamed
        .filter(|text| !private.is_in(&text.en) && !private.is_in(&text.zh))
        .unwrap_or_else(|| made_again(notice, file))
}

fn made_again(Notice { kind, count, .. }: &Notice, file: Option<SharedFile>) -> Text {
    let file = file.map_or(text!("A file", "某个文件"), |SharedFile { name, .. }| text!("{name}", "{name}"));
    match kind.as_str() {
        UNKNOWN_FILE => text!(
            "Files of no kind that npulens reads, which were ignored: {count}.",
            "有 {count} 个文件不是 npulens 可读取的类型，已忽略。"
        ),
        "other-runs" => text!(
            "Other runs among the sender's files, which are not here: {count}.",
            "发送方的文件中另有 {count} 次采集，未包含在内。"
        ),
        "unreadable-file" | "damaged-bundle" => {
            text!("{file} could not be read, or only in part.", "{file} 无法读取，或只读取了一部分。", file = file)
        }
        "over-limit" => {
            text!("A part of the files was past a limit, and was not read.", "部分文件超过上限，未被读取。")
        }
        "other-export" => text!(
            "No kernel ran in the newest export, so an older one was opened.",
            "最新的导出结果中没有算子运行，因此打开了较早的一份。"
        ),
        "unreadable-capture" => {
            text!("A capture could not be read, or only in part.", "有一份采集数据无法读取，或只读取了一部分。")
        }
        _ => text!(
            "{file} gave the notice “{kind}” (count: {count}). Its wording may quote the files, so it stays with the sender.",
            "{file} 产生了“{kind}”提示（数量：{count}）。其原文可能引用文件内容，因此未被分享。",
            file = file
        ),
    }
}
