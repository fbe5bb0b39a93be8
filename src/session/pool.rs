//! Opening with workers that share no memory. Each finds the same captures, reads some and hands them over as bytes.

use std::sync::Arc;

use serde::Serialize;

use super::details::Origin;
use super::open::{Found, OpenError, ReadRun};
use super::reading::{ReadCapture, Summaries, summarised};
use super::{DETAIL_BUDGET_BYTES, Session};
use crate::files::File;
use crate::import::{Capture, Depth};
use crate::model::{DecodeError, FileState, Hints, Notice, Text, decode, encode};
use crate::{rules, text};

const LOST: &str = "unreadable-capture";

/// The bytes of one capture that a pass to each [`Depth`] covers.
#[derive(Debug, Serialize)]
pub struct Work {
    pub steps: f64,
    pub tables: f64,
    pub full: f64,
}

/// One capture, encoded.
pub struct Handover {
    pub summaries: Vec<u8>,
    /// One per rank.
    pub details: Vec<Vec<u8>>,
}

impl Summaries {
    /// Whether files that gave the `earlier` summaries could not be read again.
    fn has_lost_part_of(&self, earlier: &Summaries) -> bool {
        let unreadable = self.log.notices.iter().filter(|notice| notice.kind == "unreadable-file");
        let mut before = unreadable.filter_map(|notice| earlier.log.files.get(notice.file.as_ref()?));
        self.ranks.len() < earlier.ranks.len() || before.any(|file| file.state == FileState::Read)
    }
}

/// A run whose captures are read one by one, in any order and by any worker.
#[derive(Clone)]
pub struct Gathering {
    found: Found,
    captures: Vec<Arc<Capture>>,
    read: Vec<ReadCapture>,
}

impl Gathering {
    pub fn new(found: Found) -> Gathering {
        let captures = found.chosen().map_or(&[][..], |index| &found.runs[index].1);
        // Bundles hold their summaries ready, so they leave nothing to share out.
        let captures = if captures.iter().any(|capture| capture.packed.is_some()) { &[] } else { captures };
        let captures: Vec<Arc<Capture>> = captures.iter().cloned().map(Arc::new).collect();
        Gathering { read: vec![ReadCapture::default(); captures.len()], captures, found }
    }

    /// By the index that the other methods take.
    pub fn work(&self) -> Vec<Work> {
        let work = self.captures.iter().map(|capture| {
            let bytes = |depth| capture.bytes_at(depth) as f64;
            Work { steps: bytes(Depth::Steps), tables: bytes(Depth::Tables), full: bytes(Depth::Full) }
        });
        work.collect()
    }

    pub fn hand_over(&self, index: usize, depth: Depth) -> Handover {
        let (summaries, details) = summarised(&self.captures[index], depth);
        Handover {
            summaries: encode(&summaries),
            details: details.into_iter().flatten().map(|it| encode(&it)).collect(),
        }
    }

    /// Takes the parts of a [`Handover`] in place of any earlier one. The details stay where they are until needed.
    pub fn accept(
        &mut self,
        index: usize,
        depth: Depth,
        summaries: &[u8],
        details: Vec<File>,
    ) -> Result<(), DecodeError> {
        let summaries: Summaries = decode(summaries)?;
        if summaries.has_lost_part_of(&self.read[index].summaries) {
            self.lose(index);
            return Ok(());
        }
        let origins = summaries.origins(self.captures[index].clone(), depth);
        let details = origins.zip(details).map(|(origin, copy)| (Some(Origin { copy: Some(copy), ..origin }), None));
        self.read[index] = ReadCapture { details: details.collect(), summaries };
        Ok(())
    }

    /// Reading this capture failed as a whole. What an earlier pass had of it stays.
    pub fn lose(&mut self, index: usize) {
        let why = text!(
            "Its files changed, or it needs more memory than a browser gives; `npulens pack` has no such limit.",
            "可能是文件发生了变化，或所需内存超出了浏览器的限制；`npulens pack` 没有此限制。"
        );
        self.leave(index, why);
    }

    /// The user will not wait for the rest of this capture.
    pub fn cancel(&mut self, index: usize) {
        self.leave(index, text!("Reading was cancelled.", "读取已取消。"));
    }

    fn leave(&mut self, index: usize, why: Text) {
        let (folder, read) = (&self.captures[index].folder, &mut self.read[index]);
        let lost = if read.has_ranks() && read.summaries.ranks.iter().all(|rank| rank.digest.kernel_count == 0) {
            text!(
                "Only the step totals and collectives of {folder} were read, not its kernel table or traces.",
                "{folder} 只读取了 step 汇总和通信算子，未读取算子表和 trace。"
            )
        } else if read.has_ranks() {
            text!(
                "Only the tables of {folder} were read, not its larger files.",
                "{folder} 只读取了表格，未读取较大的文件。"
            )
        } else {
            text!("{folder} could not be read.", "未能读取 {folder}。")
        };
        let notices = &mut read.summaries.log.notices;
        notices.retain(|earlier| earlier.kind != LOST);
        notices.push(Notice::new(LOST, lost.then(why)).in_file(folder));
    }

    fn has_ranks(&self) -> bool {
        self.read.iter().any(ReadCapture::has_ranks)
    }

    /// A session of what has been accepted so far, while more is on its way. It does not ask for that.
    pub fn preview(&self) -> Result<Session, OpenError> {
        let mut session = self.clone().into_session()?;
        session.report.findings.retain(|finding| finding.rule != rules::device::ASKS_FOR_KERNELS);
        Ok(session)
    }

    /// Joins what was accepted. With nothing accepted, it reads the run here, which also finds out why.
    pub fn into_session(mut self) -> Result<Session, OpenError> {
        let Some(index) = self.found.chosen().filter(|_| self.has_ranks()) else {
            return self.found.open(DETAIL_BUDGET_BYTES);
        };
        let (run, _) = self.found.runs.remove(index);
        self.found.log.set_aside(&run, self.found.runs);
        let read = ReadRun { captures: self.read, hints: Hints::default(), budget: DETAIL_BUDGET_BYTES };
        Ok(Session::assemble(read, self.found.log))
    }
}
