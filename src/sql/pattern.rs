//! The patterns of `LIKE` and `GLOB`.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

use super::error::{Result, refusal};
use super::limits::MAX_PATTERN_BYTES;

#[derive(Debug, PartialEq)]
pub(crate) struct Pattern(Vec<Piece>);

#[derive(Debug, PartialEq)]
enum Piece {
    AnyRun,
    AnyOne,
    /// An ASCII letter matches in either case.
    Exactly(char),
    /// A character that is in one of the ranges, or if `negated` in none.
    Among {
        ranges: Vec<RangeInclusive<char>>,
        negated: bool,
    },
}

fn check_length(pattern: &str) -> Result<()> {
    if pattern.len() <= MAX_PATTERN_BYTES {
        return Ok(());
    }
    Err(refusal!(
        "A LIKE or GLOB pattern may have {MAX_PATTERN_BYTES} bytes at most.",
        "LIKE 或 GLOB 模式最多 {MAX_PATTERN_BYTES} 字节。"
    ))
}

/// What follows a `[`. A `]` in first place is a member, and a set that never ends matches nothing.
fn set(characters: &mut Peekable<Chars>) -> Piece {
    let negated = characters.next_if_eq(&'^').is_some();
    let mut ranges = Vec::from_iter(characters.next_if_eq(&']').map(|bracket| bracket..=bracket));
    let mut previous = None;
    while let Some(character) = characters.next() {
        let last = previous.filter(|_| character == '-').and_then(|_| characters.next_if(|&next| next != ']'));
        match (character, previous.take().zip(last)) {
            (']', _) => return Piece::Among { ranges, negated },
            (_, Some((first, last))) => ranges.push(first..=last),
            _ => {
                ranges.push(character..=character);
                previous = Some(character);
            }
        }
    }
    Piece::Among { ranges: Vec::new(), negated: false }
}

impl Pattern {
    /// For `LIKE`.
    pub fn new(pattern: &str, escape: Option<char>) -> Result<Pattern> {
        check_length(pattern)?;
        let (mut characters, mut pieces) = (pattern.chars(), Vec::new());
        while let Some(character) = characters.next() {
            pieces.push(match character {
                _ if Some(character) == escape => Piece::Exactly(characters.next().ok_or_else(|| {
                    refusal!("The LIKE pattern ends in its ESCAPE character.", "LIKE 模式不能以 ESCAPE 字符结尾。")
                })?),
                '%' => Piece::AnyRun,
                '_' => Piece::AnyOne,
                _ => Piece::Exactly(character),
            });
        }
        Ok(Pattern(pieces))
    }

    /// For `GLOB`, in which case matters.
    pub fn glob(pattern: &str) -> Result<Pattern> {
        check_length(pattern)?;
        let (mut characters, mut pieces) = (pattern.chars().peekable(), Vec::new());
        while let Some(character) = characters.next() {
            pieces.push(match character {
                '*' => Piece::AnyRun,
                '?' => Piece::AnyOne,
                '[' => set(&mut characters),
                _ => Piece::Among { ranges: vec![character..=character], negated: false },
            });
        }
        Ok(Pattern(pieces))
    }

    pub fn exactly(text: &str) -> Pattern {
        Pattern(text.chars().map(Piece::Exactly).collect())
    }

    pub fn containing(text: &str) -> Pattern {
        Pattern([Piece::AnyRun].into_iter().chain(text.chars().map(Piece::Exactly)).chain([Piece::AnyRun]).collect())
    }

    /// On a mismatch only the last `%` takes one more character, so the time is at most pattern × text.
    pub fn matches(&self, text: &str) -> bool {
        let (mut pieces, mut rest) = (self.0.as_slice(), text.chars());
        let mut last_run = None;
        loop {
            if let [Piece::AnyRun, after @ ..] = pieces {
                pieces = after;
                last_run = Some((after, rest.clone()));
                continue;
            }
            match (pieces, rest.next()) {
                ([], None) => return true,
                ([Piece::AnyOne, after @ ..], Some(_)) => pieces = after,
                ([Piece::Exactly(wanted), after @ ..], Some(found)) if wanted.eq_ignore_ascii_case(&found) => {
                    pieces = after;
                }
                ([Piece::Among { ranges, negated }, after @ ..], Some(found))
                    if ranges.iter().any(|range| range.contains(&found)) != *negated =>
                {
                    pieces = after;
                }
                _ => {
                    let Some((after, resume)) = &mut last_run else { return false };
                    if resume.next().is_none() {
                        return false;
                    }
                    (pieces, rest) = (*after, resume.clone());
                }
            }
        }
    }
}
