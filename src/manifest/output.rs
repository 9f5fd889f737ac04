//! Where the jobs of a parser, a datasource or an automation go.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Span;
use super::choice::choice;
use super::text::{self, Text};

/// One destination: a datapool or a folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "output")]
pub struct Output {
    /// The datapool that gets an item for each job.
    pub datapool: Option<String>,
    /// The folder that gets a file for each job, in place of a datapool.
    #[schemars(length(min = 1))]
    pub directory: Option<PathBuf>,
    /// How the files in `directory` are written. JSON has one record a line.
    #[serde(default)]
    pub format: OutputFormat,
    /// An expression. Only jobs for which it is true take this output.
    #[serde(default, deserialize_with = "text::expression")]
    #[schemars(with = "Option<Text>")]
    pub when: Option<String>,
    /// The fields to send, each with the expression that gives its value. `"*": .` keeps all of the record's own.
    /// Without a map, every field goes as it is.
    #[serde(default, deserialize_with = "text::expression")]
    #[schemars(with = "Option<IndexMap<String, Text>>", extend("minProperties" = 1))]
    pub map: Option<IndexMap<String, String>>,
    /// The item's priority, from 0 (last) to 10 (first), or an expression that gives it.
    pub priority: Option<Priority>,
    /// Holds the item back: for a duration, or until the date that an expression gives.
    pub not_before: Option<NotBefore>,
}

choice! {
    #[derive(Default)]
    OutputFormat { #[default] Xml, Json, Csv }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Priority {
    Fixed(#[schemars(range(max = 10))] u8),
    Expression(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum NotBefore {
    After(Span),
    Expression(String),
}
