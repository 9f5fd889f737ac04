//! The spec of `kind: Datapool`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::choice::{self, choice};
use super::{Span, defaults};
use crate::value::FieldType;

/// A durable queue of work items.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Datapool {
    pub name: String,
    pub description: Option<String>,
    /// An inactive pool takes new items but hands none out. `apply` undoes a pause or an abort only when this key
    /// changes.
    #[serde(default = "defaults::yes")]
    pub active: bool,
    /// Which of two items with the same priority goes first: the older (FIFO) or the newer (LIFO).
    #[serde(default)]
    pub consumption_policy: ConsumptionPolicy,
    /// Runs an item again after a SYSTEM error. Off when left out.
    pub auto_retry: Option<AutoRetry>,
    /// Makes the pool inactive after a run of SYSTEM errors. Off when left out.
    pub abort_on_error: Option<AbortOnError>,
    /// How long an item may be PROCESSING before it becomes TIMEOUT.
    #[serde(default = "defaults::hours::<1>")]
    pub item_max_processing_time: Span,
    /// How long a TIMEOUT item waits for a late report before it becomes a SYSTEM error whose outcome is unknown.
    #[serde(default = "defaults::hours::<24>")]
    pub timeout_grace: Span,
    /// When `defaultAutomation` gets a task: for every item (ALWAYS), whenever an item is ready and the automation is
    /// idle (NO_TASK_ACTIVE), or NEVER.
    #[serde(default)]
    pub trigger: Trigger,
    /// The automation that works this pool off.
    pub default_automation: Option<String>,
    /// The fields of an item. Others are kept as they come.
    #[serde(default)]
    pub schema: Vec<Field>,
    /// How long the key made of the `unique` fields keeps repeats out: FOREVER, or while its item is UNFINISHED.
    #[serde(default)]
    pub unique_scope: UniqueScope,
    /// What becomes of a record with a known key and different values: REJECT it, ADD a new item, or IGNORE it.
    #[serde(default)]
    pub on_change: OnChange,
    /// An expression over an item's values, for items that bring no sequence key. Items with equal keys run one at a
    /// time, oldest first.
    pub sequence_key: Option<String>,
    /// The age at which finished items are removed, with their tasks and logs. They are kept for good when left out.
    pub retention: Option<Span>,
}

impl Datapool {
    /// A pool with every default.
    pub fn named(name: &str) -> Self {
        serde_json::from_value(serde_json::json!({ "name": name })).expect("only the name is required")
    }

    /// The fields that listings show.
    pub fn display_fields(&self) -> impl Iterator<Item = &Field> {
        let marked = self.schema.iter().any(|field| field.display);
        self.schema.iter().filter(move |field| field.display == marked).take(if marked { usize::MAX } else { 4 })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Field {
    /// The field's name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// What the field holds, for people.
    pub description: Option<String>,
    /// The type of its values. Text that spells such a value is converted.
    #[serde(rename = "type", default, deserialize_with = "choice::field_type::read")]
    #[schemars(schema_with = "choice::field_type::schema")]
    pub field_type: FieldType,
    /// Refuses an item in which the field is missing or empty.
    #[serde(default)]
    pub required: bool,
    /// Makes the field required, and part of the pool's one key.
    #[serde(default)]
    pub unique: bool,
    /// Shows the field in listings. When no field is marked, the first four are shown.
    #[serde(default)]
    pub display: bool,
}

impl Field {
    pub fn is_required(&self) -> bool {
        self.required || self.unique
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AutoRetry {
    /// The most runs that an item gets, counting the first.
    #[schemars(range(min = 1))]
    pub max_attempts: u32,
    /// The wait before the first retry. It doubles with each further one.
    #[serde(default = "defaults::seconds::<1>")]
    pub backoff: Span,
    /// Also retries an item that timed out, although its work may have been done.
    #[serde(default)]
    pub after_timeout: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AbortOnError {
    /// How many SYSTEM errors in a row stop the pool. DONE or a BUSINESS error starts the count again.
    #[schemars(range(min = 1))]
    pub after_errors: u32,
}

choice! {
    #[derive(Default)]
    ConsumptionPolicy { #[default] Fifo, Lifo }
}

choice! {
    #[derive(Default)]
    Trigger { Always, #[default] Never, NoTaskActive }
}

choice! {
    #[derive(Default)]
    UniqueScope { #[default] Forever, Unfinished }
}

choice! {
    #[derive(Default)]
    OnChange { #[default] Reject, Add, Ignore }
}

choice! {
    ItemState { Pending, Processing, Done, Error, Timeout, Canceled }
}
