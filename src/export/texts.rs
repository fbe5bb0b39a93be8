//! Rewrites a rank's texts while every symbol keeps its place.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use serde_content::{Deserializer, Value};

use super::fields::{tree_of, walk};
use crate::model::{Class, PackedColumn, Rank, Stored, Strings, Sym};

pub(super) fn rewritten<'a>(strings: &'a Strings, mut rewrite: impl FnMut(Sym, &'a str) -> Cow<'a, str>) -> Strings {
    let mut rewritten = Strings::default();
    for (position, (sym, text)) in strings.iter().enumerate() {
        let mut text = rewrite(sym, text);
        // Two texts that became one would move every later symbol.
        while text.is_empty() || rewritten.find(&text).is_some() {
            text = format!("{text}#{position}").into();
        }
        rewritten.intern(&text);
    }
    rewritten
}

/// Blanks the texts that only the rank's detail uses, such as call stacks.
pub(super) fn drop_texts_of_detail(rank: &mut Rank) {
    let strings = std::mem::take(&mut rank.strings);
    let mut used: FxHashSet<Sym> = FxHashSet::default();
    walk("", &mut tree_of(rank), &mut |_, value| match value {
        Value::Struct(item) if item.name == "Sym" => used.extend(Deserializer::new(value.clone()).deserialize::<Sym>()),
        Value::Bytes(bytes) => {
            let column = PackedColumn::parse(bytes).ok().filter(|column| column.class == Class::Symbol);
            let note = |cell: Option<i64>| {
                used.extend(cell.and_then(Sym::unpack));
                true
            };
            column.map(|column| column.try_for_each(note)).transpose().expect("a column that was just packed reads");
        }
        _ => {}
    });
    rank.strings = rewritten(&strings, |sym, text| if used.contains(&sym) { text.into() } else { "".into() });
}
