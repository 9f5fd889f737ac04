//! Unique keys. They have a table of their own, so that they outlive the items that retention removes.
//!
//! Under `onChange: ADD` several items may hold one key. The latest speaks for it, and if that is withdrawn, the one before.

use std::collections::HashMap;

use super::item::ItemRow;
use super::sql::{Column, ToCell, args};
use super::{Db, Pool, Result, Tx};
use crate::manifest::UniqueScope;
use crate::route::UniqueKey;

/// An item with a key, by its first attempt.
#[derive(Clone, Copy)]
pub(super) struct KeyHolder {
    pub item: i64,
    pub digest: i64,
}

/// Stands for values that are no longer known. Whatever comes with such a key is a duplicate, never a change.
/// It is not 0, which is the digest of values that are all empty.
pub(super) const ANY_DIGEST: i64 = i64::MIN;

impl KeyHolder {
    pub fn differs_from(self, key: &UniqueKey) -> bool {
        self.digest != key.digest && self.digest != ANY_DIGEST
    }
}

/// The keys of one pool that a change is about: read in one statement, and written in one.
pub(super) struct KeyLedger<'k> {
    stored: HashMap<String, Vec<KeyHolder>>,
    /// In the order in which they were taken.
    taken: Vec<(&'k str, KeyHolder)>,
    last_taken: HashMap<&'k str, KeyHolder>,
}

impl<'k> KeyLedger<'k> {
    pub fn read(db: &Db, pool: &Pool, keys: impl Iterator<Item = &'k UniqueKey>) -> Result<Self> {
        let mut keys: Vec<_> = keys.map(|key| key.text.as_str()).collect();
        keys.sort_unstable();
        let mut stored: HashMap<_, Vec<_>> = HashMap::new();
        if !keys.is_empty() {
            let sql = "SELECT key, item, digest FROM item_keys WHERE pool = ?1 AND key = ANY(?2)";
            for (key, item, digest) in db.all(sql, args![pool.id, keys])? {
                stored.entry(key).or_default().push(KeyHolder { item, digest });
            }
        }
        Ok(Self { stored, taken: Vec::with_capacity(keys.len()), last_taken: HashMap::with_capacity(keys.len()) })
    }

    pub fn holder(&self, key: &UniqueKey) -> Option<KeyHolder> {
        let latest_stored = || self.stored.get(&key.text)?.iter().max_by_key(|holder| holder.item);
        self.last_taken.get(key.text.as_str()).or_else(latest_stored).copied()
    }

    pub fn take(&mut self, key: &'k UniqueKey, item: i64) {
        let holder = KeyHolder { item, digest: key.digest };
        self.last_taken.insert(&key.text, holder);
        self.taken.push((&key.text, holder));
    }

    pub fn write(mut self, tx: &Tx, pool: &Pool) -> Result<()> {
        // In order, neighbours share the pages that they touch. Of two attempts at one item, the later stays.
        self.taken.sort_by_key(|(key, holder)| (*key, holder.item));
        let distinct = self.taken.chunk_by(|a, b| (a.0, a.1.item) == (b.0, b.1.item)).filter_map(<[_]>::last);
        let mut new = Vec::with_capacity(self.taken.len());
        for &(key, holder) in distinct {
            match self.stored.get(key).and_then(|all| all.iter().find(|known| known.item == holder.item)) {
                None => new.push((key, holder)),
                Some(known) if known.digest == holder.digest => {}
                Some(_) => {
                    let sql = "UPDATE item_keys SET digest = ?4 WHERE pool = ?1 AND key = ?2 AND item = ?3";
                    tx.execute(sql, args![pool.id, key, holder.item, holder.digest])?;
                }
            }
        }
        let columns = [
            Column::same("pool", &pool.id),
            Column::each("key", &new, |(key, _)| key.to_cell()),
            Column::each("item", &new, |(_, holder)| holder.item.to_cell()),
            Column::each("digest", &new, |(_, holder)| holder.digest.to_cell()),
        ];
        tx.insert("item_keys", new.len(), &columns)
    }
}

impl Tx<'_> {
    /// Ends these items' hold on their keys. Work that was done, or may have been, keeps a key that lasts for ever,
    /// or the same record would be taken, and paid, again.
    pub(super) fn free_keys<'r>(&self, pool: &Pool, rows: impl Iterator<Item = &'r ItemRow>) -> Result<()> {
        let rows =
            rows.filter(|row| pool.spec().unique_scope == UniqueScope::Unfinished || !row.fate.may_have_worked());
        let (keys, items): (Vec<&str>, Vec<i64>) =
            rows.filter_map(|row| Some((row.unique_key.as_deref()?, row.first_attempt()))).unzip();
        if keys.is_empty() {
            return Ok(());
        }
        let sql = "DELETE FROM item_keys WHERE pool = ?1 AND key = ANY(?2) AND item + 0 = ANY(?3)";
        self.execute(sql, args![pool.id, keys, items]).map(drop)
    }
}
