//! The spec of `kind: Automation`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::choice::choice;
use super::text::{self, Text};
use super::{EnvValue, Output, Schedule, Span, defaults};

/// A bot: a command that a pool's trigger, a schedule or a person starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Automation {
    pub name: String,
    pub description: Option<String>,
    /// The program and its arguments. No shell reads them, and they run in the manifest's folder.
    #[serde(deserialize_with = "text::read")]
    #[schemars(with = "Vec<Text>", length(min = 1), example = ["python3", "bot.py"])]
    pub command: Vec<String>,
    /// How the command gets its work. PLAIN: it asks for items itself. ITEM: one process for each item, given on
    /// stdin. STREAM: one JSON line for each item and each report. MAESTRO: through the BotCity SDK.
    #[serde(default)]
    pub mode: Mode,
    /// The most processes that run at once, over all runners.
    #[serde(default = "defaults::count::<1>")]
    #[schemars(range(min = 1))]
    pub concurrency: u32,
    /// How long one process may run before it is ended, with all that it started. No limit when left out.
    pub timeout: Option<Span>,
    /// How many items a STREAM process holds at a time.
    #[serde(default = "defaults::count::<1>")]
    #[schemars(range(min = 1))]
    pub prefetch: u32,
    /// Environment variables for the command.
    #[serde(default)]
    pub env: IndexMap<String, EnvValue>,
    /// Values that the command gets as JSON in `NIGHTDESK_PARAMETERS`.
    #[serde(default)]
    pub parameters: serde_json::Map<String, serde_json::Value>,
    /// The credentials that the bot may read.
    #[serde(default)]
    pub credentials: Vec<String>,
    /// Starts a task at these times. It may begin with `CRON_TZ=Zone`.
    pub schedule: Option<Schedule>,
    /// The labels that a runner must have to run it.
    #[serde(default)]
    pub runs_on: Vec<String>,
    /// Where an item goes when it is DONE, with its values overlaid by the bot's `output`.
    #[serde(default)]
    pub outputs: Vec<Output>,
}

choice! {
    #[derive(Default)]
    Mode { #[default] Plain, Item, Stream, Maestro }
}
