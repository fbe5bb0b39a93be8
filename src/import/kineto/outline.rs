//! What the two ends of a file tell: whether it is a Kineto trace, whose, and from when.

use std::io::{Read, Seek, SeekFrom};
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use crate::files::File;
use crate::import::decode;
use crate::import::number::{self, MICROSECONDS};
use crate::model::Ns;

const END_BYTES: u64 = 1 << 16;
/// The user's metadata and the groups of a large job can put the first event this far in.
const MAX_HEAD_BYTES: u64 = 1 << 22;
/// Keys that only Kineto writes. `schemaVersion` may follow the events, and Ascend's traces may be wrapped in it.
const KEYS: &[&str] = &[
    "\"deviceProperties\"",
    "\"distributedInfo\"",
    "\"baseTimeNanoseconds\"",
    "\"External id\"",
    "\"external id\"",
    "\"Ev Idx\"",
    "\"correlation\"",
];

/// The start of a JSON object up to its first events.
fn head(file: &File) -> Option<Vec<u8>> {
    let (mut input, mut head) = (decode::open(file).ok()?, Vec::new());
    let mut wanted = END_BYTES;
    loop {
        // What precedes a read error is enough.
        let has_more = input.by_ref().take(wanted).read_to_end(&mut head).is_ok_and(|read| read as u64 == wanted);
        let is_object = head.iter().find(|byte| matches!(byte, b'{' | b'[')) == Some(&b'{');
        wanted = head.len() as u64;
        if !has_more || !is_object || wanted >= MAX_HEAD_BYTES || memmem::find_iter(&head, b"\"ph\"").nth(1).is_some() {
            return Some(head);
        }
    }
}

pub fn is_kineto(file: &File) -> bool {
    let has = |head: &[u8], key: &str| memmem::find(head, key.as_bytes()).is_some();
    head(file).is_some_and(|head| {
        let is_trace = has(&head, "\"traceEvents\"") || has(&head, "\"ph\"");
        is_trace && KEYS.iter().any(|key| has(&head, key)) && !has(&head, "\"Task Type\"")
    })
}

/// A trace's rank, and the time of its first event on the file's own clock.
pub fn rank_and_start(file: &File) -> (Option<u32>, Option<Ns>) {
    static RANK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u)"distributedInfo"\s*:\s*\{(?s:.)*?"rank"\s*:\s*([0-9]+)"#).expect("valid"));
    static START: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?-u)"ts"\s*:\s*"?([0-9.]+)"#).expect("valid"));
    let number = |pattern: &Regex, text: &[u8], power| number::scaled(&pattern.captures(text)?[1], power);
    let head = head(file).unwrap_or_default();
    let rank = number(&RANK, &head, 0).or_else(|| number(&RANK, &tail(file)?, 0));
    (rank.and_then(number::id), number(&START, &head, MICROSECONDS).and_then(number::instant))
}

fn tail(file: &File) -> Option<Vec<u8>> {
    let (mut input, mut tail) = (file.open().ok()?, Vec::new());
    input.seek(SeekFrom::Start(file.size.saturating_sub(END_BYTES))).ok()?;
    input.take(END_BYTES).read_to_end(&mut tail).ok()?;
    Some(tail)
}
