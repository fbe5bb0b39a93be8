//! How a CSV file is spelled. The profiler has one way; spreadsheets that save its files again have several.

use std::borrow::Cow;

use csv::{ByteRecord, ReaderBuilder};

const DELIMITERS: &[u8] = b",;\t|";
/// Room for a title and notes above the header.
const MOST_LINES_ABOVE_HEADER: usize = 30;

/// The names that one column has had, as the profiler spells them.
pub type Names = &'static [&'static str];

pub struct Dialect {
    pub delimiter: u8,
    pub decimal_mark: u8,
    /// Where the header starts, and how many lines are above it.
    pub header_offset: usize,
    pub lines_above: u64,
    pub headers: Vec<String>,
}

impl Dialect {
    /// Finds the header with all `required` columns in the start of a file; else the column that the best line lacks.
    pub fn detect(head: &[u8], required: &[Names]) -> Result<Dialect, Names> {
        let mut nearest = required.to_vec();
        let ends_line = |&at: &usize| head[at] == b'\n' || head.get(at + 1) != Some(&b'\n');
        let breaks = memchr::memchr2_iter(b'\n', b'\r', head).filter(ends_line);
        let starts = std::iter::once(0).chain(breaks.map(|at| at + 1));
        for (header_offset, lines_above) in starts.take(MOST_LINES_ABOVE_HEADER).zip(0..) {
            let rest = &head[header_offset..];
            let line = &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
            for &delimiter in DELIMITERS.iter().filter(|delimiter| line.contains(delimiter)) {
                let headers = split_header(line, delimiter);
                let missing: Vec<Names> =
                    required.iter().copied().filter(|names| position(&headers, names).is_none()).collect();
                if missing.is_empty() {
                    let decimal_mark = decimal_mark(rest, delimiter, &headers);
                    return Ok(Dialect { delimiter, decimal_mark, header_offset, lines_above, headers });
                }
                if missing.len() < nearest.len() {
                    nearest = missing;
                }
            }
        }
        Err(nearest.first().copied().unwrap_or_default())
    }

    /// `cell` with a decimal point and no grouping marks. A mark out of place stays, so that the cell fails to parse.
    pub fn plain_number<'a>(&self, cell: &'a [u8]) -> Cow<'a, [u8]> {
        if cell.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.' && self.decimal_mark == b'.') {
            return Cow::Borrowed(cell);
        }
        let text = String::from_utf8_lossy(cell);
        let (whole, fraction) = text.split_once(char::from(self.decimal_mark)).unwrap_or((&text, ""));
        let mut groups = whole.split([',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}']);
        let mut plain = groups.next().unwrap_or_default().to_owned();
        for group in groups {
            if group.len() != 3 {
                return Cow::Borrowed(cell);
            }
            plain.push_str(group);
        }
        if !fraction.is_empty() {
            plain.extend([".", fraction]);
        }
        Cow::Owned(plain.into_bytes())
    }
}

pub fn reader_builder(delimiter: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    builder
}

/// The column that has one of `names`, whatever its case, spacing and punctuation.
pub fn position(headers: &[String], names: Names) -> Option<usize> {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase())
    }
    names.iter().find_map(|name| headers.iter().position(|header| letters(header).eq(letters(name))))
}

fn split_header(line: &[u8], delimiter: u8) -> Vec<String> {
    let cells = line.split(|&byte| byte == delimiter).map(String::from_utf8_lossy);
    cells.map(|cell| cell.trim_matches(['\u{feff}', '"', ' ', '\t', '\u{a0}']).to_owned()).collect()
}

/// The mark of the first number that leaves no doubt: `1,234` could be either, `0,234` and `1.234,5` could not.
fn decimal_mark(table: &[u8], delimiter: u8, headers: &[String]) -> u8 {
    let is_shape: Vec<bool> = headers.iter().map(|header| header.to_lowercase().contains("shape")).collect();
    let mut reader = reader_builder(delimiter).from_reader(table);
    let mut record = ByteRecord::new();
    let mut doubtful = None;
    while reader.read_byte_record(&mut record).unwrap_or(false) {
        for (cell, _) in record.iter().zip(&is_shape).filter(|(_, is_shape)| !**is_shape) {
            match last_mark(cell.trim_ascii()) {
                Some((mark, true)) => return mark,
                Some((mark, false)) => doubtful = doubtful.or(Some(mark)),
                None => {}
            }
        }
    }
    // The profiler writes three decimals and no grouping, so a lone mark is its decimal mark.
    doubtful.filter(|_| delimiter != b',').unwrap_or(b'.')
}

/// The last mark of a number, and whether it can only be the decimal mark.
fn last_mark(cell: &[u8]) -> Option<(u8, bool)> {
    let is_mark = |byte: &u8| b",.".contains(byte);
    let at = cell.iter().rposition(is_mark)?;
    let (whole, mark, fraction) = (&cell[..at], cell[at], &cell[at + 1..]);
    let is_number = cell.iter().all(|byte| byte.is_ascii_digit() || is_mark(byte));
    let could_group = fraction.len() == 3 && whole.len() <= 3 && whole != b"0";
    (is_number && !whole.contains(&mark)).then_some((mark, !could_group))
}
