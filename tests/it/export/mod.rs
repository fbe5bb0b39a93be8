//! Exports in the vendor's formats.

mod folders;
mod reopening;
mod vendor;

use npulens::Session;

use crate::simulate::formats::Files;

fn exported(session: &Session) -> Files {
    let mut files = Files::default();
    session.export(&mut files).unwrap();
    files
}
