//! One column as bytes that describe themselves and deflate well.
//!
//! In order: the class, the flags and the decimal places, a byte each; the number of rows; the number of words and
//! each word's length and bytes; with `SPARSE`, a bit per row that is set where the cell is known; then a number per
//! known cell. Counts and lengths are LEB128, and cells are zigzag LEB128.

use super::{DecodeError, Stored};

/// What a column's numbers mean. The discriminants are part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Integer = 0,
    /// Durations and sizes: integers that get added up.
    Amount = 1,
    Hash = 2,
    Float = 3,
    /// Positions in the rank's strings, from 1.
    Symbol = 4,
    /// Positions in the column's own list of words.
    Word = 5,
}

const CLASSES: [Class; 6] = [Class::Integer, Class::Amount, Class::Hash, Class::Float, Class::Symbol, Class::Word];

/// Some cells are unknown.
const SPARSE: u8 = 1;
/// Each number is the difference from the one before.
const DELTA: u8 = 2;
/// Floats are kept as integers over a power of ten, not as their bits.
const DECIMAL: u8 = 4;

const POWERS_OF_TEN: [f64; 10] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
const MAX_WORDS: usize = 256;
const MAX_VARINT_BYTES: usize = 10;

/// `cells` as the bytes of a column of `class`.
pub(super) fn pack<T: Stored>(cells: &[T], class: Class) -> Vec<u8> {
    let mut known = vec![0_u8; cells.len().div_ceil(8)];
    let mut numbers = Vec::with_capacity(cells.len());
    for (row, cell) in cells.iter().enumerate() {
        if let Some(bits) = cell.pack() {
            known[row / 8] |= 1 << (row % 8);
            numbers.push(bits);
        }
    }
    write(class, cells.len(), T::WORDS, &known, numbers)
}

fn write(class: Class, rows: usize, words: &[&str], known: &[u8], mut numbers: Vec<i64>) -> Vec<u8> {
    let places = if class == Class::Float { to_decimals(&mut numbers) } else { None };
    let (sparse, delta) = (numbers.len() < rows, differences_are_shorter(&numbers));
    let flags = u8::from(sparse) * SPARSE + u8::from(delta) * DELTA + u8::from(places.is_some()) * DECIMAL;
    let mut bytes = Vec::with_capacity(numbers.len() * 2);
    bytes.extend([class as u8, flags, places.unwrap_or(0)]);
    write_varint(&mut bytes, rows as u64);
    write_varint(&mut bytes, words.len() as u64);
    for word in words {
        write_varint(&mut bytes, word.len() as u64);
        bytes.extend(word.as_bytes());
    }
    if sparse {
        bytes.extend(known);
    }
    let mut previous = 0;
    for number in numbers {
        write_varint(&mut bytes, zigzag(number.wrapping_sub(previous)));
        if delta {
            previous = number;
        }
    }
    bytes.shrink_to_fit();
    bytes
}

/// Turns floats' bits into integers over the least power of ten that loses nothing, if there is one.
fn to_decimals(numbers: &mut Vec<i64>) -> Option<u8> {
    let mut decimals = Vec::with_capacity(numbers.len());
    let places = POWERS_OF_TEN.iter().position(|&power| {
        decimals.clear();
        numbers.iter().all(|&bits| {
            let decimal = (f64::from_bits(bits.cast_unsigned()) * power).round_ties_even() as i64;
            decimals.push(decimal);
            from_decimal(decimal, power) == bits
        })
    })?;
    *numbers = decimals;
    Some(places as u8)
}

fn from_decimal(number: i64, power: f64) -> i64 {
    (number as f64 / power).to_bits().cast_signed()
}

/// Differences must win clearly, since deflate finds repeated values more easily than repeated differences.
fn differences_are_shorter(numbers: &[i64]) -> bool {
    /// A long column is sampled. A prime stride does not fall in step with the layers of a model.
    const STRIDE: usize = 13;
    const MIN_SAMPLES: usize = 300;
    let bits = |number: i64| u64::from(u64::BITS - zigzag(number).leading_zeros());
    let stride = if numbers.len() > MIN_SAMPLES * STRIDE { STRIDE } else { 1 };
    let pairs = || numbers.windows(2).step_by(stride);
    let plain: u64 = pairs().map(|pair| bits(pair[1])).sum();
    let differences: u64 = pairs().map(|pair| bits(pair[1].wrapping_sub(pair[0]))).sum();
    differences * 3 < plain * 2
}

fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)).cast_unsigned()
}

fn unzigzag(number: u64) -> i64 {
    (number >> 1).cast_signed() ^ -(number & 1).cast_signed()
}

#[inline(always)]
fn write_varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
fn read_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for position in 0..MAX_VARINT_BYTES {
        let byte = *bytes.get(position)?;
        number |= u64::from(byte & 0x7f) << (7 * position);
        if byte < 0x80 {
            *bytes = &bytes[position + 1..];
            return Some(number);
        }
    }
    None
}

fn read_count(bytes: &mut &[u8]) -> Option<usize> {
    read_varint(bytes)?.try_into().ok()
}

/// A column whose head has been read. Its `rows` are backed by bytes, so they are safe to allocate by.
pub struct PackedColumn<'a> {
    pub class: Class,
    pub rows: usize,
    delta: bool,
    power_of_ten: Option<f64>,
    words: Vec<&'a [u8]>,
    known: Option<&'a [u8]>,
    numbers: &'a [u8],
}

impl<'a> PackedColumn<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        Self::read_head(bytes).ok_or_else(|| DecodeError("a column's head is damaged".into()))
    }

    fn read_head(bytes: &'a [u8]) -> Option<Self> {
        let (&[class, flags, places], mut rest) = bytes.split_first_chunk()?;
        let rows = read_count(&mut rest)?;
        let word_count = read_count(&mut rest).filter(|&count| count <= MAX_WORDS)?;
        let words = (0..word_count).map(|_| read_count(&mut rest).and_then(|length| rest.split_off(..length)));
        let words = words.collect::<Option<_>>()?;
        let known = if flags & SPARSE != 0 { Some(rest.split_off(..rows.div_ceil(8))?) } else { None };
        let power_of_ten = if flags & DECIMAL != 0 { Some(*POWERS_OF_TEN.get(usize::from(places))?) } else { None };
        let is_sound = flags & !(SPARSE | DELTA | DECIMAL) == 0 && (known.is_some() || rows <= rest.len());
        let class = *CLASSES.get(usize::from(class)).filter(|_| is_sound)?;
        Some(PackedColumn { class, rows, delta: flags & DELTA != 0, power_of_ten, words, known, numbers: rest })
    }

    /// Shows `accept` each cell's bits, or `None` for an unknown cell, until it returns false.
    pub fn try_for_each(&self, mut accept: impl FnMut(Option<i64>) -> bool) -> Result<(), DecodeError> {
        let (mut rest, mut previous) = (self.numbers, 0_i64);
        for row in 0..self.rows {
            let mut cell = None;
            if self.known.is_none_or(|known| known[row / 8] >> (row % 8) & 1 == 1) {
                let stored = read_varint(&mut rest).ok_or_else(|| DecodeError(format!("it ends at row {row}")))?;
                let number = unzigzag(stored).wrapping_add(previous);
                if self.delta {
                    previous = number;
                }
                cell = Some(self.power_of_ten.map_or(number, |power| from_decimal(number, power)));
            }
            if !accept(cell) {
                return Err(DecodeError(format!("row {row} is out of range")));
            }
        }
        Ok(())
    }

    pub(super) fn unpack<T: Stored>(&self, class: Class) -> Result<Vec<T>, DecodeError> {
        if self.class != class {
            return Err(DecodeError(format!("it is of class {:?}, not {class:?}", self.class)));
        }
        // Words are matched by spelling, so that variants can be added and reordered.
        let place = |word: &&[u8]| T::WORDS.iter().position(|known| known.as_bytes() == *word);
        let places: Vec<Option<usize>> = self.words.iter().map(place).collect();
        let value = |bits: i64| match class {
            Class::Word => (*places.get(usize::try_from(bits).ok()?)?).map_or(T::UNKNOWN, |at| T::unpack(at as i64)),
            _ => T::unpack(bits),
        };
        let mut cells = Vec::with_capacity(self.rows);
        self.try_for_each(|cell| cell.map_or(T::UNKNOWN, value).map(|cell| cells.push(cell)).is_some())?;
        Ok(cells)
    }
}
