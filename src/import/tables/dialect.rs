//! How a CSV file is spelled. The profiler has one way; spreadsheets that save its files again have several.

use std::borrow::Cow;

use csv::{ByteRecord, ReaderBuilder};

const DELIMITERS: &[u8] = b",;\t|";
/// Room for a title and notes above the header.
const MOST_LINES_ABOVE_HEADER: usize = 30;
/// The rows that are searched for decimal marks.
const SAMPLE_ROWS: usize = 200;

/// The names that one column has had, as the profiler spells them.
pub type Names = &'static [&'static str];

#[derive(Clone, Copy)]
enum DecimalMark {
    Known(u8),
    /// The column has only numbers like `1.234`, while the rest of the file uses this other mark.
    Unclear(u8),
}

pub struct Dialect {
    pub delimiter: u8,
    decimal_marks: Vec<DecimalMark>,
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
                    let decimal_marks = decimal_marks(rest, delimiter, &headers);
                    return Ok(Dialect { delimiter, decimal_marks, header_offset, lines_above, headers });
                }
                if missing.len() < nearest.len() {
                    nearest = missing;
                }
            }
        }
        Err(nearest.first().copied().unwrap_or_default())
    }

    pub fn has_decimal_point(&self, column: Option<usize>) -> bool {
        matches!(column.and_then(|column| self.decimal_marks.get(column)), Some(DecimalMark::Known(b'.')))
    }

    /// A cell of `column` with a decimal point and no grouping marks; none if a mark is out of place, or if its meaning is
    /// unclear and the column is not one of integers.
    pub fn plain_number<'a>(&self, cell: &'a [u8], column: usize, is_integer: bool) -> Option<Cow<'a, [u8]>> {
        let mark = match *self.decimal_marks.get(column)? {
            DecimalMark::Unclear(mark)
                if !is_integer && cell.iter().any(|&byte| b",.".contains(&byte) && byte != mark) =>
            {
                return None;
            }
            DecimalMark::Known(mark) | DecimalMark::Unclear(mark) => mark,
        };
        if cell.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.' && mark == b'.') {
            return Some(Cow::Borrowed(cell));
        }
        let text = String::from_utf8_lossy(cell);
        let (whole, fraction) = text.split_once(char::from(mark)).unwrap_or((&text, ""));
        let mut groups = whole.split([',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}']);
        let mut plain = groups.next().unwrap_or_default().to_owned();
        for group in groups {
            if group.len() != 3 {
                return None;
            }
            plain.push_str(group);
        }
        if !fraction.is_empty() {
            plain.extend([".", fraction]);
        }
        Some(Cow::Owned(plain.into_bytes()))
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

/// Each column's decimal mark, from its numbers that leave no doubt: `1,234` could be either, `0,234` and `1.234,5`
/// could not. Columns differ, because a spreadsheet leaves alone what it takes for text.
fn decimal_marks(table: &[u8], delimiter: u8, headers: &[String]) -> Vec<DecimalMark> {
    let is_shape: Vec<bool> = headers.iter().map(|header| header.to_lowercase().contains("shape")).collect();
    let mut reader = reader_builder(delimiter).from_reader(table);
    let mut record = ByteRecord::new();
    let (mut sure, mut doubtful) = (vec![None; headers.len()], vec![None; headers.len()]);
    for _ in 0..SAMPLE_ROWS {
        if !reader.read_byte_record(&mut record).unwrap_or(false) {
            break;
        }
        for (column, cell) in record.iter().enumerate().take(headers.len()).filter(|(column, _)| !is_shape[*column]) {
            if let Some((mark, is_sure)) = last_mark(cell.trim_ascii()) {
                let marks = if is_sure { &mut sure } else { &mut doubtful };
                marks[column].get_or_insert(mark);
            }
        }
    }
    // The profiler writes no commas in numbers, so one column of decimal commas shows a spreadsheet's setting.
    let seen = |marks: &[Option<u8>], mark: u8| marks.contains(&Some(mark));
    let has_commas = seen(&sure, b',') || delimiter != b',' && seen(&doubtful, b',') && !seen(&sure, b'.');
    let usual = if has_commas { b',' } else { b'.' };
    let of_column = |(sure, doubtful): (&Option<u8>, &Option<u8>)| match (*sure, *doubtful) {
        (Some(mark), _) => DecimalMark::Known(mark),
        (None, Some(mark)) if mark != usual && (delimiter != b',' || has_commas) => DecimalMark::Unclear(usual),
        _ => DecimalMark::Known(usual),
    };
    sure.iter().zip(&doubtful).map(of_column).collect()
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
