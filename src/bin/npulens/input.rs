//! Opens the paths of a command and tells of what was wrong with them.

use std::error::Error;
use std::path::PathBuf;

use npulens::Session;
use npulens::import;
use npulens::model::{Lang, Notice};
use npulens::session::OpenError;

use crate::terminal::plain;

/// A large damaged job can have thousands; the `notices` table has them all.
const MOST_NOTICES: usize = 50;

/// Opens `paths` as one job. Notices go to standard error.
pub fn open(paths: &[PathBuf], lang: Lang) -> Result<Session, Box<dyn Error>> {
    match Session::open(&import::from_disk(paths)?) {
        Ok(session) => {
            print_notices(&session.report().notices, lang);
            Ok(session)
        }
        Err(error) => Err(explain(&error, lang).into()),
    }
}

/// Prints the notices of a failed opening, and returns its message.
pub fn explain(error: &OpenError, lang: Lang) -> String {
    print_notices(&error.notices, lang);
    plain(error.message.get(lang))
}

pub fn print_notices(notices: &[Notice], lang: Lang) {
    for notice in notices.iter().take(MOST_NOTICES) {
        let file = notice.file.as_ref().map_or(String::new(), |file| format!("{file}: "));
        eprintln!("{}", plain(&format!("notice [{}] {file}{}", notice.kind, notice.message.get(lang))));
    }
    if notices.len() > MOST_NOTICES {
        eprintln!("… and {} more: npulens sql \"SELECT * FROM notices\" PATH", notices.len() - MOST_NOTICES);
    }
}
