//! How a CSV file spells its numbers. One rule holds for the whole file.

use std::borrow::Cow;

/// What may stand between groups of three digits.
const GROUPING_MARKS: [char; 7] = [',', '.', ' ', '\'', '’', '\u{a0}', '\u{202f}'];
/// A spreadsheet leaves longer numbers, such as times, as the text that they were.
const MAX_SPREADSHEET_DIGITS: usize = 15;

#[derive(Clone, Copy)]
pub struct NumberStyle {
    pub has_decimal_comma: bool,
    /// Whether the other mark is known to group digits.
    groups_digits: bool,
}

impl NumberStyle {
    /// A file has decimal commas if its first `cells` show one beyond doubt, and no decimal point.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>, delimiter: u8) -> NumberStyle {
        let (mut commas, mut points, mut groups_digits) = (false, false, false);
        for cell in cells.filter(|cell| !is_left_as_text(cell)).map(str::trim_ascii) {
            if cell.bytes().all(|byte| byte.is_ascii_digit() || b",.".contains(&byte)) {
                commas |= certain_mark(cell) == Some(',');
                points |= certain_mark(cell) == Some('.');
                groups_digits |= cell.matches([',', '.']).count() > 1;
            }
        }
        NumberStyle {
            has_decimal_comma: commas && !points,
            groups_digits: groups_digits || points && delimiter == b',',
        }
    }

    /// `cell` with a decimal point and no grouping; none if a mark is out of place, or could mean two things.
    pub fn plain<'a>(self, cell: &'a str, is_integer: bool) -> Option<Cow<'a, str>> {
        let number = cell.trim_ascii();
        let keeps_point = certain_mark(number) == Some('.') || cell.ends_with('\t') && !number.contains(',');
        let (mark, other) = if self.has_decimal_comma && !keeps_point { (',', '.') } else { ('.', ',') };
        let (whole, fraction) = number.split_once(mark).unwrap_or((number, ""));
        let is_doubtful = whole.matches(other).count() == 1 && fraction.is_empty();
        if is_doubtful && !is_integer && !self.groups_digits {
            return None;
        }
        let mut groups = whole.split(GROUPING_MARKS);
        let first = groups.next().unwrap_or_default();
        if first == whole && mark == '.' {
            return Some(number.into());
        }
        let mut plain = first.to_owned();
        for group in groups {
            (group.len() == 3 && starts_groups(first)).then(|| plain.push_str(group))?;
        }
        plain.extend(if fraction.is_empty() { ["", ""] } else { [".", fraction] });
        Some(plain.into())
    }
}

/// The profiler ends a cell with a tab so that spreadsheets leave it alone.
fn is_left_as_text(cell: &str) -> bool {
    cell.ends_with('\t')
        || cell.bytes().filter(u8::is_ascii_digit).count() > MAX_SPREADSHEET_DIGITS && cell.contains('.')
}

fn starts_groups(digits: &str) -> bool {
    let digits = digits.trim_start_matches(['-', '+']);
    (1..=3).contains(&digits.len()) && !digits.starts_with('0')
}

/// The decimal mark of a number that leaves no doubt: `1,234` could be two numbers, `0,234` and `1.234,5` could not.
fn certain_mark(number: &str) -> Option<char> {
    let at = number.rfind([',', '.'])?;
    let (whole, mark, fraction) = (&number[..at], char::from(number.as_bytes()[at]), &number[at + 1..]);
    let could_group = whole.contains(mark) || fraction.len() == 3 && starts_groups(whole);
    (!could_group).then_some(mark)
}
