//! Bytes as text.

use std::borrow::Cow;
use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::files::File;

/// The file in UTF-8, without a byte order mark. Such a mark may declare UTF-16, and an invalid byte becomes U+FFFD.
pub fn open(file: &File) -> io::Result<Box<dyn Read>> {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(Some(encoding_rs::UTF_8)).bom_override(true).strip_bom(true);
    Ok(Box::new(builder.build_with_buffer(file.open()?, vec![0; 1 << 16])?))
}

/// As [`open`], but a file in UTF-8 is passed on as it is. That saves a copy if the caller needs [`text`] anyway.
pub fn open_unchecked(file: &File) -> io::Result<Box<dyn Read>> {
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file.open()?)))
}

/// An invalid byte becomes U+FFFD.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

/// The start of a file, by which it is recognised. What precedes a read error is enough for that.
pub fn head(file: &File) -> Vec<u8> {
    let mut head = Vec::new();
    _ = open(file).and_then(|input| input.take(HEAD_BYTES).read_to_end(&mut head));
    head
}

pub const HEAD_BYTES: u64 = 1 << 16;
