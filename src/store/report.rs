//! Records how items ended, and all that follows from it: retries, aborts, freed keys, the next in sequence, outputs.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::actions::Subject;
use super::enqueue::Draft;
use super::item::{ItemRow, no_such_item};
use super::lane::{DONE, ERROR, TIMEOUT};
use super::sql::{IdSet, args};
use super::{Actor, Error, Event, Pool, Result, Tx};
use crate::manifest::{EventType, ItemState, UniqueScope};
use crate::route::{NewItem, UniqueKey};
use crate::rules::{ErrorType, Failure, Verdict, judge_report, retry_delay};

const LONGEST_MESSAGE: usize = 8192;

/// How the work on an item ended.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Report {
    pub id: i64,
    pub state: Outcome,
    /// For an ERROR. SYSTEM if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_type: Option<ErrorType>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Kept with the item. On DONE it is laid over the item's values, which then go through the automation's outputs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Map<String, Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Outcome {
    Done,
    Error,
}

impl Report {
    pub fn done(id: i64) -> Self {
        Self { id, state: Outcome::Done, error_type: None, message: None, output: None }
    }

    pub fn error(id: i64, error_type: ErrorType, message: Option<String>) -> Self {
        Self { id, state: Outcome::Error, error_type: Some(error_type), message, output: None }
    }

    fn failure(&self) -> Option<Failure> {
        (self.state == Outcome::Error).then(|| self.error_type.unwrap_or_default().into())
    }
}

/// What became of a report.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reported {
    pub id: i64,
    pub result: Verdict,
    /// Why nothing changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Reported {
    /// An error, unless the item stands as it was reported.
    pub fn into_result(self) -> Result<Verdict> {
        match self.result {
            Verdict::Recorded | Verdict::Repeated => Ok(self.result),
            Verdict::Conflict => Err(Error::Conflict(self.message.unwrap_or_default())),
            Verdict::NotFound => Err(no_such_item(self.id)),
        }
    }
}

/// An item that is about to finish. Its row is still as it was.
pub(super) struct Finish<'r> {
    pub row: &'r ItemRow,
    pub failure: Option<Failure>,
    pub message: Option<&'r str>,
    pub output: Option<&'r Map<String, Value>>,
}

fn conflict(id: i64, state: ItemState, failure: Option<Failure>) -> String {
    match (state, failure) {
        (ItemState::Pending, _) => format!("item {id} is PENDING; claim it before you report it"),
        (_, Some(Failure::Unknown)) => {
            format!("item {id} was given up as an ERROR of unknown outcome; nothing changed")
        }
        (_, Some(failure)) => format!("item {id} is a {} ERROR already; nothing changed", failure.error_type()),
        (state, None) => format!("item {id} is {state} already; nothing changed"),
    }
}

impl Tx<'_> {
    pub(super) fn report(&mut self, reports: &[(&Report, &Actor)]) -> Result<Vec<Reported>> {
        if reports.is_empty() {
            return Ok(Vec::new());
        }
        let ids: Vec<_> = reports.iter().map(|(report, _)| report.id).collect();
        // How an item stands after one report decides any further report on it.
        let rows = self.item_rows(&ids)?;
        let mut standings: Vec<_> = rows.iter().map(|row| (row.lane.state(), row.failure)).collect();
        let mut by_pool: IndexMap<i64, Vec<Finish>> = IndexMap::new();
        let mut answers = Vec::with_capacity(reports.len());
        for (report, actor) in reports {
            let (id, failure) = (report.id, report.failure());
            let Ok(position) = rows.binary_search_by_key(&id, |row| row.id) else {
                answers.push(Reported { id, result: Verdict::NotFound, message: Some(no_such_item(id).to_string()) });
                continue;
            };
            let (row, (state, recorded)) = (&rows[position], &mut standings[position]);
            let result = judge_report(*state, *recorded, failure);
            let message = (result == Verdict::Conflict).then(|| conflict(id, *state, *recorded));
            answers.push(Reported { id, result, message });
            if result != Verdict::Recorded {
                continue;
            }
            (*state, *recorded) = (if failure.is_some() { ItemState::Error } else { ItemState::Done }, failure);
            if row.lane == TIMEOUT && actor.holder.is_none() {
                self.record_action(
                    actor,
                    "settled",
                    Subject::Items { pool: row.pool, ids: &[id] },
                    Some((*state).into()),
                )?;
            }
            let message = report.message.as_deref().filter(|message| !message.is_empty());
            let message = message.map(|message| &message[..message.floor_char_boundary(LONGEST_MESSAGE)]);
            by_pool.entry(row.pool).or_default().push(Finish { row, failure, message, output: report.output.as_ref() });
        }
        for (pool, finishes) in by_pool {
            let pool = self.open_pool_with_id(pool)?;
            self.finish(&pool, &finishes)?;
        }
        Ok(answers)
    }

    pub(super) fn finish(&mut self, pool: &Pool, finishes: &[Finish]) -> Result<()> {
        self.sample(pool)?;
        let mut alike: IndexMap<_, Vec<i64>> = IndexMap::new();
        let (mut retries, mut finals) = (Vec::new(), Vec::new());
        for Finish { row, failure, message, output } in finishes {
            let lane = if failure.is_some() { ERROR } else { DONE };
            let output = output.map(serde_json::to_string).transpose()?;
            // Neighbours mostly end alike, which spares hashing.
            match ((lane, *failure, *message, output), alike.last_mut()) {
                (ending, Some((last, ids))) if ending == *last => ids.push(row.id),
                (ending, _) => alike.entry(ending).or_default().push(row.id),
            }
            self.count_move(pool, Some(row.lane), Some(lane), 1);
            self.note_open_items(row.own_load(), -1);
            let delay = failure.and_then(|failure| retry_delay(pool.spec(), row.attempt, failure));
            match delay {
                Some(delay) => {
                    retries.push((ItemRow { lane, failure: *failure, ..ItemRow::clone(row) }, self.now + delay));
                }
                None => finals.push(*row),
            }
            let took = row.started_at.map_or(0, |start| self.now - start);
            let state = self.state(pool);
            state.totals.processing_ms += took;
            state.totals.failed += i64::from(failure.is_some() && delay.is_none());
            if state.note_outcome(pool.spec(), *failure) {
                let last = message.map(|message| format!("; the last was: {message}")).unwrap_or_default();
                let message = format!("the pool `{}` aborted after too many SYSTEM errors in a row{last}", pool.name());
                self.raise(Event { item: Some(row.id), ..Event::new(EventType::PoolAborted, message).in_pool(pool) });
                self.reconsider(pool);
            }
        }
        for ((lane, failure, message, output), ids) in alike {
            let set = IdSet::of(&ids);
            let sql = format!(
                "UPDATE items SET lane = ?3, finished_at = ?4, failure = ?5, message = ?6,
                                  output = coalesce(?7, output), worker = NULL WHERE {set}"
            );
            self.execute(&sql, &set.and(args![lane, self.now, failure, message, output]))?;
            self.feed(pool, lane.state(), ids.iter().copied())?;
        }
        self.retry(pool, retries)?;
        if pool.spec().unique_scope == UniqueScope::Unfinished {
            self.free_keys(pool, finals.into_iter())?;
        }
        self.resequence(pool, finishes.iter().filter_map(|finish| finish.row.sequence_key.as_deref()))?;
        self.forward_outputs(pool, finishes)
    }

    fn retry(&mut self, pool: &Pool, retries: Vec<(ItemRow, i64)>) -> Result<()> {
        if retries.is_empty() {
            return Ok(());
        }
        let (parents, dues): (Vec<_>, Vec<_>) = retries.into_iter().unzip();
        let context = self.context(&parents)?;
        let copy = |(parent, due): (&ItemRow, i64)| NewItem {
            values: context.packed(parent),
            priority: parent.priority,
            not_before: Some(due),
            sequence_key: parent.sequence_key.clone(),
            reference: parent.reference.clone(),
            // The key stays with the first attempt, and so does its digest.
            key: parent.unique_key.clone().map(|text| UniqueKey { text, digest: 0 }),
        };
        let items: Vec<_> = parents.iter().zip(dues).map(copy).collect();
        let drafts: Vec<_> = (self.reserve_ids("items", items.len())?..)
            .zip(items.iter().zip(&parents))
            .map(|(id, (item, parent))| Draft::child(id, item, parent, parent.added_by.as_deref()))
            .collect();
        self.enqueue(pool, &drafts)
    }
}
