//! Writes a `.npulens` bundle, one rank at a time.

use std::io::{self, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::identifiers::Identifiers;
use super::texts::drop_texts_of_detail;
use crate::import::bundle::audit;
use crate::import::bundle::layout::{self, Account, JobEntry, Listed, Manifest, Part, SummaryEntry};
use crate::model::{Detail, Hints, Rank, encode};

pub struct BundleWriter<W: Write + Seek> {
    zip: ZipWriter<W>,
    manifest: Manifest,
    /// `None` keeps them.
    identifiers: Option<Identifiers>,
}

impl<W: Write + Seek> BundleWriter<W> {
    /// With `detail`, every rank must be added with its detail.
    pub fn new(out: W, detail: bool, identifiers: Option<Identifiers>) -> Self {
        let manifest = Manifest {
            version: layout::VERSION,
            release: env!("CARGO_PKG_VERSION").to_owned(),
            ranks: Vec::new(),
            detail,
            identifiers_replaced: identifiers.is_some(),
            part: None,
        };
        BundleWriter { zip: ZipWriter::new(out), manifest, identifiers }
    }

    pub fn add(&mut self, rank: &Rank, account: Account, detail: Option<&Detail>) -> io::Result<()> {
        let index = self.manifest.ranks.len();
        self.manifest.ranks.push(Listed::of(rank));
        let mut rank = rank.clone();
        if detail.is_none() {
            drop_texts_of_detail(&mut rank);
        }
        let entry = match &mut self.identifiers {
            Some(identifiers) => {
                SummaryEntry { rank: identifiers.replace_in_rank(rank), account: identifiers.replace_in(&account) }
            }
            None => SummaryEntry { rank, account },
        };
        self.write_packed(&layout::summary_name(index), &encode(&entry))?;
        // The detail's texts are all in the rank's strings.
        detail.map_or(Ok(()), |detail| self.write_packed(&layout::detail_name(index), &encode(detail)))
    }

    /// `account` is of the files that belong to no single rank.
    pub fn finish(mut self, mut account: Account, hints: &Hints, part: Option<Part>) -> io::Result<W> {
        self.manifest.part = part;
        if let Some(identifiers) = &mut self.identifiers {
            account = identifiers.replace_in(&account);
        }
        self.write_packed(layout::JOB, &encode(&JobEntry { account, hints: hints.clone() }))?;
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
