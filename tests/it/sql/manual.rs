//! `docs/sql.md` and the page's examples.

use npulens::Session;
use npulens::simulate::Spec;
use npulens::sql::{examples, table_reference};

use crate::support::{assert_generated, simulated};

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/sql.md");
const MARKER: &str = "<!-- Generated from here on by `UPDATE_DOCS=1 cargo test sql::manual`. -->\n\n";

fn two_ranks() -> Session {
    simulated(Spec { data: 2, steps: 2, ..Spec::default() })
}

#[test]
fn the_table_reference_is_current() {
    assert_generated("docs/sql.md", MARKER, &table_reference());
}

#[test]
fn the_manuals_queries_give_rows() {
    let (written, session) = (std::fs::read_to_string(MANUAL).unwrap(), two_ranks());
    let queries: Vec<_> = written.split("```").filter_map(|block| block.strip_prefix("sql\n")).collect();
    assert!(!queries.is_empty());
    for sql in queries {
        assert_eq!(session.query(sql).map(|rows| rows.is_empty()), Ok(false), "{sql}");
    }
}

#[test]
fn the_examples_run_with_and_without_data() {
    let (full, bare) = (two_ranks(), Session::from_profiles(vec![Default::default()]));
    for example in examples() {
        assert_eq!(full.query(example.sql).err(), None, "{}", example.title);
        assert_eq!(bare.query(example.sql).map(|rows| rows.len()), Ok(0), "{}", example.title);
    }
}
