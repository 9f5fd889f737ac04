//! The items that wait to be passed to each datasource that reads a pool.
//!
//! An item is noted in the transaction in which it reaches the state that the datasource asks for, and the note goes
//! with the successful run that passed it. So each is passed once, at a cost that earlier items do not add to.

use std::cell::LazyCell;

use serde_json::{Map, Value};

use super::sql::{args, stored_as_json};
use super::{Db, ItemFilter, Pool, Result, Tx};
use crate::clock::Millis;
use crate::manifest::{InputSource, ItemState};
use crate::workflow::{Datasource, NodeKind};

/// Items are noted and read this many at a time.
const PAGE: usize = 2000;

stored_as_json!(Vec<i64>);

/// The pool and the state that a datasource reads.
fn reading(datasource: &Datasource) -> Option<ItemFilter> {
    let InputSource { datapool, state, .. } = datasource.spec.input()?;
    Some(ItemFilter { pool: datapool.clone()?, states: state.iter().copied().collect(), ..ItemFilter::default() })
}

impl Db<'_> {
    /// Gives `each` the values of the items that a run is to have. Returns the last note that they answer.
    pub fn pass_items<E: From<super::Error>>(
        &self,
        datasource: &Datasource,
        mut each: impl FnMut(Map<String, Value>) -> Result<(), E>,
    ) -> Result<i64, E> {
        // If an `apply` has just pointed it elsewhere, the notes are for its next run.
        let applied = self.workflow()?.datasource(&datasource.name).and_then(|applied| reading(applied));
        let Some(filter) = reading(datasource).filter(|own| Some(own) == applied.as_ref()) else { return Ok(0) };
        let is_all = datasource.spec.input().is_some_and(|input| input.all);
        let mut after = 0;
        loop {
            let rows = if is_all {
                let (_, rows) = self.matching_rows(&filter, Some(after), PAGE)?;
                let Some(last) = rows.last() else { break };
                after = last.id;
                rows
            } else {
                let sql = "SELECT id, items FROM feeds WHERE datasource = ?1 AND id > ?2 ORDER BY id LIMIT 1";
                let Some((id, items)) = self.one::<(i64, Vec<i64>)>(sql, args![datasource.name, after])? else { break };
                after = id;
                self.item_rows(&items)?
            };
            let context = self.context(&rows)?;
            for row in rows.iter().filter(|row| filter.admits(row)) {
                each(if filter.states == [ItemState::Done] {
                    context.outcome(row)?.0
                } else {
                    context.values(row)?
                })?;
            }
        }
        Ok(self.counter("feeds")?)
    }

    /// No item of this pool that finished before this time is still to be passed.
    pub(super) fn passed_until(&self, pool: &Pool) -> Result<Millis> {
        let mut until = Millis::MAX;
        let workflow = self.workflow()?;
        let readers = workflow.fed_by(NodeKind::Datapool, pool.name()).iter();
        for reader in readers.filter(|reader| reader.spec.input().is_some_and(|input| !input.all)) {
            let sql = "SELECT at FROM feeds WHERE datasource = ?1 ORDER BY id LIMIT 1";
            until = until.min(self.number(sql, args![reader.name])?.unwrap_or(until));
        }
        Ok(until)
    }
}

impl Tx<'_> {
    /// Notes items that have just reached `state`. A datasource that asks for no state gets them when they are added.
    pub(super) fn feed(&self, pool: &Pool, state: ItemState, items: impl Iterator<Item = i64>) -> Result<()> {
        let (workflow, items) = (self.workflow()?, LazyCell::new(|| items.collect::<Vec<_>>()));
        for reader in workflow.fed_by(NodeKind::Datapool, pool.name()) {
            if reader.spec.input().and_then(|input| input.state).unwrap_or(ItemState::Pending) == state {
                self.note_for(reader, &items, self.now)?;
            }
        }
        Ok(())
    }

    fn note_for(&self, datasource: &Datasource, items: &[i64], at: Millis) -> Result<()> {
        items.chunks(PAGE).try_for_each(|page| {
            let sql = "INSERT INTO feeds (datasource, id, at, items) VALUES (?1, ?2, ?3, ?4)";
            self.execute(sql, args![datasource.name, self.next_id("feeds")?, at, serde_json::to_string(page)?])
                .map(drop)
        })
    }

    pub(super) fn forget_passed(&self, datasource: &str, last_note: i64) -> Result<()> {
        self.execute("DELETE FROM feeds WHERE datasource = ?1 AND id <= ?2", args![datasource, last_note]).map(drop)
    }

    /// A datasource that reads another pool or state than it did starts with all the items that are in it now.
    pub(super) fn redirect_feed(
        &mut self,
        name: &str,
        old: Option<&Datasource>,
        new: Option<&Datasource>,
    ) -> Result<()> {
        if old.and_then(reading) == new.and_then(reading) {
            return Ok(());
        }
        self.forget_passed(name, i64::MAX)?;
        let Some((new, filter)) = new.zip(new.and_then(reading)) else { return Ok(()) };
        let pool = self.open_pool(&filter.pool)?;
        let (counts, mut after) = (self.state(&pool).counts, None);
        loop {
            let items: Vec<_> = self.scan(&pool, counts, &filter, after, PAGE)?.iter().map(|row| row.id).collect();
            let Some(last) = items.last() else { return Ok(()) };
            after = Some(*last);
            self.note_for(new, &items, 0)?;
        }
    }
}
