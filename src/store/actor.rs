//! Who is asking.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::sql::stored_as_text;

/// Each role may do all that the one before it may.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Role {
    Viewer,
    Bot,
    Operator,
}

stored_as_text!(Role);

#[derive(Clone, Debug, PartialEq)]
pub struct Actor {
    /// What the records call it.
    pub name: String,
    pub role: Role,
    /// The token that it came with, if that can be revoked.
    pub token: Option<i64>,
    /// Set for a task's process.
    pub holder: Option<Holder>,
}

/// The task that claims an item, and which of its workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Holder {
    pub task: i64,
    pub worker: i64,
}

impl Actor {
    /// Someone with the store itself at hand, who may do anything.
    pub fn local(name: impl Into<String>) -> Self {
        Self { name: name.into(), role: Role::Operator, token: None, holder: None }
    }

    pub(super) fn names_a_task_of(name: &str, automation: &str) -> bool {
        name.strip_prefix(automation).is_some_and(|rest| rest.starts_with(" (task "))
    }

    pub(super) fn of_task(automation: &str, holder: Holder) -> Self {
        Self {
            name: format!("{automation} (task {})", holder.task),
            role: Role::Bot,
            token: None,
            holder: Some(holder),
        }
    }
}
