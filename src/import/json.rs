//! What the JSON readers share.

use std::borrow::Cow;
use std::io::Read;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Log, damage, decode, number};
use crate::files::File;
use crate::model::Notice;
use crate::text;

/// A value kept as written: the profiler spells numbers with and without quotes, and some exceed a float's precision.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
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

/// The text of a JSON file of at most `limit` bytes. What precedes a read error is kept.
pub fn load(file: &File, limit: u64, log: &mut Log) -> Option<String> {
    log.check_size(file, limit)?;
    let mut text = String::new();
    if let Err(error) = decode::open(file).and_then(|reader| reader.take(limit).read_to_string(&mut text)) {
        log.damaged(file, damage::unreadable(file, error));
    }
    blank_non_finite(&mut text, 0);
    (!text.is_empty()).then_some(text)
}

/// Python writes `NaN` and `Infinity`, which JSON lacks. From the offset `from`, which is outside any string, each
/// becomes an empty string and as many blanks as keep all offsets.
pub fn blank_non_finite(text: &mut String, from: usize) {
    const WORDS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];
    if WORDS[..2].iter().all(|word| memchr::memmem::find(&text.as_bytes()[from..], word.as_bytes()).is_none()) {
        return;
    }
    let (mut at, mut is_in_string) = (from, false);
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
    const MAX_BYTES: u64 = 64_000_000;
    serde_json::from_str(&load(file, MAX_BYTES, log)?).map_err(|error| log.damaged(file, broken(file, &error))).ok()
}

/// The integer in a JSON number or string.
pub fn integer(value: &serde_json::Value) -> Option<i64> {
    value.as_i64().or_else(|| number::scaled(value.as_str()?.trim().as_bytes(), 0))
}

pub fn id(value: &serde_json::Value) -> Option<u32> {
    integer(value).and_then(number::id)
}
