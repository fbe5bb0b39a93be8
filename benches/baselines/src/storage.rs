//! The kernel table in gluesql's own `MemoryStorage`.

use gluesql_core::prelude::{Glue, Payload, Value};
use gluesql_core::store::StoreMut;
use gluesql_memory_storage::MemoryStorage;
use wasm_bindgen::prelude::*;
use web_sys::Blob;

use crate::blocks;

/// The columns of npulens's `kernels` that a kernel table gives: name, type and header.
const COLUMNS: [(&str, &str, &str); 17] = [
    ("step", "INT", "Step Id"),
    ("name", "TEXT", "Name"),
    ("op_type", "TEXT", "Type"),
    ("core", "TEXT", "Accelerator Core"),
    ("stream", "INT", "Stream ID"),
    ("task", "INT", "Task ID"),
    ("start_us", "FLOAT", "Start Time(us)"),
    ("dur_us", "FLOAT", "Duration(us)"),
    ("blocks", "INT", "Block Dim"),
    ("mix_blocks", "INT", "Mix Block Dim"),
    ("input_shapes", "TEXT", "Input Shapes"),
    ("input_dtypes", "TEXT", "Input Data Types"),
    ("input_formats", "TEXT", "Input Formats"),
    ("output_shapes", "TEXT", "Output Shapes"),
    ("output_dtypes", "TEXT", "Output Data Types"),
    ("output_formats", "TEXT", "Output Formats"),
    ("state", "TEXT", "OP State"),
];

#[wasm_bindgen]
pub struct Storage(Glue<MemoryStorage>);

#[wasm_bindgen]
impl Storage {
    #[wasm_bindgen(constructor)]
    pub fn new(kernel_table: &Blob) -> Result<Storage, JsError> {
        let mut glue = Glue::new(MemoryStorage::default());
        let definitions = COLUMNS.map(|(name, kind, _)| format!("{name} {kind}"));
        glue.execute(format!("CREATE TABLE kernels ({})", definitions.join(", ")))?;
        let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(blocks::open(kernel_table));
        let headers = reader.headers()?;
        let positions = COLUMNS.map(|(_, _, header)| headers.iter().position(|known| known == header));
        for record in reader.into_records() {
            let record = record?;
            let cells = positions.map(|position| record.get(position?));
            let row = COLUMNS.iter().zip(cells).map(|((_, kind, _), cell)| value(kind, cell).unwrap_or(Value::Null));
            glue.storage.append_data("kernels", vec![row.collect()])?;
        }
        Ok(Storage(glue))
    }

    /// Returns the number of rows.
    pub fn query(&mut self, sql: &str) -> Result<usize, JsError> {
        match self.0.execute(sql)?.pop() {
            Some(Payload::Select { rows, .. }) => Ok(rows.len()),
            _ => Err(JsError::new("not a SELECT")),
        }
    }
}

fn value(kind: &str, cell: Option<&str>) -> Option<Value> {
    match kind {
        "INT" => cell?.parse().ok().map(Value::I64),
        "FLOAT" => cell?.parse().ok().map(Value::F64),
        _ => Some(Value::Str(cell?.into())),
    }
}
