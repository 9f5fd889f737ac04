//! What the runners of a parser agree on through the store: who takes a file, when the next may go, and how much has
//! been read of the files that stay.

use serde_json::Value;

use super::{Driver, Load, LoadKind, NewLoad, Step, Ticket};
use crate::manifest::{AcknowledgeMode, EventType, OnFileError};
use crate::store::sql::args;
use crate::store::{Db, Result, Runner, Tx};
use crate::workflow::{Parser, Workflow};

/// The answer to a runner that wants a file.
pub enum Admission {
    Granted(Box<Load>),
    /// Another runner has it.
    Taken,
    /// No file may go now. This completes a sentence that begins with a file's name.
    Held(String),
    /// The parser has to be looked up again, in a newer revision.
    Outdated,
}

/// Whether its files must go one after another, even over several runners.
fn keeps_order(parser: &Parser) -> bool {
    let spec = &parser.spec;
    parser.leaves_files()
        || spec.acknowledge_mode == AcknowledgeMode::Client
        || spec.on_file_error == OnFileError::Stop
        || parser.sequence_key.is_some()
        || parser.outputs.iter().filter_map(|output| output.pool()).any(|pool| pool.sequence_key.is_some())
}

impl Db<'_> {
    /// A parser's loads that this runner has left unfinished, or that wait for any runner.
    pub fn loads_to_resume(&self, parser: &str, runner: &Runner) -> Result<Vec<Load>> {
        let condition = "kind = 'PARSER' AND source = ?1 AND step IS NOT NULL
                         AND (runner = ?2 OR (runner IS NULL AND is_due = 1)) ORDER BY id";
        self.loads_where(condition, args![parser, runner.id])
    }

    /// Those that `onFileError: STOP` has stopped.
    pub fn stopped_parsers(&self) -> Result<Vec<String>> {
        self.all("SELECT DISTINCT source FROM loads WHERE stops_parser = 1", &[])
    }

    /// The live runner that reads this parser's files, if they stay in their folder.
    pub fn owner_of(&self, parser: &str) -> Result<Option<i64>> {
        let sql = "SELECT runner FROM parser_watches WHERE parser = ?1 AND is_owner = 1 AND runner IN (SELECT id FROM runners)";
        self.number(sql, args![parser])
    }

    /// What a parser has noted about each file that it left in its folder, by the file's name.
    pub fn marks(&self, parser: &str) -> Result<Vec<(Vec<u8>, Value)>> {
        self.all("SELECT file, mark FROM parser_marks WHERE parser = ?1", args![parser])
    }
}

impl Tx<'_> {
    /// Begins a file's load, which is the lock on that file. `is_same` tells another load of the very same file.
    pub fn claim_file(
        &mut self,
        runner: &Runner,
        revision: i64,
        new: &NewLoad,
        is_same: impl Fn(&Load) -> bool,
    ) -> Result<Admission> {
        self.fence(runner)?;
        let workflow = self.workflow()?;
        let Some(parser) = workflow.parser(&new.source).filter(|_| revision == self.revision) else {
            return Ok(Admission::Outdated);
        };
        let condition = "kind = ?1 AND source = ?2 AND step IS NOT NULL AND state = 'LOADING' ORDER BY id";
        let loading = self.loads_where(condition, args![LoadKind::Parser, parser.name])?;
        if loading.iter().any(|load| load.step == Some(Step::Fetch) && is_same(load)) {
            return Ok(Admission::Taken);
        }
        let stop =
            self.number("SELECT min(id) FROM loads WHERE source = ?1 AND stops_parser = 1", args![parser.name])?;
        if let Some(load) = stop.or(loading.first().filter(|_| keeps_order(parser)).map(|load| load.id)) {
            return Ok(Admission::Held(format!("waits for load {load}")));
        }
        if parser.spec.acknowledge_mode == AcknowledgeMode::Client
            && let Some(load) = self.make_way(&parser.name)?
        {
            return Ok(Admission::Held(format!("waits for the jobs of load {load}")));
        }
        self.begin_load(new, Driver::Runner(runner)).map(|load| Admission::Granted(load.into()))
    }

    /// Forgets a load whose file went away or changed before it was taken.
    pub fn withdraw_load(&mut self, ticket: Ticket) -> Result<()> {
        self.held_load(ticket)?;
        self.execute("DELETE FROM loads WHERE id = ?1 AND checkpoint = 0", args![ticket.load]).map(drop)
    }

    /// Notes that nothing remains to be done for a load, where its file is, and how its post script failed if it did.
    pub fn close_load(&mut self, ticket: Ticket, path: Option<&str>, script_failure: Option<&str>) -> Result<Load> {
        let load = self.held_load(ticket)?;
        if let Some(failure) = script_failure.filter(|_| load.step.is_some()) {
            self.raise(load.event(EventType::ScriptFailed, format!("after {}, {failure}", load.title())));
            let message =
                load.message.as_ref().map_or_else(|| failure.to_owned(), |own| format!("{own}; then {failure}"));
            self.execute("UPDATE loads SET message = ?2 WHERE id = ?1", args![load.id, message])?;
        }
        self.execute("UPDATE loads SET step = NULL, runner = NULL, path = ?2 WHERE id = ?1", args![load.id, path])?;
        self.load(load.id)
    }

    /// Makes this runner the parser's owner unless a live one is, and gives the owner.
    pub fn own_parser(&mut self, parser: &str, runner: &Runner) -> Result<i64> {
        self.fence(runner)?;
        if let Some(owner) = self.owner_of(parser)? {
            return Ok(owner);
        }
        let sql = "INSERT INTO parser_watches (parser, runner, is_owner) VALUES (?1, ?2, 1)
                   ON CONFLICT (parser, runner) DO UPDATE SET is_owner = 1";
        self.execute(sql, args![parser, runner.id]).map(|_| runner.id)
    }

    pub fn set_mark(&mut self, runner: &Runner, parser: &str, file: &[u8], mark: &Value) -> Result<()> {
        self.fence(runner)?;
        let sql = "INSERT INTO parser_marks (parser, file, mark) VALUES (?1, ?2, ?3)
                   ON CONFLICT (parser, file) DO UPDATE SET mark = excluded.mark";
        self.execute(sql, args![parser, file, mark.to_string()]).map(drop)
    }

    /// Ends every `onFileError: STOP`.
    pub fn resume_parsers(&mut self) -> Result<()> {
        if self.execute("UPDATE loads SET stops_parser = 0 WHERE stops_parser = 1", &[])? > 0 {
            self.wake();
        }
        Ok(())
    }

    /// Ends the STOP of each parser that `workflow` defines otherwise than its failed load did. A runner that is no longer
    /// to watch a parser gives it up.
    pub(in crate::store) fn resume_changed_parsers(&mut self, workflow: &Workflow) -> Result<()> {
        for load in self.loads_where("stops_parser = 1", &[])? {
            let definition = |workflow: &Workflow| {
                workflow.parser(&load.source).map(|parser| (parser.spec.clone(), parser.format.clone()))
            };
            if definition(workflow) != definition(&*self.workflow_at(load.revision)?) {
                self.execute("UPDATE loads SET stops_parser = 0 WHERE id = ?1", args![load.id])?;
            }
        }
        let runners = self.runners()?;
        for (name, id) in self.all::<(String, i64)>("SELECT parser, runner FROM parser_watches", &[])? {
            let runner = runners.iter().find(|runner| runner.id == id);
            if !workflow
                .parser(&name)
                .zip(runner)
                .is_some_and(|(parser, runner)| runner.has_labels(&parser.spec.runs_on))
            {
                self.execute("DELETE FROM parser_watches WHERE parser = ?1 AND runner = ?2", args![name, id])?;
            }
        }
        Ok(())
    }
}
