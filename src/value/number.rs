//! Numbers in their plain spelling: an optional sign, digits, and a point.

use std::io::Write;

use rust_decimal::Decimal;

/// A fraction of zeros is accepted, as spreadsheets add one.
#[inline]
pub fn integer(text: &str) -> Option<i64> {
    text.parse().ok().or_else(|| {
        let (whole, fraction) = text.split_once('.')?;
        whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
    })
}

/// A whole number that a double would change, such as a long account number, is refused.
#[inline]
pub fn double(text: &str) -> Option<f64> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite())?;
    if text.len() > 15 && !text.contains(['.', 'e', 'E']) && number != 0.0 {
        return (number.abs().to_string() == text.trim_start_matches(['+', '-', '0'])).then_some(number);
    }
    Some(number)
}

/// Reads up to 18 digits, which is nearly every number, without wide arithmetic.
#[inline]
pub fn short_decimal(text: &str) -> Option<Decimal> {
    let (negative, bytes) = match text.as_bytes() {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] | rest => (false, rest),
    };
    if bytes.is_empty() || bytes.len() > 18 || bytes == b"." {
        return None;
    }
    let (mut digits, mut scale) = (0, None);
    for (index, &byte) in bytes.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + u64::from(byte - b'0'),
            b'.' if scale.is_none() => scale = Some(bytes.len() - index - 1),
            _ => return None,
        }
    }
    Some(Decimal::from_parts(digits as u32, (digits >> 32) as u32, 0, negative, scale.unwrap_or(0) as u32))
}

/// Reads any length, and an exponent.
pub fn long_decimal(text: &str, may_add_zeros: bool) -> Option<Decimal> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    if digits.contains('_') {
        return None;
    }
    let number = Decimal::from_str_exact(digits).ok()?;
    let scale = i64::from(number.scale()) - i64::from(exponent.parse::<i32>().ok()?);
    let zeros = u32::try_from(-scale).unwrap_or(0);
    if zeros > 0 && !may_add_zeros {
        return None;
    }
    let mantissa = number.mantissa().checked_mul(10_i128.checked_pow(zeros)?)?;
    Decimal::try_from_i128_with_scale(mantissa, u32::try_from(scale.max(0)).ok()?).ok()
}

#[inline]
pub fn write_decimal(number: Decimal, out: &mut Vec<u8>) {
    let mantissa = number.mantissa();
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(mantissa.unsigned_abs()) {
        Ok(short) => buffer.format(short),
        Err(_) => buffer.format(mantissa.unsigned_abs()),
    };
    let scale = number.scale() as usize;
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(scale));
    if mantissa < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

#[inline]
pub fn write_double(number: f64, out: &mut Vec<u8>) {
    // Writing to memory cannot fail.
    let _ = serde_json::to_writer(out, &number);
}

/// With no exponent, and no fraction if it is whole.
pub fn write_double_in_full(number: f64, out: &mut Vec<u8>) {
    let start = out.len();
    write_double(number, out);
    if out[start..].contains(&b'e') {
        out.truncate(start);
        let _ = write!(out, "{number}");
    } else if out.ends_with(b".0") {
        out.truncate(out.len() - 2);
    }
}
