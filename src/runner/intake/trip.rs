//! A file's way from its claim to its last folder. The store records each step, and each can be done again.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::fetch::Fetched;
use super::mounts::Mounts;
use super::progress::ProgressFile;
use super::scan::Trigger;
use super::stamp::Stamp;
use super::{Watch, delta};
use crate::format::Increment;
use crate::load::disk::{self, Failing};
use crate::load::{self, Error, Input, Loader, Recipe, Result};
use crate::manifest::DuplicateFiles;
use crate::runner::Shift;
use crate::store::{self, Conclusion, Load, Step, Tx};
use crate::workflow::{Parser, Workflow};

pub(super) const FILE_MISSING: &str = "FILE_MISSING";

/// What the store keeps for the trip.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Notes {
    /// The file, as it was claimed.
    pub name: OsString,
    pub stamp: Stamp,
    pub triggers: Vec<Trigger>,
    pub mounts: Mounts,
    /// The part of a growing file that the load is of, and the mark after it.
    pub increment: Option<(Increment, delta::Mark)>,
    /// The turn whose pre script made the copy that is read.
    pub prepared_in: Option<i64>,
    /// It was skipped as a duplicate, so a retry means to load it all the same.
    pub is_duplicate: bool,
    pub filed: Option<Filed>,
}

/// The file's name in the completion or error folder, and the try that chose it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Filed {
    pub name: OsString,
    pub revision: i64,
    pub retries: i64,
}

/// The mark of a file that was read under LEAVE.
#[derive(Serialize, Deserialize)]
pub(super) struct LeftFile {
    pub stamp: Stamp,
    pub digest: String,
}

impl Notes {
    pub fn of(load: &Load) -> store::Result<Self> {
        Ok(Self::deserialize(load.notes.as_ref().unwrap_or(&Value::Null))?)
    }
}

pub(super) struct Trip<'a> {
    pub shift: &'a Shift,
    watch: &'a Watch,
    /// Of the load's own revision.
    pub workflow: Arc<Workflow>,
    pub parser: Arc<Parser>,
    pub load: Load,
    pub notes: Notes,
}

/// The load's own subfolder. The time sets it apart from one that another store has left there.
pub(super) fn subfolder_name(load: &Load) -> String {
    format!("{}-{}", load.id, load.created_at.0)
}

impl<'a> Trip<'a> {
    pub fn new(shift: &'a Shift, watch: &'a Watch, load: Load) -> Result<Self> {
        let workflow = shift.store.read(|db| db.workflow_at(load.revision))?;
        let lacking = || store::Error::Broken(format!("revision {} lacks the parser `{}`", load.revision, load.source));
        let parser = workflow.parser(&load.source).ok_or_else(lacking)?.clone();
        Ok(Self { shift, watch, workflow, parser, notes: Notes::of(&load)?, load })
    }

    /// Takes up an unfinished load, if this runner can see its file and no other is first.
    pub fn resume(shift: &'a Shift, watch: &'a Watch, load: &Load) -> Result<()> {
        if shift.is_closing() {
            return Err(Error::Stopped);
        }
        let (id, runner) = (load.id, shift.runner.clone());
        if Self::new(shift, watch, load.clone())?.is_in_sight()?
            && let Some(load) = shift.store.write(move |tx| tx.take_load(id, &runner)).wait()?
        {
            // A file that is stuck is met again by the scan, which tells why.
            Self::new(shift, watch, load)?.travel(None)?;
        }
        Ok(())
    }

    /// On the machine that had the load, a file that is not there is gone. On another, it may just be out of reach.
    fn is_in_sight(&self) -> Result<bool> {
        let (runner, workflow) = (&self.shift.runner, self.shift.store.read(|db| db.workflow())?);
        if !runner.has_labels(&workflow.parser(&self.parser.name).unwrap_or(&self.parser).spec.runs_on) {
            return Ok(false);
        }
        Ok(!self.shift.store.uses_leases()
            || self.load.host.as_deref() == Some(runner.host())
            || self.subfolder().is_dir()
            || (self.load.step == Some(Step::Fetch) && self.origin()?.is_some()))
    }

    /// `growing` is the open file of an increment that has just been claimed. Gives the reason, if the file is stuck.
    pub fn travel(mut self, growing: Option<&File>) -> Result<Option<String>> {
        let mut input = None;
        loop {
            match self.load.step {
                Some(Step::Fetch) => match (self.fetch(growing)?, self.load.retries) {
                    (Fetched::Safe, _) => input = self.prepare()?,
                    (Fetched::Stuck(why), _) => return self.abandon().map(|()| Some(why)),
                    (Fetched::Gone, 0) => return self.withdraw().map(|()| None),
                    (Fetched::Gone, _) => self.miss()?,
                },
                Some(Step::Read) => self.read(input.take())?,
                Some(Step::Await) => {
                    let ticket = self.load.ticket();
                    let Some(load) = self.write(move |tx| tx.acknowledge(ticket))? else { return Ok(None) };
                    crate::crash::point("intake.acknowledged");
                    self.load = load;
                }
                Some(Step::File) => self.put_away()?,
                None => return Ok(None),
            }
            ProgressFile::of(&self).write(&self.load, None);
        }
    }

    /// Runs the pre script, and commits that the file is safe and what its content is. Gives what is to be read.
    fn prepare(&mut self) -> Result<Option<Input>> {
        let (ticket, mut input) = (self.load.ticket(), self.open(&self.kept())?);
        let mark = match &self.notes.increment {
            Some((_, mark)) => (self.load.retries == 0).then(|| json!(mark)),
            None => self
                .parser
                .leaves_files()
                .then(|| json!(LeftFile { stamp: self.notes.stamp, digest: input.digest.clone() })),
        };
        let (runner, parser, name) = (self.shift.runner.clone(), self.parser.name.clone(), self.notes.name.clone());
        let set_mark =
            move |tx: &mut Tx| mark.iter().try_for_each(|mark| tx.set_mark(&runner, &parser, name.as_bytes(), mark));
        if self.load.retries > 0 && self.notes.increment.is_none() && self.load.checkpoint == 0 {
            self.load.header = Some(input.header.clone());
        }
        self.notes.prepared_in = None;
        let mut dropped = None;
        // A rejects file holds what the script has made already.
        if let Some(hook) = &self.parser.pre_script
            && !load::is_rejects_file(&self.shift.store, &self.parser.name, &self.notes.name)?
        {
            if let Some(conclusion) = self.run_pre_script(hook)? {
                let ending = conclusion.clone();
                self.write(move |tx| set_mark(tx).and_then(|()| tx.end_load(ticket, &ending)))?;
                return self.end(conclusion).map(|()| None);
            }
            self.notes.prepared_in = Some(ticket.turn);
            dropped = Some(input.digest);
            input = self.open(&self.readable())?;
        }
        // Before a failed file is retried, someone may have dropped it again.
        let is_wary = self.parser.spec.duplicate_files == DuplicateFiles::Skip || self.load.retries > 0;
        let skips_duplicates = is_wary && !self.notes.is_duplicate && self.load.checkpoint == 0;
        let (load, notes, digest, path) = (self.load.clone(), self.notes.clone(), input.digest.clone(), self.kept());
        self.load = self.write(move |tx| {
            set_mark(tx)?;
            let earlier =
                if skips_duplicates { tx.earlier_load(&load.source, &digest, dropped.as_deref())? } else { None };
            dropped.iter().try_for_each(|dropped| tx.note_dropped_content(ticket, dropped))?;
            let notes = json!(Notes { is_duplicate: notes.is_duplicate || earlier.is_some(), ..notes.clone() });
            // Once rows are released, the digest is what the rest is checked against.
            tx.describe_load(ticket, load.header.as_ref(), Some(&*digest).filter(|_| load.checkpoint == 0))?;
            let sealed = tx.note_load(ticket, Step::Read, Some(&path.to_string_lossy()), Some(&notes))?;
            let Some(earlier) = earlier else { return Ok(sealed) };
            let why = format!(
                "it has the same content as {}; `nightdesk loads retry {}` loads it all the same",
                earlier.title(),
                load.id
            );
            tx.end_load(ticket, &Conclusion::Skipped(why))
        })?;
        self.notes = Notes::of(&self.load)?;
        crate::crash::point("intake.prepared");
        if let Some(why) = self.load.message.clone() {
            self.end(Conclusion::Skipped(why))?;
        }
        Ok(Some(input))
    }

    fn read(&mut self, input: Option<Input>) -> Result<()> {
        let mut input = match input {
            Some(input) => input,
            None if disk::exists(&self.readable())? => self.open(&self.readable())?,
            None => return self.miss(),
        };
        input.header = self.load.header.clone().unwrap_or(input.header);
        input.increment = self.notes.increment.as_ref().map(|(increment, _)| *increment);
        let (store, progress, file) = (&self.shift.store, &self.watch.progress, ProgressFile::of(self));
        let on_slice = &|| file.update(store, progress.bytes_read() * 100 / input.size().max(1));
        let recipe = Recipe::of_parser(&self.parser);
        self.load = Loader { store, load: &self.load, recipe, input: &input, progress, on_slice }.run()?;
        Ok(())
    }

    fn miss(&mut self) -> Result<()> {
        let (id, path) = (self.load.id, self.load.path.clone().unwrap_or_else(|| self.arrival().display().to_string()));
        let message = format!("`{path}` is no longer there; put it back, and run `nightdesk loads retry {id}`");
        self.end(Conclusion::failed(FILE_MISSING, "the file has gone", &message))
    }

    fn end(&mut self, conclusion: Conclusion) -> Result<()> {
        self.load = load::end(&self.shift.store, &self.load, conclusion)?;
        Ok(())
    }

    fn open(&self, path: &Path) -> Result<Input> {
        Input::new(File::open(path).failing("read", path)?, &self.arrival())
    }

    pub fn write<T: Send + 'static>(&self, change: impl Fn(&mut Tx) -> store::Result<T> + Send + 'static) -> Result<T> {
        Ok(self.shift.store.write(change).wait()?)
    }

    /// Asked before a file is moved: a runner that has been given up for dead must not touch it.
    pub fn hold(&self) -> Result<()> {
        self.shift.store.read(|db| db.held_load(self.load.ticket()))?;
        if self.shift.abort.is_triggered() { Err(Error::Stopped) } else { Ok(()) }
    }

    /// Where the file was dropped.
    pub fn arrival(&self) -> PathBuf {
        self.parser.input_directory.join(&self.notes.name)
    }

    pub fn subfolder(&self) -> PathBuf {
        self.parser.working_directory.join(subfolder_name(&self.load))
    }

    /// The file in the working folder, as it came.
    pub fn kept(&self) -> PathBuf {
        self.subfolder().join(&self.notes.name)
    }

    /// The copy that the pre script of this turn gets.
    pub fn copy_for(&self, turn: i64) -> PathBuf {
        self.subfolder().join(format!(".prepared-{turn}")).join(&self.notes.name)
    }

    fn readable(&self) -> PathBuf {
        self.notes.prepared_in.map_or_else(|| self.kept(), |turn| self.copy_for(turn))
    }

    /// Where a file is written before it gets its name in `folder`.
    pub fn hidden_in(&self, folder: &Path) -> PathBuf {
        folder.join(format!(".load-{}.part", subfolder_name(&self.load)))
    }
}
