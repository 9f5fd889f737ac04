//! Holds what was found against what was expected, and shows how they differ.
//!
//! What was found is first cut down to the keys that were expected, so the two are equal or their diff says why not.

use std::fmt::Write;

use serde_json::Value;
use similar::TextDiff;

use crate::manifest::flow;

/// In these keys of an expectation, a part of the text is enough.
const PARTS: [&str; 2] = ["message", "contains"];
/// These hold the user's own data, in which every key and every null counts.
const DATA: [&str; 2] = ["values", "output"];
const MOST_LINES: usize = 60;

pub(super) struct Difference {
    /// The first entry of a list that differs.
    pub entry: Option<usize>,
    pub remark: String,
    pub diff: String,
}

pub(super) fn difference(expected: &Value, found: &Value, outline: &[&str]) -> Option<Difference> {
    let expected = without_unset(expected);
    let mut found = cut(found, &expected, false);
    if expected == found {
        return None;
    }
    let (mut entry, mut remark) = (None, String::new());
    if let (Some(expected), Some(found)) = (expected.as_array(), found.as_array_mut()) {
        entry = expected.iter().zip(&*found).position(|(one, other)| one != other);
        if expected.len() != found.len() {
            remark = format!(": the Test lists {}, and found {}", expected.len(), found.len());
        }
        for surplus in found.iter_mut().skip(expected.len()).filter_map(Value::as_object_mut) {
            surplus.retain(|key, _| outline.contains(&key.as_str()));
        }
    }
    let (old, new) = (lines(&expected), lines(&found));
    let whole =
        TextDiff::from_lines(&old, &new).unified_diff().context_radius(2).header("expected", "found").to_string();
    let mut diff: String = whole.split_inclusive('\n').take(MOST_LINES).collect();
    if diff.len() < whole.len() {
        let _ = writeln!(diff, "… and {} more lines", whole.lines().count() - MOST_LINES);
    }
    Some(Difference { entry, remark, diff })
}

/// A spec's keys that were left out come as nulls.
fn without_unset(expected: &Value) -> Value {
    match expected {
        Value::Array(entries) => entries.iter().map(without_unset).collect(),
        Value::Object(keys) => (keys.iter().filter(|(_, value)| !value.is_null()))
            .map(|(key, value)| {
                (key.clone(), if DATA.contains(&&**key) { value.clone() } else { without_unset(value) })
            })
            .collect(),
        other => other.clone(),
    }
}

/// `found`, with only the keys of `expected`, and in its spelling wherever the two mean the same.
fn cut(found: &Value, expected: &Value, is_data: bool) -> Value {
    match (found, expected) {
        (Value::Array(found), Value::Array(expected)) => (found.iter().enumerate())
            .map(|(index, found)| expected.get(index).map_or(found.clone(), |expected| cut(found, expected, is_data)))
            .collect(),
        (Value::Object(found), Value::Object(expected)) => {
            let keys = expected.iter().filter_map(|(key, expected)| {
                let found = found.get(key)?;
                let has_part = found.as_str().zip(expected.as_str()).is_some_and(|(whole, part)| whole.contains(part));
                let is_enough = has_part && !is_data && PARTS.contains(&&**key);
                let value =
                    if is_enough { expected.clone() } else { cut(found, expected, is_data || DATA.contains(&&**key)) };
                Some((key.clone(), value))
            });
            keys.collect()
        }
        _ if mean_the_same(found, expected) => expected.clone(),
        _ => found.clone(),
    }
}

/// YAML without quotes cannot tell the DECIMAL or TEXT `12.5` from a number, nor the DOUBLE `12.50` from text.
fn mean_the_same(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::String(text), Value::Number(number)) => *text == number.to_string(),
        (Value::Number(found), Value::Number(expected)) => found.is_f64() && found.as_f64() == expected.as_f64(),
        (Value::Number(found), Value::String(text)) => {
            found.is_f64() && text.contains('.') && found.as_f64() == text.parse().ok()
        }
        _ => false,
    }
}

fn lines(value: &Value) -> String {
    let entries = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    entries.iter().map(|entry| flow(entry) + "\n").collect()
}
