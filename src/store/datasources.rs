//! The runs of datasources. Each is a load, which waits in its datasource's queue until a runner begins it.
//!
//! A datasource has at most one run that has begun and not ended, so it never overlaps itself.

use schemars::JsonSchema;
use serde::Serialize;

use super::chunks::OWN_OUTPUT;
use super::pools::unknown;
use super::sql::args;
use super::status::lack_of_runners;
use super::{
    Actor, Conclusion, Db, Driver, Error, Load, LoadKind, LoadState, NewLoad, Result, Runner, Step, Ticket, Tx,
};
use crate::clock::Timestamp;
use crate::manifest::Kind;
use crate::workflow::{Datasource, NodeKind, Workflow, diff};

const UNDER_WAY: &str = "FROM loads WHERE kind = 'DATASOURCE' AND step IS NOT NULL";

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DatasourceStatus {
    pub name: String,
    /// The load that a runner is working on.
    pub running: Option<i64>,
    /// Its loads that wait for their turn.
    pub queued: i64,
    /// Its loads that failed with an input from upstream, and wait for `loads retry`.
    pub failed: i64,
    /// The latest that has ended.
    pub last_load: Option<Load>,
    pub next_run: Option<Timestamp>,
    /// Why it is not moving, and what to do.
    pub reason: Option<String>,
}

impl Db<'_> {
    pub fn has_unfinished_run(&self, datasource: &str) -> Result<bool> {
        Ok(self.number(&format!("SELECT id {UNDER_WAY} AND source = ?1 LIMIT 1"), args![datasource])?.is_some())
    }

    /// The load whose turn it is, for each datasource that has any. It costs the same however many wait behind them.
    pub fn next_runs(&self) -> Result<Vec<Load>> {
        let (sql, mut next) =
            (format!("SELECT source, id {UNDER_WAY} AND source > ?1 ORDER BY source, id LIMIT 1"), Vec::new());
        let mut after = String::new();
        while let Some((source, oldest)) = self.one::<(String, i64)>(&sql, args![after])? {
            next.push(self.load(self.begun_run(&source)?.unwrap_or(oldest))?);
            after = source;
        }
        next.sort_by_key(|load| load.id);
        Ok(next)
    }

    fn begun_run(&self, datasource: &str) -> Result<Option<i64>> {
        self.number("SELECT load FROM runs WHERE datasource = ?1", args![datasource])
    }

    /// What a load's script wrote to stderr.
    pub fn load_log(&self, load: i64) -> Result<String> {
        Ok(self.one("SELECT text FROM load_logs WHERE load = ?1", args![load])?.unwrap_or_default())
    }

    pub(super) fn datasource_status(
        &self,
        datasource: &Datasource,
        runners: &[Runner],
        next_run: Option<Timestamp>,
    ) -> Result<DatasourceStatus> {
        let name = &datasource.name;
        let begun = self.begun_run(name)?.map(|id| self.load(id)).transpose()?;
        let running = begun.filter(|load| load.runner.is_some()).map(|load| load.id);
        let under_way = self.number(&format!("SELECT count(*) {UNDER_WAY} AND source = ?1"), args![name])?;
        let queued = under_way.unwrap_or(0) - i64::from(running.is_some());
        let sql = "SELECT count(*), min(id) FROM loads WHERE source = ?1 AND upstream IS NOT NULL AND state = 'FAILED'";
        let (failed, first_failed): (i64, Option<i64>) = self.one(sql, args![name])?.unwrap_or_default();
        let sql =
            "SELECT id FROM loads WHERE source = ?1 AND kind = 'DATASOURCE' AND step IS NULL ORDER BY id DESC LIMIT 1";
        let last_load = self.number(sql, args![name])?.map(|id| self.load(id)).transpose()?;

        let unserved = lack_of_runners(runners, &datasource.spec.runs_on).filter(|_| queued > 0);
        let awaits_retry = first_failed.map(|id| match failed - 1 {
            0 => format!("load {id} failed, and waits for `nightdesk loads retry {id}`"),
            more => format!("load {id} and {more} more failed; each waits for `nightdesk loads retry`"),
        });
        let last_failed = (last_load.as_ref().filter(|load| load.state == LoadState::Failed))
            .map(|Load { id, .. }| format!("its last run failed; see `nightdesk loads show {id}`"));
        let reasons: Vec<_> = unserved.into_iter().chain(awaits_retry.or(last_failed)).collect();
        let reason = (!reasons.is_empty()).then(|| reasons.join(". "));
        Ok(DatasourceStatus { name: name.clone(), running, queued, failed, last_load, next_run, reason })
    }
}

impl Tx<'_> {
    /// Asks for a run now, and gives its load.
    pub fn reload(&mut self, name: &str, actor: &Actor) -> Result<Load> {
        let workflow = self.workflow()?;
        let known = workflow.datasources().map(|known| known.name.as_str());
        let datasource = workflow.datasource(name).ok_or_else(|| unknown("datasource", name, known))?;
        if let Some((kind, feeder)) = datasource.feeder() {
            return Err(Error::Conflict(format!(
                "`{name}` runs on each load of the {kind} `{feeder}`, and has no input without one; \
                 give `{feeder}` another load, or take a failed one again with `nightdesk loads retry`"
            )));
        }
        let id = self.request_run(name)?;
        self.execute("UPDATE loads SET created_by = coalesce(created_by, ?2) WHERE id = ?1", args![id, actor.name])?;
        self.load(id)
    }

    /// A run whose script has yet to start answers this request too, so requests do not pile up.
    pub(super) fn request_run(&mut self, name: &str) -> Result<i64> {
        let sql = format!(
            "SELECT id {UNDER_WAY} AND source = ?1 AND step = 'FETCH' AND runner IS NULL AND checkpoint = 0
             AND upstream IS NULL LIMIT 1"
        );
        self.number(&sql, args![name])?.map_or_else(|| self.queue_run(name, None), Ok)
    }

    fn queue_run(&mut self, name: &str, upstream: Option<i64>) -> Result<i64> {
        let (kind, source) = (LoadKind::Datasource, name.to_owned());
        let new = NewLoad { kind, source, user: None, header: None, digest: None, notes: None };
        let id = self.begin_load(&new, Driver::Queue)?.id;
        self.execute("UPDATE loads SET upstream = ?2 WHERE id = ?1", args![id, upstream])?;
        Ok(id)
    }

    /// Gives each datasource that nothing else sets going its one run of a `run --once`. One that is left over counts.
    pub fn request_runs_for_once(&mut self, runner: &Runner) -> Result<()> {
        let workflow = self.workflow()?;
        for datasource in workflow.datasources().filter(|it| it.runs_unbidden() && runner.has_labels(&it.spec.runs_on))
        {
            if !self.has_unfinished_run(&datasource.name)? {
                self.queue_run(&datasource.name, None)?;
            }
        }
        Ok(())
    }

    /// Draws the consequences of a new revision.
    pub(super) fn declare_datasources(&mut self, old: &Workflow, new: &Workflow) -> Result<()> {
        if old.datasources().len() + new.datasources().len() == 0 {
            return Ok(());
        }
        for change in diff(old, new).changes.iter().filter(|change| change.kind == Kind::Datasource) {
            let name = &change.name;
            let [before, after] = [old, new].map(|workflow| workflow.datasource(name).map(|it| &**it));
            self.redirect_feed(name, before, after)?;
            if after.is_some_and(Datasource::runs_unbidden) {
                self.request_run(name)?;
            }
        }
        Ok(())
    }

    /// Gives `runner` this load, unless another has it or it is not its turn. A script starts under the applied revision.
    pub fn begin_run(&mut self, id: i64, runner: &Runner) -> Result<Option<Load>> {
        let source = self.load(id)?.source;
        if self.begun_run(&source)?.is_some_and(|begun| begun != id) {
            return Ok(None);
        }
        let Some(load) = self.take_load(id, runner)? else { return Ok(None) };
        self.execute("INSERT INTO runs (datasource, load) VALUES (?1, ?2) ON CONFLICT DO NOTHING", args![source, id])?;
        if load.has_output() {
            return Ok(Some(load));
        }
        self.restart_load(&load)?;
        let workflow = self.workflow()?;
        let why = match workflow.datasource(&source) {
            None => "its datasource is no longer declared",
            Some(datasource) if datasource.feeder().is_some() && load.upstream.is_none() => {
                "its datasource now takes its input from another's loads"
            }
            Some(_) => return self.load(id).map(Some),
        };
        self.end_load(load.ticket(), &Conclusion::Skipped(why.into()))?;
        Ok(None)
    }

    pub fn keep_load_log(&mut self, ticket: Ticket, text: &str) -> Result<()> {
        self.held_load(ticket)?;
        let sql = "INSERT INTO load_logs (load, text) VALUES (?1, ?2) ON CONFLICT (load) DO UPDATE SET text = ?2";
        self.execute(sql, args![ticket.load, text]).map(drop)
    }

    /// From here on the script is not run again. `last_note` is where the items that it was passed end.
    pub fn note_output_is_safe(&mut self, ticket: Ticket, last_note: Option<i64>) -> Result<Load> {
        let load = self.note_load(ticket, Step::Read, None, None)?;
        self.execute("UPDATE runs SET last_note = ?2 WHERE datasource = ?1", args![load.source, last_note])?;
        Ok(load)
    }

    /// What follows for datasources from the end of a load, be it their own or one that feeds them.
    pub(super) fn follow_load(&mut self, load: &Load) -> Result<()> {
        if load.kind == LoadKind::Datasource {
            self.end_run(load)?;
        }
        let workflow = self.workflow_at(load.revision)?;
        for datasource in load.feeds(&workflow) {
            if load.state == LoadState::Loaded {
                self.queue_run(&datasource.name, Some(load.id))?;
            } else {
                self.remove_stream(load.id, &datasource.name)?;
            }
        }
        Ok(())
    }

    fn end_run(&mut self, load: &Load) -> Result<()> {
        let sql = "DELETE FROM runs WHERE datasource = ?1 AND load = ?2 RETURNING last_note";
        let last_note = self.number(sql, args![load.source, load.id])?;
        // One that failed halfway is finished from its output by `loads retry`, so no other run may have its items.
        if let Some(last_note) = last_note.filter(|_| load.state == LoadState::Loaded || load.has_output()) {
            self.forget_passed(&load.source, last_note)?;
        }
        if !load.has_output() {
            self.remove_stream(load.id, OWN_OUTPUT)?;
        }
        if let Some(upstream) = load.upstream.filter(|_| load.state == LoadState::Loaded) {
            self.remove_stream(upstream, &load.source)?;
        }
        self.wake();
        Ok(())
    }
}

impl super::Store {
    /// Where scripts' output is kept, each under its load's id, unless that is in the database.
    pub fn spool_folder(&self) -> Option<std::path::PathBuf> {
        match self.location() {
            super::Location::Folder(folder) => Some(folder.join("spool")),
            super::Location::Postgres(_) => None,
        }
    }
}

impl Load {
    /// Whether its script's output is kept, and the load has to go on from that.
    pub fn has_output(&self) -> bool {
        self.state != LoadState::Loaded && (self.step == Some(Step::Read) || self.checkpoint > 0)
    }

    /// The datasources that take its records as their input. `workflow` is that of its revision.
    pub fn feeds<'w>(&self, workflow: &'w Workflow) -> &'w [std::sync::Arc<Datasource>] {
        match self.kind {
            LoadKind::Parser => workflow.fed_by(NodeKind::Parser, &self.source),
            LoadKind::Datasource => workflow.fed_by(NodeKind::Datasource, &self.source),
            LoadKind::Import => &[],
        }
    }
}
