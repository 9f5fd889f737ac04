//! Brings a pool's stored items in line with a new schema: unfinished ones are typed again, and keys are made anew.

use std::collections::BTreeMap;

use super::item::ItemRow;
use super::keys::{ANY_DIGEST, KeyLedger};
use super::lane::{CANCELED, Lane};
use super::sql::args;
use super::{Db, ItemFilter, Pool, Result, Tx};
use crate::manifest::{Datapool, ItemState, UniqueScope};
use crate::route::{self, Misfit, NewItem};
use crate::rules::Counts;
use crate::value::FieldType;
use crate::workflow;

const PAGE: usize = 5000;

fn typing(spec: &Datapool) -> Vec<(&str, FieldType, bool, bool)> {
    spec.schema.iter().map(|field| (field.name.as_str(), field.field_type, field.required, field.unique)).collect()
}

/// By name, since their order counts for neither a key nor a digest.
fn fields(spec: &Datapool, unique: bool) -> BTreeMap<&str, FieldType> {
    let fields = spec.schema.iter().filter(|field| field.unique == unique);
    fields.map(|field| (field.name.as_str(), field.field_type)).collect()
}

pub(super) fn key_fields(spec: &Datapool) -> BTreeMap<&str, FieldType> {
    fields(spec, true)
}

pub(super) fn keeps_digests(old: &Datapool, new: &Datapool) -> bool {
    fields(old, false) == fields(new, false)
}

pub(super) fn needs_refit(old: &Datapool, new: &Datapool) -> bool {
    typing(old) != typing(new) || old.unique_scope != new.unique_scope
}

pub(super) fn keeps_keys(old: &Datapool, new: &Datapool) -> bool {
    key_fields(old) == key_fields(new) && new.unique_scope == UniqueScope::Forever
}

pub(super) fn holds_key(spec: &Datapool, row: &ItemRow) -> bool {
    match spec.unique_scope {
        UniqueScope::Forever => row.fate.may_have_worked() || (row.child().is_none() && row.fate.lane != CANCELED),
        UniqueScope::Unfinished => !row.fate.lane.is_finished(),
    }
}

type Refitted = Vec<(ItemRow, Result<NewItem, Misfit>)>;

impl Db<'_> {
    /// Gives `visit` the items that `new` matters to, in pages, each with what it would be under `new`.
    pub(super) fn refitted(
        &self,
        pool: &Pool,
        new: &workflow::Pool,
        mut visit: impl FnMut(Refitted) -> Result<()>,
    ) -> Result<()> {
        // A finished item need only yield its key: it does not have to meet a requirement that came after it.
        let mut lenient = new.spec.clone();
        lenient.schema.iter_mut().for_each(|field| field.required = false);
        let mut key_only = lenient.clone();
        key_only.schema.retain(|field| field.unique);
        let (lenient, key_only) = (workflow::Pool::unmanaged(lenient), workflow::Pool::unmanaged(key_only));

        let unfinished = vec![ItemState::Pending, ItemState::Processing, ItemState::Timeout];
        let states = if key_fields(&new.spec).is_empty() { unfinished } else { Vec::new() };
        let filter = ItemFilter { states, ..ItemFilter::default() };
        // The stored counts lag behind this transaction's sweep, so no lane is taken to be empty.
        let (mut counts, mut after) = (Counts::default(), None);
        Lane::all().for_each(|lane| *lane.count_in(&mut counts) = 1);
        loop {
            let rows = self.scan(pool, counts, &filter, after, PAGE)?;
            let Some(last) = rows.last() else { return Ok(()) };
            after = Some(last.id);
            let context = self.context(&rows)?;
            let refit = |row: ItemRow| {
                let (values, written) = (context.values(&row)?, context.written(&row)?);
                let admit = |pool| route::readmit(pool, &values, &written);
                let item = if row.fate.lane.is_finished() {
                    admit(&lenient).or_else(|_| {
                        let mut item = admit(&key_only)?;
                        item.key.iter_mut().for_each(|key| key.digest = ANY_DIGEST);
                        Ok(item)
                    })
                } else {
                    admit(new)
                };
                Ok((row, item))
            };
            visit(rows.into_iter().map(refit).collect::<Result<_>>()?)?;
        }
    }
}

impl Tx<'_> {
    /// The survey has shown that this can be done.
    pub(super) fn refit_items(&self, old: &Pool, new: &Pool) -> Result<()> {
        if !needs_refit(old.spec(), new.spec()) {
            return Ok(());
        }
        if !keeps_keys(old.spec(), new.spec()) {
            self.execute("DELETE FROM item_keys WHERE pool = ?1", args![new.id])?;
        } else if !keeps_digests(old.spec(), new.spec()) {
            // The keys of items that retention removed still hold, but their other values cannot be summed up again.
            self.execute("UPDATE item_keys SET digest = ?2 WHERE pool = ?1", args![new.id, ANY_DIGEST])?;
        }
        self.refitted(new, &new.definition, |page| {
            let fitting = || page.iter().filter_map(|(row, item)| Some((row, item.as_ref().ok()?)));
            let mut ledger = KeyLedger::read(self, new, fitting().flat_map(|(_, item)| &item.key))?;
            for (row, item) in fitting() {
                let key = item.key.as_ref().map(|key| &key.text);
                if !row.fate.lane.is_finished() {
                    self.replace_values(row.id, item)?;
                } else if key != row.unique_key.as_ref() {
                    self.execute("UPDATE items SET unique_key = ?2 WHERE id = ?1", args![row.id, key])?;
                }
                if let Some(key) = item.key.as_ref().filter(|_| holds_key(new.spec(), row)) {
                    ledger.take(key, row.first_attempt());
                }
            }
            ledger.write(self, new)
        })
    }
}
