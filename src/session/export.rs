//! The job in the vendor's export formats.

use std::io::{self, Write};

use super::{DetailError, Session};
use crate::export::vendor::{Archive, RankFiles, Sink};

/// Why an export or a bundle was not finished.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Detail(#[from] DetailError),
    #[error(transparent)]
    Write(#[from] io::Error),
}

impl Session {
    /// Writes a folder `rank<N>` for each rank, holding the detail of one rank at a time.
    pub fn export(&self, sink: &mut dyn Sink) -> Result<(), ExportError> {
        for rank in &self.job.ranks {
            RankFiles { rank, detail: &*self.detail(rank.id)? }.export(sink)?;
        }
        Ok(())
    }

    /// The same folders as one zip file.
    pub fn export_zip<W: Write>(&self, out: W) -> Result<W, ExportError> {
        let mut archive = Archive::new(out);
        self.export(&mut archive)?;
        Ok(archive.finish()?)
    }
}
