//! Routes the jobs of one load, with every name resolved beforehand.

use jiff::tz::TimeZone;

use super::columns::{Columns, Scratch, Source};
use super::plan::{self, Plan};
use super::{Job, Misfit, Routed, Written};
use crate::clock::Millis;
use crate::value::Value;
use crate::workflow::{NotBefore, Output, Priority};
use crate::xpath::{self, Expression, Record, Shape};

pub struct Router {
    bound: Bound,
    shape: Shape,
    /// In an open shape, the last record's fields beyond the declared ones, for which the columns were worked out.
    extra: Vec<String>,
    scratch: Scratch,
}

struct Bound {
    outputs: Vec<Output>,
    columns: Vec<Columns>,
    sequence_key: Option<Expression>,
    reference: Option<Expression>,
    zone: TimeZone,
    now: Millis,
}

/// An expression does not fit a file, which then fails.
#[derive(Debug, thiserror::Error)]
#[error("`{key}: {expression}` does not fit this input: {error}")]
pub struct BindError {
    pub key: String,
    pub expression: String,
    pub error: Box<xpath::Error>,
}

impl Router {
    /// `reference` is a parser's `customJobId`. A `notBefore` counts from `now`, or is read in `zone`.
    pub fn new(
        outputs: &[Output],
        sequence_key: Option<&Expression>,
        reference: Option<&Expression>,
        shape: &Shape,
        zone: &TimeZone,
        now: Millis,
    ) -> Result<Self, BindError> {
        let bind = |key: &str, expression: &Expression| {
            let misfit =
                |error| BindError { key: key.to_owned(), expression: expression.to_string(), error: Box::new(error) };
            expression.bind(shape).map_err(misfit)
        };
        let mut outputs = outputs.to_vec();
        for output in &mut outputs {
            let mut expressions: Vec<_> =
                output.map.iter_mut().flatten().map(|(name, value)| (&**name, value)).collect();
            expressions.extend(output.when.as_mut().map(|when| ("when", when)));
            if let Some(Priority::Expression(priority)) = &mut output.priority {
                expressions.push(("priority", priority));
            }
            if let Some(NotBefore::Expression(not_before)) = &mut output.not_before {
                expressions.push(("notBefore", not_before));
            }
            for (key, expression) in expressions {
                *expression = bind(key, expression)?;
            }
        }
        let bound = Bound {
            columns: plan::columns(&own_sources(shape, &[]), &Written::of_file(shape), &outputs),
            outputs,
            sequence_key: sequence_key.map(|key| bind("sequenceKey", key)).transpose()?,
            reference: reference.map(|id| bind("customJobId", id)).transpose()?,
            zone: zone.clone(),
            now,
        };
        Ok(Self { bound, shape: shape.clone(), extra: Vec::new(), scratch: Scratch::default() })
    }

    /// If not, `check` need not be called.
    pub fn can_refuse(&self) -> bool {
        self.is_open() || self.bound.plan().can_refuse()
    }

    /// Refuses what `route` would, at less cost. Only a flat record that passes 16 MiB once written can slip by.
    pub fn check<'a>(&'a mut self, record: impl Record<'a>, header: &'a [Value<'a>]) -> Result<(), Misfit> {
        self.adapt(record);
        self.bound.plan().check(Job { record, header })
    }

    /// Appends what each output takes, which is nothing if the job is filtered out or refused.
    pub fn route<'a>(
        &'a mut self,
        record: impl Record<'a>,
        header: &'a [Value<'a>],
        routed: &mut Vec<Routed>,
    ) -> Result<(), Misfit> {
        self.adapt(record);
        self.bound.plan().route(Job { record, header }, &mut self.scratch, routed)
    }

    fn is_open(&self) -> bool {
        !self.shape.grouped && self.shape.records[self.shape.context].open
    }

    fn adapt<'a>(&mut self, record: impl Record<'a>) {
        if self.is_open() {
            let declared = self.shape.records[self.shape.context].fields.len();
            let extra = (declared..record.width()).map(|position| record.field_name(position));
            if !extra.clone().eq(&self.extra) {
                self.extra = extra.map(str::to_owned).collect();
                let own = own_sources(&self.shape, &self.extra);
                self.bound.columns = plan::columns(&own, &Written::of_file(&self.shape), &self.bound.outputs);
            }
        }
    }
}

impl Bound {
    fn plan(&self) -> Plan<'_> {
        let Self { outputs, columns, sequence_key, reference, zone, now } = self;
        Plan { outputs, columns, sequence_key: sequence_key.as_ref(), reference: reference.as_ref(), zone, now: *now }
    }
}

/// What a job holds as it is: its fields, then a list for each record type under it.
fn own_sources<'s>(shape: &'s Shape, extra: &'s [String]) -> Vec<(&'s str, Source)> {
    if shape.grouped {
        return vec![("records", Source::Records(None))];
    }
    let declared = shape.records[shape.context].fields.iter().map(|(name, known)| (name, *known));
    let fields = declared.chain(extra.iter().map(|name| (name, None))).enumerate();
    let lists = shape.children(Some(shape.context)).map(|(_, child)| &child.name);
    fields
        .map(|(position, (name, known))| (name.as_str(), Source::Field(position, known)))
        .chain(lists.map(|name| (name.as_str(), Source::Records(Some(name.clone())))))
        .collect()
}
