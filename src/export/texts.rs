//! Gives a rank new strings: those that its fields name, each as its field says.

use std::borrow::Cow;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Detail, Identifying, Rank, Shareable, SharedAs, Strings, Sym, Visitor};

fn visit(rank: &mut Rank, detail: &mut Option<Detail>, visitor: &mut Visitor) {
    rank.visit(visitor);
    detail.visit(visitor);
}

/// The symbols in use, ascending, with what each is used as.
pub(super) fn used(rank: &mut Rank, detail: &mut Option<Detail>) -> Vec<(Sym, SharedAs)> {
    let mut used = FxHashSet::default();
    visit(rank, detail, &mut |shared_as, value| {
        if let Identifying::Sym(sym) = value {
            used.insert((*sym, shared_as));
        }
    });
    used.into_iter().sorted().collect()
}

/// Without `detail` its texts, such as call stacks, go too. Symbols keep their order, which breaks ties in analyses.
pub(super) fn rewrite(
    rank: &mut Rank,
    detail: &mut Option<Detail>,
    mut rewritten: impl FnMut(SharedAs, &str) -> Cow<str>,
) {
    let (old, mut new) = (std::mem::take(&mut rank.strings), Strings::default());
    let intern = |(sym, shared_as)| ((sym, shared_as), new.intern(&rewritten(shared_as, &old[sym])));
    let symbols: FxHashMap<(Sym, SharedAs), Sym> = used(rank, detail).into_iter().map(intern).collect();
    visit(rank, detail, &mut |shared_as, value| {
        if let Identifying::Sym(sym) = value {
            *sym = symbols[&(*sym, shared_as)];
        }
    });
    rank.strings = new;
}
