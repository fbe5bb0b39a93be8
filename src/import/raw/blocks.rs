//! Consecutive files as one run of bytes, read in blocks.

use std::io::{self, Read};

use crate::files::{File, Reader};

const BLOCK_BYTES: usize = 1 << 20;

pub struct Blocks<'a> {
    files: &'a [&'a File],
    /// The open file is the one before this.
    next_file: usize,
    reader: Option<Box<dyn Reader>>,
    buffer: Vec<u8>,
    at: usize,
    /// The position of `buffer[0]` in the run.
    buffer_start: u64,
    /// The position at which each opened file starts.
    file_starts: Vec<u64>,
    pub failures: Vec<(&'a File, io::Error)>,
}

impl<'a> Blocks<'a> {
    pub fn new(files: &'a [&'a File]) -> Self {
        let (buffer, file_starts, failures) = (Vec::new(), Vec::new(), Vec::new());
        Blocks { files, next_file: 0, reader: None, buffer, at: 0, buffer_start: 0, file_starts, failures }
    }

    /// The next `wanted` bytes; fewer only at the end.
    #[inline]
    pub fn peek(&mut self, wanted: usize) -> &[u8] {
        if self.buffer.len() - self.at < wanted {
            self.fill(wanted);
        }
        let rest = &self.buffer[self.at..];
        &rest[..wanted.min(rest.len())]
    }

    /// Passes bytes that were peeked at.
    pub fn advance(&mut self, bytes: usize) {
        self.at += bytes;
    }

    /// The file that the next byte is from.
    pub fn file(&self) -> &'a File {
        let position = self.buffer_start + self.at as u64;
        self.files[self.file_starts.partition_point(|&start| start <= position).saturating_sub(1)]
    }

    fn fill(&mut self, wanted: usize) {
        if self.reader.is_none() && self.next_file == self.files.len() {
            return;
        }
        self.buffer.drain(..self.at);
        self.buffer_start += std::mem::take(&mut self.at) as u64;
        while self.buffer.len() < wanted && (self.reader.is_some() || self.next_file < self.files.len()) {
            if let Err(error) = self.read_block() {
                self.failures.push((self.files[self.next_file - 1], error));
            }
        }
    }

    fn read_block(&mut self) -> io::Result<()> {
        let mut reader = match self.reader.take() {
            Some(reader) => reader,
            None => {
                self.file_starts.push(self.buffer_start + self.buffer.len() as u64);
                self.next_file += 1;
                self.files[self.next_file - 1].open()?
            }
        };
        if reader.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut self.buffer)? == BLOCK_BYTES {
            self.reader = Some(reader);
        }
        Ok(())
    }
}
