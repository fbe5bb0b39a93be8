//! What the user is told about an import as a whole.

use itertools::Itertools;

use super::{Capture, Log, Run, damage};
use crate::model::{FileState, Notice, Text};
use crate::text;

impl Log {
    /// Accounts for the runs that were found beside the one that was `opened`.
    pub fn set_aside(&mut self, opened: &Run, others: Vec<(Run, Vec<Capture>)>) {
        const MAX_NAMED: usize = 5;
        for file in others.iter().flat_map(|(_, captures)| captures).flat_map(|capture| &capture.files) {
            self.ignored(file, text!("It belongs to another run.", "属于另一次采集。"));
        }
        self.other_runs = others.into_iter().map(|(run, _)| run).collect();
        if self.other_runs.is_empty() {
            return;
        }
        let (count, opened) = (self.other_runs.len() + 1, label(opened));
        let more = if self.other_runs.len() > MAX_NAMED { "; …" } else { "" };
        let others = self.other_runs.iter().take(MAX_NAMED).map(label).join("; ");
        let message = text!(
            "These files hold {count} runs, which are never merged. Open now: {opened}. Not opened: {others}{more}. To see one of them, open its folders alone, or name it with --run.",
            "这些文件包含 {count} 次采集，它们不会被合并。当前打开：{opened}。未打开：{others}{more}。如需查看其中一次，请单独打开它的文件夹，或用 --run 指定。"
        );
        self.notices.push(Notice::new("other-runs", message).counted(self.other_runs.len() as u64));
    }

    /// The message for an import that gave no rank.
    pub fn why_nothing_opened(&self) -> Text {
        let what_to_open = text!(
            "Open the folder that the profiler wrote (…_ascend_pt, …_ascend_ms or PROF_…), a folder above it, or an archive of it.",
            "请打开 Profiler 写出的文件夹（…_ascend_pt、…_ascend_ms 或 PROF_…）、它的上级文件夹或它的压缩包。"
        );
        let count = self.files.len();
        let damage = self.notices.iter().filter(|notice| notice.kind != "unknown-file");
        let telling = damage.clone().find(|notice| notice.kind != damage::EMPTY).or(damage.clone().next());
        let damaged = self.files.values().filter(|file| file.state == FileState::Damaged).count();
        let all_empty = damaged > 1 && damage.clone().all(|notice| notice.kind == damage::EMPTY);
        match (self.files.values().next(), telling) {
            _ if all_empty => text!(
                "The profile's {damaged} files are empty (0 bytes). The export or the copy did not finish; do it again.",
                "这份性能数据的 {damaged} 个文件都是空的（0 字节）。导出或拷贝没有完成，请重新操作。"
            ),
            (_, Some(notice)) => text!("Nothing could be opened.", "没有可打开的数据。").then(notice.message.clone()),
            (None, _) => text!("The folder is empty.", "文件夹是空的。").then(what_to_open),
            (Some(file), _) if count == 1 => {
                let name = file.path.rsplit('/').next().unwrap_or_default();
                let nothing = text!("{name} holds no Ascend profile data.", "{name} 中没有昇腾性能数据。");
                let is_known = self.notices.is_empty();
                if is_known { nothing.then(file.note.clone()) } else { nothing }.then(what_to_open)
            }
            _ => {
                text!("None of the {count} files holds Ascend profile data.", "这 {count} 个文件中都没有昇腾性能数据。")
                    .then(what_to_open)
            }
        }
    }
}

impl Run {
    /// Its first capture, which tells it from other runs in the same folder.
    pub fn name(&self) -> &str {
        self.captures.first().filter(|folder| !folder.is_empty()).unwrap_or(&self.id)
    }

    /// For an older run that is opened in its place.
    pub fn without_kernels(&self) -> Notice {
        let name = self.name();
        let message = text!(
            "No kernel ran in the newest run, {name}, so an older one was opened.",
            "最新的采集 {name} 中没有任何算子运行，因此打开了较早的一次。"
        );
        Notice::new("other-export", message)
    }
}

fn label(run: &Run) -> String {
    match run.captures.len() {
        0 | 1 => run.name().to_owned(),
        count => format!("{} (+{})", run.name(), count - 1),
    }
}
