//! Brings a pool's stored items in line with a new schema: pending ones are typed again, and keys are made anew.

use std::collections::HashMap;

use super::item::ItemRow;
use super::keys::{ANY_DIGEST, KeyLedger};
use super::lane::CANCELED;
use super::sql::args;
use super::{Db, ItemFilter, Pool, Result, Tx};
use crate::manifest::{Datapool, ItemState, OnChange, UniqueScope};
use crate::route::{self, Misfit, NewItem};
use crate::value::FieldType;
use crate::workflow;

const PAGE: usize = 5000;

/// What a new definition would mean for the stored items.
#[derive(Default)]
pub(super) struct Survey {
    /// Pending items that it refuses.
    pub misfits: i64,
    pub first_misfit: Option<(i64, String)>,
    /// Items whose new key an earlier one has too, where either is unfinished.
    pub repeats: i64,
    pub first_repeat: Option<(i64, String)>,
    /// Keys that are held now, for which no stored item gives a new one.
    pub keys_lost: i64,
}

fn typing(spec: &Datapool) -> Vec<(&str, FieldType, bool, bool)> {
    spec.schema.iter().map(|field| (field.name.as_str(), field.field_type, field.required, field.unique)).collect()
}

fn key_fields(spec: &Datapool) -> Vec<(&str, FieldType)> {
    spec.schema.iter().filter(|field| field.unique).map(|field| (field.name.as_str(), field.field_type)).collect()
}

fn needs_refit(old: &Datapool, new: &Datapool) -> bool {
    typing(old) != typing(new) || old.unique_scope != new.unique_scope
}

fn keeps_keys(old: &Datapool, new: &Datapool) -> bool {
    key_fields(old) == key_fields(new) && new.unique_scope == UniqueScope::Forever
}

fn holds_key(spec: &Datapool, row: &ItemRow) -> bool {
    match spec.unique_scope {
        UniqueScope::Forever => row.fate.may_have_worked() || (row.child().is_none() && row.fate.lane != CANCELED),
        UniqueScope::Unfinished => !row.fate.lane.is_finished(),
    }
}

type Refitted = Vec<(ItemRow, Result<NewItem, Misfit>)>;

impl Db<'_> {
    /// Gives `visit` the items that `new` matters to, in pages, each with what it would be under `new`.
    fn refitted(&self, pool: &Pool, new: &workflow::Pool, mut visit: impl FnMut(Refitted) -> Result<()>) -> Result<()> {
        // A finished item need only yield its key: it does not have to meet a requirement that came after it.
        let mut lenient = new.spec.clone();
        lenient.schema.iter_mut().for_each(|field| field.required = false);
        let mut key_only = lenient.clone();
        key_only.schema.retain(|field| field.unique);
        let (lenient, key_only) = (workflow::Pool::unmanaged(lenient), workflow::Pool::unmanaged(key_only));

        let states = if key_fields(&new.spec).is_empty() { vec![ItemState::Pending] } else { Vec::new() };
        let filter = ItemFilter { states, ..ItemFilter::default() };
        let (counts, mut after) = (self.pool_counts(pool)?, None);
        loop {
            let rows = self.scan(pool, counts, &filter, after, PAGE)?;
            let Some(last) = rows.last() else { return Ok(()) };
            after = Some(last.id);
            let context = self.context(&rows)?;
            let refit = |row: ItemRow| {
                let values = context.values(&row)?;
                let item = if row.fate.lane.state() == ItemState::Pending {
                    route::admit(new, &values)
                } else {
                    route::admit(&lenient, &values).or_else(|_| {
                        let mut item = route::admit(&key_only, &values)?;
                        item.key.iter_mut().for_each(|key| key.digest = ANY_DIGEST);
                        Ok(item)
                    })
                };
                Ok((row, item))
            };
            visit(rows.into_iter().map(refit).collect::<Result<_>>()?)?;
        }
    }

    fn pool_counts(&self, pool: &Pool) -> Result<crate::rules::Counts> {
        let sql = "SELECT state FROM pool_states WHERE pool = ?1";
        Ok(self.one::<crate::rules::PoolState>(sql, args![pool.id])?.unwrap_or_default().counts)
    }

    pub(super) fn survey(&self, pool: &Pool, new: &workflow::Pool) -> Result<Survey> {
        let mut survey = Survey::default();
        if !needs_refit(pool.spec(), &new.spec) {
            return Ok(survey);
        }
        let rekeys = key_fields(pool.spec()) != key_fields(&new.spec) && !key_fields(&new.spec).is_empty();
        // By a hash of each key: its chain, its digest, and whether that chain is finished.
        let mut seen: HashMap<u128, (i64, i64, bool)> = HashMap::new();
        let mut carried_over = std::collections::HashSet::new();
        let hash = |key: &str| xxhash_rust::xxh3::xxh3_128(key.as_bytes());
        self.refitted(pool, new, |page| {
            for (row, item) in page {
                match item.map(|item| item.key) {
                    Err(misfit) if row.fate.lane.state() == ItemState::Pending => {
                        survey.misfits += 1;
                        survey.first_misfit.get_or_insert_with(|| (row.id, misfit.to_string()));
                    }
                    Ok(Some(key)) if rekeys && holds_key(&new.spec, &row) => {
                        carried_over.extend(row.unique_key.as_deref().map(hash));
                        let this = (row.first_attempt(), key.digest, row.fate.lane.is_finished());
                        if let Some((chain, digest, finished)) = seen.insert(hash(&key.text), this)
                            && chain != this.0
                            && !(finished && this.2)
                            && (digest == this.1 || new.spec.on_change != OnChange::Add)
                        {
                            survey.repeats += 1;
                            survey.first_repeat.get_or_insert((row.id, key.text));
                        }
                    }
                    _ => {}
                }
            }
            Ok(())
        })?;
        if survey.misfits == 0
            && pool.spec().unique_scope == UniqueScope::Forever
            && !keeps_keys(pool.spec(), &new.spec)
        {
            // Keys that a stored item has can be made again, should the schema go back.
            let (of_removed_items, carried) = match new.spec.unique_scope {
                UniqueScope::Forever if rekeys => ("", carried_over.len() as i64),
                _ => ("AND NOT EXISTS (SELECT 1 FROM items WHERE id = item)", 0),
            };
            let sql = format!("SELECT count(DISTINCT key) FROM item_keys WHERE pool = ?1 {of_removed_items}");
            survey.keys_lost = self.number(&sql, args![pool.id])?.unwrap_or(0) - carried;
        }
        Ok(survey)
    }
}

impl Tx<'_> {
    /// The survey has shown that this can be done.
    pub(super) fn refit_items(&self, old: &Pool, new: &Pool) -> Result<()> {
        if !needs_refit(old.spec(), new.spec()) {
            return Ok(());
        }
        if keeps_keys(old.spec(), new.spec()) {
            // The keys of items that retention removed still hold, but their other values cannot be summed up again.
            self.execute("UPDATE item_keys SET digest = ?2 WHERE pool = ?1", args![new.id, ANY_DIGEST])?;
        } else {
            self.execute("DELETE FROM item_keys WHERE pool = ?1", args![new.id])?;
        }
        self.refitted(new, &new.definition, |page| {
            let fitting = || page.iter().filter_map(|(row, item)| Some((row, item.as_ref().ok()?)));
            let mut ledger = KeyLedger::read(self, new, fitting().flat_map(|(_, item)| &item.key))?;
            for (row, item) in fitting() {
                let key = item.key.as_ref().map(|key| &key.text);
                if row.fate.lane.state() == ItemState::Pending {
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
