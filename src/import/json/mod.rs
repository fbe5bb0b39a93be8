//! What the JSON readers share.

mod cursor;
mod record;
mod scalar;

use std::fmt::Display;
use std::io::Read;

pub use cursor::{Cursor, Parsed, is_cut_off, mend_lone_surrogate};
pub use record::RecordCursor;
pub(super) use scalar::json_fields;
pub use scalar::{Fields, Scalar};

use super::{Log, damage, decode, number};
use crate::files::File;
use crate::model::Notice;
use crate::text;

/// As [`read_text`], in the strict JSON that `serde_json` takes.
pub fn load(file: &File, limit: u64, log: &mut Log) -> Option<String> {
    let mut text = read_text(file, limit, log)?;
    blank_non_finite(&mut text);
    Some(text)
}

/// The text of a JSON file of at most `limit` bytes. What precedes a read error is kept.
pub fn read_text(file: &File, limit: u64, log: &mut Log) -> Option<String> {
    log.check_size(file, limit)?;
    let mut text = String::new();
    if let Err(error) = decode::open(file).and_then(|reader| reader.take(limit).read_to_string(&mut text)) {
        log.damaged(file, damage::unreadable(file, error));
    }
    (!text.is_empty()).then_some(text)
}

/// Python writes `NaN` and `Infinity`, which JSON lacks. Each becomes an empty string and as many blanks as keep all
/// offsets.
pub fn blank_non_finite(text: &mut String) {
    const WORDS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];
    if WORDS[..2].iter().all(|word| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_none()) {
        return;
    }
    let (mut at, mut is_in_string) = (0, false);
    while let Some(&byte) = text.as_bytes().get(at) {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => at += 1,
            b'N' | b'I' | b'-' if !is_in_string => {
                if let Some(word) = WORDS.iter().find(|word| text[at..].starts_with(**word)) {
                    text.replace_range(at..at + word.len(), &format!("{:1$}", "\"\"", word.len()));
                    at += word.len() - 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
}

/// The notice for a file that stops being JSON.
pub fn broken(file: &File, is_cut_off: bool, error: impl Display) -> Notice {
    if is_cut_off {
        return damage::truncated(file, file.size);
    }
    let why =
        text!("it is not the JSON that the profiler writes ({error}).", "内容不是 Profiler 写出的 JSON（{error}）。");
    damage::wrong_content(file, why)
}

/// A small JSON file as a whole.
pub fn document(file: &File, log: &mut Log) -> Option<serde_json::Value> {
    const MAX_BYTES: u64 = 64_000_000;
    let document = serde_json::from_str(&load(file, MAX_BYTES, log)?);
    document.map_err(|error| log.damaged(file, broken(file, error.is_eof(), error))).ok()
}

/// The integer in a JSON number or string.
pub fn integer(value: &serde_json::Value) -> Option<i64> {
    value.as_i64().or_else(|| number::scaled(value.as_str()?.trim().as_bytes(), 0))
}

pub fn id(value: &serde_json::Value) -> Option<u32> {
    integer(value).and_then(number::id)
}
