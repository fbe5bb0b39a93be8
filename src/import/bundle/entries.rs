//! Reads a bundle's entries, within limits.

use std::error::Error;
use std::io::Read;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::checks::{check_detail, check_summary};
use super::layout::{Account, DIGEST_VERSION, JobEntry, SummaryEntry};
use super::{Bundle, audit, damage};
use crate::files::File;
use crate::import::{Log, bounds};
use crate::model::{Detail, Hints, Profile, Rank, Text, decode, format_bytes};
use crate::text;

/// The most that an entry may unpack to, and then take in memory.
const MAX_SUMMARY_BYTES: u64 = 1 << 29;
const MAX_DETAIL_BYTES: u64 = 1 << 31;

/// One rank of a bundle. Nothing of it is read until it is asked for.
#[derive(Clone)]
pub struct PackedRank {
    pub(super) bundle: Arc<Bundle>,
    pub(super) summary: File,
    pub(super) detail: Option<File>,
    /// Whether its host's stand-in can be compared with those in the job's other bundles.
    pub(super) has_comparable_host: bool,
}

impl PackedRank {
    /// The rank, already summarised. `log` gets the notices and files of its original import, or the damage.
    pub fn summary(&self, log: &mut Log) -> Option<Rank> {
        let entry = read_entry::<SummaryEntry>(&self.summary, MAX_SUMMARY_BYTES).and_then(|(entry, highest_symbol)| {
            check_summary(&entry.rank, highest_symbol)?;
            Ok(entry)
        });
        let entry = entry.inspect_err(|cause| log.damaged(&self.summary, damage(&cause.to_string()))).ok()?;
        restore(entry.account, log);
        let mut rank = entry.rank;
        rank.meta.host = rank.meta.host.filter(|_| self.has_comparable_host);
        Some(rank)
    }

    /// Whether its digest is another release's, and can be made again.
    pub fn is_outdated(&self) -> bool {
        self.has_detail() && self.bundle.manifest.digest_version != DIGEST_VERSION
    }

    /// `rank` with its detail, fit to be summarised like one that an importer gave.
    pub fn profile(&self, rank: &Rank, log: &mut Log) -> Result<Profile, Text> {
        let mut profile = Profile { detail: self.detail(rank)?, rank: rank.clone() };
        bounds::enforce(&mut profile, log);
        Ok(profile)
    }

    /// Whether the rank was packed with its detail.
    pub fn has_detail(&self) -> bool {
        self.bundle.manifest.detail
    }

    /// The detail that belongs to `rank`, which [`summary`](Self::summary) gave.
    pub fn detail(&self, rank: &Rank) -> Result<Detail, Text> {
        let id = rank.id;
        if !self.has_detail() {
            return Err(text!(
                "Rank {id} comes from a summary bundle, which leaves out single kernels, tasks, host calls and memory \
                 samples. Ask the sender for the full bundle, or open the capture itself.",
                "Rank {id} 来自摘要数据包，其中不含逐条的算子、任务、Host 调用和内存采样。请向发送方索取完整数据包，或直接打开原始数据。"
            ));
        }
        let read = || -> Result<Detail, Box<dyn Error>> {
            let file = self.detail.as_ref().ok_or("it is missing")?;
            let (detail, highest_symbol) = read_entry(file, MAX_DETAIL_BYTES)?;
            check_detail(rank, &detail, highest_symbol)?;
            Ok(detail)
        };
        read().map_err(|cause| damage(&format!("the detail of rank {id}: {cause}")).message)
    }
}

impl Bundle {
    /// Adds the notices and files that belong to no single rank to `log`, and returns the sender's hints.
    pub(super) fn read_job(&self, log: &mut Log) -> Hints {
        let file = self.job.as_ref().ok_or_else(|| "its account of the import is missing".into());
        match file.and_then(|file| read_entry::<JobEntry>(file, MAX_SUMMARY_BYTES)) {
            Ok((job, _)) => {
                restore(job.account, log);
                job.hints
            }
            Err(cause) => {
                log.damaged(&self.file, damage(&cause.to_string()));
                Hints::default()
            }
        }
    }
}

fn restore(account: Account, log: &mut Log) {
    log.notices.extend(account.notices);
    log.files.extend(account.files.into_iter().map(|status| (status.path.clone(), status)));
}

pub(super) fn too_large(limit: u64) -> String {
    format!("it unpacks to more than {}", format_bytes(limit as f64))
}

pub(super) fn read_bounded(file: &File, limit: u64) -> Result<Vec<u8>, Box<dyn Error>> {
    if file.size > limit {
        return Err(too_large(limit).into());
    }
    let mut bytes = Vec::new();
    // One byte more, so that the archive reaches the entry's end and verifies its checksum.
    file.open()?.take(file.size + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The entry's value, and the highest symbol in its columns.
fn read_entry<T: DeserializeOwned>(file: &File, limit: u64) -> Result<(T, u64), Box<dyn Error>> {
    let bytes = read_bounded(file, limit)?;
    let audit = audit(&bytes)?;
    if audit.memory_bytes > limit {
        return Err(too_large(limit).into());
    }
    Ok((decode(&bytes)?, audit.highest_symbol))
}
