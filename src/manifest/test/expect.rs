//! What a Test expects. Each key has the name that it has in the JSON of an item or a load.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::manifest::ItemState;
use crate::manifest::choice::choice;
use crate::manifest::text::{self, Text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "expectation", extend("minProperties" = 1))]
pub struct Expect {
    /// For each datapool, all of its items, oldest first; or their number in each state, as in `{DONE: 3}`.
    #[schemars(extend("minProperties" = 1))]
    pub items: IndexMap<String, Items>,
    /// For each parser or datasource, all of its loads, oldest first.
    #[schemars(extend("minProperties" = 1))]
    pub loads: IndexMap<String, Vec<Load>>,
    /// For each automation, the number of its tasks; or their number in each state, as in `{SUCCEEDED: 2}`.
    #[schemars(extend("minProperties" = 1))]
    pub tasks: IndexMap<String, Tasks>,
    /// For each datapool, whether it hands out items.
    #[schemars(extend("minProperties" = 1))]
    pub pools: IndexMap<String, PoolCondition>,
    /// For each data folder, such as an output's `directory`, all of its files, in the order of their names.
    #[schemars(extend("minProperties" = 1))]
    pub files: IndexMap<String, Vec<File>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Items {
    Each(Vec<Item>),
    ByState(#[schemars(schema_with = "counts::<false>")] IndexMap<String, u32>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Tasks {
    Total(u32),
    ByState(#[schemars(schema_with = "counts::<true>")] IndexMap<String, u32>),
}

fn counts<const OF_TASKS: bool>(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let (title, states): (_, Vec<&str>) = if OF_TASKS {
        ("task count", vec!["PENDING", "SUCCEEDED", "FAILED", "CANCELED", "SKIPPED"])
    } else {
        ("item count", ItemState::ALL.iter().map(Into::into).collect())
    };
    let count = serde_json::json!({ "description": "How many. None when left out.", "type": "integer", "minimum": 0 });
    let keys: Map<_, _> = states.into_iter().map(|state| (state.to_owned(), count.clone())).collect();
    schemars::json_schema!({
        "title": title, "type": "object", "properties": keys, "additionalProperties": false, "minProperties": 1,
    })
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "expected item", extend("minProperties" = 1))]
pub struct Item {
    /// Its state.
    state: Option<ItemState>,
    /// 1 for the first run. Each retry is an item of its own.
    attempt: Option<u32>,
    /// The kind of its error.
    error_type: Option<ErrorType>,
    /// Nobody reported how its work ended.
    outcome_unknown: Option<bool>,
    /// Its priority.
    priority: Option<u32>,
    /// What `customJobId` gave it.
    #[serde(default, deserialize_with = "text::read")]
    #[schemars(with = "Option<Text>")]
    reference: Option<String>,
    /// Its sequence key.
    #[serde(default, deserialize_with = "text::read")]
    #[schemars(with = "Option<Text>")]
    sequence_key: Option<String>,
    /// Some of its values.
    #[schemars(extend("minProperties" = 1))]
    values: Option<Map<String, Value>>,
    /// Some of the output that its bot reported.
    #[schemars(extend("minProperties" = 1))]
    output: Option<Map<String, Value>>,
    /// A part of its message.
    #[schemars(length(min = 1))]
    message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "expected load", extend("minProperties" = 1))]
pub struct Load {
    /// The name of its file.
    file_name: Option<String>,
    /// Its state.
    state: Option<LoadState>,
    /// All of its records: the sum of the next four.
    records: Option<u32>,
    /// The records that an output took.
    added: Option<u32>,
    /// The records whose key was known.
    duplicates: Option<u32>,
    /// The records that no output wanted.
    filtered: Option<u32>,
    /// The records that were rejected.
    rejected: Option<u32>,
    /// The `msgCode` with which it failed, such as `MISSING_COLUMN`.
    fault: Option<String>,
    /// A part of why it failed or was skipped.
    #[schemars(length(min = 1))]
    message: Option<String>,
    /// All of its rejected records.
    rejects: Option<Vec<Reject>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "expected reject", extend("minProperties" = 1))]
pub struct Reject {
    /// Its line in the file.
    line: Option<u32>,
    /// Its `msgCode`, such as `BAD_VALUE`.
    code: Option<String>,
    /// A part of the reason.
    #[schemars(length(min = 1))]
    message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "expected file", extend("minProperties" = 1))]
pub struct File {
    /// Its name.
    name: Option<String>,
    /// All of its text.
    text: Option<String>,
    /// A part of its text.
    #[schemars(length(min = 1))]
    contains: Option<String>,
}

choice! {
    ErrorType { System, Business }
}

choice! {
    LoadState { Loading, Loaded, Failed, Skipped }
}

choice! {
    PoolCondition { Active, Inactive, Aborted, Stalled }
}
