//! Loads, as far as their items need them.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::sql::args;
use super::{Db, Result, Tx};

/// What all the items of a load have in common.
pub(super) struct Provenance {
    pub user: Arc<str>,
    /// The file's header fields, but `eof`.
    pub header: Arc<Map<String, Value>>,
    /// The line of the last job.
    pub last_line: Option<i64>,
}

impl Db<'_> {
    pub(super) fn provenances(&self, loads: &[i64]) -> Result<HashMap<i64, Provenance>> {
        if loads.is_empty() {
            return Ok(HashMap::new());
        }
        let sql = "SELECT id, source, header, last_line FROM loads WHERE id = ANY(?1)";
        let rows = self.all::<(i64, Arc<str>, Option<Map<String, Value>>, Option<i64>)>(sql, args![loads])?;
        let keyed = |(id, user, header, last_line): (_, _, Option<_>, _)| {
            (id, Provenance { user, header: Arc::new(header.unwrap_or_default()), last_line })
        };
        Ok(rows.into_iter().map(keyed).collect())
    }

    /// The ids between which a load's own items lie, among others.
    pub(super) fn item_span(&self, load: i64) -> Result<(i64, i64)> {
        let sql = "SELECT first_item, last_item FROM loads WHERE id = ?1 AND first_item IS NOT NULL";
        Ok(self.one(sql, args![load])?.unwrap_or_default())
    }
}

impl Tx<'_> {
    /// Notes that `load` has more, or fewer, unfinished items.
    pub(super) fn note_open_items(&mut self, load: Option<i64>, change: i64) {
        if let Some(load) = load {
            *self.open_items.entry(load).or_default() += change;
        }
    }

    pub(super) fn count_open_items(&mut self) -> Result<()> {
        for (load, change) in std::mem::take(&mut self.open_items) {
            let sql = "UPDATE loads SET open_items = open_items + ?2 WHERE id = ?1 AND open_items IS NOT NULL";
            self.execute(sql, args![load, change])?;
        }
        Ok(())
    }
}
