//! One round of a parser: it resumes what is unfinished, looks into the folder, and loads what is ready.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::json;

use super::hints::Hints;
use super::mounts::Mounts;
use super::scan::{self, Arrival, Look, Scanner};
use super::stamp::{self, Stamp};
use super::trip::{LeftFile, Notes, Trip};
use super::{Next, Watch, delta, fetch, filing};
use crate::clock::Millis;
use crate::format::FileHeader;
use crate::load::disk::{self, Failing};
use crate::load::{self, Error, Result};
use crate::manifest::AcknowledgeMode;
use crate::runner::shift::{Patience, Shift};
use crate::store::{self, Admission, Load, LoadKind, NewLoad, Sighting, WaitingFile};
use crate::workflow::Parser;

/// The most files that `status` lists for one parser.
const FILES_LISTED: usize = 20;
/// Hints are ignored for this many times as long as a scan takes.
const REST_FACTOR: u32 = 10;
/// How soon a file is asked for again, when it waits for a load that another runner may have.
const ASK_AGAIN: Millis = 1000;

/// What one round hands to the next. All of it may be lost.
#[derive(Default)]
pub(super) struct Memory {
    /// The folder that it last looked into.
    folder: Option<PathBuf>,
    looks: HashMap<OsString, Look>,
    reported: Option<Sighting>,
}

pub(super) struct Round<'a> {
    pub shift: &'a Shift,
    pub watch: &'a Watch,
    pub parser: &'a Parser,
    revision: i64,
    next: Next,
    sighting: Sighting,
}

pub(super) fn run(shift: &Shift, name: &str, watch: &Watch, hints: Option<&Hints>) -> store::Result<()> {
    let mut patience = Patience::of(shift);
    loop {
        watch.is_hinted.store(false, Ordering::SeqCst);
        // Should this round fail, the next is not at once.
        let now = shift.store.clock().now();
        *watch.next.lock() = Next { rest: now..now + 5000, ..Next::default() };
        match attempt(shift, name, watch, hints) {
            Err(error) if !shift.is_closing() => patience.wait_out(error)?,
            other => return other,
        }
    }
}

fn attempt(shift: &Shift, name: &str, watch: &Watch, hints: Option<&Hints>) -> store::Result<()> {
    let (revision, workflow, unfinished) =
        shift.store.read(|db| Ok((db.revision, db.workflow()?, db.loads_to_resume(name, &shift.runner)?)))?;
    let resume = || unfinished.iter().try_for_each(|load| Trip::resume(shift, watch, load));
    let Some(parser) = workflow.parser(name).filter(|parser| shift.runner.has_labels(&parser.spec.runs_on)) else {
        return trouble_of(resume()).map(|trouble| trouble.inspect(|why| tracing::error!("{name}: {why}"))).map(drop);
    };
    let memory = &mut *watch.memory.lock();
    let now = shift.store.clock().now();
    let next = Next { rest: now..now + parser.spec.polling_interval.millis(), ..Next::default() };
    let mut round = Round { shift, watch, parser, revision, next, sighting: Sighting::default() };
    let rivals =
        workflow.parsers().filter(|other| other.name != name && other.input_directory == parser.input_directory);

    let outcome = round.find_folder(memory).and_then(|()| resume()).and_then(|()| {
        hints.inspect(|hints| hints.listen(&parser.input_directory));
        round.look(memory, rivals.map(|rival| &**rival).collect())
    });
    if let Some(trouble) = trouble_of(outcome)? {
        round.sighting.trouble = Some(trouble);
        round.next.is_expecting = false;
        round.rest_from_hints(parser.spec.polling_interval.duration());
    }
    round.report(memory)?;
    *watch.next.lock() = round.next;
    Ok(())
}

/// Sets a file or folder that cannot be used apart from the store's errors.
fn trouble_of(outcome: Result<()>) -> store::Result<Option<String>> {
    match outcome {
        Ok(()) | Err(Error::Stopped) => Ok(None),
        Err(Error::Disk(trouble)) => Ok(Some(trouble)),
        Err(Error::Store(error)) => Err(error),
    }
}

impl Round<'_> {
    /// Git keeps no empty folder, so one beside the manifests is made at the start. Any other may be a share that is
    /// not mounted, which a new folder would hide.
    fn find_folder(&self, memory: &Memory) -> Result<()> {
        let (Parser { name, input_directory: folder, spec, .. }, shown) =
            (self.parser, self.parser.input_directory.display());
        if disk::exists(folder)? {
            return Ok(());
        }
        if memory.folder.as_ref() == Some(folder) || spec.input_directory.is_absolute() || !self.parser.folder.is_dir()
        {
            let advice = "create or mount it, or correct `inputDirectory`";
            return Err(Error::Disk(format!("the input folder `{shown}` does not exist; {advice}")));
        }
        disk::make_folder(folder)?;
        tracing::info!("{name}: created the input folder `{shown}`; files that are dropped there are loaded");
        Ok(())
    }

    fn look(&mut self, memory: &mut Memory, rivals: Vec<&Parser>) -> Result<()> {
        let (parser, started, now) = (self.parser, Instant::now(), self.shift.store.clock().now());
        let names = scan::names_in(&parser.input_directory).failing("read the folder", &parser.input_directory)?;
        self.next.listing = Some((parser.input_directory.clone(), scan::digest(&names)));
        let is_first = memory.folder.replace(parser.input_directory.clone()).is_none();
        if is_first {
            filing::tidy(&self.shift.store, parser)?;
        }
        if parser.leaves_files() && !self.is_owner()? {
            return Ok(());
        }
        let scanner = Scanner { parser, rivals, names: &names, now };
        if parser.spec.delta_publishing.is_some() {
            return delta::follow(self, &scanner);
        }
        let left: HashMap<_, LeftFile> = if parser.leaves_files() { self.marks()? } else { HashMap::new() };
        let scan =
            scanner.scan(&mut memory.looks, |name, stamp| left.get(name).is_some_and(|left| left.stamp == stamp));
        self.rest_from_hints(started.elapsed() * REST_FACTOR);
        self.next.is_expecting = scan.is_expecting;
        scan.settles_at.inspect(|time| self.come_back_at(*time));
        if is_first && parser.spec.acknowledge_mode == AcknowledgeMode::Client {
            let (name, has_files) = (parser.name.clone(), !scan.ready.is_empty() || scan.settles_at.is_some());
            self.shift.store.write(move |tx| tx.restart_failed_jobs(&name, has_files)).wait()?;
        }

        let (mut ready, mut held) = (scan.ready.into_iter(), None);
        for arrival in ready.by_ref() {
            let (name, left) = (arrival.name.clone(), left.get(&arrival.name));
            held = self.take(arrival, left)?.inspect(|why| self.leave(&name, why));
            if held.is_some() {
                break;
            }
        }
        ready.for_each(|arrival| self.leave(&arrival.name, held.as_deref().unwrap_or_default()));
        scan.waiting.iter().for_each(|(name, why)| self.leave(name, why));
        scan.strangers.iter().for_each(|name| self.leave(name, "does not fit `recognition`"));
        Ok(())
    }

    /// Gives the reason, if neither this file nor any later one may go now.
    fn take(&mut self, arrival: Arrival, left: Option<&LeftFile>) -> Result<Option<String>> {
        let Arrival { name, stamp, triggers } = arrival;
        let path = self.parser.input_directory.join(&name);
        let (metadata, file) = match File::open(&path).and_then(|file| Ok((file.metadata()?, file))) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => match opened.failing("read", &path) {
                Ok(opened) => opened,
                Err(trouble) => return Ok(self.pass_over(trouble.to_string())),
            },
        };
        if Stamp::of(&metadata) != stamp {
            self.watch.call();
            return Ok(None);
        }
        if triggers.is_empty() && stamp::is_open_for_writing(&file) {
            self.leave(&name, "is still being written");
            return Ok(None);
        }
        let notes = Notes { name, stamp, triggers, ..Notes::default() };
        if let Err(trouble) = fetch::check_removable(self.parser, &notes) {
            return Ok(self.pass_over(trouble.to_string()));
        }
        if let Some(left) = left
            && left.digest == load::digest(&file).failing("read", &path)?
        {
            self.mark(&notes.name, &LeftFile { stamp, digest: left.digest.clone() })?;
            return fetch::remove_triggers(self.parser, &notes).map(|()| None);
        }
        self.load(FileHeader::of(&path, &metadata), notes, None)
    }

    /// Notes a file that cannot be used. It holds no other file up.
    fn pass_over(&mut self, trouble: String) -> Option<String> {
        self.sighting.trouble.get_or_insert(trouble);
        None
    }

    /// Claims a file and takes it through its load. Gives the reason, if no file may go now.
    pub fn load(&mut self, header: FileHeader, notes: Notes, growing: Option<&File>) -> Result<Option<String>> {
        if self.shift.is_closing() {
            return Err(Error::Stopped);
        }
        // Made before the claim, so that a load which finds it missing knows that it has gone.
        disk::make_folder(&self.parser.working_directory)?;
        let notes = Notes { mounts: Mounts::of(self.parser, self.shift.runner.host()), ..notes };
        let (runner, revision, source) = (self.shift.runner.clone(), self.revision, self.parser.name.clone());
        let new = NewLoad {
            kind: LoadKind::Parser,
            source,
            user: None,
            header: Some(header),
            digest: None,
            notes: Some(json!(notes)),
        };
        let is_same = move |load: &Load| {
            Notes::of(load).is_ok_and(|other| (other.stamp, &other.name) == (notes.stamp, &notes.name))
        };
        match self.shift.store.write(move |tx| tx.claim_file(&runner, revision, &new, &is_same)).wait()? {
            Admission::Granted(load) => {
                crate::crash::point("intake.claimed");
                let stuck = Trip::new(self.shift, self.watch, *load)?.travel(growing)?;
                Ok(stuck.and_then(|why| self.pass_over(why)))
            }
            Admission::Taken => Ok(None),
            Admission::Outdated => Err(Error::Stopped),
            Admission::Held(why) => {
                if self.shift.store.uses_leases() {
                    self.come_back_at(self.shift.store.clock().now() + ASK_AGAIN);
                }
                Ok(Some(why))
            }
        }
    }

    fn is_owner(&self) -> Result<bool> {
        let (name, runner) = (self.parser.name.clone(), self.shift.runner.clone());
        let owner = match self.shift.store.read(|db| db.owner_of(&name))? {
            Some(owner) => owner,
            None => self.shift.store.write(move |tx| tx.own_parser(&name, &runner)).wait()?,
        };
        Ok(owner == self.shift.runner.id)
    }

    /// A mark of another kind, from before the parser was changed, counts as none.
    pub fn marks<T: DeserializeOwned>(&self) -> Result<HashMap<OsString, T>> {
        let marks = self.shift.store.read(|db| db.marks(&self.parser.name))?.into_iter();
        Ok(marks
            .filter_map(|(file, mark)| Some((OsString::from_vec(file), serde_json::from_value(mark).ok()?)))
            .collect())
    }

    pub fn mark(&self, file: &OsStr, mark: &impl serde::Serialize) -> Result<()> {
        let (runner, parser, file, mark) =
            (self.shift.runner.clone(), self.parser.name.clone(), file.to_owned(), json!(mark));
        Ok(self.shift.store.write(move |tx| tx.set_mark(&runner, &parser, file.as_bytes(), &mark)).wait()?)
    }

    pub fn come_back_at(&mut self, time: Millis) {
        self.next.rest.end = self.next.rest.end.min(time);
    }

    pub fn rest_from_hints(&mut self, pause: Duration) {
        self.next.deaf_until = Some(Instant::now() + pause);
    }

    /// Notes why a file is left in the folder.
    pub fn leave(&mut self, name: &OsStr, why: &str) {
        self.sighting.waiting_files += 1;
        if self.sighting.waiting.len() < FILES_LISTED {
            self.sighting
                .waiting
                .push(WaitingFile { file: name.to_string_lossy().into_owned(), reason: why.to_owned() });
        }
    }

    fn report(&self, memory: &mut Memory) -> store::Result<()> {
        if memory.reported.as_ref() == Some(&self.sighting) {
            return Ok(());
        }
        let (name, runner, sighting) = (self.parser.name.clone(), self.shift.runner.clone(), self.sighting.clone());
        match (&sighting.trouble, memory.reported.as_ref().and_then(|known| known.trouble.as_ref())) {
            (Some(trouble), known) if known != Some(trouble) => tracing::error!("{name}: {trouble}"),
            (None, Some(_)) => tracing::info!("{name}: its files and folders can be used again"),
            _ => {}
        }
        self.shift.store.write(move |tx| tx.record_sighting(&name, &runner, &sighting)).wait()?;
        memory.reported = Some(self.sighting.clone());
        Ok(())
    }
}
