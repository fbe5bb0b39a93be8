//! What the JSON readers share.

use std::borrow::Cow;
use std::io::Read;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Log, damage, number};
use crate::files::File;
use crate::model::Notice;
use crate::text;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// A value kept as written: the profiler spells numbers with and without quotes, and some exceed a float's precision.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub struct Scalar<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Scalar<'a> {
    pub fn is_present(self) -> bool {
        self.0.is_some()
    }

    /// As in the file, without the quotes.
    pub fn written(self) -> &'a str {
        let raw = self.0.map_or("", RawValue::get);
        raw.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(raw)
    }

    pub fn text(self) -> Cow<'a, str> {
        let written = self.written();
        let escaped = self.0.filter(|_| written.contains('\\'));
        escaped.and_then(|raw| serde_json::from_str(raw.get()).ok()).map_or(Cow::Borrowed(written), Cow::Owned)
    }

    pub fn scaled(self, power: i32) -> Option<i64> {
        let written = Some(self.written()).filter(|written| !written.is_empty())?;
        number::exactly_scaled(written.as_bytes(), power)
            .or_else(|| number::scaled(written.trim_end_matches("\\t").trim_ascii().as_bytes(), power))
    }

    pub fn integer(self) -> Option<i64> {
        self.scaled(0)
    }

    pub fn id(self) -> Option<u32> {
        self.integer().and_then(number::id)
    }
}

/// The bytes of a JSON file of at most `limit` bytes. What precedes a read error is kept.
pub fn load(file: &File, limit: u64, log: &mut Log) -> Option<Vec<u8>> {
    log.check_size(file, limit)?;
    let mut bytes = Vec::new();
    if let Err(error) = file.open().and_then(|reader| reader.take(limit).read_to_end(&mut bytes)) {
        log.damaged(file, damage::unreadable(file, error));
    }
    if bytes.starts_with(BYTE_ORDER_MARK) {
        // Blanks rather than removal, so that offsets stay those of the file.
        bytes[..BYTE_ORDER_MARK.len()].fill(b' ');
    }
    (!bytes.is_empty()).then_some(bytes)
}

/// Each byte that is not UTF-8 becomes a `?`, so that offsets stay those of the file.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    let mended = || bytes.utf8_chunks().flat_map(|chunk| [chunk.valid(), &"???"[..chunk.invalid().len()]]).collect();
    str::from_utf8(bytes).map_or_else(|_| Cow::Owned(mended()), Cow::Borrowed)
}

/// The notice for a file that stops being JSON.
pub fn broken(file: &File, error: &serde_json::Error) -> Notice {
    if error.is_eof() {
        return damage::truncated(file, file.size);
    }
    let why =
        text!("it is not the JSON that the profiler writes ({error}).", "内容不是 Profiler 写出的 JSON（{error}）。");
    damage::wrong_content(file, why)
}

/// A small JSON file as a whole.
pub fn document(file: &File, log: &mut Log) -> Option<serde_json::Value> {
    const MOST_BYTES: u64 = 64_000_000;
    serde_json::from_slice(&load(file, MOST_BYTES, log)?).map_err(|error| log.damaged(file, broken(file, &error))).ok()
}

/// The integer in a JSON number or string.
pub fn integer(value: &serde_json::Value) -> Option<i64> {
    value.as_i64().or_else(|| number::scaled(value.as_str()?.trim().as_bytes(), 0))
}

pub fn id(value: &serde_json::Value) -> Option<u32> {
    integer(value).and_then(number::id)
}
