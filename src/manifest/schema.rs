//! The JSON schemas, generated from the specs. Editors get the very ones that `validate` uses.
//!
//! A schema has no references, and no key of it accepts null: what is not wanted is left out.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Map, Value, json};
use strum::VariantNames;

use super::Kind;
use super::choice::canonical;
use super::diagnostic::listed;

/// The schema of one kind.
pub fn of(kind: Kind) -> Value {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(tidy));
    settings.inline_subschemas = true;
    let mut schema = kind.spec_schema(settings.into_generator()).to_value();

    // `\p{L}` would say it better, but not every editor knows it.
    let letter = r"A-Za-z0-9_.\u00c0-\u1fff\u3040-\ud7ff";
    let mut keys = json!({
        "kind": { "description": "What this manifest declares.", "const": kind },
        "name": {
            "description": "Its name, which no other of its kind has.",
            "type": "string",
            "maxLength": 128,
            "pattern": format!("^[{letter}-]+( +[{letter}-]+)*$"),
            "patternErrorMessage": "a name holds letters, digits, `-`, `_`, `.` and inner spaces",
        },
        "description": { "description": "What it is for, for people.", "type": "string" },
    });
    for (key, property) in entries(&schema["properties"]) {
        if keys.get(key).is_none() {
            keys[key] = property.clone();
        }
    }
    let own =
        schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).filter(|key| *key != "name");
    let required: Value = ["kind"].into_iter().chain((kind != Kind::Settings).then_some("name")).chain(own).collect();
    schema["title"] = json!(kind);
    schema["properties"] = keys;
    schema["required"] = required;
    schema
}

/// The schema of any manifest. It picks by `kind`, so that an editor names the wrong key rather than every alternative.
pub fn any() -> Value {
    let by_kind = Kind::ALL.iter().map(|kind| {
        let mut schema = of(*kind);
        schema.as_object_mut().map(|keywords| keywords.shift_remove("$schema"));
        json!({ "if": { "properties": { "kind": { "const": kind } }, "required": ["kind"] }, "then": schema })
    });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "nightdesk manifest",
        "type": "object",
        "properties": { "kind": { "description": "What this manifest declares.", "enum": Kind::VARIANTS } },
        "required": ["kind"],
        "allOf": by_kind.collect::<Value>(),
    })
}

/// The name and the text of each file in a folder of schemas.
pub fn files() -> Vec<(String, String)> {
    let kinds = Kind::ALL.iter().map(|kind| (kind.to_string().to_lowercase(), of(*kind)));
    let all = std::iter::once(("manifest".to_owned(), any())).chain(kinds);
    all.map(|(name, schema)| (format!("{name}.schema.json"), format!("{schema:#}\n"))).collect()
}

fn tidy(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    drop_null(keywords);
    if let Some(Value::String(description)) = keywords.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    if keywords.get("type").is_some_and(|name| name == "integer") {
        keywords.shift_remove("format");
        keywords.entry("maximum").or_insert(u32::MAX.into());
    }
    // An empty default says nothing, and an editor would offer it.
    let is_empty = |default: &Value| match default {
        Value::Array(items) => items.is_empty(),
        Value::Object(keys) => keys.values().all(Value::is_null),
        other => other.is_null(),
    };
    if keywords.get("default").is_some_and(is_empty) {
        keywords.shift_remove("default");
    }
}

fn drop_null(keywords: &mut Map<String, Value>) {
    if let Some(Value::Array(choices)) = keywords.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::Array(types)) = keywords.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = &types[..] {
            keywords["type"] = only.clone();
        }
    }
    if let Some(Value::Array(branches)) = keywords.get_mut("anyOf") {
        branches.retain(|branch| branch["type"] != "null");
        if let [Value::Object(only)] = &branches.clone()[..] {
            keywords.shift_remove("anyOf");
            for (keyword, value) in only {
                keywords.entry(keyword).or_insert(value.clone());
            }
        }
    }
}

pub(super) fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The alternatives of a schema, or itself when it has none.
pub(super) fn branches(schema: &Value) -> &[Value] {
    schema["anyOf"].as_array().map_or(std::slice::from_ref(schema), Vec::as_slice)
}

/// The words of a choice, each in its main spelling.
pub(super) fn choices(schema: &Value) -> Vec<&str> {
    let spellings = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
    spellings.filter(|word| canonical(word) == *word).collect()
}

/// What a schema accepts, in words: "a list", "`FIFO` or `LIFO`".
pub(super) fn in_words(schema: &Value) -> String {
    let one = |branch: &Value| match (branch["type"].as_str(), branch["title"].as_str()) {
        _ if branch["enum"].is_array() => listed(choices(branch), "or"),
        (Some("object"), _) => "a mapping".to_owned(),
        (Some("array"), _) => "a list".to_owned(),
        (Some("integer"), _) => "a whole number".to_owned(),
        (Some("boolean"), _) => "`true` or `false`".to_owned(),
        (_, Some(title)) => format!("a {title}"),
        _ => "text".to_owned(),
    };
    branches(schema).iter().map(one).collect::<Vec<_>>().join(" or ")
}
