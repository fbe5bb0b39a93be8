//! How each field leaves when a job is shared. A text or an id that does not say so does not compile.
//!
//! A column of a `table!` says it after its type, as in `stack: Sym as Frames`. A struct carries
//! `#[macro_rules_derive(shareable)]`, and its fields `#[custom(Frames)]`. Numbers, flags and words need nothing.

use std::collections::BTreeMap;

pub(crate) use macro_rules_attribute::macro_rules_derive;

use super::{Strings, Sym, Text};

/// What a text or an id is, which decides what is left of it. `export::choose` has the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SharedAs {
    /// The vendor's or npulens's own vocabulary, or a shape. It leaves as it is.
    Term,
    /// A count, or an address in device memory. It leaves as it is.
    Number,
    /// Free text that the user's code chooses: the name of an operator, a mark or a module.
    Name,
    /// Frames of a call stack, one a line.
    Frames,
    Host,
    /// The name of a communication group, which may hold an address.
    GroupName,
    /// The hash of that name.
    GroupId,
    /// The framework's word for what a group does.
    Role,
    /// A folder within what was dropped.
    Folder,
    /// The path of a file, or of the rank's folder.
    Path,
    /// Environment variables, by name.
    Environment,
}

/// A value that might identify someone.
pub enum Identifying<'a> {
    Sym(&'a mut Sym),
    Text(&'a mut String),
    Id(&'a mut u64),
    Variables(&'a mut BTreeMap<String, String>),
}

/// Is shown every text and id of a value, and may change them.
pub type Visitor<'v> = dyn FnMut(SharedAs, Identifying) + 'v;

/// A value all of whose texts and ids have said what they are.
#[diagnostic::on_unimplemented(
    message = "say how `{Self}` is shared",
    note = "after a text's or a u64's type in `table!`, add `as Term`, `as Name`, `as Frames`, `as Number`… (`SharedAs`)",
    note = "on a struct's field, add `#[custom(Name)]`; on a struct, `#[macro_rules_derive(shareable)]`"
)]
pub trait Shareable {
    fn visit(&mut self, _: &mut Visitor) {}
}

/// A text or an id, or a collection of them, whose field says what it is.
pub trait ShareableAs {
    fn visit_as(&mut self, shared_as: SharedAs, visitor: &mut Visitor);
}

macro_rules! numbers {
    ($($number:ty),*) => {$(impl Shareable for $number {})*};
}
// A `u64` may be a hash of a name, so it has to say.
numbers!(bool, u8, u16, u32, usize, i8, i16, i32, i64, f32, f64);

/// Its texts leave only through the symbols that name them.
impl Shareable for Strings {}

impl<T: Shareable> Shareable for Option<T> {
    fn visit(&mut self, visitor: &mut Visitor) {
        self.iter_mut().for_each(|item| item.visit(visitor));
    }
}

impl<T: Shareable> Shareable for Vec<T> {
    fn visit(&mut self, visitor: &mut Visitor) {
        self.iter_mut().for_each(|item| item.visit(visitor));
    }
}

impl<T: Shareable, const N: usize> Shareable for [T; N] {
    fn visit(&mut self, visitor: &mut Visitor) {
        self.iter_mut().for_each(|item| item.visit(visitor));
    }
}

impl<A: Shareable, B: Shareable> Shareable for (A, B) {
    fn visit(&mut self, visitor: &mut Visitor) {
        self.0.visit(visitor);
        self.1.visit(visitor);
    }
}

impl ShareableAs for Sym {
    fn visit_as(&mut self, shared_as: SharedAs, visitor: &mut Visitor) {
        if !self.is_none() {
            visitor(shared_as, Identifying::Sym(self));
        }
    }
}

impl ShareableAs for String {
    fn visit_as(&mut self, shared_as: SharedAs, visitor: &mut Visitor) {
        visitor(shared_as, Identifying::Text(self));
    }
}

impl ShareableAs for Text {
    fn visit_as(&mut self, shared_as: SharedAs, visitor: &mut Visitor) {
        self.en.visit_as(shared_as, visitor);
        self.zh.visit_as(shared_as, visitor);
    }
}

impl ShareableAs for u64 {
    fn visit_as(&mut self, shared_as: SharedAs, visitor: &mut Visitor) {
        visitor(shared_as, Identifying::Id(self));
    }
}

impl<T: ShareableAs> ShareableAs for Option<T> {
    fn visit_as(&mut self, shared_as: SharedAs, visitor: &mut Visitor) {
        self.iter_mut().for_each(|item| item.visit_as(shared_as, visitor));
    }
}

impl<T: ShareableAs> ShareableAs for Vec<T> {
    fn visit_as(&mut self, shared_as: SharedAs, visitor: &mut Visitor) {
        self.iter_mut().for_each(|item| item.visit_as(shared_as, visitor));
    }
}

/// The keys are numbers or words.
impl<K: Shareable + Copy, T: ShareableAs> ShareableAs for BTreeMap<K, T> {
    fn visit_as(&mut self, shared_as: SharedAs, visitor: &mut Visitor) {
        self.values_mut().for_each(|item| item.visit_as(shared_as, visitor));
    }
}

impl ShareableAs for BTreeMap<String, String> {
    fn visit_as(&mut self, shared_as: SharedAs, visitor: &mut Visitor) {
        visitor(shared_as, Identifying::Variables(self));
    }
}

/// Implements [`Shareable`] for a struct. A field with `#[serde(skip)]` never leaves, and is passed over.
macro_rules! shareable {
    ($(#[$meta:meta])* $vis:vis struct $name:ident { $($(#[$($attribute:tt)*])* $field_vis:vis $field:ident: $ty:ty),* $(,)? }) => {
        impl $crate::model::Shareable for $name {
            fn visit(&mut self, visitor: &mut $crate::model::Visitor) {
                $($crate::model::shareable!(@field self.$field, visitor, $([$($attribute)*])*);)*
            }
        }
    };
    (@field $value:expr, $visitor:ident,) => { $crate::model::Shareable::visit(&mut $value, $visitor) };
    (@field $value:expr, $visitor:ident, [serde(skip)] $($rest:tt)*) => {};
    (@field $value:expr, $visitor:ident, [custom($shared_as:ident)] $($rest:tt)*) => {
        $crate::model::ShareableAs::visit_as(&mut $value, $crate::model::SharedAs::$shared_as, $visitor)
    };
    (@field $value:expr, $visitor:ident, $other:tt $($rest:tt)*) => {
        $crate::model::shareable!(@field $value, $visitor, $($rest)*)
    };
}
pub(crate) use shareable;
