//! A pass over untrusted packed bytes before they are decoded. It knows fields by the endings of their names and
//! columns by their class, so it covers those that are added later too.

use std::fmt;
use std::ops::Range;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::import::bounds::MAX_AMOUNT;
use crate::model::{Class, DecodeError, PackedColumn};

/// Times up to the year 2116. The difference of two, or one plus an amount, still fits an `i64`.
const TIMES: Range<i64> = -(1 << 61)..1 << 62;
/// A table that SQL never shows gives no units, so its amounts are known by name.
const AMOUNT_ENDINGS: [&str; 4] = ["dur_ns", "total_ns", "time_ns", "bytes"];
/// JavaScript's largest exact integer.
const MAX_COUNT: i64 = 1 << 53;
const MAX_DEPTH: usize = 32;
/// Roughly what a value, or a column's cell, takes in memory.
const VALUE_BYTES: u64 = 24;
const STRUCT_BYTES: u64 = 128;
const CELL_BYTES: u64 = 8;

/// What the pass has seen.
#[derive(Debug, Default)]
pub struct Audit {
    /// The highest position in the rank's strings that a column names.
    pub highest_symbol: u64,
    /// An estimate of the memory that the decoded value takes.
    pub memory_bytes: u64,
}

/// Refuses numbers on which arithmetic could overflow, and nesting that no value of the model has.
pub fn audit(bytes: &[u8]) -> Result<Audit, DecodeError> {
    let mut audit = Audit::default();
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(bytes);
    deserializer.set_max_depth(MAX_DEPTH);
    let walked = Named { name: "", audit: &mut audit }.deserialize(&mut deserializer);
    walked.map(|_| audit).map_err(|error| DecodeError(error.to_string()))
}

/// A value, with the name of the field that it is in.
struct Named<'a> {
    name: &'a str,
    audit: &'a mut Audit,
}

impl Named<'_> {
    fn allowed(&self) -> Option<Range<i64>> {
        if self.name.ends_with("_ns") || self.name == "extent" {
            Some(TIMES)
        } else {
            (self.name.ends_with("bytes") || self.name.ends_with("count")).then_some(-MAX_COUNT..MAX_COUNT)
        }
    }

    fn check_column(self, bytes: &[u8]) -> Result<(), DecodeError> {
        let column = PackedColumn::parse(bytes)?;
        self.audit.memory_bytes += column.rows as u64 * CELL_BYTES;
        let is_amount = column.class == Class::Integer && AMOUNT_ENDINGS.iter().any(|end| self.name.ends_with(end));
        match if is_amount { Class::Amount } else { column.class } {
            Class::Amount => {
                let mut sum = 0_u64;
                column.try_for_each(|cell| {
                    sum += cell.unwrap_or(0).unsigned_abs();
                    sum <= MAX_AMOUNT
                })
            }
            Class::Symbol => column.try_for_each(|cell| {
                self.audit.highest_symbol = self.audit.highest_symbol.max(cell.unwrap_or(0).cast_unsigned());
                true
            }),
            Class::Integer if self.name.ends_with("_ns") => {
                column.try_for_each(|cell| cell.is_none_or(|time| TIMES.contains(&time)))
            }
            _ => Ok(()),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Named<'_> {
    /// The value's text, which for a key is the next name.
    type Value = Option<&'de str>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        self.audit.memory_bytes += VALUE_BYTES;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Named<'_> {
    type Value = Option<&'de str>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value of the model")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        self.audit.memory_bytes += text.len() as u64;
        Ok(Some(text))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
        match self.allowed() {
            Some(range) if !range.contains(&number) => Err(E::custom(format!("{:?} is out of range", self.name))),
            _ => Ok(None),
        }
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        self.visit_i64(number.try_into().unwrap_or(i64::MAX))
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        let name = self.name;
        self.check_column(bytes).map(|()| None).map_err(|cause| E::custom(format!("column {name:?}: {cause}")))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        // A struct would decode from a list too, and its numbers would go unnamed and unchecked.
        if self.name.is_empty() {
            return Err(A::Error::custom("its fields have no names"));
        }
        while items.next_element_seed(Named { name: self.name, audit: self.audit })?.is_some() {}
        Ok(None)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        self.audit.memory_bytes += STRUCT_BYTES;
        while let Some(key) = fields.next_key_seed(Named { name: "key", audit: self.audit })? {
            fields.next_value_seed(Named { name: key.unwrap_or(self.name), audit: self.audit })?;
        }
        Ok(None)
    }
}
