//! The specs of `kind: Settings` and `kind: Credential`.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Secret;
use super::choice::choice;

/// What holds for the whole workspace. There is at most one, and it needs no name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    pub name: String,
    pub description: Option<String>,
    /// The program that runs each type of script. Giving it replaces the whole built-in list.
    pub script_handlers: IndexMap<String, String>,
    /// The folder that holds the scripts of datasources with `scope: SERVER`.
    #[schemars(length(min = 1))]
    pub script_root: Option<PathBuf>,
    /// The time zone of schedules that name none, such as `Europe/Berlin`. The machine's when left out.
    #[schemars(extend("format" = "time-zone"))]
    pub time_zone: Option<String>,
    /// Turns what happens into items, so that an automation can tell someone.
    pub events: Option<Events>,
}

impl Default for Settings {
    fn default() -> Self {
        let handlers = [
            ("py", "python3"),
            ("r", "Rscript"),
            ("js", "node"),
            ("rb", "ruby"),
            ("pl", "perl"),
            ("sh", "sh"),
            ("ps1", "pwsh"),
        ];
        Self {
            name: "settings".to_owned(),
            description: None,
            script_handlers: handlers.into_iter().map(|(kind, program)| (kind.into(), program.into())).collect(),
            script_root: None,
            time_zone: None,
            events: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Events {
    /// The pool that gets an item for each event. What happens in this pool raises none.
    pub datapool: String,
    /// The types of event to raise. All of them when left out.
    #[schemars(length(min = 1))]
    pub types: Option<Vec<EventType>>,
}

impl Events {
    pub fn wants(&self, event: EventType) -> bool {
        self.types.as_ref().is_none_or(|types| types.contains(&event))
    }
}

choice! {
    EventType {
        LoadFailed,
        LoadFinished,
        FileOverdue,
        PoolAborted,
        PoolStalled,
        TaskFailed,
        ItemTimeout,
        OutputRejected,
        ScriptFailed,
        BotAlert,
        BotMessage,
        BotError,
    }
}

/// Named secrets, which the automations that list it read through the SDK's `get_credential`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Credential {
    pub name: String,
    pub description: Option<String>,
    /// Its secrets are set through the API and kept encrypted in the store, in place of `secrets`. The automations
    /// that list it may also change them.
    #[serde(default)]
    pub unmanaged: bool,
    /// Each key, and where its secret is.
    #[serde(default)]
    #[schemars(example = serde_json::json!({ "password": { "fromEnv": "ERP_PASSWORD" } }))]
    pub secrets: IndexMap<String, Secret>,
}
