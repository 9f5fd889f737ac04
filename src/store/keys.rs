//! Unique keys. They have a table of their own, so that they outlive the items that retention removes.

use std::collections::HashMap;

use super::item::ItemRow;
use super::sql::{Column, ToCell, args};
use super::{Db, Pool, Result, Tx};
use crate::route::UniqueKey;

/// The latest item with a key, by its first attempt.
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
    stored: HashMap<String, KeyHolder>,
    taken: HashMap<&'k str, KeyHolder>,
}

impl<'k> KeyLedger<'k> {
    pub fn read(db: &Db, pool: &Pool, keys: impl Iterator<Item = &'k UniqueKey>) -> Result<Self> {
        let mut keys: Vec<_> = keys.map(|key| key.text.as_str()).collect();
        keys.sort_unstable();
        let mut stored = HashMap::new();
        if !keys.is_empty() {
            let sql = "SELECT key, item, digest FROM item_keys WHERE pool = ?1 AND key = ANY(?2)";
            let rows = db.all(sql, args![pool.id, keys])?;
            stored.extend(rows.into_iter().map(|(key, item, digest)| (key, KeyHolder { item, digest })));
        }
        Ok(Self { stored, taken: HashMap::with_capacity(keys.len()) })
    }

    pub fn holder(&self, key: &UniqueKey) -> Option<KeyHolder> {
        self.taken.get(key.text.as_str()).or_else(|| self.stored.get(&key.text)).copied()
    }

    pub fn take(&mut self, key: &'k UniqueKey, item: i64) {
        self.taken.insert(&key.text, KeyHolder { item, digest: key.digest });
    }

    pub fn write(self, tx: &Tx, pool: &Pool) -> Result<()> {
        let mut taken: Vec<_> = self.taken.into_iter().collect();
        // In order, neighbours share the pages that they touch.
        taken.sort_unstable_by_key(|(key, _)| *key);
        let replaced: Vec<_> = taken.iter().map(|(key, _)| *key).filter(|key| self.stored.contains_key(*key)).collect();
        if !replaced.is_empty() {
            tx.execute("DELETE FROM item_keys WHERE pool = ?1 AND key = ANY(?2)", args![pool.id, replaced])?;
        }
        let columns = [
            Column::same("pool", &pool.id),
            Column::each("key", &taken, |(key, _)| key.to_cell()),
            Column::each("item", &taken, |(_, holder)| holder.item.to_cell()),
            Column::each("digest", &taken, |(_, holder)| holder.digest.to_cell()),
        ];
        tx.insert("item_keys", taken.len(), &columns)
    }
}

impl Tx<'_> {
    /// Frees the keys that these items hold. A key that a later item has taken over stays with it.
    pub(super) fn free_keys<'r>(&self, pool: &Pool, rows: impl Iterator<Item = &'r ItemRow>) -> Result<()> {
        let (keys, items): (Vec<&str>, Vec<i64>) =
            rows.filter_map(|row| Some((row.unique_key.as_deref()?, row.first_attempt()))).unzip();
        if keys.is_empty() {
            return Ok(());
        }
        let sql = "DELETE FROM item_keys WHERE pool = ?1 AND key = ANY(?2) AND item = ANY(?3)";
        self.execute(sql, args![pool.id, keys, items]).map(drop)
    }
}
