//! Keys that hold text which people write without quotes, such as `[sleep, 5]` or `PORT: 8080`.
//!
//! Nothing is lost on the way back to text: the YAML reader only makes a number of what prints as it was written.

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error};
use serde_json::Value;

/// Stands for such text in a schema.
pub(super) struct Text;

impl JsonSchema for Text {
    fn schema_name() -> Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number", "boolean"] })
    }
}

/// Stands in a schema for one text or a list of them.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(dead_code, reason = "it exists for its schema")]
pub(super) enum Texts {
    One(Text),
    Many(#[schemars(length(min = 1))] Vec<Text>),
}

/// Reads a value in which every number and boolean is text.
pub(super) fn read<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    read_with(deserializer, "")
}

/// Reads expressions, in which `true` is spelled `true()`.
pub(super) fn expression<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    read_with(deserializer, "()")
}

/// Reads a mapping whose values are each one text or a list of them.
pub(super) fn lists<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IndexMap<String, Vec<String>>, D::Error> {
    let entries = IndexMap::<String, Value>::deserialize(deserializer)?;
    let listed = entries.into_iter().map(|(key, value)| (key, if value.is_array() { value } else { [value].into() }));
    read(listed.collect::<Value>()).map_err(D::Error::custom)
}

fn read_with<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D, suffix: &str) -> Result<T, D::Error> {
    let mut value = Value::deserialize(deserializer)?;
    spell(&mut value, suffix);
    T::deserialize(value).map_err(D::Error::custom)
}

fn spell(value: &mut Value, boolean_suffix: &str) {
    match value {
        Value::Bool(truth) => *value = format!("{truth}{boolean_suffix}").into(),
        Value::Number(number) => *value = number.to_string().into(),
        Value::Array(items) => items.iter_mut().for_each(|item| spell(item, boolean_suffix)),
        Value::Object(entries) => entries.values_mut().for_each(|entry| spell(entry, boolean_suffix)),
        Value::Null | Value::String(_) => {}
    }
}

/// Reads and writes a type as the text of its `FromStr` and `Display`, and gives it a schema.
macro_rules! written_as_text {
    ($name:ident, $schema:tt) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}
pub(super) use written_as_text;
