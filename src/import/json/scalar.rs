//! JSON values as the text that they are, and the fields of an object that a reader wants.

use std::borrow::Cow;

use crate::import::number;

/// A value kept as written: the profiler spells numbers with and without quotes, and some exceed a float's precision.
#[derive(Clone, Copy, Default)]
pub struct Scalar<'a>(pub(super) &'a str);

impl<'a> Scalar<'a> {
    pub fn is_present(self) -> bool {
        !self.0.is_empty()
    }

    /// As in the file, without the quotes.
    #[inline(always)]
    pub fn written(self) -> &'a str {
        if self.0.as_bytes().first() == Some(&b'"') { &self.0[1..self.0.len() - 1] } else { self.0 }
    }

    pub fn text(self) -> Cow<'a, str> {
        let written = self.written();
        let escaped = memchr::memchr(b'\\', written.as_bytes());
        escaped.and_then(|_| serde_json::from_str(self.0).ok()).map_or(Cow::Borrowed(written), Cow::Owned)
    }

    #[inline]
    pub fn scaled(self, power: i32) -> Option<i64> {
        let written = Some(self.written()).filter(|written| !written.is_empty())?;
        number::exactly_scaled(written.as_bytes(), power).or_else(|| unusual_scaled(written, power))
    }

    pub fn integer(self) -> Option<i64> {
        self.scaled(0)
    }

    pub fn id(self) -> Option<u32> {
        self.integer().and_then(number::id)
    }
}

#[inline(never)]
fn unusual_scaled(written: &str, power: i32) -> Option<i64> {
    number::scaled(written.trim_end_matches("\\t").trim_ascii().as_bytes(), power)
}

/// The values that are wanted of an object. [`json_fields!`] implements it.
pub trait Fields<'a>: Default {
    fn field(&mut self, key: &[u8]) -> Option<&mut Scalar<'a>>;
}

/// Declares a struct of [`Scalar`]s, each with the keys under which it is found.
macro_rules! json_fields {
    ($visibility:vis struct $name:ident { $($(#[$doc:meta])* $field:ident: $($key:literal)|+,)* }) => {
        #[derive(Clone, Copy, Default)]
        $visibility struct $name<'a> {
            $($(#[$doc])* pub $field: $crate::import::json::Scalar<'a>,)*
        }

        impl<'a> $crate::import::json::Fields<'a> for $name<'a> {
            #[inline]
            fn field(&mut self, key: &[u8]) -> Option<&mut $crate::import::json::Scalar<'a>> {
                match key {
                    $($($key)|+ => Some(&mut self.$field),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use json_fields;
