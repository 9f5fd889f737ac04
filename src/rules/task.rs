//! Task states, and what a waiting task does when its turn comes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::PoolState;
use crate::manifest::Mode;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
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
pub enum TaskState {
    Pending,
    Running,
    Succeeded,
    Failed,
    Canceled,
    Skipped,
}

impl TaskState {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

/// What created a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Cause {
    Always,
    NoTaskActive,
    Schedule,
    Manual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Start,
    Wait,
    Skip,
}

/// `spoken_for` counts the pool's running ALWAYS tasks that have yet to claim their item. Without it, several tasks
/// would start for one ready item, and the items that are not due yet would be left with none.
pub fn turn(cause: Cause, mode: Mode, pool: &PoolState, spoken_for: i64) -> Turn {
    let unless_plain = if mode == Mode::Plain { Turn::Start } else { Turn::Skip };
    match cause {
        Cause::Always if pool.stall.is_some() => Turn::Wait,
        Cause::Always if pool.ready() > spoken_for => Turn::Start,
        Cause::Always if pool.counts.pending() > 0 => Turn::Wait,
        Cause::NoTaskActive if pool.stall.is_some() => Turn::Skip,
        Cause::Always => unless_plain,
        Cause::NoTaskActive if pool.ready() == 0 => unless_plain,
        Cause::NoTaskActive | Cause::Schedule | Cause::Manual => Turn::Start,
    }
}
