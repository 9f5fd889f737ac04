//! Values to and from JSON. Numbers are read from their digits, never through a double.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{FieldType, Value, ValueError, number};

/// A value without JSON's quotes.
pub fn plain(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// One JSON value, which lends a `Value`.
#[derive(Clone, Debug)]
pub enum JsonValue<'a> {
    /// A string, without its quotes and escapes.
    Text(Cow<'a, str>),
    /// Anything else, as it was written.
    Other(&'a str),
}

impl<'a> JsonValue<'a> {
    /// Fails only on an escape that is half a character.
    pub fn new(raw: &'a RawValue) -> Result<Self, ValueError> {
        let json = raw.get();
        match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            None => Ok(Self::Other(json)),
            Some(text) if !text.contains('\\') => Ok(Self::Text(Cow::Borrowed(text))),
            Some(text) => serde_json::from_str(json).map(Self::Text).map_err(|_| FieldType::Text.refuse(text)),
        }
    }

    /// Takes the value that `json` starts with off it.
    #[inline]
    fn take(json: &mut &'a str) -> Option<Self> {
        // Most values are strings without escapes, which need no parser.
        if let Some(inner) = json.strip_prefix('"')
            && let Some(end) = inner.bytes().position(needs_escape).filter(|end| inner.as_bytes()[*end] == b'"')
        {
            *json = &inner[end + 1..];
            return Some(Self::Text(Cow::Borrowed(&inner[..end])));
        }
        let all = *json;
        let raw = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(all)).ok()?;
        *json = &all[raw.get().len()..];
        Self::new(raw).ok()
    }

    /// The value of a field that has no declared type. It is written back with the digits that it came with.
    pub fn untyped(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(text),
            Self::Other("null") => Value::Null,
            Self::Other("true") => Value::Boolean(true),
            Self::Other("false") => Value::Boolean(false),
            Self::Other(json) => json.parse().map_or(Value::Json(json), Value::Integer),
        }
    }

    pub fn typed(&self, to: FieldType) -> Result<Value<'_>, ValueError> {
        match self {
            Self::Text(text) => to.parse(text),
            Self::Other(json) => typed(json, to),
        }
    }
}

/// Gives each key and value of a JSON object to `take`. Returns whether `json` is one whole object, and nothing else.
pub fn each_member<'a, E>(
    json: &'a str,
    mut take: impl FnMut(Cow<'a, str>, JsonValue<'a>) -> Result<(), E>,
) -> Result<bool, E> {
    let Some(mut rest) = after(b'{', json) else { return Ok(false) };
    if !rest.starts_with('}') {
        loop {
            let Some((key, value)) = take_member(&mut rest) else { return Ok(false) };
            take(key, value)?;
            let Some(next) = after(b',', rest) else { break };
            rest = next;
        }
    }
    Ok(after(b'}', rest) == Some(""))
}

#[inline]
fn take_member<'a>(json: &mut &'a str) -> Option<(Cow<'a, str>, JsonValue<'a>)> {
    let JsonValue::Text(key) = JsonValue::take(json)? else { return None };
    *json = after(b':', json)?;
    Some((key, JsonValue::take(json)?))
}

/// What follows `mark` and the blanks around it, if that comes next.
#[inline]
fn after(mark: u8, json: &str) -> Option<&str> {
    let bytes = json.as_bytes();
    let blanks =
        |from: usize| bytes[from..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n')).count();
    let at = blanks(0);
    (bytes.get(at) == Some(&mark)).then(|| &json[at + 1 + blanks(at + 1)..])
}

#[inline]
fn needs_escape(byte: u8) -> bool {
    byte < b' ' || byte == b'"' || byte == b'\\'
}

/// Converts any JSON but a string.
pub(super) fn typed(json: &str, to: FieldType) -> Result<Value<'_>, ValueError> {
    let exact = || number::long_decimal(json, true);
    let value = match to {
        _ if json == "null" => Some(Value::Null),
        _ if json.starts_with(['[', '{']) => None,
        FieldType::Decimal => exact().map(Value::Decimal),
        FieldType::Integer => exact().and_then(|number| number::integer(&number.to_string())).map(Value::Integer),
        _ => to.read(json),
    };
    value.ok_or_else(|| to.refuse(json))
}

#[inline]
pub fn write_json_string(text: &str, out: &mut Vec<u8>) {
    if text.bytes().any(needs_escape) {
        // Writing to memory cannot fail.
        let _ = serde_json::to_writer(out, text);
    } else {
        out.push(b'"');
        out.extend_from_slice(text.as_bytes());
        out.push(b'"');
    }
}

/// A line end or a tab in valid JSON can only be padding.
pub(super) fn write_on_one_line(json: &str, out: &mut Vec<u8>) {
    out.extend(json.bytes().filter(|byte| !matches!(byte, b'\n' | b'\r' | b'\t')));
}
