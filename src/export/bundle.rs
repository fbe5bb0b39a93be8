//! Writes a `.npulens` bundle, one rank at a time.

use std::borrow::Cow;
use std::io::{self, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::choose::{Chooser, ChosenRank};
use super::texts;
use crate::import::bundle::audit;
use crate::import::bundle::layout::{self, Account, BundlePart, JobEntry, Listed, Manifest, SummaryEntry};
use crate::model::{Detail, Hints, Rank, encode};

pub struct BundleWriter<W: Write + Seek> {
    zip: ZipWriter<W>,
    manifest: Manifest,
    /// `None` keeps everything.
    chooser: Option<Chooser>,
}

impl<W: Write + Seek> BundleWriter<W> {
    /// With `detail`, every rank must be added with its detail.
    pub fn new(out: W, detail: bool, chooser: Option<Chooser>) -> Self {
        let manifest = Manifest {
            version: layout::VERSION,
            release: env!("CARGO_PKG_VERSION").to_owned(),
            ranks: Vec::new(),
            detail,
            identifiers_replaced: chooser.is_some(),
            part: None,
            digest_version: layout::DIGEST_VERSION,
            numbering: chooser.as_ref().map(Chooser::numbering),
        };
        BundleWriter { zip: ZipWriter::new(out), manifest, chooser }
    }

    pub fn add(&mut self, rank: &Rank, account: Account, detail: Option<&Detail>) -> io::Result<()> {
        let index = self.manifest.ranks.len();
        self.manifest.ranks.push(Listed::of(rank));
        let (entry, detail) = match &mut self.chooser {
            Some(chooser) => {
                let ChosenRank { rank, detail, account } = chooser.rank(rank, detail, account);
                (SummaryEntry { rank, account }, detail.map(Cow::Owned))
            }
            None => {
                let mut rank = rank.clone();
                if detail.is_none() {
                    texts::rewrite(&mut rank, &mut None, |_, text| text.into());
                }
                (SummaryEntry { rank, account }, detail.map(Cow::Borrowed))
            }
        };
        self.write_packed(&layout::summary_name(index), &encode(&entry))?;
        // The detail's texts are all in the rank's strings.
        detail.map_or(Ok(()), |detail| self.write_packed(&layout::detail_name(index), &encode(&*detail)))
    }

    /// `account` is of the files that belong to no single rank.
    pub fn finish(mut self, account: Account, hints: &Hints, part: Option<BundlePart>) -> io::Result<W> {
        self.manifest.part = part;
        let job = match &mut self.chooser {
            Some(chooser) => JobEntry { account: chooser.job_account(account), hints: chooser.hints(hints) },
            None => JobEntry { account, hints: hints.clone() },
        };
        self.write_packed(layout::JOB, &encode(&job))?;
        // The manifest comes last, so that what was cut short is no bundle.
        self.write(layout::MANIFEST, &serde_json::to_vec_pretty(&self.manifest)?)?;
        Ok(self.zip.finish()?)
    }

    /// What a reader would refuse is refused here, while the capture is still at hand.
    fn write_packed(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        audit(bytes).map_err(|cause| io::Error::other(format!("{name} would not open again: {cause}")))?;
        self.write(name, bytes)
    }

    fn write(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        // A fixed date makes the same capture give the same bytes.
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::default());
        self.zip.start_file(name, options)?;
        self.zip.write_all(bytes)
    }
}
