//! What leaves a session for other people: bundles, links and Markdown; and what it gives to a comparison.

mod link;
mod part;

use std::collections::BTreeMap;
use std::io::{Seek, Write};

use serde::Deserialize;

pub use link::{Linked, MOST_LINK_CHARACTERS};
pub use part::Share;

use super::{ExportError, Session};
use crate::export::bundle::BundleWriter;
use crate::export::identifiers::Identifiers;
use crate::export::markdown::markdown;
use crate::import::bundle::layout::{Account, Part};
use crate::model::{FileStatus, Lang, Notice};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PackOptions {
    /// Leaves the ranks' large tables out.
    pub summary: bool,
    pub keep_identifiers: bool,
    /// A secret that goes into the identifiers' stand-ins; may be empty.
    pub key: String,
    /// Which part of a job the session is, if the other parts are packed elsewhere.
    pub part: Option<Part>,
}

impl Session {
    /// Writes the job to `out` as a bundle. `on_rank` hears how many ranks are done.
    pub fn pack<W: Write + Seek>(
        &self,
        out: W,
        options: &PackOptions,
        mut on_rank: impl FnMut(usize),
    ) -> Result<W, ExportError> {
        let identifiers = (!options.keep_identifiers).then(|| self.identifiers(&options.key));
        let mut writer = BundleWriter::new(out, !options.summary, identifiers);
        let mut accounts = self.accounts();
        for (index, rank) in self.job.ranks.iter().enumerate() {
            let detail = if options.summary { None } else { Some(self.detail(rank.id)?) };
            writer.add(rank, accounts.remove(&Some(rank.id)).unwrap_or_default(), detail.as_deref())?;
            on_rank(index + 1);
        }
        Ok(writer.finish(accounts.remove(&None).unwrap_or_default(), &self.hints, options.part)?)
    }

    /// The findings as Markdown, without identifiers.
    pub fn markdown(&self, lang: Lang) -> String {
        markdown(&self.identifiers("").replace_in(&self.report), lang)
    }

    fn identifiers(&self, key: &str) -> Identifiers {
        Identifiers::learn(&self.job.ranks, self.log.files.keys().map(String::as_str), key)
    }

    /// The import's notices and files, by the open rank that they are about.
    fn accounts(&self) -> BTreeMap<Option<u32>, Account> {
        let owner = |rank: Option<u32>| rank.filter(|&id| self.job.rank(id).is_some());
        let mut accounts: BTreeMap<Option<u32>, Account> = BTreeMap::new();
        for notice in &self.log.notices {
            let rank = notice.rank.filter(|_| owner(notice.rank).is_none());
            accounts.entry(owner(notice.rank)).or_default().notices.push(Notice { rank, ..notice.clone() });
        }
        for file in self.log.files.values() {
            accounts.entry(owner(file.rank)).or_default().files.push(FileStatus { rank: None, ..file.clone() });
        }
        accounts
    }
}
