//! Interned text: each distinct name or shape is held once per rank.

use std::hash::BuildHasherDefault;

use indexmap::IndexSet;
use rustc_hash::FxHasher;
use serde::{Deserialize, Serialize};

use super::{Class, Stored};

/// A text in one rank's [`Strings`]. The default is [`Sym::NONE`]. Symbols of different ranks do not compare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Sym(u32);

impl Sym {
    /// Unknown; NULL in SQL.
    pub const NONE: Sym = Sym(0);

    pub fn is_none(self) -> bool {
        self == Sym::NONE
    }
}

impl Stored for Sym {
    const CLASS: Class = Class::Symbol;
    const UNKNOWN: Option<Self> = Some(Sym::NONE);

    fn pack(self) -> Option<i64> {
        Some(self.0.into())
    }

    fn unpack(bits: i64) -> Option<Self> {
        bits.try_into().ok().map(Sym)
    }
}

/// The distinct texts of one rank.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Strings(IndexSet<Box<str>, BuildHasherDefault<FxHasher>>);

impl Strings {
    /// The symbol for `text`; the empty text is [`Sym::NONE`].
    pub fn intern(&mut self, text: &str) -> Sym {
        if text.is_empty() {
            return Sym::NONE;
        }
        let index = self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0);
        Sym(index as u32 + 1)
    }

    /// The symbol for `text`, if this rank has it.
    pub fn find(&self, text: &str) -> Option<Sym> {
        self.0.get_index_of(text).map(|index| Sym(index as u32 + 1))
    }

    pub fn get(&self, sym: Sym) -> Option<&str> {
        self.0.get_index(sym.0.checked_sub(1)? as usize).map(|text| &**text)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Sym, &str)> {
        self.0.iter().zip(1..).map(|(text, index)| (Sym(index), &**text))
    }
}

/// The text of a symbol, empty for [`Sym::NONE`].
impl std::ops::Index<Sym> for Strings {
    type Output = str;

    fn index(&self, sym: Sym) -> &str {
        self.get(sym).unwrap_or("")
    }
}
