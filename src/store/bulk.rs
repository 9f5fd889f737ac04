//! Works through all the items that match a filter, a page at a time, so that claims go on in between.

use schemars::JsonSchema;
use serde::Serialize;

use super::filter::GLANCE;
use super::item::ItemRow;
use super::{Actor, Change, Db, Item, ItemFilter, Result, Store};
use crate::manifest::ItemState;

const PAGE: usize = 2000;

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub changed: usize,
    /// Items that match, but whose state does not allow the change.
    pub passed_over: usize,
    /// Why the first of them was passed over.
    pub reason: Option<String>,
}

/// How many items a change would touch.
pub struct Reach {
    pub items: i64,
    /// Otherwise there were too many to look at, and `items` is the most that it can be.
    pub is_exact: bool,
    /// Those that it would pass over, and why.
    pub left: Tally,
    /// The latest item there is. None that is added after it was counted.
    pub newest: i64,
}

impl Tally {
    fn pass_over(&mut self, refusal: &super::Error) {
        self.passed_over += 1;
        self.reason.get_or_insert_with(|| refusal.to_string());
    }
}

impl Db<'_> {
    /// What `change` would do to these items.
    pub fn reach_among(&self, ids: &[i64], change: &Change) -> Result<Reach> {
        let mut reach = Reach { items: 0, is_exact: true, left: Tally::default(), newest: self.counter("items")? };
        reach.count(&self.item_rows(ids)?, change, &self.awaited_loads()?);
        Ok(reach)
    }

    /// What `change` would do to the items that match. As with a list, only a search in values takes long to tell.
    pub fn reach(&self, filter: &ItemFilter, change: &Change) -> Result<Reach> {
        let (pool, state) = self.pool_named(&filter.pool)?;
        let (mut reach, mut after) = (self.reach_among(&[], change)?, None);
        let budget = if filter.search.is_some() { usize::MAX } else { GLANCE };
        loop {
            let found = self.scan_within(budget, &pool, state.counts, filter, after, 2 * GLANCE)?;
            if found.cut_at.is_some() {
                let states = if filter.states.is_empty() { ItemState::ALL } else { &filter.states };
                let is_exact = filter.is_by_state_alone()
                    && states == [ItemState::Pending]
                    && !matches!(change, Change::Restart { .. });
                return Ok(Reach { items: states.iter().map(|each| state.counts.of(*each)).sum(), is_exact, ..reach });
            }
            reach.count(&found.rows, change, &self.awaited_loads()?);
            if found.rows.len() < 2 * GLANCE {
                return Ok(reach);
            }
            after = found.rows.last().map(|row| row.id);
        }
    }
}

impl Reach {
    fn count(&mut self, rows: &[ItemRow], change: &Change, awaited: &[i64]) {
        for row in rows {
            match change.check(row, awaited) {
                Ok(()) => self.items += 1,
                Err(refusal) => self.left.pass_over(&refusal),
            }
        }
    }
}

impl super::Tx<'_> {
    /// Changes those of the items whose state allows it.
    pub fn change_where_possible(&mut self, ids: &[i64], change: &Change, actor: &Actor) -> Result<Tally> {
        let mut tally = Tally::default();
        for outcome in self.change_each(ids, change, actor)?.into_values() {
            match outcome {
                Ok(_) => tally.changed += 1,
                Err(refusal) => tally.pass_over(&refusal),
            }
        }
        Ok(tally)
    }
}

impl Store {
    /// The matching items, in pages that are each read at their own moment.
    pub fn item_pages<'s>(
        &'s self,
        filter: &'s ItemFilter,
        limit: Option<usize>,
    ) -> impl Iterator<Item = Result<Vec<Item>>> + 's {
        let (mut after, mut left) = (None, limit.unwrap_or(usize::MAX));
        std::iter::from_fn(move || {
            let wanted = Some(left.min(PAGE)).filter(|wanted| *wanted > 0)?;
            let page = self.read(|db| db.items(filter, after, wanted));
            match &page {
                Ok(items) if items.len() == wanted => (after, left) = (items.last().map(|item| item.id), left - wanted),
                _ => left = 0,
            }
            Some(page)
        })
    }

    /// Changes up to `limit` of the items that match now. Those that the change itself makes are left alone.
    pub fn change_matching(
        &self,
        filter: &ItemFilter,
        limit: Option<usize>,
        change: &Change,
        actor: &Actor,
    ) -> Result<Tally> {
        self.change_matching_up_to(self.read(|db| db.counter("items"))?, filter, limit, change, actor)
    }

    /// The same, for the items up to the id `newest`.
    pub fn change_matching_up_to(
        &self,
        newest: i64,
        filter: &ItemFilter,
        limit: Option<usize>,
        change: &Change,
        actor: &Actor,
    ) -> Result<Tally> {
        let filter = ItemFilter { newest_first: false, ..filter.clone() };
        let (mut tally, mut after) = (Tally::default(), None);
        loop {
            let wanted = PAGE.min(limit.unwrap_or(usize::MAX) - tally.changed);
            let (_, rows) = self.read(|db| db.matching_rows(&filter, after, wanted))?;
            let ids: Vec<_> = rows.iter().map(|row| row.id).take_while(|id| *id <= newest).collect();
            let Some(last) = ids.last() else { return Ok(tally) };
            after = Some(*last);
            let (change, actor, filter) = (change.clone(), actor.clone(), filter.clone());
            let changed = self.write(move |tx| {
                // An item may have moved on since it was read: one that was PENDING then must not be restarted now.
                let rows = tx.item_rows(&ids)?;
                let still: Vec<_> = rows.iter().filter(|row| filter.admits(row)).map(|row| row.id).collect();
                tx.change_where_possible(&still, &change, &actor)
            });
            let Tally { changed, passed_over, reason } = changed.wait()?;
            tally.changed += changed;
            tally.passed_over += passed_over;
            tally.reason = tally.reason.or(reason);
        }
    }
}
