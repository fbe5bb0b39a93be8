//! Walks the short, flat objects of which a trace has millions.
//!
//! Calling a parser for each key and value costs more than reading them. So the plain strings and numbers that a
//! profiler writes are passed here, and every other value goes to the [`Cursor`]. So does saying what is wrong.

use super::{Cursor, Fields, Scalar};

/// Its methods return none for what is not JSON, or is cut off.
pub struct RecordCursor<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> RecordCursor<'a> {
    pub fn new(text: &'a str) -> Self {
        RecordCursor { text, position: 0 }
    }

    /// The text that has been passed.
    pub fn passed(&self) -> &'a str {
        &self.text[..self.position]
    }

    /// Passes an object. `pass_value` is given each key as written, and must pass its value.
    #[inline(always)]
    pub fn object(&mut self, mut pass_value: impl FnMut(&mut Self, &'a [u8]) -> Option<()>) -> Option<()> {
        self.pass(b'{')?;
        if self.pass(b'}').is_some() {
            return Some(());
        }
        loop {
            let (_, start) = (self.peek().filter(|&byte| byte == b'"')?, self.position);
            self.position = string_end(self.text.as_bytes(), start).or_else(|| Some(self.parsed()?.1))?;
            let key = &self.text.as_bytes()[start + 1..self.position - 1];
            self.pass(b':')?;
            pass_value(self, key)?;
            if self.pass(b',').is_none() {
                return self.pass(b'}');
            }
        }
    }

    /// Passes the value of `key`, and keeps it if `fields` want it.
    #[inline(always)]
    pub fn field(&mut self, key: &[u8], fields: &mut impl Fields<'a>) -> Option<()> {
        let value = self.scalar()?;
        if let Some(field) = fields.field(key) {
            *field = value;
        }
        Some(())
    }

    /// As [`Cursor::scalar`].
    #[inline(always)]
    pub fn scalar(&mut self) -> Option<Scalar<'a>> {
        let (first, start, bytes) = (self.peek()?, self.position, self.text.as_bytes());
        let end = if first == b'"' { string_end(bytes, start) } else { number_end(bytes, start) };
        let (value, end) = match end {
            Some(end) => (Scalar(self.text.get(start..end)?), end),
            None => self.parsed()?,
        };
        self.position = end;
        Some(value)
    }

    /// The next byte that is not blank.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.text.as_bytes().get(self.position)?;
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return Some(byte);
            }
            self.position += 1;
        }
    }

    #[inline(always)]
    fn pass(&mut self, wanted: u8) -> Option<()> {
        (self.peek()? == wanted).then(|| self.position += 1)
    }

    /// The next value, of any kind, and where it ends.
    #[inline(always)]
    fn parsed(&self) -> Option<(Scalar<'a>, usize)> {
        parse_value(self.text, self.position)
    }
}

#[inline(never)]
fn parse_value(text: &str, start: usize) -> Option<(Scalar<'_>, usize)> {
    let mut cursor = Cursor::new(&text[start..]);
    Some((cursor.scalar().ok()?, start + cursor.passed().len()))
}

/// Where the string that opens at `start` ends, unless it has a `\u` escape or lies at the very end of `bytes`.
#[inline(always)]
fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    let mut position = start + 1;
    loop {
        // Eight bytes at once. The lowest top bit that is set marks the first byte below `bound`.
        let word = u64::from_le_bytes(*bytes.get(position..)?.first_chunk()?);
        let below = |word: u64, bound: u8| word.wrapping_sub(EACH_BYTE * u64::from(bound)) & !word;
        let equal = |byte: u8| below(word ^ (EACH_BYTE * u64::from(byte)), 1);
        let marks = (equal(b'"') | equal(b'\\') | below(word, b' ')) & (EACH_BYTE << 7);
        if marks == 0 {
            position += size_of::<u64>();
            continue;
        }
        position += marks.trailing_zeros() as usize / 8;
        match bytes[position..] {
            [b'"', ..] => return Some(position + 1),
            [b'\\', b'"' | b'\\' | b'/' | b'n' | b'r' | b't', ..] => position += 2,
            _ => return None,
        }
    }
}

/// Where a number like `12.05` that begins at `start` ends, if it is the last thing in its field.
#[inline(always)]
fn number_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut end = digits_end(bytes, start)?;
    if bytes[start] == b'0' && end > start + 1 {
        return None;
    }
    if bytes[end] == b'.' {
        end = digits_end(bytes, end + 1)?;
    }
    matches!(bytes[end], b',' | b'}').then_some(end)
}

/// The position of the byte after one or more digits.
#[inline(always)]
fn digits_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut end = start;
    while bytes.get(end)?.is_ascii_digit() {
        end += 1;
    }
    (end > start).then_some(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: [&str; 4] = [r#""ts""#, r#""Input Dims""#, r#""""#, r#""caf\u00e9 \"x\"""#];
    #[rustfmt::skip]
    const VALUES: [&str; 18] = [
        "0", "12.050", "4294967295", "-1", "1e3", "2.5E-3", "NaN", "-Infinity", "null", "true", r#""""#, r#""算子 é""#,
        r#""1767225601000125.080\t""#, r#""a.py(1): f;\r\nb.py(2): g""#, r#""C:\\x\\""#, r#""\ud83d\ude00\b""#,
        r#"[[1, 2], {"a": "}"}]"#, "{}",
    ];
    const DAMAGE: [&str; 14] = ["\"", "\\", ",", ":", "{", "}", "0", ".", "e", "-", " ", "\n", "\u{1}", "é"];

    #[test]
    fn whole_and_damaged_objects_read_as_the_parser_reads_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut valid = 0;
        for _ in 0..20_000 {
            let blank = random.choice(["", " ", "\r\n\t"]).unwrap();
            let fields: Vec<_> = (0..random.usize(..5))
                .map(|_| format!("{blank}{}:{blank}{}", random.choice(KEYS).unwrap(), random.choice(VALUES).unwrap()))
                .collect();
            let mut text = format!("{{{}{blank}}}{}", fields.join(","), " ".repeat(random.usize(..10)));
            let place = text.floor_char_boundary(random.usize(..text.len()));
            match random.u8(..4) {
                0 => text.insert_str(place, random.choice(DAMAGE).unwrap()),
                1 => _ = text.remove(place),
                2 => text.truncate(place),
                _ => {}
            }
            let (mut parser, mut expected) = (Cursor::new(&text), Vec::new());
            let parsed = parser.object(|cursor, key| cursor.scalar().map(|value| expected.push((key, value.0))));
            let (mut cursor, mut fields) = (RecordCursor::new(&text), Vec::new());
            let walked = cursor.object(|cursor, key| cursor.scalar().map(|value| fields.push((key, value.0))));
            assert_eq!(
                walked.map(|()| (fields, cursor.passed())),
                parsed.ok().map(|()| (expected, parser.passed())),
                "{text}"
            );
            valid += usize::from(walked.is_some());
        }
        assert!((5_000..15_000).contains(&valid), "{valid}");
    }
}
