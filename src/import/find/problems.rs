//! Puts into words what went wrong while the tree of files was built.

use crate::files::{Cause, Problem, Tree};
use crate::import::{Log, damage};

pub fn account_for(tree: &Tree, log: &mut Log) {
    for Problem { file, cause } in tree.problems() {
        let notice = match cause {
            Cause::Unreadable(error) => damage::unreadable(file, error),
        };
        log.damaged(file, notice);
    }
}
