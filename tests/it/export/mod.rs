//! Exports in the vendor's formats.

mod folders;
mod reopening;
mod vendor;

use npulens::Session;

use crate::damage::jobs::InMemory;

fn exported(session: &Session) -> InMemory {
    let mut files = InMemory::default();
    session.export(&mut files).unwrap();
    files
}
