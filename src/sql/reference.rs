//! The table reference in the manual.

use itertools::Itertools;

use super::catalogue::{ColumnInfo, TABLES, Table};
use crate::model::Kind;

/// Every table and its columns, as Markdown.
pub fn table_reference() -> String {
    TABLES.iter().map(section).join("\n")
}

fn section(table: &Table) -> String {
    let lines = table.describe_columns(&[]).iter().map(line).join("");
    format!("### `{}`\n\n{}\n\n| Column | Type | Meaning |\n|---|---|---|\n{lines}", table.name, table.doc.trim())
}

fn line(ColumnInfo { name, kind, doc }: &ColumnInfo) -> String {
    let kind = match kind {
        Kind::Int => "integer",
        Kind::Float => "float",
        Kind::Text => "text",
        Kind::Bool => "boolean",
    };
    format!("| `{name}` | {kind} | {} |\n", doc.replace('|', "\\|"))
}
