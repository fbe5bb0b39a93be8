//! The smallest simulated jobs that still have every kind of data. The fuzzer shares this file.

use std::io::{self, BufWriter, Cursor, Write};

use npulens::Session;
use npulens::export::vendor::{Out, Sink};
use npulens::files::{File, Tree};
use npulens::session::share::PackOptions;
use npulens::simulate::{Format, Simulation, Spec};

use super::edit::Files;

#[derive(Default)]
pub struct InMemory(pub Files);

impl Sink for InMemory {
    fn add(&mut self, path: &str, write: &mut dyn FnMut(&mut Out) -> io::Result<()>) -> io::Result<()> {
        let mut bytes = Vec::new();
        let mut out = BufWriter::new(&mut bytes as &mut dyn Write);
        write(&mut out).and_then(|()| out.flush())?;
        drop(out);
        self.0.push((path.to_owned(), bytes));
        Ok(())
    }
}

/// Two ranks with one layer each.
pub fn tiny() -> Spec {
    Spec { micro_batches: Some(1), steps: 2, kernels_per_step: 26, ..Spec::default() }
}

/// The captures of the first `ranks` ranks.
pub fn simulated(spec: Spec, format: Format, ranks: u32) -> Files {
    let (job, mut files) = (Simulation::run(spec).unwrap(), InMemory::default());
    (0..ranks).for_each(|rank| job.write_rank(rank, format, &mut files).unwrap());
    files.0
}

pub fn bundle(session: &Session) -> Vec<u8> {
    session.pack(Cursor::new(Vec::new()), &PackOptions::default(), |_| {}).unwrap().into_inner()
}

/// The entries of the session's bundle, as they are before compression.
pub fn bundle_entries(session: &Session) -> Files {
    contents(&Tree::from_iter([File::in_memory("job.npulens", bundle(session))]).unpacked())
}

pub fn contents(tree: &Tree) -> Files {
    let read = |file: &File| {
        let mut bytes = Vec::new();
        io::copy(&mut file.open().unwrap(), &mut bytes).unwrap();
        (file.path.clone(), bytes)
    };
    tree.files().iter().map(read).collect()
}
