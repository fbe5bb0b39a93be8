//! A CSV file, read row by row with its columns found by name.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::{self, Cursor, Read};

use csv::ByteRecord;

use super::dialect::{self, Dialect, Names};
use crate::files::{File, Reader};
use crate::import::damage::{self, SetAside};
use crate::import::reading::Reading;
use crate::import::{Log, number};
use crate::model::{Notice, Ns, Text};
use crate::text;

/// How much of a file is searched for its header and its decimal mark.
const HEAD_BYTES: u64 = 1 << 16;
/// Far above the longest call stack in a cell.
const MOST_ROW_BYTES: usize = 16_000_000;

/// A column's position; none if the file lacks it, which reads as empty cells.
#[derive(Clone, Copy)]
pub struct Column(pub Option<usize>);

/// Why a row was set aside.
pub enum BadRow {
    Cell(Column),
    /// A spreadsheet has rounded its time beyond use.
    Rounded(Column),
}

pub struct Sheet<'a> {
    file: &'a File,
    dialect: Dialect,
    head: Vec<u8>,
    rest: Box<dyn Reader>,
}

impl<'a> Sheet<'a> {
    pub fn open(file: &'a File, required: &[Names], log: &mut Log) -> Option<Self> {
        Self::try_open(file, required).map_err(|notice| log.damaged(file, *notice)).ok()
    }

    fn try_open(file: &'a File, required: &[Names]) -> Result<Self, Box<Notice>> {
        let unreadable = |error| damage::unreadable(file, error);
        let mut rest = file.open().map_err(unreadable)?;
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable)?;
        let dialect = Dialect::detect(&head, required).map_err(|missing| {
            let column = missing.first().unwrap_or(&"");
            let why = text!(
                "it has no header with the column \"{column}\". It must be CSV in UTF-8, with the profiler's column names.",
                "找不到含有“{column}”列的表头。文件应为 UTF-8 编码的 CSV，并保留 Profiler 的列名。"
            );
            damage::wrong_content(file, why)
        })?;
        head.drain(..dialect.header_offset);
        Ok(Sheet { file, dialect, head, rest })
    }

    /// The sheet cut down to the rows that were read to find its header.
    pub fn head_only(self) -> Self {
        Sheet { rest: Box::new(io::empty()), ..self }
    }

    pub fn headers(&self) -> &[String] {
        &self.dialect.headers
    }

    pub fn column(&self, names: Names) -> Column {
        Column(dialect::position(&self.dialect.headers, names))
    }

    /// Calls `read` for every row that is not empty, and accounts for those that it refuses.
    pub fn each(self, reading: &mut Reading, mut read: impl FnMut(&Row, &mut Reading) -> Result<(), BadRow>) {
        self.each_row(reading, &mut read);
    }

    fn each_row(self, reading: &mut Reading, read: &mut dyn FnMut(&Row, &mut Reading) -> Result<(), BadRow>) {
        let Sheet { file, dialect, head, rest } = self;
        let progress = Progress::default();
        let input = Watched { input: Cursor::new(head).chain(rest), progress: &progress };
        let mut reader = dialect::reader_builder(dialect.delimiter).buffer_capacity(1 << 16).from_reader(input);
        let (mut record, mut refusals) = (ByteRecord::new(), Refusals::default());
        let mut more = reader.read_byte_record(&mut record);
        while let Ok(true) = more {
            progress.row_bytes.set(0);
            more = reader.read_byte_record(&mut record);
            if !matches!(more, Ok(true)) || record.iter().all(|cell| cell.trim_ascii().is_empty()) {
                continue;
            }
            let (offset, line) = record.position().map_or((0, 0), |position| (position.byte(), position.line()));
            let row = Row {
                record: &record,
                whole: str::from_utf8(record.as_slice()).ok(),
                dialect: &dialect,
                doubtful: Cell::new(None),
            };
            if progress.ended.get() && record.len() < dialect.headers.len() {
                reading.log.damaged(file, damage::truncated(file, offset + dialect.header_offset as u64));
            } else if let Err(bad) = read(&row, reading) {
                refusals.add(bad, &row, line + dialect.lines_above);
            } else if let Some(column) = row.doubtful.get() {
                refusals.add(BadRow::Cell(column), &row, line + dialect.lines_above);
            }
        }
        let failure = more.err().map(|error| damage::unreadable(file, error));
        refusals.notices(file).chain(failure).for_each(|notice| reading.log.damaged(file, notice));
    }
}

#[derive(Default)]
struct Progress {
    row_bytes: Cell<usize>,
    /// A row that is complete only at the end of the input had no line break.
    ended: Cell<bool>,
}

/// Tells the end of the input, and stops a row that never ends.
struct Watched<'a, R> {
    input: R,
    progress: &'a Progress,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.progress.row_bytes.get() > MOST_ROW_BYTES {
            return Err(io::Error::other(format!("a row is longer than {MOST_ROW_BYTES} bytes")));
        }
        let count = self.input.read(buffer)?;
        self.progress.row_bytes.update(|bytes| bytes + count);
        self.progress.ended.set(count == 0);
        Ok(count)
    }
}

#[derive(Default)]
struct Refusals {
    bad: SetAside,
    rounded: u64,
    rounded_example: String,
}

impl Refusals {
    fn add(&mut self, bad: BadRow, row: &Row, line: u64) {
        match bad {
            BadRow::Cell(column) => self.bad.add(|| row.describe(column, line)),
            BadRow::Rounded(column) => {
                self.rounded += 1;
                if self.rounded_example.is_empty() {
                    self.rounded_example = damage::excerpt(&row.text(column));
                }
            }
        }
    }

    fn notices(self, file: &File) -> impl Iterator<Item = Notice> {
        let (name, count, example) = (file.name(), self.rounded, self.rounded_example);
        let message = text!(
            "{name} has times rounded to values like {example}, as a spreadsheet saves them. Those rows ({count}) cannot be placed in time and were set aside. Use the file as the profiler wrote it.",
            "{name} 中的时间被舍入成了 {example} 这样的值（用表格软件另存所致）。这些行（{count} 行）无法定位到时间轴上，未被采用。请使用 Profiler 导出的原始文件。"
        );
        let rounded = (count > 0).then(|| Notice::new("rounded-times", message).counted(count));
        rounded.into_iter().chain(self.bad.notice(file))
    }
}

pub struct Row<'a> {
    record: &'a ByteRecord,
    /// The cells end to end, if they are text; checking that once is quicker than cell by cell.
    whole: Option<&'a str>,
    dialect: &'a Dialect,
    /// A cell that was left unknown because its marks could not be trusted.
    doubtful: Cell<Option<Column>>,
}

impl Row<'_> {
    fn cell(&self, column: Column) -> &[u8] {
        column.0.and_then(|position| self.record.get(position)).unwrap_or_default().trim_ascii()
    }

    fn describe(&self, column: Column, line: u64) -> Text {
        let header = column.0.and_then(|position| self.dialect.headers.get(position)).map_or("", String::as_str);
        let value = damage::excerpt(&self.text(column));
        text!("line {line} has \"{value}\" under \"{header}\"", "第 {line} 行的“{header}”列为“{value}”")
    }

    pub fn text(&self, column: Column) -> Cow<'_, str> {
        let checked = || self.whole?.get(self.record.range(column.0?)?);
        checked().map_or_else(|| String::from_utf8_lossy(self.cell(column)), |text| text.trim_ascii().into())
    }

    pub fn is_missing(&self, column: Column) -> bool {
        number::known(&self.text(column)).is_empty()
    }

    fn number(&self, column: Column, is_integer: bool) -> Option<Cow<'_, [u8]>> {
        let cell = self.cell(column);
        cell.last().filter(|last| last.is_ascii_digit())?;
        let number = self.dialect.plain_number(cell, column.0?, is_integer);
        if number.is_none() {
            self.doubtful.set(Some(column));
        }
        number
    }

    pub fn scaled(&self, column: Column, power: i32) -> Option<i64> {
        let usual =
            number::exactly_scaled(self.cell(column), power).filter(|_| self.dialect.has_decimal_point(column.0));
        usual.or_else(|| number::scaled(&self.number(column, power == 0)?, power))
    }

    pub fn id(&self, column: Column) -> Option<u32> {
        self.scaled(column, 0).and_then(number::id)
    }

    pub fn step(&self, column: Column) -> Option<i32> {
        self.scaled(column, 0)?.try_into().ok()
    }

    pub fn float(&self, column: Column) -> Option<f64> {
        let usual = number::short_decimal(self.cell(column)).filter(|_| self.dialect.has_decimal_point(column.0));
        usual.or_else(|| str::from_utf8(&self.number(column, false)?).ok()?.parse().ok())
    }

    /// A size in bytes, from a column in units of `unit` bytes.
    pub fn bytes(&self, column: Column, unit: f64) -> Option<i64> {
        number::size((self.float(column)? * unit).round() as i64)
    }

    /// A duration, from a column in µs.
    pub fn duration(&self, column: Column) -> Result<Ns, BadRow> {
        self.scaled(column, number::MICROSECONDS).and_then(number::duration).ok_or(BadRow::Cell(column))
    }

    /// A point in time, from a column in µs.
    pub fn instant(&self, column: Column) -> Result<Ns, BadRow> {
        /// Fewer digits than these place a time of today to 10 ms at best.
        const USABLE_DIGITS: usize = 13;
        let ns = self.scaled(column, number::MICROSECONDS).and_then(number::instant).ok_or(BadRow::Cell(column))?;
        let cell = self.cell(column);
        let digits_before = |end| cell[..end].iter().filter(|byte| byte.is_ascii_digit()).count();
        match cell.iter().position(|byte| matches!(byte, b'e' | b'E')).map(digits_before) {
            Some(..USABLE_DIGITS) => Err(BadRow::Rounded(column)),
            _ => Ok(ns),
        }
    }

    /// Like [`Row::instant`], for a cell that may be empty.
    pub fn optional_instant(&self, column: Column) -> Result<Option<Ns>, BadRow> {
        if self.is_missing(column) { Ok(None) } else { self.instant(column).map(Some) }
    }
}
