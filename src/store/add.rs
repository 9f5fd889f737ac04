//! Adds new items, under the pools' unique keys. A job goes to all of its pools or to none.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::enqueue::Draft;
use super::keys::KeyLedger;
use super::lane::TOP_PRIORITY;
use super::{Actor, Error, Item, Pool, Result, Tx};
use crate::clock::Millis;
use crate::manifest::OnChange;
use crate::route::{self, NewItem, Packed};
use crate::workflow;

/// Items on their way into pools.
#[derive(Default)]
pub struct Batch {
    /// The pools, as the revision that made the items defines them.
    pub pools: Vec<Arc<workflow::Pool>>,
    pub entries: Vec<Entry>,
    pub user: Option<Arc<str>>,
    pub load: Option<i64>,
    /// If the jobs are outputs, the item that each came from.
    pub origins: Vec<i64>,
}

#[derive(Clone)]
pub struct Entry {
    /// Neighbours with the same number are one job.
    pub job: usize,
    /// A position in [`Batch::pools`].
    pub pool: usize,
    pub line: Option<i64>,
    pub item: NewItem,
}

/// What became of an entry.
#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    Added(i64),
    /// This item has its key already.
    Duplicate(i64),
    /// Its job went nowhere, for this reason.
    Rejected(String),
}

/// An item that a person or a bot adds.
#[derive(Clone, Debug, Default)]
pub struct Addition {
    pub values: Map<String, Value>,
    pub priority: u8,
    pub not_before: Option<Millis>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Added {
    /// The new item, or the one that had its key already.
    pub id: i64,
    pub duplicate: bool,
}

impl Added {
    /// The item, unless it is a duplicate of one that retention has removed.
    pub fn item(&self, db: &super::Db) -> Result<Option<Item>> {
        Ok(db.items_with_ids(&[self.id])?.pop())
    }
}

impl Batch {
    /// The position of `pool`, which is listed if it is new.
    pub fn position_of(&mut self, pool: &Arc<workflow::Pool>) -> usize {
        self.pools.iter().position(|known| Arc::ptr_eq(known, pool)).unwrap_or_else(|| {
            self.pools.push(pool.clone());
            self.pools.len() - 1
        })
    }
}

pub(super) fn check_priority(priority: u8) -> Result<()> {
    if priority > TOP_PRIORITY {
        return Err(Error::Invalid(format!("priority {priority} is too high; it runs from 0 to {TOP_PRIORITY}")));
    }
    Ok(())
}

impl Tx<'_> {
    /// Adds all of these, duplicates aside, or none.
    pub fn add_items(&mut self, pool: &str, additions: &[Addition], actor: &Actor) -> Result<Vec<Added>> {
        let pool = self.open_pool(pool)?;
        pool.refuse_if_dropped()?;
        let at = |position: usize, why: &dyn std::fmt::Display| match additions.len() {
            1 => why.to_string(),
            count => format!("item {} of {count}: {why}; none was added", position + 1),
        };
        let mut batch =
            Batch { pools: vec![pool.definition.clone()], user: Some(actor.name.as_str().into()), ..Batch::default() };
        for (job, Addition { values, priority, not_before }) in additions.iter().enumerate() {
            check_priority(*priority)?;
            let item = route::admit(&pool.definition, values).map_err(|misfit| Error::Invalid(at(job, &misfit)))?;
            let item = NewItem { priority: *priority, not_before: *not_before, ..item };
            batch.entries.push(Entry { job, pool: 0, line: None, item });
        }
        let added = |(job, placement)| match placement {
            Placement::Added(id) => Ok(Added { id, duplicate: false }),
            Placement::Duplicate(id) => Ok(Added { id, duplicate: true }),
            Placement::Rejected(why) => Err(Error::Conflict(at(job, &why))),
        };
        self.add_batch(&batch)?.into_iter().enumerate().map(added).collect()
    }

    /// Returns a placement for each entry. In each pool, ids rise in the order of the entries.
    pub(super) fn add_batch(&mut self, batch: &Batch) -> Result<Vec<Placement>> {
        let pools = batch.pools.iter().map(|pool| self.open_pool(&pool.spec.name)).collect::<Result<Vec<_>>>()?;
        let (entries, misfits) = refit(batch, &pools)?;
        let keys_for =
            |position| entries.iter().filter(move |entry| entry.pool == position).flat_map(|entry| &entry.item.key);
        let mut ledgers = (pools.iter().enumerate())
            .map(|(position, pool)| KeyLedger::read(self, pool, keys_for(position)))
            .collect::<Result<Vec<_>>>()?;
        let mut drafts: Vec<Vec<Draft>> =
            pools.iter().map(|_| Vec::with_capacity(entries.len() / pools.len())).collect();
        let mut placements = Vec::with_capacity(entries.len());
        // Each pool has ids of its own in a row, so that its items can share a cohort.
        let before = self.counter("items")?;
        let mut last_ids: Vec<_> = (0..pools.len())
            .map(|position| before + entries.iter().filter(|entry| entry.pool < position).count() as i64)
            .collect();

        for job in entries.chunk_by(|a, b| a.job == b.job) {
            let misfit = misfits.get(&job[0].job).cloned();
            let conflict = |entry: &Entry| refusal(&pools[entry.pool], &ledgers[entry.pool], &entry.item);
            if let Some(why) = misfit.or_else(|| job.iter().find_map(conflict)) {
                placements.extend(job.iter().map(|_| Placement::Rejected(why.clone())));
                continue;
            }
            let origin = batch.origins.get(job[0].job).copied();
            for Entry { pool, line, item, .. } in job {
                let id = last_ids[*pool] + 1;
                if let Some(key) = &item.key {
                    let adds_changes = pools[*pool].spec().on_change == OnChange::Add;
                    if let Some(holder) =
                        ledgers[*pool].holder(key).filter(|held| !(adds_changes && held.differs_from(key)))
                    {
                        placements.push(Placement::Duplicate(holder.item));
                        continue;
                    }
                    ledgers[*pool].take(key, id);
                }
                last_ids[*pool] = id;
                placements.push(Placement::Added(id));
                let (user, load) = (batch.user.as_ref(), batch.load);
                drafts[*pool].push(Draft { id, item, user, load, line: *line, origin, parent: None });
            }
        }

        self.set_counter("items", drafts.iter().rev().find_map(|own| own.last()).map_or(before, |last| last.id))?;
        for ((pool, ledger), drafts) in pools.iter().zip(ledgers).zip(&drafts).filter(|(_, drafts)| !drafts.is_empty())
        {
            ledger.write(self, pool)?;
            self.enqueue(pool, drafts)?;
            self.state(pool).totals.added += drafts.len() as i64;
            self.state(pool).end_stall();
            self.reconsider(pool);
        }
        Ok(placements)
    }
}

/// Why `onChange: REJECT` refuses this item, if it does.
fn refusal(pool: &Pool, ledger: &KeyLedger, item: &NewItem) -> Option<String> {
    let key = item.key.as_ref().filter(|_| pool.spec().on_change == OnChange::Reject)?;
    let holder = ledger.holder(key).filter(|holder| holder.differs_from(key))?;
    Some(format!(
        "the key `{}` is known to `{}` with other values, as item {}; correct it, or set the pool's `onChange`",
        key.text,
        pool.name(),
        holder.item
    ))
}

/// Why jobs no longer fit, by their numbers.
type Misfits = HashMap<usize, String>;

/// Items made under an older revision are typed and keyed again if their pool's schema has changed since, because a key
/// of the old kind would hide a duplicate.
fn refit<'b>(batch: &'b Batch, pools: &[Pool]) -> Result<(Cow<'b, [Entry]>, Misfits)> {
    let changed: Vec<_> =
        batch.pools.iter().zip(pools).map(|(then, now)| then.spec.schema != now.spec().schema).collect();
    let (mut entries, mut misfits) = (Cow::Borrowed(&batch.entries[..]), HashMap::new());
    if changed.contains(&true) {
        for Entry { job, pool, item, .. } in entries.to_mut().iter_mut().filter(|entry| changed[entry.pool]) {
            let (values, written) = (item.values.to_map()?, Packed::read_written(&item.values.names)?);
            let admit = |pool| route::readmit(pool, &values, &written);
            match admit(&pools[*pool].definition) {
                Ok(fresh) => {
                    // A sequence key follows the values if the pool gave it, and stays if the item brought it.
                    if admit(&batch.pools[*pool]).is_ok_and(|before| before.sequence_key == item.sequence_key) {
                        item.sequence_key = fresh.sequence_key;
                    }
                    (item.values, item.key) = (fresh.values, fresh.key);
                }
                Err(misfit) => drop(misfits.insert(*job, misfit.to_string())),
            }
        }
    }
    Ok((entries, misfits))
}
