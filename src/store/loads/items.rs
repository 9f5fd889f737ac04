//! A load and its items: what they share, how many are still open, and how they have ended.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Load, Reject};
use crate::manifest::{EventType, ItemState};
use crate::store::lane::{ERROR, Lane, TIMEOUT};
use crate::store::sql::args;
use crate::store::{Db, Result, Tx};

/// The most errors and rejects that a load's detail names.
const NAMED: usize = 20;

/// The latest attempts at the jobs of the load `?1`, whose own items lie between `?2` and `?3`.
pub(super) const LATEST: &str = "(
    SELECT last, size, lane, failure, message FROM cohorts
    WHERE last BETWEEN ?2 AND ?3 AND load + 0 = ?1 AND coalesce(to_parent, to_origin, to_child) IS NULL
    UNION ALL
    SELECT last, size, lane, failure, message FROM cohorts
    WHERE load = ?1 AND (to_parent IS NOT NULL OR to_origin IS NOT NULL) AND to_origin IS NULL AND to_child IS NULL
) AS latest";

/// What all the items of a load have in common.
pub(in crate::store) struct Provenance {
    pub user: Arc<str>,
    /// The file's header fields, but `eof`.
    pub header: Arc<Map<String, Value>>,
    /// The line of the last job.
    pub last_line: Option<i64>,
}

/// A load, with what has become of its rows.
#[derive(Debug, Serialize, JsonSchema)]
pub struct LoadDetail {
    #[serde(flatten)]
    pub load: Load,
    /// Such as "1,204 rows: 1,180 done, 13 failed, 7 rejected, 4 duplicates".
    pub summary: String,
    /// Its items, by the state of their latest attempts.
    pub counts: IndexMap<ItemState, i64>,
    /// The most frequent messages of its failed items and rejected rows.
    pub errors: Vec<ErrorGroup>,
    /// Its first rejected rows.
    pub rejects: Vec<Reject>,
    /// The end of what its datasource's script wrote to stderr.
    pub log: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ErrorGroup {
    /// REJECTED, ERROR or TIMEOUT.
    pub state: String,
    pub message: Option<String>,
    pub count: i64,
    pub first_line: Option<i64>,
}

/// With commas between the thousands.
fn figure(count: i64) -> String {
    indicatif::HumanCount(count as u64).to_string()
}

fn counted(count: i64, noun: &str) -> String {
    format!("{} {noun}{}", figure(count), if count == 1 { "" } else { "s" })
}

fn listed(total: String, parts: impl IntoIterator<Item = (i64, String)>) -> String {
    let parts: Vec<_> = parts.into_iter().filter(|(count, _)| *count > 0).map(|(_, part)| part).collect();
    if parts.is_empty() { total } else { format!("{total}: {}", parts.join(", ")) }
}

fn part(count: i64, word: &str) -> (i64, String) {
    (count, format!("{} {word}", figure(count)))
}

impl Load {
    /// Such as "12 rows: 9 added, 2 rejected, 1 duplicate".
    pub fn receipt(&self) -> String {
        self.account_for([part(self.added, "added")])
    }

    fn account_for(&self, added: impl IntoIterator<Item = (i64, String)>) -> String {
        let duplicates = (self.duplicates, counted(self.duplicates, "duplicate"));
        let rest = [part(self.rejected, "rejected"), duplicates, part(self.filtered, "filtered")];
        listed(counted(self.records, "row"), added.into_iter().chain(rest))
    }

    fn summary(&self, counts: &IndexMap<ItemState, i64>) -> String {
        let words = [
            (ItemState::Done, "done"),
            (ItemState::Error, "failed"),
            (ItemState::Timeout, "timed out"),
            (ItemState::Processing, "processing"),
            (ItemState::Pending, "pending"),
            (ItemState::Canceled, "canceled"),
        ];
        let removed = part(self.items - counts.values().sum::<i64>(), "removed");
        let outcomes = words.into_iter().map(|(state, word)| part(counts[&state], word)).chain([removed]);
        match self.items {
            0 => self.receipt(),
            items if items == self.added => self.account_for(outcomes),
            items => format!("{}; {}", self.receipt(), listed(counted(items, "item"), outcomes)),
        }
    }
}

impl Db<'_> {
    pub(in crate::store) fn provenances(&self, loads: &[i64]) -> Result<HashMap<i64, Provenance>> {
        if loads.is_empty() {
            return Ok(HashMap::new());
        }
        let sql = "SELECT id, coalesce(CASE WHEN kind = 'IMPORT' THEN created_by END, source), header, last_line
                   FROM loads WHERE id = ANY(?1)";
        let rows = self.all::<(i64, Arc<str>, Option<Map<String, Value>>, Option<i64>)>(sql, args![loads])?;
        let keyed = |(id, user, header, last_line): (_, _, Option<_>, _)| {
            (id, Provenance { user, header: Arc::new(header.unwrap_or_default()), last_line })
        };
        Ok(rows.into_iter().map(keyed).collect())
    }

    /// The ids between which a load's own items lie, among others.
    pub(in crate::store) fn item_span(&self, load: i64) -> Result<(i64, i64)> {
        let sql = "SELECT first_item, last_item FROM loads WHERE id = ?1 AND first_item IS NOT NULL";
        Ok(self.one(sql, args![load])?.unwrap_or_default())
    }

    /// It reads each of the load's cohorts.
    pub fn load_detail(&self, id: i64) -> Result<LoadDetail> {
        let (load, counts, (first, last)) = (self.load(id)?, self.count_latest(id)?, self.item_span(id)?);
        let most = format!("ORDER BY 3 DESC, 4 LIMIT {NAMED}");
        let sql = format!(
            "SELECT 'REJECTED', message, CAST(sum(records) AS BIGINT), min(line) FROM load_rejects WHERE load = ?1
             GROUP BY message {most}"
        );
        let mut groups: Vec<(_, _, _, _)> = self.all(&sql, args![id])?;
        if counts[&ItemState::Error] + counts[&ItemState::Timeout] > 0 {
            let sql = format!(
                "SELECT CASE lane WHEN {ERROR} THEN 'ERROR' ELSE 'TIMEOUT' END, message, CAST(sum(size) AS BIGINT),
                        min((SELECT line FROM items WHERE id = last - size + 1))
                 FROM {LATEST} WHERE lane IN ({ERROR}, {TIMEOUT}) GROUP BY lane, message {most}"
            );
            groups.append(&mut self.all(&sql, args![id, first, last])?);
        }
        let group = |(state, message, count, first_line)| ErrorGroup { state, message, count, first_line };
        let mut errors: Vec<_> = groups.into_iter().map(group).collect();
        errors.sort_by_key(|group| (-group.count, group.first_line));
        errors.truncate(NAMED);
        Ok(LoadDetail {
            summary: load.summary(&counts),
            load,
            counts,
            errors,
            rejects: self.load_rejects(id, 0, NAMED)?,
            log: self.load_log(id)?,
        })
    }

    fn count_latest(&self, load: i64) -> Result<IndexMap<ItemState, i64>> {
        let (first, last) = self.item_span(load)?;
        let mut counts: IndexMap<_, _> = ItemState::ALL.iter().map(|state| (*state, 0)).collect();
        let sql = format!("SELECT lane, CAST(sum(size) AS BIGINT) FROM {LATEST} GROUP BY lane");
        for (lane, count) in self.all::<(Lane, i64)>(&sql, args![load, first, last])? {
            counts[&lane.state()] += count;
        }
        Ok(counts)
    }
}

impl Tx<'_> {
    /// Notes that `load` has more, or fewer, unfinished items.
    pub(in crate::store) fn note_open_items(&mut self, load: Option<i64>, change: i64) {
        if let Some(load) = load {
            *self.open_items.entry(load).or_default() += change;
        }
    }

    pub(in crate::store) fn count_open_items(&mut self) -> Result<()> {
        for (load, change) in std::mem::take(&mut self.open_items) {
            let sql = "UPDATE loads SET open_items = open_items + ?2 WHERE id = ?1 AND open_items IS NOT NULL
                       RETURNING CASE WHEN state = 'LOADED' THEN open_items END";
            if self.number(sql, args![load, change])? == Some(0) {
                self.finish_load(load)?;
            }
        }
        Ok(())
    }

    /// Every item is final. That may happen again after a restart.
    fn finish_load(&mut self, id: i64) -> Result<()> {
        if self.execute(
            "UPDATE loads SET is_due = 1, turn = turn + 1 WHERE id = ?1 AND step = 'AWAIT' AND runner IS NULL",
            args![id],
        )? > 0
        {
            self.wake();
        }
        self.announce_load(id)
    }

    /// Raises LOAD_FINISHED once, and not while the file waits for jobs that may run again.
    pub(super) fn announce_load(&mut self, id: i64) -> Result<()> {
        let is_wanted =
            self.workflow()?.settings().events.as_ref().is_some_and(|events| events.wants(EventType::LoadFinished));
        let sql =
            "UPDATE loads SET is_announced = 1 WHERE id = ?1 AND is_announced = 0 AND coalesce(step, '') <> 'AWAIT'";
        if self.execute(sql, args![id])? > 0 && is_wanted {
            let (load, counts) = (self.load(id)?, self.count_latest(id)?);
            let message = format!("{} is finished; {}", load.title(), load.summary(&counts));
            let mut event = load.event(EventType::LoadFinished, message);
            let ends = [("done", ItemState::Done), ("failed", ItemState::Error), ("canceled", ItemState::Canceled)];
            event.details.extend(ends.map(|(name, state)| (name.to_owned(), counts[&state].into())));
            self.raise(event);
        }
        Ok(())
    }
}
