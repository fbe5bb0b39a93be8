//! A dropped file, read front to back.

use std::io::{self, BufReader, Read};

use js_sys::Uint8Array;
use web_sys::{Blob, FileReaderSync};

/// Each call of `FileReaderSync` costs as much as some hundred kilobytes.
pub const BLOCK_BYTES: usize = 4 << 20;

pub struct Blocks<'a> {
    blob: &'a Blob,
    position: f64,
}

pub fn open(blob: &Blob) -> BufReader<Blocks<'_>> {
    BufReader::with_capacity(BLOCK_BYTES, Blocks { blob, position: 0.0 })
}

impl Read for Blocks<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let slice = self.blob.slice_with_f64_and_f64(self.position, self.position + buffer.len() as f64);
        let bytes = slice.and_then(|slice| FileReaderSync::new()?.read_as_array_buffer(&slice));
        let bytes = Uint8Array::new(&bytes.map_err(|error| io::Error::other(format!("{error:?}")))?.into());
        let count = bytes.length() as usize;
        bytes.copy_to(&mut buffer[..count]);
        self.position += count as f64;
        Ok(count)
    }
}
