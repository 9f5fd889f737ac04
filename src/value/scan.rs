//! Looks JSON text over before it is parsed: for its depth, and for numbers that parsing would round.

use std::borrow::Cow;
use std::ops::Range;

pub const MAX_DEPTH: usize = 64;

enum Token {
    Open,
    Close,
    Number(Range<usize>),
}

/// Passes over strings and all else. The text need not be well formed.
fn tokens(json: &str) -> impl Iterator<Item = Token> {
    let (bytes, mut at) = (json.as_bytes(), 0);
    std::iter::from_fn(move || {
        loop {
            let (start, byte) = (at, bytes.get(at)?);
            at += 1;
            match byte {
                b'[' | b'{' => return Some(Token::Open),
                b']' | b'}' => return Some(Token::Close),
                b'"' => loop {
                    at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)? + 1;
                    if bytes[at - 1] == b'"' {
                        break;
                    }
                    at += 1;
                },
                b'-' | b'0'..=b'9' => {
                    at +=
                        bytes[at..].iter().take_while(|byte| byte.is_ascii_digit() || b".eE+-".contains(byte)).count();
                    return Some(Token::Number(start..at));
                }
                _ => {}
            }
        }
    })
}

pub fn depth_of(json: &str) -> usize {
    let step = |(depth, deepest): (usize, usize), token| match token {
        Token::Open => (depth + 1, deepest.max(depth + 1)),
        Token::Close => (depth.saturating_sub(1), deepest),
        Token::Number(_) => (depth, deepest),
    };
    tokens(json).fold((0, 0), step).1
}

/// Whether a field's JSON nests past the limit. The object that holds the field counts as one level.
pub fn is_too_deep(json: &str) -> bool {
    depth_of(json) >= MAX_DEPTH
}

/// Where the numbers are that neither 64 bits nor a double can hold, such as a long account number.
pub fn rounded_numbers(json: &str) -> impl Iterator<Item = Range<usize>> {
    tokens(json).filter_map(|token| match token {
        Token::Number(span) if is_rounded(&json[span.clone()]) => Some(span),
        _ => None,
    })
}

/// Turns those numbers into strings, so that every digit survives parsing.
pub fn keeping_digits(json: &str) -> Cow<'_, str> {
    let (mut quoted, mut copied) = (String::new(), 0);
    for span in rounded_numbers(json) {
        quoted.extend([&json[copied..span.start], "\"", &json[span.clone()], "\""]);
        copied = span.end;
    }
    if copied == 0 { json.into() } else { (quoted + &json[copied..]).into() }
}

fn is_rounded(number: &str) -> bool {
    let significant = |number: &str| {
        let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    if number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok() {
        return false;
    }
    // A longer whole number would come back with an exponent, even where no digit is lost.
    let is_whole = !number.contains(['.', 'e', 'E']);
    number.parse::<f64>().is_ok_and(|double| {
        let (given, shortest) = (significant(number), significant(&format!("{double:e}")));
        // Halfway between two shortest spellings, Rust takes the upper one, and Python and JavaScript the even one.
        let even = || significant(&format!("{double:.*e}", shortest.len().saturating_sub(1)));
        is_whole || (given != shortest && given != even())
    })
}
