//! How each type of cell becomes the 64 bits that a packed column keeps of it.

use super::Class;

/// A type that a packed column can hold.
pub trait Stored: Copy {
    const CLASS: Class;
    /// The value of an absent cell, for a type that can be unknown.
    const UNKNOWN: Option<Self> = None;
    /// For [`Class::Word`], the word that each number stands for.
    const WORDS: &[&str] = &[];

    /// `None` for an unknown value.
    fn pack(self) -> Option<i64>;
    /// `None` if no value has these bits.
    fn unpack(bits: i64) -> Option<Self>;
}

macro_rules! stored_integers {
    ($($integer:ty),*) => {$(
        impl Stored for $integer {
            const CLASS: Class = Class::Integer;

            fn pack(self) -> Option<i64> {
                Some(self.into())
            }

            fn unpack(bits: i64) -> Option<Self> {
                bits.try_into().ok()
            }
        }
    )*};
}
stored_integers!(u8, u16, u32, i32, i64);

impl Stored for bool {
    const CLASS: Class = Class::Integer;

    fn pack(self) -> Option<i64> {
        Some(self.into())
    }

    fn unpack(bits: i64) -> Option<Self> {
        matches!(bits, 0 | 1).then_some(bits == 1)
    }
}

impl Stored for u64 {
    const CLASS: Class = Class::Hash;

    fn pack(self) -> Option<i64> {
        Some(self.cast_signed())
    }

    fn unpack(bits: i64) -> Option<Self> {
        Some(bits.cast_unsigned())
    }
}

impl Stored for f64 {
    const CLASS: Class = Class::Float;
    const UNKNOWN: Option<Self> = Some(f64::NAN);

    fn pack(self) -> Option<i64> {
        (!self.is_nan()).then(|| self.to_bits().cast_signed())
    }

    fn unpack(bits: i64) -> Option<Self> {
        Some(f64::from_bits(bits.cast_unsigned()))
    }
}

impl<T: Stored> Stored for Option<T> {
    const CLASS: Class = T::CLASS;
    const UNKNOWN: Option<Self> = Some(None);
    const WORDS: &[&str] = T::WORDS;

    fn pack(self) -> Option<i64> {
        self?.pack()
    }

    fn unpack(bits: i64) -> Option<Self> {
        T::unpack(bits).map(Some)
    }
}
