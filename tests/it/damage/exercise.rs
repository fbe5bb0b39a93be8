//! All that a user can do with an opened job. The fuzzer shares this file.

use std::io::Cursor;

use npulens::Session;
use npulens::analysis::compare::compare;
use npulens::model::Lang;
use npulens::session::ExportError;
use npulens::session::share::{Linked, MAX_LINK_CHARACTERS, PackOptions};
use npulens::session::views::{LinkMapRequest, Summary};

use super::jobs::InMemory;

/// Asks for the data of every view.
pub fn look_at(session: &Session) {
    let overview = session.overview(None);
    session.overview(overview.steps.first().copied());
    Summary::new(overview, session.report().clone(), session.origin_ns());
    session.files_view();
    session.cluster();
    session.bandwidths();
    session.link_map(&LinkMapRequest::default());
    session.idle_split(None);
    for rank in &session.job().ranks {
        _ = session.detail(rank.id);
        session.operators_view(Some(rank.id));
        session.kernel_groups(rank.id);
        session.rank_memory(Some(rank.id));
        session.op_results_view(Some(rank.id), None);
        for row in 0..rank.collectives.len().min(2) {
            session.arrivals(rank.id, row);
            session.collective_focus(rank.id, row);
        }
    }
    compare(&session.totals(), &session.totals());
}

/// Takes the job out in every form. What opened can be shared, unless its detail is not there.
pub fn hand_on(session: &Session) {
    session.markdown(Lang::En);
    Linked::open(&session.link(MAX_LINK_CHARACTERS)).unwrap();
    _ = session.export(&mut InMemory::default());
    if let Err(ExportError::Write(cause)) = session.pack(Cursor::new(Vec::new()), &PackOptions::default(), |_| {}) {
        panic!("it cannot be packed: {cause}");
    }
    for finding in &session.report().findings {
        _ = session.query(&finding.evidence);
    }
}
