//! Works through all the items that match a filter, a page at a time, so that claims go on in between.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Actor, Change, Item, ItemFilter, Result, Store};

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
        let filter = ItemFilter { newest_first: false, ..filter.clone() };
        let newest = self.read(|db| db.counter("items"))?;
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
                tx.change_each(&still, &change, &actor)
            });
            for outcome in changed.wait()?.into_values() {
                match outcome {
                    Ok(_) => tally.changed += 1,
                    Err(refusal) => {
                        tally.passed_over += 1;
                        tally.reason.get_or_insert_with(|| refusal.to_string());
                    }
                }
            }
        }
    }
}
