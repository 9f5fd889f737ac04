//! How an item ends, and whether it is tried again.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use crate::clock::Millis;
use crate::manifest::{Datapool, ItemState};

/// Doubling stops here, unless the first wait is longer still.
const LONGEST_BACKOFF: Millis = 24 * 3_600_000;

/// A SYSTEM error may pass, and can be retried. A BUSINESS error lies in the item itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum ErrorType {
    #[default]
    System,
    Business,
}

/// Why an item is in ERROR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Failure {
    System,
    Business,
    /// Nobody reported it within its grace. To users this is a SYSTEM error marked `outcomeUnknown`.
    Unknown,
}

impl Failure {
    pub fn error_type(self) -> ErrorType {
        match self {
            Self::System | Self::Unknown => ErrorType::System,
            Self::Business => ErrorType::Business,
        }
    }
}

impl From<ErrorType> for Failure {
    fn from(error_type: ErrorType) -> Self {
        match error_type {
            ErrorType::System => Self::System,
            ErrorType::Business => Self::Business,
        }
    }
}

/// What became of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Recorded,
    /// The item had ended this way already.
    Repeated,
    /// The item is not claimed, or ended another way. Nothing changed.
    Conflict,
    NotFound,
}

/// Judges a report of DONE (`None`) or of a failure against how the item stands.
pub fn judge_report(state: ItemState, recorded: Option<Failure>, reported: Option<Failure>) -> Verdict {
    match state {
        ItemState::Processing | ItemState::Timeout => Verdict::Recorded,
        ItemState::Done | ItemState::Error if recorded == reported => Verdict::Repeated,
        _ => Verdict::Conflict,
    }
}

/// How long after this failure the next attempt is due, if there is to be one. The first attempt is number 1.
pub fn retry_delay(pool: &Datapool, attempt: i64, failure: Failure) -> Option<Millis> {
    let retry = pool.auto_retry?;
    let retried = match failure {
        Failure::System => true,
        Failure::Unknown => retry.after_timeout,
        Failure::Business => false,
    };
    let first = retry.backoff.millis();
    let doubled = first.saturating_mul(1 << (attempt - 1).clamp(0, 40));
    (retried && attempt < i64::from(retry.max_attempts)).then(|| doubled.min(LONGEST_BACKOFF.max(first)))
}
