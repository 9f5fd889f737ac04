//! Why a job or an item is refused.

use crate::value::{FieldType, Value, ValueError, excerpt};
use crate::xpath::{EvalError, Expression};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Misfit {
    /// One of MISSING_FIELD, WRONG_TYPE, TOO_LARGE, TOO_DEEP, EXPRESSION_FAILED, BAD_PRIORITY and BAD_NOT_BEFORE.
    pub code: &'static str,
    pub message: String,
}

impl Misfit {
    pub(super) fn missing(pool: &str, field: &str) -> Self {
        let message = format!("`{field}` is missing or empty, but datapool `{pool}` requires it; give it a value");
        Self { code: "MISSING_FIELD", message }
    }

    pub(super) fn wrong_type(pool: &str, field: &str, error: &ValueError) -> Self {
        let fix = match error.expected {
            FieldType::Text => "take the field out of the schema to keep a list or an object",
            _ => "correct the value, or the field's `type`",
        };
        Self { code: "WRONG_TYPE", message: format!("field `{field}` of datapool `{pool}`: {error}; {fix}") }
    }

    pub(super) fn two_readings(pool: &str, field: &str, found: Value, is_column: bool) -> Self {
        let fix = if is_column {
            "correct it, or declare its column's `type` in a `format`"
        } else {
            "write it without the point"
        };
        let message = format!(
            "field `{field}` of datapool `{pool}`: `{found}` may have a decimal point or a mark between thousands; \
             {fix}"
        );
        Self { code: "WRONG_TYPE", message }
    }

    pub(super) fn too_large(pool: &str) -> Self {
        let message = format!(
            "an item for datapool `{pool}` would be over the limit of 16 MiB; send fewer records or fields, or a file's path"
        );
        Self { code: "TOO_LARGE", message }
    }

    pub(super) fn too_deep(field: &str) -> Self {
        Self { code: "TOO_DEEP", message: format!("`{}` is nested more than 64 deep; flatten it", excerpt(field)) }
    }

    pub(super) fn expression(expression: &Expression, error: &EvalError) -> Self {
        Self { code: "EXPRESSION_FAILED", message: format!("`{expression}` cannot be worked out: {error}") }
    }

    pub(super) fn priority(expression: &Expression, found: Value) -> Self {
        let found = excerpt(&found.to_string());
        let message = format!("`priority: {expression}` gives `{found}`; it must give a whole number from 0 to 10");
        Self { code: "BAD_PRIORITY", message }
    }

    pub(super) fn not_before(expression: &Expression, found: Value) -> Self {
        let found = excerpt(&found.to_string());
        let message = format!("`notBefore: {expression}` gives `{found}`; it must give a date, such as 2027-01-25");
        Self { code: "BAD_NOT_BEFORE", message }
    }
}
