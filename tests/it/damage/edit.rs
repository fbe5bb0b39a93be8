//! One piece of damage to a set of files. The fuzzer shares this file.

use std::ops::Range;

use npulens::files::{File, Tree};

/// Paths and contents.
pub type Files = Vec<(String, Vec<u8>)>;

pub fn tree(files: Files) -> Tree {
    files.into_iter().map(|(path, bytes)| File::in_memory(path, bytes)).collect()
}

/// Numbers at the edges of the types that hold them. Times in text are microseconds, and are kept as nanoseconds.
const EXTREME_TEXTS: &[&str] = &[
    "0",
    "-1",
    "0.001",
    "65535",
    "2147483647",
    "4294967295",
    "1000000000000",
    "4600000000000000",
    "9223372036854775",
    "-9223372036854775",
    "9223372036854775807",
    "18446744073709551615",
    "1e308",
    "1e-308",
    "NaN",
    "null",
    "[]",
    "",
];
const EXTREME_WORDS: &[u64] = &[0, 1, u64::MAX, u64::MAX - 1, 1 << 63, (1 << 63) - 1, 1 << 62, 1 << 48, (1 << 31) - 1];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Cut,
    Empty,
    Missing,
    /// The content twice over.
    Doubled,
    /// A second file of the same path.
    Twin,
    Flip,
    Insert,
    Remove,
    /// Another part of the file goes over this one.
    Overwrite,
    /// A binary field gets an extreme value.
    Word,
    /// A number in a text gets an extreme value.
    Number,
    /// A word in a text is replaced by another of that text.
    Token,
    /// A line, or a record's worth of bytes, is repeated elsewhere.
    Repeat,
}

#[derive(Clone, Copy, Debug)]
pub struct Edit {
    pub action: Action,
    pub file: usize,
    pub position: usize,
    /// A second position, for the actions that copy.
    pub source: usize,
    pub value: u8,
}

impl Edit {
    pub const BYTES: usize = 10;

    /// Any bytes are an edit. Those that leave a file readable are the likeliest, since they reach furthest.
    pub fn from_bytes(bytes: [u8; Edit::BYTES]) -> Edit {
        use Action::*;
        const ACTIONS: &[Action] = &[
            Flip, Flip, Flip, Word, Word, Word, Number, Number, Number, Token, Token, Overwrite, Repeat, Insert,
            Remove, Cut, Cut, Empty, Missing, Doubled, Twin,
        ];
        let number = |range: Range<usize>| bytes[range].iter().fold(0, |number, &byte| number << 8 | usize::from(byte));
        let action = ACTIONS[number(0..1) % ACTIONS.len()];
        Edit { action, file: number(1..3), position: number(3..6), source: number(6..9), value: bytes[9] }
    }

    /// Damages `files[index]`. A missing file keeps its place under a name that readers pass over.
    pub fn apply(self, files: &mut Files, index: usize) {
        match self.action {
            Action::Missing => files[index] = (format!(".missing-{index}"), Vec::new()),
            Action::Twin => files.push(files[index].clone()),
            _ => self.apply_to_bytes(&mut files[index].1),
        }
    }

    pub fn apply_to_bytes(self, bytes: &mut Vec<u8>) {
        let size = bytes.len();
        if size == 0 {
            return;
        }
        let (at, source, value) = (self.position % size, self.source % size, usize::from(self.value));
        let span = |start: usize, length: usize| start..size.min(start + length);
        let (replaced, new) = match self.action {
            Action::Cut => (at..size, Vec::new()),
            Action::Empty | Action::Missing => (0..size, Vec::new()),
            Action::Doubled | Action::Twin => (0..0, bytes.clone()),
            Action::Flip => (span(at, 1), vec![bytes[at] ^ self.value.max(1)]),
            Action::Insert => (at..at, vec![self.value; 1 + source % 8]),
            Action::Remove => (span(at, 1 + value), Vec::new()),
            Action::Overwrite => {
                let new = bytes[span(source - source % 8, 1 + value)].to_vec();
                (span(at - at % 8, new.len()), new)
            }
            Action::Word => {
                let width = [2, 4, 8, 8][source % 4];
                let new = EXTREME_WORDS[value % EXTREME_WORDS.len()].to_le_bytes()[..width].to_vec();
                (span(at - at % width, width), new)
            }
            Action::Number => {
                let is_numeric = |byte: u8| byte.is_ascii_digit() || byte == b'.';
                (run_from(bytes, at, is_numeric), EXTREME_TEXTS[value % EXTREME_TEXTS.len()].into())
            }
            Action::Token => (run_from(bytes, at, is_in_word), bytes[run_from(bytes, source, is_in_word)].to_vec()),
            Action::Repeat => {
                let [to, from] = [at, source].map(|position| entry_at(bytes, position));
                (to.start..to.start, bytes[from].to_vec())
            }
        };
        bytes.splice(replaced, new);
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}

/// The whole run of such bytes that is at or after `at`.
fn run_from(bytes: &[u8], at: usize, belongs: impl Fn(u8) -> bool) -> Range<usize> {
    let Some(inside) = (at..bytes.len()).find(|&index| belongs(bytes[index])) else { return at..at };
    let before = bytes[..inside].iter().rev().take_while(|&&byte| belongs(byte)).count();
    inside - before..inside + bytes[inside..].iter().take_while(|&&byte| belongs(byte)).count()
}

/// The line at `at`, or in a binary file the commonest size of record.
fn entry_at(bytes: &[u8], at: usize) -> Range<usize> {
    const RECORD_BYTES: usize = 64;
    let entry = if bytes.contains(&0) {
        at - at % RECORD_BYTES..at - at % RECORD_BYTES + RECORD_BYTES
    } else {
        let line = run_from(bytes, at, |byte| byte != b'\n');
        line.start..line.end + 1
    };
    entry.start..entry.end.min(bytes.len())
}
