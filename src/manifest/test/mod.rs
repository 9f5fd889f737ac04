//! The spec of `kind: Test`: steps that each give the workflow something, and expect something of it.

mod expect;

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use expect::{Expect, Items, PoolCondition, Tasks};

use super::Span;
use super::choice::choice;
use super::text::{self, Text};

/// A rehearsal of the workflow, which `nightdesk test` runs in a scratch store. `apply`, `plan` and `run` ignore it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Test {
    pub name: String,
    pub description: Option<String>,
    /// Where the clock stands at first. Without an offset, it is a time in the zone of Settings, or else in UTC.
    #[serde(default = "a_monday")]
    pub now: String,
    /// The values of `${env:…}` variables and of `fromEnv` secrets.
    #[serde(default, deserialize_with = "text::read")]
    #[schemars(with = "IndexMap<String, Text>")]
    pub env: IndexMap<String, String>,
    /// The automations, datasources and parsers whose own commands and scripts run. All others are stand-ins.
    #[serde(default)]
    pub real: Vec<String>,
    /// What happens, in order. In each step the workflow runs until it has nothing left to do.
    #[schemars(length(min = 1))]
    pub steps: Vec<Step>,
}

fn a_monday() -> String {
    "2027-01-04T00:00".to_owned()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "step", extend("minProperties" = 1))]
pub struct Step {
    /// From here on, how the stand-in of each automation answers: by the first reply that fits an item, or else DONE.
    #[serde(default)]
    pub bots: IndexMap<String, Vec<Reply>>,
    /// From here on, what the stand-in of each datasource prints. Until then it prints nothing.
    #[serde(default)]
    pub datasources: IndexMap<String, Printout>,
    /// From here on, how the stand-ins for the scripts of each parser end. Until then they succeed.
    #[serde(default)]
    pub scripts: IndexMap<String, ScriptEnds>,
    /// The files that arrive in each parser's input folder.
    #[serde(default)]
    pub files: IndexMap<String, Vec<GivenFile>>,
    /// The items that are added to each datapool.
    #[serde(default)]
    pub items: IndexMap<String, Vec<GivenItem>>,
    /// The automations and datasources that are started by hand.
    #[serde(default)]
    pub start: Vec<String>,
    /// Then moves the clock on, stopping at every retry, timeout and schedule on the way. It stands still otherwise.
    pub advance: Option<Span>,
    /// How things must stand at the end of the step.
    pub expect: Option<Expect>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "reply")]
pub struct Reply {
    /// An expression over the item's values. Only items for which it is true get this reply.
    #[serde(default, deserialize_with = "text::expression")]
    #[schemars(with = "Option<Text>")]
    pub when: Option<String>,
    /// Only this attempt gets this reply.
    #[schemars(range(min = 1))]
    pub attempt: Option<u32>,
    /// What the bot reports. With NO_REPORT it dies while it holds the item.
    #[serde(default)]
    pub outcome: BotOutcome,
    /// The report's message.
    pub message: Option<String>,
    /// The report's output.
    pub output: Option<Map<String, Value>>,
    /// More fields of the output, each with an expression over the item's values.
    #[serde(default, deserialize_with = "text::expression")]
    #[schemars(with = "IndexMap<String, Text>")]
    pub map: IndexMap<String, String>,
}

choice! {
    #[derive(Default)]
    BotOutcome { #[default] Done, BusinessError, SystemError, NoReport }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(with = "PrintoutKeys")]
pub enum Printout {
    Text(String),
    Path(PathBuf),
    Error(String),
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields, title = "printout", extend("minProperties" = 1, "maxProperties" = 1))]
#[expect(dead_code, reason = "it exists for its schema")]
struct PrintoutKeys {
    /// What the script prints.
    text: Option<String>,
    /// A file that holds what the script prints.
    path: Option<PathBuf>,
    /// The script fails, with this on stderr.
    error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "script outcome")]
pub struct ScriptEnds {
    /// How the pre script ends. SKIP sets the file aside.
    pub pre: ScriptEnd,
    /// How the post script ends: SUCCESS or FAILURE.
    pub post: ScriptEnd,
}

choice! {
    #[derive(Default)]
    ScriptEnd { #[default] Success, Failure, Skip }
}

// In a checked Test, exactly one of `path`, `text` and `rows` is set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "given file")]
pub struct GivenFile {
    /// The name under which it arrives. That of `path` when left out.
    pub name: Option<String>,
    /// A file to copy, byte for byte.
    pub path: Option<PathBuf>,
    /// Its content, which is written in the parser's `encoding`.
    pub text: Option<String>,
    /// Its content as rows of cells, which are written as the parser reads them: delimited, or as a workbook.
    #[serde(default, deserialize_with = "text::read")]
    #[schemars(with = "Option<Vec<Vec<Text>>>")]
    pub rows: Option<Vec<Vec<String>>>,
    /// Adds to the end of the file, for `deltaPublishing`.
    #[serde(default)]
    pub append: bool,
}

impl GivenFile {
    /// `None` unless it is a name without a folder.
    pub fn file_name(&self) -> Option<&str> {
        let name = self.name.as_deref().or_else(|| self.path.as_ref()?.file_name()?.to_str())?;
        (!name.contains(['/', '\0']) && !matches!(name, "" | "." | "..")).then_some(name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "given item")]
pub struct GivenItem {
    /// Its values.
    pub values: Map<String, Value>,
    /// From 0 (last) to 10 (first).
    #[serde(default)]
    #[schemars(range(max = 10))]
    pub priority: u8,
    /// Holds it back: for a duration, or until a time.
    pub not_before: Option<String>,
}
