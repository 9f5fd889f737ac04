//! Writes a value as one line of YAML, which a manifest reads back as the same value.

use std::fmt::Write;

use serde_json::Value;

pub fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text),
        Value::Array(entries) => format!("[{}]", entries.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(keys) => {
            let pairs: Vec<_> = keys.iter().map(|(key, value)| format!("{}: {}", scalar(key), flow(value))).collect();
            format!("{{{}}}", pairs.join(", "))
        }
        other => other.to_string(),
    }
}

/// Quotes all but words. `No` and its like are quoted for the editor, which may take them for booleans.
fn scalar(text: &str) -> String {
    const RESERVED: [&str; 7] = ["true", "false", "null", "yes", "no", "on", "off"];
    if text.starts_with(char::is_alphabetic)
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, ' ' | '_' | '-' | '.'))
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text))
    {
        return text.to_owned();
    }
    Value::from(text).to_string().chars().fold(String::new(), |mut quoted, c| {
        if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}') {
            let _ = write!(quoted, "\\u{:04x}", u32::from(c));
        } else {
            quoted.push(c);
        }
        quoted
    })
}
