//! Keys that take one of a few words. Each word is UPPER_SNAKE, and is also read in lower case and with spaces.

use std::fmt::Display;

use schemars::{Schema, json_schema};
use serde::de::{Deserialize, Deserializer, Error};

/// Declares a choice: the enum, its words, and how it is read, written and described.
macro_rules! choice {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, strum::Display, strum::IntoStaticStr)]
        #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
        #[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
        pub enum $name {
            $($(#[$variant_meta])* $variant),+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::manifest::choice::read(deserializer, Self::ALL)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                $crate::manifest::choice::schema(Self::ALL)
            }
        }
    };
}
pub(super) use choice;

/// The word that a spelling stands for.
pub(super) fn canonical(spelling: &str) -> String {
    spelling.to_ascii_uppercase().replace(' ', "_")
}

pub(super) fn read<'de, D: Deserializer<'de>, T: Display + Copy>(deserializer: D, all: &[T]) -> Result<T, D::Error> {
    let word = canonical(&String::deserialize(deserializer)?);
    let found = all.iter().find(|choice| choice.to_string() == word);
    found.copied().ok_or_else(|| D::Error::custom(format!("unknown choice `{word}`")))
}

pub(super) fn schema(all: &[impl Display]) -> Schema {
    let mut spellings: indexmap::IndexSet<String> = all.iter().map(ToString::to_string).collect();
    spellings.extend(spellings.clone().iter().map(|word| word.replace('_', " ")));
    spellings.extend(spellings.clone().iter().map(|word| word.to_ascii_lowercase()));
    json_schema!({ "type": "string", "enum": spellings })
}

/// The same treatment for the field types, which are declared with the values.
pub(super) mod field_type {
    use schemars::{Schema, SchemaGenerator};
    use serde::Deserializer;

    use crate::value::FieldType;

    const ALL: &[FieldType] = &[
        FieldType::Text,
        FieldType::Integer,
        FieldType::Double,
        FieldType::Decimal,
        FieldType::Boolean,
        FieldType::Date,
        FieldType::DateTime,
    ];

    pub fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<FieldType, D::Error> {
        super::read(deserializer, ALL)
    }

    pub fn schema(_: &mut SchemaGenerator) -> Schema {
        super::schema(ALL)
    }
}
