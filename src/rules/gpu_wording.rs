//! Checks, findings and notices say what is missing, and then how Ascend's profiler records it.
//! A GPU job gets only the first part.

use crate::model::{Report, Status, Text};
use crate::text;

/// The settings and files of Ascend's profiler.
const ASCEND_WORDS: [&str; 9] = [
    "Level1",
    "profiler_level",
    "profiler level",
    "PROF_",
    "NPU",
    ".csv",
    "profiler_metadata",
    "communication.json",
    "device_*",
];

pub(super) fn apply(report: &mut Report) {
    for check in report.checks.iter_mut().filter(|check| check.status == Status::Skipped) {
        check.reason = without_ascend(&check.reason);
    }
    for finding in report.findings.iter_mut().filter(|finding| !finding.advice.en.is_empty()) {
        finding.advice = without_ascend(&finding.advice);
    }
    for notice in &mut report.notices {
        let remedy = match notice.kind.as_str() {
            "missing-ranks" => text!("Open the traces of all ranks together.", "请同时打开所有 Rank 的 trace。"),
            "no-device-data" => {
                text!("Add ProfilerActivity.CUDA to the activities.", "请在 activities 中加入 ProfilerActivity.CUDA。")
            }
            _ => continue,
        };
        notice.message = without_ascend(&notice.message).then(remedy);
    }
}

fn without_ascend(text: &Text) -> Text {
    let keep = |text: &str, stop: &str| {
        let sentences =
            text.split_inclusive(stop).filter(|sentence| !ASCEND_WORDS.iter().any(|word| sentence.contains(word)));
        sentences.collect::<String>().trim_end().to_owned()
    };
    let kept = Text { en: keep(&text.en, ". "), zh: keep(&text.zh, "。") };
    if kept.en.is_empty() || kept.zh.is_empty() {
        text!("The GPU trace does not record this.", "GPU trace 中没有此项数据。")
    } else {
        kept
    }
}
