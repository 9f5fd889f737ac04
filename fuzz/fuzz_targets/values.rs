//! The value parsers: every type in every spelling, and from JSON. A second line is a date pattern.

#![no_main]

use nightdesk::format::Spelling;
use nightdesk::value::FieldType::{Boolean, Date, DateTime, Decimal, Double, Integer, Text};
use nightdesk::value::{FieldType, JsonValue, Value};

const TYPES: [FieldType; 7] = [Text, Integer, Double, Decimal, Boolean, Date, DateTime];

/// What is written of a value reads back as that value, from text and from JSON.
fn examine(value: Value) {
    let Some(kind) = value.field_type() else { return };
    assert_eq!(kind.parse(&value.to_string()), Ok(value));
    let mut json = Vec::new();
    value.write_json(&mut json);
    assert_eq!(JsonValue::new(serde_json::from_slice(&json).unwrap()).unwrap().typed(kind), Ok(value));
    for other in TYPES {
        let _ = value.convert(other, &mut String::new());
    }
}

/// The standard library reads the same number from the text.
fn compare_number(text: &str, value: Value) {
    if let (Value::Integer(_) | Value::Double(_) | Value::Decimal(_), Ok(expected)) = (value, text.parse::<f64>()) {
        assert_eq!(value.to_string().parse(), Ok(expected), "{text}");
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, pattern) = input.split_once('\n').unwrap_or((input, "%d.%m.%Y"));
    let bare = text.trim_ascii();
    let json = serde_json::from_str(text).ok().and_then(|raw| JsonValue::new(raw).ok());
    for kind in TYPES {
        let from_json = json.as_ref().and_then(|json| json.typed(kind).ok());
        for value in kind.read(text).into_iter().chain(from_json) {
            compare_number(bare, value);
            examine(value);
        }
        let by_pattern = kind.is_date().then(|| Spelling::Pattern(pattern.to_owned()));
        let spellings = Spelling::rivals(kind).into_iter().flatten().chain(&by_pattern);
        spellings.filter_map(|spelling| spelling.read(kind, bare)).for_each(examine);
    }
});
