//! What an operator does to items: edit, restart, cancel and delete.

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::actions::Subject;
use super::add::check_priority;
use super::enqueue::Draft;
use super::item::{Context, ItemRow, no_such_item};
use super::keys::KeyLedger;
use super::lane::{CANCELED, DELAYED, ERROR, HELD, Lane, PROCESSING};
use super::sql::args;
use super::{Actor, Error, Item, Pool, Result, Tx};
use crate::manifest::{ItemState, UniqueScope};
use crate::route::{self, NewItem};
use crate::rules::Failure;

#[derive(Clone, Debug)]
pub enum Change {
    /// Makes the next attempt, with these values laid over the old ones. `unknown` allows it for an item whose
    /// outcome nobody knows.
    Restart {
        set: Map<String, Value>,
        unknown: bool,
    },
    /// `keep_key` is for work that has been done some other way: its record must stay a duplicate.
    Cancel {
        message: Option<String>,
        keep_key: bool,
    },
    Delete,
}

impl Change {
    pub fn past_tense(&self) -> &'static str {
        match self {
            Self::Restart { .. } => "restarted",
            Self::Cancel { .. } => "canceled",
            Self::Delete => "deleted",
        }
    }

    /// `awaited` are the loads whose files wait for their jobs.
    pub(super) fn check(&self, row: &ItemRow, awaited: &[i64]) -> Result<()> {
        let (id, state, done) = (row.id, row.fate.lane.state(), self.past_tense());
        let refusal = match (self, row.child()) {
            (Self::Restart { .. }, _) if state == ItemState::Timeout => {
                format!(
                    "item {id} is TIMEOUT; find out what happened, and settle it with `items done` or `items error`"
                )
            }
            (Self::Restart { .. }, _) if !row.fate.lane.is_finished() => {
                format!("item {id} is {state}; only a finished item can be restarted")
            }
            (Self::Restart { .. }, Some(child)) => format!("item {id} has been tried again already, as item {child}"),
            (Self::Restart { unknown: false, .. }, None) if row.fate.outcome_unknown() => {
                format!(
                    "the outcome of item {id} is unknown, so its work may have been done; add `--unknown` to restart it"
                )
            }
            (Self::Restart { .. }, None) => return Ok(()),
            // Cancelling is also how a failed job is given up, so that its file can be acknowledged.
            (Self::Cancel { .. }, None)
                if row.fate.lane == ERROR && row.fate.own_load().is_some_and(|load| awaited.contains(&load)) =>
            {
                return Ok(());
            }
            _ if state == ItemState::Pending => return Ok(()),
            _ => format!("item {id} is {state}; only a PENDING item can be {done}"),
        };
        Err(Error::Conflict(refusal))
    }
}

/// The item as it would be with `set` laid over its values.
fn revise(pool: &Pool, context: &Context, row: &ItemRow, set: &Map<String, Value>) -> Result<NewItem> {
    let admit = |values, written| route::readmit(&pool.definition, values, &written);
    let (old, written) = (context.values(row)?, context.written(row)?);
    let mut values = old.clone();
    values.extend(set.clone());
    let item = admit(&values, written.clone().without(set))
        .map_err(|misfit| Error::Invalid(format!("item {}: {misfit}", row.id)))?;
    // A sequence key follows the values if the pool gave it, and stays if the item brought it.
    let follows =
        !set.is_empty() && admit(&old, written).is_ok_and(|before| before.sequence_key == row.fate.sequence_key);
    let sequence_key = if follows { item.sequence_key } else { row.fate.sequence_key.clone() };
    Ok(NewItem { priority: row.fate.priority, reference: row.reference.clone(), sequence_key, ..item })
}

/// Gives `item`'s key to the chain of `row`, unless another item has it.
fn take_key<'k>(ledger: &mut KeyLedger<'k>, row: &ItemRow, item: &'k NewItem) -> Result<()> {
    let Some(key) = &item.key else { return Ok(()) };
    if let Some(other) = ledger.holder(key).filter(|holder| holder.item != row.first_attempt()) {
        return Err(Error::Conflict(format!("item {}: its key `{}` belongs to item {}", row.id, key.text, other.item)));
    }
    ledger.take(key, row.first_attempt());
    Ok(())
}

fn has_new_key(row: &ItemRow, item: &NewItem) -> bool {
    row.unique_key.as_ref() != item.key.as_ref().map(|key| &key.text)
}

impl Tx<'_> {
    /// Changes every one of these items, or none. Returns their ids or, for a restart, their children's.
    pub fn change_items(&mut self, ids: &[i64], change: &Change, actor: &Actor) -> Result<Vec<i64>> {
        let mut outcomes = self.change_each(ids, change, actor)?;
        let mut seen = std::collections::HashSet::new();
        let distinct = ids.iter().filter(|id| seen.insert(**id));
        distinct.map(|id| outcomes.swap_remove(id).unwrap_or_else(|| Err(no_such_item(*id)))).collect()
    }

    /// Changes those that can be changed, and says of each item that exists how it went.
    pub(super) fn change_each(
        &mut self,
        ids: &[i64],
        change: &Change,
        actor: &Actor,
    ) -> Result<IndexMap<i64, Result<i64>>> {
        let mut outcomes = IndexMap::new();
        let mut by_pool: IndexMap<i64, Vec<ItemRow>> = IndexMap::new();
        let awaited = self.awaited_loads()?;
        for row in self.item_rows(ids)? {
            let allowed = change.check(&row, &awaited);
            outcomes.insert(row.id, allowed.clone().map(|()| row.id));
            if allowed.is_ok() {
                by_pool.entry(row.fate.pool).or_default().push(row);
            }
        }
        for (pool, rows) in by_pool {
            let pool = self.open_pool_with_id(pool)?;
            match change {
                Change::Restart { set, .. } => outcomes.extend(self.restart(&pool, &rows, set, actor)?),
                Change::Cancel { message, keep_key } => self.cancel(&pool, &rows, message.as_deref(), *keep_key)?,
                Change::Delete => self.delete(&pool, &rows)?,
            }
            let ids: Vec<_> = rows.iter().map(|row| row.id).filter(|id| outcomes[id].is_ok()).collect();
            if !ids.is_empty() {
                self.record_action(actor, change.past_tense(), Subject::Items { pool: pool.id, ids: &ids }, None)?;
            }
            self.resequence(&pool, rows.iter().filter_map(|row| row.fate.sequence_key.as_deref()))?;
        }
        Ok(outcomes)
    }

    fn restart(
        &mut self,
        pool: &Pool,
        rows: &[ItemRow],
        set: &Map<String, Value>,
        actor: &Actor,
    ) -> Result<Vec<(i64, Result<i64>)>> {
        let context = self.context(rows)?;
        let revised = |row| pool.refuse_if_dropped().and_then(|()| revise(pool, &context, row, set));
        let items: Vec<_> = rows.iter().map(revised).collect();
        let mut ledger = KeyLedger::read(self, pool, items.iter().flatten().flat_map(|item| &item.key))?;
        let (mut drafts, mut outcomes, mut rekeyed) = (Vec::new(), Vec::new(), Vec::new());
        let (mut last_id, user) = (self.counter("items")?, actor.name.as_str().into());
        for (row, item) in rows.iter().zip(&items) {
            let child = item.as_ref().map_err(Clone::clone).and_then(|item| {
                take_key(&mut ledger, row, item)?;
                last_id += 1;
                self.state(pool).stranded -= i64::from(row.output_refused.is_some());
                drafts.push(Draft::child(last_id, item, row, Some(&user)));
                rekeyed.extend(has_new_key(row, item).then_some(row));
                Ok(last_id)
            });
            outcomes.push((row.id, child));
        }
        if !drafts.is_empty() {
            self.set_counter("items", last_id)?;
            self.free_keys(pool, rekeyed.into_iter())?;
            ledger.write(self, pool)?;
            self.enqueue(pool, &drafts)?;
            self.resequence(pool, drafts.iter().filter_map(|draft| draft.item.sequence_key.as_deref()))?;
            self.state(pool).end_stall();
            self.reconsider(pool);
        }
        Ok(outcomes)
    }

    fn cancel(&mut self, pool: &Pool, rows: &[ItemRow], message: Option<&str>, keep_key: bool) -> Result<()> {
        let ids: Vec<_> = rows.iter().map(|row| row.id).collect();
        self.amend(&ids, |fate| {
            (fate.lane, fate.finished_at) = (CANCELED, Some(self.now));
            fate.message = message.map(str::to_owned).or(fate.message.take());
            fate.failure.take_if(|failure| *failure != Failure::Unknown);
            fate.follows_work = fate.follows_work.or(keep_key.then_some(true));
        })?;
        self.feed(pool, CANCELED.state(), ids.into_iter())?;
        if !keep_key || pool.spec().unique_scope == UniqueScope::Unfinished {
            self.free_keys(pool, rows.iter())?;
        }
        self.withdraw(pool, rows, Some(CANCELED))
    }

    fn delete(&mut self, pool: &Pool, rows: &[ItemRow]) -> Result<()> {
        let parents: Vec<_> = rows.iter().filter_map(ItemRow::parent).collect();
        self.amend(&parents, |fate| fate.to_child = None)?;
        self.state(pool).stranded += self.stranded(&parents)?.len() as i64;
        self.free_keys(pool, rows.iter())?;
        self.erase(&rows.iter().map(|row| row.id).collect::<Vec<_>>())?;
        self.withdraw(pool, rows, None)
    }

    /// Settles the accounts of items that have gone to this lane, or for good.
    fn withdraw(&mut self, pool: &Pool, rows: &[ItemRow], to: Option<Lane>) -> Result<()> {
        for row in rows {
            self.count_move(pool, Some(row.fate.lane), to, 1);
            self.note_open_items(row.fate.own_load(), -i64::from(!row.fate.lane.is_finished()));
        }
        if rows.iter().any(|row| row.fate.lane == DELAYED) {
            self.wake_delayed(pool)?;
        }
        self.wake();
        Ok(())
    }

    pub(super) fn replace_values(&self, id: i64, item: &NewItem) -> Result<()> {
        let (shape, key) = (self.shape_of(&item.values.names)?, item.key.as_ref().map(|key| &key.text));
        let sql = "UPDATE items SET shape = ?2, cells = ?3, unique_key = ?4 WHERE id = ?1";
        self.execute(sql, args![id, shape, item.values.cells, key]).map(drop)
    }

    /// Lays `set` over a pending item's values, and changes its priority if one is given.
    pub fn edit_item(
        &mut self,
        id: i64,
        set: &Map<String, Value>,
        priority: Option<u8>,
        actor: &Actor,
    ) -> Result<Item> {
        let rows = self.item_rows(&[id])?;
        let row = rows.first().ok_or_else(|| no_such_item(id))?;
        if row.fate.lane.state() != ItemState::Pending {
            let advice = if row.fate.lane == PROCESSING {
                ""
            } else {
                "; use `items restart --set` to run it again with other values"
            };
            return Err(Error::Conflict(format!(
                "item {id} is {}; only a PENDING item can be edited{advice}",
                row.fate.lane.state()
            )));
        }
        let priority = priority.unwrap_or(row.fate.priority);
        check_priority(priority)?;
        let pool = self.open_pool_with_id(row.fate.pool)?;
        let item = revise(&pool, &self.context(&rows)?, row, set)?;
        let mut ledger = KeyLedger::read(self, &pool, item.key.iter())?;
        let superseded = item
            .key
            .as_ref()
            .and_then(|key| ledger.holder(key))
            .is_some_and(|holder| holder.item != row.first_attempt());
        if has_new_key(row, &item) {
            take_key(&mut ledger, row, &item)?;
            self.free_keys(&pool, rows.iter())?;
        } else if !superseded {
            take_key(&mut ledger, row, &item)?;
        }
        ledger.write(self, &pool)?;

        let joins_sequence = item.sequence_key != row.fate.sequence_key;
        let busy = !self.sequences_under_way(&pool, item.sequence_key.as_deref().into_iter())?.is_empty();
        let held = if joins_sequence { busy } else { row.fate.lane == HELD };
        let lane = if held { HELD } else { Lane::waiting(priority, row.fate.not_before, self.now) };
        self.replace_values(id, &item)?;
        self.amend(&[id], |fate| {
            (fate.lane, fate.priority, fate.sequence_key) = (lane, priority, item.sequence_key.clone());
        })?;
        self.count_move(&pool, Some(row.fate.lane), Some(lane), 1);
        if let Some(due) = row.fate.not_before {
            crate::rules::Deadlines::no_later(&mut self.state(&pool).deadlines.wake, due);
        }
        self.resequence(&pool, [&row.fate.sequence_key, &item.sequence_key].into_iter().flatten().map(String::as_str))?;
        let mut changed: Vec<_> = set.keys().map(String::as_str).collect();
        changed.extend((priority != row.fate.priority).then_some("priority"));
        self.record_action(actor, "edited", Subject::Items { pool: pool.id, ids: &[id] }, Some(&changed.join(", ")))?;
        self.item(id)
    }
}
