//! How a load begins, changes hands, ends and is tried again.

use serde_json::{Value, json};

use super::{Load, LoadKind, LoadState, Step, Ticket};
use crate::clock::Millis;
use crate::format::{FileFault, FileHeader};
use crate::manifest::{AcknowledgeMode, EventType, OnFileError};
use crate::store::sql::args;
use crate::store::{Db, Error, Event, Result, Runner, Tx};

/// An import that shows no sign of life for this long is given up.
const IMPORT_LEASE: Millis = 30_000;

#[derive(Clone, Debug)]
pub struct NewLoad {
    pub kind: LoadKind,
    pub source: String,
    pub user: Option<String>,
    pub header: Option<FileHeader>,
    pub digest: Option<String>,
    pub notes: Option<Value>,
}

/// Who is to work on a load.
#[derive(Clone, Copy)]
pub enum Driver<'a> {
    Runner(&'a Runner),
    /// The caller, who keeps it alive through [`Tx::renew_import`].
    Caller,
    /// Whichever runner takes it.
    Queue,
}

#[derive(Clone, Debug)]
pub enum Conclusion {
    Loaded,
    Failed(Value),
    Skipped(String),
}

impl Conclusion {
    /// A fault that is not the reader's: its `msgCode`, `msg` and `errorMessage`.
    pub fn failed(code: &str, summary: &str, message: &str) -> Self {
        Self::Failed(
            json!({"type": "FileParserException", "msg": summary, "msgCode": code, "errorMessage": message, "line": null}),
        )
    }
}

impl From<FileFault> for Conclusion {
    fn from(fault: FileFault) -> Self {
        Self::Failed(fault.to_json())
    }
}

impl Db<'_> {
    pub(in crate::store) fn abandoned_imports(&self) -> Result<Vec<i64>> {
        let sql = "SELECT id FROM loads WHERE kind = 'IMPORT' AND step IS NOT NULL AND lease_until < ?1";
        self.all(sql, args![self.now])
    }
}

impl Tx<'_> {
    /// Begins a load under the applied revision.
    pub fn begin_load(&mut self, new: &NewLoad, driver: Driver) -> Result<Load> {
        let id = self.next_id("loads")?;
        self.execute(
            "INSERT INTO loads (id, kind, source, revision, state, step, created_at, created_by, started_at, open_items)
             VALUES (?1, ?2, ?3, ?4, 'LOADING', 'FETCH', ?5, ?6, ?5, ?7)",
            args![id, new.kind, new.source, self.revision, self.now, new.user, self.watch(new.kind, &new.source)?],
        )?;
        let ticket = self.assign_load(id, driver)?;
        self.describe_load(ticket, new.header.as_ref(), new.digest.as_deref())?;
        self.note_load(ticket, Step::Fetch, None, new.notes.as_ref())
    }

    /// The first value of `open_items`. Counting costs each report a statement, so it is done only if someone waits.
    fn watch(&self, kind: LoadKind, source: &str) -> Result<Option<i64>> {
        let workflow = self.workflow()?;
        let parser = workflow.parser(source).filter(|_| kind == LoadKind::Parser);
        let is_watched = parser.is_some_and(|parser| parser.spec.acknowledge_mode == AcknowledgeMode::Client)
            || workflow.settings().events.as_ref().is_some_and(|events| events.wants(EventType::LoadFinished));
        Ok(is_watched.then_some(0))
    }

    /// Gives the load to `driver`, and voids every earlier ticket.
    pub(super) fn assign_load(&mut self, load: i64, driver: Driver) -> Result<Ticket> {
        let (runner, lease) = match driver {
            Driver::Runner(runner) => (self.fence(runner).map(|()| Some(runner))?, None),
            Driver::Caller => (None, Some(self.now + IMPORT_LEASE)),
            Driver::Queue => (None, None),
        };
        let is_due = matches!(driver, Driver::Queue);
        if is_due {
            self.wake();
        }
        let turn = self.number(
            "UPDATE loads SET turn = turn + 1, runner = ?2, host = coalesce(?3, host), lease_until = ?4, is_due = ?5
             WHERE id = ?1 RETURNING turn",
            args![load, runner.map(|runner| runner.id), runner.map(Runner::host), lease, is_due],
        )?;
        Ok(Ticket { load, turn: turn.unwrap_or_default() })
    }

    /// Takes up a load that is under way, unless another runner has it.
    pub fn take_load(&mut self, id: i64, runner: &Runner) -> Result<Option<Load>> {
        let condition = "id = ?1 AND step IS NOT NULL AND coalesce(runner, ?2) = ?2";
        if self.loads_where(condition, args![id, runner.id])?.is_empty() {
            return Ok(None);
        }
        self.assign_load(id, Driver::Runner(runner))?;
        self.load(id).map(Some)
    }

    pub(in crate::store) fn release_loads_of(&mut self, runner: &Runner) -> Result<()> {
        let sql = "SELECT id FROM loads WHERE kind > '' AND step IS NOT NULL AND runner = ?1";
        let loads: Vec<i64> = self.all(sql, args![runner.id])?;
        loads.into_iter().try_for_each(|load| self.assign_load(load, Driver::Queue).map(drop))
    }

    pub fn renew_import(&mut self, ticket: Ticket) -> Result<()> {
        let sql = "UPDATE loads SET lease_until = ?3 WHERE id = ?1 AND turn = ?2";
        self.execute(sql, args![ticket.load, ticket.turn, self.now + IMPORT_LEASE]).map(drop)
    }

    pub(in crate::store) fn fail_abandoned_imports(&mut self) -> Result<()> {
        for id in self.abandoned_imports()? {
            let ticket = self.assign_load(id, Driver::Caller)?;
            self.interrupt_import(ticket, "its process ended")?;
        }
        Ok(())
    }

    /// Ends an import that cannot go on now, with a receipt that says how far it got.
    pub fn interrupt_import(&mut self, ticket: Ticket, why: &str) -> Result<Load> {
        let Load { id, records, .. } = self.held_load(ticket)?;
        let message = format!(
            "the import stopped after {records} records, because {why}; \
             import the same file again, or run `nightdesk loads retry {id}`, to go on from there"
        );
        self.end_load(ticket, &Conclusion::failed("INTERRUPTED", "the import was interrupted", &message))
    }

    /// Records what is known of the input. What is not given stays.
    pub fn describe_load(&mut self, ticket: Ticket, header: Option<&FileHeader>, digest: Option<&str>) -> Result<()> {
        let (json, name) = (header.map(serde_json::to_string).transpose()?, header.map(|header| &header.file_name));
        let sql = "UPDATE loads SET header = coalesce(?3, header), file_name = coalesce(?4, file_name),
                   digest = coalesce(?5, digest) WHERE id = ?1 AND turn = ?2";
        self.execute(sql, args![ticket.load, ticket.turn, json, name, digest]).map(drop)
    }

    /// Records the digest of a file as it was before its pre script.
    pub fn note_dropped_content(&mut self, ticket: Ticket, digest: &str) -> Result<()> {
        let sql = "UPDATE loads SET dropped_digest = ?3 WHERE id = ?1 AND turn = ?2";
        self.execute(sql, args![ticket.load, ticket.turn, digest]).map(drop)
    }

    /// Records the next step, and where its file is and its driver's notes if they are given.
    pub fn note_load(&mut self, ticket: Ticket, step: Step, path: Option<&str>, notes: Option<&Value>) -> Result<Load> {
        let sql = "UPDATE loads SET step = ?3, path = coalesce(?4, path), notes = coalesce(?5, notes)
                   WHERE id = ?1 AND turn = ?2";
        self.execute(sql, args![ticket.load, ticket.turn, step, path, notes.map(Value::to_string)])?;
        self.held_load(ticket)
    }

    /// Ends a load. All that follows from its end is done here, in the same commit, and only once.
    pub fn end_load(&mut self, ticket: Ticket, conclusion: &Conclusion) -> Result<Load> {
        let load = self.held_load(ticket)?;
        if load.state != LoadState::Loading {
            return Ok(load);
        }
        let (state, fault, message) = match conclusion {
            Conclusion::Loaded => (LoadState::Loaded, None, None),
            Conclusion::Failed(fault) => (LoadState::Failed, Some(fault), fault["errorMessage"].as_str()),
            Conclusion::Skipped(why) => (LoadState::Skipped, None, Some(why.as_str())),
        };
        let workflow = self.workflow_at(load.revision)?;
        let parser = workflow.parser(&load.source).filter(|_| load.kind == LoadKind::Parser).map(|parser| &parser.spec);
        let step = parser.map(|spec| match (spec.acknowledge_mode, state) {
            (AcknowledgeMode::Client, LoadState::Loaded) => Step::Await,
            _ => Step::File,
        });
        let stops = fault.is_some() && parser.is_some_and(|spec| spec.on_file_error == OnFileError::Stop);
        self.execute(
            "UPDATE loads SET state = ?2, step = ?3, fault = ?4, message = ?5, finished_at = ?6, stops_parser = ?7
             WHERE id = ?1",
            args![load.id, state, step, fault.map(Value::to_string), message, self.now, stops],
        )?;
        let load = self.load(load.id)?;
        self.count_ended(&load)?;
        match conclusion {
            Conclusion::Loaded => self.note_open_items(Some(load.id), 0),
            Conclusion::Failed(_) => {
                let message = format!("{} failed: {}", load.title(), message.unwrap_or_default());
                self.raise(load.event(EventType::LoadFailed, message));
            }
            Conclusion::Skipped(_) => {}
        }
        self.follow_load(&load)?;
        Ok(load)
    }

    /// Has a load that has released nothing start now, under the applied revision.
    pub(in crate::store) fn restart_load(&self, load: &Load) -> Result<()> {
        let sql = "UPDATE loads SET revision = ?2, started_at = ?3, open_items = ?4 WHERE id = ?1";
        self.execute(sql, args![load.id, self.revision, self.now, self.watch(load.kind, &load.source)?]).map(drop)
    }

    /// Has a failed or skipped load done again. One that released nothing starts anew, under the applied revision;
    /// any other goes on from its checkpoint. An import that is still LOADING is taken over.
    pub fn retry_load(&mut self, id: i64) -> Result<Load> {
        let load = self.load(id)?;
        let is_import = load.kind == LoadKind::Import;
        let workflow = self.workflow()?;
        let is_declared = match load.kind {
            LoadKind::Parser => workflow.parser(&load.source).is_some(),
            LoadKind::Datasource => workflow.datasource(&load.source).is_some(),
            LoadKind::Import => true,
        };
        let refusal = match load.state {
            LoadState::Loaded => Some("is LOADED; only a FAILED or SKIPPED load can be retried".to_owned()),
            LoadState::Loading if !is_import => Some("is LOADING already".to_owned()),
            _ if load.step.is_some() && !is_import => {
                Some("has yet to be put away by a runner; retry it then".to_owned())
            }
            _ if !is_declared => Some(format!("is of `{}`, which is no longer declared", load.source)),
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Err(Error::Conflict(format!("load {id} {refusal}")));
        }
        if load.checkpoint == 0 {
            self.restart_load(&load)?;
        }
        self.execute(
            "UPDATE loads SET state = 'LOADING', step = 'FETCH', retries = retries + 1, fault = NULL, message = NULL,
             finished_at = NULL, stops_parser = 0 WHERE id = ?1",
            args![id],
        )?;
        self.assign_load(id, if is_import { Driver::Caller } else { Driver::Queue })?;
        self.load(id)
    }
}

impl Load {
    /// An event about this load, with its receipt.
    pub fn event(&self, kind: EventType, message: String) -> Event {
        let Self { source, file_name, records, added, duplicates, filtered, rejected, .. } = self;
        let receipt = json!({
            "source": source, "fileName": file_name, "records": records, "added": added,
            "duplicates": duplicates, "filtered": filtered, "rejected": rejected,
        });
        let details = receipt.as_object().cloned().unwrap_or_default();
        Event { load: Some(self.id), details, ..Event::new(kind, message) }
    }
}
