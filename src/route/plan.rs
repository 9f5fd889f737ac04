//! The steps from a job to its deliveries: `when`, the columns, `priority`, `notBefore` and the keys.

use jiff::tz::TimeZone;

use super::columns::{Columns, Scratch, Source};
use super::{Job, Misfit, NewItem, Packed, Written};
use crate::clock::Millis;
use crate::value::{FieldType, Value};
use crate::workflow::{NotBefore, Output, Pool, Priority};
use crate::xpath::{Expression, Record};

/// What one output takes of a job. `output` is a position among the outputs that were given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Routed {
    Item {
        output: usize,
        item: NewItem,
    },
    /// A folder's file holds what the output's `map` made or, without one, the job as it is.
    File {
        output: usize,
        mapped: Option<Packed>,
    },
}

/// All that decides where the jobs of one source go.
#[derive(Clone, Copy)]
pub(super) struct Plan<'a> {
    pub outputs: &'a [Output],
    /// One for each output.
    pub columns: &'a [Columns],
    pub sequence_key: Option<&'a Expression>,
    pub reference: Option<&'a Expression>,
    /// In which a `notBefore` without an offset is read.
    pub zone: &'a TimeZone,
    pub now: Millis,
}

pub(super) fn columns(own: &[(&str, Source)], written: &Written, outputs: &[Output]) -> Vec<Columns> {
    outputs.iter().map(|output| Columns::new(own, written, map(output), output.pool().map(|pool| &**pool))).collect()
}

fn map(output: &Output) -> &[(String, Expression)] {
    output.map.as_deref().unwrap_or_default()
}

impl<'a> Plan<'a> {
    pub fn can_refuse(self) -> bool {
        let evaluates = |output: &Output| {
            output.when.is_some()
                || matches!(output.priority, Some(Priority::Expression(_)))
                || matches!(output.not_before, Some(NotBefore::Expression(_)))
                || output.pool().is_some_and(|pool| pool.sequence_key.is_some())
        };
        self.outputs.iter().any(evaluates)
            || self.columns.iter().any(Columns::can_refuse)
            || self.sequence_key.into_iter().chain(self.reference).any(|key| key.as_field().is_none())
    }

    pub fn check<R: Record<'a>>(self, job: Job<'a, R>) -> Result<(), Misfit> {
        self.each_taker(job, |_, output, columns| {
            match output.pool() {
                Some(pool) => {
                    columns.check(job, map(output))?;
                    self.label(&mut NewItem::default(), job, output, pool, columns)?;
                }
                None if output.map.is_some() => columns.check(job, map(output))?,
                None => {}
            }
            Ok(())
        })
    }

    /// Appends to `routed`, which stays as it was if the job is refused.
    pub fn route<R: Record<'a>>(
        self,
        job: Job<'a, R>,
        scratch: &mut Scratch,
        routed: &mut Vec<Routed>,
    ) -> Result<(), Misfit> {
        let before = routed.len();
        let outcome = self.each_taker(job, |position, output, columns| {
            routed.push(match output.pool() {
                Some(pool) => {
                    let mut item = columns.fill(job, map(output), scratch)?;
                    self.label(&mut item, job, output, pool, columns)?;
                    Routed::Item { output: position, item }
                }
                None if output.map.is_none() => Routed::File { output: position, mapped: None },
                None => {
                    Routed::File { output: position, mapped: Some(columns.fill(job, map(output), scratch)?.values) }
                }
            });
            Ok(())
        });
        outcome.inspect_err(|_| routed.truncate(before))
    }

    fn each_taker<R: Record<'a>>(
        self,
        job: Job<'a, R>,
        mut take: impl FnMut(usize, &'a Output, &Columns) -> Result<(), Misfit>,
    ) -> Result<(), Misfit> {
        for (position, (output, columns)) in self.outputs.iter().zip(self.columns).enumerate() {
            if output.when.as_ref().map_or(Ok(true), |when| job.test(when))? {
                take(position, output, columns)?;
            }
        }
        Ok(())
    }

    /// Gives an item all but its values and its unique key.
    fn label<R: Record<'a>>(
        self,
        item: &mut NewItem,
        job: Job<'a, R>,
        output: &'a Output,
        pool: &Pool,
        columns: &Columns,
    ) -> Result<(), Misfit> {
        item.priority = match &output.priority {
            None => 0,
            Some(Priority::Fixed(priority)) => *priority,
            Some(Priority::Expression(expression)) => priority(expression, job.first(expression)?.get())?,
        };
        item.not_before = match &output.not_before {
            None => None,
            Some(NotBefore::After(span)) => Some(self.now + span.millis()),
            Some(NotBefore::Expression(expression)) => self.instant(expression, job.first(expression)?.get())?,
        };
        if let Some(expression) = self.sequence_key {
            item.sequence_key = job.sequence_key(expression)?;
        }
        if let (None, Some(expression)) = (&item.sequence_key, &pool.sequence_key) {
            item.sequence_key = columns.sequence_key(expression, job, map(output))?;
        }
        if let Some(expression) = self.reference {
            let text = job.first(expression)?.get().to_string();
            // PostgreSQL cannot store a NUL.
            item.reference = (!text.is_empty()).then(|| text.replace('\0', "\u{fffd}"));
        }
        Ok(())
    }

    fn instant(self, expression: &Expression, value: Value) -> Result<Option<Millis>, Misfit> {
        let instant = match value.convert(FieldType::DateTime, &mut String::new()) {
            Ok(Value::Null) => return Ok(None),
            Ok(Value::DateTime(moment)) => moment.instant(self.zone),
            _ => None,
        };
        instant.map(Some).ok_or_else(|| Misfit::not_before(expression, value))
    }
}

fn priority(expression: &Expression, value: Value) -> Result<u8, Misfit> {
    match value.convert(FieldType::Integer, &mut String::new()) {
        Ok(Value::Null) => Ok(0),
        Ok(Value::Integer(priority @ 0..=10)) => Ok(priority as u8),
        _ => Err(Misfit::priority(expression, value)),
    }
}
