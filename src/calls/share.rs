//! Links, bundles, Markdown and the comparison with a baseline.

use std::io::{self, Cursor, Seek, SeekFrom, Write};

use macro_rules_attribute::apply;

use super::{Answer, Bytes, PageSession, calls, report_done, watch_token};
use crate::analysis::compare::Comparison;
use crate::export::choose::KeptTexts;
use crate::model::{Lang, StepKind, decode, encode};
use crate::session::ExportError;
use crate::session::share::{MAX_LINK_CHARACTERS, PackOptions};
use crate::text;

/// Fails from the moment that the user cancels, which ends the packing even within a rank.
struct CancellableBuffer<F> {
    bytes: Cursor<Vec<u8>>,
    is_cancelled: F,
}

impl<F: Fn() -> bool> Write for CancellableBuffer<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if (self.is_cancelled)() { Err(io::Error::other("cancelled")) } else { self.bytes.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<F> Seek for CancellableBuffer<F> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}

#[apply(calls)]
impl PageSession {
    /// The text that follows an address of `address_length` characters.
    pub fn link(&self, address_length: usize) -> Answer<String> {
        Ok(self.session.link(MAX_LINK_CHARACTERS.saturating_sub(address_length + 1)))
    }

    pub fn pack(&self, options: PackOptions, cancel_token: String) -> Answer<Bytes> {
        let out = CancellableBuffer { bytes: Cursor::default(), is_cancelled: watch_token(&cancel_token) };
        let ranks = self.session.job().ranks.len();
        match self.session.pack(out, &options, |done| report_done(done as f64 / ranks as f64)) {
            Ok(bundle) => Ok(Bytes(bundle.bytes.into_inner())),
            Err(ExportError::Detail(error)) => Err(error.into()),
            Err(ExportError::Write(cause)) => {
                Err(text!("The bundle could not be written: {cause}", "无法生成数据包：{cause}").into())
            }
        }
    }

    pub fn markdown(&self, lang: Lang) -> Answer<String> {
        Ok(self.session.markdown(lang))
    }

    pub fn kept_texts(&self, summary: bool) -> Answer<KeptTexts> {
        Ok(self.session.kept_texts(summary)?)
    }

    /// This run as a baseline, for [`compare`](Self::compare) in another worker.
    pub fn totals(&self) -> Answer<Bytes> {
        Ok(Bytes(encode(&self.session.totals())))
    }

    pub fn compare(&self, baseline: Bytes, kind: Option<StepKind>) -> Answer<Comparison> {
        let damaged = |cause| text!("The baseline cannot be read: {cause}", "无法读取基线：{cause}");
        Ok(self.session.compared_in_kind(&decode(&baseline.0).map_err(damaged)?, kind))
    }
}
