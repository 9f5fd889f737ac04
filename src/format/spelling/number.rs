//! Numbers as people write them: grouped in thousands, and negative by a sign on either side or by brackets.

use crate::value::{FieldType, Value};

/// Puts the number into the plain spelling, and reads that.
pub fn read(field_type: FieldType, text: &str, decimal_mark: char) -> Option<Value<'static>> {
    let (negative, unsigned) = without_sign(text);
    let (whole, fraction) = unsigned.split_once(decimal_mark).map_or((unsigned, None), |(a, b)| (a, Some(b)));
    if unsigned.starts_with(['+', '-']) {
        return None;
    }
    let mut plain = Plain { bytes: [0; 64], length: 0 };
    plain.push(if negative { "-" } else { "" })?;
    match whole.chars().find(|c| matches!(c, '.' | ',' | ' ' | '\u{a0}' | '\u{202f}' | '\u{2009}' | '\'' | '’')) {
        None => plain.push(whole)?,
        Some(separator) => {
            is_grouped(whole, separator).then_some(())?;
            whole.split(separator).try_for_each(|group| plain.push(group))?;
        }
    }
    if let Some(fraction) = fraction {
        plain.push(".")?;
        plain.push(fraction)?;
    }
    field_type.read_bare(str::from_utf8(&plain.bytes[..plain.length]).ok()?)
}

/// Three digits may be a group of thousands. Any other count must be a fraction.
#[inline]
pub fn digits_after_last_mark(text: &str) -> Option<usize> {
    let mut digits = 0;
    for byte in text.bytes().rev() {
        match byte {
            b'0'..=b'9' => digits += 1,
            b'.' | b',' => return Some(digits),
            _ => digits = 0,
        }
    }
    None
}

fn without_sign(text: &str) -> (bool, &str) {
    const MINUS: [char; 2] = ['-', '\u{2212}'];
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    match text.strip_prefix(MINUS).or_else(|| text.strip_suffix(MINUS)).or_else(bracketed) {
        Some(unsigned) => (true, unsigned.trim_ascii()),
        None => (false, text.strip_prefix('+').or_else(|| text.strip_suffix('+')).unwrap_or(text).trim_ascii()),
    }
}

/// In threes, or in India's twos before a last three.
fn is_grouped(whole: &str, separator: char) -> bool {
    let mut groups = whole.split(separator);
    whole.chars().all(|c| c.is_ascii_digit() || c == separator)
        && groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
        && groups.next_back().is_some_and(|last| last.len() == 3)
        && groups.all(|group| group.len() == 3 || (group.len() == 2 && separator == ','))
}

struct Plain {
    bytes: [u8; 64],
    length: usize,
}

impl Plain {
    fn push(&mut self, part: &str) -> Option<()> {
        self.bytes.get_mut(self.length..self.length + part.len())?.copy_from_slice(part.as_bytes());
        self.length += part.len();
        Some(())
    }
}
