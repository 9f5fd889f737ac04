//! The spec of `kind: Format`, which may also stand inline in a parser or a datasource.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::choice::{self, choice};
use super::defaults;
use super::text::{self, Text, Texts};
use crate::value::FieldType;

/// The layout of a file: how it splits into records, and a record into typed fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "format")]
pub struct Format {
    #[serde(default)]
    #[schemars(skip)]
    pub name: String,
    /// What this is for, for people.
    pub description: Option<String>,
    /// The family of file: DELIMITED text, POSITIONAL (fixed-width) text, an XLSX workbook, or JSON lines.
    #[serde(rename = "type", default)]
    pub format_type: FormatType,
    /// The fields of a file with one type of record, which is named `record`.
    #[serde(default)]
    pub fields: Vec<FormatField>,
    /// The types of record, for a file with several. A line is of the first type that matches it.
    #[serde(default)]
    pub records: Vec<RecordType>,
    /// DELIMITED: the text between two values. When left out, it is the one of `,` `;` tab and `|` that fits the
    /// header.
    #[schemars(length(min = 1))]
    pub delimiter: Option<String>,
    /// DELIMITED: a run of delimiters counts as one.
    #[serde(default)]
    pub repeating_delimiter: bool,
    /// DELIMITED: the character around a value that holds a delimiter or a line end. `""` turns quoting off.
    #[serde(default = "double_quote")]
    #[schemars(length(max = 1))]
    pub quote: String,
    /// DELIMITED and XLSX: the first row holds the columns' titles.
    #[serde(default = "defaults::yes")]
    pub header: bool,
    /// DELIMITED and XLSX: drops the blanks around each value.
    #[serde(default)]
    pub trim: bool,
    /// XLSX: the name of the sheet to read.
    #[serde(default, deserialize_with = "text::read")]
    #[schemars(with = "Option<Text>")]
    pub sheet: Option<String>,
    /// POSITIONAL: what `start`, `length` and `recordLength` count.
    #[serde(default)]
    pub unit: Unit,
    /// POSITIONAL: the length of every record, for a file that has no line ends.
    #[schemars(range(min = 1, max = 16_777_216))]
    pub record_length: Option<u32>,
    /// The character before a number's decimals. When left out, each column's values settle it.
    #[schemars(extend("enum" = [".", ","]))]
    pub decimal_mark: Option<char>,
}

impl Default for Format {
    fn default() -> Self {
        serde_json::from_str("{}").expect("no key is required")
    }
}

fn double_quote() -> String {
    "\"".to_owned()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RecordType {
    /// The type's name, as expressions and XML spell it.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The type under which these records nest.
    pub parent: Option<String>,
    /// The fields that mark a line as this type, each with its constant or a list of them. When left out, the line's
    /// length or its number of values tells.
    #[serde(rename = "match", default, deserialize_with = "text::lists")]
    #[schemars(with = "IndexMap<String, Texts>")]
    pub matches: IndexMap<String, Vec<String>>,
    /// The record must come exactly once in its parent, or in the file when it has none.
    #[serde(default)]
    pub required: bool,
    /// Drops these records, such as filler lines.
    #[serde(default)]
    pub skip: bool,
    /// The record's fields.
    #[serde(default)]
    pub fields: Vec<FormatField>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "format field")]
pub struct FormatField {
    /// The field's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// What the field holds, for people.
    pub description: Option<String>,
    /// The type of its values.
    #[serde(rename = "type", default, deserialize_with = "choice::field_type::read")]
    #[schemars(schema_with = "choice::field_type::schema")]
    pub field_type: FieldType,
    /// A file without this column fails, and a record in which it is empty is bad.
    #[serde(default)]
    pub required: bool,
    /// The column's title, if it is not the field's name.
    #[serde(default, deserialize_with = "text::read")]
    #[schemars(with = "Option<Text>")]
    pub column: Option<String>,
    /// POSITIONAL: where the field starts, counted from 1.
    #[schemars(range(min = 1, max = 16_777_216))]
    pub start: Option<u32>,
    /// POSITIONAL: the field's width.
    #[schemars(range(min = 1, max = 16_777_216))]
    pub length: Option<u32>,
    /// How many of a number's last digits are decimals, when it is written without a decimal mark.
    #[schemars(range(max = 28))]
    pub scale: Option<u32>,
    /// How a DATE or DATETIME is written, in strftime's notation: `%d.%m.%Y`.
    pub pattern: Option<String>,
    /// An expression that the value must equal, such as `sum(../entry/amount)`. A mismatch fails the file.
    #[serde(default, deserialize_with = "text::expression")]
    #[schemars(with = "Option<Text>")]
    pub equals: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum FormatRef {
    Named(String),
    Inline(Box<Format>),
}

choice! {
    #[derive(Default)]
    FormatType { #[default] Delimited, Positional, Xlsx, Jsonl }
}

choice! {
    #[derive(Default)]
    Unit { #[default] Characters, Bytes }
}
