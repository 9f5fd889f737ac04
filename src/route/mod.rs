//! Takes a job through `outputs` to new items, as a pure function.
//!
//! Records from files and values from JSON take the same steps, so an item's values and keys do not depend on how it
//! came. A job goes to all of its outputs or, refused by one, to none.

mod columns;
mod json;
mod key;
mod misfit;
mod packed;
mod plan;
mod router;
mod written;

pub use json::{Delivery, admit, forward, header, readmit, typed};
pub use key::UniqueKey;
pub use misfit::Misfit;
pub use packed::Packed;
pub use plan::Routed;
pub use router::{BindError, Router};
pub use written::Written;

use crate::clock::Millis;
use crate::value::Value;
use crate::xpath::{Cell, Expression, Record};

/// An item that fits its pool's schema and has yet to be stored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewItem {
    pub values: Packed,
    pub priority: u8,
    pub not_before: Option<Millis>,
    pub sequence_key: Option<String>,
    pub reference: Option<String>,
    pub key: Option<UniqueKey>,
}

/// A record and its file's header, which is all that an expression sees.
#[derive(Clone, Copy)]
struct Job<'a, R> {
    record: R,
    header: &'a [Value<'a>],
}

impl<'a, R: Record<'a>> Job<'a, R> {
    fn test(self, expression: &'a Expression) -> Result<bool, Misfit> {
        expression.test(self.record, self.header).map_err(|error| Misfit::expression(expression, &error))
    }

    fn value(self, expression: &'a Expression) -> Result<Cell<'a>, Misfit> {
        expression.value(self.record, self.header).map_err(|error| Misfit::expression(expression, &error))
    }

    fn first(self, expression: &'a Expression) -> Result<Cell<'a>, Misfit> {
        expression.first(self.record, self.header).map_err(|error| Misfit::expression(expression, &error))
    }

    fn sequence_key(self, expression: &'a Expression) -> Result<Option<String>, Misfit> {
        Ok(key::KeyText::of(self.first(expression)?.get()))
    }
}
