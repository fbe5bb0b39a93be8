//! A query's answer, and its forms for spreadsheets, scripts and the page.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::model::{Cell, Kind, LARGEST_SAFE_INTEGER, is_formula};

pub(super) type Row = Vec<Cell<'static>>;

/// The name and type of a result's column.
#[derive(Clone, Debug, PartialEq, serde::Serialize, ts_rs::TS)]
pub struct Heading {
    pub name: String,
    pub kind: Kind,
}

/// A table of values. It serialises for JavaScript: rows as arrays, and integers beyond 2^53 as exact text.
#[derive(Clone, Debug, Default, PartialEq, ts_rs::TS)]
pub struct Rows {
    pub columns: Vec<Heading>,
    #[ts(type = "(string | number | boolean | null)[][]")]
    pub rows: Vec<Row>,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The value in a row under the first column of this name.
    pub fn get(&self, row: usize, column: &str) -> Option<&Cell<'static>> {
        self.rows.get(row)?.get(self.columns.iter().position(|heading| heading.name == column)?)
    }

    /// CSV with a header. NULL is empty, and text that a spreadsheet would run gets an apostrophe in front.
    pub fn write_csv(&self, mut out: impl Write) -> io::Result<()> {
        write_csv_header(&self.columns, &mut out)?;
        write_csv_rows(&self.rows, out)
    }

    /// A JSON array of objects, one a line. A repeated column name gets a number: `name`, `name_2`.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        let names = unique_names(&self.columns);
        out.write_all(b"[")?;
        for (index, row) in self.rows.iter().enumerate() {
            out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
            let entries = names.iter().zip(row.iter().map(Exact));
            serde_json::Serializer::new(&mut out).collect_map(entries)?;
        }
        out.write_all(b"\n]\n")
    }
}

fn unique_names(columns: &[Heading]) -> Vec<String> {
    let mut taken = HashSet::new();
    let unique = |Heading { name, .. }: &Heading| {
        let mut candidates = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}")));
        candidates.find(|candidate| taken.insert(candidate.clone())).unwrap_or_default()
    };
    columns.iter().map(unique).collect()
}

pub(crate) fn owned(cell: Cell<'_>) -> Cell<'static> {
    match cell {
        Cell::Null => Cell::Null,
        Cell::Int(value) => Cell::Int(value),
        Cell::Float(value) => Cell::Float(value),
        Cell::Bool(value) => Cell::Bool(value),
        Cell::Text(text) => Cell::Text(text.into_owned().into()),
    }
}

pub(super) fn borrowed<'a>(cell: &'a Cell<'_>) -> Cell<'a> {
    match cell {
        Cell::Text(text) => Cell::Text(Cow::Borrowed(text)),
        other => other.clone(),
    }
}

fn write_csv_header(columns: &[Heading], out: impl Write) -> io::Result<()> {
    write_csv_rows(&[columns.iter().map(|heading| Cell::Text(heading.name.clone().into())).collect()], out)
}

pub(crate) fn write_csv_rows(rows: &[Row], out: impl Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    for row in rows {
        writer.write_record(row.iter().map(csv_field)).map_err(|error| match error.into_kind() {
            // Callers tell a closed pipe from a full disk by its kind.
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })?;
    }
    writer.flush()
}

fn csv_field(cell: &Cell) -> String {
    match cell {
        Cell::Null => String::new(),
        Cell::Int(value) => value.to_string(),
        Cell::Float(value) => value.to_string(),
        Cell::Bool(value) => value.to_string(),
        Cell::Text(text) if is_formula(text) => format!("'{text}"),
        Cell::Text(text) => text.to_string(),
    }
}

struct Exact<'a>(&'a Cell<'a>);

impl Serialize for Exact<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Cell::Null => serializer.serialize_none(),
            Cell::Int(value) => serializer.serialize_i64(*value),
            Cell::Float(value) => serializer.serialize_f64(*value),
            Cell::Bool(value) => serializer.serialize_bool(*value),
            Cell::Text(text) => serializer.serialize_str(text),
        }
    }
}

struct JavaScriptCell<'a>(&'a Cell<'a>);

impl Serialize for JavaScriptCell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Cell::Int(value) if value.unsigned_abs() > LARGEST_SAFE_INTEGER => serializer.collect_str(value),
            cell => Exact(cell).serialize(serializer),
        }
    }
}

impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rows: Vec<Vec<_>> = self.rows.iter().map(|row| row.iter().map(JavaScriptCell).collect()).collect();
        let mut fields = serializer.serialize_struct("Rows", 2)?;
        fields.serialize_field("columns", &self.columns)?;
        fields.serialize_field("rows", &rows)?;
        fields.end()
    }
}
