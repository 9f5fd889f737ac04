//! Sends DONE items through their automation's outputs, in the transaction that records DONE.
//!
//! DONE always stands: an output that is refused is kept with the item, beside the reason.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::Value;

use super::item::ItemRow;
use super::report::Finish;
use super::sql::{Column, ToCell, args};
use super::{Batch, Db, Entry, Event, Placement, Pool, Result, Tx};
use crate::manifest::EventType;
use crate::route::{self, Delivery};
use crate::workflow::{Automation, Workflow};

/// An automation that has outputs, as the revision of one of its tasks defines it.
struct Sender {
    workflow: Arc<Workflow>,
    automation: Arc<Automation>,
    revision: i64,
}

/// A record for a folder.
struct Parcel {
    item: i64,
    output: usize,
    eof: bool,
    record: String,
}

impl Db<'_> {
    /// Those of the items whose output was refused, and that have not been restarted. No other pool has their records.
    pub(super) fn stranded(&self, ids: &[i64]) -> Result<Vec<i64>> {
        let refused: Vec<i64> =
            self.all("SELECT id FROM items WHERE id = ANY(?1) AND output_refused IS NOT NULL", args![ids])?;
        if refused.is_empty() {
            return Ok(refused);
        }
        Ok(self.item_rows(&refused)?.iter().filter(|row| row.child().is_none()).map(|row| row.id).collect())
    }
}

impl Tx<'_> {
    /// In the order of the reports, which a sequence in the next pool goes by.
    pub(super) fn forward_outputs(&mut self, finishes: &[Finish]) -> Result<()> {
        let done: Vec<_> = finishes.iter().filter(|finish| finish.failure.is_none()).collect();
        let mut tasks: Vec<_> = done.iter().filter_map(|finish| finish.fate.task).collect();
        if tasks.is_empty() {
            return Ok(());
        }
        tasks.dedup();
        let sql = "SELECT id, automation, revision FROM tasks WHERE id = ANY(?1) AND revision IS NOT NULL";
        let mut senders = HashMap::new();
        for (task, automation, revision) in self.all::<(i64, String, i64)>(sql, args![tasks])? {
            let workflow = self.workflow_at(revision)?;
            if let Some(automation) =
                workflow.automation(&automation).filter(|found| !found.outputs.is_empty()).cloned()
            {
                senders.insert(task, Sender { workflow, automation, revision });
            }
        }
        let source = |finish: &Finish| (finish.fate.pool, finish.fate.task, finish.fate.load);
        for run in done.chunk_by(|a, b| source(a) == source(b)) {
            if let Some(sender) = run[0].fate.task.and_then(|task| senders.get(&task)) {
                let ids: IndexSet<_> = run.iter().map(|finish| finish.id).collect();
                let mut rows = self.item_rows(&ids.iter().copied().collect::<Vec<_>>())?;
                rows.sort_by_cached_key(|row| ids.get_index_of(&row.id));
                let pool = self.open_pool_with_id(run[0].fate.pool)?;
                self.forward(&pool, sender, &rows)?;
            }
        }
        Ok(())
    }

    /// Sends on items of one task and one load, as one batch.
    fn forward(&mut self, pool: &Pool, sender: &Sender, rows: &[ItemRow]) -> Result<()> {
        let Sender { workflow, automation, revision } = sender;
        let (context, load) = (self.context(rows)?, rows[0].fate.load);
        let (user, origins) = (Some(automation.spec.name.as_str().into()), rows.iter().map(|row| row.id).collect());
        let mut batch = Batch { user, load, origins, ..Batch::default() };
        let mut header = context.source(&rows[0]).map(|source| (*source.header).clone());
        let mut parcels = Vec::new();
        for (job, row) in rows.iter().enumerate() {
            let (values, written) = context.outcome(row)?;
            let eof = context.source(row).is_some_and(|source| source.eof);
            if let Some(header) = &mut header {
                header.insert("eof".into(), Value::Bool(eof));
            }
            let deliveries = match route::forward(
                workflow,
                automation,
                &pool.definition,
                &values,
                &written,
                header.as_ref(),
                self.now,
            ) {
                Ok(deliveries) => deliveries,
                Err(misfit) => {
                    self.refuse_output(pool, row.id, &misfit.to_string())?;
                    continue;
                }
            };
            for delivery in deliveries {
                match delivery {
                    Delivery::Item { pool, item } => {
                        let pool = batch.position_of(&pool);
                        batch.entries.push(Entry { job, pool, line: row.line, item });
                    }
                    Delivery::File { output, values } => {
                        parcels.push(Parcel { item: row.id, output, eof, record: Value::Object(values).to_string() });
                    }
                }
            }
        }
        let mut refused = BTreeMap::new();
        for (entry, placement) in batch.entries.iter().zip(self.add_batch(&batch)?) {
            if let Placement::Rejected(why) = placement {
                refused.insert(batch.origins[entry.job], why);
            }
        }
        refused.iter().try_for_each(|(item, why)| self.refuse_output(pool, *item, why))?;
        parcels.retain(|parcel| !refused.contains_key(&parcel.item));
        if parcels.is_empty() {
            return Ok(());
        }
        self.wake();
        let ids = self.next_ids("outbox", parcels.len())?;
        let columns = [
            Column::each("id", &ids, ToCell::to_cell),
            Column::same("revision", revision),
            Column::same("automation", &automation.spec.name),
            Column::same("load", &load),
            Column::each("output", &parcels, |parcel| parcel.output.to_cell()),
            Column::each("item", &parcels, |parcel| parcel.item.to_cell()),
            Column::each("eof", &parcels, |parcel| parcel.eof.to_cell()),
            Column::each("record", &parcels, |parcel| parcel.record.to_cell()),
        ];
        self.insert("outbox", parcels.len(), &columns)
    }

    fn refuse_output(&mut self, pool: &Pool, item: i64, why: &str) -> Result<()> {
        let message = format!("item {item} is DONE, but its output was refused: {why}");
        self.raise(Event { item: Some(item), ..Event::new(EventType::OutputRejected, message).in_pool(pool) });
        self.state(pool).totals.outputs_refused += 1;
        self.state(pool).stranded += 1;
        self.execute("UPDATE items SET output_refused = ?2 WHERE id = ?1", args![item, why]).map(drop)
    }
}
