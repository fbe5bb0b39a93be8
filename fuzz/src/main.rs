//! Fuzzes the target that `NPULENS_FUZZ` names. An input is a list of edits to something valid, so that most inputs get
//! past the parsers and into the analyses.

#![no_main]

mod captures;
#[path = "../../tests/it/damage/edit.rs"]
mod edit;
#[path = "../../tests/it/damage/exercise.rs"]
mod exercise;
mod finds;
#[path = "../../tests/it/damage/jobs.rs"]
mod jobs;
#[path = "../../tests/it/damage/made.rs"]
mod made;
mod packed;
mod sql;

use std::cell::LazyCell;

use captures::{Captures, Format};
use edit::Edit;

trait Target {
    /// `choice` picks what is edited.
    fn run(&self, choice: u8, edits: &[Edit]);
}

thread_local! {
    static TARGET: LazyCell<(String, Box<dyn Target>)> = LazyCell::new(|| {
        let name = std::env::var("NPULENS_FUZZ").unwrap_or_default();
        let target = target(&name);
        finds::keep_going_if_asked();
        (name, target)
    });
}

fn target(name: &str) -> Box<dyn Target> {
    match name {
        "raw" => Box::new(Captures::new(Format::Raw)),
        "framework" => Box::new(Captures::new(Format::Framework)),
        "trace" => Box::new(Captures::new(Format::Trace)),
        "tables" => Box::new(Captures::new(Format::Tables)),
        "gpu" => Box::new(Captures::new(Format::Gpu)),
        "snapshot" => Box::new(Captures::new(Format::Snapshot)),
        "op" => Box::new(Captures::new(Format::OpResults)),
        "bundle" => Box::new(Captures::new(Format::Bundle)),
        "link" => Box::new(packed::Links::new()),
        "sql" => Box::new(sql::Queries::new()),
        _ => panic!("set NPULENS_FUZZ to raw, framework, trace, tables, gpu, snapshot, op, bundle, link or sql"),
    }
}

libfuzzer_sys::fuzz_target!(init: TARGET.with(|target| _ = LazyCell::force(target)), |input: &[u8]| {
    let Some((&choice, rest)) = input.split_first() else { return };
    let edits: Vec<Edit> = rest.as_chunks().0.iter().copied().map(Edit::from_bytes).collect();
    TARGET.with(|target| finds::watch(&target.0, input, || target.1.run(choice, &edits)));
});
