//! Deflated data, block by block, with a state that can be copied in order to resume from it.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use flate2::bufread::GzDecoder;
use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZError, MZFlush, MZStatus};

use crate::files::Reader;

pub const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// What surrounds the deflated data.
#[derive(Clone, Copy)]
pub enum Framing {
    /// One or more members, each with a header and a checksum.
    Gzip,
    /// Nothing; the archive's directory has the checksum.
    Zip { checksum: u32 },
}

pub type Input = BufReader<Box<dyn Reader>>;

/// A place in the deflated data.
#[derive(Clone, Default)]
pub struct Decoder {
    offset: u64,
    /// None between the members of a gzip file.
    state: Option<Box<InflateState>>,
    checksum: crc32fast::Hasher,
}

fn damaged(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}

impl Decoder {
    /// Unpacks into `output` from `*filled` on until it is full. Returns whether the data goes on.
    pub fn fill(
        &mut self,
        framing: Framing,
        input: &mut Input,
        output: &mut [u8],
        filled: &mut usize,
    ) -> io::Result<bool> {
        if input.stream_position()? != self.offset {
            input.seek(SeekFrom::Start(self.offset))?;
        }
        while *filled < output.len() {
            if self.state.is_none() && matches!(framing, Framing::Gzip) {
                // The decoder reads the header when it is made.
                GzDecoder::new(&mut *input).header().ok_or_else(|| damaged("its gzip header is damaged"))?;
            }
            let state = self.state.get_or_insert_with(|| InflateState::new_boxed(DataFormat::Raw));
            let step = inflate(state, input.fill_buf()?, &mut output[*filled..], MZFlush::None);
            input.consume(step.bytes_consumed);
            self.checksum.update(&output[*filled..][..step.bytes_written]);
            *filled += step.bytes_written;
            let has_moved = step.bytes_consumed + step.bytes_written > 0;
            match step.status {
                Ok(MZStatus::StreamEnd) if !self.finish_member(framing, input)? => return Ok(false),
                Ok(MZStatus::StreamEnd) => {}
                Ok(_) | Err(MZError::Buf) if has_moved => {}
                Ok(_) | Err(MZError::Buf) => return Err(cut_off()),
                Err(_) => return Err(damaged("its compressed data is damaged")),
            }
        }
        self.offset = input.stream_position()?;
        Ok(true)
    }

    /// Checks the sum, and says whether another member follows.
    fn finish_member(&mut self, framing: Framing, input: &mut Input) -> io::Result<bool> {
        let (expected, goes_on) = match framing {
            Framing::Zip { checksum } => (checksum, false),
            Framing::Gzip => {
                let mut trailer = [0; 8];
                input.read_exact(&mut trailer).map_err(|_| cut_off())?;
                let goes_on = input.fill_buf()?.first() == GZIP_MAGIC.first();
                (u32::from_le_bytes([trailer[0], trailer[1], trailer[2], trailer[3]]), goes_on)
            }
        };
        self.state = None;
        let is_intact = std::mem::take(&mut self.checksum).finalize() == expected;
        if is_intact { Ok(goes_on) } else { Err(damaged("its checksum is wrong")) }
    }
}

fn cut_off() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "its compressed data is cut off")
}
