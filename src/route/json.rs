//! Routes values that come as JSON: an item that is added, and one that is DONE and goes on.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::columns::{Columns, Scratch, Source};
use super::plan::{self, Plan};
use super::{Job, Misfit, NewItem, Routed, Written};
use crate::clock::Millis;
use crate::manifest::Field;
use crate::workflow::{Automation, Pool, Workflow};
use crate::xpath::{Cell, HEADER, Member, Object};

#[derive(Debug)]
pub enum Delivery {
    Item {
        pool: Arc<Pool>,
        item: NewItem,
    },
    /// `output` is a position in the automation's `outputs`.
    File {
        output: usize,
        values: Map<String, Value>,
    },
}

/// The item that `values` make in `pool`.
pub fn admit(pool: &Pool, values: &Map<String, Value>) -> Result<NewItem, Misfit> {
    readmit(pool, values, &Written::default())
}

/// The same, for the values of an item that may have come from a file.
pub fn readmit(pool: &Pool, values: &Map<String, Value>, written: &Written) -> Result<NewItem, Misfit> {
    let job = Job { record: &Object::from(values), header: &[] };
    let columns = Columns::new(&own_sources(values), written, &[], Some(pool));
    let mut item = columns.fill(job, &[], &mut Scratch::default())?;
    if let Some(expression) = &pool.sequence_key {
        item.sequence_key = columns.sequence_key(expression, job, &[])?;
    }
    Ok(item)
}

/// What an automation's outputs make of the values of a DONE item of `from`. `header` is the item's source.
pub fn forward(
    workflow: &Workflow,
    automation: &Automation,
    from: &Pool,
    values: &Map<String, Value>,
    written: &Written,
    header: Option<&Map<String, Value>>,
    now: Millis,
) -> Result<Vec<Delivery>, Misfit> {
    let outputs = &automation.outputs;
    let header = self::header(header);
    let columns = &plan::columns(&own_sources(values), written, outputs);
    let plan = Plan { outputs, columns, sequence_key: None, reference: None, zone: workflow.time_zone(), now };
    let record = &Object { written: &written.0, ..typed(values, &from.spec.schema) };
    let job = Job { record, header: &header.each_ref().map(Cell::get) };
    let mut routed = Vec::new();
    plan.route(job, &mut Scratch::default(), &mut routed)?;
    let deliver = |routed| match routed {
        Routed::Item { output, item } => {
            Delivery::Item { pool: Arc::clone(outputs[output].pool().expect("only a pool takes items")), item }
        }
        Routed::File { output, mapped: None } => Delivery::File { output, values: values.clone() },
        Routed::File { output, mapped: Some(mapped) } => {
            Delivery::File { output, values: mapped.to_map().expect("JSON that was read once reads again") }
        }
    };
    Ok(routed.into_iter().map(deliver).collect())
}

/// An item's source, as expressions see it.
pub fn header(source: Option<&Map<String, Value>>) -> [Cell<'_>; HEADER.len()] {
    HEADER.map(|(name, _)| Cell::from(source.and_then(|source| source.get(name)).unwrap_or(&Value::Null)))
}

fn own_sources(values: &Map<String, Value>) -> Vec<(&str, Source)> {
    values.keys().enumerate().map(|(position, name)| (name.as_str(), Source::Field(position, None))).collect()
}

/// The values with the types of the pool's schema, whose absent fields follow as nulls. One that a bot has replaced
/// by something of another type stays as it is, for the next pool to judge.
pub fn typed<'v>(values: &'v Map<String, Value>, schema: &'v [Field]) -> Object<'v> {
    let mut object = Object::from(values);
    for field in schema {
        let declared = Some(field.field_type);
        match object.members.iter_mut().find(|member| member.name == field.name) {
            None => object.members.push(Member { name: &field.name, declared, cell: Cell::from(&Value::Null) }),
            Some(member) if member.cell.get().field_type() == declared => member.declared = declared,
            Some(member) => {
                if let Ok(value) = member.cell.get().convert(field.field_type, &mut String::new()) {
                    *member = Member { name: member.name, declared, cell: Cell::Lent(value).into_owned() };
                }
            }
        }
    }
    object
}
