//! A profiler's database, whose tables and columns come and go between versions.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::Read;

use itertools::Itertools;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};

use super::vfs::Mount;
use crate::files::File;
use crate::import::damage::{self, SetAside};
use crate::import::{Log, number};
use crate::model::{Notice, Ns};
use crate::text;

pub struct SqliteFile<'a> {
    connection: Connection,
    _mount: Mount,
    file: &'a File,
    tables: Vec<String>,
    /// The tables that a reader has asked for.
    asked: RefCell<Vec<String>>,
    /// Every row takes bytes, so a table that gives more has pages that point back into it.
    most_rows: u64,
    is_cut_off: bool,
    /// Whether its header says that changes go to a write-ahead log, and none is there.
    lacks_log: bool,
    set_aside: RefCell<SetAside>,
    failures: RefCell<Vec<(String, String)>>,
}

impl<'a> SqliteFile<'a> {
    /// `beside` are the capture's files, among which the database's write-ahead log may be.
    pub fn open(file: &'a File, beside: &[File], log: &mut Log) -> Option<Self> {
        let companion = |ending: &str| beside.iter().find(|other| other.path.strip_suffix(ending) == Some(&file.path));
        let write_ahead = companion("-wal");
        let header = SqliteHeader::read(file);
        let is_cut_off = write_ahead.is_none() && header.as_ref().is_some_and(|header| header.bytes > file.size);
        let lacks_log = write_ahead.is_none() && header.as_ref().is_some_and(|header| header.uses_log);
        if is_cut_off {
            log.damaged(file, damage::truncated(file, file.size));
        }
        if lacks_log && companion("-shm").is_some() {
            log.damaged(file, missing_log(file));
        }
        if let Some(write_ahead) = write_ahead.filter(|write_ahead| write_ahead.size > 0) {
            account_for_log(write_ahead, header.as_ref(), log);
        }
        let mount = Mount::new(file, write_ahead);
        let opened = mount.connect().and_then(|connection| Ok((table_names(&connection)?, connection)));
        let (tables, connection) = opened.map_err(|error| log.damaged(file, damage::unreadable(file, error))).ok()?;
        let most_rows = file.size.saturating_add(write_ahead.map_or(0, |write_ahead| write_ahead.size));
        let (asked, set_aside, failures) = Default::default();
        Some(SqliteFile {
            connection,
            _mount: mount,
            file,
            tables,
            asked,
            most_rows,
            is_cut_off,
            lacks_log,
            set_aside,
            failures,
        })
    }

    pub fn has(&self, table: &str) -> bool {
        self.tables.iter().any(|name| name.eq_ignore_ascii_case(table))
    }

    /// Calls `read` with the `columns` of each row; it returns none to refuse one. A column is given as its names,
    /// split by `|`. One that is missing reads as NULL, and a missing table has no rows.
    pub fn each<const N: usize>(
        &self,
        table: &str,
        columns: [&str; N],
        mut read: impl FnMut([SqliteCell; N]) -> Option<()>,
    ) {
        self.each_row(table, &columns, &mut |row| {
            let mut cells = [SqliteCell(ValueRef::Null); N];
            for (column, cell) in cells.iter_mut().enumerate() {
                cell.0 = row.get_ref_unwrap(column);
            }
            read(cells)
        });
    }

    fn each_row(&self, table: &str, columns: &[&str], read: &mut dyn FnMut(&Row) -> Option<()>) {
        let mut scan = || -> rusqlite::Result<()> {
            let mut schema = self.connection.prepare(&format!("PRAGMA table_info({table})"))?;
            let all: Vec<String> = schema.query_map([], |column| column.get(1))?.try_collect()?;
            let select = |names: &&str| {
                let found = all.iter().find(|column| names.split('|').any(|name| same_name(name, column)));
                found.map_or("NULL".to_owned(), |column| format!("\"{column}\""))
            };
            let mut statement =
                self.connection.prepare(&format!("SELECT {} FROM {table}", columns.iter().map(select).join(",")))?;
            let mut rows = statement.query([])?;
            for number in 1..=self.most_rows {
                let Some(row) = rows.next()? else { break };
                if read(row).is_none() {
                    let place = || {
                        text!(
                            "row {number} of {table} lacks a valid time, id or value",
                            "{table} 表第 {number} 行缺少有效的时间、ID 或取值"
                        )
                    };
                    self.set_aside.borrow_mut().add(place);
                }
            }
            Ok(())
        };
        self.asked.borrow_mut().push(table.to_owned());
        if let Some(Err(error)) = self.has(table).then(&mut scan) {
            self.failures.borrow_mut().push((table.to_owned(), error.to_string()));
        }
    }

    /// Names the tables that have rows, were not read, and begin with none of `unused`.
    pub fn report_unknown_tables(&self, unused: &[&str], log: &mut Log) {
        let is_known = |table: &str| {
            self.asked.borrow().iter().any(|asked| asked == table)
                || unused.iter().any(|start| table.starts_with(start))
        };
        let has_rows = |table: &str| {
            let query = format!("SELECT 1 FROM \"{}\" LIMIT 1", table.replace('"', "\"\""));
            self.connection.query_row(&query, [], |_| Ok(())).is_ok()
        };
        let unknown =
            self.tables.iter().filter(|table| !is_known(&table.to_uppercase()) && has_rows(table)).collect_vec();
        let (name, tables) = (self.file.name(), damage::some_of(&unknown));
        let message = text!(
            "{name} has tables that npulens does not know, so what they hold is missing: {tables}.",
            "{name} 中有无法识别的表，其中的数据未被读取：{tables}。"
        );
        log.notices
            .extend((!unknown.is_empty()).then(|| Notice::new("unknown-table", message).counted(unknown.len() as u64)));
    }

    /// Accounts for what was lost. `is_empty` says that the database gave nothing.
    pub fn close(self, is_empty: bool, log: &mut Log) {
        let (file, failures) = (self.file, self.failures.into_inner());
        if let Some((_, error)) = failures.first() {
            let (name, tables) = (file.name(), failures.iter().map(|(table, _)| table).unique().join(", "));
            let message = text!(
                "{name} is damaged ({error}); all or part of these tables is missing: {tables}.",
                "{name} 已损坏（{error}），以下表全部或部分缺失：{tables}。"
            );
            log.damaged(file, Notice::new(if self.is_cut_off { "truncated-file" } else { "unreadable-file" }, message));
        }
        if self.lacks_log && (is_empty || !failures.is_empty()) && !log.is_incomplete(file) {
            log.damaged(file, missing_log(file));
        }
        self.set_aside.into_inner().notice(file).into_iter().for_each(|notice| log.damaged(file, notice));
    }
}

/// Plain tables only: a view or a virtual table could compute without end.
fn table_names(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let query = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql LIKE 'CREATE TABLE%'";
    connection.prepare(query)?.query_map([], |row| row.get(0))?.collect()
}

/// Versions spell one column `blockDim` and `block_dim`.
fn same_name(left: &str, right: &str) -> bool {
    let letters = |name| str::bytes(name).filter(|&letter| letter != b'_').map(|letter| letter.to_ascii_lowercase());
    letters(left).eq(letters(right))
}

struct SqliteHeader {
    page_bytes: u64,
    bytes: u64,
    uses_log: bool,
}

impl SqliteHeader {
    fn read(file: &File) -> Option<SqliteHeader> {
        let mut bytes = [0; 32];
        file.open().ok()?.read_exact(&mut bytes).ok().filter(|()| bytes.starts_with(b"SQLite format 3\0"))?;
        let page_bytes = match u16::from_be_bytes([bytes[16], bytes[17]]) {
            1 => 1 << 16,
            size => u64::from(size),
        };
        let pages = u32::from_be_bytes([bytes[28], bytes[29], bytes[30], bytes[31]]);
        Some(SqliteHeader { page_bytes, bytes: page_bytes * u64::from(pages), uses_log: bytes[18] == 2 })
    }
}

fn account_for_log(file: &File, header: Option<&SqliteHeader>, log: &mut Log) {
    const LOG_HEADER_BYTES: u64 = 32;
    const FRAME_HEADER_BYTES: u64 = 24;
    let frames = file.size.checked_sub(LOG_HEADER_BYTES);
    if header.is_some_and(|header| frames.is_none_or(|bytes| bytes % (header.page_bytes + FRAME_HEADER_BYTES) != 0)) {
        log.damaged(file, damage::truncated(file, file.size));
    }
    log.read(file, text!("The database's latest changes.", "数据库的最新改动。"));
}

fn missing_log(file: &File) -> Notice {
    let name = file.name();
    let message = text!(
        "{name} was copied without its write-ahead log, {name}-wal, so its latest rows may be missing. Copy both files.",
        "拷贝 {name} 时缺少预写日志 {name}-wal，最新写入的数据可能缺失。请同时拷贝这两个文件。"
    );
    Notice::new("missing-file", message)
}

/// A cell, whose type differs between versions.
#[derive(Clone, Copy)]
pub struct SqliteCell<'a>(pub ValueRef<'a>);

impl<'a> SqliteCell<'a> {
    pub fn text(self) -> Cow<'a, str> {
        match self.0 {
            ValueRef::Text(bytes) => String::from_utf8_lossy(bytes),
            ValueRef::Integer(value) => value.to_string().into(),
            ValueRef::Real(value) => value.to_string().into(),
            ValueRef::Null | ValueRef::Blob(_) => "".into(),
        }
    }

    /// The text, unless it is empty.
    pub fn word(self) -> Option<String> {
        Some(self.text().into_owned()).filter(|text| !text.is_empty())
    }

    pub fn scaled(self, power: i32) -> Option<i64> {
        match self.0 {
            ValueRef::Text(bytes) => number::scaled(bytes.trim_ascii(), power),
            _ => number::scaled(self.text().as_bytes(), power),
        }
    }

    pub fn integer(self) -> Option<i64> {
        match self.0 {
            ValueRef::Integer(value) => Some(value),
            ValueRef::Null => None,
            _ => self.scaled(0),
        }
    }

    pub fn float(self) -> Option<f64> {
        match self.0 {
            ValueRef::Integer(value) => Some(value as f64),
            ValueRef::Real(value) => Some(value),
            _ => self.text().parse().ok(),
        }
    }

    pub fn id(self) -> Option<u32> {
        self.integer().and_then(number::id)
    }

    pub fn size(self) -> Option<i64> {
        self.integer().and_then(number::size)
    }

    pub fn instant(self) -> Option<Ns> {
        self.integer().and_then(number::instant)
    }

    /// The start and duration from this time to `end`.
    pub fn until(self, end: SqliteCell) -> Option<(Ns, Ns)> {
        let start = self.instant()?;
        Some((start, number::duration(end.instant()? - start)?))
    }
}
