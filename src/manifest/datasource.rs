//! The spec of `kind: Datasource`.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::choice::choice;
use super::text::{self, Text};
use super::{EnvValue, FormatRef, ItemState, MaxRejected, Output, Schedule, Span, defaults};

/// A script whose standard output is loaded like a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Datasource {
    pub name: String,
    pub description: Option<String>,
    /// The script to run.
    #[schemars(length(min = 1))]
    pub script_file: Option<PathBuf>,
    /// The script itself, in place of `scriptFile`. It needs `scriptType`.
    pub script_text: Option<String>,
    /// The handler that runs the script. When left out it is the file's extension, and an executable that has no
    /// handler runs directly.
    pub script_type: Option<String>,
    /// The handler's arguments. `<SCRIPT>` becomes the script's path and `<INPUT>` the input file's; both must be
    /// there.
    #[serde(default = "script_and_input", deserialize_with = "text::read")]
    #[schemars(with = "Vec<Text>")]
    pub args: Vec<String>,
    /// What the input file holds: this text (`""` for nothing), a `file`, or some `fields` of a `parser`, a
    /// `datasource` or a `datapool`.
    #[schemars(example = &"")]
    pub input_data: InputData,
    /// A folder that gets a copy of each run's input and raw output.
    #[schemars(length(min = 1))]
    pub debug_path: Option<PathBuf>,
    /// Where `scriptFile` is looked for: the manifest's folder (WORKSPACE) or `scriptRoot` in Settings (SERVER). NONE
    /// allows only `scriptText`.
    #[serde(default)]
    pub scope: Scope,
    /// Runs it at these times. It may begin with `CRON_TZ=Zone`.
    pub schedule: Option<Schedule>,
    /// How long the script may run. A run that is cut short loads nothing.
    #[serde(default = "defaults::hours::<1>")]
    pub timeout: Span,
    /// Environment variables for the script.
    #[serde(default)]
    pub env: IndexMap<String, EnvValue>,
    /// The name of a Format, or one written in place. When left out, the output is a header and then rows, separated
    /// by semicolons.
    pub format: Option<FormatRef>,
    /// The type of record that makes jobs, when the format has several.
    pub record: Option<String>,
    /// Fails a run that has more rejected records than this: a count, or a share such as `5%`.
    pub max_rejected: Option<MaxRejected>,
    /// The labels that a runner must have to run it.
    #[serde(default)]
    pub runs_on: Vec<String>,
    /// Where the records go. A record reaches all of its outputs or none.
    #[serde(default)]
    pub outputs: Vec<Output>,
}

impl Datasource {
    pub const SCRIPT: &str = "<SCRIPT>";
    pub const INPUT: &str = "<INPUT>";

    /// The keys of `inputData`, unless it is literal text.
    pub fn input(&self) -> Option<&InputSource> {
        match &self.input_data {
            InputData::Text(_) => None,
            InputData::From(source) => Some(source),
        }
    }
}

fn script_and_input() -> Vec<String> {
    vec![Datasource::SCRIPT.to_owned(), Datasource::INPUT.to_owned()]
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum InputData {
    Text(String),
    From(InputSource),
}

// In a checked workflow, exactly one of the first four is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct InputSource {
    /// A file to pass as it is.
    #[schemars(length(min = 1))]
    pub file: Option<PathBuf>,
    /// Runs the script on the records of each of this parser's loads.
    pub parser: Option<String>,
    /// Runs the script on the records of each of this datasource's loads.
    pub datasource: Option<String>,
    /// Passes the items of this pool that no successful run has had yet.
    pub datapool: Option<String>,
    /// The fields that the script gets. No other reaches it.
    #[serde(default)]
    #[schemars(length(min = 1))]
    pub fields: Vec<String>,
    /// With `datapool`: only the items in this state.
    pub state: Option<ItemState>,
    /// With `datapool`: every item, whether an earlier run had it or not.
    #[serde(default)]
    pub all: bool,
}

choice! {
    #[derive(Default)]
    Scope { #[default] Workspace, Server, None }
}
