//! Bare passes: each splits a file into its values, keeps nothing, and returns the number of records.

use std::hint::black_box;
use std::io::Read;

use serde::Deserialize;
use serde::de::IgnoredAny;
use wasm_bindgen::prelude::*;
use web_sys::Blob;

use crate::blocks::{self, BLOCK_BYTES};

#[wasm_bindgen]
pub fn csv(file: &Blob) -> Result<f64, JsError> {
    let (mut reader, mut record) = (csv::Reader::from_reader(blocks::open(file)), csv::ByteRecord::new());
    let mut rows = 0.0;
    while reader.read_byte_record(&mut record)? {
        rows += 1.0;
        black_box(&record);
    }
    Ok(rows)
}

/// The fields that place an event; the others are skipped.
#[derive(Deserialize)]
struct Event<'a> {
    name: &'a str,
    ph: &'a str,
    pid: u64,
    tid: u64,
    ts: Option<&'a str>,
    dur: Option<f64>,
    args: Option<IgnoredAny>,
}

/// Each element of the array is parsed from a slice, which is twice as fast as parsing from a reader.
#[wasm_bindgen]
pub fn trace(file: &Blob) -> Result<f64, JsError> {
    let (mut reader, mut window, mut events) = (blocks::open(file), Vec::new(), 0.0);
    while (&mut reader).take(BLOCK_BYTES as u64).read_to_end(&mut window)? > 0 {
        let mut done = 0;
        while let Some(skipped) = window[done..].iter().position(|&byte| byte == b'{') {
            let mut stream = serde_json::Deserializer::from_slice(&window[done + skipped..]).into_iter();
            match stream.next().transpose() {
                Ok(Some(Event { name, ph, pid, tid, ts, dur, args })) => black_box((name, ph, pid, tid, ts, dur, args)),
                Err(error) if !error.is_eof() => return Err(error.into()),
                _ => break,
            };
            events += 1.0;
            done += skipped + stream.byte_offset();
        }
        window.drain(..done);
    }
    Ok(events)
}

/// Every cell of every table, from a copy of the file in memory.
#[wasm_bindgen]
pub fn sqlite(file: &Blob) -> Result<f64, JsError> {
    let mut database = rusqlite::Connection::open_in_memory()?;
    database.deserialize_read_exact(rusqlite::MAIN_DB, blocks::open(file), file.size() as usize, true)?;
    let mut tables = database.prepare("SELECT name FROM sqlite_master WHERE type = 'table'")?;
    let mut count = 0.0;
    for table in tables.query_map([], |row| row.get::<_, String>(0))? {
        let mut select = database.prepare(&format!("SELECT * FROM {}", table?))?;
        let columns = select.column_count();
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            (0..columns).try_for_each(|column| row.get_ref(column).map(|cell| _ = black_box(cell)))?;
            count += 1.0;
        }
    }
    Ok(count)
}
