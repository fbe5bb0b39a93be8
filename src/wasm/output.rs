//! Large output, handed to the browser as it comes, so that it never sits in WebAssembly memory.

use std::io::{self, BufWriter, Write};

use js_sys::{Array, Uint8Array};

const CHUNK_BYTES: usize = 1 << 20;

/// Adds what is written to `parts`, of which a blob can be made. It fails once `cancelled` says so.
pub fn writer<'a>(parts: &'a Array, cancelled: &'a dyn Fn() -> bool) -> impl Write + 'a {
    BufWriter::with_capacity(CHUNK_BYTES, Chunks { parts, cancelled })
}

struct Chunks<'a> {
    parts: &'a Array,
    cancelled: &'a dyn Fn() -> bool,
}

impl Write for Chunks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if (self.cancelled)() {
            return Err(io::Error::other("cancelled"));
        }
        self.parts.push(&Uint8Array::from(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
