//! The hard and symbolic links of a tar.

use std::collections::BTreeMap;

use super::member_path;
use crate::files::{Cause, File, Problem};

/// As many as Linux follows.
const MAX_LINKS_IN_CHAIN: usize = 40;

pub struct TarLink {
    pub path: String,
    /// From the top of the archive for a hard link, else from the link's folder.
    pub target: String,
    pub is_hard: bool,
}

impl TarLink {
    /// None if it leads out of the archive.
    fn target_path(&self, archive: &File) -> Option<String> {
        if self.is_hard {
            return Some(member_path(archive, &self.target));
        }
        let mut parts: Vec<&str> = self.path[archive.path.len()..].split('/').skip(1).collect();
        parts.pop().filter(|_| !self.target.starts_with('/'))?;
        for part in self.target.split('/') {
            if part == ".." { _ = parts.pop()? } else { parts.push(part) }
        }
        Some(member_path(archive, &parts.join("/")))
    }
}

/// The files that `links` stand for, and the links that lead nowhere. A linked folder is there under its own name.
pub fn resolve(archive: &File, links: &[TarLink], files: &[File]) -> (Vec<File>, Vec<Problem>) {
    let files: BTreeMap<&str, &File> = files.iter().filter(|_| !links.is_empty()).map(|it| (&*it.path, it)).collect();
    let targets: BTreeMap<&str, Option<String>> = links.iter().map(|it| (&*it.path, it.target_path(archive))).collect();
    let is_folder = |path: &str| {
        let within = format!("{path}/");
        files.range(&*within..).next().is_some_and(|(file, _)| file.starts_with(&within))
    };
    let (mut linked, mut dangling) = (Vec::new(), Vec::new());
    for link in links {
        let chain = std::iter::successors(Some(&*link.path), |path| targets.get(path)?.as_deref());
        let end = chain.take(MAX_LINKS_IN_CHAIN).last().unwrap_or_default();
        match files.get(end) {
            Some(&file) => linked.push(File { path: link.path.clone(), ..file.clone() }),
            None if is_folder(end) => {}
            None => {
                let cause = Cause::Unreadable("it is a link to something that is not in the archive".to_owned());
                dangling.push(Problem { file: File::in_memory(link.path.clone(), []), cause });
            }
        }
    }
    (linked, dangling)
}
