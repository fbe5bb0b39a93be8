//! Numbers from decimal text, without a detour through a float.

use crate::model::Ns;

/// The year 2116. With [`LONGEST_NS`] it keeps the sum of a time and a duration from overflowing.
pub const LATEST_NS: Ns = 1 << 62;
/// One day.
pub const LONGEST_NS: Ns = 86_400_000_000_000;
/// 281 TB.
const MAX_BYTES: i64 = 1 << 48;

/// Powers of ten from a unit to nanoseconds or bytes.
pub const MICROSECONDS: i32 = 3;
pub const MILLISECONDS: i32 = 6;
pub const MEGABYTES: i32 = 6;

const POWERS_OF_TEN: [i64; 10] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

/// The decimal number in `text` times 10^`power`, rounded to the nearest integer.
pub fn scaled(text: &[u8], power: i32) -> Option<i64> {
    exactly_scaled(text, power).or_else(|| rounded(text, power))
}

/// The digits of a number like `12.052`, and how many of them follow the point.
#[inline(always)]
fn plain_digits(text: &[u8]) -> Option<(u64, usize)> {
    const MAX_DIGITS: usize = 19;
    let (mut digits, mut rest, mut places) = (0u64, text, None);
    while let Some((eight, after)) = rest.split_first_chunk()
        && let Some(value) = eight_digits(*eight)
    {
        (digits, rest) = (digits.wrapping_mul(100_000_000).wrapping_add(value), after);
    }
    while let [byte, after @ ..] = rest {
        match byte.wrapping_sub(b'0') {
            digit @ 0..=9 => digits = digits.wrapping_mul(10).wrapping_add(digit.into()),
            _ if *byte == b'.' && places.is_none() => places = Some(after.len()),
            _ => return None,
        }
        rest = after;
    }
    let count = text.len() - usize::from(places.is_some());
    ((1..=MAX_DIGITS).contains(&count) && places != Some(0)).then_some((digits, places.unwrap_or(0)))
}

/// A time has 16 digits before its point. They are joined in pairs, fours and eights, with one multiplication each.
#[inline(always)]
fn eight_digits(text: [u8; 8]) -> Option<u64> {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    let digits = u64::from_le_bytes(text) ^ (EACH_BYTE * u64::from(b'0'));
    if (digits | digits.wrapping_add(EACH_BYTE * 6)) & (EACH_BYTE * 0xf0) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff)
}

/// A whole number of up to 64 bits, which is one digit more than [`scaled`] takes.
pub fn unsigned(text: &[u8]) -> Option<u64> {
    let whole = |text| plain_digits(text).filter(|&(_, places)| places == 0).map(|(digits, _)| digits);
    whole(text).or_else(|| {
        let (leading, last) = text.split_last_chunk::<1>()?;
        whole(leading).filter(|&tens| tens <= u64::MAX / 10)?.wrapping_mul(10).checked_add(whole(last)?)
    })
}

/// As [`scaled`], for the usual number that has no sign or exponent and needs no rounding.
pub fn exactly_scaled(text: &[u8], power: i32) -> Option<i64> {
    let (digits, places) = plain_digits(text)?;
    let factor = *POWERS_OF_TEN.get(usize::try_from(power).ok()?.checked_sub(places)?)?;
    // WebAssembly has no quick checked multiplication.
    let fits = factor == 1 || u32::try_from(digits).is_ok();
    i64::try_from(digits).ok().filter(|_| fits).map(|digits| digits * factor)
}

/// The usual short number as a float. One division of two exact values rounds as a full parser does.
pub fn short_float(text: &[u8]) -> Option<f64> {
    let (digits, places) = plain_digits(text).filter(|&(digits, _)| digits < 1 << f64::MANTISSA_DIGITS)?;
    Some(digits.cast_signed() as f64 / *POWERS_OF_TEN.get(places)? as f64)
}

fn rounded(text: &[u8], power: i32) -> Option<i64> {
    const FULL: u64 = 10u64.pow(18);
    let (negative, text) = match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    };
    let (mut digits, mut exponent) = (0u64, i64::from(power));
    let (mut in_fraction, mut any_digit, mut first_dropped) = (false, false, None);
    for (index, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' if digits < FULL => {
                digits = digits * 10 + u64::from(byte - b'0');
                exponent -= i64::from(in_fraction);
                any_digit = true;
            }
            b'0'..=b'9' => {
                first_dropped.get_or_insert(byte);
                exponent += i64::from(!in_fraction);
            }
            b'.' if !in_fraction => in_fraction = true,
            b'e' | b'E' => {
                exponent += i64::from(str::from_utf8(&text[index + 1..]).ok()?.parse::<i16>().ok()?);
                break;
            }
            _ => return None,
        }
    }
    let factor = 10u64.checked_pow(u32::try_from(exponent.unsigned_abs()).ok()?);
    let magnitude = match exponent {
        0 => digits + u64::from(first_dropped >= Some(b'5')),
        1.. => digits.checked_mul(factor?)?,
        _ => factor.map_or(0, |divisor| digits / divisor + u64::from(digits % divisor >= divisor / 2)),
    };
    let value = i64::try_from(magnitude).ok().filter(|_| any_digit)?;
    Some(if negative { -value } else { value })
}

/// A point in time, if it can be one. The profiler writes 0 where it has none.
pub fn instant(ns: Ns) -> Option<Ns> {
    (1..LATEST_NS).contains(&ns).then_some(ns)
}

/// A duration, if it can be one.
pub fn duration(ns: Ns) -> Option<Ns> {
    (0..=LONGEST_NS).contains(&ns).then_some(ns)
}

/// A size or an element count, if it can be one.
pub fn size(bytes: i64) -> Option<i64> {
    (0..=MAX_BYTES).contains(&bytes).then_some(bytes)
}

/// An id, unless it is the profiler's mark for none.
pub fn id(value: i64) -> Option<u32> {
    u32::try_from(value).ok().filter(|&value| value != u32::MAX)
}

/// `text` without padding; empty if it is one of the profiler's words for a missing value.
pub fn known(text: &str) -> &str {
    match text.trim_ascii() {
        "N/A" | "n/a" | "#N/A" | "NA" | "NULL" | "null" | "INVALID_TYPE" => "",
        text => text,
    }
}

/// The step in `13` or `step13`.
pub fn step(text: &str) -> Option<i32> {
    let digits = text.trim_start_matches(|letter: char| letter.is_ascii_alphabetic()).trim_ascii();
    scaled(digits.as_bytes(), 0)?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cuts_agree_with_the_long_way() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let text: String =
                (0..random.usize(..23)).map(|_| char::from(random.choice(*b"0012345678999.").unwrap())).collect();
            for power in [0, MICROSECONDS, MILLISECONDS] {
                assert_eq!(scaled(text.as_bytes(), power), rounded(text.as_bytes(), power), "{text}");
            }
            assert_eq!(unsigned(text.as_bytes()), text.parse().ok().filter(|_| text.len() <= 20), "{text}");
            assert!(short_float(text.as_bytes()).is_none_or(|value| Ok(value) == text.parse()), "{text}");
        }
    }
}
