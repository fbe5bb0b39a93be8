//! The target whose input is a query: a valid one, with its tokens edited.

use std::cell::Cell;

use npulens::Session;

use crate::Target;
use crate::captures::sessions;
use crate::edit::{Action, Edit};

/// Together they use all of the dialect, and some of what it refuses.
const QUERIES: &str = include_str!("queries.sql");
const LITERALS: &[&str] = &[
    "0",
    "-1",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "1e308",
    "0.5",
    "NULL",
    "TRUE",
    "''",
    "'%_\\'",
    "'算子'",
];
/// A join may rightly take long. The user would cancel it.
const MOST_POLLS: u32 = 20;

pub struct Queries {
    session: Session,
    queries: Vec<Vec<String>>,
}

impl Queries {
    pub fn new() -> Queries {
        let session = sessions().remove(0);
        let evidence = session.report().findings.iter().map(|finding| finding.evidence.as_str());
        let texts = QUERIES.lines().chain(npulens::sql::examples().into_iter().map(|example| example.sql));
        let queries = texts.map(tokens).chain(evidence.map(tokens)).collect();
        Queries { session, queries }
    }
}

fn tokens(query: &str) -> Vec<String> {
    let spaced = query.replace('(', " ( ").replace(')', " ) ").replace(',', " , ");
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// The token at `at`, with the parentheses that it opens or that follow it.
fn term(query: &[String], at: usize) -> std::ops::Range<usize> {
    let mut depth = 0;
    let is_last = |&index: &usize| {
        depth += i32::from(query[index] == "(") - i32::from(query[index] == ")");
        depth <= 0 && query.get(index + 1).is_none_or(|next| index > at || next != "(")
    };
    at..(at..query.len()).find(is_last).unwrap_or(at) + 1
}

impl Target for Queries {
    fn run(&self, choice: u8, edits: &[Edit]) {
        let mut query = self.queries[usize::from(choice) % self.queries.len()].clone();
        for edit in edits {
            let other = &self.queries[edit.file % self.queries.len()];
            let (Some(at), Some(from)) = (edit.position.checked_rem(query.len()), edit.source.checked_rem(other.len()))
            else {
                return;
            };
            let (own, value) = (term(&query, at), usize::from(edit.value));
            let (replaced, new) = match edit.action {
                Action::Word | Action::Number => (own, vec![LITERALS[value % LITERALS.len()].to_owned()]),
                Action::Flip | Action::Token => (own, other[term(other, from)].to_vec()),
                Action::Overwrite => (own, query[term(&query, edit.source % query.len())].to_vec()),
                Action::Repeat | Action::Doubled => {
                    (at..at, other.iter().skip(from).take(1 + value % 8).cloned().collect())
                }
                Action::Twin => (own, [&["(".to_owned()], &other[..], &[")".to_owned()]].concat()),
                Action::Insert => (at..at, vec![char::from(edit.value).to_string()]),
                Action::Cut => (at..query.len(), Vec::new()),
                Action::Remove | Action::Empty | Action::Missing => (own, Vec::new()),
            };
            query.splice(replaced, new);
        }
        let polls = Cell::new(0);
        let cancel = || polls.replace(polls.get() + 1) > MOST_POLLS;
        if let Ok(rows) = self.session.query_until(&query.join(" "), &cancel) {
            rows.write_csv(std::io::sink()).unwrap();
        }
    }
}
