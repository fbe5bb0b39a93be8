//! The events of a trace one by one, through a window of bounded size.

use std::io::{self, ErrorKind, Read};

use serde::de::IgnoredAny;

use super::event::{AscendArgs, AscendEvent, TraceEvent};
use crate::files::File;
use crate::import::damage::{self, SetAside};
use crate::import::decode;
use crate::import::json::{self, Cursor, Fields, Parsed};
use crate::model::{Notice, Text};
use crate::text;

const EVENTS_KEY: &str = "\"traceEvents\"";
/// Small enough to stay in the processor's cache.
const WINDOW_BYTES: usize = 128 << 10;
/// Far above an event with the deepest call stack.
const MAX_EVENT_BYTES: usize = 16_000_000;
/// Past this many broken places the rest of a file is not worth searching.
const MAX_BROKEN_PLACES: u32 = 100_000;

/// Why an event was refused, if it was.
pub type Verdict = Result<(), fn() -> Text>;

/// Takes the events of one dialect of trace.
pub trait EventSink {
    type Args<'a>: Fields<'a>;

    fn add<'a>(&mut self, event: &TraceEvent<'a, Self::Args<'a>>) -> Verdict;

    /// The object around the events, as JSON in which they are an empty list. It is not called for a bare array.
    fn enclosing(&mut self, _json: &str) {}
}

impl<F: FnMut(&AscendEvent) -> Verdict> EventSink for F {
    type Args<'a> = AscendArgs<'a>;

    fn add<'a>(&mut self, event: &TraceEvent<'a, Self::Args<'a>>) -> Verdict {
        self(event)
    }
}

struct TextWindow {
    input: Box<dyn Read>,
    text: String,
    /// What was read after the last comma or brace, so that the window cuts no character, number or word in two.
    pending: Vec<u8>,
    /// The next byte to parse.
    position: usize,
    /// The offset in the file of the window's first byte.
    origin: u64,
    /// What precedes the events in an enclosing object.
    opening: Option<String>,
    failure: Option<io::Error>,
}

impl TextWindow {
    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.position..]
    }

    fn offset(&self) -> u64 {
        self.origin + self.position as u64
    }

    /// Drops what was parsed and reads on; false if there is no more.
    fn refill(&mut self) -> bool {
        self.origin = self.offset();
        self.text.drain(..std::mem::take(&mut self.position));
        let before = self.text.len();
        let mut has_ended = false;
        while self.text.len() == before && !has_ended {
            if before + self.pending.len() > MAX_EVENT_BYTES {
                let cause = format!("an event is longer than {MAX_EVENT_BYTES} bytes");
                self.failure = Some(io::Error::new(ErrorKind::FileTooLarge, cause));
            }
            let known = self.pending.len();
            if self.failure.is_none() {
                // A long event is parsed again after each refill, so its window doubles.
                let wanted = WINDOW_BYTES.max(before.min(MAX_EVENT_BYTES - before));
                self.failure = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.pending).err();
            }
            has_ended = self.pending.len() == known;
            let last = memchr::memrchr2(b',', b'}', &self.pending[known..]).map_or(0, |last| known + last + 1);
            let whole = if has_ended { known } else { last };
            self.text.push_str(&decode::text(&self.pending[..whole]));
            self.pending.drain(..whole);
        }
        self.text.len() > before
    }

    /// Moves to the next character whose first byte is `wanted`, and returns that byte.
    fn seek(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        loop {
            if let Some(ahead) = self.rest().iter().position(|&byte| wanted(byte)) {
                self.position += ahead;
                return Some(self.rest()[0]);
            }
            self.position = self.text.len();
            self.refill().then_some(())?;
        }
    }

    /// Moves into the array of events, which is the whole file or the value of `traceEvents`.
    fn enter_array(&mut self) -> Option<()> {
        self.refill();
        if self.seek(|byte| !byte.is_ascii_whitespace())? == b'{' {
            let key = loop {
                match memchr::memmem::find(self.rest(), EVENTS_KEY.as_bytes()) {
                    Some(key) => break key,
                    None => self.refill().then_some(())?,
                }
            };
            self.opening = Some(self.text[self.position..][..key].to_owned());
            self.position += key;
            self.seek(|byte| byte == b'[')?;
        }
        (self.rest()[0] == b'[').then(|| self.position += 1)
    }

    /// Whether the `]` here ends the events: only the rest of an enclosing object may follow it.
    fn leave_array(&mut self) -> bool {
        self.position += 1;
        match self.seek(is_content) {
            None => true,
            Some(next) => self.opening.is_some() && matches!(next, b'"' | b'}'),
        }
    }

    /// The enclosing object, once the events are read. What follows them is lost with the end of the file.
    fn enclosing(&mut self, is_whole: bool) -> Option<String> {
        let opening = self.opening.take()?;
        while is_whole && self.refill() {}
        let closing = if is_whole { &self.text[self.position..] } else { "" };
        let comma = if closing.starts_with('"') { "," } else { "" };
        let whole = format!("{opening}{EVENTS_KEY}:[]{comma}{closing}");
        Some(if serde_json::from_str::<IgnoredAny>(&whole).is_ok() {
            whole
        } else {
            format!("{opening}{EVENTS_KEY}:[]}}")
        })
    }

    /// Moves from a broken event to the next `{` that follows `},`.
    fn skip_to_next_event(&mut self) -> Option<()> {
        loop {
            self.seek(|byte| byte == b'}')?;
            self.position += 1;
            if self.seek(|byte| !byte.is_ascii_whitespace())? == b',' && self.seek(is_content)? == b'{' {
                return Some(());
            }
        }
    }
}

fn is_content(byte: u8) -> bool {
    !byte.is_ascii_whitespace() && byte != b','
}

/// Calls `read` with every complete event; it says why if it refuses one. Returns what was wrong with the file.
pub fn each_event(file: &File, mut read: impl FnMut(&AscendEvent) -> Verdict) -> Vec<Notice> {
    read_into(file, &mut read)
}

/// Gives `sink` every complete event. Returns what was wrong with the file.
pub fn read_into(file: &File, sink: &mut impl EventSink) -> Vec<Notice> {
    let mut window = match decode::open_unchecked(file) {
        Ok(input) => TextWindow {
            input,
            text: String::new(),
            pending: Vec::new(),
            position: 0,
            origin: 0,
            opening: None,
            failure: None,
        },
        Err(error) => return vec![damage::unreadable(file, error)],
    };
    let mut set_aside = SetAside::default();
    let ending = match window.enter_array() {
        Some(()) => read_array(&mut window, sink, &mut set_aside).err().map(|at| damage::truncated(file, at)),
        None => {
            Some(damage::wrong_content(file, text!("it is not a list of trace events.", "内容不是 Trace 事件列表。")))
        }
    };
    window.enclosing(ending.is_none()).into_iter().for_each(|json| sink.enclosing(&json));
    // A file that is refused was not cut off.
    let ending = ending.filter(|_| window.failure.as_ref().is_none_or(|error| error.kind() != ErrorKind::FileTooLarge));
    let failure = window.failure.map(|error| damage::unreadable(file, error));
    [failure, ending, set_aside.notice(file)].into_iter().flatten().collect()
}

/// Fails with the offset after which no event is complete.
fn read_array(window: &mut TextWindow, sink: &mut impl EventSink, set_aside: &mut SetAside) -> Result<(), u64> {
    // A script that joins traces may leave each in a list of its own.
    let (mut broken_places, mut inner_lists) = (0, 0u64);
    loop {
        match (window.seek(is_content).ok_or(window.offset())?, inner_lists) {
            (b']', 0) => break,
            (bracket @ (b'[' | b']'), _) => {
                inner_lists = if bracket == b'[' { inner_lists + 1 } else { inner_lists - 1 };
                window.position += 1;
                continue;
            }
            _ => {}
        }
        let offset = window.offset();
        let (length, outcome) = read_event(&window.text[window.position..], sink);
        match length {
            Ok(length) => window.position += length,
            Err(error) if json::is_cut_off(&error) => {
                window.refill().then_some(()).ok_or(offset)?;
                continue;
            }
            Err(error) if json::mend_lone_surrogate(&mut window.text, window.position, &error) => continue,
            Err(_) => {
                broken_places += 1;
                window.skip_to_next_event().filter(|()| broken_places < MAX_BROKEN_PLACES).ok_or(offset)?;
            }
        }
        if let Err(why) = outcome {
            set_aside.add(|| text!("the entry at byte {offset} {why}", "第 {offset} 字节处的条目{why}", why = why()));
        }
    }
    let offset = window.offset();
    window.leave_array().then_some(()).ok_or(offset)
}

/// The length of the first value in `text`, and what `sink` made of it.
// A browser optimises a function between calls, so the work must not be inlined into a loop that is entered once.
#[inline(never)]
fn read_event<S: EventSink>(text: &str, sink: &mut S) -> (Parsed<usize>, Verdict) {
    let mut event = TraceEvent::default();
    if event.read(text).is_some() {
        return (Ok(event.json.len()), sink.add(&event));
    }
    let mut cursor = Cursor::new(text);
    let length = cursor.scalar().map(|_| cursor.passed().len());
    (length, Err(|| text!("is not a valid event", "不是有效的事件")))
}
