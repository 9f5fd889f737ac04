//! Keys: short text without NUL that is equal exactly when the values are.
//!
//! Keys outlive their items, so a change to anything here would let repeats in.

use jiff::tz::Offset;
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::packed::as_text;
use crate::value::{Moment, Value};

/// In bytes. A longer key is replaced by its hash.
const LONGEST: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UniqueKey {
    /// The `unique` fields in the order of their names, joined by `|`.
    pub text: String,
    /// Of the schema's other fields, for `onChange`. Their order does not count, and nor do the empty ones.
    pub digest: i64,
}

#[derive(Default)]
pub(super) struct KeyText(Vec<u8>);

impl KeyText {
    /// The sequence key that a value makes, unless it is empty.
    pub fn of(value: Value) -> Option<String> {
        (!value.is_missing()).then(|| {
            let mut key = Self::default();
            key.push(value);
            key.finish()
        })
    }

    /// Adds a value that is not empty.
    pub fn push(&mut self, value: Value) {
        if self.0.is_empty() {
            self.0.reserve(32);
        } else {
            self.0.push(b'|');
        }
        let start = self.0.len();
        canonical(value).write_text(&mut self.0);
        if memchr::memchr3(b'\\', b'|', 0, &self.0[start..]).is_some() {
            let escaped = as_text(&self.0[start..]).replace('\\', r"\\").replace('|', r"\|").replace('\0', r"\0");
            self.0.splice(start.., escaped.into_bytes());
        }
    }

    pub fn finish(self) -> String {
        if self.0.len() > LONGEST {
            // No value is escaped to this prefix.
            return format!(r"\#{}", hex::encode(Sha256::digest(&self.0)));
        }
        String::from_utf8(self.0).expect("values are written as UTF-8")
    }
}

/// What sets one field's part of a digest apart from another's.
pub(super) fn seed(name: &str) -> u64 {
    xxh3_64(name.as_bytes())
}

/// One field's part of a digest, which is the wrapping sum of them.
pub(super) fn digest(seed: u64, value: Value, scratch: &mut Vec<u8>) -> u64 {
    match value {
        _ if value.is_missing() => 0,
        Value::Text(text) => xxh3_64_with_seed(text.as_bytes(), seed),
        _ => {
            scratch.clear();
            canonical(value).write_text(scratch);
            xxh3_64_with_seed(scratch, seed)
        }
    }
}

/// The one spelling of all equal values.
fn canonical(value: Value) -> Value {
    match value {
        Value::Decimal(decimal) => Value::Decimal(decimal.normalize()),
        // Adding zero turns a negative zero into the plain one.
        Value::Double(double) => Value::Double(double + 0.0),
        Value::DateTime(Moment { civil, offset: Some(offset) }) => {
            offset.to_timestamp(civil).map_or(value, |instant| {
                Value::DateTime(Moment { civil: Offset::UTC.to_datetime(instant), offset: Some(Offset::UTC) })
            })
        }
        _ => value,
    }
}
