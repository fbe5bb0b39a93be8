//! What a bundle holds. It is a zip archive of a JSON manifest and of entries in the model's packed form.

use serde::{Deserialize, Serialize};

use crate::model::{FileStatus, Hints, Notice, Ns, Rank};

/// Raised only by a change that an older release would misread. Added fields and columns need none.
pub const VERSION: u32 = 1;
/// Raised when `analysis::summarise` derives more or otherwise. A full bundle with another is summarised again.
pub const DIGEST_VERSION: u32 = 2;
pub const EXTENSION: &str = "npulens";
pub const MANIFEST: &str = "npulens-bundle.json";
/// The entry that holds a [`JobEntry`].
pub const JOB: &str = "job.msgpack";

/// The entry that holds the [`SummaryEntry`] of the bundle's `index`th rank.
pub fn summary_name(index: usize) -> String {
    format!("ranks/{index}/summary.msgpack")
}

/// The entry that holds the `Detail` of the bundle's `index`th rank.
pub fn detail_name(index: usize) -> String {
    format!("ranks/{index}/detail.msgpack")
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    /// The release of npulens that wrote it.
    pub release: String,
    /// In the order of the entries.
    pub ranks: Vec<Listed>,
    /// Whether the ranks' detail is there.
    pub detail: bool,
    pub identifiers_replaced: bool,
    pub part: Option<BundlePart>,
    #[serde(default)]
    pub digest_version: u32,
    /// `None` where hosts and groups go by their own names, or as in the first release by hashes of them.
    #[serde(default)]
    pub numbering: Option<Numbering>,
}

/// Where the stand-ins for a bundle's hosts and groups come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Numbering {
    /// From its own ranks alone.
    Own,
    /// From a secret, of whose hash this is one byte: enough to tell two secrets apart, and too little to find one.
    Secret(u8),
}

/// What tells a rank from those of other bundles, without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Listed {
    /// As the capture records it.
    pub rank: Option<u32>,
    pub device: Option<u32>,
    pub start_ns: Option<Ns>,
}

impl Listed {
    pub fn of(rank: &Rank) -> Listed {
        let start_ns = rank.digest.extent.map(|(start, _)| start);
        Listed { rank: rank.meta.recorded_rank, device: rank.meta.device, start_ns }
    }
}

/// One of the bundles among which the tasks of a launcher divided some captures.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BundlePart {
    /// A hash of all those captures' ranks, time and sizes, which tells their parts from others.
    pub whole: u64,
    /// From 0.
    pub index: u32,
    pub count: u32,
}

/// The notices and files of the original import.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    pub notices: Vec<Notice>,
    pub files: Vec<FileStatus>,
}

/// What belongs to no single rank.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobEntry {
    pub account: Account,
    pub hints: Hints,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SummaryEntry {
    pub rank: Rank,
    /// Without rank numbers, since a rank that records none gets another among other bundles.
    pub account: Account,
}
