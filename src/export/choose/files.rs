//! A path leaves as `rank<N>` and the profiler's own name for that kind of file. Other files leave as a count.

use rustc_hash::FxHashMap;

use super::free_text::PrivatePaths;
use super::notices::{self, SharedFile};
use crate::import::bundle::layout::Account;
use crate::import::profiler_file_name;
use crate::model::{FileState, FileStatus, Notice};
use crate::text;

/// The name of the one line that stands for the other files is their number and this.
const OTHERS: &str = " other files";
const JOB: &str = "job";
const RENAMED: &str = "renamed";
const EXTENSIONS: [&str; 10] = ["csv", "tsv", "json", "db", "pickle", "gz", "tgz", "tar", "zip", "npulens"];

/// The paths within one folder of a bundle.
#[derive(Default)]
pub(super) struct SharedPaths {
    folder: String,
    /// By their own names, the folders of ranks: files that were lost before a rank was read may lie in one.
    ranks: FxHashMap<String, String>,
    by_original: FxHashMap<String, String>,
    /// How many files have each path so far.
    uses: FxHashMap<String, usize>,
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The profiler's name for a file, which may be that of a bundle that is shared on.
fn own_name(path: &str) -> Option<String> {
    let name = name_of(path);
    profiler_file_name(name.rsplit_once(" (").filter(|_| name.ends_with(')')).map_or(name, |(name, _)| name))
}

impl SharedPaths {
    pub fn of_rank(folder: &str, original: &str) -> SharedPaths {
        let by_original = [(original.to_owned(), folder.to_owned())].into_iter().collect();
        SharedPaths { folder: folder.to_owned(), by_original, ..SharedPaths::default() }
    }

    pub fn of_job(ranks: FxHashMap<String, String>) -> SharedPaths {
        SharedPaths { folder: JOB.to_owned(), ranks, ..SharedPaths::default() }
    }

    pub fn of(&mut self, path: &str) -> String {
        let shared = self.by_original.entry(path.to_owned()).or_insert_with(|| {
            let extension =
                EXTENSIONS.into_iter().find(|known| path.rsplit_once('.').is_some_and(|end| end.1 == *known));
            let renamed = || extension.map_or(RENAMED.to_owned(), |extension| format!("{RENAMED}.{extension}"));
            let name = own_name(path).unwrap_or_else(renamed);
            let folder = path.rmatch_indices('/').find_map(|(end, _)| self.ranks.get(&path[..end]));
            let shared = format!("{}/{name}", folder.unwrap_or(&self.folder));
            let uses = self.uses.entry(shared.clone()).or_default();
            *uses += 1;
            if *uses == 1 { shared } else { format!("{shared} ({uses})") }
        });
        shared.clone()
    }

    pub fn account(&mut self, Account { notices, files }: Account, private: &PrivatePaths) -> Account {
        let is_of_rank = self.folder != JOB;
        let (listed, others): (Vec<FileStatus>, Vec<FileStatus>) =
            files.into_iter().partition(|file| match file.state {
                FileState::Damaged => true,
                FileState::Read => is_of_rank || own_name(&file.path).is_some(),
                _ => is_of_rank && own_name(&file.path).is_some(),
            });
        let mut files: Vec<FileStatus> =
            listed.into_iter().map(|file| FileStatus { path: self.of(&file.path), ..file }).collect();
        let notices: Vec<Notice> = notices.into_iter().map(|notice| self.notice(notice, private)).collect();
        let damage: FxHashMap<&str, &Notice> =
            notices.iter().rev().filter_map(|notice| Some((notice.file.as_deref()?, notice))).collect();
        // Only what a file gave is told in npulens's words alone.
        for file in files.iter_mut().filter(|file| file.state != FileState::Read) {
            file.note = match damage.get(file.path.as_str()) {
                Some(notice) => notice.message.clone(),
                None if file.state == FileState::Damaged => text!("It is damaged.", "文件已损坏。"),
                None => text!("It was not needed.", "未使用此文件。"),
            };
        }
        files.extend(self.counted(&others));
        Account { notices, files }
    }

    fn notice(&mut self, notice: Notice, private: &PrivatePaths) -> Notice {
        let original = notice.file.as_deref().filter(|_| notices::names_its_file(&notice));
        let path = original.map(|path| self.of(path));
        let file = original.zip(path.as_deref()).map(|(original, path)| SharedFile {
            original: name_of(original),
            name: name_of(path),
            is_renamed: own_name(original).is_none(),
        });
        let message = notices::message(&notice, file, private);
        Notice { file: path, message, ..notice }
    }

    fn counted(&self, others: &[FileStatus]) -> Option<FileStatus> {
        let stands_for = |file: &FileStatus| name_of(&file.path).strip_suffix(OTHERS)?.parse::<u32>().ok();
        let count: u64 = others.iter().map(|file| u64::from(stands_for(file).unwrap_or(1))).sum();
        (count > 0).then(|| FileStatus {
            path: format!("{}/{count}{OTHERS}", self.folder),
            bytes: others.iter().fold(0, |sum, file| file.bytes.saturating_add(sum)),
            rank: None,
            state: FileState::Ignored,
            note: text!("Their names were not shared.", "这些文件的名称未被分享。"),
        })
    }
}
