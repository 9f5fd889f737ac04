//! Default values, as the functions that serde asks for.

use super::Span;

pub fn yes() -> bool {
    true
}

pub fn count<const N: u32>() -> u32 {
    N
}

pub fn seconds<const N: i64>() -> Span {
    Span::seconds(N)
}

pub fn hours<const N: i64>() -> Span {
    Span::hours(N)
}
