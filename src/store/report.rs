//! Records how items ended, and all that follows from it: retries, aborts, freed keys, the next in sequence, outputs.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::actions::Subject;
use super::cohort::{Cohort, Fate};
use super::enqueue::Draft;
use super::item::{ItemRow, no_such_item};
use super::lane::{DONE, ERROR, Lane, TIMEOUT};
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

/// An item that is about to finish.
pub(super) struct Finish<'r> {
    pub id: i64,
    /// As it was until now.
    pub fate: &'r Fate,
    pub failure: Option<Failure>,
    pub message: Option<&'r str>,
    pub output: Option<&'r Map<String, Value>>,
}

impl Finish<'_> {
    fn lane(&self) -> Lane {
        if self.failure.is_some() { ERROR } else { DONE }
    }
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
        let mut ids: Vec<_> = reports.iter().map(|(report, _)| report.id).collect();
        ids.sort_unstable();
        let cohorts = self.cohorts_of(&ids)?;
        // How an item stands after one report decides any further report on it.
        let mut settled = vec![None; ids.len()];
        let (mut finishes, mut answers) = (Vec::with_capacity(reports.len()), Vec::with_capacity(reports.len()));
        for (report, actor) in reports {
            let (id, failure) = (report.id, report.failure());
            let Some(fate) = Cohort::fate_of(&cohorts, id) else {
                answers.push(Reported { id, result: Verdict::NotFound, message: Some(no_such_item(id).to_string()) });
                continue;
            };
            let settled = &mut settled[ids.partition_point(|other| *other < id)];
            let (state, recorded) = settled.unwrap_or((fate.lane.state(), fate.failure));
            let result = judge_report(state, recorded, failure);
            let message = (result == Verdict::Conflict).then(|| conflict(id, state, recorded));
            answers.push(Reported { id, result, message });
            if result != Verdict::Recorded {
                continue;
            }
            let message = report.message.as_deref().filter(|message| !message.is_empty());
            let message = message.map(|message| &message[..message.floor_char_boundary(LONGEST_MESSAGE)]);
            let finish = Finish { id, fate, failure, message, output: report.output.as_ref() };
            let state = finish.lane().state();
            *settled = Some((state, failure));
            if fate.lane == TIMEOUT && actor.holder.is_none() {
                self.record_action(
                    actor,
                    "settled",
                    Subject::Items { pool: fate.pool, ids: &[id] },
                    Some(state.into()),
                )?;
            }
            finishes.push(finish);
        }
        self.finish(&cohorts, &finishes).map(|()| answers)
    }

    /// `cohorts` hold these items, and have just been read.
    pub(super) fn finish(&mut self, cohorts: &[Cohort], finishes: &[Finish]) -> Result<()> {
        let mut endings = Vec::with_capacity(finishes.len());
        for finish @ Finish { id, failure, message, output, .. } in finishes {
            endings.push((*id, (finish.lane(), *failure, *message, output.map(serde_json::to_string).transpose()?)));
        }
        self.amend_within(cohorts, endings, |fate, (lane, failure, message, output)| {
            (fate.lane, fate.failure, fate.message) = (*lane, *failure, message.map(str::to_owned));
            (fate.finished_at, fate.worker) = (Some(self.now), None);
            fate.output = output.clone().or(fate.output.take());
        })?;
        let mut by_pool: IndexMap<i64, Vec<&Finish>> = IndexMap::new();
        for run in finishes.chunk_by(|a, b| a.fate.pool == b.fate.pool) {
            by_pool.entry(run[0].fate.pool).or_default().extend(run);
        }
        for (pool, finishes) in by_pool {
            let pool = self.open_pool_with_id(pool)?;
            self.follow_up(&pool, &finishes)?;
        }
        // Only now, when every key that these items held is free.
        self.forward_outputs(finishes)
    }

    fn follow_up(&mut self, pool: &Pool, finishes: &[&Finish]) -> Result<()> {
        self.sample(pool)?;
        let (mut retries, mut finals) = (Vec::new(), Vec::new());
        for finish @ &&Finish { id, fate, failure, message, .. } in finishes {
            self.count_move(pool, Some(fate.lane), Some(finish.lane()), 1);
            self.note_open_items(fate.own_load(), -1);
            let is_retried = failure.and_then(|failure| retry_delay(pool.spec(), fate.attempt, failure)).is_some();
            if is_retried { &mut retries } else { &mut finals }.push(id);
            let took = fate.started_at.map_or(0, |start| self.now - start);
            let state = self.state(pool);
            state.totals.processing_ms += took;
            state.totals.failed += i64::from(failure.is_some() && !is_retried);
            if state.note_outcome(pool.spec(), failure) {
                let last = message.map(|message| format!("; the last was: {message}")).unwrap_or_default();
                let message = format!("the pool `{}` aborted after too many SYSTEM errors in a row{last}", pool.name());
                self.raise(Event { item: Some(id), ..Event::new(EventType::PoolAborted, message).in_pool(pool) });
                self.reconsider(pool);
            }
        }
        for lane in [DONE, ERROR] {
            let ids = finishes.iter().filter(|finish| finish.lane() == lane).map(|finish| finish.id);
            self.feed(pool, lane.state(), ids)?;
        }
        self.retry(pool, &retries)?;
        if pool.spec().unique_scope == UniqueScope::Unfinished {
            self.free_keys(pool, self.item_rows(&finals)?.iter())?;
        }
        self.resequence(pool, finishes.iter().filter_map(|finish| finish.fate.sequence_key.as_deref()))
    }

    fn retry(&mut self, pool: &Pool, ids: &[i64]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let parents = self.item_rows(ids)?;
        let context = self.context(&parents)?;
        let delay = |fate: &Fate| retry_delay(pool.spec(), fate.attempt, fate.failure?);
        let copy = |parent: &ItemRow| NewItem {
            values: context.packed(parent),
            priority: parent.fate.priority,
            not_before: delay(&parent.fate).map(|delay| self.now + delay),
            sequence_key: parent.fate.sequence_key.clone(),
            reference: parent.reference.clone(),
            // The key stays with the first attempt, and so does its digest.
            key: parent.unique_key.clone().map(|text| UniqueKey { text, digest: 0 }),
        };
        let items: Vec<_> = parents.iter().map(copy).collect();
        let drafts: Vec<_> = (self.reserve_ids("items", items.len())?..)
            .zip(items.iter().zip(&parents))
            .map(|(id, (item, parent))| Draft::child(id, item, parent, parent.fate.added_by.as_ref()))
            .collect();
        self.enqueue(pool, &drafts)
    }
}
