//! Sends DONE items through their automation's outputs, in the transaction that records DONE.
//!
//! DONE always stands: an output that is refused is kept with the item, beside the reason.

use std::collections::HashMap;

use serde_json::Value;

use super::report::Finish;
use super::sql::args;
use super::{Batch, Entry, Event, Placement, Pool, Result, Tx};
use crate::manifest::EventType;
use crate::route::{self, Delivery};

impl Tx<'_> {
    pub(super) fn forward_outputs(&mut self, pool: &Pool, finishes: &[Finish]) -> Result<()> {
        let done = || finishes.iter().filter(|finish| finish.failure.is_none());
        let tasks: Vec<_> = done().filter_map(|finish| finish.row.task).collect();
        if tasks.is_empty() {
            return Ok(());
        }
        let sql = "SELECT id, automation, revision FROM tasks WHERE id = ANY(?1) AND revision IS NOT NULL";
        let mut senders = HashMap::new();
        for (task, automation, revision) in self.all::<(i64, String, i64)>(sql, args![tasks])? {
            let workflow = self.workflow_at(revision)?;
            if let Some(automation) =
                workflow.automation(&automation).filter(|found| !found.outputs.is_empty()).cloned()
            {
                senders.insert(task, (workflow, automation, revision));
            }
        }
        for Finish { row, output, .. } in done() {
            let Some((workflow, automation, revision)) = row.task.and_then(|task| senders.get(&task)) else { continue };
            let context = self.context(std::slice::from_ref(row))?;
            let mut values = context.values(row)?;
            let saved = row.output.as_deref().map(serde_json::from_str).transpose()?;
            values.extend(output.cloned().or(saved).unwrap_or_default());
            let header = context.source(row).map(|source| {
                let mut header = (*source.header).clone();
                header.insert("eof".into(), Value::Bool(source.eof));
                header
            });
            let deliveries =
                match route::forward(workflow, automation, &pool.definition, &values, header.as_ref(), self.now) {
                    Ok(deliveries) => deliveries,
                    Err(misfit) => {
                        self.refuse_output(pool, row.id, &misfit.to_string())?;
                        continue;
                    }
                };
            let user = Some(automation.spec.name.clone());
            let (mut batch, mut files) =
                (Batch { user, load: row.load, origin: Some(row.id), ..Batch::default() }, Vec::new());
            for delivery in deliveries {
                match delivery {
                    Delivery::Item { pool, item } => {
                        let pool = batch.position_of(&pool);
                        batch.entries.push(Entry { job: 0, pool, line: row.line, item });
                    }
                    Delivery::File { output, values } => files.push((output, values)),
                }
            }
            if let Some(Placement::Rejected(why)) = self.add_batch(&batch)?.first() {
                self.refuse_output(pool, row.id, why)?;
                continue;
            }
            let eof = header.is_some_and(|header| header["eof"] == true);
            for (output, values) in files {
                self.execute(
                    "INSERT INTO outbox (id, revision, automation, output, item, load, eof, record)
                     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
                    args![
                        self.next_id("outbox")?,
                        revision,
                        automation.spec.name,
                        output,
                        row.id,
                        row.load,
                        eof,
                        Value::Object(values).to_string()
                    ],
                )?;
                self.wake();
            }
        }
        Ok(())
    }

    fn refuse_output(&mut self, pool: &Pool, item: i64, why: &str) -> Result<()> {
        let message = format!("item {item} is DONE, but its output was refused: {why}");
        self.raise(Event { item: Some(item), ..Event::new(EventType::OutputRejected, message).in_pool(pool) });
        self.state(pool).totals.outputs_refused += 1;
        self.execute("UPDATE items SET output_refused = ?2 WHERE id = ?1", args![item, why]).map(drop)
    }
}
